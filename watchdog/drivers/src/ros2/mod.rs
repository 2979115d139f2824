//! A ROS 2 robot, reached over DDS with no ROS on this side: a mobile base, joints, or both.

mod action;
mod base;
mod graph;
mod joints;
mod lidar;
mod messages;
mod nav2;
mod scan;
mod sensor;
mod service;
mod setpoints;
mod setup;
mod standby;
mod steering;
mod task;
mod topic;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use phy_perception::Tracker;
use phy_skills::BodyDriver;
use phy_workspaces::Problem;
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::{Taught, Tending};
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::{Point, Pose, round, wrap_angle};
use phy_workspaces::profile::{Command, Profile, STOP_TEST};
use phy_workspaces::scene::{Connection, Navigation, Node, Relation, RobotView, Scene};
use phy_workspaces::text::{excerpt, is_plain_id};
use serde::{Deserialize, Serialize};

use self::base::Base;
use self::graph::Graph;
use self::joints::Joints;
use self::setup::Setup;
use self::standby::Motion;
pub(super) use self::standby::Ros2Canceller;
use self::task::Task;
use phy_hal::target::{STREAM, Target};
use phy_hal::{Clock, Driver, DriverFault, Intent, Observation, RobotState};
use phy_watchdog::hardware::Refs;
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_watchdog::standby::{Launcher, Standby};

const TICK_S: f64 = 0.02;
const SNAPSHOT_FORMAT: u32 = 1;
/// Within the odometry's own frame. How far that has drifted from the room, nothing here can tell.
const ACCURACY_M: f64 = 0.02;
const AT_POSE_M: f64 = 0.08;
const AT_POSE_RAD: f64 = 0.15;
const PARTING_S: f64 = 0.2;

fn ticks(seconds: f64) -> u64 {
    (seconds / TICK_S).round() as u64
}

/// Both values, or all of their problems.
fn both<A, B>(
    first: Result<A, Vec<Problem>>,
    second: Result<B, Vec<Problem>>,
) -> Result<(A, B), Vec<Problem>> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (first, second) => Err(first.err().into_iter().chain(second.err()).flatten().collect()),
    }
}

struct Ros2 {
    file: PathBuf,
    standby: Standby<Ros2Canceller>,
    base: Option<Base>,
    /// They run the same skills as any other arm.
    joints: Option<BodyDriver<Joints>>,
    profile: Profile,
    /// What is taught lasts for the run, since odometry starts from nothing whenever the robot does.
    poses: BTreeMap<String, Pose>,
    declared: BTreeMap<String, Pose>,
    state: RobotState,
    navigation: Navigation,
    task: Option<Task>,
    tick: u64,
    is_speed_reduced: bool,
    /// Whether that was so when the running command began.
    is_slow: bool,
    /// Dropped last.
    graph: Graph,
}

#[derive(Serialize, Deserialize)]
struct Snapshot {
    format: u32,
    tick: u64,
}

pub(super) fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    Ok(Box::new(connect(file)?))
}

/// Waits for the robot's topics and for its first measurements. It publishes nothing.
fn connect(file: &RobotFile) -> Result<Ros2, Unusable> {
    let setup = Setup::read(file)?;
    let absent = |problems: Vec<Problem>| {
        Unusable::Robot(problems.into_iter().map(|problem| problem.in_file(file.path())).collect())
    };
    let patience = Duration::from_secs_f64(setup.discovery_s);
    let mut graph =
        Graph::join(setup.domain().unwrap_or_default(), patience).map_err(|problem| absent(vec![problem]))?;
    let base = setup.base.as_ref().map(|base| Base::open(&mut graph, base)).transpose();
    let ranges = setup.profile(file, Pose::default())?.limits.joints;
    let joints = setup.trajectory.as_ref().map(|joints| Joints::open(&mut graph, joints, ranges)).transpose();
    let (mut base, joints) = both(base, joints).map_err(absent)?;
    let mut joints = joints.map(|joints| BodyDriver::new(joints, Tracker::default()));
    let mut silence = None;
    graph.deadline = std::time::Instant::now() + patience;
    graph.await_some(|| {
        silence = listen(&mut base, &mut joints).err().or_else(|| base.as_ref()?.blindness());
        silence.is_none().then_some(())
    });
    if let Some(silence) = silence {
        return Err(absent(vec![
            Problem::new(silence).remedy("see that the robot publishes it at 5 Hz or more"),
        ]));
    }
    let mut robot = Ros2 {
        file: file.path().to_owned(),
        standby: Standby::default(),
        profile: setup.profile(file, base.as_ref().map(Base::pose).unwrap_or_default())?,
        base,
        joints,
        poses: setup.poses(),
        declared: setup.poses(),
        state: RobotState::default(),
        navigation: Navigation::default(),
        task: None,
        tick: 0,
        is_speed_reduced: false,
        is_slow: false,
        graph,
    };
    robot.measure();
    Ok(robot)
}

