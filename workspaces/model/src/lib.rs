//! The plain data that every layer shares: geometry, the believed scene, goals, and what robots can be asked to do.
//!
//! Nothing here does input or output.

pub mod action;
pub mod cavity;
pub mod chemistry;
pub mod chunk;
pub mod evidence;
pub mod figure;
pub mod geometry;
pub mod goal;
pub mod hue;
pub mod injection;
pub mod mesh;
pub mod posture;
pub mod predicate;
mod problem;
pub mod profile;
pub mod rehearsal;
pub mod robot;
pub mod scene;
pub mod selection;
pub mod shape;
pub mod so101;
pub mod spatial;
pub mod spelling;
pub mod stream;
pub mod tending;
pub mod text;

pub use problem::{AtPath, Problem};
pub use scene::{door, state};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
