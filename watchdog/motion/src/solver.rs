//! Inverse kinematics by damped least squares, for any chain.
//!
//! A solution is tracked outward from the home posture in a fixed number of stages. So it depends on the target alone
//! and changes smoothly with it: the elbow never flips on the way, and spare joints do not drift. Only a target that
//! cannot be had that way is sought from other postures.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use nalgebra::{Matrix6, Vector6};
use phy_model::geometry::Point;
use phy_model::robot::{Chain, Joint, Joints, widest_change};
use phy_model::spatial::{Pose3, Quat, Vec3};

use crate::target::ToolTarget;

const STAGES: u32 = 6;
const MAX_REFINEMENTS: usize = 10;
const MAX_APPROACHES: usize = 30;
/// A longer step, in radians or metres, means a singularity, past which the arm could come out in another posture.
const LONGEST_STEP: f64 = 0.6;
const SETTLED: f64 = 1e-6;
const DAMPING: f64 = 1e-6;
/// How many metres of error weigh as much as one radian.
const TURN_M: f64 = 0.3;
/// Files round their right angles, so an arm of few joints may never point exactly down.
const TOLERANCE_M: f64 = 2e-4;
const TOLERANCE_RAD: f64 = 5e-3;
/// A last hinge whose axis passes nearer to the tool than this only rolls it.
const ROLL_OFFSET_M: f64 = 0.02;
const RESTARTS: u32 = 40;
/// The square roots of these spread the restarts evenly, each joint by its own.
const PRIMES: [f64; 12] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0, 31.0, 37.0];

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub chain: &'a Chain,
    pub shoulder: Point,
    pub home: &'a [f64],
}

