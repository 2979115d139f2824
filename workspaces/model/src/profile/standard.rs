//! The actions that most robots have. A robot offers one by putting its schema in its profile.

use std::sync::LazyLock;

use super::ParameterKind::{Choice, Number};
use super::{ActionEffect as Effect, ActionSpec, Moves, Precondition as Needs, Role, Tool};
use crate::state::State;

/// Two level hands fit on a thing that is this tall.
pub const LEAST_HANDED_M: f64 = 0.089;

const OBJECT: &str = "object";
const SOURCE: &str = "source";
const TARGET: &str = "target";
const VOLUME: &str = "volume_ml";

pub const DAB: &str = "dab";
/// What clings to a pipette's tip that is dipped and not wiped.
pub const DAB_ML: f64 = 0.0005;
/// The parameter by which a grasp is asked to press harder, and its value for that.
pub const FIRM_GRIP: (&str, &str) = ("grip", "firm");
/// The parameters that name places for a walk to keep clear of, where there is another way.
pub const AVOID: [&str; 2] = ["avoid", "avoid_too"];

impl ActionSpec {
    /// It moves `volume_ml` from `source` to `target`.
    fn transferring(self) -> Self {
        self.needing(Needs::LabelRead(SOURCE.into()))
            .needing(Needs::Contains { vessel: SOURCE.into(), ml: VOLUME.into() })
            .needing(Needs::HasRoom { vessel: TARGET.into(), ml: VOLUME.into() })
            .causing(Effect::Transfer { from: SOURCE.into(), to: TARGET.into(), ml: VOLUME.into() })
    }
}

/// Those for which the planner has methods.
pub(super) static PLANNED: LazyLock<Vec<ActionSpec>> =
    LazyLock::new(|| [vec![navigate_to()], carrying(), laboratory()].concat());

pub fn all() -> Vec<ActionSpec> {
    [PLANNED.clone(), vec![pick_up(), put_down()]].concat()
}

/// Those of a robot that fetches things, hands them over, pours and works doors.
pub fn carrying() -> Vec<ActionSpec> {
    let slide = |name, description, to| {
        ActionSpec::new(name, description)
            .with_ref(TARGET, Role::Changed)
            .with_optional("share", Number { min: 0.0, max: 1.0 })
            .needing(Needs::FreeHandForDoor(TARGET.into()))
            .causing(Effect::Slide { door: TARGET.into(), to })
    };
    vec![
        ActionSpec::new("scan", "Look something over and read its labels").with_ref(TARGET, Role::Named),
        ActionSpec::new("stow", "Draw the empty hands back to their resting places"),
        pick().with_optional("from", Choice { of: vec!["above".into(), "side".into()] }),
        place().with_optional("yaw", Number { min: -7.0, max: 7.0 }),
        ActionSpec::new("stand_up", "Stand a fallen object upright, about where it lies")
            .with_ref(OBJECT, Role::Lifted)
            .causing(Effect::StandUp(OBJECT.into())),
        ActionSpec::new("pour", "Tilt a vessel that was picked from the side over another")
            .with_ref(SOURCE, Role::Carried)
            .with_ref(TARGET, Role::Changed)
            .with(VOLUME, Number { min: 1.0, max: 10_000.0 })
            .transferring(),
        ActionSpec::new("offer", "Hold an object out, with its middle at a point")
            .with_ref(OBJECT, Role::Carried)
            .moving(Moves::Tool)
            .causing(Effect::HoldOut(OBJECT.into())),
        ActionSpec::new("receive", "Grasp an object that another robot holds out")
            .with_ref(OBJECT, Role::Lifted)
            .needing(Needs::HeldByAnother(OBJECT.into()))
            .causing(Effect::Grasp(OBJECT.into())),
        ActionSpec::new("release", "Let go of an object that another robot has grasped")
            .with_ref(OBJECT, Role::Carried)
            .needing(Needs::HeldByAnother(OBJECT.into()))
            .causing(Effect::Release(OBJECT.into())),
        slide("open", "Open a door or a drawer by its handle, fully or by a share", State::Open),
        slide("close", "Close a door or a drawer by its handle, fully or to a share", State::Closed),
    ]
}

/// Those of a robot that works with a pipette and a pH probe.
pub fn laboratory() -> Vec<ActionSpec> {
    vec![
        ActionSpec::new("dispense", "Move liquid between vessels in one stroke of the held pipette")
            .with_ref(SOURCE, Role::Changed)
            .with_ref(TARGET, Role::Changed)
            .with(VOLUME, Number { min: 0.005, max: 5.0 })
            .needing(Needs::HoldingTool(Tool::Pipette))
            .transferring(),
        ActionSpec::new(DAB, "Carry less than a stroke on the pipette's wet tip, 0.0005 mL a trip")
            .with_ref(SOURCE, Role::Changed)
            .with_ref(TARGET, Role::Changed)
            .with(VOLUME, Number { min: DAB_ML, max: 0.0045 })
            .needing(Needs::HoldingTool(Tool::Pipette))
            .needing(Needs::NotEmpty(TARGET.into()))
            .transferring(),
        ActionSpec::new("mix", "Mix a vessel with the held pipette")
            .with_ref(TARGET, Role::Changed)
            .needing(Needs::HoldingTool(Tool::Pipette))
            .needing(Needs::Vessel(TARGET.into()))
            .causing(Effect::Mix(TARGET.into())),
        ActionSpec::new("measure_ph", "Dip the held probe and wait for a steady reading")
            .with_ref(TARGET, Role::Reached)
            .needing(Needs::HoldingTool(Tool::PhProbe))
            .needing(Needs::NotEmpty(TARGET.into()))
            .needing(Needs::Mixed(TARGET.into())),
    ]
}

pub fn navigate_to() -> ActionSpec {
    ActionSpec::new("navigate_to", "Walk to a place, round furniture and other robots")
        .moving(Moves::Base)
        .with_optional("yaw", Number { min: -7.0, max: 7.0 })
        .causing(Effect::Navigate)
}

pub fn pick() -> ActionSpec {
    ActionSpec::new("pick", "Grasp an object and lift it")
        .with_ref(OBJECT, Role::Lifted)
        .causing(Effect::Grasp(OBJECT.into()))
}

pub fn place() -> ActionSpec {
    ActionSpec::new("place", "Put a held object down with its middle at a point")
        .with_ref(OBJECT, Role::Carried)
        .moving(Moves::Tool)
        .causing(Effect::PutDown(OBJECT.into()))
}

/// PhyAgentOS's name for `pick`.
pub fn pick_up() -> ActionSpec {
    ActionSpec::new("pick_up", "Grasp an object and lift it")
        .with_ref(TARGET, Role::Lifted)
        .causing(Effect::Grasp(TARGET.into()))
}

/// PhyAgentOS's way to put something down, at a spot of the robot's choice.
pub fn put_down() -> ActionSpec {
    ActionSpec::new("put_down", "Put a held object down, on the table or beside it")
        .with_ref(TARGET, Role::Carried)
        .with_optional("location", Choice { of: vec!["table".into(), "floor".into()] })
        .causing(Effect::Release(TARGET.into()))
}
