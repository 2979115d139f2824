//! The six servos: what they report, and the only place that writes to them.
//!
//! A servo has no timeout, and it goes to its goal at full speed. So a goal is never more than a small step from
//! the one before. Writing a goal also switches the torque on, so a servo that has none is sent no goal.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use phy_workspaces::Problem;

use super::bus::{Bus, Reply, signed};
use super::calibration::{Calibration, MAX_COUNT, Motor};
use super::holders::HolderWatch;
use super::port::{self, BUSY_REMEDY};
use super::settings::{Approach, Backup, GRIP_LIMIT, Settings};
use super::{GRIPPER, MOTORS};

/// 1.8°, about 10 mm at the fingertips of an outstretched arm.
const MAX_STEP: i32 = 20;
/// Further than this outside its calibrated range, a servo would jump to the range's end when it gets torque.
const RANGE_SLACK: i32 = 40;
const RECONNECT_PERIOD: Duration = Duration::from_millis(500);
/// Another program is taken to be at work for this long after its last sign.
const INTRUSION_TIME: Duration = Duration::from_secs(1);
/// A late reply may show one of this many earlier goals.
const GOALS_KEPT: usize = 8;
/// The most counts by which a goal stands off its servo to bear a load.
const MAX_BEARING: i32 = 80;
/// With its goal further off than this, the gripper would press harder or softer if its limit changed.
const SLACK_JAW: i32 = 12;

pub(super) const MODEL: u8 = 3;
/// From the model to the mode.
pub(super) const SETTINGS_LENGTH: u8 = 31;
const MAX_TORQUE: u8 = 16;
pub(super) const TORQUE_ENABLE: u8 = 40;
const ACCELERATION: u8 = 41;
const GOAL_TIME: u8 = 44;
const TORQUE_LIMIT: u8 = 48;
pub(super) const POSITION: u8 = 56;
const STS3215: i32 = 777;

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
    approach: Approach,
    torque_limit: u16,
}

impl Reading {
    const LENGTH: u8 = 26;

    fn of(reply: &Reply) -> Self {
        let at = |address: u8| &reply.data[usize::from(address - TORQUE_ENABLE)..];
        let word = |address: u8| u16::from_le_bytes([at(address)[0], at(address)[1]]);
        Self {
            has_torque: at(TORQUE_ENABLE)[0] == 1,
            goal: signed(at(42), 15),
            position: signed(at(POSITION), 15),
            load: f64::from(signed(at(60), 10).abs()) / 1000.0,
            volts: f64::from(at(62)[0]) / 10.0,
            celsius: at(63)[0],
            errors: at(65)[0] | reply.error,
            approach: Approach { acceleration: at(ACCELERATION)[0], time: word(GOAL_TIME), speed: word(46) },
            torque_limit: word(TORQUE_LIMIT),
        }
    }
}

/// What a servo has been told, so that a change which we did not ask for is known for one.
#[derive(Default)]
struct Told {
    /// The newest first.
    goals: VecDeque<i32>,
    /// Until it is seen to have switched.
    torque: Option<bool>,
    /// How far its goal stood off it while nobody else commanded it.
    bearing: i32,
}

