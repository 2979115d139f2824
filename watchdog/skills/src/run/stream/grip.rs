//! One gripper in a stream. It keeps what it closes on, and opens only where there is room.

use phy_hal::{GripperGoal, GripperState, Setpoint};
use phy_motion::Arm;

use crate::run::Context;

/// A gripper that holds something lets go once it is told to be this share wider than it is.
const RELEASE: f64 = 0.02;
/// Fingers that are this near to their goal have arrived.
const ARRIVED_M: f64 = 0.002;

/// What one gripper has been told, and whether it keeps what it presses on.
#[derive(Clone, Copy, Default)]
pub(super) struct Grip {
    pub goal: Option<GripperGoal>,
    is_kept: bool,
}

impl Grip {
    /// The width that the fingers have or that they head for, whichever is more.
    pub fn widest_m(self, arm: &Arm, gripper: GripperState) -> f64 {
        goal_width_m(arm, self.goal.unwrap_or(GripperGoal::Travel(gripper.commanded))).max(gripper.width_m)
    }

    /// Whether the fingers may go on for a tick, in which the arm goes to `positions` or stays.
    pub fn check(self, cx: &Context<'_>, arm: usize, positions: Option<&[f64]>) -> Result<(), String> {
        let (model, gripper) = (&cx.robot.arms[arm], cx.state().arms[arm].gripper);
        match self.goal.filter(|goal| widens(model, *goal, gripper)) {
            Some(goal) => cx.check_fingers(arm, positions, goal_width_m(model, goal)),
            None => Ok(()),
        }
    }

    /// Gives up its goal. What it holds is kept, and fingers that hold nothing open no further.
    pub fn hold(&mut self, arm: &Arm, gripper: GripperState) {
        let (Some(goal), told) = (self.goal, GripperGoal::Travel(gripper.commanded)) else { return };
        self.goal = match gripper.is_gripping {
            // A grip that has only just begun is still to be kept.
            true => (!self.is_kept && !lets_go(goal, gripper)).then_some(goal),
            false if widens(arm, told, gripper) => Some(GripperGoal::Travel(gripper.travel)),
            false => Some(told),
        };
    }

    pub fn write(&mut self, cx: &mut Context<'_>, arm: usize) -> Result<(), String> {
        let (Some(goal), gripper) = (self.goal, cx.state().arms[arm].gripper) else { return Ok(()) };
        let keeps = gripper.is_gripping && !lets_go(goal, gripper);
        match (std::mem::replace(&mut self.is_kept, keeps), keeps) {
            (false, true) => cx.keep_grip(arm),
            (true, true) => Ok(()),
            (_, false) => cx.write(Setpoint::Gripper { arm, goal }).map(drop),
        }
    }
}

/// Where a stream's goal takes fingers that meet nothing.
pub(super) fn goal_width_m(arm: &Arm, goal: GripperGoal) -> f64 {
    let width_m = match goal {
        GripperGoal::Width(width_m) => width_m,
        GripperGoal::Travel(share) | GripperGoal::Follow(share) => arm.width_at(share),
        _ => 0.0,
    };
    width_m.min(arm.model.gripper.opening_m)
}

fn widens(arm: &Arm, goal: GripperGoal, gripper: GripperState) -> bool {
    goal_width_m(arm, goal) > gripper.width_m + ARRIVED_M
}

fn lets_go(goal: GripperGoal, gripper: GripperState) -> bool {
    match goal {
        GripperGoal::Follow(share) => share > gripper.travel + RELEASE,
        goal => matches!(goal, GripperGoal::Width(_)),
    }
}
