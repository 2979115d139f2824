//! Perception for a fixed colour camera with no depth. It takes each thing to stand, as declared, on a known plane:
//! the table, a container's floor, or another thing's top.
//!
//! - [`detect`] reads a picture, and [`detect_with_named`] adds what another detector has found in it.
//! - [`learn`] and [`from_box`] make a catalogue's entry of a thing that is shown.
//! - [`Wave::between`] and [`calibrate`] find the camera by the arm's moving jaw.
//! - [`Backdrop`] notices that it has been bumped since.
//! - [`draw_tag`] gives a tag to print, for things that look alike.

mod backdrop;
mod blobs;
mod calibration;
mod detector;
mod fit;
mod labels;
mod least_squares;
mod named;
mod outline;
mod places;
mod showing;
mod solid;
mod tag;
#[cfg(test)]
mod tests;
mod wave;

pub use backdrop::{Backdrop, Mounting};
pub use calibration::{Calibration, calibrate};
pub use detector::detect;
pub use named::{Named, detect_with_named};
use phy_model::spatial::Vec3;
pub use showing::{from_box, learn};
pub use tag::{TAG_SHARE, TAGS, draw_tag};
pub use wave::{JAW_RAD, Jaw, Wave};

/// What is known of a picture beside its camera and the beliefs.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub table_z: f64,
    /// The calibration's `error_m`.
    pub error_m: f64,
    /// Where each hand's tool is. A thing that is seen there may be in the air.
    pub fingertips: Vec<Vec3>,
}
