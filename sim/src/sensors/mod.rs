//! From the true world to what the robots believe of it.

mod belief;
mod camera;
mod state;

pub(crate) use belief::Belief;
pub(crate) use camera::Gaze;
pub(crate) use state::measure;
