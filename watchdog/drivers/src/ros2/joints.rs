//! Joints under a trajectory controller: their states in, and trajectories out.

use std::collections::VecDeque;

use phy_workspaces::Problem;

use super::action::Action;
use super::graph::Graph;
use super::messages::{FollowJointTrajectory, JointState, Time, Trajectory, TrajectoryPoint};
use super::sensor::{Latest, MAX_AGE};
use super::topic::Subscription;
use super::{both, setup, ticks};

const STILL_WINDOW_S: f64 = 0.2;
const FLICKER: f64 = 0.004;
/// A cubic from rest to rest peaks at this many times its mean speed.
const PEAK_TO_MEAN: f64 = 1.5;

pub(super) struct Joints {
    pub setup: setup::Trajectory,
    pub action: Action<FollowJointTrajectory>,
    states: Subscription<JointState>,
    /// Several nodes may publish on one topic, so each joint has its own age.
    positions: Vec<Latest<f64>>,
    trail: VecDeque<Vec<f64>>,
}

impl Joints {
    pub fn open(graph: &mut Graph, setup: &setup::Trajectory) -> Result<Self, Vec<Problem>> {
        let states =
            graph.subscribe(&setup.joint_states, "sensor_msgs/JointState").map_err(|problem| vec![problem]);
        let action = Action::open(graph, &setup.action, "control_msgs/FollowJointTrajectory")
            .map_err(|problem| vec![problem]);
        let ((states, action), positions) =
            (both(states, action)?, setup.joints.iter().map(|_| Latest::default()).collect());
        Ok(Self { setup: setup.clone(), action, states, positions, trail: VecDeque::new() })
    }

    /// Called once a tick.
    pub fn listen(&mut self) -> Result<(), String> {
        for state in self.states.messages() {
            for (joint, latest) in self.setup.joints.iter().zip(&mut self.positions) {
                let told = state
                    .name
                    .iter()
                    .zip(&state.position)
                    .find(|(name, position)| **name == joint.name && position.is_finite());
                told.into_iter().for_each(|(_, position)| latest.take_in(*position, state.header.stamp));
            }
        }
        self.action.listen();
        let stale =
            self.setup.joints.iter().zip(&self.positions).filter(|(_, latest)| latest.fresh().is_none());
        let stale: Vec<&str> = stale.map(|(joint, _)| joint.name.as_str()).collect();
        if !stale.is_empty() {
            return Err(format!(
                "no position of {} has come on {} for {} s",
                stale.join(", "),
                self.setup.joint_states,
                MAX_AGE.as_secs_f64()
            ));
        }
        self.trail.push_front(self.positions());
        self.trail.truncate(ticks(STILL_WINDOW_S) as usize);
        Ok(())
    }

    pub fn positions(&self) -> Vec<f64> {
        self.positions.iter().map(|latest| latest.last().copied().unwrap_or_default()).collect()
    }

    pub fn is_moving(&self) -> bool {
        let now = self.positions();
        self.action.is_cancelling()
            || self
                .trail
                .iter()
                .any(|then| then.iter().zip(&now).any(|(then, now)| (then - now).abs() > FLICKER))
    }

    /// Sends them through these positions at a share of their speeds, and returns the seconds that it should take.
    pub fn send(&mut self, corners: &[Vec<f64>], pace: f64) -> Result<f64, String> {
        let (mut from, mut seconds, mut points) = (self.positions(), 0.0, Vec::new());
        for to in corners {
            let each = self
                .setup
                .joints
                .iter()
                .zip(from.iter().zip(to))
                .map(|(joint, (from, to))| (to - from).abs() / (joint.speed * pace));
            seconds += each.fold(0.3, f64::max) * PEAK_TO_MEAN;
            points.push(TrajectoryPoint {
                positions: to.clone(),
                velocities: vec![0.0; to.len()],
                time_from_start: Time::of(seconds),
                ..Default::default()
            });
            from.clone_from(to);
        }
        let joint_names = self.setup.joints.iter().map(|joint| joint.name.clone()).collect();
        let trajectory = Trajectory { joint_names, points, ..Trajectory::default() };
        self.action.send(FollowJointTrajectory { trajectory, ..Default::default() }).map(|()| seconds)
    }
}
