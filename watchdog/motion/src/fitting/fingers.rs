//! The joints past an arm's wrist, and how they move together.

use std::sync::Arc;

use phy_model::robot::{FingerLink, Link};
use phy_model::spatial::{Geom, Pose3, Vec3};

use super::assembly::{Parts, link_of};
use crate::description::{Description, Drive, Joint, JointKind};
use crate::mesh::{hull_of, surface_of};

const MAX_JOINTS: usize = 16;
/// A hand of more shapes has been cut into convex pieces already.
const MAX_SHAPES_TO_CUT: usize = 48;
const HULL_POINTS: usize = 24;
const CLOSURE_SWEEPS: usize = 200;
const CLOSED_M: f64 = 1e-6;

pub(super) struct Fingers<'a> {
    description: &'a Description,
    /// Each after its parent, with its origin in that parent or in the wrist.
    pub joints: Vec<(&'a Joint, Option<usize>, Pose3)>,
    /// Each link from the wrist on, the joint that carries it, and its frame in that joint's.
    pub members: Vec<(usize, Option<usize>, Pose3)>,
}

pub(super) fn points_of(geoms: &[Geom]) -> Vec<Vec3> {
    geoms.iter().flat_map(|geom| surface_of(geom).points().collect::<Vec<_>>()).collect()
}

impl<'a> Fingers<'a> {
    /// `None` if there are none, or if they cannot be simulated.
    pub fn past(description: &'a Description, wrist: usize) -> Option<Self> {
        let mut fingers = Self { description, joints: Vec::new(), members: Vec::new() };
        let mut open = vec![(wrist, None)];
        while let Some((first, carrier)) = open.pop() {
            for (link, frame) in description.branch(first, |joint| !joint.moves()) {
                fingers.members.push((link, carrier, frame));
                for joint in description.joints_below(link).filter(|joint| joint.moves()) {
                    open.push((joint.child, Some(fingers.joints.len())));
                    fingers.joints.push((joint, carrier, frame * joint.origin));
                }
            }
        }
        let is_plain = |joint: &Joint| match joint.kind {
            JointKind::Continuous => joint.axis != Vec3::ZERO,
            JointKind::Revolute | JointKind::Prismatic => {
                joint.axis != Vec3::ZERO && joint.range.iter().all(|end| end.abs() < 7.0)
            }
            _ => false,
        };
        let is_sound = (1..=MAX_JOINTS).contains(&fingers.joints.len())
            && fingers.joints.iter().all(|(joint, ..)| is_plain(joint))
            && !fingers.members.iter().any(|(link, ..)| description.lacks_meshes(*link));
        is_sound.then_some(fingers)
    }

    /// The joints that close it. Where the file has no actuator, those are all that nothing else moves.
    pub fn driven(&self) -> Vec<usize> {
        let of_drive = |drive: Drive| {
            let has_range =
                |joint: &Joint| joint.kind != JointKind::Continuous && joint.range[0] < joint.range[1];
            let all = self.joints.iter().enumerate();
            all.filter(|(_, (joint, ..))| joint.drive == drive && has_range(joint))
                .map(|(index, _)| index)
                .collect::<Vec<_>>()
        };
        let mut driven = of_drive(Drive::Motor);
        if driven.is_empty() {
            // An actuator may sit on a joint that follows another, which it then drives too.
            let leaders = self.joints.iter().filter_map(|(joint, ..)| self.leader_of(joint));
            driven = of_drive(Drive::Passive);
            let leaders: Vec<usize> = leaders.collect();
            driven.retain(|index| leaders.is_empty() || leaders.contains(index));
        }
        driven
    }

    fn leader_of(&self, follower: &Joint) -> Option<usize> {
        let Drive::Mimic { joint, .. } = follower.drive else { return None };
        self.joints.iter().position(|(own, ..)| own.child == self.description.joints[joint].child)
    }

    /// All positions, given some.
    pub fn posture(&self, set: &[(usize, f64)]) -> Vec<f64> {
        let mut positions: Vec<f64> = self.joints.iter().map(|(joint, ..)| joint.rest()).collect();
        set.iter().for_each(|(index, position)| positions[*index] = *position);
        // A follower may lead another.
        for (index, (joint, ..)) in (0..3).flat_map(|_| self.joints.iter().enumerate()) {
            if let (Drive::Mimic { from, offset, factors, .. }, Some(leader)) =
                (joint.drive, self.leader_of(joint))
            {
                let past = positions[leader] - from;
                positions[index] =
                    offset + factors.iter().rev().fold(0.0, |sum, factor| (sum + factor) * past);
            }
        }
        self.close_loops(&mut positions, set);
        positions
    }

