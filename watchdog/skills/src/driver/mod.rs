//! The `Driver` over any body.

mod advancing;
mod evidence;
mod figure;
mod job;
mod looking;
mod memory;
mod planning;
mod policy;
mod tending;

use std::sync::Arc;

use phy_hal::target::{STREAM, Target};
use phy_hal::{Clock, Driver, DriverFault, Intent, Observation, Picture, RobotState, Workcell};
use phy_model::action::{Effect, Outcome};
use phy_model::figure::{Figure, Lens};
use phy_model::geometry::round;
use phy_model::profile::{Command, Profile};
use phy_model::scene::{Connection, Navigation, Node, RobotView, Scene};
use phy_model::tending::Tending;
use phy_perception::{Gaze, Look, Track, Tracker};

use self::job::Job;
pub use self::memory::{Memory, Migration, Snapshot};
use self::planning::Plans;
use crate::Platform;
use crate::robot::Robot;
use crate::run::{Context, PolicyStream, RunningSkill, Sight, Witness};

pub struct BodyDriver<B> {
    body: B,
    robots: Arc<[Robot]>,
    slots: Vec<Slot>,
    tracker: Tracker,
    /// What was known before the robots had sensed or been taught anything.
    declared: Vec<Track>,
    cell: Workcell,
    plans: Option<Plans>,
    looks: Option<Job<Look>>,
    is_speed_reduced: bool,
    migration: Option<Migration>,
}

/// What the driver keeps for one robot.
#[derive(Default)]
struct Slot {
    work: Work,
    state: RobotState,
    navigation: Navigation,
    witness: Witness,
    sight: Sight,
    /// Where it looks once its command is done, if it reads pictures.
    last_gaze: Option<Gaze>,
    /// When its command began, until the evidence of it has been given, and whether that handles anything.
    begun: Option<(u64, bool)>,
    /// It was told to take no commands.
    is_disconnected: bool,
    has_reservation: bool,
    /// What its last command was about.
    focus: Option<String>,
    /// What the probe showed in the command that has just ended.
    fresh_ph: Option<f64>,
}

#[derive(Default)]
enum Work {
    #[default]
    Idle,
    /// To be planned once a look has shown how things lie.
    SizingUp(Command),
    /// To be planned from this tick on.
    Requested(Command, u64),
    Running(RunningSkill),
    Streaming(Box<PolicyStream>),
    /// To be reported once a look has shown what came of it.
    Showing(Outcome, Gaze),
    /// To be reported with the next tick.
    Over(Outcome),
}

/// What has entered at the start of a tick.
#[derive(Default)]
pub struct Entered {
    /// The robots that now run a plan.
    pub begun: Vec<usize>,
    pub looks: Vec<(usize, Gaze)>,
}

impl<B: Platform> BodyDriver<B> {
    /// `tracker` has the map, or what a robot file declares.
    pub fn new(body: B, tracker: Tracker) -> Self {
        let robots: Arc<[Robot]> =
            body.robots().into_iter().map(|(profile, model)| Robot::new(profile, model)).collect();
        let mut driver = Self {
            slots: robots.iter().map(|_| Slot::default()).collect(),
            declared: tracker.tracks().to_vec(),
            body,
            robots,
            tracker,
            cell: Workcell::default(),
            plans: None,
            looks: None,
            is_speed_reduced: false,
            migration: None,
        };
        driver.refresh();
        driver
    }

    /// That a gripper felt an object until it let go of it there counts as evidence, and nobody is asked.
    #[must_use]
    pub fn trusting_grippers(mut self, is_on: bool) -> Self {
        self.slots.iter_mut().for_each(|slot| slot.witness.trusts_gripper = is_on);
        self
    }

    pub fn body(&self) -> &B {
        &self.body
    }

    /// For what changes a body from outside, which `refresh` must follow. Jobs that are under way start again.
    pub fn body_mut(&mut self) -> &mut B {
        self.call_off_jobs();
        &mut self.body
    }

    fn call_off_jobs(&mut self) {
        (self.plans, self.looks) = (None, None);
    }

    /// Takes in the plans and the looks that are due, all or none. `None` while some are not ready.
    pub fn prepare_tick(&mut self) -> Option<Entered> {
        self.are_looks_read().then_some(())?;
        Some(Entered { begun: self.take_plans()?, looks: self.take_looks() })
    }

    /// The outcome of a command that is done, while it waits for its last look.
    pub fn unreported(&mut self, robot: usize) -> Option<&mut Outcome> {
        match &mut self.slots[robot].work {
            Work::Showing(outcome, _) => Some(outcome),
            _ => None,
        }
    }

