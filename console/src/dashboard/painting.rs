//! A picture in the form that a terminal takes.

use super::picture::Picture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    Kitty,
    Iterm2,
    Sixel { colors: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Medium {
    pub protocol: Protocol,
    /// In pixels.
    pub cell: [usize; 2],
}

pub(super) struct Painting {
    pub picture: Picture,
    pub medium: Medium,
    /// What kitty knows it by.
    pub id: u32,
    pub bytes: Vec<u8>,
}
