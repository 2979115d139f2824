//! The six servos: what they report, and the only place that writes to them.
//!
//! A servo has no timeout, and it goes to its goal at full speed. So a goal is never more than a small step from
//! the one before. Writing a goal also switches the torque on, so a servo that has none is sent no goal.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use phy_workspaces::Problem;

use super::bus::{Bus, Reply, signed};
use super::calibration::{Calibration, MAX_COUNT, Motor};
use super::{GRIPPER, MOTORS, port};

/// 1.8°, about 10 mm at the fingertips of an outstretched arm.
const MAX_STEP: i32 = 20;
/// Further than this outside its calibrated range, a servo would jump to the range's end when it gets torque.
const RANGE_SLACK: i32 = 40;
const RECONNECT_PERIOD: Duration = Duration::from_millis(500);

const MODEL: u8 = 3;
const TORQUE_ENABLE: u8 = 40;
const ACCELERATION: u8 = 41;
const TORQUE_LIMIT: u8 = 48;
const STS3215: i32 = 777;
/// As LeRobot sets it.
const USUAL_ACCELERATION: u8 = 254;
/// Its unit is 1 or 50 counts a second, by a setting, and zero may mean full speed or none. This follows the
/// steps either way.
const GOAL_SPEED: u16 = 1500;
/// In thousandths. It is under the 25% at which LeRobot's settings trip the gripper's overload protection.
const GRIP_LIMIT: u16 = 230;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    pub has_torque: bool,
    pub goal: i32,
    pub position: i32,
    /// The share of full drive, from 0 to 1. It is no measured torque.
    pub load: f64,
    pub volts: f64,
    pub celsius: u8,
    pub errors: u8,
}

impl Reading {
    const LENGTH: u8 = 26;

    fn of(reply: &Reply) -> Self {
        let at = |address: u8| &reply.data[usize::from(address - TORQUE_ENABLE)..];
        Self {
            has_torque: at(TORQUE_ENABLE)[0] == 1,
            goal: signed(at(42), 15),
            position: signed(at(56), 15),
            load: f64::from(signed(at(60), 10).abs()) / 1000.0,
            volts: f64::from(at(62)[0]) / 10.0,
            celsius: at(63)[0],
            errors: at(65)[0] | reply.error,
        }
    }
}

pub(super) struct Servos {
    pub calibration: Calibration,
    pub readings: [Reading; 6],
    /// What has happened to a servo behind our back, for one alarm.
    pub mishap: Option<String>,
    /// Only of the servos that are ours to command: they answer, and have torque.
    goals: [Option<i32>; 6],
    answers: [bool; 6],
    path: PathBuf,
    patience: Duration,
    /// Or why there is none, and since when.
    bus: Result<Bus, (String, Instant)>,
}

pub(super) fn label(joint: usize, motor: Motor) -> String {
    format!("{} (servo {})", MOTORS[joint], motor.id)
}

/// Opens the bus and holds each servo against the calibration. It only reads.
fn connect(
    path: &std::path::Path,
    patience: Duration,
    calibration: &Calibration,
) -> Result<Bus, Vec<Problem>> {
    let mut bus = Bus::new(port::open(path).map_err(|problem| vec![problem])?, patience);
    let replies = bus.read(&calibration.0.map(|motor| motor.id), MODEL, 31);
    let replies = replies.map_err(|error| {
        vec![Problem::new(format!("the port fails: {error}")).remedy("check the USB cable")]
    })?;
    let silence_remedy = match replies.iter().all(Option::is_none) {
        true => "none does, so check the arm's power supply, and that `port` is this arm's",
        false => "check the cable that leads to it, and that `lerobot-setup-motors` has given it this id",
    };
    let problem = |(joint, reply): (usize, &Option<Reply>)| {
        let motor = calibration.0[joint];
        let (cause, remedy) = match reply {
            Some(reply) => mismatch(reply, motor)?,
            None => ("does not answer".to_owned(), silence_remedy),
        };
        Some(Problem::new(format!("{} {cause}", label(joint, motor))).remedy(remedy))
    };
    let problems: Vec<Problem> = replies.iter().enumerate().filter_map(problem).collect();
    if problems.is_empty() { Ok(bus) } else { Err(problems) }
}

