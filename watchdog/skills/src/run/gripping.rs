//! The jaws. An action leaves them pressing only on a thing that the robot knows, since anything else may be a finger.

use phy_hal::{GripperGoal, Setpoint, Tracking};

use super::{Context, RunningSkill};
use crate::primitive::{Expected, Primitive};
use crate::robot::jaws;

/// How far the jaws back off what they should not have pressed on.
const RELIEF_M: f64 = 0.015;

impl RunningSkill {
    pub(super) fn move_gripper(
        &mut self,
        cx: &mut Context<'_>,
        arm: usize,
        goal: GripperGoal,
        expected: &Expected,
    ) -> Result<bool, String> {
        if self.elapsed == 0 {
            self.gripper = cx.state().arms[arm].gripper;
        }
        if cx.write(Setpoint::Gripper { arm, goal })? == Tracking::Pending {
            return Ok(false);
        }
        let (gripper, jaws) = (cx.state().arms[arm].gripper, jaws(&cx.state().arms[arm]));
        let felt = match gripper.is_gripping {
            true => format!("something {:.0} mm wide", gripper.width_m * 1000.0),
            false => "nothing".to_owned(),
        };
        let advice = |advice: &'static str| if cx.robot.is_blind() { advice } else { "" };
        let fits = |id: &str, width_m: f64| {
            let doubt_m = cx.tracker.get(id).map_or(0.0, |track| track.width_doubt_m);
            jaws.fit(width_m) || (jaws.width_m - width_m).abs() < doubt_m
        };
        let kept = match expected {
            Expected::Thing { id, width_m, aside_m, is_handle, .. }
                if gripper.is_gripping && fits(id, *width_m) =>
            {
                Ok((!is_handle).then(|| (id.clone(), *aside_m)))
            }
            Expected::Thing { id, width_m, is_handle, .. } => {
                if !is_handle {
                    cx.tracker.lose(id);
                }
                let width_mm = width_m * 1000.0;
                Err(format!(
                    "{felt} where {id} should be, {width_mm:.0} mm wide{}",
                    advice("; teach its place")
                ))
            }
            // A load that it had already is not let go for being unknown.
            _ if !gripper.is_gripping || self.gripper.is_gripping => return Ok(true),
            _ => match cx.tracker.between(jaws).filter(|_| *expected == Expected::AnyKnown) {
                Some(track) => Ok(Some((track.node.id.clone(), 0.0))),
                None => Err(format!("{felt} that it does not know{}", advice("; teach it first"))),
            },
        };
        match kept {
            Ok(thing) => {
                let is_firm = matches!(expected, Expected::Thing { is_firm: true, .. });
                let goal = if is_firm { GripperGoal::HoldFirmly } else { GripperGoal::Hold };
                cx.write(Setpoint::Gripper { arm, goal })?;
                if let Some((id, aside_m)) = thing {
                    cx.tracker.take_hold(cx.robot.id(), arm, &id, jaws, Some(aside_m));
                    cx.tracker.set_firm(cx.robot.id(), arm, is_firm);
                }
                if let Some(load) = gripper.load {
                    let (width_mm, percent) = (gripper.width_m * 1000.0, load * 100.0);
                    self.outcome.result +=
                        &format!("; the gripper feels {width_mm:.0} mm at {percent:.0}% load");
                }
            }
            Err(what) => {
                let goal = GripperGoal::Width(self.gripper.width_m.max(gripper.width_m + RELIEF_M));
                let why = format!("the gripper closed on {what}. It has opened again");
                self.primitives =
                    [Primitive::Gripper { arm, goal, expected: Expected::Nothing }, Primitive::Fail(why)]
                        .into();
            }
        }
        Ok(true)
    }
}

/// Only closing jaws ever finish. They keep whatever they meet, since an operator holds the key.
pub(super) fn jog(cx: &mut Context<'_>, arm: usize, is_opening: bool) -> Result<bool, String> {
    if !is_opening && cx.tracker.hold(cx.robot.id(), arm).is_some() {
        return Err("the fingers hold something already".to_owned());
    }
    if !is_opening && cx.state().arms[arm].gripper.is_gripping {
        return cx.keep_grip(arm).map(|()| true);
    }
    // Jaws may always leave what they press on, which may be a finger.
    if is_opening && !cx.state().arms[arm].gripper.is_gripping {
        cx.check_fingers(arm, None, cx.robot.arms[arm].model.gripper.opening_m)?;
    }
    match cx.write(Setpoint::Gripper { arm, goal: GripperGoal::Inch { is_opening } })? {
        Tracking::Pending => Ok(false),
        Tracking::Reached => Err("the fingers go no further".to_owned()),
    }
}
