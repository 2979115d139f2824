//! What the arm makes of its servos' readings: whether it moves, what it holds, and evidence of that.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::{Point, round, wrap_angle};
use phy_workspaces::scene::Relation;

use super::calibration::RADIANS_PER_COUNT;
use super::kinematics::{Joints, width_m};
use super::route::widest_turn;
use super::{GRIPPER, So101, ticks};
use phy_hal::ToolState;

/// Readings in the window over which movement is judged: 0.12 s.
pub(super) const STILL_WINDOW: usize = 7;
const SPEED_WINDOW: usize = 13;
/// An encoder at rest flickers by a count or two.
const FLICKER: f64 = 2.5 * RADIANS_PER_COUNT;
/// An arm that has come to rest springs back by a few counts, which is no new motion.
const REBOUND: f64 = 5.5 * RADIANS_PER_COUNT;
/// Ticks that catch up after a delay come in a burst, and a window of those would show no motion.
const MIN_SPACING: Duration = Duration::from_millis(12);
/// A joint that gets this far from where it came to rest moves, however slowly, and counts as moving for a while.
const CREEP: f64 = 12.0 * RADIANS_PER_COUNT;
const CREEP_S: f64 = 1.5;
/// The joints that let the arm sink if they have no torque.
const BEARING: Range<usize> = 1..4;
/// The jaw presses on something if it stands this far off its goal, under this much load.
const CLAMP_STRAIN: f64 = 0.04;
const CLAMP_LOAD: f64 = 0.1;
/// The force at the fingertip under full drive, by the servo's stall torque at 7.4 V. It is an estimate.
const FULL_GRIP_N: f64 = 24.0;
/// For backlash and a calibration by hand. It is assumed, not measured.
const ACCURACY_M: f64 = 0.01;
const AT_POSE: f64 = 0.05;

#[derive(Default)]
pub(super) struct History {
    /// The newest first: when, the angles, and the fingertip.
    readings: VecDeque<(Instant, [f64; 6], Point)>,
    /// Where the joints came to rest, unless they are turning.
    rest: Option<[f64; 6]>,
    creeping_ticks: u64,
}

impl History {
    fn add(&mut self, at: Instant, angles: [f64; 6], fingertip: Point, is_commanded: bool) {
        if self.readings.front().is_some_and(|(last, ..)| at.duration_since(*last) < MIN_SPACING) {
            return;
        }
        self.readings.push_front((at, angles, fingertip));
        self.readings.truncate(SPEED_WINDOW);
        self.creeping_ticks = self.creeping_ticks.saturating_sub(1);
        let least = if self.rest.is_some() && !is_commanded { REBOUND } else { FLICKER };
        let has_crept =
            |rest: [f64; 6]| rest.iter().zip(angles).any(|(then, now)| wrap_angle(now - then).abs() > CREEP);
        if self.readings.len() < STILL_WINDOW || self.has_turned(0..6, least) {
            self.rest = None;
        } else if is_commanded || self.rest.is_none() {
            self.rest = Some(angles);
        } else if self.rest.is_some_and(has_crept) {
            (self.rest, self.creeping_ticks) = (Some(angles), ticks(CREEP_S));
        }
    }

    /// It takes a whole window of readings to tell.
    pub fn is_still(&self) -> bool {
        self.rest.is_some() && self.creeping_ticks == 0
    }

    pub fn is_turning(&self, joints: Range<usize>) -> bool {
        self.has_turned(joints, FLICKER)
    }

    fn has_turned(&self, mut joints: Range<usize>, least: f64) -> bool {
        let mut window = self.readings.iter().take(STILL_WINDOW).map(|(_, angles, _)| angles);
        let Some(now) = window.next() else { return false };
        joints.any(|joint| window.clone().any(|then| wrap_angle(now[joint] - then[joint]).abs() > least))
    }

    fn speed_m_s(&self) -> f64 {
        let ends =
            self.readings.front().zip(self.readings.back()).filter(|_| self.readings.len() == SPEED_WINDOW);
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
        self.history.add(
            Instant::now(),
            std::array::from_fn(|joint| self.servos.angle(joint)),
            tip,
            self.motion.is_some(),
        );
        let warning = self.health.warning(&self.servos).or_else(|| self.posture_warning());
        let state = &mut self.state;
        (state.tick, state.joints) = (self.tick, joints.to_vec());
        state.tools.resize(1, ToolState::default());
        (state.tools[0].position, state.tools[0].speed_m_s) = (tip, self.history.speed_m_s());
        state.has_torque = self.servos.readings.iter().any(|reading| reading.has_torque);
        state.is_overheated = self.health.is_overheated(&self.servos);
        state.alarm =
            self.servos.other_user().or(self.servos.mishap.take()).or(self.health.alarm(&self.servos));
        state.warning = warning;
    }

    /// What an earlier run, a fault or a jog may have left behind.
    fn posture_warning(&self) -> Option<String> {
        let is_limp = |joint: usize| BEARING.contains(&joint) && !self.servos.readings[joint].has_torque;
        if !self.servos.is_in_charge || self.motion.is_some() {
            None
        } else if let Some(limp) = self.servos.names(is_limp).filter(|_| !BEARING.clone().all(is_limp)) {
            Some(format!("there is no torque in {limp}, so the arm may sink; the next motion switches it on"))
        } else {
            (self.is_clamped() && self.beliefs.held.is_none())
                .then(|| "the gripper presses on something unknown; the action `gripper` opens it".to_owned())
        }
    }

    /// Keeps what is held with the hand, and returns the ref of what has left the gripper.
    pub(super) fn feel(&mut self) -> Option<String> {
        let width = width_m(self.servos.angle(GRIPPER));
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

#[cfg(test)]
mod tests {
    use super::*;

    /// For each reading of a wrist at these counts, whether the arm is taken to be still.
    fn stillness(period_ms: u64, counts: impl Iterator<Item = f64>) -> Vec<bool> {
        let (mut history, mut at) = (History::default(), Instant::now());
        let judge = |count: f64| {
            at += Duration::from_millis(period_ms);
            history.add(
                at,
                [0.0, 0.0, 0.0, 0.0, count.round() * RADIANS_PER_COUNT, 0.0],
                Point::default(),
                false,
            );
            history.is_still()
        };
        counts.map(judge).collect()
    }

    #[test]
    fn a_standstill_takes_a_window_of_readings_and_bears_flicker_but_no_creep() {
        let flickering = stillness(20, (0..500).map(|tick| f64::from(tick % 3)));
        assert!(!flickering[..STILL_WINDOW - 1].contains(&true));
        assert!(!flickering[STILL_WINDOW..].contains(&false));
        let one_degree_a_second = stillness(20, (0..500).map(|tick| f64::from(tick) * 0.23));
        assert!(!one_degree_a_second[70..].contains(&true));
        assert!(!stillness(1, std::iter::repeat_n(0.0, 20)).contains(&true), "a burst shows nothing");
        let jolted = |counts| stillness(20, (0..21).map(|tick| if tick < 20 { 0.0 } else { counts }))[20];
        assert!(jolted(4.0) && !jolted(7.0));
    }
}