    /// By coordinate descent on the passive joints. One that rests against its stop stays there, as its spring holds it.
    fn close_loops(&self, positions: &mut [f64], set: &[(usize, f64)]) {
        let is_free = |index: &usize| {
            let joint = self.joints[*index].0;
            let is_stopped = joint.kind != JointKind::Continuous && joint.range.contains(&joint.rest());
            joint.drive == Drive::Passive && !is_stopped && set.iter().all(|(other, _)| other != index)
        };
        let free: Vec<usize> = (0..positions.len()).filter(is_free).collect();
        let end = |(link, point): (usize, Vec3)| {
            self.members
                .iter()
                .find(|(own, ..)| *own == link)
                .map(|(_, carrier, frame)| (*carrier, *frame * point))
        };
        let pins: Vec<_> =
            self.description.pins.iter().filter_map(|[a, b]| Some([end(*a)?, end(*b)?])).collect();
        let gaps = |positions: &[f64]| {
            let frames = self.frames(positions);
            let at = |(carrier, point): (Option<usize>, Vec3)| {
                carrier.map_or(point, |carrier| frames[carrier] * point)
            };
            pins.iter().map(|[a, b]| at(*a) - at(*b)).collect::<Vec<Vec3>>()
        };
        for &index in free.iter().cycle().take(CLOSURE_SWEEPS * free.len()) {
            const NUDGE: f64 = 1e-5;
            let before = gaps(positions);
            if before.iter().all(|gap| gap.length() < CLOSED_M) {
                return;
            }
            positions[index] += NUDGE;
            let slopes =
                gaps(positions).into_iter().zip(&before).map(|(after, gap)| ((after - gap) / NUDGE, gap));
            let (pull, weight) = slopes.fold((0.0, 1e-9), |(pull, weight), (slope, gap)| {
                (pull + slope.dot(*gap), weight + slope.length_squared())
            });
            positions[index] -= NUDGE + (pull / weight).clamp(-0.2, 0.2);
        }
    }

    /// Of each joint's link, in the wrist's.
    pub fn frames(&self, positions: &[f64]) -> Vec<Pose3> {
        let mut frames: Vec<Pose3> = Vec::new();
        for ((joint, parent, origin), position) in self.joints.iter().zip(positions) {
            let moved = phy_model::robot::motion(joint.kind == JointKind::Prismatic, joint.axis, *position);
            frames.push(parent.map_or(Pose3::IDENTITY, |parent| frames[parent]) * *origin * moved);
        }
        frames
    }

    /// The joint on the wrist that another hangs from.
    pub fn root_of(&self, index: usize) -> usize {
        std::iter::successors(Some(index), |index| self.joints[*index].1).last().unwrap_or(index)
    }

    /// What a joint carries, or the wrist itself, in slabs across the way that the hand points.
    pub fn parts(&self, carrier: Option<usize>, ahead: Vec3) -> Parts {
        let at_rest = carrier.map_or(Pose3::IDENTITY, |carrier| self.frames(&self.posture(&[]))[carrier]);
        let shapes: usize =
            self.members.iter().map(|(link, ..)| self.description.collider_count(*link)).sum();
        let (mut parts, axis) =
            (Parts::default(), (shapes <= MAX_SHAPES_TO_CUT).then(|| at_rest.rotation.conjugate() * ahead));
        for (link, _, frame) in self.members.iter().filter(|(_, own, _)| *own == carrier) {
            parts.add(self.description, *link, frame, axis);
        }
        parts
    }

    /// All on the first side, until they are measured.
    pub fn links(&self, ahead: Vec3) -> Vec<FingerLink> {
        let link = |(index, (joint, parent, origin)): (usize, &(&Joint, Option<usize>, Pose3))| {
            let mut link: Link = link_of(joint, *origin);
            self.parts(Some(index), ahead).put_on(&mut link);
            let points = points_of(&link.geoms);
            let hull = link
                .geoms
                .first()
                .map(|first| Geom::mesh(Arc::new(hull_of(points, HULL_POINTS)), first.color));
            FingerLink { link, parent: *parent, side: 0, hull }
        };
        self.joints.iter().enumerate().map(link).collect()
    }
}