impl Solver<'_> {
    /// If the first joint turns about the vertical: 1 if anticlockwise, else -1.
    pub fn turret(&self) -> Option<f64> {
        let first = self.chain.links.first()?;
        let up = (first.origin.rotation * first.joint.axis).z;
        (!first.joint.slides && up.abs() > 0.9999).then(|| up.signum())
    }

    /// With fewer than six joints, the tool is left to turn about the vertical as it will.
    pub fn turns_freely(&self) -> bool {
        self.chain.links.len() < 6
    }

    /// In such an arm, a last joint that rolls the tool is set and not solved for. Gives the sense of its turn.
    fn roll_joint(&self) -> Option<f64> {
        let (joint, tool) = (&self.chain.links.last()?.joint, self.chain.tool);
        let sense = joint.axis.dot(tool.rotation * Vec3::X);
        let is_on_axis = joint.axis.cross(tool.translation).length() < ROLL_OFFSET_M;
        (self.turns_freely() && !joint.slides && sense.abs() > 0.9999 && is_on_axis).then(|| sense.signum())
    }

    /// Forward kinematics, as a target.
    pub fn target_of(&self, joints: &[f64]) -> ToolTarget {
        let target = self.target_at(&self.chain.tool_pose(joints));
        match (self.roll_joint(), joints.last().zip(self.home.last())) {
            (Some(sense), Some((now, home))) => ToolTarget { roll: sense * (now - home), ..target },
            _ => target,
        }
    }

    /// A pose in the frame of the base. Of an arm with few joints, only the pitch is taken from its rotation.
    pub(crate) fn target_at(&self, tool: &Pose3) -> ToolTarget {
        let mut target = ToolTarget::default().moved_to(self.shoulder, tool.translation.into());
        target.pitch = pitch(tool, target.bearing);
        if !self.turns_freely() {
            let left = Vec3::Z.cross(outward(target.bearing));
            target.swing = (tool.rotation * Vec3::X).dot(left).clamp(-1.0, 1.0).asin();
            target.roll = roll_between(orientation(target), tool.rotation);
        }
        target
    }

    /// The solution that follows smoothly from the home posture.
    pub fn from_home(&self, target: ToolTarget) -> Option<Joints> {
        let (mut joints, mut from) = (self.home.to_vec(), self.target_of(self.home));
        if let Some(sense) = self.turret() {
            joints[0] += sense * (target.bearing - from.bearing);
            from.bearing = target.bearing;
        }
        self.set_roll(&mut joints, target);
        for stage in 1..STAGES {
            let between = from.toward(target, f64::from(stage) / f64::from(STAGES));
            Some(self.step(&mut joints, between)).filter(|step| *step < LONGEST_STEP)?;
        }
        self.track(joints, target)
    }

    /// The solution next to `joints`.
    pub fn track(&self, mut joints: Joints, target: ToolTarget) -> Option<Joints> {
        self.set_roll(&mut joints, target);
        let steps = (0..MAX_REFINEMENTS).map(|_| self.step(&mut joints, target));
        steps.take_while(|step| *step < LONGEST_STEP).find(|step| *step < SETTLED)?;
        let error = self.error(&self.chain.tool_pose(&joints), target);
        let is_there = error.fixed_rows::<3>(0).norm() < TOLERANCE_M
            && error.fixed_rows::<3>(3).norm() < TOLERANCE_RAD * TURN_M;
        (is_there && self.chain.allows(&joints)).then_some(joints)
    }

    /// The solution that a descent from `joints` ends in, however far off they are.
    pub fn descend(&self, joints: Joints, target: ToolTarget) -> Option<Joints> {
        self.track(self.approach(joints, target)?, target)
    }

    /// The one from home if there is one, and otherwise the nearest to `near` of those that restarts find.
    pub fn solve(&self, near: &[f64], target: ToolTarget) -> Option<Joints> {
        self.from_home(target).or_else(|| self.descend(near.to_vec(), target)).or_else(|| {
            let found = self.restarts().filter_map(|joints| self.descend(joints, target));
            found.min_by(|a, b| widest_change(near, a).total_cmp(&widest_change(near, b)))
        })
    }

    /// Postures spread evenly over the joints' ranges.
    pub(crate) fn restarts(&self) -> impl Iterator<Item = Joints> {
        (0..RESTARTS).map(|restart| {
            let spread = |(joint, prime): (&Joint, &f64)| {
                let half = ((joint.limits[1] - joint.limits[0]) / 2.0).min(PI);
                joint.middle() + half * (2.0 * (0.5 + f64::from(restart) * prime.sqrt()).fract() - 1.0)
            };
            self.chain.joints().zip(PRIMES.iter().cycle()).map(spread).collect()
        })
    }

    /// Gets close to a target, with each angle within half a turn of the middle of its range.
    pub(crate) fn approach(&self, mut joints: Joints, target: ToolTarget) -> Option<Joints> {
        (0..MAX_APPROACHES).find(|_| self.step(&mut joints, target) < 0.01)?;
        for (joint, position) in self.chain.joints().zip(&mut joints).filter(|(joint, _)| !joint.slides) {
            *position -= ((*position - joint.middle()) / TAU).round() * TAU;
        }
        Some(joints)
    }

    fn set_roll(&self, joints: &mut [f64], target: ToolTarget) {
        if let Some((sense, (joint, home))) = self.roll_joint().zip(joints.last_mut().zip(self.home.last())) {
            *joint = home + sense * target.roll;
        }
    }

    /// Moves the joints toward a target, by no more than the longest step. Returns the step that was called for.
    pub(crate) fn step(&self, joints: &mut [f64], target: ToolTarget) -> f64 {
        let frames: Vec<Pose3> = self.chain.frames(joints).collect();
        let tool = frames.last().copied().unwrap_or_default() * self.chain.tool;
        let (solved, rows) = (frames.len() - usize::from(self.roll_joint().is_some()), self.rows(target));
        let jacobian: Vec<Vector6<f64>> = (frames.iter().take(solved).enumerate())
            .map(|(joint, frame)| stacked(self.chain.twist(joint, frame, tool.translation), rows))
            .collect();
        let damped = Matrix6::identity() * DAMPING;
        let square = jacobian.iter().fold(damped, |sum, column| sum + column * column.transpose());
        let Some(pull) = square.cholesky().map(|factors| factors.solve(&self.error(&tool, target))) else {
            return f64::INFINITY;
        };
        if !pull.iter().all(|entry| entry.is_finite()) {
            return f64::INFINITY;
        }
        let widest = jacobian.iter().map(|column| column.dot(&pull).abs()).fold(0.0, f64::max);
        let scale = (LONGEST_STEP / widest).min(1.0);
        joints.iter_mut().zip(&jacobian).for_each(|(joint, column)| *joint += column.dot(&pull) * scale);
        widest
    }

    /// The weighted axes about which a turn counts: the radius, the tangent and the vertical.
    fn rows(&self, target: ToolTarget) -> [Vec3; 3] {
        let (outward, is_held) = (outward(target.bearing), !self.turns_freely());
        let weight = |counts: bool| if counts { TURN_M } else { 0.0 };
        [
            outward * weight(is_held || points_down(target)),
            Vec3::Z.cross(outward) * TURN_M,
            Vec3::Z * weight(is_held),
        ]
    }

    /// The shift and the turn that would take the tool to a target.
    fn error(&self, tool: &Pose3, target: ToolTarget) -> Vector6<f64> {
        let turn = match self.turns_freely() {
            false => orientation(target) * tool.rotation.conjugate(),
            true if points_down(target) => {
                Quat::from_rotation_arc((tool.rotation * Vec3::X).normalize(), orientation(target) * Vec3::X)
            }
            true => Quat::from_axis_angle(
                Vec3::Z.cross(outward(target.bearing)),
                target.pitch - pitch(tool, target.bearing),
            ),
        };
        let shortest = if turn.w < 0.0 { -turn } else { turn };
        let shift = Vec3::from(target.point(self.shoulder)) - tool.translation;
        stacked((shift, shortest.to_scaled_axis()), self.rows(target))
    }
}

