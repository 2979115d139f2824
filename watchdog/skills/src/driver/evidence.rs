//! What a robot's sensors say about a command, just before it starts or just after it has ended.

use phy_model::evidence::{Measurement, Reading};
use phy_model::geometry::{Point, round};
use phy_model::profile::Command;
use phy_model::robot::widest_change;
use phy_model::scene::{Instrument, Relation};
use phy_model::state::is_door;
use phy_perception::{Gaze, Look};

use super::{BodyDriver, subject};
use crate::Platform;

/// Of where a base is.
const ODOMETRY_M: f64 = 0.005;
/// Of a place that is known only by the joints: for backlash and a calibration by hand. It is assumed, not measured.
const FELT_M: f64 = 0.01;
const AT_POSE: f64 = 0.05;

fn about(subject: &str, values: impl IntoIterator<Item = Measurement>) -> impl Iterator<Item = Reading> {
    values.into_iter().map(|value| Reading { subject: subject.to_owned(), value })
}

impl<B: Platform> BodyDriver<B> {
    pub(super) fn readings(&mut self, robot: usize, command: &Command) -> Vec<Reading> {
        match self.robots[robot].is_blind() {
            _ if self.body.read(robot).is_offline => Vec::new(),
            true => self.felt_readings(robot),
            false => self.seen_readings(robot, command),
        }
    }

    fn seen_readings(&mut self, robot: usize, command: &Command) -> Vec<Reading> {
        let (focus, is_looking) = (subject(command), matches!(command.action_type(), "observe" | "scan"));
        // A command that names nothing and goes nowhere, such as a wait, needs no look.
        let has_interest = is_looking || focus.is_some() || command.moves().is_some();
        let (mut cx, _) = self.context(robot);
        let look = if has_interest { cx.look(Gaze::AllRound) } else { Look::default() };
        // A policy or a jog may have gripped something that is only now seen there.
        for arm in 0..cx.robot.arms.len() {
            if cx.state().arms[arm].gripper.is_gripping && cx.tracker.hold(cx.robot.id(), arm).is_none() {
                cx.identify_load(arm);
            }
        }
        let has_view = focus.is_some_and(|id| cx.has_view(id));
        let (id, mut readings) = (self.robots[robot].id(), Vec::new());
        // What is on or in a loose thing goes where that goes.
        let loose = command.refs().filter(|(id, _)| self.tracker.get(id).is_some_and(|it| !it.node.fixed));
        let riders: Vec<String> = loose.flat_map(|(id, _)| self.tracker.riders(id)).collect();
        for detection in &look.detections {
            let seen = &detection.seen.node.id;
            let is_surprising =
                self.tracker.get_mut(seen).is_some_and(|track| std::mem::take(&mut track.is_surprising));
            if is_surprising
                || is_looking
                || riders.contains(seen)
                || command.refs().any(|(named, _)| named == seen)
            {
                readings.extend(about(
                    seen,
                    self.tracker.measurements(detection, id).into_iter().chain(self.grips(seen)),
                ));
            }
        }
        let at = self.body.read(robot).robot.pose.point().rounded(4);
        readings.extend(about(id, [Measurement::Position { at, accuracy_m: ODOMETRY_M, close: true }]));
        if let Some(node) = focus.and_then(|focus| self.tracker.get(focus)).map(|track| &track.node) {
            let loads = self.tracker.holds().iter().filter(|hold| hold.robot == id);
            let accuracy =
                loads.filter_map(|hold| self.tracker.get(&hold.object)).find_map(|load| {
                    match load.node.instrument {
                        Some(Instrument::PhProbe { accuracy }) => Some(accuracy),
                        _ => None,
                    }
                });
            let ph = self.slots[robot].fresh_ph.take().zip(accuracy);
            readings.extend(about(&node.id, ph.map(|(value, accuracy)| Measurement::Ph { value, accuracy })));
            // Furniture has no detections, since it is on the map. A door has, and they tell how it stands.
            if node.fixed && !is_door(node) && node.surveyed && has_view {
                let position = Measurement::Position { at: node.center, accuracy_m: 0.0, close: true };
                readings.extend(about(&node.id, [position, Measurement::Camera { robot: id.to_owned() }]));
            }
        }
        readings
    }

    /// Nothing is said of an object that is neither felt now nor has just been vouched for.
    fn felt_readings(&mut self, robot: usize) -> Vec<Reading> {
        let position =
            |at: Point| Measurement::Position { at: at.rounded(3), accuracy_m: FELT_M, close: false };
        let (id, mut readings) = (self.robots[robot].id(), Vec::new());
        for (arm, state) in self.robots[robot].arms.iter().zip(&self.body.read(robot).arms) {
            let is_here = |pose: &Vec<f64>| {
                widest_change(&arm.model.chain.within_ranges(pose), &state.joints) < AT_POSE
            };
            let poses =
                self.tracker.tracks().iter().filter(|track| track.posture.as_ref().is_some_and(is_here));
            let near = poses.map(|pose| Measurement::Relation {
                relation: Relation::CloseTo,
                target: pose.node.id.clone(),
            });
            readings.extend(about(id, [position(state.tool.translation.into())].into_iter().chain(near)));
        }
        for load in self.tracker.holds().iter().filter_map(|hold| self.tracker.get(&hold.object)) {
            readings.extend(about(
                &load.node.id,
                [position(load.node.center)].into_iter().chain(self.grips(&load.node.id)),
            ));
        }
        if let Some(track) = self.slots[robot].witness.vouched_for.take().and_then(|id| self.tracker.get(&id))
            && let Some((relation, support)) = self.tracker.support_of(track)
        {
            let resting = Measurement::Relation { relation, target: support.id.clone() };
            readings.extend(about(&track.node.id, [position(track.node.center), resting]));
        }
        readings
    }

    fn grips(&self, object: &str) -> impl Iterator<Item = Measurement> {
        self.tracker.holders(object).filter_map(|hold| {
            let robot = self.robots.iter().position(|robot| robot.id() == hold.robot)?;
            let force_n = self.body.read(robot).arms.get(hold.arm)?.gripper.force_n;
            Some(Measurement::Grip { robot: hold.robot.clone(), force_n: round(force_n, 1) })
        })
    }
}