    pub fn is_idle(&self, robot: usize) -> bool {
        matches!(self.slots[robot].work, Work::Idle)
    }

    /// What a robot's last command was about, which its camera stays on.
    pub fn focus(&self, robot: usize) -> Option<&Node> {
        Some(&self.tracker.get(self.slots[robot].focus.as_ref()?)?.node)
    }

    /// Takes in what the body measures now.
    pub fn refresh(&mut self) {
        for robot in 0..self.slots.len() {
            self.context(robot).0.feel();
            self.show(robot);
        }
    }

    fn context(&mut self, index: usize) -> (Context<'_>, &mut Work) {
        let Slot { work, navigation, witness, sight, .. } = &mut self.slots[index];
        let (body, tracker, cell, robots) = (&mut self.body, &mut self.tracker, &self.cell, &*self.robots);
        (
            Context { body, tracker, cell, robots, index, robot: &robots[index], navigation, witness, sight },
            work,
        )
    }

    /// The body's state with what only the driver knows.
    fn show(&mut self, robot: usize) {
        let (slot, measured, id) = (&mut self.slots[robot], self.body.read(robot), self.robots[robot].id());
        slot.state.clone_from(&measured.robot);
        slot.state.question.clone_from(&slot.witness.question);
        slot.state.camera_fault.clone_from(&slot.sight.fault);
        slot.state.warning = slot.state.warning.take().or_else(|| slot.sight.fault.clone());
        if let Work::Running(skill) = &slot.work {
            let own = skill.progress(self.body.clock().tick.as_secs_f64());
            slot.state.progress = Some(measured.base.and_then(|base| base.progress).unwrap_or(own));
        }
        let mut arms = measured.arms.iter().enumerate();
        if matches!(slot.work, Work::Idle)
            && measured.is_in_charge
            && self.robots[robot].is_taught()
            && arms.any(|(index, arm)| arm.gripper.is_gripping && self.tracker.hold(id, index).is_none())
        {
            let warning = "the gripper presses on something unknown; the action `gripper` opens it";
            slot.state.warning.get_or_insert_with(|| warning.to_owned());
        }
        let needs_sweeps = match &slot.work {
            Work::Running(skill) => {
                skill.needs_its_sweeps() || measured.base.is_none_or(|base| !base.is_busy)
            }
            _ => measured.robot.is_moving,
        };
        if slot.has_reservation && !needs_sweeps {
            slot.has_reservation = false;
            self.cell.free(id);
        }
    }

    /// Tells the workcell where the arms are.
    fn publish(&self) {
        for (index, robot) in self.robots.iter().enumerate() {
            let state = self.body.read(index);
            for (index, (arm, measured)) in robot.arms.iter().zip(&state.arms).enumerate() {
                let hand = robot.hand(index, measured.gripper.width_m, &self.tracker);
                let geoms = arm.geoms(&state.robot.pose.into(), &measured.joints, &hand);
                self.cell.update(robot.id(), index, state.robot.pose.point(), geoms);
            }
        }
    }

    /// The commands that only concern the link, and the refusal of all others while it is disconnected.
    fn housekeeping(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        let slot = &mut self.slots[robot];
        let mut set = |is_disconnected: bool| {
            slot.is_disconnected = is_disconnected;
            Some(Outcome::completed(format!("The robot is {}", connection(is_disconnected).status)))
        };
        match command.action_type() {
            "connect_robot" | "reconnect_robot" => set(false),
            "disconnect_robot" => set(true),
            _ if slot.is_disconnected => {
                Some(Outcome::failed("Failed: the robot is disconnected; send connect_robot"))
            }
            "check_connection" => Some(Outcome::completed("The robot is connected")),
            "localize" => {
                slot.navigation.status = "localized".into();
                let pose = slot.state.pose.rounded(2);
                Some(Outcome::completed(format!("At ({}, {}), heading {} rad", pose.x, pose.y, pose.yaw)))
            }
            _ => None,
        }
    }

    fn view(&self, index: usize) -> RobotView {
        let (robot, slot, state) = (&self.robots[index], &self.slots[index], self.body.read(index));
        let path_progress = state.base.and_then(|base| base.progress).map(|share| round(share, 2));
        let load = |arm: usize| self.tracker.hold(robot.id(), arm);
        let arms = || robot.arms.iter().zip(&state.arms).enumerate();
        RobotView {
            pose: state.robot.pose.rounded(4),
            navigation: Navigation { path_progress, ..slot.navigation.clone() },
            connection: connection(slot.is_disconnected || state.is_offline),
            holding: arms()
                .filter_map(|(index, (arm, _))| Some((arm.model.name.clone(), load(index)?.object.clone())))
                .collect(),
            is_reaching: arms()
                .any(|(index, (arm, state))| load(index).is_none() && !arm.is_stowed(&state.commanded)),
            radius_m: robot.profile.radius_m,
        }
    }
}

