//! Faults on demand, one to a line.

use super::MOTORS;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::text::{excerpt, suggestion};
use serde_json::{Map, Value, json};

use super::body::JAW;
use super::hand::Hand;
use super::servo::{Faults, Servo};
use super::wire::Wire;
use super::{Emulator, protocol};

const BUMP_DEG: f64 = 3.0;
const LEADING_S: f64 = 1.0;

/// Each order's usage, whose first word is its name, and what it does.
pub const ORDERS: [(&str, &str); 20] = [
    ("mute JOINT", "its servo stops answering"),
    ("corrupt N", "one reply in N has a flipped bit"),
    ("unplug", "the USB cable is pulled"),
    ("heat JOINT CELSIUS", "its servo is this hot"),
    ("volts V", "the supply has this voltage"),
    ("overload JOINT", "its servo reports an overload"),
    ("reboot JOINT", "its servo loses power for an instant"),
    ("jam JOINT", "a hand holds the joint still"),
    ("turn JOINT DEGREES", "a hand turns the joint by this much, and holds it"),
    (
        "lead A B C D E GRIP [S]",
        "a hand takes S seconds to these five angles in degrees, and a grip from 0 (shut) to 1",
    ),
    ("report JOINT COUNT", "the joint is held, and its encoder says this"),
    ("write JOINT REG N", "another program writes N to a register; 42 is the goal"),
    ("ping JOINT", "its servo answers another program"),
    ("snatch", "what the gripper holds is pulled out of it"),
    ("put OBJECT X Y Z [YAW]", "an object's middle is moved there, and it is stood at that heading"),
    ("freeze [CAMERA]", "the same picture comes again and again"),
    ("bump [CAMERA]", "it is turned by 3° on its stand"),
    ("mend", "all faults end"),
    ("sent", "prints the goals that each servo got since the last `sent`, as JSON"),
    ("where", "prints how things really are, as JSON"),
];

fn joint(word: &str) -> Result<usize, String> {
    let by_number = word
        .parse::<usize>()
        .ok()
        .filter(|number| (1..=MOTORS.len()).contains(number))
        .map(|number| number - 1);
    let found = by_number.or_else(|| MOTORS.iter().position(|name| name.eq_ignore_ascii_case(word)));
    found.ok_or_else(|| format!("there is no joint `{}`; {}", excerpt(word), suggestion(word, MOTORS)))
}

fn number(word: &str, least: f64, most: f64) -> Result<f64, String> {
    let within = word.parse().ok().filter(|number| (least..=most).contains(number));
    within.ok_or_else(|| format!("`{}` is no number from {least} to {most}", excerpt(word)))
}

impl Emulator {
    /// Returns what to print.
    pub fn obey(&mut self, line: &str) -> Result<String, String> {
        let mut words = line.split_whitespace();
        let (verb, rest) = (words.next().unwrap_or_default().to_lowercase(), words.collect::<Vec<_>>());
        match (verb.as_str(), &rest[..]) {
            ("mute", [name]) => self.servos[joint(name)?].faults.is_mute = true,
            ("corrupt", [count]) => self.garbles_one_in = Some(number(count, 1.0, 1e6)? as u64),
            ("unplug", []) => self.wire = None,
            ("heat", [name, celsius]) => {
                self.servos[joint(name)?].faults.celsius = Some(number(celsius, 0.0, 150.0)? as u8)
            }
            ("volts", [volts]) => {
                let volts = number(volts, 0.0, 25.0)?;
                self.servos.iter_mut().for_each(|servo| servo.faults.volts = Some(volts));
            }
            ("overload", [name]) => self.servos[joint(name)?].faults.is_overloaded = true,
            ("reboot", [name]) => self.servos[joint(name)?].power_on(),
            ("jam", [name]) => self.lay_hand_on(joint(name)?, 0.0),
            ("turn", [name, degrees]) => {
                self.lay_hand_on(joint(name)?, number(degrees, -180.0, 180.0)?.to_radians())
            }
            ("lead", [a, b, c, d, e, grip, seconds @ ..]) if seconds.len() < 2 => {
                let seconds = seconds.first().map_or(Ok(LEADING_S), |word| number(word, 0.0, 600.0))?;
                self.lead([a, b, c, d, e, grip].map(|word| *word), seconds)?
            }
            ("report", [name, count]) => {
                self.servos[joint(name)?].faults.reported_count = Some(number(count, 0.0, 4095.0)? as i32);
                self.lay_hand_on(joint(name)?, 0.0);
            }
            ("write", [name, address, word]) => {
                let (address, word) = (number(address, 0.0, 255.0)?, number(word, 0.0, 65535.0)?);
                self.servos[joint(name)?].write(address as usize, &(word as u16).to_le_bytes());
            }
            ("ping", [name]) => {
                let reply = protocol::reply(&self.servos[joint(name)?], &[]).unwrap_or_default();
                self.wire.iter_mut().for_each(|wire| wire.send(&reply));
            }
            ("snatch", []) => self.body.snatch()?,
            ("put", [id, x, y, z, yaw @ ..]) if yaw.len() < 2 => {
                let middle = Point::new(number(x, -9.0, 9.0)?, number(y, -9.0, 9.0)?, number(z, -1.0, 1.0)?);
                self.body.put(id, middle, yaw.first().map(|yaw| number(yaw, -7.0, 7.0)).transpose()?)?
            }
            ("freeze", [] | [_]) => {
                let (webcam, solids) = (self.webcam(rest.first())?, self.body.solids());
                self.webcams[webcam].frozen = Some(self.webcams[webcam].expose(solids));
            }
            ("bump", [] | [_]) => {
                let webcam = self.webcam(rest.first())?;
                self.webcams[webcam].bump_rad += BUMP_DEG.to_radians();
            }
            ("mend", []) => self.mend()?,
            ("sent", []) => {
                let goals = self.servos.iter_mut().map(|servo| servo.sent.drain(..).collect::<Value>());
                return Ok(json!({ "sent": goals.collect::<Value>() }).to_string());
            }
            ("where", []) => return Ok(self.truth().to_string()),
            _ => {
                let names = ORDERS.map(|(usage, _)| usage.split(' ').next().unwrap_or_default());
                let usage = names
                    .iter()
                    .position(|name| *name == verb)
                    .map(|order| format!("use {}", ORDERS[order].0));
                return Err(usage.unwrap_or_else(|| {
                    format!("there is no fault `{}`; {}", excerpt(&verb), suggestion(&verb, names))
                }));
            }
        }
        Ok(format!("ok: {}", line.trim()))
    }

