//! The forms that a stream's rows may have, and where a row sends each arm.

use phy_hal::target::{ActionSpace, Fault, Limit, Stream};
use phy_hal::{ArmState, GripperGoal};
use phy_model::geometry::Point;
use phy_model::robot::{Joint, Joints};
use phy_model::spatial::{Pose3, Quat, Vec3};
use phy_model::stream::USUAL_HZ;
use phy_motion::Arm;

use crate::robot::Robot;

const SHIFT_HZ: f64 = 25.0;
const MAX_HZ: f64 = 100.0;
/// The most that one row may move the tool along an axis, and turn it about one.
const POSE_STEP_M: f64 = 0.05;
const POSE_STEP_RAD: f64 = 0.25;
/// A joint's goal that is further than this from the one before is no motion, but a jump.
const JUMP_RAD: f64 = 0.5;
const JUMP_M: f64 = 0.1;
/// A gripper may be told to press this far past its ends, as it is when it grips. Policies miss an end to either side.
const OVERTRAVEL: f64 = 0.1;
const GRIPPER: &str = "gripper";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The tool's shift, with its pitch kept.
    Shift,
    Joints,
    /// The tool's shift and turn.
    Pose,
}

/// Rows of one kind, for a robot's first arms.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    kind: Kind,
    arms: usize,
}

/// Where a row sends one arm. With no goal, its gripper goes on as it was told before.
#[derive(Clone)]
pub(super) struct ArmGoal {
    pub joints: Joints,
    pub gripper: Option<GripperGoal>,
}

pub(crate) fn has_gripper(arm: &Arm) -> bool {
    arm.model.gripper.opening_m > 0.0
}

/// The same layout for a state as for an action: the joints, and then the gripper's share of its travel.
pub(crate) fn joint_row(arm: &Arm, joints: &[f64], travel: f64) -> Vec<f64> {
    joints.iter().copied().chain(has_gripper(arm).then_some(travel.clamp(0.0, 1.0))).collect()
}

/// What an arm has been told. A gripper that holds something is taken to be told to close.
pub(crate) fn commanded_row(arm: &Arm, joints: &[f64], state: &ArmState) -> Vec<f64> {
    joint_row(arm, joints, if state.gripper.is_gripping { 0.0 } else { state.gripper.commanded })
}

impl Form {
    /// An operator's rows.
    pub(super) const LEADER: Self = Self { kind: Kind::Joints, arms: 1 };

    /// The first is for a stream that names none. A tool can be moved only where the links' lengths are known.
    pub fn all(robot: &Robot) -> Vec<Self> {
        let has_tools = robot.arms.iter().all(|arm| arm.length_m() > 0.0 && has_gripper(arm));
        let mut forms = Vec::from_iter(has_tools.then_some(Self { kind: Kind::Shift, arms: 1 }));
        for kind in [Kind::Joints].into_iter().chain(has_tools.then_some(Kind::Pose)) {
            forms.push(Self { kind, arms: 1 });
            forms.extend((robot.arms.len() > 1).then_some(Self { kind, arms: robot.arms.len() }));
        }
        forms.retain(|_| !robot.arms.is_empty());
        forms
    }

    /// The form that a stream asks for, with its rate.
    pub fn of(robot: &Robot, tick_s: f64, stream: &Stream) -> Result<(Self, f64), String> {
        let forms = Self::all(robot);
        let spaces = Vec::from_iter(forms.iter().map(|form| form.space(robot, tick_s)));
        let (index, control_hz) = stream.choose(&spaces)?;
        Ok((forms[index], control_hz))
    }

    pub fn space(self, robot: &Robot, tick_s: f64) -> ActionSpace {
        let mut space = match self.kind {
            Kind::Shift => return shift_space(robot),
            Kind::Joints => ActionSpace::new(ActionSpace::JOINT_POSITION, USUAL_HZ),
            Kind::Pose => ActionSpace::new("delta_eef_pose_gripper", USUAL_HZ),
        };
        space.rates_hz = Some([1.0, (1.0 / tick_s).round().min(MAX_HZ)]);
        for arm in &robot.arms[..self.arms] {
            let name = |own: &str| match self.arms {
                1 => own.to_owned(),
                _ => format!("{}.{own}", arm.model.name),
            };
            if self.kind == Kind::Joints {
                for joint in arm.model.chain.joints() {
                    space = space.with_position(&name(&joint.name), joint.range());
                }
                space = if has_gripper(arm) {
                    space.with(&name(GRIPPER), -OVERTRAVEL, 1.0 + OVERTRAVEL)
                } else {
                    space
                };
            } else {
                let shifts = ActionSpace::TRANSLATION.map(|axis| (axis, POSE_STEP_M));
                let turns = ActionSpace::ROTATION.map(|axis| (axis, POSE_STEP_RAD));
                for (own, most) in shifts.into_iter().chain(turns).chain([(GRIPPER, 1.0)]) {
                    space = space.with(&name(own), -most, most);
                }
            }
        }
        space
    }

