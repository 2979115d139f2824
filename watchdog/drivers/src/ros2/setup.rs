//! A ROS 2 robot's file, checked, and its profile.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::geometry::{Bounds, Point, Pose, round};
use phy_workspaces::profile::ParameterKind::Number;
use phy_workspaces::profile::{
    ActionSpec, Clearance, GO_TO, JointRange, Limits, Moves, Profile, Role, STOP_TEST, jog,
};
use phy_workspaces::text::toml::Table;
use phy_workspaces::text::{excerpt, is_plain_id};
use ros2_client::Name;
use serde::Deserialize;

use super::lidar::Blank;
use crate::cruising_m_s;
use phy_watchdog::hardware::Refs;
use phy_watchdog::hardware::RobotFile;

const USUAL_ROOM_M: f64 = 5.0;
const USUAL_JOINT_RAD_S: f64 = 0.5;
/// A sliding joint is held as closely as a point this far from a hinge.
const SLIDE_M_PER_RAD: f64 = 0.1;
/// The greatest id whose ports exist.
const LAST_DOMAIN: u16 = 232;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    domain_id: Option<u16>,
    #[serde(default = "usual_discovery_s")]
    pub discovery_s: f64,
    pub base: Option<Base>,
    pub trajectory: Option<Trajectory>,
    #[serde(default)]
    poses: Vec<NamedPose>,
}