fn mismatch(reply: &Reply, motor: Motor) -> Option<(String, &'static str)> {
    let at = |address: u8| &reply.data[usize::from(address - MODEL)..];
    let (model, mode) = (signed(at(MODEL), 16), at(33)[0]);
    if model != STS3215 {
        return Some((format!("is of model {model}, and no STS3215"), "this driver knows no other servo"));
    }
    if mode != 0 {
        return Some((
            format!("is in mode {mode}, in which it would not hold a position"),
            "connect once with LeRobot, which sets mode 0",
        ));
    }
    let values = [
        ("homing_offset", signed(at(31), 11), motor.homing_offset),
        ("range_min", signed(at(9), 16), motor.range_min),
        ("range_max", signed(at(11), 16), motor.range_max),
    ];
    let wrong = values.iter().filter(|(_, own, written)| own != written);
    let wrong: Vec<String> =
        wrong.map(|(name, own, written)| format!("{name} is {own}, not {written}")).collect();
    let remedy = "use this arm's own file, or have `lerobot-calibrate` write this one to the servos";
    (!wrong.is_empty())
        .then(|| (format!("does not match the calibration: its {}", wrong.join(", its ")), remedy))
}

impl Servos {
    pub fn open(path: PathBuf, patience: Duration, calibration: Calibration) -> Result<Self, Vec<Problem>> {
        let bus = Ok(connect(&path, patience, &calibration)?);
        let (readings, goals, answers) = Default::default();
        let mut servos = Self { calibration, readings, mishap: None, goals, answers, path, patience, bus };
        servos.sense().map_err(|why| vec![Problem::new(why).remedy("check its cables and its power")])?;
        Ok(servos)
    }

    fn use_bus<T>(&mut self, work: impl FnOnce(&mut Bus) -> io::Result<T>) -> Result<T, String> {
        work(self.bus.as_mut().map_err(|(why, _)| why.clone())?).map_err(|error| {
            let why = format!("the link to {} is lost ({error}); check the USB cable", self.path.display());
            (self.bus, self.goals, self.answers) =
                (Err((why.clone(), Instant::now())), [None; 6], [false; 6]);
            why
        })
    }

    /// Reads every servo that answers, and fails if any does not.
    pub fn sense(&mut self) -> Result<(), String> {
        if self.bus.as_ref().is_err_and(|(_, since)| since.elapsed() > RECONNECT_PERIOD) {
            let first = |problems: Vec<Problem>| {
                (problems.first().map(Problem::to_string).unwrap_or_default(), Instant::now())
            };
            self.bus = connect(&self.path, self.patience, &self.calibration).map_err(first);
        }
        let ids = self.calibration.0.map(|motor| motor.id);
        let replies = self.use_bus(|bus| bus.read(&ids, TORQUE_ENABLE, Reading::LENGTH))?;
        replies
            .iter()
            .enumerate()
            .for_each(|(joint, reply)| self.take_in(joint, reply.as_ref().map(Reading::of)));
        match self.names(|joint| !self.answers[joint]) {
            Some(silent) => Err(format!("no answer from {silent}")),
            None => Ok(()),
        }
    }

    fn take_in(&mut self, joint: usize, reading: Option<Reading>) {
        let had_answered = std::mem::replace(&mut self.answers[joint], reading.is_some());
        let Some(reading) = reading else { return self.goals[joint] = None };
        let before = std::mem::replace(&mut self.readings[joint], reading);
        let name = label(joint, self.calibration.0[joint]);
        if !reading.has_torque && self.goals[joint].take().is_some() {
            self.mishap = Some(format!("{name} has lost its torque, as after a dip in its power"));
        }
        if had_answered && reading.has_torque && (reading.position - before.position).abs() > MAX_COUNT / 2 {
            // Its goal is now a whole turn away, as the servo counts.
            self.goals[joint] = Some(self.calibration.within_range(joint, reading.position));
            self.mishap = Some(format!("the count of {name} has wrapped at the end of its turn"));
        }
    }

    fn names(&self, is_named: impl Fn(usize) -> bool) -> Option<String> {
        let names = (0..MOTORS.len())
            .filter(|joint| is_named(*joint))
            .map(|joint| label(joint, self.calibration.0[joint]));
        Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    }

    pub fn angle(&self, joint: usize) -> f64 {
        self.calibration.angle(joint, self.readings[joint].position)
    }

    /// How far a servo's goal is from where it is. That is what bears its load.
    pub fn strain(&self, joint: usize) -> f64 {
        let reading = self.readings[joint];
        if reading.has_torque { self.calibration.angle(joint, reading.goal) - self.angle(joint) } else { 0.0 }
    }

