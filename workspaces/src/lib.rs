//! The protocol layer: everything that cognition and execution share.
//!
//! Markdown files are what people and models read and edit, the journal is the record of what
//! happened, and the socket carries what cannot wait for a file. This crate knows no other layer.

#[doc(hidden)]
pub mod access;
pub mod action;
pub mod chemistry;
pub mod chronicle;
pub mod chunk;
pub mod control;
pub mod evidence;
pub mod figure;
pub mod files;
pub mod geometry;
pub mod goal;
pub mod journal;
mod layout;
mod picture_file;
mod problem;
pub mod profile;
#[doc(hidden)]
pub mod runtime;
pub mod scene;
#[doc(hidden)]
pub mod state;
pub mod store;
pub mod task;
pub mod text;
pub mod time;

pub use layout::{RobotFolder, Workspace, expand_home};
#[doc(hidden)]
pub use picture_file::PictureFile;
pub use problem::{AtPath, Problem};
