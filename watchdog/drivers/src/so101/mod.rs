//! The SO-101 arm: six Feetech STS3215 servos on one serial bus.

mod beliefs;
mod bus;
mod calibration;
mod grip;
mod health;
mod holders;
mod intent;
mod kinematics;
mod motion;
mod port;
mod route;
mod script;
mod senses;
mod servos;
mod settings;
mod setup;

use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::Tending;
use phy_workspaces::geometry::round;
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{Connection, RobotView, Scene};
use serde::{Deserialize, Serialize};

use self::beliefs::Beliefs;
pub use self::calibration::{Motor, WRIST_ZERO, likely_calibrations};
use self::grip::Jaw;
use self::health::Health;
use self::kinematics::Joints;
use self::motion::{MAX_SAG, Motion};
pub use self::port::likely_ports;
use self::senses::{History, STILL_WINDOW};
use self::servos::Servos;
pub use self::setup::Setup;
use phy_hal::{Clock, Driver, DriverFault, Intent, Observation, RobotState};
use phy_watchdog::hardware::{RobotFile, Unusable};

/// As LeRobot names them, from the base outward.
pub const MOTORS: [&str; 6] =
    ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"];
const GRIPPER: usize = 5;
const ARM: &str = "arm";
const TICK_S: f64 = 0.02;
const SNAPSHOT_FORMAT: u32 = 1;
/// Past this, a joint is so near to where its count wraps that nobody knows which way it has been turned.
const NEAR_WRAP: f64 = 3.0;

fn ticks(seconds: f64) -> u64 {
    (seconds / TICK_S).round() as u64
}

struct So101 {
    setup: Setup,
    servos: Servos,
    health: Health,
    history: History,
    beliefs: Beliefs,
    state: RobotState,
    tick: u64,
    motion: Option<Motion>,
    /// Where the joints and the jaw should be in this tick.
    aim: Joints,
    jaw_aim: f64,
    /// How far the goals stood off the joints when the arm was last at rest.
    sag: Joints,
    /// A stop has fixed the goals. Fixing them again would let the arm sink a little each time.
    is_held_still: bool,
    is_silent: bool,
    last_sent: Option<u64>,
    is_speed_reduced: bool,
    /// Whether that was so when the running command began.
    is_slow: bool,
    jaw: Jaw,
    /// The object that the gripper has just set down, and on what.
    set_down: Option<(String, String)>,
    /// The object whose place has just been vouched for.
    witnessed: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Snapshot {
    format: u32,
    tick: u64,
    beliefs: Beliefs,
}

/// Opens the bus and compares the servos with the calibration. Nothing is written until a command moves the arm.
pub fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let setup = Setup::read(file)?;
    let servos = Servos::open(
        setup.port.clone(),
        Duration::from_secs_f64(setup.bounds.reply_timeout_s),
        setup.calibration,
    );
    let unusable = |problems: Vec<Problem>| {
        Unusable::Robot(problems.into_iter().map(|problem| problem.in_file(file.path())).collect())
    };
    let mut arm = So101 {
        servos: servos.map_err(unusable)?,
        health: Health::new(setup.bounds),
        history: History::default(),
        beliefs: Beliefs::new(&setup),
        state: RobotState::default(),
        setup,
        tick: 0,
        motion: None,
        aim: Joints::default(),
        jaw_aim: 0.0,
        sag: Joints::default(),
        is_held_still: false,
        is_silent: false,
        last_sent: None,
        is_speed_reduced: false,
        is_slow: false,
        jaw: Jaw::default(),
        set_down: None,
        witnessed: None,
    };
    arm.state.pose = arm.setup.chain.base;
    arm.measure();
    // Long enough to tell whether it stands still, and whether another program is at work.
    for _ in 1..STILL_WINDOW {
        std::thread::sleep(arm.clock().tick);
        arm.servos.sense_alone().map_err(unusable)?;
        arm.measure();
    }
    arm.state.is_moving = !arm.history.is_still();
    Ok(Box::new(arm))
}

impl So101 {
    fn seconds(&self) -> f64 {
        self.clock().seconds(self.tick)
    }

    fn begin(&mut self, command: &Command) -> Result<Motion, String> {
        let (joints, script) = (self.joints(), self.planner().plan(command)?);
        if script.moves() {
            if let Some(joint) = joints.iter().position(|angle| angle.abs() > NEAR_WRAP) {
                return Err(format!(
                    "{} is at the end of its turn; switch the torque off, and turn it back by hand",
                    MOTORS[joint]
                ));
            }
            self.state.alarm.clone().map_or(Ok(()), Err)?;
            self.servos.engage()?;
            if route::widest_turn(joints, self.joints()) > MAX_SAG {
                return Err("the arm was moved as its torque came on".to_owned());
            }
            (self.aim, self.jaw_aim) = (joints, self.servos.angle(GRIPPER) + self.servos.strain(GRIPPER));
            self.sag = std::array::from_fn(|joint| self.servos.strain(joint).clamp(-MAX_SAG, MAX_SAG));
            (self.is_held_still, self.is_slow, self.set_down) = (false, self.is_speed_reduced, None);
        }
        Ok(Motion::new(script, self.sag))
    }

    fn hold(&mut self) {
        if !std::mem::replace(&mut self.is_held_still, true) {
            self.servos.hold(self.sag);
        }
    }

