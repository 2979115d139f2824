//! The arm as a `Body`: it follows setpoints by small steps, makes up for sag, and holds still when it is stopped.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_hal::{
    ArmState, Body, BodyState, Camera, Clock, DriverFault, GripperState, Setpoint, ToolState, Tracking,
};
use phy_perception::{Detector, Gaze, Reader};
use phy_workspaces::Problem;
use phy_workspaces::figure::Lens;
use phy_workspaces::profile::Profile;
use phy_workspaces::robot::{RobotModel, widest_change};
use phy_workspaces::spatial::Pose3;

use super::eyes::Eyes;
use super::health::Health;
use super::jaw::{Jaw, is_clamped};
use super::model::width_m;
use super::servos::Servos;
use super::setup::Setup;
use super::stillness::{History, STILL_WINDOW};
use super::{GRIPPER, MOTORS, TICK_S, ticks};

/// A servo bears a load by standing off its goal. The goal is moved to make up for that, by at most this.
const MAX_SAG: f64 = 0.07;
const SETTLED: f64 = 0.005;
/// After `SETTLING_S`, backlash and friction may leave this much.
const NEAR_ENOUGH: f64 = 0.04;
const SETTLING_S: f64 = 1.0;
/// Past this, a joint is so near to where its count wraps that nobody knows which way it has been turned.
const NEAR_WRAP: f64 = 3.0;
/// The joints that let the arm sink if they have no torque.
const BEARING: Range<usize> = 1..4;
/// The force at the fingertip under full drive, by the servo's stall torque at 7.4 V. It is an estimate.
const FULL_GRIP_N: f64 = 24.0;
/// For this many ticks after a setpoint or a goal, the arm counts as under way.
const AFTERMATH: u64 = 3;

type Angles = [f64; GRIPPER];

pub(super) struct So101 {
    setup: Setup,
    eyes: Option<Arc<Eyes>>,
    servos: Servos,
    health: Health,
    history: History,
    jaw: Jaw,
    state: BodyState,
    tracking: Goals,
}

/// What the joints have been told.
#[derive(Default)]
struct Goals {
    /// Where they should be in this tick.
    aim: Angles,
    /// How far the goals stood off the joints when the arm was last at rest.
    sag: Angles,
    /// What makes up for the sag now, which may be more than has proved to be needed.
    trim: Angles,
    settling_ticks: u64,
    /// The ticks of the last setpoint, and of the last goals that a setpoint has sent.
    last_written: Option<u64>,
    last_sent: Option<u64>,
    /// A stop has fixed the goals. Fixing them again would let the arm sink a little each time.
    is_held_still: bool,
    tick: u64,
}

impl Goals {
    fn is_recent(&self, tick: Option<u64>) -> bool {
        tick.is_some_and(|tick| self.tick < tick + AFTERMATH)
    }

    fn is_under_way(&self) -> bool {
        self.is_recent(self.last_written)
    }
}

impl So101 {
    pub fn open(setup: Setup, eyes: Option<Eyes>) -> Result<Self, Vec<Problem>> {
        let timeout = Duration::from_secs_f64(setup.bounds.reply_timeout_s);
        let mut arm = Self {
            servos: Servos::open(setup.port.clone(), timeout, setup.calibration)?,
            health: Health::new(setup.bounds),
            history: History::default(),
            jaw: Jaw::default(),
            state: BodyState::default(),
            tracking: Goals::default(),
            eyes: eyes.map(Arc::new),
            setup,
        };
        arm.measure();
        // Long enough to tell whether it stands still, and whether another program is at work.
        for _ in 1..STILL_WINDOW {
            std::thread::sleep(arm.clock().tick);
            arm.servos.sense_alone()?;
            arm.measure();
        }
        arm.state.robot.is_moving = !arm.history.is_still();
        Ok(arm)
    }

    fn joints(&self) -> Angles {
        std::array::from_fn(|joint| self.servos.angle(joint))
    }

    /// Takes in this tick's readings.
    fn measure(&mut self) {
        self.show();
        let (angles, tip) =
            (std::array::from_fn(|joint| self.servos.angle(joint)), self.state.arms[0].tool.translation);
        self.history.add(Instant::now(), angles, tip.into(), self.tracking.is_under_way());
        let warning = self.health.warning(&self.servos).or_else(|| self.limp_warning());
        let warning = warning.or_else(|| self.eyes.as_ref()?.warning());
        let state = &mut self.state.robot;
        (state.tick, state.pose, state.warning) = (self.tracking.tick, self.setup.base, warning);
        state.tools.resize(1, ToolState::default());
        (state.tools[0].position, state.tools[0].speed_m_s) = (tip.into(), self.history.speed_m_s());
        state.motors = self.health.motors(&self.servos);
        state.is_overheated = self.health.is_overheated(&self.servos);
        state.alarm =
            self.servos.other_user().or(self.servos.mishap.take()).or(self.health.alarm(&self.servos));
    }

