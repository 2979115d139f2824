//! Joints under a trajectory controller, as a `Body`: their states in, and trajectories or setpoints out.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

use phy_hal::{ArmState, Body, BodyState, Camera, Clock, DriverFault, Setpoint, Tracking, Waypoint};
use phy_perception::Detector;
use phy_workspaces::Problem;
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::{Approach, JointRange, Profile};
use phy_workspaces::robot::{ArmModel, Chain, Gripper, Ground, Joint, Link, Rest, RobotModel};
use phy_workspaces::spatial::Vec3;

use super::action::Action;
use super::graph::Graph;
use super::messages::{FollowJointTrajectory, JointState, Time, Trajectory, TrajectoryPoint};
use super::sensor::{Latest, MAX_AGE};
use super::setpoints::Setpoints;
use super::topic::Subscription;
use super::{TICK_S, both, setup, ticks};

const STILL_WINDOW_S: f64 = 0.2;
const FLICKER_RAD: f64 = 0.004;
const ARRIVED_RAD: f64 = 0.03;
/// The controller's splines between waypoints overshoot a little, so they are planned at this share of a speed.
const HEADROOM: f64 = 0.8;
/// On top of twice a trajectory's duration.
const RESTING_S: f64 = 3.0;
/// A setpoint keeps this share of a range from its ends, past which a measurement would latch the stop.
const END_MARGIN: f64 = 0.005;

pub(super) struct Joints {
    pub action: Action<FollowJointTrajectory>,
    pub setpoints: Setpoints,
    /// Where the base that carries them is. It is set in each tick, and `body_mut` would call their planning off.
    pub base: Cell<Pose>,
    /// The last setpoint of a stream and its tick, until the joints have come to rest after it.
    streamed: Option<(Vec<f64>, u64)>,
    setup: setup::Trajectory,
    ranges: Vec<JointRange>,
    states: Subscription<JointState>,
    /// Several nodes may publish on one topic, so each joint has its own age.
    positions: Vec<Latest<f64>>,
    trail: VecDeque<Vec<f64>>,
    state: BodyState,
    /// The tick by which the trajectory that has been sent must be over.
    deadline: Option<u64>,
}

impl Joints {
    /// `ranges` are the robot's limits, in the order of the setup's joints.
    pub fn open(
        graph: &mut Graph,
        setup: &setup::Trajectory,
        ranges: Vec<JointRange>,
    ) -> Result<Self, Vec<Problem>> {
        let states =
            graph.subscribe(&setup.joint_states, "sensor_msgs/JointState").map_err(|problem| vec![problem]);
        let action = Action::open(graph, &setup.action, "control_msgs/FollowJointTrajectory")
            .map_err(|problem| vec![problem]);
        let ((states, action), positions) =
            (both(states, action)?, setup.joints.iter().map(|_| Latest::default()).collect());
        let state = BodyState { arms: vec![ArmState::default()], ..BodyState::default() };
        let setpoints = Setpoints::open(graph, setup).map_err(|problem| vec![problem])?;
        Ok(Self {
            action,
            setpoints,
            base: Cell::default(),
            streamed: None,
            setup: setup.clone(),
            ranges,
            states,
            positions,
            trail: VecDeque::new(),
            state,
            deadline: None,
        })
    }

    pub fn positions(&self) -> Vec<f64> {
        self.positions.iter().map(|latest| latest.last().copied().unwrap_or_default()).collect()
    }

    pub fn is_moving(&self) -> bool {
        let now = self.positions();
        let has_left = |then: &Vec<f64>| first_apart(&self.setup.joints, then, &now, FLICKER_RAD).is_some();
        self.action.is_cancelling() || self.trail.iter().any(has_left)
    }

    /// Ends the motion to a stream's last setpoint, whoever has sent that.
    pub fn hold(&mut self) {
        let measured = self.positions();
        // Going back to an old position would be a motion, and the last setpoint is near.
        if self.positions.iter().all(|latest| latest.fresh().is_some()) {
            self.setpoints.send(&measured, &measured);
        }
    }

