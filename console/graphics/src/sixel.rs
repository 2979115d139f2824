//! Sixel: a palette, and bands of six rows in which each colour has a line of its own.

use std::io::Write;
use std::ops::Range;

use crate::{Bitmap, Rgb};

/// Colours that agree in these top bits of each channel count as one.
const BITS: usize = 6;

fn bin([red, green, blue]: Rgb) -> usize {
    [red, green, blue].iter().fold(0, |bin, level| bin << BITS | usize::from(*level) >> (8 - BITS))
}

/// A picture whose pixels are places in a palette.
pub struct Indexed {
    width: usize,
    palette: Vec<Rgb>,
    pixels: Vec<u8>,
}

/// Colours that will share a place in the palette, each with its weight.
struct Group {
    members: Vec<(Rgb, f32)>,
    mean: [f32; 3],
    /// The weighted squared error along each channel.
    errors: [f32; 3],
}

impl Group {
    fn of(members: Vec<(Rgb, f32)>) -> Self {
        let weighted =
            |value: &dyn Fn(Rgb) -> f32| members.iter().map(|(it, weight)| weight * value(*it)).sum::<f32>();
        let whole = weighted(&|_| 1.0);
        let mean = [0, 1, 2].map(|channel| weighted(&|it| f32::from(it[channel])) / whole);
        let errors =
            [0, 1, 2].map(|channel| weighted(&|it| (f32::from(it[channel]) - mean[channel]).powi(2)));
        Self { members, mean, errors }
    }

    fn error(&self) -> f32 {
        if self.members.len() > 1 { self.errors.iter().sum() } else { 0.0 }
    }

    fn halves(self) -> [Self; 2] {
        let channel = (0..3).max_by(|a, b| self.errors[*a].total_cmp(&self.errors[*b])).unwrap_or(0);
        let (low, high) =
            self.members.iter().partition(|(it, _)| f32::from(it[channel]) <= self.mean[channel]);
        [low, high].map(Self::of)
    }
}

impl Indexed {
    /// With up to `colors` colours, and 256 at most. A colour weighs by the root of its count, so small bright things keep theirs.
    pub fn of(picture: &Bitmap, colors: usize) -> Self {
        let (mut counts, mut found) = (vec![0u32; 1 << (3 * BITS)], Vec::new());
        for run in picture.pixels().chunk_by(|a, b| a == b) {
            let count = &mut counts[bin(run[0])];
            found.extend((*count == 0).then_some(run[0]));
            *count += run.len() as u32;
        }
        let mut groups =
            vec![Group::of(found.iter().map(|it| (*it, (counts[bin(*it)] as f32).sqrt())).collect())];
        while groups.len() < colors.min(256)
            && let Some(worst) =
                (0..groups.len()).max_by(|a, b| groups[*a].error().total_cmp(&groups[*b].error()))
            && groups[worst].error() > 0.0
        {
            let halves = groups.swap_remove(worst).halves();
            groups.extend(halves);
        }
        let mut places = vec![0; counts.len()];
        for (place, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|(color, _)| places[bin(*color)] = place as u8);
        }
        Self {
            width: picture.size()[0],
            palette: groups.iter().map(|group| group.mean.map(|level| (level + 0.5) as u8)).collect(),
            pixels: picture.pixels().iter().map(|pixel| places[bin(*pixel)]).collect(),
        }
    }

    /// Appends one tile, which must lie within the picture, to be drawn at the cursor.
    pub fn encode(&self, columns: Range<usize>, rows: Range<usize>, out: &mut Vec<u8>) {
        // The 1 leaves alone what the last band has below the tile. Writing to memory cannot fail.
        let _ = write!(out, "\x1bP0;1;0q\"1;1;{};{}", columns.len(), rows.len());
        for (place, color) in self.palette.iter().enumerate() {
            let [red, green, blue] = color.map(|level| (u32::from(level) * 100 + 127) / 255);
            let _ = write!(out, "#{place};2;{red};{green};{blue}");
        }
        // For each colour, the columns that have it and in which of their six rows.
        let mut lines: Vec<Vec<(usize, u8)>> = vec![Vec::new(); self.palette.len()];
        for top in rows.clone().step_by(6) {
            let band = &self.pixels[top * self.width..(top + 6).min(rows.end) * self.width];
            for column in columns.clone() {
                for (row, place) in band[column..].iter().step_by(self.width).enumerate() {
                    let line = &mut lines[usize::from(*place)];
                    match line.last_mut() {
                        Some((last, bits)) if *last == column => *bits |= 1 << row,
                        _ => line.push((column, 1 << row)),
                    }
                }
            }
            out.extend((top > rows.start).then_some(b'-'));
            for (place, line) in lines.iter_mut().enumerate().filter(|(_, line)| !line.is_empty()) {
                let _ = write!(out, "#{place}");
                let mut next = columns.start;
                for run in line.chunk_by(|a, b| (a.0 + 1, a.1) == *b) {
                    repeat(0, run[0].0 - next, out);
                    repeat(run[0].1, run.len(), out);
                    next = run[0].0 + run.len();
                }
                out.push(b'$');
                line.clear();
            }
        }
        out.extend(b"\x1b\\");
    }
}

fn repeat(bits: u8, count: usize, out: &mut Vec<u8>) {
    if count > 3 {
        let _ = write!(out, "!{count}");
    }
    out.extend(std::iter::repeat_n(b'?' + bits, if count > 3 { 1 } else { count }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_is_written_in_bands_with_its_runs() {
        let mut picture = Bitmap::new(9, vec![[0; 3]; 63]);
        picture.fill(6..8, 1..7, [255, 0, 0]);
        let mut out = Vec::new();
        Indexed::of(&picture, 256).encode(1..9, 0..7, &mut out);
        assert_eq!(
            String::from_utf8(out).unwrap(),
            "\x1bP0;1;0q\"1;1;8;7#0;2;0;0;0#1;2;100;0;0#0!5~@@~$#1!5?}}$-#0!5@??@$#1!5?@@$\x1b\\"
        );
    }

    #[test]
    fn six_small_bright_things_keep_their_colours_among_many_greys() {
        let bright =
            [[230, 30, 30], [240, 140, 20], [240, 230, 40], [40, 190, 60], [40, 80, 230], [140, 40, 190]];
        let mut picture = Bitmap::new(256, (0..65_536).map(|at| [at as u8; 3]).collect());
        bright.iter().enumerate().for_each(|(at, color)| picture.fill(8 * at..8 * at + 8, 0..40, *color));
        let Indexed { palette, pixels, .. } = Indexed::of(&picture, 32);
        assert_eq!(palette.len(), 32);
        assert_eq!(std::array::from_fn(|at| palette[usize::from(pixels[8 * at])]), bright);
    }
}
