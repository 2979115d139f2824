//! Pictures in a terminal: two pixels to a cell in colour, and an outline in braille dots without.

use phy_workspaces::chemistry::Rgb;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;

use crate::dashboard::palette::Depth;

/// Each half of a cell is the mean of four samples, so that thin arms and tubes do not flicker.
pub(super) const SAMPLES: [usize; 2] = [2, 4];
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
/// Neighbours whose channels differ by more than this in sum lie across an edge.
const EDGE_CONTRAST: u16 = 40;

/// `sample` gives the colour at a column and row, of which each cell has `SAMPLES`.
pub(super) fn paint(sample: impl Fn(usize, usize) -> Rgb, area: Rect, depth: Depth, buffer: &mut Buffer) {
    let is_edge = |x: usize, y: usize| {
        let contrast = |other: Rgb| {
            sample(x, y).iter().zip(other).map(|(own, other)| u16::from(own.abs_diff(other))).sum::<u16>()
        };
        contrast(sample(x.saturating_sub(1), y)).max(contrast(sample(x, y.saturating_sub(1)))) > EDGE_CONTRAST
    };
    let mean = |x: usize, y: usize| {
        let four = [sample(x, y), sample(x + 1, y), sample(x, y + 1), sample(x + 1, y + 1)];
        let [red, green, blue] =
            [0, 1, 2].map(|channel| (four.iter().map(|rgb| u16::from(rgb[channel])).sum::<u16>() / 4) as u8);
        Color::Rgb(red, green, blue)
    };
    for position in area.positions() {
        let (x, y) =
            (SAMPLES[0] * usize::from(position.x - area.x), SAMPLES[1] * usize::from(position.y - area.y));
        if depth == Depth::None {
            let dots: u32 = (0..8)
                .filter(|dot| is_edge(x + dot % 2, y + dot / 2))
                .map(|dot| DOTS[dot / 2][dot % 2])
                .sum();
            buffer[position].set_char(char::from_u32(0x2800 + dots).filter(|_| dots > 0).unwrap_or(' '));
        } else {
            buffer[position].set_char('▀').set_fg(mean(x, y)).set_bg(mean(x, y + 2));
        }
    }
}

/// As large as fits in `area`, undistorted.
pub(super) fn paint_photo(width: usize, pixels: &[Rgb], area: Rect, depth: Depth, buffer: &mut Buffer) {
    let Some(height) = pixels.len().checked_div(width).filter(|height| *height > 0) else { return };
    let columns = usize::from(area.width).min(2 * usize::from(area.height) * width / height);
    let rows = (columns * height / width / 2).min(usize::from(area.height));
    let sample = |x: usize, y: usize| {
        pixels[y * height / (rows * SAMPLES[1]) * width + x * width / (columns * SAMPLES[0])]
    };
    paint(sample, Rect { width: columns as u16, height: rows as u16, ..area }, depth, buffer);
}
