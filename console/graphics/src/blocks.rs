//! A picture as block characters: for each cell, the glyph and two colours that come nearest to its pixels.

use crate::{Bitmap, Rgb};

/// The pixels of one cell.
pub const CELL: [usize; 2] = [4, 8];
/// A finer glyph must lower the squared error by this much, so that noise does not become a pattern.
const LEAST_GAIN: f32 = 600.0;

/// Each with the pixels that it inks: a hexadecimal digit to a row from the bottom up, and the lowest bit on the left.
/// All are Block Elements, which nearly every terminal font has. The other shapes are these with their colours swapped.
const GLYPHS: [(char, u32); 15] = [
    ('▀', 0x0000_FFFF),
    ('▁', 0xF000_0000),
    ('▂', 0xFF00_0000),
    ('▃', 0xFFF0_0000),
    ('▅', 0xFFFF_F000),
    ('▆', 0xFFFF_FF00),
    ('▇', 0xFFFF_FFF0),
    ('▎', 0x1111_1111),
    ('▌', 0x3333_3333),
    ('▊', 0x7777_7777),
    ('▘', 0x0000_3333),
    ('▝', 0x0000_CCCC),
    ('▖', 0x3333_0000),
    ('▗', 0xCCCC_0000),
    ('▚', 0xCCCC_3333),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glyphs {
    /// For the fonts of text consoles.
    Halves,
    Fine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub symbol: char,
    pub ink: Rgb,
    pub paper: Rgb,
}

/// Row by row.
pub fn fit(picture: &Bitmap, glyphs: Glyphs) -> Vec<Block> {
    let ([width, height], glyphs) =
        (picture.size(), if glyphs == Glyphs::Fine { &GLYPHS } else { &GLYPHS[..1] });
    let cell = |column: usize, row: usize| {
        let corner = row * CELL[1] * width + column * CELL[0];
        nearest(
            &std::array::from_fn(|at| picture.pixels()[corner + at / CELL[0] * width + at % CELL[0]]),
            glyphs,
        )
    };
    (0..height / CELL[1]).flat_map(|row| (0..width / CELL[0]).map(move |column| cell(column, row))).collect()
}

fn nearest(pixels: &[Rgb; 32], glyphs: &[(char, u32)]) -> Block {
    let channels = [0, 1, 2].map(|channel| pixels.map(|pixel| u32::from(pixel[channel])));
    let sum = |mask: u32| {
        channels.map(|levels| (0..32).map(|at| levels[at] * (mask >> at & 1)).sum::<u32>() as f32)
    };
    let whole = sum(u32::MAX);
    let split = |&(symbol, mask): &(char, u32)| {
        let (inked, count) = (sum(mask), mask.count_ones() as f32);
        let ink = inked.map(|sum| sum / count);
        let paper = [0, 1, 2].map(|channel| (whole[channel] - inked[channel]) / (32.0 - count));
        let contrast: f32 = ink.iter().zip(paper).map(|(ink, paper)| (ink - paper).powi(2)).sum();
        let [ink, paper] = [ink, paper].map(|color| color.map(|level| (level + 0.5) as u8));
        (contrast * count * (32.0 - count) / 32.0, Block { symbol, ink, paper })
    };
    let (gain, halves) = split(&glyphs[0]);
    let finer = glyphs[1..].iter().map(split).max_by(|a, b| a.0.total_cmp(&b.0));
    finer.filter(|(finer, _)| *finer > gain + LEAST_GAIN).map_or(halves, |(_, block)| block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_gets_the_glyph_that_has_it() {
        const RED: Rgb = [220, 20, 20];
        for (columns, rows, symbol) in
            [(0..1, 0..8, '▎'), (0..4, 7..8, '▁'), (2..4, 0..4, '▝'), (0..2, 4..8, '▖')]
        {
            let mut cell = Bitmap::new(4, vec![[0; 3]; 32]);
            cell.fill(columns, rows, RED);
            assert_eq!(fit(&cell, Glyphs::Fine), [Block { symbol, ink: RED, paper: [0; 3] }]);
            assert_eq!(fit(&cell, Glyphs::Halves)[0].symbol, '▀');
        }
    }
}
