//! A close-up of one thing: whether it is there, and exactly how it lies.

use glamx::{Pose3, Quat, Vec3};
use phy_model::scene::Hidden;
use phy_model::shape::ShapeKind;

use super::fit::{Agreement, Freedom, fit, tolerance_m};
use super::marking::Marking;
use super::shot::Shot;
use super::solid::Body;
use crate::catalogue::Declared;
use crate::color::{levels, may_show};

/// Less of it than this tells too little of where it is, or that it has gone.
const LEAST_IN_VIEW: f32 = 0.25;
const GLIMPSE: f32 = 0.5;
const VACANT_IN_VIEW: f32 = 0.5;
const LEAST_QUALITY: f32 = 0.45;
/// A fit that is worse than this is tried again with the thing leaning.
const GOOD_QUALITY: f32 = 0.8;
/// From a support: so near it rests there, and within the second it may.
const RESTING_M: f32 = 0.0008;
const MAY_REST_M: f32 = 0.04;
/// A thing that leans less lies flat.
const FLAT_RAD: f32 = 0.06;

/// An entry of the catalogue, ready to be looked for.
pub(super) struct Model {
    pub declared: Declared,
    pub body: Body,
    pub marking: Marking,
}

pub(super) struct Sighting {
    pub pose: Pose3,
    pub shot: Shot,
    pub camera: usize,
    pub in_view: f32,
    pub quality: f32,
    /// The pixels that show it.
    pub pixels: Vec<usize>,
}

pub(super) enum Absence {
    Vacant,
    /// With the share of its place that is in view.
    Hidden(Hidden, f32),
}

impl Model {
    pub fn of(declared: &Declared) -> Self {
        Self { declared: declared.clone(), body: Body::of(&declared.track), marking: Marking::of(declared) }
    }

    pub fn has_color(&self, shot: &Shot, pixel: usize) -> bool {
        may_show(shot.color(pixel), levels(self.declared.color), shot.noise)
    }