    fn effect(&self) -> Effect {
        let (width_m, load) =
            (kinematics::width_m(self.servos.angle(GRIPPER)), self.servos.readings[GRIPPER].load);
        let amounts = [("gripper_width_m", round(width_m, 4)), ("gripper_load", round(load, 2))];
        let held = self.beliefs.held.as_ref().map(|held| (format!("holds_{}", held.id), 1.0));
        amounts.into_iter().map(|(name, amount)| (name.to_owned(), amount)).chain(held).collect()
    }

    fn run_motion(&mut self) -> Option<Outcome> {
        let lost = self.feel();
        self.state.question = None;
        // Under an alarm no more goals go out, and the stop follows.
        let mut motion = self.motion.take_if(|_| self.state.alarm.is_none())?;
        let outcome = match lost.filter(|_| motion.moves && !motion.is_opening()) {
            Some(id) => {
                self.hold();
                self.set_down = None;
                Some(Outcome::failed(format!("Failed: {id} has slipped out of the gripper")))
            }
            None => self.advance(&mut motion),
        };
        self.motion = Some(motion).filter(|_| outcome.is_none());
        outcome.map(|outcome| Outcome { effect: self.effect(), ..outcome })
    }
}

impl Driver for So101 {
    fn name(&self) -> &str {
        "so101"
    }

    fn clock(&self) -> Clock {
        let mut clock = Clock::wall(Duration::from_secs_f64(TICK_S));
        // A silent bus is asked once as a whole and once servo by servo.
        clock.patience += Duration::from_secs_f64(7.0 * self.setup.bounds.reply_timeout_s);
        clock
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.setup.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        self.begin(command).map(|motion| self.motion = Some(motion)).err().map(Outcome::refused)
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.tick += 1;
        let sensed = self.servos.sense();
        self.relieve_jaw();
        if let Err(why) = sensed {
            self.history = History::default();
            self.is_silent = true;
            let _ = self.servos.send();
            return Err(DriverFault(why));
        }
        self.is_silent = false;
        self.measure();
        let ended = self.run_motion();
        if self.servos.send().map_err(DriverFault)? && self.motion.is_some() {
            self.last_sent = Some(self.tick);
        }
        self.state.is_moving =
            !self.history.is_still() || self.last_sent.is_some_and(|sent| self.tick < sent + 3);
        self.state.progress = self.motion.as_ref().map(Motion::progress);
        Ok(ended.into_iter().map(|outcome| (0, outcome)).collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.servos.is_in_charge = true;
        let is_straining = (0..GRIPPER).any(|joint| self.servos.strain(joint).abs() > 1.5 * MAX_SAG);
        if self.motion.take().is_some_and(|motion| motion.moves) || is_straining {
            self.hold();
        }
        self.abandon_grip();
        self.state.question = None;
        self.effect()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let view = RobotView {
            pose: self.state.pose,
            connection: Connection {
                status: if self.is_silent { "disconnected" } else { "connected" }.to_owned(),
            },
            holding: self.beliefs.held.iter().map(|held| (ARM.to_owned(), held.id.clone())).collect(),
            ..RobotView::default()
        };
        Scene {
            seconds: self.seconds(),
            robots: [(self.setup.profile.id.clone(), view)].into(),
            ..self.beliefs.scene()
        }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation { readings: self.readings(), picture: None }
    }

    fn intent(&self, _: usize, command: &Command) -> Intent {
        self.intend(command)
    }

    fn snapshot(&self) -> Option<String> {
        serde_json::to_string(&Snapshot {
            format: SNAPSHOT_FORMAT,
            tick: self.tick,
            beliefs: self.beliefs.clone(),
        })
        .ok()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        let snapshot = serde_json::from_str::<Snapshot>(snapshot)
            .ok()
            .filter(|snapshot| snapshot.format == SNAPSHOT_FORMAT);
        let snapshot = snapshot.ok_or_else(|| {
            DriverFault("what the arm was taught is in a format that this phy-console does not read".into())
        })?;
        (self.tick, self.state.tick, self.last_sent) = (snapshot.tick, snapshot.tick, None);
        self.beliefs.remember(snapshot.beliefs);
        // Whatever it held then may have been taken from it since.
        if let Some(id) = self.feel() {
            self.set_down = None;
            self.beliefs.change(&id, |thing| thing.node.missing = true);
        }
        Ok(())
    }

    fn tend(&mut self, _: usize, tending: &Tending) -> Result<(), DriverFault> {
        let tended = match tending {
            Tending::TorqueOff => {
                (self.motion, self.jaw) = (None, Jaw::Settled);
                self.servos
                    .release()
                    .map_err(|why| format!("the torque is not confirmed off: {why}; cut the arm's power"))
            }
            Tending::Teach(_) if self.is_silent => Err("the arm does not answer".to_owned()),
            Tending::Teach(teaching) => self.beliefs.teach(teaching, &self.setup, self.joints()),
            Tending::Forget { name } => self.beliefs.forget(name),
            Tending::Answer { question, is_yes } => {
                let asking = self.state.question.take_if(|open| open == question).and(self.motion.as_mut());
                asking
                    .map(|motion| motion.answer = Some(*is_yes))
                    .ok_or_else(|| "that question no longer waits for an answer".to_owned())
            }
            _ => Err("the arm does not do that".to_owned()),
        };
        self.state.has_torque = self.servos.readings.iter().any(|reading| reading.has_torque);
        tended.map_err(DriverFault)
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }
}

/// The arm keeps holding, since it would fall otherwise.
impl Drop for So101 {
    fn drop(&mut self) {
        if self.motion.is_some() {
            self.stop(0);
        }
        if self.servos.is_in_charge {
            let _ = self.servos.restore_settings();
        }
    }
}
