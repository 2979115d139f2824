//! What the arm makes of its servos' readings: whether it moves, what it holds, and evidence of that.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::{Point, round, wrap_angle};
use phy_workspaces::scene::Relation;

use super::calibration::RADIANS_PER_COUNT;
use super::kinematics::{Joints, width_m};
use super::route::widest_turn;
use super::{GRIPPER, So101};
use crate::ToolState;

/// Readings in the window over which movement is judged: 0.12 s.
const STILL_WINDOW: usize = 7;
const SPEED_WINDOW: usize = 13;
/// An encoder at rest flickers by a count or two.
const FLICKER: f64 = 2.5 * RADIANS_PER_COUNT;
/// The jaw presses on something if it stands this far off its goal, under this much load.
const CLAMP_STRAIN: f64 = 0.04;
const CLAMP_LOAD: f64 = 0.1;
/// The force at the fingertip under full drive, by the servo's stall torque at 7.4 V. It is an estimate.
const FULL_GRIP_N: f64 = 24.0;
/// For backlash and a calibration by hand. It is assumed, not measured.
const ACCURACY_M: f64 = 0.01;
const AT_POSE: f64 = 0.05;

/// The last readings, the newest first: when, the angles, and the fingertip.
#[derive(Default)]
pub(super) struct History(VecDeque<(Instant, [f64; 6], Point)>);

impl History {
    pub fn is_turning(&self, mut joints: Range<usize>) -> bool {
        let mut window = self.0.iter().take(STILL_WINDOW).map(|(_, angles, _)| angles);
        let Some(now) = window.next() else { return false };
        joints.any(|joint| window.clone().any(|then| wrap_angle(now[joint] - then[joint]).abs() > FLICKER))
    }

    fn speed_m_s(&self) -> f64 {
        let ends = self.0.front().zip(self.0.back()).filter(|_| self.0.len() == SPEED_WINDOW);
        ends.map_or(0.0, |(now, then)| now.2.distance(then.2) / (now.0 - then.0).as_secs_f64().max(0.1))
    }
}

impl So101 {
    pub(super) fn joints(&self) -> Joints {
        std::array::from_fn(|joint| self.servos.angle(joint))
    }

    pub(super) fn is_clamped(&self) -> bool {
        self.servos.strain(GRIPPER) < -CLAMP_STRAIN && self.servos.readings[GRIPPER].load >= CLAMP_LOAD
    }

    /// Takes in this tick's readings.
    pub(super) fn measure(&mut self) {
        let (joints, tip) = (self.joints(), self.setup.chain.fingertip(self.joints()));
        self.history.0.push_front((
            Instant::now(),
            std::array::from_fn(|joint| self.servos.angle(joint)),
            tip,
        ));
        self.history.0.truncate(SPEED_WINDOW);
        let state = &mut self.state;
        (state.tick, state.joints) = (self.tick, joints.to_vec());
        state.tools =
            vec![ToolState { position: tip, speed_m_s: self.history.speed_m_s(), ..ToolState::default() }];
        state.has_torque = self.servos.readings.iter().any(|reading| reading.has_torque);
        state.alarm = self.servos.mishap.take().or(self.health.alarm(&self.servos));
        state.warning = self.health.warning(&self.servos);
        state.is_overheated = self.health.is_overheated(&self.servos);
    }

    /// Notes a grasp or its loss, and returns the ref of what has left the gripper. A grasp that a stop has
    /// interrupted is noted too.
    pub(super) fn feel(&mut self) -> Option<String> {
        let (width, is_firm) =
            (width_m(self.servos.angle(GRIPPER)), self.is_clamped() && !self.history.is_turning(GRIPPER..6));
        if let Some(mut held) = self
            .grasping
            .take_if(|held| is_firm && (width - 2.0 * held.across_m).abs() < (0.7 * held.across_m).max(0.008))
        {
            held.across_m = round(width / 2.0, 4);
            self.beliefs.held = Some(held);
        }
        // As the jaw snaps shut on nothing it is still off its goal, so the width is watched as well.
        let is_kept = self.is_clamped()
            && self.beliefs.held.as_ref().is_some_and(|held| width > 2.0 * held.across_m - 0.006);
        if is_kept {
            self.beliefs.carry(&self.setup.chain, self.joints(), self.seconds());
            return None;
        }
        let (id, support) = self.beliefs.lose_hold(self.setup.table_z)?;
        self.set_down = support.map(|support| (id.clone(), support));
        Some(id)
    }

    /// Nothing is said of an object that is neither felt now nor has just been vouched for.
    pub(super) fn readings(&mut self) -> Vec<Reading> {
        let (robot, joints, mut readings) = (&self.setup.profile.id, self.joints(), Vec::new());
        let mut add = |subject: &str, value| readings.push(Reading { subject: subject.to_owned(), value });
        let position =
            |at: Point| Measurement::Position { at: at.rounded(3), accuracy_m: ACCURACY_M, close: false };
        if self.is_silent {
            return Vec::new();
        }
        add(robot, position(self.setup.chain.fingertip(joints)));
        for (id, thing) in &self.beliefs.things {
            if thing
                .joints
                .is_some_and(|pose| widest_turn(self.setup.chain.within_ranges(pose), joints) < AT_POSE)
            {
                add(robot, Measurement::Relation { relation: Relation::CloseTo, target: id.clone() });
            }
            if self.beliefs.is_held(id) {
                add(id, position(thing.node.center));
                add(
                    id,
                    Measurement::Grip {
                        robot: robot.clone(),
                        force_n: round(self.servos.readings[GRIPPER].load * FULL_GRIP_N, 1),
                    },
                );
            }
        }
        if let Some(id) = self.witnessed.take()
            && let Some((edge, thing)) =
                self.beliefs.scene().support_edge(&id).zip(self.beliefs.things.get(&id))
        {
            add(&id, position(thing.node.center));
            add(&id, Measurement::Relation { relation: edge.relation, target: edge.target.clone() });
        }
        readings
    }
}
