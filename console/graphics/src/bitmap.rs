//! Pixels in memory.

use std::ops::Range;

pub type Rgb = [u8; 3];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bitmap {
    width: usize,
    /// Row by row.
    pixels: Vec<Rgb>,
}

impl Bitmap {
    /// A last row that is not whole is left out.
    pub fn new(width: usize, mut pixels: Vec<Rgb>) -> Self {
        pixels.truncate(pixels.len().checked_div(width).unwrap_or(0) * width);
        Self { width, pixels }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.pixels.len().checked_div(self.width).unwrap_or(0)]
    }

    pub fn pixels(&self) -> &[Rgb] {
        &self.pixels
    }

    /// Each pixel is the mean of those that it covers, or lies between its neighbours if it covers less than one.
    #[must_use]
    pub fn resized(&self, [width, height]: [usize; 2]) -> Self {
        if self.pixels.is_empty() {
            return Self::new(width, vec![[0; 3]; width * height]);
        }
        let (columns, mut pixels) = (taps(self.width, width), Vec::with_capacity(width * height));
        let mut line = vec![0.0; 3 * self.width];
        for row in taps(self.size()[1], height) {
            line.fill(0.0);
            for (source, weight) in row {
                let source = self.pixels[source * self.width..][..self.width].as_flattened();
                line.iter_mut().zip(source).for_each(|(sum, level)| *sum += weight * f32::from(*level));
            }
            pixels.extend(columns.iter().map(|column| {
                let add = |sum: [f32; 3], (source, weight): &(usize, f32)| {
                    std::array::from_fn(|channel| sum[channel] + weight * line[3 * source + channel])
                };
                column.iter().fold([0.5; 3], add).map(|level| level as u8)
            }));
        }
        Self::new(width, pixels)
    }

    /// What lies outside the picture is left out.
    pub fn fill(&mut self, columns: Range<usize>, rows: Range<usize>, color: Rgb) {
        for row in self.pixels.chunks_mut(self.width.max(1)).take(rows.end).skip(rows.start) {
            row.iter_mut().take(columns.end).skip(columns.start).for_each(|pixel| *pixel = color);
        }
    }

    /// Just inside these columns and rows.
    pub fn outline(&mut self, columns: Range<usize>, rows: Range<usize>, thickness: usize, color: Rgb) {
        let ends = |all: &Range<usize>| {
            [all.start..all.start + thickness, all.end.saturating_sub(thickness)..all.end]
        };
        ends(&columns).into_iter().for_each(|side| self.fill(side, rows.clone(), color));
        ends(&rows).into_iter().for_each(|side| self.fill(columns.clone(), side, color));
    }
}

/// For each new place along one axis, the old places that it is made of, with their weights.
fn taps(old: usize, new: usize) -> Vec<Vec<(usize, f32)>> {
    let step = old as f32 / new as f32;
    let span = step.max(1.0).min(old as f32);
    let of = |place: usize| {
        let start = ((place as f32 + 0.5) * step - span / 2.0).clamp(0.0, old as f32 - span);
        let share = |at: usize| ((at as f32 + 1.0).min(start + span) - (at as f32).max(start)) / span;
        (start as usize..((start + span).ceil() as usize).min(old)).map(|at| (at, share(at))).collect()
    };
    (0..new).map(of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thin_line_survives_shrinking_and_an_edge_is_smooth_when_enlarged() {
        let line = Bitmap::new(8, [0, 0, 0, 200, 0, 0, 0, 0].map(|level| [level; 3]).into());
        assert_eq!(line.resized([2, 1]).pixels(), [[50; 3], [0; 3]]);
        let edge = Bitmap::new(2, vec![[0; 3], [200; 3]]);
        assert_eq!(edge.resized([4, 1]).pixels(), [0, 50, 150, 200].map(|level| [level; 3]));
        assert_eq!(Bitmap::default().resized([3, 2]).size(), [3, 2]);
        assert!(edge.resized([0, 0]).pixels().is_empty());
    }
}
