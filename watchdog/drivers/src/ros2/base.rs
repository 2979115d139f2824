//! A mobile base's topics: velocity out, odometry and scans in, and Nav2.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::geometry::{Pose, wrap_angle};
use phy_workspaces::profile::Clearance;

use super::graph::{Graph, Side};
use super::lidar::Lidar;
use super::messages::{Header, LaserScan, Odometry, Twist, TwistStamped};
use super::nav2::Nav2;
use super::sensor::{Latest, MAX_AGE};
use super::steering::Velocity;
use super::topic::{Publisher, Subscription};
use super::{both, setup, ticks};

const TWIST: &str = "geometry_msgs/Twist";
const TWIST_STAMPED: &str = "geometry_msgs/TwistStamped";
/// Zeros go on for this long after the base was last seen moving.
const ZEROS_S: f64 = 1.0;
const STILL_WINDOW_S: f64 = 0.2;

enum Commands {
    Plain(Publisher<Twist>),
    Stamped(Publisher<TwistStamped>),
}

pub(super) struct Base {
    pub setup: setup::Base,
    pub nav2: Option<Nav2>,
    commands: Commands,
    odometries: Subscription<Odometry>,
    scans: Option<Subscription<LaserScan>>,
    lidar: Lidar,
    odometry: Latest<Odometry>,
    clearance: Latest<Clearance>,
    trail: VecDeque<Pose>,
    /// When it was last told to move.
    driven: Option<Instant>,
    /// While it is meant to stand still: the zeros that are still to be sent.
    zeros: Option<u64>,
}

fn commands(graph: &mut Graph, setup: &setup::Base) -> Result<Commands, Problem> {
    let kinds = match setup.stamped {
        None => &[TWIST, TWIST_STAMPED][..],
        Some(false) => &[TWIST],
        Some(true) => &[TWIST_STAMPED],
    };
    let (found, topic) = (graph.find(Side::Subscriber, &setup.cmd_vel, kinds)?, &setup.cmd_vel);
    match [TWIST, TWIST_STAMPED].map(|kind| found.iter().any(|endpoint| endpoint.kind == kind)) {
        [true, true] => Err(Problem::new(format!("{topic} has subscribers of both Twist and TwistStamped"))
            .remedy("choose with `stamped`")),
        [true, false] => graph.publish(topic, TWIST).map(Commands::Plain),
        [false, _] => graph.publish(topic, TWIST_STAMPED).map(Commands::Stamped),
    }
}

impl Base {
    pub fn open(graph: &mut Graph, setup: &setup::Base) -> Result<Self, Vec<Problem>> {
        fn one<T>(result: Result<T, Problem>) -> Result<T, Vec<Problem>> {
            result.map_err(|problem| vec![problem])
        }
        let outputs = both(
            one(commands(graph, setup)),
            one(setup.nav2.as_ref().map(|name| Nav2::open(graph, name)).transpose()),
        );
        let scans = (!setup.scan.is_empty())
            .then(|| graph.subscribe(&setup.scan, "sensor_msgs/LaserScan"))
            .transpose();
        let inputs = both(one(graph.subscribe(&setup.odom, "nav_msgs/Odometry")), one(scans));
        let ((commands, nav2), (odometries, scans)) = both(outputs, inputs)?;
        let (odometry, clearance, trail) = Default::default();
        let [x, y, yaw] = setup.scan_pose;
        Ok(Self {
            setup: setup.clone(),
            nav2,
            commands,
            odometries,
            scans,
            lidar: Lidar::new(Pose::new(x, y, yaw), setup.radius_m, setup.scan_no_return),
            odometry,
            clearance,
            trail,
            driven: None,
            zeros: None,
        })
    }

