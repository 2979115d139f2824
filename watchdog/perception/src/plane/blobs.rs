//! Patches of one paint, and their edges.

use std::collections::BTreeMap;
use std::ops::Range;

use glamx::{Vec2, Vec3};

use super::labels::{Label, Labels, color_at};
use crate::color::median_color;
use crate::image::Image;

/// Fewer pixels are noise.
const LEAST_PIXELS: usize = 12;
/// A fit gains nothing from more points of an edge.
const MOST_RIMS: usize = 96;

#[derive(Clone, Debug)]
struct Run {
    row: usize,
    columns: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Blob {
    pub paint: u8,
    pub area: usize,
    pub middle: Vec2,
    /// The upper left and the lower right corner.
    pub bounds: [Vec2; 2],
    runs: Vec<Run>,
}

/// A point of a blob's outer edge.
#[derive(Clone, Copy)]
pub(super) struct Rim {
    pub at: Vec2,
    /// Along a row or a column.
    pub out: Vec2,
}

/// The largest first.
pub(super) fn blobs(labels: &Labels<'_>) -> Vec<Blob> {
    fn root(parents: &mut [usize], mut run: usize) -> usize {
        while parents[run] != run {
            parents[run] = parents[parents[run]];
            run = parents[run];
        }
        run
    }
    let (mut runs, mut parents, mut above) = (Vec::<(u8, Run)>::new(), Vec::new(), 0..0);
    for (row, line) in labels.all.chunks(labels.image.camera.width).enumerate() {
        let (first, mut column) = (runs.len(), 0);
        while let Some(gap) = line[column..].iter().position(|label| matches!(label, Label::Paint(_))) {
            let start = column + gap;
            let Label::Paint(paint) = line[start] else { break };
            column = start + line[start..].iter().take_while(|label| **label == line[start]).count();
            above.start += runs[above.clone()].iter().take_while(|(_, it)| it.columns.end < start).count();
            parents.push(runs.len());
            let touching = above.clone().take_while(|other| runs[*other].1.columns.start <= column);
            for other in touching.filter(|other| runs[*other].0 == paint) {
                let (own, other) = (root(&mut parents, runs.len()), root(&mut parents, other));
                parents[own] = other;
            }
            runs.push((paint, Run { row, columns: start..column }));
        }
        above = first..runs.len();
    }
    let mut areas = vec![0; runs.len()];
    (0..runs.len()).for_each(|run| areas[root(&mut parents, run)] += runs[run].1.columns.len());
    let mut joined: BTreeMap<(usize, u8), Vec<Run>> = BTreeMap::new();
    for (place, (paint, run)) in runs.into_iter().enumerate() {
        let root = root(&mut parents, place);
        if areas[root] >= LEAST_PIXELS {
            joined.entry((root, paint)).or_default().push(run);
        }
    }
    let mut blobs: Vec<Blob> = joined.into_iter().map(|((_, paint), runs)| Blob::of(paint, runs)).collect();
    blobs.sort_by_key(|blob| std::cmp::Reverse(blob.area));
    blobs
}

impl Run {
    fn corners(&self) -> [Vec2; 2] {
        [(self.columns.start, self.row), (self.columns.end, self.row + 1)]
            .map(|(x, y)| Vec2::new(x as f32, y as f32))
    }
}

impl Blob {
    fn of(paint: u8, runs: Vec<Run>) -> Self {
        let (mut area, mut sum, mut bounds) = (0, Vec2::ZERO, [Vec2::MAX, Vec2::MIN]);
        for run in &runs {
            let [least, most] = run.corners();
            area += run.columns.len();
            sum += least.midpoint(most) * run.columns.len() as f32;
            bounds = [bounds[0].min(least), bounds[1].max(most)];
        }
        Self { paint, area, middle: sum / area as f32, bounds, runs }
    }

    /// As one thing that something crosses.
    pub fn with(&self, other: &Self) -> Self {
        Self::of(self.paint, [&self.runs[..], &other.runs].concat())
    }

    pub fn span(&self) -> Vec2 {
        self.bounds[1] - self.bounds[0]
    }

    pub fn color(&self, image: &Image) -> Vec3 {
        let pixels =
            self.runs.iter().flat_map(|run| run.columns.clone().map(|it| run.row * image.camera.width + it));
        let some = pixels.step_by(self.area / 200 + 1).map(|pixel| crate::color::levels(image.pixels[pixel]));
        median_color(&Vec::from_iter(some)).unwrap_or_default()
    }

    /// The ends of its rows and columns, so that holes do not count.
    pub fn rims(&self, image: &Image) -> Vec<Rim> {
        let (origin, span) = (self.bounds[0], self.span());
        let [mut columns, mut rows] =
            [span.x, span.y].map(|count| vec![[f32::MAX, f32::MIN]; count as usize]);
        let widen = |ends: &mut [f32; 2], from: f32, to: f32| *ends = [ends[0].min(from), ends[1].max(to)];
        for [least, most] in self.runs.iter().map(|run| run.corners().map(|corner| corner - origin)) {
            widen(&mut rows[least.y as usize], least.x, most.x);
            columns[least.x as usize..most.x as usize].iter_mut().for_each(|it| widen(it, least.y, most.y));
        }
        let (step, mut rims) = (2 * (rows.len() + columns.len()) / MOST_RIMS + 1, Vec::new());
        for (lines, along, across) in [(rows, Vec2::X, Vec2::Y), (columns, Vec2::Y, Vec2::X)] {
            for (line, [from, to]) in lines.into_iter().enumerate().skip(step / 2).step_by(step) {
                let rim =
                    |end: f32, out| Rim { at: origin + across * (line as f32 + 0.5) + along * end, out };
                let ends = [rim(from, -along), rim(to, along)].into_iter().filter(|_| from < to);
                rims.extend(ends.map(|rim| rim.sharpened(image).unwrap_or(rim)));
            }
        }
        rims
    }
}

impl Rim {
    /// To a part of a pixel, by how the colours on its two sides mix.
    fn sharpened(self, image: &Image) -> Option<Self> {
        let color = |step: f32| color_at(image, self.at + self.out * step);
        let (inner, outer) = (color(-2.5)?, color(2.5)?);
        let contrast = Some(inner - outer).filter(|it| it.length() > 20.0)?;
        let share =
            |step| Some(((color(step)? - outer).dot(contrast) / contrast.length_squared()).clamp(0.0, 1.0));
        let inside: f32 = [-1.5, -0.5, 0.5, 1.5].into_iter().map(share).sum::<Option<f32>>()?;
        Some(Self { at: self.at + self.out * (inside - 2.0).clamp(-1.0, 1.0), ..self })
    }
}
