//! From the true world to what the robots believe of it.

mod arrays;
mod belief;
mod blind_spots;
mod camera;
mod state;
pub(crate) mod states;

pub(crate) use self::arrays::sense;
pub(crate) use belief::Belief;
pub(crate) use camera::Gaze;
pub(crate) use state::measure;
