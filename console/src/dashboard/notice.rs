//! What the terminal and the painter tell the screen.

use super::painting::Painting;

pub(super) enum Notice {
    Answer(Answer),
    Painted(Box<Painting>),
}

/// What a terminal says when it is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Kitty {
        is_ok: bool,
    },
    /// Every terminal gives these, so they are asked for last.
    Attributes {
        has_sixel: bool,
    },
    /// In pixels.
    CellSize([usize; 2]),
    SixelColors(usize),
    /// It has taken in all that was sent before the question.
    Ready,
}
