//! From the true world to what sensors would report of it.

mod arrays;
mod camera;
pub(crate) mod ideal;
mod paint;
pub(crate) mod pixels;
mod state;
#[cfg(test)]
mod tests;
mod viewpoint;

pub(crate) use self::arrays::sense;
pub(crate) use self::camera::note_views;
pub(crate) use self::state::measure;
pub(crate) use self::viewpoint::Viewpoint;
