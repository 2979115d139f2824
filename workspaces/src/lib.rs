//! The protocol layer: everything that cognition and execution share.
//!
//! Markdown files are what people and models read and edit, the journal is the record of what
//! happened, and the socket carries what cannot wait for a file. This crate knows no other layer.

pub mod access;
pub mod chronicle;
pub mod control;
pub mod files;
pub mod journal;
mod layout;
mod picture_file;
pub mod platform;
pub mod pruning;
pub mod recording;
pub mod runtime;
pub mod store;
pub mod task;
pub mod text;
pub mod time;
pub mod trajectory;

pub use layout::{RobotFolder, Workspace, expand_home};
pub use phy_model::{AtPath, Problem};
pub use phy_model::{
    action, cavity, chemistry, chunk, door, evidence, figure, geometry, goal, hue, mesh, predicate, profile,
    robot, scene, selection, shape, so101, spatial, spelling, state,
};
pub use picture_file::PictureFile;