    /// Its own directions that may be up, or level, when it lies stably. The usual one is first.
    pub fn stable_ups(&self) -> &'static [Vec3] {
        match self.declared.shape() {
            ShapeKind::Sphere => &[Vec3::Z],
            ShapeKind::Box => &[Vec3::Z, Vec3::X, Vec3::Y],
            ShapeKind::Cylinder => &[Vec3::Z, Vec3::X],
            ShapeKind::Mesh => &[Vec3::Z, Vec3::NEG_Z, Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y],
            _ => &[Vec3::Z, Vec3::NEG_Z, Vec3::X],
        }
    }

    /// Looks for it near a pose. `support_z` is the height of what is believed to be under it.
    pub fn sight(
        &self,
        shot: Shot,
        camera: usize,
        near: Pose3,
        support_z: Option<f32>,
    ) -> Result<Sighting, Absence> {
        let (body, tight_m, is_held) =
            (&self.body, 2.0 * tolerance_m(&shot, &self.body), support_z.is_none());
        let wide_m = body.half.min_element().min(0.015).max(tight_m);
        let is_near =
            |pixel: &&usize| body.distance(near.inverse_transform_point(shot.points[**pixel])) < 1.5 * wide_m;
        let pixels: Vec<usize> = shot.open.iter().filter(is_near).copied().collect();
        let all: Vec<Vec3> = pixels.iter().map(|pixel| shot.points[*pixel]).collect();
        let settle = |start: Pose3, freedom: Freedom| {
            let mut pose = fit(body, start, &all, &[], &[2.0 * tight_m, tight_m, tight_m], freedom);
            let mut agreement = Agreement::of(&shot, body, &pose);
            for _ in 0..2 {
                if 50 * agreement.empty.len() > agreement.on_it && agreement.on_it > agreement.empty.len() {
                    pose =
                        fit(body, pose, &all, &agreement.empty, &[2.0 * tight_m, tight_m, tight_m], freedom);
                    agreement = Agreement::of(&shot, body, &pose);
                }
            }
            (pose, agreement)
        };
        let flat = self.flat(near).filter(|_| !is_held);
        let usual = if is_held || flat.is_some() { Freedom::Level } else { Freedom::Any };
        let (mut pose, mut agreement) = settle(flat.unwrap_or(near), usual);
        // It may have slipped or tipped. Only what has its colour is then trusted to lead the way.
        for freedom in [usual, Freedom::Any] {
            if agreement.quality() < GOOD_QUALITY && !pixels.is_empty() {
                let own =
                    pixels.iter().filter(|pixel| self.has_color(&shot, **pixel)).map(|it| shot.points[*it]);
                let scales_m = [wide_m, wide_m, wide_m, wide_m.midpoint(tight_m)];
                let other = settle(fit(body, pose, &Vec::from_iter(own), &[], &scales_m, freedom), freedom);
                if other.1.score() > agreement.score() + 0.05 * agreement.on_it as f32 {
                    (pose, agreement) = other;
                }
            }
        }
        // Its sides say nothing of its height, so it rests on what is under it unless its ends say otherwise.
        if let Some((flat, support_z)) = self.flat(pose).zip(support_z) {
            let resting_z = support_z + body.half.dot((flat.rotation.conjugate() * Vec3::Z).abs());
            pose = flat;
            if (RESTING_M..MAY_REST_M).contains(&(pose.translation.z - resting_z).abs())
                && agreement.on_it > 0
            {
                let resting =
                    settle(Pose3 { translation: pose.translation.with_z(resting_z), ..pose }, Freedom::Slide);
                if resting.1.score() > agreement.score() - 0.12 * agreement.on_it as f32 {
                    (pose, agreement) = resting;
                }
            }
        }
        // A glimpse leaves a shape room to slide, so it stays where it was unless that fits worse.
        if agreement.in_view() < GLIMPSE && !is_held {
            let stayed = Agreement::of(&shot, body, &near);
            if stayed.score() > agreement.score() - 0.15 * agreement.on_it as f32 {
                (pose, agreement) = (near, stayed);
            }
        }
        let is_on_it = |pixel: &usize| {
            body.distance(pose.inverse_transform_point(shot.points[*pixel])).abs() < tight_m / 2.0
        };
        let pixels: Vec<usize> = shot.open.iter().copied().filter(is_on_it).collect();
        // A vessel's liquid may cover most of it.
        let least_share = if self.declared.contents.is_some() { 0.04 } else { 0.2 };
        let colored = pixels.iter().filter(|pixel| self.has_color(&shot, **pixel)).count();
        let in_view = agreement.in_view();
        if in_view > LEAST_IN_VIEW
            && agreement.quality() > LEAST_QUALITY
            && colored as f32 > least_share * pixels.len().max(100) as f32
        {
            return Ok(Sighting { pose, shot, camera, in_view, quality: agreement.quality(), pixels });
        }
        let there = Agreement::of(&shot, body, &near);
        let is_by_arm = 3 * there.behind_own > there.total() - there.on_it - there.empty.len();
        Err(match there.in_view() {
            share if share > VACANT_IN_VIEW => Absence::Vacant,
            share => Absence::Hidden(if is_by_arm { Hidden::ByArm } else { Hidden::ByThing }, share),
        })
    }

    /// The same pose lying flat, if it nearly is.
    fn flat(&self, pose: Pose3) -> Option<Pose3> {
        let up = pose.rotation.conjugate() * Vec3::Z;
        let stable = match self.declared.shape() {
            ShapeKind::Sphere => return Some(pose),
            // How a mesh lies stably is not known.
            ShapeKind::Mesh => ShapeKind::Box,
            other => other,
        };
        let stable = stable.stable_up(up.as_dvec3()).as_vec3();
        let rotation = (Quat::from_rotation_arc(pose.rotation * stable, Vec3::Z) * pose.rotation).normalize();
        (stable.dot(up) > FLAT_RAD.cos()).then_some(Pose3 { rotation, ..pose })
    }
}

impl Sighting {
    pub fn own(&self, pixel: usize) -> Vec3 {
        self.pose.inverse_transform_point(self.shot.points[pixel])
    }

    /// Whether much more of its colour goes on beyond it, so that it is only a part of something larger.
    pub fn spills(&self, model: &Model) -> bool {
        let tolerance_m = tolerance_m(&self.shot, &model.body);
        let is_beside = |pixel: &&usize| {
            (tolerance_m..tolerance_m + 0.008).contains(&model.body.distance(self.own(**pixel)))
        };
        let beside =
            self.shot.open.iter().filter(is_beside).filter(|pixel| model.has_color(&self.shot, **pixel));
        4 * beside.count() > self.pixels.len()
    }
}