    /// With no name, the first.
    fn webcam(&self, name: Option<&&str>) -> Result<usize, String> {
        let (Some(name), mut names) = (name, self.webcams.iter().map(|webcam| webcam.name)) else {
            return Ok(0);
        };
        let advice = suggestion(name, names.clone());
        names
            .position(|known| known == *name)
            .ok_or_else(|| format!("there is no camera `{}`; {advice}", excerpt(name)))
    }

    fn lay_hand_on(&mut self, joint: usize, turn: f64) {
        self.servos[joint].faults.hand = Some(Hand::holding(self.body.angle(joint) + turn));
    }

    fn lead(&mut self, words: [&str; 6], seconds: f64) -> Result<(), String> {
        let angle = |(joint, servo): (usize, &Servo)| {
            if joint == JAW {
                return Ok(number(words[joint], 0.0, 1.0)? * servo.travel());
            }
            let end = (servo.travel() / 2.0).to_degrees().floor();
            number(words[joint], -end, end)
                .map(f64::to_radians)
                .map_err(|why| format!("{}: {why}", MOTORS[joint]))
        };
        let angles = self.servos.iter().enumerate().map(angle).collect::<Result<Vec<f64>, String>>()?;
        for (joint, (servo, to)) in self.servos.iter_mut().zip(angles).enumerate() {
            let from = servo.faults.hand.map_or(self.body.angle(joint), |hand| hand.angle());
            servo.faults.hand = Some(Hand::carrying(from, to, seconds));
        }
        Ok(())
    }

    fn mend(&mut self) -> Result<(), String> {
        self.servos.iter_mut().for_each(|servo| servo.faults = Faults::default());
        self.garbles_one_in = None;
        self.webcams.iter_mut().for_each(|webcam| (webcam.frozen, webcam.bump_rad) = (None, 0.0));
        if self.wire.is_none() {
            self.wire = Some(Wire::plug(&self.port).map_err(|error| error.to_string())?);
        }
        Ok(())
    }

    fn truth(&self) -> Value {
        let each = |of: fn(&Servo) -> Value| self.servos.iter().map(of).collect::<Value>();
        let place = |point: Point| json!([point.x, point.y, point.z].map(|metres| round(metres, 4)));
        json!({
            "seconds": round(self.ticks as f64 * crate::TICK_S, 3),
            "angles": self.angles().map(|angle| round(angle, 4)),
            "positions": each(|servo| servo.position().into()),
            "goals": each(|servo| servo.goal().into()),
            "torque": each(|servo| servo.has_torque().into()),
            "approaches": each(|servo| servo.approach().into()),
            "torque_limits": each(|servo| servo.torque_limit().into()),
            "goal_writes": each(|servo| servo.goal_writes.into()),
            "widest_steps": each(|servo| servo.widest_step.into()),
            "garbled": self.garbled,
            "fingertip": place(self.body.fingertip()),
            "held": self.body.held(),
            "objects": self.body.places().map(|(id, middle)| (id.to_owned(), place(middle))).collect::<Map<_, _>>(),
        })
    }
}
