//! From the true world to what sensors would report of it.

mod arrays;
mod blind_spots;
mod camera;
pub(crate) mod ideal;
mod state;

pub(crate) use self::arrays::sense;
pub(crate) use self::state::measure;
