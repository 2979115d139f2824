//! LeRobot's calibration file, read as it is, and the angles that it gives to a servo's counts.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use phy_workspaces::Problem;
use phy_workspaces::text::{self, json, line_at};
use serde::Deserialize;

use super::folder::entries;
use super::model::DESIGN_RANGES;
use super::{GRIPPER, MOTORS};

pub(super) const MAX_COUNT: i32 = 4095;
/// LeRobot divides the turn by the greatest count, and the angles must be the same as its own.
pub(super) const RADIANS_PER_COUNT: f64 = TAU / MAX_COUNT as f64;
const WRIST_ROLL: usize = 4;
/// A printed arm's stops lie a little past those of the design, and a sweep by hand may fall a little short. A range
/// that is short at one end shifts the zero by half as much.
const TRAVEL_SLACK_DEG: [f64; 2] = [-30.0, 45.0];
/// The gripper's zero is its closed end, so a short sweep only keeps it from opening wide.
const GRIPPER_TRAVEL_DEG: [f64; 2] = [55.0, 165.0];
/// A joint that is swept across the place where its count wraps is recorded to within this of it.
const SEAM: i32 = 10;

/// LeRobot does not sweep `wrist_roll`, whose zero is how it was held. This is where the arm's geometry has it.
pub const WRIST_ZERO: &str = "with the hand level, the moving jaw is straight above the fixed one";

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
            ];
            rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(problem(rule)))?;
            impossible_range(joint, motor)
                .map_or(Ok(()), |(cause, remedy)| Err(problem(&cause).remedy(remedy)))?;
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

/// Why no such joint has this range, and the remedy.
pub(super) fn impossible_range(
    joint: usize,
    Motor { range_min, range_max, .. }: Motor,
) -> Option<(String, &'static str)> {
    let [least, most] = DESIGN_RANGES.get(joint).map_or(GRIPPER_TRAVEL_DEG, |[min, max]| {
        TRAVEL_SLACK_DEG.map(|slack| (max - min).to_degrees() + slack)
    });
    let travel = ((f64::from(range_max) - f64::from(range_min)) * RADIANS_PER_COUNT).to_degrees();
    let is_at_seam = joint != WRIST_ROLL && (range_min < SEAM || range_max > MAX_COUNT - SEAM);
    let (cause, remedy) = if is_at_seam || travel < 0.0 {
        (
            "runs over the place where its count wraps".to_owned(),
            "run `lerobot-calibrate` again, with this joint in the middle of its travel when you first press Enter",
        )
    } else if travel < least {
        (
            format!("is {travel:.0}°, and this joint turns at least {least:.0}°"),
            "run `lerobot-calibrate` again, and move this joint from end to end",
        )
    } else if travel > most {
        (
            format!("is {travel:.0}°, and this joint turns at most {most:.0}°"),
            "check that this servo has the right id and that its horn is tight, and run `lerobot-calibrate` again",
        )
    } else {
        return None;
    };
    Some((format!("its range, {range_min} to {range_max}, {cause}"), remedy))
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
        let joints = (1..).zip(&MOTORS[..GRIPPER]).map(|(id, name)| match *name {
            "wrist_roll" => entry(name, [id, 0, -900, 0, 4095]),
            _ => entry(name, [id, 0, -900, 800, 3200]),
        });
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

    #[test]
    fn a_range_that_no_such_joint_has_is_refused_and_those_of_real_arms_are_not() {
        let judge = |joint, range_min, range_max| {
            impossible_range(joint, Motor { range_min, range_max, ..Motor::default() })
                .map(|(cause, _)| cause)
        };
        // The least and the most travel in calibrations that owners have published.
        let travels = [[2394, 2711], [2182, 2491], [2179, 2235], [2072, 2570], [3843, 4095], [757, 1514]];
        for (joint, [least, most]) in travels.into_iter().enumerate() {
            for travel in [least, most] {
                assert_eq!(judge(joint, 2047 - travel / 2, 2048 + travel / 2), None);
            }
            assert!(judge(joint, 1800, 2300).unwrap().contains("at least"));
            assert!(judge(joint, 3000, 1000).unwrap().contains("wraps"));
            if joint != WRIST_ROLL {
                assert!(judge(joint, 300, 3800).unwrap().contains("at most"));
                assert!(judge(joint, 3, 4094).unwrap().contains("wraps"));
                assert!(judge(joint, 4095 - most, 4095).unwrap().contains("wraps"));
            }
        }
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
