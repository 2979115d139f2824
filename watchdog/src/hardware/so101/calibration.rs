//! LeRobot's calibration file, read as it is, and the angles that it gives to a servo's counts.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use phy_workspaces::Problem;
use phy_workspaces::text::{self, json, line_at};
use serde::Deserialize;

use super::port::entries;
use super::{GRIPPER, MOTORS};

pub(super) const MAX_COUNT: i32 = 4095;
/// LeRobot divides the turn by the greatest count, and the angles must be the same as its own.
pub(super) const RADIANS_PER_COUNT: f64 = TAU / MAX_COUNT as f64;

/// One motor's entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Motor {
    pub id: u8,
    pub drive_mode: u8,
    /// The servo subtracts it by itself.
    pub homing_offset: i32,
    pub range_min: i32,
    pub range_max: i32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Calibration(pub [Motor; 6]);

impl Calibration {
    pub fn read(path: &Path) -> Result<Option<Self>, Problem> {
        text::read(path)?.map(|text| Self::parse(&text).map_err(|problem| problem.in_file(path))).transpose()
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let (file, mut motors) = (json::parse(&text::unfenced(text, "json")?)?, [Motor::default(); 6]);
        for (joint, name) in MOTORS.into_iter().enumerate() {
            let problem = |cause: &str| {
                let line = line_at(text, text.find(&format!("\"{name}\"")).unwrap_or(0));
                Problem::new(format!("{name}: {cause}"))
                    .at_line(line)
                    .remedy("calibrate the arm again with `lerobot-calibrate`")
            };
            let entry =
                file.as_object().into_iter().flatten().find(|(key, _)| key.eq_ignore_ascii_case(name));
            let (_, entry) = entry.ok_or_else(|| problem("this motor is missing"))?;
            let motor =
                Motor::deserialize(entry).map_err(|error| problem(&text::excerpt(&error.to_string())))?;
            let rules = [
                (
                    motor.id < 254 && motors[..joint].iter().all(|other| other.id != motor.id),
                    "its id must be 0 to 253, and its own",
                ),
                (motor.drive_mode <= 1, "its drive_mode must be 0 or 1"),
                ((-2047..=2047).contains(&motor.homing_offset), "its homing_offset must be -2047 to 2047"),
                (motor.range_min >= 0 && motor.range_max <= MAX_COUNT, "its range must be within 0 to 4095"),
                (
                    motor.range_max.saturating_sub(motor.range_min) >= 200,
                    "its range is too short, so it was not moved from end to end",
                ),
            ];
            rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(problem(rule)))?;
            motors[joint] = motor;
        }
        Ok(Self(motors))
    }

    /// The count at angle zero, and the way in which counts run. As in LeRobot, only the gripper heeds `drive_mode`.
    fn zero(&self, joint: usize) -> (f64, f64) {
        match self.0[joint] {
            Motor { range_min, range_max, .. } if joint != GRIPPER => {
                (f64::from(range_min + range_max) / 2.0, 1.0)
            }
            Motor { drive_mode: 0, range_min, .. } => (range_min.into(), 1.0),
            Motor { range_max, .. } => (range_max.into(), -1.0),
        }
    }

    /// From the middle of a joint's range, or from the closed gripper.
    pub fn angle(&self, joint: usize, count: i32) -> f64 {
        let (zero, way) = self.zero(joint);
        (f64::from(count) - zero) * way * RADIANS_PER_COUNT
    }

    pub fn count(&self, joint: usize, angle: f64) -> i32 {
        let (zero, way) = self.zero(joint);
        self.within_range(joint, (zero + angle * way / RADIANS_PER_COUNT).round() as i32)
    }

    pub fn within_range(&self, joint: usize, count: i32) -> i32 {
        count.clamp(self.0[joint].range_min, self.0[joint].range_max)
    }

    /// From one end to the other, in radians.
    pub fn travel(&self, joint: usize) -> f64 {
        f64::from(self.0[joint].range_max - self.0[joint].range_min) * RADIANS_PER_COUNT
    }
}

/// The calibrations of follower arms that LeRobot keeps for this user.
pub fn likely_calibrations() -> Vec<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from);
    let hub = variable("HF_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache/huggingface")));
    let home = variable("HF_LEROBOT_HOME").or_else(|| Some(hub?.join("lerobot")));
    let root = variable("HF_LEROBOT_CALIBRATION").or_else(|| Some(home?.join("calibration")));
    let folders = root
        .iter()
        .flat_map(|root| ["so_follower", "so101_follower"].map(|name| root.join("robots").join(name)));
    folders
        .flat_map(entries)
        .filter(|file| file.extension().is_some_and(|extension| extension == "json"))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn file(gripper: [i64; 5]) -> String {
        let entry = |name: &str, [id, mode, offset, min, max]: [i64; 5]| {
            format!(
                r#""{name}": {{"id": {id}, "drive_mode": {mode}, "homing_offset": {offset}, "range_min": {min}, "range_max": {max}}}"#
            )
        };
        let joints = (1..).zip(&MOTORS[..GRIPPER]).map(|(id, name)| entry(name, [id, 0, -900, 1000, 3000]));
        format!("{{\n{}\n}}", joints.chain([entry("gripper", gripper)]).collect::<Vec<_>>().join(",\n"))
    }

    #[test]
    fn angles_are_lerobots_and_the_offset_is_not_taken_off_twice() {
        let calibration = Calibration::parse(&file([6, 1, 0, 2000, 3400])).unwrap();
        assert!((calibration.angle(0, 2500).to_degrees() - 500.0 * 360.0 / 4095.0).abs() < 1e-9);
        assert_eq!((calibration.angle(GRIPPER, 3400), calibration.count(GRIPPER, 9.0)), (0.0, 2000));
    }

    #[test]
    fn an_error_names_the_motor_and_its_line() {
        let problem = Calibration::parse(&file([5, 0, 0, 2000, 3400])).unwrap_err();
        assert_eq!(
            (problem.line, problem.cause.as_str()),
            (Some(7), "gripper: its id must be 0 to 253, and its own")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_goal_leaves_the_servos_turn(
            numbers in prop::array::uniform3(prop_oneof![-100..4200i64, Just(i32::MIN.into()), any::<i64>()]),
            angle in any::<f64>(),
        ) {
            if let Ok(calibration) = Calibration::parse(&file([6, 0, numbers[0] / 3, numbers[1], numbers[2]])) {
                prop_assert!((0..=MAX_COUNT).contains(&calibration.count(GRIPPER, angle)));
            }
        }
    }
}
