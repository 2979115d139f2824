//! From a command to a motion plan. Skills steer by what is believed, and the world decides what happens.

mod aiming;
mod beside;
mod builder;
mod desktop;
mod doors;
mod handing;
mod jogging;
mod laboratory;
mod looking;
mod picking;
mod placing;
mod postures;
mod pouring;
mod standing;
mod travel;
mod walking;

use std::sync::Arc;

use phy_hal::{BodyState, Occupancy};
use phy_model::profile::standard::{AVOID, DAB, FIRM_GRIP};
use phy_model::profile::{Approach, CONFIRM, Command, GO_TO, PARK, STOP_TEST, jog};
use phy_perception::{Gaze, Tracker};

use self::builder::Builder;
use self::looking::LOOKING_S;
use crate::primitive::{MotionPlan, Primitive};
use crate::robot::Robot;

/// All that planning may know, copied so that it can go to another thread.
pub(crate) struct PlanningProblem {
    pub robots: Arc<[Robot]>,
    pub states: Vec<BodyState>,
    pub tracker: Tracker,
    pub cell: Vec<Occupancy>,
    pub seconds: f64,
    pub tick_s: f64,
    pub is_speed_reduced: bool,
    /// Its cameras cannot look past its arms.
    pub reads_pictures: bool,
}

pub(crate) enum PlanError {
    Refused(String),
    /// The way crosses what this robot has reserved or has just moved into, so it is planned again later.
    Occupied(String),
}

/// Whether a command has no path to find, so that it is planned on the control thread.
pub(crate) fn is_quick(command: &Command, reads_pictures: bool) -> bool {
    match command.action_type() {
        "scan" | CONFIRM => !reads_pictures,
        other => ["wait", "observe", jog::ACTION].contains(&other),
    }
}

impl PlanningProblem {
    pub fn plan(
        &self,
        robot: usize,
        command: &Command,
        is_called_off: &dyn Fn() -> bool,
    ) -> Result<MotionPlan, PlanError> {
        let mut builder = Builder::new(self, robot, is_called_off);
        let result = skill(&mut builder, command).map_err(PlanError::Refused)?;
        builder.finish(result)
    }
}

/// Adds a command's primitives, and gives the result to report if all go well.
fn skill(plan: &mut Builder<'_>, command: &Command) -> Result<String, String> {
    let missing = |name: &str| format!("`{name}` is missing");
    let word = |name| command.word(name).ok_or_else(|| missing(name));
    let number = |name| command.number(name).ok_or_else(|| missing(name));
    let point = || command.point().ok_or_else(|| missing("x"));
    plan.grips_firmly = command.word(FIRM_GRIP.0) == Some(FIRM_GRIP.1);
    match command.action_type() {
        "wait" => {
            let seconds = number("seconds")?;
            plan.extend((seconds > 0.0).then_some(Primitive::Pause { seconds }));
            Ok(format!("Waited {seconds} s"))
        }
        "observe" if plan.robot.is_blind() => {
            plan.extend([Primitive::Pause { seconds: 0.0 }]);
            Ok("Read its joints".to_owned())
        }
        "observe" if plan.robot.is_taught() => {
            plan.extend([Primitive::TryLook(Gaze::AllRound)]);
            Ok("Looked at the table".to_owned())
        }
        "observe" => {
            plan.extend([Primitive::Pause { seconds: LOOKING_S }, Primitive::Look(Gaze::AllRound)]);
            Ok("Looked around".to_owned())
        }
        "scan" if plan.robot.is_taught() => plan.scan_from_afar(word("target")?),
        "scan" => plan.scan(word("target")?),
        CONFIRM => plan.confirm(word("object")?, word("support")?),
        "navigate_to" => {
            let avoided = AVOID.iter().filter_map(|name| Some(command.pose(name)?.point()));
            plan.navigate_to(point()?, command.number("yaw"), avoided.collect())
        }
        "semantic_navigate" | "target_navigation" => plan.approach(command),
        "move_to" => plan.move_to(point()?, command.word("arm")),
        "move_joints" => plan.move_joints(command),
        GO_TO => plan.go_to(word("target")?),
        "gripper" => plan.set_gripper(number("percent")? / 100.0),
        PARK => plan.park(),
        STOP_TEST => plan.stop_test(),
        jog::ACTION => plan.jog(&jog::Jog::of(command).ok_or_else(|| missing("axis"))?),
        "stow" => plan.stow_empty_hands(),
        "pick" => {
            let approach = |from| if from == "side" { Approach::Level } else { Approach::Down };
            plan.pick(word("object")?, command.word("from").map(approach), command.word("arm"))
        }
        "stand_up" => plan.stand_up(word("object")?),
        "pour" => plan.pour(word("source")?, word("target")?, number("volume_ml")?),
        "place" => plan.place(word("object")?, point()?, command.number("yaw")),
        "offer" => plan.offer(word("object")?, point()?),
        "receive" => plan.receive(word("object")?),
        "release" => plan.release(word("object")?),
        "open" => plan.move_door(word("target")?, command.number("share").unwrap_or(1.0)),
        "close" => plan.move_door(word("target")?, command.number("share").unwrap_or(0.0)),
        "dispense" => plan.dispense(word("source")?, word("target")?, number("volume_ml")?),
        DAB => plan.dab(word("source")?, word("target")?, number("volume_ml")?),
        "mix" => plan.mix(word("target")?),
        "measure_ph" => plan.measure_ph(word("target")?),
        "pick_up" => plan.pick(word("target")?, None, None),
        "put_down" => plan.put_down(word("target")?, command.word("location") != Some("floor")),
        "put_beside" => plan.put_beside(word("target")?, word("other")?),
        "push" => plan.push(word("target")?, command.word("direction").unwrap_or("forward")),
        "point_to" => plan.point_to(word("target")?),
        "nod_head" => plan.gesture(true),
        "shake_head" => plan.gesture(false),
        other => Err(format!("there is no skill `{other}`")),
    }
}
