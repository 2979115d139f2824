//! From pictures to the believed scene and its evidence.
//!
//! The tracker is never handed a world. It knows the map, what detectors report, what fingers and pipettes
//! have felt or counted, and what an operator has taught.

mod association;
pub mod blind_spots;
mod catalogue;
pub mod color;
mod corners;
pub mod depth;
mod detection;
mod detector;
mod hold;
mod holding;
mod image;
mod merging;
mod overlay;
pub mod plane;
mod scene;
mod shapes;
mod supports;
mod teaching;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub use catalogue::{Declared, without_spin};
pub use corners::box_corners;
pub use detection::{CameraFault, Contents, Detection, Exhibit, Front, Inspection, Level, Look};
pub use detector::{Beliefs, Detector, Gaze, Reader};
pub use hold::Hold;
pub use holding::{Jaws, Release};
pub use image::{Image, Pinhole};
pub use overlay::Caption;
pub use teaching::Touch;
pub use track::{Cells, Showing, Stranger, Track};
pub use tracker::Tracker;