    /// Nothing is sent until a setpoint differs from where the joints were, nor while it stays the same.
    fn stream(&mut self, goal: &[f64]) -> Result<Tracking, String> {
        let (measured, now) = (self.positions(), self.now());
        self.setpoints.require_following(goal, &measured)?;
        let commanded = &mut self.state.arms[0].commanded;
        if commanded != goal {
            self.setpoints.send(goal, &measured);
            *commanded = goal.to_vec();
        }
        self.streamed = Some((goal.to_vec(), now));
        Ok(Tracking::Reached)
    }

    fn send(&mut self, waypoints: &[Waypoint]) {
        let point = |waypoint: &Waypoint| TrajectoryPoint {
            positions: waypoint.positions.clone(),
            velocities: waypoint.velocities.clone(),
            time_from_start: Time::of(waypoint.seconds),
            ..Default::default()
        };
        let joint_names = self.setup.joints.iter().map(|joint| joint.name.clone()).collect();
        let trajectory = Trajectory {
            joint_names,
            points: waypoints.iter().map(point).collect(),
            ..Trajectory::default()
        };
        self.action.send(FollowJointTrajectory { trajectory, ..Default::default() });
    }

    /// Whether it has arrived is read from the joints' states, whatever the controller says.
    fn follow(&mut self, waypoints: &[Waypoint]) -> Result<Tracking, String> {
        let Some(last) = waypoints.last() else { return Ok(Tracking::Reached) };
        let Some(deadline) = self.deadline else {
            self.deadline = Some(self.now() + ticks(2.0 * last.seconds + RESTING_S));
            self.send(waypoints);
            return Ok(Tracking::Pending);
        };
        if self.now() > deadline {
            return Err("it has timed out".to_owned());
        }
        if !self.action.has_succeeded()? || self.is_moving() {
            return Ok(Tracking::Pending);
        }
        self.deadline = None;
        match first_apart(&self.setup.joints, &self.positions(), &last.positions, ARRIVED_RAD) {
            Some(joint) => {
                Err(format!("the controller reports success, but {} is not at its goal", joint.name))
            }
            None => Ok(Tracking::Reached),
        }
    }
}

/// The first joint that differs between two postures by more than a hinge's tolerance comes to for it.
fn first_apart<'j>(joints: &'j [setup::Joint], a: &[f64], b: &[f64], rad: f64) -> Option<&'j setup::Joint> {
    let gaps = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    joints.iter().zip(gaps).find(|(joint, gap)| *gap > joint.in_own_unit(rad)).map(|(joint, _)| joint)
}

fn link(joint: &setup::Joint, range: &JointRange) -> Link {
    let joint = Joint {
        name: joint.name.clone(),
        slides: joint.slides,
        axis: Vec3::Z,
        limits: [range.min, range.max],
        margin: END_MARGIN * (range.max - range.min),
        speed: HEADROOM * joint.speed(),
        effort: 0.0,
    };
    Link::hinged(joint, Vec3::ZERO, Vec::new())
}

impl Body for Joints {
    fn name(&self) -> &str {
        "ros2"
    }

    fn clock(&self) -> Clock {
        Clock::wall(Duration::from_secs_f64(TICK_S))
    }

    /// A robot file gives ranges and speeds, but no lengths or shapes. So the links have none, and touch nothing.
    fn robots(&self) -> Vec<(Profile, RobotModel)> {
        let links = self.setup.joints.iter().zip(&self.ranges).map(|(joint, range)| link(joint, range));
        let chain = Chain { links: links.collect(), ..Chain::default() };
        let home: Vec<f64> = chain.joints().map(Joint::middle).collect();
        let arm = ArmModel {
            linkage: None,
            name: "joints".to_owned(),
            gripper: Gripper::default(),
            shoulder: Point::default(),
            approach: Approach::Level,
            max_tilt: 0.0,
            rest: Rest::Parked(home.clone()),
            home,
            chain,
        };
        let model = RobotModel {
            arms: vec![arm],
            eyes: Vec::new(),
            ground: Ground { name: "the floor", z: f64::NEG_INFINITY, clearance_m: 0.0 },
            tool_m_s: f64::INFINITY,
            jog_m_s: 0.0,
            stream_pace: 1.0,
            braking_s: 0.0,
            has_trajectory_controller: true,
        };
        vec![(Profile::default(), model)]
    }