fn usual_discovery_s() -> f64 {
    10.0
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Base {
    pub radius_m: f64,
    pub cmd_vel: String,
    pub odom: String,
    pub scan: String,
    pub scan_pose: [f64; 3],
    pub scan_no_return: Option<Blank>,
    pub stamped: Option<bool>,
    pub nav2: Option<String>,
    pub has_command_timeout: bool,
}

impl Default for Base {
    fn default() -> Self {
        let [cmd_vel, odom, scan] = ["/cmd_vel", "/odom", "/scan"].map(str::to_owned);
        Self {
            radius_m: 0.25,
            cmd_vel,
            odom,
            scan,
            scan_pose: [0.0; 3],
            scan_no_return: None,
            stamped: None,
            nav2: None,
            has_command_timeout: true,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trajectory {
    pub action: String,
    topic: Option<String>,
    #[serde(default = "usual_joint_states")]
    pub joint_states: String,
    pub joints: Vec<Joint>,
}

impl Trajectory {
    /// Where the controller takes a stream. That is usually beside its action.
    pub fn topic(&self) -> String {
        let controller = self.action.rsplit_once('/').map_or("", |(controller, _)| controller);
        self.topic.clone().unwrap_or_else(|| format!("{controller}/joint_trajectory"))
    }
}

fn usual_joint_states() -> String {
    "/joint_states".to_owned()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Joint {
    pub name: String,
    min: f64,
    max: f64,
    /// It is prismatic, so its positions are in metres. Its state on the topic does not say so.
    #[serde(default)]
    pub slides: bool,
    speed: Option<f64>,
}

impl Joint {
    /// Its peak, in radians or metres a second.
    pub fn speed(&self) -> f64 {
        self.speed.unwrap_or(self.in_own_unit(USUAL_JOINT_RAD_S))
    }

    /// What a hinge's tolerance or speed comes to for this joint.
    pub fn in_own_unit(&self, rad: f64) -> f64 {
        if self.slides { rad * SLIDE_M_PER_RAD } else { rad }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedPose {
    id: String,
    pose: [f64; 3],
}

fn check_name(table: Table<'_>, key: &str, name: &str) -> Result<(), Problem> {
    match name.starts_with('/') && Name::parse(name).is_ok() {
        true => Ok(()),
        false => Err(table
            .problem(key, format!("`{}` is no full ROS name", excerpt(name)))
            .remedy("write it as `ros2 topic list` or `ros2 action list` does")),
    }
}

impl Setup {
    pub fn read(file: &RobotFile) -> Result<Self, Problem> {
        let mut setup: Self = file.settings()?;
        if setup.trajectory.is_none() {
            setup.base.get_or_insert_default();
        }
        file.checked(|top| setup.check(top, Refs::of(file)))?;
        // Before the long wait for the robot.
        setup.profile(file, Pose::default()).map(|_| setup)
    }

    fn check(&self, top: Table<'_>, mut refs: Refs) -> Result<(), Problem> {
        top.within("discovery_s", self.discovery_s, 0.5..=300.0)?;
        if self.domain().is_none() {
            return Err(top.problem(
                "domain_id",
                format!("the domain, here or in ROS_DOMAIN_ID, is not 0 to {LAST_DOMAIN}"),
            ));
        }
        if let Some(base) = &self.base {
            let table = top.inner("base");
            table.within("radius_m", base.radius_m, 0.03..=3.0)?;
            base.scan_pose
                .iter()
                .try_for_each(|number| table.within("scan_pose", *number, -7.0..=7.0).map(drop))?;
            let scan = Some(&base.scan).filter(|scan| !scan.is_empty());
            for (key, name) in [
                ("cmd_vel", Some(&base.cmd_vel)),
                ("odom", Some(&base.odom)),
                ("scan", scan),
                ("nav2", base.nav2.as_ref()),
            ] {
                name.into_iter().try_for_each(|name| check_name(table, key, name))?;
            }
        }
        if let Some(trajectory) = &self.trajectory {
            let table = top.inner("trajectory");
            check_name(table, "action", &trajectory.action)?;
            check_name(table, "topic", &trajectory.topic())?;
            check_name(table, "joint_states", &trajectory.joint_states)?;
            table.within("joints", trajectory.joints.len() as f64, 1.0..=100.0)?;
            for (index, joint) in trajectory.joints.iter().enumerate() {
                let entry = table.entry("joints", index);
                entry.within("max", joint.max, round(joint.min + 0.01, 4)..=100.0)?;
                entry.within("speed", joint.speed(), 0.005..=5.0)?;
                if !is_plain_id(&joint.name.replace('/', "_"))
                    || trajectory.joints[..index].iter().any(|other| other.name == joint.name)
                {
                    return Err(entry.problem(
                        "name",
                        format!("`{}` is no joint's name, or is listed twice", excerpt(&joint.name)),
                    ));
                }
            }
        }
        self.poses
            .iter()
            .enumerate()
            .try_for_each(|(index, pose)| refs.add(top.entry("poses", index), &pose.id))
    }

    pub fn domain(&self) -> Option<u16> {
        let of_environment = || {
            std::env::var("ROS_DOMAIN_ID")
                .ok()
                .filter(|id| !id.is_empty())
                .map_or(Some(0), |id| id.trim().parse().ok())
        };
        self.domain_id.or_else(of_environment).filter(|id| *id <= LAST_DOMAIN)
    }

    pub fn poses(&self) -> BTreeMap<String, Pose> {
        self.poses
            .iter()
            .map(|NamedPose { id, pose: [x, y, yaw] }| (id.clone(), Pose::new(*x, *y, *yaw)))
            .collect()
    }

    pub fn joints(&self) -> &[Joint] {
        self.trajectory.as_ref().map_or(&[], |trajectory| &trajectory.joints)
    }

    pub fn profile(&self, file: &RobotFile, start: Pose) -> Result<Profile, Problem> {
        let (base, corner) =
            (self.base.as_ref(), |by: f64, z| Point::new(start.x + by, start.y + by, z).rounded(1));
        let limits = file.limits(Limits {
            workspace: base
                .map(|_| Bounds { min: corner(-USUAL_ROOM_M, -1.0), max: corner(USUAL_ROOM_M, 3.0) }),
            joints: self
                .joints()
                .iter()
                .map(|joint| JointRange { name: joint.name.clone(), min: joint.min, max: joint.max })
                .collect(),
            base_speed_m_s: base.map(|_| 0.3),
            clearance_m: base.filter(|base| !base.scan.is_empty()).map(|_| Clearance {
                front: 0.15,
                left: 0.05,
                back: 0.15,
                right: 0.05,
            }),
            ..Limits::default()
        })?;
        let mut actions = if base.is_some() { travelling() } else { Vec::new() };
        if self.trajectory.is_some() {
            // A joint that is sent to the very end of its range would overshoot it.
            let inner =
                |range: &JointRange, share: f64| round(range.min + (range.max - range.min) * share, 4);
            actions.push(limits.joints.iter().fold(
                ActionSpec::new("move_joints", "Move joints; the others stay"),
                |spec, range| {
                    spec.with_optional(
                        &range.name,
                        Number { min: inner(range, 0.01), max: inner(range, 0.99) },
                    )
                },
            ));
        }
        actions.push(ActionSpec::new(STOP_TEST, "Turn slowly to and fro until the operator stops it"));
        Ok(Profile {
            id: file.id().to_owned(),
            kind: if base.is_some() { "ROS 2 mobile base" } else { "ROS 2 joints" }.to_owned(),
            driver: "ros2".to_owned(),
            radius_m: base.map_or(0.0, |base| base.radius_m),
            cruise_m_s: limits.base_speed_m_s.map(|limit| round(cruising_m_s(limit, false), 3)),
            limits,
            actions: actions.into_iter().chain(ActionSpec::universal()).collect(),
            ..Profile::default()
        })
    }
}

fn travelling() -> Vec<ActionSpec> {
    let (angle, timeout) = (|| Number { min: -7.0, max: 7.0 }, Number { min: 0.1, max: 3600.0 });
    vec![
        ActionSpec::new("navigate_to", "Drive to a place")
            .moving(Moves::Base)
            .with_optional("yaw", angle())
            .with_optional("timeout_s", timeout),
        ActionSpec::new(GO_TO, "Drive to a named pose").with_ref("target", Role::Named),
        ActionSpec::new("drive", "Drive straight ahead, or back if negative")
            .with("distance_m", Number { min: -5.0, max: 5.0 }),
        ActionSpec::new("turn", "Turn on the spot, to the left if positive").with("angle", angle()),
        jog::spec(vec!["base.forward".to_owned(), "base.turn".to_owned()]),
    ]
}
