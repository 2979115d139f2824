//! What a dashboard is opened as.

use super::language::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It started the watchdog, and the robots move only while it lives.
    Supervisor,
    /// It watches a workspace that runs without it, and can always stop the robots.
    Visitor,
    /// It shows a recorded run.
    Replay,
}

/// How the dashboard looks when it opens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Opening {
    pub is_presenting: bool,
    pub language: Language,
    pub graphics: Graphics,
    /// Its robot is an emulated one, which ends with this console.
    pub is_practice: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Graphics {
    #[default]
    Auto,
    Kitty,
    Sixel,
    Iterm2,
    Blocks,
}