/// Takes in what the robot has sent. Gives the outcome of a command for the joints if that has ended with it.
fn listen(
    base: &mut Option<Base>,
    joints: &mut Option<BodyDriver<Joints>>,
) -> Result<Option<Outcome>, String> {
    let heard = base.as_mut().map_or(Ok(()), Base::listen);
    let ended = joints.as_mut().map_or(Ok(Vec::new()), Driver::tick).map_err(|fault| fault.0);
    heard.and(ended).map(|mut ended| ended.pop().map(|(_, outcome)| outcome))
}

impl Ros2 {
    fn measure(&mut self) {
        let state = &mut self.state;
        (state.tick, state.is_moving) = (self.tick, false);
        if let Some(base) = &self.base {
            let (pose, [ahead, left, _]) = (base.pose(), base.twist().linear);
            (state.pose, state.velocity) =
                (pose, Pose::new(0.0, 0.0, pose.yaw).to_map(Point::new(ahead, left, 0.0)));
            (state.clearance, state.warning, state.is_moving) =
                (base.clearance(), base.blindness(), base.is_moving());
        }
        if let Some(joints) = &self.joints {
            joints.body().base.set(state.pose);
            state.joints = joints.body().positions();
            state.is_moving |= joints.body().is_moving();
        }
        let of_joints = self.joints.as_ref().and_then(|joints| joints.state(0).progress);
        state.progress = self.task.as_ref().and_then(|task| task.progress(state.pose)).or(of_joints);
    }

    fn halt(&mut self) {
        self.base.iter_mut().for_each(Base::halt);
        self.base.iter_mut().flat_map(|base| &mut base.nav2).for_each(|nav2| nav2.action.cancel());
        if let Some(joints) = &mut self.joints {
            joints.stop(0);
            joints.body_mut().action.cancel();
        }
    }

    fn are_joints_busy(&self) -> bool {
        self.joints.as_ref().is_some_and(|joints| !joints.is_idle(0))
    }

    fn wind_up(&mut self) {
        self.base.iter_mut().for_each(Base::halt);
        self.base.iter_mut().flat_map(|base| &mut base.nav2).for_each(|nav2| nav2.action.wind_up());
    }

    /// `status` is the original's word for how its travel ended.
    fn conclude(&mut self, task: &Task, status: &str, error: Option<String>) -> Effect {
        let (from, to) = (task.start, self.state.pose);
        if task.goal.is_some() {
            self.navigation =
                Navigation { status: status.to_owned(), last_error: error, ..Navigation::default() };
        }
        let amounts = [
            ("moved_m", from.point().ground_distance(to.point())),
            ("turned", wrap_angle(to.yaw - from.yaw)),
        ];
        amounts
            .into_iter()
            .filter(|_| self.base.is_some() && task.moves())
            .map(|(name, amount)| (name.to_owned(), round(amount, 3)))
            .collect()
    }

    fn run_task(&mut self) -> Option<Outcome> {
        let mut task = self.task.take()?;
        let Some(ending) = self.advance(&mut task).transpose() else {
            self.task = Some(task);
            return None;
        };
        if task.moves() {
            self.wind_up();
        }
        Some(match ending {
            Ok(result) => {
                Outcome { effect: self.conclude(&task, "arrived", None), ..Outcome::completed(result) }
            }
            Err(why) => Outcome {
                effect: self.conclude(&task, "failed", Some(why.clone())),
                ..Outcome::failed(format!("Failed: {why}"))
            },
        })
    }
}

impl Driver for Ros2 {
    fn name(&self) -> &str {
        "ros2"
    }