    /// What the servos last said, as joints and jaws.
    fn show(&mut self) {
        let (joints, jaw, load) =
            (self.joints().to_vec(), self.servos.angle(GRIPPER), self.servos.readings[GRIPPER].load);
        let gripper = GripperState {
            width_m: width_m(jaw),
            travel: jaw / self.setup.calibration.travel(GRIPPER),
            commanded: (jaw + self.servos.strain(GRIPPER)) / self.setup.calibration.travel(GRIPPER),
            center_m: width_m(jaw) / 2.0,
            is_gripping: is_clamped(&self.servos),
            force_n: load * FULL_GRIP_N,
            load: Some(load),
        };
        let commanded =
            if self.tracking.is_under_way() { self.tracking.aim.to_vec() } else { joints.clone() };
        let tool = Pose3::from(self.setup.base) * self.setup.model.arms[0].chain.tool_pose(&joints);
        self.state.robot.joints.clone_from(&joints);
        self.state.robot.has_torque = self.servos.readings.iter().any(|reading| reading.has_torque);
        (self.state.arms, self.state.is_in_charge) =
            (vec![ArmState { joints, commanded, tool, gripper }], self.servos.is_in_charge);
    }

    /// What an earlier run or a fault may have left behind.
    fn limp_warning(&self) -> Option<String> {
        let is_limp = |joint: usize| BEARING.contains(&joint) && !self.servos.readings[joint].has_torque;
        let is_left_so =
            self.servos.is_in_charge && !self.tracking.is_under_way() && !BEARING.clone().all(is_limp);
        let limp = self.servos.names(is_limp).filter(|_| is_left_so)?;
        Some(format!("there is no torque in {limp}, so the arm may sink; the next motion switches it on"))
    }

    /// Waits until the joints are where they should be, making up for their sag.
    fn settle(&mut self) -> Result<Tracking, String> {
        let (joints, goals) = (self.joints(), &mut self.tracking);
        goals.settling_ticks += 1;
        let (error, is_late) = (widest_change(&joints, &goals.aim), goals.settling_ticks > ticks(SETTLING_S));
        if (error < SETTLED && !self.history.is_turning(0..GRIPPER)) || (is_late && error < NEAR_ENOUGH) {
            goals.sag = goals.trim;
            return Ok(Tracking::Reached);
        }
        if is_late {
            let joint =
                (0..GRIPPER).find(|joint| (joints[*joint] - goals.aim[*joint]).abs() == error).unwrap_or(0);
            return Err(format!("{} stays {:.1}° short of its goal", MOTORS[joint], error.to_degrees()));
        }
        // At first the servos are only catching up.
        if goals.settling_ticks > ticks(0.06) {
            goals.trim = std::array::from_fn(|joint| {
                (goals.trim[joint] + 0.2 * (goals.aim[joint] - joints[joint])).clamp(-MAX_SAG, MAX_SAG)
            });
        }
        Ok(Tracking::Pending)
    }
}

impl Body for So101 {
    fn name(&self) -> &str {
        "so101"
    }

    fn clock(&self) -> Clock {
        let mut clock = Clock::wall(Duration::from_secs_f64(TICK_S));
        // A silent bus is asked once as a whole and once servo by servo.
        clock.patience += Duration::from_secs_f64(7.0 * self.setup.bounds.reply_timeout_s);
        clock
    }

    fn robots(&self) -> Vec<(Profile, RobotModel)> {
        vec![(self.setup.profile.clone(), self.setup.model.clone())]
    }

    fn now(&self) -> u64 {
        self.tracking.tick
    }

    fn resume_at(&mut self, tick: u64) {
        (self.tracking.tick, self.state.robot.tick) = (tick, tick);
        (self.tracking.last_written, self.tracking.last_sent) = (None, None);
    }

    fn step(&mut self) -> Result<(), DriverFault> {
        self.tracking.tick += 1;
        let sensed = self.servos.sense();
        self.jaw.relieve(&mut self.servos);
        self.state.is_offline = sensed.is_err();
        if let Err(why) = sensed {
            self.history = History::default();
            let _ = self.servos.send();
            return Err(DriverFault(why));
        }
        self.measure();
        Ok(())
    }

