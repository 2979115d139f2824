//! From detections to the believed scene and its evidence.
//!
//! The tracker is never handed a world. It knows the map, what detectors report, what fingers and pipettes
//! have felt or counted, and what an operator has taught.

mod detection;
mod holding;
mod scene;
mod shapes;
mod supports;
mod teaching;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub use detection::{Cells, Contents, Detection, Detector, Front, Gaze, Inspection, Level, Look};
pub use holding::{Hold, Jaws, Release};
pub use teaching::{MAX_REFS, Touch};
pub use track::Track;
pub use tracker::Tracker;