fn connection(is_disconnected: bool) -> Connection {
    Connection { status: if is_disconnected { "disconnected" } else { "connected" }.to_owned() }
}

/// What a command is about, for the camera: its target if it has one, else its first ref.
fn subject(command: &Command) -> Option<&str> {
    command.word("target").or(command.refs().next().map(|(id, _)| id))
}

impl<B: Platform> Driver for BodyDriver<B> {
    fn name(&self) -> &str {
        self.body.name()
    }

    fn clock(&self) -> Clock {
        self.body.clock()
    }

    fn profiles(&self) -> Vec<Profile> {
        self.robots.iter().map(|robot| robot.profile.clone()).collect()
    }

    fn now(&self) -> u64 {
        self.body.now()
    }

    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        self.call_off_jobs();
        let slot = &mut self.slots[robot];
        (slot.fresh_ph, slot.witness.answer) = (None, None);
        slot.sight.call_off();
        slot.last_gaze = evidence::last_gaze(command).filter(|_| self.body.reads_pictures());
        slot.begun = Some((self.body.now(), command.disturbs().next().is_some()));
        slot.focus = subject(command).map(str::to_owned);
        self.housekeeping(robot, command).or_else(|| {
            if command.action_type() == STREAM {
                return self.begin_stream(robot, command).err().map(Outcome::refused);
            }
            self.request(robot, command)
        })
    }

    /// While a plan is being made or pictures are read, time that can be held stands still, and this does nothing.
    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let can_hold = self.clock().can_hold;
        if can_hold && self.prepare_tick().is_none() {
            return Ok(Vec::new());
        }
        let is_unplanned = |slot: &Slot| match &slot.work {
            Work::Running(skill) => skill.is_jog(),
            work => matches!(work, Work::Streaming(_)),
        };
        if can_hold && self.slots.iter().any(is_unplanned) {
            self.publish();
            self.steer_streams();
        }
        if let Err(fault) = self.body.step() {
            (0..self.slots.len()).for_each(|robot| self.show(robot));
            return Err(fault);
        }
        if !can_hold {
            self.publish();
            self.prepare_tick();
            self.steer_streams();
        }
        let ended = (0..self.slots.len()).filter_map(|robot| Some((robot, self.advance(robot)?))).collect();
        let flushed = self.body.flush();
        (0..self.slots.len()).for_each(|robot| self.show(robot));
        flushed.map(|()| ended)
    }

    fn stop(&mut self, robot: usize) -> Effect {
        self.body.stop(robot);
        self.call_off_jobs();
        self.slots[robot].witness.question = None;
        self.slots[robot].sight.call_off();
        self.end_navigation(robot, "stopped", None);
        let mut effect = match std::mem::take(&mut self.slots[robot].work) {
            Work::Running(skill) => skill.into_effect(),
            Work::Showing(outcome, _) => outcome.effect,
            _ => Effect::new(),
        };
        effect.extend(self.felt(robot));
        self.show(robot);
        effect
    }

    fn state(&self, robot: usize) -> &RobotState {
        &self.slots[robot].state
    }

    fn scene(&self) -> Scene {
        let robots =
            self.robots.iter().enumerate().map(|(index, robot)| (robot.id().to_owned(), self.view(index)));
        Scene { seconds: self.clock().seconds(self.now()), robots: robots.collect(), ..self.tracker.scene() }
    }

    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        self.call_off_jobs();
        self.evidence(robot, command)
    }

    fn intent(&self, robot: usize, command: &Command) -> Intent {
        self.preview(robot, command)
    }

    fn frame(&mut self, robot: usize) -> Option<Picture> {
        self.body.capture(robot, self.focus(robot))
    }

    fn lens(&self, robot: usize, camera: &str) -> Option<Lens> {
        self.body.lens(robot, camera)
    }

    fn believed_figure(&self) -> Option<Figure> {
        self.draw()
    }

    fn snapshot(&self) -> Option<String> {
        serde_json::to_string(&self.take_snapshot()).ok()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        self.restore_snapshot(snapshot)
    }

    fn tend(&mut self, robot: usize, tending: &Tending) -> Result<(), DriverFault> {
        let obeyed = self.obey(robot, tending);
        self.show(robot);
        obeyed.map_err(DriverFault)
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }

    fn share_workcell(&mut self, cell: &Workcell) {
        self.cell = cell.clone();
        self.publish();
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }
}