    fn read(&self, _: usize) -> &BodyState {
        &self.state
    }

    fn engage(&mut self, _: usize) -> Result<(), String> {
        if let Some(joint) = self.joints().iter().position(|angle| angle.abs() > NEAR_WRAP) {
            return Err(format!(
                "{} is at the end of its turn; switch the torque off, and turn it back by hand",
                MOTORS[joint]
            ));
        }
        self.state.robot.alarm.clone().map_or(Ok(()), Err)?;
        self.servos.engage()?;
        // Right after a motion the last aim still holds, and the plan starts from that.
        if !self.tracking.is_under_way() {
            self.tracking.aim = self.joints();
            self.tracking.sag =
                std::array::from_fn(|joint| self.servos.strain(joint).clamp(-MAX_SAG, MAX_SAG));
        }
        let goals = &mut self.tracking;
        (goals.trim, goals.settling_ticks, goals.is_held_still) = (goals.sag, 0, false);
        goals.last_written = Some(goals.tick);
        self.jaw.engage(&self.servos);
        self.show();
        Ok(())
    }

    fn write(&mut self, _: usize, setpoint: &Setpoint) -> Result<Tracking, String> {
        self.tracking.last_written = Some(self.tracking.tick);
        match setpoint {
            Setpoint::Joints { positions, .. } => {
                self.tracking.aim = positions[..].try_into().map_err(|_| "the arm has five joints")?;
                self.tracking.settling_ticks = 0;
                Ok(Tracking::Pending)
            }
            Setpoint::Settle => self.settle(),
            Setpoint::Gripper { goal, .. } => self.jaw.head_for(*goal, &self.servos, &self.history),
            _ => Err("the arm cannot do that".to_owned()),
        }
    }

    fn flush(&mut self) -> Result<(), DriverFault> {
        let goals = &mut self.tracking;
        let is_written = goals.last_written == Some(goals.tick);
        if is_written {
            // A lost link shows as the goals are sent.
            let _ = self.servos.limit_grip();
            self.servos.step_toward(std::array::from_fn(|joint| match joint {
                GRIPPER => self.jaw.aim,
                _ => goals.aim[joint] + goals.trim[joint],
            }));
        }
        if self.servos.send().map_err(DriverFault)? && is_written {
            goals.last_sent = Some(goals.tick);
        }
        self.state.robot.is_moving = !self.history.is_still() || goals.is_recent(goals.last_sent);
        Ok(())
    }

    fn stop(&mut self, _: usize) {
        self.servos.is_in_charge = true;
        let is_straining = (0..GRIPPER).any(|joint| self.servos.strain(joint).abs() > 1.5 * MAX_SAG);
        let goals = &mut self.tracking;
        if (goals.is_under_way() || is_straining) && !std::mem::replace(&mut goals.is_held_still, true) {
            self.servos.hold(goals.sag);
        }
        goals.last_written = None;
        self.jaw.abandon(&mut self.servos);
        self.show();
    }

    fn release(&mut self, _: usize) -> Result<(), String> {
        (self.jaw, self.tracking.last_written) = (Jaw::default(), None);
        let released = self.servos.release();
        self.show();
        released
    }
}

/// A robot file's camera takes plain pictures around any driver.
impl Camera for So101 {
    fn lens(&self, _: usize, camera: &str) -> Option<Lens> {
        self.eyes.as_ref()?.lens(camera)
    }
}

impl Detector for So101 {
    fn reads_pictures(&self) -> bool {
        self.eyes.is_some()
    }

    /// Its cameras are fixed, so each look is at all that they show.
    fn photograph(&self, _: usize, _: &Gaze) -> Reader {
        let (eyes, arm) = (self.eyes.clone(), &self.state.arms[0]);
        let grip = arm.gripper.is_gripping.then_some(arm.tool.translation);
        Box::new(move |beliefs, is_called_off| {
            eyes.map(|eyes| eyes.look(&beliefs, grip, is_called_off)).unwrap_or_default()
        })
    }
}

/// The arm keeps holding, since it would fall otherwise.
impl Drop for So101 {
    fn drop(&mut self) {
        if self.tracking.is_under_way() {
            self.stop(0);
        }
        if self.servos.is_in_charge {
            let _ = self.servos.restore_settings();
        }
    }
}