    fn now(&self) -> u64 {
        self.state.robot.tick
    }

    fn resume_at(&mut self, tick: u64) {
        self.state.robot.tick = tick;
    }

    fn step(&mut self) -> Result<(), DriverFault> {
        self.state.robot.tick += 1;
        self.state.robot.pose = self.base.get();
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
            return Err(DriverFault(format!(
                "no position of {} has come on {} for {} s",
                stale.join(", "),
                self.setup.joint_states,
                MAX_AGE.as_secs_f64()
            )));
        }
        self.trail.push_front(self.positions());
        self.trail.truncate(ticks(STILL_WINDOW_S) as usize);
        let (measured, now, is_moving) = (self.positions(), self.now(), self.is_moving());
        self.streamed.take_if(|(_, tick)| now > *tick + 1 && !is_moving);
        self.state.arms[0].commanded = self.streamed.as_ref().map_or(&measured, |(goal, _)| goal).clone();
        (self.state.arms[0].joints, self.state.robot.joints) = (measured.clone(), measured);
        self.state.robot.is_moving = is_moving;
        Ok(())
    }

    fn read(&self, _: usize) -> &BodyState {
        &self.state
    }

    fn engage(&mut self, _: usize) -> Result<(), String> {
        self.deadline = None;
        Ok(())
    }

    fn write(&mut self, _: usize, setpoint: &Setpoint) -> Result<Tracking, String> {
        match setpoint {
            Setpoint::Trajectory { waypoints, .. } => self.follow(waypoints),
            Setpoint::Joints { positions, .. } => self.stream(positions),
            _ => Err("its controller takes only the positions of its joints".to_owned()),
        }
    }

    fn stop(&mut self, _: usize) {
        self.action.wind_up();
        if self.streamed.take().is_some() {
            self.hold();
        }
    }
}

impl Camera for Joints {}

impl Detector for Joints {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pan_and_lift() -> Vec<setup::Joint> {
        let joints = json!([
            {"name": "pan", "min": -1.0, "max": 1.0},
            {"name": "lift", "min": 0.0, "max": 0.4, "slides": true},
        ]);
        serde_json::from_value(joints).unwrap()
    }

    #[test]
    fn what_is_near_enough_in_radians_is_not_in_metres() {
        let joints = pan_and_lift();
        let apart = |to: [f64; 2], rad| first_apart(&joints, &[0.0; 2], &to, rad).map(|it| it.name.as_str());
        assert_eq!(apart([0.02, 0.002], ARRIVED_RAD), None);
        assert_eq!(apart([0.02, 0.02], ARRIVED_RAD), Some("lift"));
        assert_eq!(apart([0.04, 0.0], ARRIVED_RAD), Some("pan"));
        // A centimetre a second is motion.
        assert_eq!(apart([0.01 * STILL_WINDOW_S; 2], FLICKER_RAD), Some("lift"));
    }

    #[test]
    fn a_sliding_joint_is_modelled_as_one_and_is_slower_by_default() {
        let range = JointRange { name: String::new(), min: 0.0, max: 0.4 };
        let modelled = pan_and_lift().into_iter().map(|joint| link(&joint, &range).joint);
        let modelled = Vec::from_iter(modelled.map(|joint| (joint.slides, (joint.speed * 1000.0).round())));
        assert_eq!(modelled, [(false, 400.0), (true, 40.0)]);
    }
}
