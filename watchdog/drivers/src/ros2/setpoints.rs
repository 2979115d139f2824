//! A stream's setpoints, on the topic of a trajectory controller.
//!
//! Each is a trajectory of one point, which replaces the one before. The controller goes there from where the joints
//! are and then holds, so a sender that dies leaves nothing moving. It takes no empty trajectory, and a cancel reaches
//! only an action's goal, so a stop is one more point.

use phy_workspaces::Problem;

use super::graph::{Graph, Side};
use super::messages::{Time, Trajectory, TrajectoryPoint};
use super::setup;
use super::topic::Publisher;

const KIND: &str = "trajectory_msgs/JointTrajectory";
/// Longer than a tick, so that the joints do not halt between two points if one comes late.
const HORIZON_S: f64 = 0.06;
/// Joints that are further behind than this much motion, beyond their tolerance, do not follow.
const MAX_LAG_S: f64 = 0.5;
const TOLERANCE_RAD: f64 = 0.03;

pub(super) struct Setpoints {
    topic: String,
    joints: Vec<setup::Joint>,
    publisher: Publisher<Trajectory>,
}

impl Setpoints {
    /// A controller with no such topic still takes goals, so none is waited for.
    pub fn open(graph: &mut Graph, setup: &setup::Trajectory) -> Result<Self, Problem> {
        let topic = setup.topic();
        Ok(Self { publisher: graph.publish(&topic, KIND)?, topic, joints: setup.joints.clone() })
    }

    pub fn require_listener(&self, graph: &Graph) -> Result<(), String> {
        let why = || format!("nobody subscribes to {}; set `topic` under [trajectory]", self.topic);
        graph.has(Side::Subscriber, &self.topic, KIND).then_some(()).ok_or_else(why)
    }

    pub fn require_following(&self, goal: &[f64], measured: &[f64]) -> Result<(), String> {
        let behind = self
            .gaps(goal, measured)
            .find(|(joint, gap)| *gap > joint.in_own_unit(TOLERANCE_RAD) + MAX_LAG_S * joint.speed());
        behind.map_or(Ok(()), |(joint, gap)| {
            Err(format!("{} does not follow: it is {gap:.2} behind", joint.name))
        })
    }

    /// Joints that lag get more time, so that none catches up faster than its speed.
    pub fn send(&self, goal: &[f64], measured: &[f64]) {
        let seconds =
            self.gaps(goal, measured).map(|(joint, gap)| gap / joint.speed()).fold(HORIZON_S, f64::max);
        let point = TrajectoryPoint {
            positions: goal.to_vec(),
            time_from_start: Time::of(seconds),
            ..Default::default()
        };
        let joint_names = self.joints.iter().map(|joint| joint.name.clone()).collect();
        self.publisher.publish(Trajectory { joint_names, points: vec![point], ..Trajectory::default() });
    }

    fn gaps(&self, goal: &[f64], measured: &[f64]) -> impl Iterator<Item = (&setup::Joint, f64)> {
        self.joints.iter().zip(goal.iter().zip(measured).map(|(goal, measured)| (goal - measured).abs()))
    }
}