    /// Takes command of all servos. One that has no torque gets it only once its goal is known to be where it is.
    pub fn engage(&mut self) -> Result<(), String> {
        if self.goals.iter().all(Option::is_some) {
            return Ok(());
        }
        self.sense()?;
        let (readings, calibration) = (self.readings, self.calibration);
        let at_rest = |joint: usize| calibration.within_range(joint, readings[joint].position);
        if let Some(names) =
            self.names(|joint| (at_rest(joint) - readings[joint].position).abs() > RANGE_SLACK)
        {
            return Err(format!(
                "{names} is outside its calibrated range; with the torque off, turn it back by hand"
            ));
        }
        let goals: [i32; 6] = std::array::from_fn(|joint| {
            if readings[joint].has_torque { readings[joint].goal } else { at_rest(joint) }
        });
        let limp = (0..MOTORS.len()).filter(|joint| !readings[*joint].has_torque);
        self.use_bus(|bus| {
            bus.write(TORQUE_LIMIT, &[(calibration.0[GRIPPER].id, GRIP_LIMIT.to_le_bytes())])
        })?;
        self.write_goals(limp.clone().map(|joint| (joint, goals[joint])))?;
        self.sense()?;
        if let Some(names) = self.names(|joint| self.readings[joint].goal != goals[joint]) {
            return Err(format!("{names} did not take its goal, so the torque was not switched on"));
        }
        self.switch_torque(&limp.collect::<Vec<_>>(), true)?;
        self.goals = goals.map(Some);
        Ok(())
    }

    /// Heads for these angles by one small step.
    pub fn step_toward(&mut self, angles: [f64; 6]) {
        for (joint, goal) in self.goals.iter_mut().enumerate() {
            *goal = goal.map(|goal| {
                self.calibration.count(joint, angles[joint]).clamp(goal - MAX_STEP, goal + MAX_STEP)
            });
        }
    }

    /// Makes the arm stay where it was last measured, with `sag` to bear its weight. The gripper keeps its goal.
    pub fn hold(&mut self, sag: [f64; GRIPPER]) {
        for joint in (0..GRIPPER).filter(|joint| self.answers[*joint] && self.readings[*joint].has_torque) {
            let angle = self.calibration.angle(joint, self.readings[joint].position);
            self.goals[joint] = Some(self.calibration.count(joint, angle + sag[joint]));
        }
        let _ = self.write_goals(self.commanded().collect::<Vec<_>>().into_iter());
    }

    fn commanded(&self) -> impl Iterator<Item = (usize, i32)> {
        self.goals.iter().enumerate().filter_map(|(joint, goal)| Some((joint, (*goal)?)))
    }

    /// Sends the goals that the servos do not have yet, and says whether there were any. That also mends a lost frame.
    pub fn send(&mut self) -> Result<bool, String> {
        let news: Vec<(usize, i32)> =
            self.commanded().filter(|(joint, goal)| self.readings[*joint].goal != *goal).collect();
        self.write_goals(news.iter().copied()).map(|()| !news.is_empty())
    }

    fn write_goals(&mut self, goals: impl Iterator<Item = (usize, i32)>) -> Result<(), String> {
        let registers = |(joint, goal): (usize, i32)| {
            let ([low, high], [speed_low, speed_high]) =
                ((goal.clamp(0, MAX_COUNT) as u16).to_le_bytes(), GOAL_SPEED.to_le_bytes());
            (self.calibration.0[joint].id, [USUAL_ACCELERATION, low, high, 0, 0, speed_low, speed_high])
        };
        let values: Vec<_> = goals.map(registers).collect();
        self.use_bus(|bus| bus.write(ACCELERATION, &values))
    }

    /// Every servo is told, whether it answers or not.
    pub fn release(&mut self) -> Result<(), String> {
        self.goals = [None; 6];
        self.switch_torque(&[0, 1, 2, 3, 4, 5], false)
    }

    fn switch_torque(&mut self, joints: &[usize], is_on: bool) -> Result<(), String> {
        let values: Vec<_> =
            joints.iter().map(|joint| (self.calibration.0[*joint].id, [u8::from(is_on)])).collect();
        let mut attempt = || {
            self.use_bus(|bus| bus.write(TORQUE_ENABLE, &values))?;
            self.sense()?;
            let unswitched = self.names(|joint| self.readings[joint].has_torque != is_on);
            unswitched.map_or(Ok(()), |names| Err(format!("the torque of {names} did not switch")))
        };
        attempt().or_else(|_| attempt())
    }
}
