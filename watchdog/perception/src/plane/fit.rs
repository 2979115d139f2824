//! Fits a thing's outline to a blob, and holds the result against the picture.

use glamx::{Vec2, Vec3};

use super::blobs::{Blob, Rim};
use super::labels::{Label, Labels};
use super::least_squares::{minimise, softened};
use super::outline::Outline;
use super::places::{BEFORE_M, Places};
use super::solid::Solid;
use super::tag;
use crate::image::Pinhole;

/// How far blur and compression spread an edge.
const BLUR_PX: f32 = 2.5;
/// How much an edge counts where something unknown lies beyond it, which may be covering the thing.
const DOUBTFUL: f32 = 0.3;
/// The share of a thing that must show, and the share that may contradict it.
const LEAST_SHOWN: f32 = 0.25;
const MOST_WRONG: f32 = 0.1;
/// Neighbours on an edge err alike, so it is worth about this many measurements.
const INDEPENDENT: f64 = 12.0;

/// A point of a blob's edge, which is the thing's own unless something covers it there.
pub(super) struct Edge {
    at: Vec2,
    /// How strongly the outline is drawn in to it. It is always pushed out.
    pull: f32,
    /// The depth of the known thing that lies beyond it.
    beside: Option<f32>,
}

#[derive(Clone, Debug)]
pub(super) struct Fit {
    pub solid: Solid,
    pub outline: Outline,
    /// The typical distance of the edge from the outline.
    pub misfit_px: f32,
    /// By how much the blob is larger all round than it should be.
    pub swell_px: f32,
    pub deviation_m: f32,
    /// The share of it that has its paint.
    pub shown: f32,
}

pub(super) fn edges(blob: &Blob, labels: &Labels<'_>, places: &Places) -> Vec<Edge> {
    let edge = |Rim { at, out }| {
        let beyond = at + out * BLUR_PX;
        let pull = match (labels.at(at + out), labels.at(beyond)) {
            (Label::Masked(_), _) | (_, Label::Masked(_)) => 0.0,
            (_, Label::Table) => 1.0,
            (_, Label::Paint(paint)) if places.paint_at(beyond) == Some(paint) => 1.0,
            (_, Label::Paint(paint)) if paint != blob.paint => 0.0,
            (_, Label::Other) if places.is_unpainted_at(beyond) => 1.0,
            _ => DOUBTFUL,
        };
        Edge { at, pull, beside: places.first(beyond).map(|(depth, _)| depth) }
    };
    blob.rims(labels.image).into_iter().map(edge).collect()
}

/// Whether enough of them lie against the table or a known thing. A patch of the room beyond has none that do.
pub(super) fn are_firm(edges: &[Edge]) -> bool {
    edges.iter().filter(|edge| edge.pull == 1.0).count() as f32 > LEAST_SHOWN * edges.len() as f32
}

/// One for each edge, in pixels.
pub(super) fn residuals(camera: &Pinhole, solid: &Solid, swell_px: f32, edges: &[Edge], into: &mut Vec<f64>) {
    let outline = solid.outline(camera);
    into.extend(edges.iter().map(|edge| {
        let is_covered = |beside: f32| {
            solid.hit(camera.eye, camera.ray(edge.at)).is_some_and(|depth| beside < depth - BEFORE_M)
        };
        match outline.distance(edge.at) - swell_px {
            outside if outside >= 0.0 => softened(outside.into(), 1.0),
            _ if edge.pull == 0.0 || edge.beside.is_some_and(is_covered) => 0.0,
            inside => f64::from(edge.pull) * softened(inside.into(), 1.0),
        }
    }));
}

/// How far an outline of this radius may be off all round: by blur, and by a size that was declared roughly.
pub(super) fn size_tolerance_px(radius: f32) -> f32 {
    0.8 + 0.06 * radius
}

/// From several headings. Each result is a different place or heading, the best first.
pub(super) fn fits(camera: &Pinhole, start: Solid, edges: &[Edge]) -> Vec<Fit> {
    let (period, count) = (start.period(), edges.len().max(1) as f64);
    let moved = |&[x, y, yaw, _]: &[f64; 4]| Solid {
        center: Vec3::new(x as f32, y as f32, start.center.z),
        yaw: yaw as f32,
        ..start
    };
    let stiffness = count.sqrt() * 0.25;
    let fit_from = |turn: u8| {
        let from = [start.center.x, start.center.y, 0.52 * f32::from(turn), 0.0].map(f64::from);
        let steps = [1e-4, 1e-4, if period == 0.0 { 0.0 } else { 0.004 }, 0.1];
        let best = minimise(from, steps, 12, |at, into| {
            residuals(camera, &moved(at), at[3] as f32, edges, into);
            into.push(stiffness * at[3]);
        });
        let (solid, swell_px) = (moved(&best.at), best.at[3] as f32);
        let misfit_px = ((best.cost - (stiffness * best.at[3]).powi(2)).max(0.0) / count).sqrt();
        let noise_px = misfit_px.max(0.5) * (count / INDEPENDENT).sqrt();
        let deviation_m = (noise_px * best.deviation(0).max(best.deviation(1))) as f32;
        let outline = solid.outline(camera);
        Fit { solid, outline, misfit_px: misfit_px as f32, swell_px, deviation_m, shown: 0.0 }
    };
    let mut fits: Vec<Fit> = (0..((period / 0.52) as u8).max(1)).map(fit_from).collect();
    fits.sort_by(|a, b| a.misfit_px.total_cmp(&b.misfit_px));
    fits.dedup_by(|a, b| a.solid.center.distance(b.solid.center) < 0.05 * start.width());
    fits
}

impl Fit {
    /// By its shape and its size together.
    pub fn doubt_px(&self) -> f32 {
        self.misfit_px.hypot(0.5 * self.swell_px)
    }

    /// Whether it has the right size and shape, and its place is sure.
    pub fn is_close(&self) -> bool {
        let radius = self.outline.radius();
        self.misfit_px < 0.7 + 0.012 * radius
            && self.swell_px.abs() < size_tolerance_px(radius)
            && self.deviation_m < (0.15 * self.solid.width()).clamp(0.003, 0.008)
    }

    /// If the picture shows its paint just where nothing covers it.
    pub fn matched(self, paint: u8, has_tag: bool, labels: &Labels<'_>, places: &Places) -> Option<Self> {
        let camera = &places.camera;
        let tag = has_tag.then(|| tag::outline(camera, &self.solid));
        let is_bare = |at: &Vec2| tag.as_ref().is_none_or(|tag| tag.distance(*at) > 1.0);
        let (mut all, mut shown, mut wrong) = (0.0, 0.0, 0.0);
        for at in self.outline.samples(1.5 - self.swell_px.min(0.0)).filter(is_bare) {
            let is_covered = places.covers(&self.solid, at);
            all += 1.0;
            match labels.at(at) {
                Label::Paint(it) if it == paint && is_covered => wrong += 1.0,
                Label::Paint(it) if it == paint => shown += 1.0,
                _ if is_covered => {}
                // A container may hold anything.
                Label::Table if self.solid.floor().is_some() => wrong += 0.4,
                Label::Table => wrong += 1.0,
                Label::Paint(it) if places.paint_at(at) == Some(it) => wrong += 1.0,
                _ => {}
            }
        }
        (shown > LEAST_SHOWN * all && wrong < MOST_WRONG * all).then(|| Self { shown: shown / all, ..self })
    }
}
