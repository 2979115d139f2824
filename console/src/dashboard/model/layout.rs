//! What is on the screen, and where.

use std::collections::VecDeque;

use phy_graphics::blocks::{Block, Glyphs};
use phy_sim::Viewer;
use ratatui::layout::Rect;

use super::{Follow, Mode, Viewpoint, Viewport};
use crate::dashboard::keys::Intent;
use crate::dashboard::language::Language;
use crate::dashboard::message::ActionKey;
use crate::dashboard::pane::Pane;
use crate::dashboard::picture::Picture;
use crate::dashboard::{Graphics, Opening};

pub(in crate::dashboard) struct Layout {
    pub focus: Pane,
    /// What a narrow screen shows beside the transcript.
    pub side: Pane,
    pub is_zoomed: bool,
    pub is_presenting: bool,
    pub language: Language,
    pub captures_mouse: bool,
    pub is_ascii: bool,
    /// As it was chosen.
    pub graphics: Graphics,
    /// The pixels of a cell, if the terminal draws pictures itself.
    pub cell_px: Option<[usize; 2]>,
    /// Those that its font has.
    pub glyphs: Glyphs,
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
    /// Those that the terminal draws itself.
    pub pictures: Vec<Picture>,
    pub blocks: BlockCache,
}

/// The last pictures in block characters, so that a frame in which they have not changed does not render them again.
#[derive(Default)]
pub(in crate::dashboard) struct BlockCache {
    pub viewer: Viewer,
    pub recent: VecDeque<(Picture, Glyphs, Vec<Block>)>,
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
            graphics: opening.graphics,
            cell_px: None,
            glyphs: Glyphs::Fine,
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

    /// A cell's width over its height.
    pub fn cell_aspect(&self) -> f64 {
        self.cell_px.map_or(0.5, |[width, height]| width as f64 / height as f64)
    }

    /// The key of the chosen row in the pane that has the focus.
    pub(super) fn chosen(&self) -> Option<&str> {
        self.viewports[self.focus as usize].chosen.as_deref()
    }
}
