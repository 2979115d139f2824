//! One STS3215: its registers and its position loop, with the habits that make it dangerous.
//!
//! It has no timeout, its goal is zero at power-on, and writing a goal switches its torque on.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use super::body::Pull;
use super::hand::Hand;
use crate::TICK_S;
use crate::robot::linkage::Gains;

pub(super) const ID: usize = 5;
const MIN_POSITION: usize = 9;
const MAX_POSITION: usize = 11;
const OFFSET: usize = 31;
const TORQUE: usize = 40;
const ACCELERATION: usize = 41;
const GOAL: usize = 42;
const GOAL_TIME: usize = 44;
const GOAL_SPEED: usize = 46;
const TORQUE_LIMIT: usize = 48;
const POSITION: usize = 56;
const REGISTERS: usize = 87;
/// Over a minute's worth, at a driver's rate.
const GOALS_KEPT: usize = 4096;

const RADIANS_PER_COUNT: f64 = TAU / 4095.0;
const TOP_COUNTS_S: f64 = 3100.0;
/// At 7.4 V.
const STALL_NM: f64 = 1.9;
const LOOP: Gains = Gains { stiffness: 17.8, damping: 0.6, max_force: STALL_NM as f32 };
/// A spring that slips past `GEAR_PLAY`. With damping alone, a limp arm would never quite come to rest.
const GEAR_FRICTION: Gains = Gains { stiffness: 400.0, damping: 60.0, max_force: 0.45 };
const GEAR_PLAY: f64 = 0.01;
const HAND: Gains = Gains { stiffness: 400.0, damping: 60.0, max_force: 20.0 };

#[derive(Clone, Copy, Default)]
pub(super) struct Faults {
    pub is_mute: bool,
    pub is_overloaded: bool,
    pub celsius: Option<u8>,
    pub volts: Option<f64>,
    pub hand: Option<Hand>,
    pub reported_count: Option<i32>,
}

/// What a calibration has written into a servo.
#[derive(Clone, Copy, Default)]
pub struct Motor {
    pub id: u8,
    /// Not zero if it counts the other way round.
    pub drive_mode: u8,
    pub homing_offset: i32,
    pub range_min: i32,
    pub range_max: i32,
}

pub(super) struct Servo {
    pub faults: Faults,
    /// The most counts that it has ever been sent at once, from its last goal or as its torque came on.
    pub widest_step: i32,
    pub goal_writes: u64,
    /// The goals that it has been sent since they were last asked for, the oldest first.
    pub sent: VecDeque<i32>,
    pub deferred: Vec<u8>,
    registers: [u8; REGISTERS],
    /// The encoder's count at angle zero, and the way in which it counts.
    zero: (f64, f64),
    /// On its way to the goal.
    setpoint: f64,
    /// The angle at which friction holds the joint, while nothing else does.
    stuck_at: Option<f64>,
}

impl Servo {
    pub fn new(motor: Motor, is_gripper: bool) -> Self {
        let (zero, way) = match (is_gripper, motor.drive_mode) {
            (false, _) => (f64::from(motor.range_min + motor.range_max) / 2.0, 1.0),
            (true, 0) => (motor.range_min.into(), 1.0),
            (true, _) => (motor.range_max.into(), -1.0),
        };
        let zero = (zero + f64::from(motor.homing_offset), way);
        let (faults, deferred) = Default::default();
        let mut servo = Self {
            faults,
            widest_step: 0,
            goal_writes: 0,
            sent: VecDeque::new(),
            deferred,
            registers: [0; REGISTERS],
            zero,
            setpoint: 0.0,
            stuck_at: None,
        };
        for (address, word) in
            [(3, 777), (MIN_POSITION, motor.range_min), (MAX_POSITION, motor.range_max), (16, 1000)]
        {
            servo.set(address, word, 15);
        }
        servo.set(OFFSET, motor.homing_offset, 11);
        [(ID, motor.id), (13, 70), (21, 16), (22, 32), (55, 1)]
            .into_iter()
            .for_each(|(address, byte)| servo.registers[address] = byte);
        servo.power_on();
        servo
    }

    pub fn power_on(&mut self) {
        self.registers[TORQUE..TORQUE_LIMIT].fill(0);
        self.set(TORQUE_LIMIT, self.get(16, 15), 15);
    }

    fn get(&self, address: usize, sign_bit: u32) -> i32 {
        let word = i32::from(u16::from_le_bytes([self.registers[address], self.registers[address + 1]]));
        (word % (1 << sign_bit)) * if word >> sign_bit == 0 { 1 } else { -1 }
    }

    fn set(&mut self, address: usize, value: i32, sign_bit: u32) {
        let word = value.abs().min((1 << sign_bit) - 1) | i32::from(value < 0) << sign_bit;
        self.registers[address..address + 2].copy_from_slice(&(word as u16).to_le_bytes());
    }

