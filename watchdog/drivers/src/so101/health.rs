//! Watching the servos: heat, voltage, load, tracking error and their own error bits.

use phy_workspaces::Problem;
use phy_workspaces::control::{Gauge, Motor};
use phy_workspaces::text::toml::Table;
use serde::Deserialize;

use super::servos::{Reading, Servos, label};
use super::{GRIPPER, MOTORS, ticks};

const WARNING_MARGIN_C: u8 = 10;
/// A servo's readings have spikes, and a start or a stop draws a short peak.
const LASTING_S: f64 = 0.2;
const HEAT_BIT: u8 = 4;
const ERROR_BITS: [(u8, &str); 5] =
    [(1, "voltage"), (2, "encoder"), (HEAT_BIT, "temperature"), (8, "current"), (32, "overload")];

/// The `[servos]` of a robot file.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Bounds {
    temperature_c: u8,
    load_percent: f64,
    tracking_deg: f64,
    volts: [f64; 2],
    pub reply_timeout_s: f64,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            temperature_c: 65,
            load_percent: 70.0,
            tracking_deg: 12.0,
            volts: [4.5, 13.0],
            reply_timeout_s: 0.05,
        }
    }
}

impl Bounds {
    pub fn check(&self, table: Table<'_>) -> Result<(), Problem> {
        table.within("temperature_c", self.temperature_c.into(), 30.0..=70.0)?;
        table.within("load_percent", self.load_percent, 10.0..=95.0)?;
        table.within("tracking_deg", self.tracking_deg, 4.0..=30.0)?;
        table.within("volts", self.volts[0], 4.0..=13.0)?;
        table.within("volts", self.volts[1], self.volts[0] + 0.5..=14.0)?;
        table.within("reply_timeout_s", self.reply_timeout_s, 0.01..=2.0).map(drop)
    }
}

pub(super) struct Health {
    bounds: Bounds,
    /// For how many ticks each servo has been in trouble.
    troubled: [u64; 6],
}

impl Health {
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, troubled: [0; 6] }
    }

    /// Called once a tick.
    pub fn alarm(&mut self, servos: &Servos) -> Option<String> {
        let mut alarm = None;
        for joint in 0..MOTORS.len() {
            let trouble = self.trouble(servos, joint);
            self.troubled[joint] = if trouble.is_some() { self.troubled[joint] + 1 } else { 0 };
            let lasting = trouble.filter(|_| self.troubled[joint] >= ticks(LASTING_S));
            alarm =
                alarm
                    .or(lasting
                        .map(|trouble| format!("{} {trouble}", label(joint, servos.calibration.0[joint]))));
        }
        alarm
    }

    fn trouble(&self, servos: &Servos, joint: usize) -> Option<String> {
        let (bounds, reading) = (self.bounds, servos.readings[joint]);
        let ([least, most], behind_deg) = (bounds.volts, servos.strain(joint).abs().to_degrees());
        Some(if reading.celsius >= bounds.temperature_c {
            format!(
                "is at {} °C; support the arm and switch its torque off, or it may burn out",
                reading.celsius
            )
        } else if let Some((_, error)) = ERROR_BITS.iter().find(|(bit, _)| reading.errors & bit != 0) {
            format!("reports an error of {error}")
        } else if !(least..=most).contains(&reading.volts) {
            format!("has {:.1} V, outside {least} to {most} V", reading.volts)
        } else if joint != GRIPPER && behind_deg > bounds.tracking_deg {
            format!("is {behind_deg:.0}° from its goal, so something may be in its way")
        } else if reading.has_torque && reading.load * 100.0 > bounds.load_percent {
            format!("is under {:.0}% load, so something may be in its way", reading.load * 100.0)
        } else {
            return None;
        })
    }

    pub fn motors(&self, servos: &Servos) -> Vec<Motor> {
        let Bounds { load_percent, temperature_c, .. } = self.bounds;
        let motor = |reading: &Reading| Motor {
            load_percent: Gauge { value: (reading.load * 100.0).round(), limit: load_percent },
            celsius: Gauge { value: reading.celsius.into(), limit: temperature_c.into() },
        };
        servos.readings.iter().map(motor).collect()
    }

    pub fn is_overheated(&self, servos: &Servos) -> bool {
        servos.readings.iter().zip(self.troubled).any(|(reading, troubled)| {
            let is_hot = reading.celsius >= self.bounds.temperature_c || reading.errors & HEAT_BIT != 0;
            is_hot && troubled >= ticks(LASTING_S)
        })
    }

    pub fn warning(&self, servos: &Servos) -> Option<String> {
        let (joint, hottest) =
            servos.readings.iter().enumerate().max_by_key(|(_, reading)| reading.celsius)?;
        let limit = self.bounds.temperature_c;
        (hottest.celsius >= limit - WARNING_MARGIN_C).then(|| {
            format!(
                "{} is at {} °C, and the arm stops at {limit} °C",
                label(joint, servos.calibration.0[joint]),
                hottest.celsius
            )
        })
    }
}