pub(super) struct Servos {
    pub calibration: Calibration,
    pub readings: [Reading; 6],
    /// What has happened to a servo behind our back, for one alarm.
    pub mishap: Option<String>,
    /// Until this is set, as it never is under `check`, nothing is written unasked.
    pub is_in_charge: bool,
    /// `None` until the first reading.
    told: [Option<Told>; 6],
    /// The last sign of another program on the bus, and when it was seen.
    intrusion: Option<(String, Instant)>,
    holders: HolderWatch,
    /// The owner's, to be put back.
    settings: Settings,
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

/// Opens the bus and holds each servo against the calibration. It only reads. The number is the gripper's torque
/// limit at power-on.
fn connect(
    path: &std::path::Path,
    patience: Duration,
    calibration: &Calibration,
) -> Result<(Bus, u16), Vec<Problem>> {
    let mut bus = Bus::new(port::open(path, "port").map_err(|problem| vec![problem])?, patience);
    let replies = bus.read(&calibration.0.map(|motor| motor.id), MODEL, SETTINGS_LENGTH);
    let replies = replies.map_err(|error| {
        vec![Problem::new(format!("the port fails: {error}")).remedy("check the USB cable")]
    })?;
    if bus.has_heard_others {
        return Err(vec![Problem::new(intrusion(FOREIGN_REPLIES)).remedy(BUSY_REMEDY)]);
    }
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
    match replies.get(GRIPPER) {
        Some(Some(gripper)) if problems.is_empty() => {
            Ok((bus, signed(&gripper.data[usize::from(MAX_TORQUE - MODEL)..], 16) as u16))
        }
        _ => Err(problems),
    }
}

pub(super) const FOREIGN_REPLIES: &str = "they answer requests that are not ours";

pub(super) fn intrusion(sign: &str) -> String {
    format!("another program uses the servos: {sign}")
}

/// The calibration that a servo holds, but for its id and direction; or why it is unfit, with the remedy.
pub(super) fn stored_motor(reply: &Reply) -> Result<Motor, (String, &'static str)> {
    let at = |address: u8| &reply.data[usize::from(address - MODEL)..];
    let (model, mode) = (signed(at(MODEL), 16), at(33)[0]);
    if model != STS3215 {
        return Err((format!("is of model {model}, and no STS3215"), "this driver knows no other servo"));
    }
    if mode != 0 {
        return Err((
            format!("is in mode {mode}, in which it would not hold a position"),
            "connect once with LeRobot, which sets mode 0",
        ));
    }
    let (range_min, range_max) = (signed(at(9), 16), signed(at(11), 16));
    Ok(Motor { homing_offset: signed(at(31), 11), range_min, range_max, ..Motor::default() })
}

fn mismatch(reply: &Reply, motor: Motor) -> Option<(String, &'static str)> {
    let own = match stored_motor(reply) {
        Ok(own) => own,
        Err(unfit) => return Some(unfit),
    };
    let values = [
        ("homing_offset", own.homing_offset, motor.homing_offset),
        ("range_min", own.range_min, motor.range_min),
        ("range_max", own.range_max, motor.range_max),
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
        let (bus, max_grip) = connect(&path, patience, &calibration)?;
        let backup = Backup::read(&calibration, max_grip);
        let mut servos = Self {
            calibration,
            readings: Default::default(),
            mishap: None,
            is_in_charge: false,
            told: Default::default(),
            intrusion: None,
            holders: HolderWatch::start(path.clone()),
            settings: backup.settings,
            goals: [None; 6],
            answers: [false; 6],
            path,
            patience,
            bus: Ok(bus),
        };
        servos.sense_alone()?;
        backup.update(&servos.settings);
        Ok(servos)
    }

    /// As `sense`, but it also fails if another program is at work.
    pub fn sense_alone(&mut self) -> Result<(), Vec<Problem>> {
        let sensed = self.sense();
        self.other_user().map_or(Ok(()), |other| Err(vec![Problem::new(other)]))?;
        sensed.map_err(|why| vec![Problem::new(why).remedy("check its cables and its power")])
    }

    /// What is known of another program on the port, with the remedy.
    pub fn other_user(&self) -> Option<String> {
        let sign = self.intrusion.as_ref().filter(|(_, seen)| seen.elapsed() < INTRUSION_TIME);
        let holder = self.holders.holder().map(|holder| port::busy(&self.path, &holder));
        Some(format!("{}; {BUSY_REMEDY}", holder.or_else(|| sign.map(|(sign, _)| intrusion(sign)))?))
    }

    pub fn answers(&self, joint: usize) -> bool {
        self.answers[joint]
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
            self.bus =
                connect(&self.path, self.patience, &self.calibration).map(|(bus, _)| bus).map_err(first);
        }
        let ids = self.calibration.0.map(|motor| motor.id);
        let replies = self.use_bus(|bus| bus.read(&ids, TORQUE_ENABLE, Reading::LENGTH))?;
        if self.bus.as_mut().is_ok_and(|bus| std::mem::take(&mut bus.has_heard_others)) {
            self.intrusion = Some((FOREIGN_REPLIES.to_owned(), Instant::now()));
        }
        replies
            .iter()
            .enumerate()
            .for_each(|(joint, reply)| self.take_in(joint, reply.as_ref().map(Reading::of)));
        match self.names(|joint| !self.answers[joint]) {
            Some(silent) => Err(self.other_user().unwrap_or_else(|| format!("no answer from {silent}"))),
            None => Ok(()),
        }
    }

    fn take_in(&mut self, joint: usize, reading: Option<Reading>) {
        let had_answered = std::mem::replace(&mut self.answers[joint], reading.is_some());
        let Some(reading) = reading else { return self.goals[joint] = None };
        let before = std::mem::replace(&mut self.readings[joint], reading);
        let name = label(joint, self.calibration.0[joint]);
        self.settings.note(joint, reading.approach, reading.torque_limit);
        let Some(told) = &mut self.told[joint] else { return self.told[joint] = Some(Told::default()) };
        let was_told = told.torque.take_if(|is_on| *is_on == reading.has_torque).is_some();
        let has_switched = reading.has_torque != before.has_torque && !was_told;
        if !reading.has_torque {
            told.bearing = 0;
            if self.goals[joint].take().is_some() || has_switched {
                self.mishap = Some(format!("{name} has lost its torque, as after a dip in its power"));
            }
        } else if has_switched || (reading.goal != before.goal && !told.goals.contains(&reading.goal)) {
            // It is held where it is now. Its old goal may be far off, and it would rush back there.
            let here = self.calibration.within_range(joint, reading.position + told.bearing);
            self.goals[joint] = self.is_in_charge.then_some(here);
            self.intrusion = Some((format!("{name} has a goal that we did not send"), Instant::now()));
        } else if self.intrusion.as_ref().is_none_or(|(_, seen)| seen.elapsed() > INTRUSION_TIME) {
            told.bearing = (reading.goal - reading.position).clamp(-MAX_BEARING, MAX_BEARING);
        }
        if had_answered && reading.has_torque && (reading.position - before.position).abs() > MAX_COUNT / 2 {
            // Its goal is now a whole turn away, as the servo counts.
            self.goals[joint] = Some(self.calibration.within_range(joint, reading.position));
            self.mishap = Some(format!("the count of {name} has wrapped at the end of its turn"));
        }
    }

