//! A picture that a pane wants shown: of what, where, and with which marks.

use std::sync::Arc;

use phy_graphics::{Bitmap, Rgb};
use phy_sim::Viewer;
use phy_watchdog::hardware::Frame;
use phy_workspaces::figure::{Figure, View};
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Picture {
    pub area: Rect,
    pub source: Source,
    /// The upper left and the lower right corner of each, as shares of the width and the height.
    pub boxes: Vec<([[f32; 2]; 2], Rgb)>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    World(Arc<Figure>, View),
    Photo(Arc<Bitmap>),
}

/// The terminal writes it over the picture in its own font, so any script shows.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Label {
    pub at: Position,
    /// With no control codes.
    pub text: String,
}

impl Label {
    pub fn area(&self) -> Rect {
        Rect::new(self.at.x, self.at.y, self.text.width() as u16, 1)
    }
}

impl Picture {
    pub fn plain(area: Rect, source: Source) -> Self {
        Self { area, source, boxes: Vec::new(), labels: Vec::new() }
    }

    /// With `cell` pixels to each cell, and without its labels.
    pub fn render(&self, viewer: &mut Viewer, cell: [usize; 2]) -> Bitmap {
        let size = [cell[0] * usize::from(self.area.width), cell[1] * usize::from(self.area.height)];
        let mut bitmap = match &self.source {
            Source::World(figure, view) => Bitmap::new(size[0], viewer.draw(&figure.solids, *view, size)),
            Source::Photo(photo) => photo.resized(size),
        };
        for ([from, to], color) in &self.boxes {
            let span = |axis: usize| {
                (from[axis] * size[axis] as f32) as usize..(to[axis] * size[axis] as f32) as usize + 1
            };
            bitmap.outline(span(0), span(1), (cell[0] / 5).max(1), *color);
        }
        bitmap
    }
}

/// From a JPEG or a PNG.
pub(super) fn decode(file: &[u8]) -> Option<Arc<Bitmap>> {
    Frame::decode(file).ok().map(|frame| Arc::new(Bitmap::new(frame.width, frame.pixels)))
}