    pub(super) fn arms(self) -> usize {
        self.arms
    }

    pub(super) fn is_absolute(self) -> bool {
        self.kind == Kind::Joints
    }

    /// `from` has each arm's joints before the row.
    pub(super) fn resolve(self, robot: &Robot, from: &[Joints], row: &[f64]) -> Result<Vec<ArmGoal>, Fault> {
        let misfit = || Limit::Shape.refusal(format!("{} numbers are no row for this robot", row.len()));
        let mut numbers = row;
        let mut goals = Vec::new();
        for (arm, from) in robot.arms.iter().zip(from).take(self.arms) {
            let width = match self.kind {
                Kind::Shift => 4,
                Kind::Joints => from.len() + usize::from(has_gripper(arm)),
                Kind::Pose => 7,
            };
            let own = numbers.split_off(..width).ok_or_else(misfit)?;
            let goal = match self.kind {
                Kind::Joints => ArmGoal {
                    joints: own[..from.len()].to_vec(),
                    gripper: own.get(from.len()).map(|share| GripperGoal::Follow(*share)),
                },
                _ => ArmGoal { joints: self.reach(arm, from, own)?, gripper: by_sign(arm, own[width - 1]) },
            };
            refuse_jump(arm, from, &goal.joints)?;
            goals.push(goal);
        }
        if numbers.is_empty() { Ok(goals) } else { Err(misfit()) }
    }

    fn reach(self, arm: &Arm, from: &[f64], row: &[f64]) -> Result<Joints, Fault> {
        if row[..row.len() - 1].iter().all(|change| *change == 0.0) {
            return Ok(from.to_vec());
        }
        let tool = arm.model.chain.tool_pose(&arm.model.chain.within_ranges(from));
        let place = tool.translation + Vec3::from_slice(row);
        let joints = if self.kind == Kind::Shift {
            let target = arm.target_at(place.into());
            arm.follow(from, target).or_else(|| arm.solver().from_home(target))
        } else {
            let turned = Quat::from_scaled_axis(Vec3::from_slice(&row[3..])) * tool.rotation;
            arm.follow_pose(from, &Pose3::from_parts(place, turned))
        };
        joints
            .ok_or_else(|| Limit::Reach.refusal(format!("it leads to {}, out of reach", Point::from(place))))
    }
}

fn shift_space(robot: &Robot) -> ActionSpace {
    let step_m = (robot.profile.limits.tool_speed_m_s.unwrap_or(1.0) / 2.0).min(0.5) / SHIFT_HZ;
    let space = ActionSpace::new("delta_eef_position_gripper", SHIFT_HZ);
    let mut space = ActionSpace::TRANSLATION
        .iter()
        .fold(space, |space, name| space.with(name, -step_m, step_m))
        .with(GRIPPER, -1.0, 1.0);
    space.max_translation_m = Some(step_m);
    space
}

fn by_sign(arm: &Arm, gripper: f64) -> Option<GripperGoal> {
    let open = GripperGoal::Width(arm.model.gripper.opening_m);
    (gripper != 0.0).then_some(if gripper > 0.0 { GripperGoal::Close } else { open })
}

fn refuse_jump(arm: &Arm, from: &[f64], to: &[f64]) -> Result<(), Fault> {
    let most = |joint: &Joint| if joint.slides { (JUMP_M, "m") } else { (JUMP_RAD, "rad") };
    let mut steps = arm.model.chain.joints().zip(from.iter().zip(to).map(|(from, to)| (to - from).abs()));
    steps.find(|(joint, step)| step.is_nan() || *step > most(joint).0).map_or(Ok(()), |(joint, step)| {
        let (most, unit) = most(joint);
        Err(Limit::Step.refusal(format!("{} would jump by {step:.2} {unit}, over {most} {unit}", joint.name)))
    })
}
