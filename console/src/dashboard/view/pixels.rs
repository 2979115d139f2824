//! Puts a picture on the screen: left to the terminal, in block characters, or with no colour as an outline in braille.

use std::sync::Arc;

use phy_graphics::blocks::{self, Glyphs};
use phy_graphics::{Bitmap, Rgb};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};

use crate::dashboard::model::Model;
use crate::dashboard::palette::Depth;
use crate::dashboard::picture::{Picture, Source};

/// Evidence has two pictures.
const CACHED: usize = 2;
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
/// Neighbours whose channels differ by more than this in sum lie across an edge.
const EDGE_CONTRAST: u16 = 40;

/// The width of these cells over their height.
pub(super) fn aspect(model: &Model, area: Rect) -> f64 {
    model.layout.cell_aspect() * f64::from(area.width.max(1)) / f64::from(area.height.max(1))
}

/// As large as fits in `room`, undistorted.
pub(super) fn photo(model: &Model, photo: Arc<Bitmap>, room: Rect) -> Picture {
    let [width, height] = photo.size().map(|side| side.max(1) as f64);
    let wider = width / height / aspect(model, room);
    let scaled = |cells: u16, share: f64| (f64::from(cells) * share.min(1.0)).round() as u16;
    let (width, height) = (scaled(room.width, wider), scaled(room.height, 1.0 / wider));
    Picture::plain(Rect { width, height, ..room }, Source::Photo(photo))
}

pub(super) fn show(picture: Picture, model: &mut Model, depth: Depth, buffer: &mut Buffer) {
    if picture.area.is_empty() {
        return;
    }
    // A dialog may lie over it, and the terminal would draw the picture over that.
    if model.layout.cell_px.is_some() && model.input.dialog.is_none() {
        // These blanks differ from any other, so that they are written over once the picture has gone.
        buffer.set_style(picture.area, Modifier::HIDDEN);
        return model.layout.drawn.pictures.push(picture);
    }
    match depth {
        Depth::None => outline(&picture, buffer),
        _ => in_blocks(&picture, model, buffer),
    }
    for label in &picture.labels {
        buffer.set_string(
            label.at.x,
            label.at.y,
            &label.text,
            Style::new().fg(Color::White).bg(Color::Black),
        );
    }
}

fn in_blocks(picture: &Picture, model: &mut Model, buffer: &mut Buffer) {
    let glyphs = if model.layout.is_ascii { Glyphs::Halves } else { model.layout.glyphs };
    let cache = &mut model.layout.drawn.blocks;
    let known = cache.recent.iter().position(|(known, with, _)| known == picture && *with == glyphs);
    let entry = known.and_then(|place| cache.recent.remove(place)).unwrap_or_else(|| {
        (picture.clone(), glyphs, blocks::fit(&picture.render(&mut cache.viewer, blocks::CELL), glyphs))
    });
    let color = |[red, green, blue]: Rgb| Color::Rgb(red, green, blue);
    for (position, block) in picture.area.positions().zip(&entry.2) {
        buffer[position].set_char(block.symbol).set_fg(color(block.ink)).set_bg(color(block.paper));
    }
    cache.recent.push_front(entry);
    cache.recent.truncate(CACHED);
}

/// With no shadows, whose edges would pass for things.
fn outline(Picture { area, source, .. }: &Picture, buffer: &mut Buffer) {
    let [width, height] = [2 * usize::from(area.width), 4 * usize::from(area.height)];
    let bitmap = match source {
        Source::World(figure, view) => {
            Bitmap::new(width, phy_sim::draw(&figure.solids, *view, width, height))
        }
        Source::Photo(photo) => photo.resized([width, height]),
    };
    let sample = |x: usize, y: usize| bitmap.pixels()[y * width + x];
    let is_edge = |x: usize, y: usize| {
        let contrast = |other: Rgb| {
            sample(x, y).iter().zip(other).map(|(own, other)| u16::from(own.abs_diff(other))).sum::<u16>()
        };
        contrast(sample(x.saturating_sub(1), y)).max(contrast(sample(x, y.saturating_sub(1)))) > EDGE_CONTRAST
    };
    for position in area.positions() {
        let (x, y) = (2 * usize::from(position.x - area.x), 4 * usize::from(position.y - area.y));
        let dots: u32 =
            (0..8).filter(|dot| is_edge(x + dot % 2, y + dot / 2)).map(|dot| DOTS[dot / 2][dot % 2]).sum();
        buffer[position].set_char(char::from_u32(0x2800 + dots).filter(|_| dots > 0).unwrap_or(' '));
    }
}
