//! Pictures for terminals. Nothing here reads or writes one.
//!
//! It is a crate of its own so that even a debug build optimises it.

mod bitmap;
pub mod blocks;
pub mod inline;
pub mod sixel;

pub use bitmap::{Bitmap, Rgb};