fn points_down(target: ToolTarget) -> bool {
    (target.pitch - FRAC_PI_2).abs() < 0.01
}

fn outward(bearing: f64) -> Vec3 {
    Vec3::new(bearing.cos(), bearing.sin(), 0.0)
}

fn pitch(tool: &Pose3, bearing: f64) -> f64 {
    let axis = tool.rotation * Vec3::X;
    (-axis.z).atan2(axis.dot(outward(bearing)))
}

fn orientation(target: ToolTarget) -> Quat {
    Quat::from_rotation_z(target.bearing)
        * Quat::from_rotation_y(target.pitch)
        * Quat::from_rotation_z(target.swing)
        * Quat::from_rotation_x(target.roll)
}

/// The roll that brings the jaws of one tool nearest to those of another.
pub(crate) fn roll_between(from: Quat, to: Quat) -> f64 {
    let jaws = from.conjugate() * (to * Vec3::Y);
    jaws.z.atan2(jaws.y)
}

fn stacked((line, spin): (Vec3, Vec3), rows: [Vec3; 3]) -> Vector6<f64> {
    Vector6::new(line.x, line.y, line.z, spin.dot(rows[0]), spin.dot(rows[1]), spin.dot(rows[2]))
}

#[cfg(test)]
mod tests {
    use phy_model::profile::Approach;
    use proptest::prelude::*;

    use super::*;
    use crate::examples::{seeded, six_axis};

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn a_solution_has_its_target(bearing in -1.5..1.5, radius in 0.3..0.5, z in 0.0..0.3, roll in -1.0..1.0, swing in -0.3..0.3) {
            let arm = six_axis();
            let target = ToolTarget { bearing, radius, z, pitch: FRAC_PI_2, swing, roll };
            let found = arm.solver().target_of(&arm.solver().solve(&arm.model.home, target).unwrap());
            prop_assert!(found.distance(target) < 1e-6 && found.turn(target) < 1e-5, "{found:?}");
        }
    }

    #[test]
    fn a_restart_finds_what_cannot_be_tracked_from_home() {
        let arm = six_axis();
        // Behind the base, where the turret does not turn to, so the arm must lean over backward.
        let target = arm.solver().target_of(&[0.0, -1.2, 0.3, 0.0, -1.9, 0.0]);
        assert_eq!(arm.solver().from_home(target), None);
        let joints = arm.solver().solve(&arm.model.home, target).unwrap();
        let tool = arm.model.chain.tool_pose(&joints).translation;
        assert!(tool.distance(target.point(arm.model.shoulder).into()) < 1e-6);
    }

    #[test]
    fn what_is_out_of_reach_or_no_number_has_no_solution() {
        let arm = six_axis();
        for point in [Point::new(1.5, 0.0, 0.2), Point::new(f64::NAN, 0.0, 0.2)] {
            let target = ToolTarget::new(arm.model.shoulder, point, Approach::Down);
            assert_eq!(arm.solver().solve(&arm.model.home, target), None, "{point}");
        }
    }
}
