//! An arm of any build, as a URDF describes it: a serial chain with the simulator's own hand at its end.

mod assembly;
mod body;
mod embodiment;
mod envelope;
mod posture;
mod solver;
#[cfg(test)]
mod tests;

use rapier3d::glamx::{DQuat, DVec3};

pub(crate) use self::embodiment::Mounting;
use self::envelope::Envelope;
use self::solver::Solver;
use super::kinematics::{HAND_M, JointSpec};
use crate::urdf::{Frame, Inertial};
use crate::world::Part;

/// A chain with all that has been worked out about it.
#[derive(Debug)]
pub(crate) struct ChainArm {
    pub(super) chain: Chain,
    pub(super) solver: Solver,
    pub(super) envelope: Envelope,
    /// How fast each joint may go.
    speeds: Vec<f64>,
}

#[derive(Debug)]
pub(super) struct Chain {
    /// What never moves, in the frame of the base.
    pub base: Vec<Part>,
    segments: Vec<Segment>,
    /// The hand in the frame of the last segment. It points along its X.
    hand: Frame,
}

/// A moving joint with all the links that are fixed after it. Its frame turns about, or slides along, its own X.
#[derive(Debug)]
struct Segment {
    joint: JointSpec,
    line: usize,
    /// In the frame of the segment before, with the joint at zero.
    origin: Frame,
    effort: f64,
    velocity: f64,
    masses: Vec<Inertial>,
    parts: Vec<Part>,
}

/// A chain at some joint positions, in the frame of the base.
pub(super) struct Placed {
    segments: Vec<Frame>,
    /// The hand's frame, moved to the point between the fingers.
    pub fingers: Frame,
}

impl ChainArm {
    /// The time that the slowest joint needs between two postures.
    pub(super) fn least_s(&self, from: &[f64], to: &[f64]) -> f64 {
        let times =
            from.iter().zip(to).zip(&self.speeds).map(|((from, to), speed)| (to - from).abs() / speed);
        times.fold(0.0, f64::max)
    }
}

impl Chain {
    pub fn joints(&self) -> impl Iterator<Item = &JointSpec> {
        self.segments.iter().map(|segment| &segment.joint)
    }

    pub fn placed(&self, joints: &[f64]) -> Placed {
        let (mut frame, mut segments) = (Frame::default(), Vec::with_capacity(joints.len()));
        for (segment, &position) in self.segments.iter().zip(joints) {
            let motion = match segment.joint.slides {
                true => Frame::at(DVec3::X * position),
                false => Frame::turned(DQuat::from_rotation_x(position)),
            };
            frame = frame * segment.origin * motion;
            segments.push(frame);
        }
        Placed { segments, fingers: frame * self.hand * Frame::at(DVec3::X * HAND_M) }
    }

    /// The velocity of a point, and the spin, that one joint gives at unit speed.
    fn effect(&self, placed: &Placed, joint: usize, point: DVec3) -> (DVec3, DVec3) {
        let frame = placed.segments[joint];
        let axis = frame.x_axis();
        match self.segments[joint].joint.slides {
            true => (axis, DVec3::ZERO),
            false => (axis.cross(point - frame.place), axis),
        }
    }

    /// The masses that a joint moves, with their centres in the frame of the base.
    fn carried_by(&self, placed: &Placed, joint: usize) -> impl Iterator<Item = Inertial> {
        self.segments.iter().zip(&placed.segments).skip(joint).flat_map(|(segment, frame)| {
            segment.masses.iter().map(|mass| Inertial { center: frame.to_parent(mass.center), ..*mass })
        })
    }

    /// What a joint must accelerate, in kg m² or in kg.
    fn inertia(&self, placed: &Placed, joint: usize) -> f64 {
        let share = |mass: Inertial| {
            let (velocity, spin) = self.effect(placed, joint, mass.center);
            mass.kg * velocity.length_squared() + mass.moment * spin.length_squared()
        };
        self.carried_by(placed, joint).map(share).sum()
    }

    /// No less than the distance from a joint to the hand, however the arm is stretched.
    fn length_after(&self, joint: usize) -> f64 {
        let offsets = self.segments.iter().skip(joint + 1).map(|segment| segment.origin.place.length());
        let slides = self.joints().skip(joint).filter(|joint| joint.slides);
        let travels = slides.map(|joint| joint.range[0].abs().max(joint.range[1].abs()));
        offsets.chain(travels).sum::<f64>() + self.hand.place.length()
    }

    /// No less than how far the fingers go as a joint moves by one unit.
    pub fn lever_m(&self, joint: usize) -> f64 {
        if self.segments[joint].joint.slides { 1.0 } else { self.length_after(joint) + HAND_M }
    }
}