    fn clock(&self) -> Clock {
        Clock::wall(Duration::from_secs_f64(TICK_S))
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        let is_stream = command.action_type() == STREAM;
        self.standby.watch(Motion { is_stream });
        let is_for_joints = is_stream
            || command.action_type() == "move_joints"
            || command.action_type() == STOP_TEST && self.base.is_none();
        if let Some(joints) = self.joints.as_mut().filter(|_| is_for_joints) {
            if is_stream && let Err(why) = joints.body().setpoints.require_listener(&self.graph) {
                return Some(Outcome::refused(why));
            }
            joints.set_reduced_speed(self.is_speed_reduced);
            return joints.start(0, command);
        }
        let task = match self.begin(command) {
            Ok(task) => self.task.insert(task),
            Err(why) => return Some(Outcome::refused(why)),
        };
        if let Some((place, yaw)) = task.goal {
            let goal = Some(Pose::new(place.x, place.y, yaw.unwrap_or_default()));
            self.navigation = Navigation {
                mode: "navigating".into(),
                status: "running".into(),
                goal,
                ..Navigation::default()
            };
        }
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.tick += 1;
        let standby = self.standby.beat();
        if standby.is_err() && self.are_joints_busy() {
            // No trajectory goes out that nothing would cancel.
            self.halt();
        }
        let of_joints = listen(&mut self.base, &mut self.joints).map_err(DriverFault)?;
        self.measure();
        if !self.state.is_moving && !self.are_joints_busy() && !self.task.as_ref().is_some_and(Task::moves) {
            self.standby.release();
        }
        standby?;
        Ok(self.run_task().or(of_joints).into_iter().map(|outcome| (0, outcome)).collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.halt();
        self.state.is_moving |= self.base.as_ref().is_some_and(Base::is_moving)
            || self.joints.as_ref().is_some_and(|joints| joints.body().is_moving());
        self.task.take().map(|task| self.conclude(&task, "stopped", None)).unwrap_or_default()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let node = |(id, pose): (&String, &Pose)| {
            let class = Taught::Pose.as_str().to_owned();
            Node {
                id: id.clone(),
                class,
                center: pose.point(),
                yaw: pose.yaw,
                confidence: 1.0,
                ..Node::default()
            }
        };
        let view = RobotView {
            pose: self.state.pose.rounded(3),
            navigation: self.navigation.clone(),
            connection: Connection {
                status: if self.state.tick == self.tick { "connected" } else { "disconnected" }.to_owned(),
            },
            radius_m: self.profile.radius_m,
            ..RobotView::default()
        };
        let (nodes, robots) =
            (self.poses.iter().map(node).collect(), [(self.profile.id.clone(), view)].into());
        Scene { seconds: self.clock().seconds(self.tick), nodes, robots, ..Scene::default() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        let pose = self.state.pose;
        let is_here = |(_, named): &(&String, &Pose)| {
            named.point().ground_distance(pose.point()) < AT_POSE_M
                && wrap_angle(named.yaw - pose.yaw).abs() < AT_POSE_RAD
        };
        let near = self
            .poses
            .iter()
            .filter(is_here)
            .map(|(id, _)| Measurement::Relation { relation: Relation::CloseTo, target: id.clone() });
        let values =
            [Measurement::Position { at: pose.point().rounded(3), accuracy_m: ACCURACY_M, close: false }]
                .into_iter()
                .chain(near);
        let values = values.filter(|_| self.base.is_some() && self.state.tick == self.tick);
        Observation {
            readings: values.map(|value| Reading { subject: self.profile.id.clone(), value }).collect(),
            picture: None,
        }
    }

    fn intent(&self, _: usize, command: &Command) -> Intent {
        self.intend(command)
    }

    fn snapshot(&self) -> Option<String> {
        serde_json::to_string(&Snapshot { format: SNAPSHOT_FORMAT, tick: self.tick }).ok()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        let snapshot = serde_json::from_str::<Snapshot>(snapshot)
            .ok()
            .filter(|snapshot| snapshot.format == SNAPSHOT_FORMAT);
        self.tick = snapshot
            .ok_or_else(|| {
                DriverFault("its stored state is in a format that this phy-console does not read".into())
            })?
            .tick;
        self.state.tick = self.tick;
        Ok(())
    }

    fn tend(&mut self, _: usize, tending: &Tending) -> Result<(), DriverFault> {
        let refusal = match tending {
            Tending::Teach(teaching)
                if self.base.is_none() || teaching.kind.is_some_and(|kind| kind != Taught::Pose) =>
            {
                "only the poses of a base can be taught to it".to_owned()
            }
            Tending::Teach(_) if self.state.tick != self.tick => "its odometry is stale".to_owned(),
            Tending::Teach(teaching)
                if is_plain_id(&teaching.name)
                    && teaching.name != self.profile.id
                    && self.poses.len() < Refs::MOST =>
            {
                self.poses.insert(teaching.name.clone(), self.state.pose.rounded(3));
                return Ok(());
            }
            Tending::Teach(teaching) => format!("`{}` cannot be one more ref", excerpt(&teaching.name)),
            Tending::Forget { name } if self.poses.remove(name).is_some() => {
                self.poses.extend(self.declared.get(name).map(|pose| (name.clone(), *pose)));
                return Ok(());
            }
            Tending::Forget { name } => format!("there is no pose `{}`", excerpt(name)),
            _ => "the driver `ros2` does not do that".to_owned(),
        };
        Err(DriverFault(refusal))
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        self.joints.as_mut()?.target()
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }

    fn start_standby(&mut self, launcher: &Launcher) -> Result<(), DriverFault> {
        self.standby.start(launcher, self.file.clone())
    }
}

/// DDS sends from threads of its own, so the last zeros and cancels need a moment to leave.
impl Drop for Ros2 {
    fn drop(&mut self) {
        if self.task.is_some()
            || self.are_joints_busy()
            || self.base.as_ref().is_some_and(Base::is_in_command)
        {
            self.halt();
            self.base.iter().flat_map(|base| &base.nav2).for_each(nav2::Nav2::lift_limit);
            for _ in 0..ticks(PARTING_S) {
                std::thread::sleep(self.clock().tick);
                let _ = listen(&mut self.base, &mut self.joints);
            }
        }
    }
}
