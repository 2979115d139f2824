//! What is on the screen, and where.

use std::sync::Arc;

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Figure, View};
use ratatui::layout::Rect;

use super::{Follow, Mode, Viewpoint, Viewport};
use crate::dashboard::Opening;
use crate::dashboard::keys::Intent;
use crate::dashboard::language::Language;
use crate::dashboard::message::ActionKey;
use crate::dashboard::pane::Pane;

pub(in crate::dashboard) struct Layout {
    pub focus: Pane,
    /// What a narrow screen shows beside the transcript.
    pub side: Pane,
    pub is_zoomed: bool,
    pub is_presenting: bool,
    pub language: Language,
    pub captures_mouse: bool,
    pub is_ascii: bool,
    pub viewports: [Viewport; Pane::ALL.len()],
    pub viewpoint: Viewpoint,
    pub drawn: Drawn,
}

/// What the last frame showed, as far as the next click, key or frame needs to know.
#[derive(Default)]
pub(in crate::dashboard) struct Drawn {
    pub buttons: Vec<(Rect, Intent)>,
    pub timeline: Rect,
    /// The motion that the operator could read about.
    pub ask: Option<ActionKey>,
    /// Likewise, a robot and its question.
    pub question: Option<(String, String)>,
    pub picture: PictureCache,
}

/// The last picture, so that a frame in which the world has not moved does not render it again.
#[derive(Default)]
pub(in crate::dashboard) struct PictureCache {
    pub of: Option<(Arc<Figure>, View, [usize; 2])>,
    pub samples: Vec<Rgb>,
}

impl Layout {
    pub(super) fn new(opening: Opening) -> Self {
        let mut layout = Self {
            focus: Pane::Transcript,
            side: Pane::World,
            is_zoomed: false,
            is_presenting: false,
            language: opening.language,
            captures_mouse: true,
            is_ascii: false,
            viewports: Default::default(),
            viewpoint: Viewpoint::default(),
            drawn: Drawn::default(),
        };
        if opening.is_presenting {
            layout.toggle_presentation();
        }
        layout
    }

    pub(super) fn toggle_presentation(&mut self) {
        self.is_presenting = !self.is_presenting;
        if self.is_presenting && self.viewpoint.mode == Mode::Map {
            self.viewpoint.mode = Mode::Orbit;
        }
    }

    /// The focus stays where it is, unless the world would then be hidden.
    pub(super) fn show_world(&mut self) {
        if !self.is_presenting && self.viewports[Pane::World as usize].area.is_empty() {
            self.focus_on(Pane::World);
        }
    }

    pub(super) fn focus_on(&mut self, pane: Pane) {
        (self.focus, self.is_presenting) = (pane, false);
        if !matches!(pane, Pane::Transcript | Pane::Task | Pane::Plots) {
            self.side = pane;
        }
    }

    pub(super) fn follow_object(&mut self, id: String) {
        (self.viewpoint.follow, self.viewpoint.mode) = (Follow::Object(id), Mode::Orbit);
    }

    /// The key of the chosen row in the pane that has the focus.
    pub(super) fn chosen(&self) -> Option<&str> {
        self.viewports[self.focus as usize].chosen.as_deref()
    }
}