    pub fn has_torque(&self) -> bool {
        self.registers[TORQUE] == 1
    }

    pub fn goal(&self) -> i32 {
        self.get(GOAL, 15)
    }

    /// The acceleration, the time and the speed with which it goes to its goal.
    pub fn approach(&self) -> [i32; 3] {
        [self.registers[ACCELERATION].into(), self.get(GOAL_TIME, 15), self.get(GOAL_SPEED, 15)]
    }

    pub fn torque_limit(&self) -> i32 {
        self.get(TORQUE_LIMIT, 15)
    }

    pub fn position(&self) -> i32 {
        self.get(POSITION, 15)
    }

    /// From one end of its calibrated range to the other, in radians.
    pub fn travel(&self) -> f64 {
        f64::from(self.get(MAX_POSITION, 15) - self.get(MIN_POSITION, 15)) * RADIANS_PER_COUNT
    }

    pub fn errors(&self) -> u8 {
        u8::from(self.faults.is_overloaded) << 5 | u8::from(self.faults.celsius > Some(70)) << 2
    }

    /// What lies past the last register reads as zero.
    pub fn read(&self, address: usize, length: usize) -> Vec<u8> {
        (address..address + length).map(|address| self.registers.get(address).copied().unwrap_or(0)).collect()
    }

    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        let (had_torque, written) = (self.has_torque(), address..address + bytes.len());
        let from = if had_torque { self.goal() } else { self.position() };
        for (address, byte) in
            written.clone().zip(bytes).filter(|(address, _)| (ID..POSITION).contains(address))
        {
            self.registers[address] = *byte;
        }
        if self.registers[TORQUE] == 128 {
            self.set(OFFSET, self.get(OFFSET, 11) + self.position() - 2048, 11);
        }
        if written.contains(&GOAL) {
            (self.registers[TORQUE], self.goal_writes) = (1, self.goal_writes + 1);
            if self.sent.len() == GOALS_KEPT {
                self.sent.pop_front();
            }
            self.sent.push_back(self.goal());
        }
        if self.has_torque() {
            self.widest_step = self.widest_step.max((self.goal() - from).abs());
        }
    }

    /// One physics step: takes in where the joint is, and says what pulls on it.
    pub fn run(&mut self, angle: f64, speed: f64) -> Pull {
        let (zero, way) = self.zero;
        let count = (zero + way * angle / RADIANS_PER_COUNT - f64::from(self.get(OFFSET, 11)) + 0.5)
            .rem_euclid(4096.0)
            - 0.5;
        let count = self.faults.reported_count.map_or(count, f64::from);
        let goal = f64::from(self.goal().min(self.get(MAX_POSITION, 15)).max(self.get(MIN_POSITION, 15)));
        let step = TICK_S
            * Some(f64::from(self.get(GOAL_SPEED, 15).abs()))
                .filter(|speed| *speed > 0.0)
                .map_or(TOP_COUNTS_S, |speed| speed.min(TOP_COUNTS_S));
        self.setpoint =
            if self.has_torque() { goal.clamp(self.setpoint - step, self.setpoint + step) } else { count };
        let (error, limit) = (
            (self.setpoint - count) * RADIANS_PER_COUNT,
            f64::from(self.torque_limit().clamp(0, 1000)) / 1000.0,
        );
        let load = (error * f64::from(LOOP.stiffness) / STALL_NM).clamp(-limit, limit);

        self.set(POSITION, count.round() as i32, 15);
        self.set(58, (way * speed / RADIANS_PER_COUNT) as i32, 15);
        self.set(60, (load * 1000.0) as i32, 10);
        self.set(69, (load.abs() * 380.0) as i32, 15);
        let (volts, celsius) =
            ((self.faults.volts.unwrap_or(7.4) * 10.0).round() as u8, self.faults.celsius.unwrap_or(32));
        let status = [volts, celsius, 0, self.errors(), u8::from(speed.abs() > 0.02)];
        self.registers[62..67].copy_from_slice(&status);
        let stuck_at = self.stuck_at.take();
        self.faults.hand.iter_mut().for_each(Hand::step);
        match self.faults.hand {
            Some(hand) => Pull { toward: hand.angle(), gains: HAND },
            None if self.has_torque() => Pull {
                toward: angle + way * error,
                gains: Gains { max_force: (limit * STALL_NM) as f32, ..LOOP },
            },
            None => {
                let toward = stuck_at.unwrap_or(angle).max(angle - GEAR_PLAY).min(angle + GEAR_PLAY);
                self.stuck_at = Some(toward);
                Pull { toward, gains: GEAR_FRICTION }
            }
        }
    }
}
