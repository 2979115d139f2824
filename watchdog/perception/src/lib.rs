//! From detections to the believed scene and its evidence.
//!
//! The tracker is never handed a world. It knows the map, what detectors report, what fingers and pipettes
//! have felt or counted, and what an operator has taught.

mod detection;
mod hold;
mod holding;
mod scene;
mod shapes;
mod supports;
mod teaching;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub use detection::{Contents, Detection, Detector, Front, Gaze, Inspection, Level, Look};
pub use hold::Hold;
pub use holding::{Jaws, Release};
pub use teaching::{MAX_REFS, Touch};
pub use track::{Cells, Track};
pub use tracker::Tracker;