    /// Called once a tick. It fails without fresh odometry, and sends its zeros all the same.
    pub fn listen(&mut self) -> Result<(), String> {
        for odometry in self.odometries.messages() {
            let (pose, twist, stamp) = (odometry.pose, odometry.twist, odometry.header.stamp);
            if pose
                .position
                .iter()
                .chain(&pose.orientation)
                .chain(&twist.linear)
                .chain(&twist.angular)
                .all(|number| number.is_finite())
            {
                self.odometry.take_in(odometry, stamp);
            }
        }
        let scan = self.scans.iter().flat_map(Subscription::messages).last();
        if let Some((scan, odometry)) = scan.zip(self.odometry.last())
            && let Some(clearance) = self.lidar.read(&scan, odometry.pose.into())
        {
            self.clearance.take_in(clearance, scan.header.stamp);
        }
        self.nav2.iter_mut().for_each(Nav2::listen);
        self.trail.extend(self.odometry.last().map(|odometry| Pose::from(odometry.pose)));
        self.trail.drain(..self.trail.len().saturating_sub(ticks(STILL_WINDOW_S) as usize));
        let is_unknown = self.odometry.fresh().is_none();
        if let Some(left) = self
            .zeros
            .map(|left| if is_unknown || self.is_moving() { ticks(ZEROS_S) } else { left })
            .filter(|left| *left > 0)
        {
            self.publish(Velocity::default());
            self.zeros = Some(left - 1);
        }
        match is_unknown {
            true => Err(format!(
                "no sound odometry has come on {} for {} s",
                self.setup.odom,
                MAX_AGE.as_secs_f64()
            )),
            false => Ok(()),
        }
    }

    pub fn pose(&self) -> Pose {
        self.trail.back().copied().unwrap_or_default()
    }

    /// In its own frame.
    pub fn twist(&self) -> Twist {
        self.odometry.last().map(|odometry| odometry.twist).unwrap_or_default()
    }

    pub fn clearance(&self) -> Option<Clearance> {
        self.clearance.fresh().copied()
    }

    pub fn blindness(&self) -> Option<String> {
        let is_blind = self.scans.is_some() && self.clearance().is_none();
        is_blind
            .then(|| format!("no fresh scan has come on {} for {} s", self.setup.scan, MAX_AGE.as_secs_f64()))
    }

    /// By its odometry alone. Some bases leave the twist empty, so the pose is watched too.
    pub fn is_rolling(&self) -> bool {
        let (Twist { linear, angular }, now) = (self.twist(), self.pose());
        let has_left = |then: &Pose| {
            then.point().ground_distance(now.point()) > 0.003 || wrap_angle(then.yaw - now.yaw).abs() > 0.01
        };
        linear[0].hypot(linear[1]) > 0.01 || angular[2].abs() > 0.03 || self.trail.iter().any(has_left)
    }

    /// A standstill counts only if it was measured well after the last command, and no goal is left.
    pub fn is_moving(&self) -> bool {
        let is_measured =
            self.driven.is_none_or(|driven| self.odometry.is_newer_than(driven + Duration::from_millis(100)));
        self.is_rolling()
            || !is_measured
            || self.nav2.as_ref().is_some_and(|nav2| nav2.action.is_cancelling())
    }

    /// A command that is not sent is followed by the next, and shows in the odometry.
    fn publish(&self, velocity: Velocity) {
        let twist = Twist { linear: [velocity.forward, 0.0, 0.0], angular: [0.0, 0.0, velocity.turn] };
        match &self.commands {
            Commands::Plain(publisher) => publisher.publish(twist),
            Commands::Stamped(publisher) => {
                let frame_id = self.odometry.last().map(|odometry| odometry.child_frame_id.clone());
                let header = Header { stamp: self.odometry.now(), frame_id: frame_id.unwrap_or_default() };
                publisher.publish(TwistStamped { header, twist })
            }
        };
    }

    pub fn drive(&mut self, velocity: Velocity) {
        self.zeros = None;
        self.driven = (velocity != Velocity::default()).then(Instant::now).or(self.driven);
        self.publish(velocity);
    }

    /// The goal is in the odometry's frame, which Nav2 transforms.
    pub fn navigate(&mut self, goal: Pose, most_m_s: f64) -> Result<(), String> {
        (self.zeros, self.driven) = (None, Some(Instant::now()));
        let frame_id = self.odometry.last().map(|odometry| odometry.header.frame_id.clone());
        self.nav2.as_mut().ok_or("it has no Nav2")?.navigate(frame_id.unwrap_or_default(), goal, most_m_s);
        Ok(())
    }

    /// Silence is no stop, since a base may keep its last velocity. From now until it is driven again, any movement
    /// is answered with zeros.
    pub fn halt(&mut self) {
        self.publish(Velocity::default());
        self.zeros = Some(ticks(ZEROS_S));
    }

    pub fn is_in_command(&self) -> bool {
        self.zeros.is_some() || self.driven.is_some()
    }
}