    pub fn names(&self, is_named: impl Fn(usize) -> bool) -> Option<String> {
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
        self.is_in_charge = true;
        if self.goals.iter().all(Option::is_some) {
            return self.limit_grip();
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
        self.limit_grip()?;
        self.write_goals(limp.clone().map(|joint| (joint, goals[joint])))?;
        self.sense()?;
        if let Some(names) = self.names(|joint| self.readings[joint].goal != goals[joint]) {
            return Err(format!("{names} did not take its goal, so the torque was not switched on"));
        }
        self.switch_torque(&limp.collect::<Vec<_>>(), true)?;
        self.goals = goals.map(Some);
        Ok(())
    }

    fn is_jaw_slack(&self) -> bool {
        let jaw = self.readings[GRIPPER];
        self.answers[GRIPPER] && (!jaw.has_torque || (jaw.goal - jaw.position).abs() <= SLACK_JAW)
    }

    /// A load that was gripped under another limit keeps that one until it is let go, or it might slip.
    pub fn limit_grip(&mut self) -> Result<(), String> {
        if self.readings[GRIPPER].torque_limit == GRIP_LIMIT || !self.is_jaw_slack() {
            return Ok(());
        }
        self.write_grip_limit(GRIP_LIMIT)
    }

    fn write_grip_limit(&mut self, limit: u16) -> Result<(), String> {
        let id = self.calibration.0[GRIPPER].id;
        self.use_bus(|bus| bus.write(TORQUE_LIMIT, &[(id, limit.to_le_bytes())]))
    }

    /// Puts the owner's settings back, without a goal, which would switch the torque on. A gripper that presses on
    /// something keeps our limit, or it would crush that.
    pub fn restore_settings(&mut self) -> Result<(), String> {
        let changed = (0..MOTORS.len())
            .filter(|joint| self.readings[*joint].approach == Approach::OURS || self.goals[*joint].is_some());
        let (accelerations, speeds): (Vec<_>, Vec<_>) = changed
            .map(|joint| (self.calibration.0[joint].id, self.settings.approaches[joint]))
            .map(|(id, approach)| ((id, [approach.acceleration]), (id, approach.time_and_speed())))
            .unzip();
        self.use_bus(|bus| {
            bus.write(ACCELERATION, &accelerations).and_then(|()| bus.write(GOAL_TIME, &speeds))
        })?;
        if self.readings[GRIPPER].torque_limit == GRIP_LIMIT && self.is_jaw_slack() {
            self.write_grip_limit(self.settings.grip_limit)?;
        }
        // The reply also shows that all this has left the computer.
        self.sense()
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
        let angles: [_; GRIPPER] = std::array::from_fn(|joint| (joint, self.angle(joint) + sag[joint]));
        self.hold_at(angles);
    }

    /// Sets these joints' goals at once, if they answer and have torque.
    pub fn hold_at(&mut self, angles: impl IntoIterator<Item = (usize, f64)>) {
        for (joint, angle) in angles {
            if self.answers[joint] && self.readings[joint].has_torque {
                self.goals[joint] = Some(self.calibration.count(joint, angle));
            }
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
            let goal = goal.clamp(0, MAX_COUNT);
            if let Some(told) = &mut self.told[joint] {
                told.goals.push_front(goal);
                told.goals.truncate(GOALS_KEPT);
                told.torque = Some(true);
            }
            let ([low, high], [a, b, c, d]) = ((goal as u16).to_le_bytes(), Approach::OURS.time_and_speed());
            (self.calibration.0[joint].id, [Approach::OURS.acceleration, low, high, a, b, c, d])
        };
        let values: Vec<_> = goals.map(registers).collect();
        self.use_bus(|bus| bus.write(ACCELERATION, &values))
    }

    /// Every servo is told, whether it answers or not.
    pub fn release(&mut self) -> Result<(), String> {
        self.goals = [None; 6];
        let switched = self.switch_torque(&[0, 1, 2, 3, 4, 5], false);
        switched.and(self.restore_settings())
    }

    fn switch_torque(&mut self, joints: &[usize], is_on: bool) -> Result<(), String> {
        let values: Vec<_> =
            joints.iter().map(|joint| (self.calibration.0[*joint].id, [u8::from(is_on)])).collect();
        for joint in joints {
            self.told[*joint].iter_mut().for_each(|told| told.torque = Some(is_on));
        }
        let mut attempt = || {
            self.use_bus(|bus| bus.write(TORQUE_ENABLE, &values))?;
            self.sense()?;
            let unswitched = self.names(|joint| self.readings[joint].has_torque != is_on);
            unswitched.map_or(Ok(()), |names| Err(format!("the torque of {names} did not switch")))
        };
        attempt().or_else(|_| attempt())
    }
}
