//! From `[[goals]]` and `[[faults]]` to their checked forms.

use phy_workspaces::Problem;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::state::{self, State};

use super::format::{self, GoalKind};
use super::objects::printed_label;
use super::{ObjectSpec, RobotSpec, resolve};
use phy_workspaces::text::toml::Table;

/// What a ref must be, and how to say so.
pub(super) type Need = (fn(&ObjectSpec) -> bool, &'static str);

const ANYTHING: Need = (|_| true, "an object");
pub(super) const VESSEL: Need = (|object| object.kind.capacity_ml().is_some(), "a vessel");
pub(super) const LOOSE: Need = (|object| object.kind.is_loose(), "a loose object");
const LABELLED: Need = (|object| object.printed.is_some(), "an item with a label");
const CLOSABLE: Need = (|object| object.kind.has_door(), "a cabinet or fixture");
const SUPPORT: Need = (
    |object| object.surface().is_some_and(|surface| !surface.contains),
    "a table, shelf, cabinet, fixture, stand or puck",
);
const CONTAINER: Need = (|object| object.surface().is_some_and(|surface| surface.contains), "a rack or tray");

pub(super) fn find(
    table: Table<'_>,
    key: &str,
    id: &Option<String>,
    objects: &[ObjectSpec],
    need: Need,
) -> Result<usize, Problem> {
    let id = table.required(key, id.as_ref())?;
    let index = resolve(table, key, id, objects.iter().map(|object| object.id.as_str()))?;
    if need.0(&objects[index]) {
        Ok(index)
    } else {
        Err(table.problem(key, format!("`{id}` is not {}", need.1)))
    }
}

pub(super) fn goals(
    top: Table<'_>,
    written: &[format::Goal],
    objects: &[ObjectSpec],
    robots: &[RobotSpec],
) -> Result<Vec<Goal>, Problem> {
    let checked = written.iter().enumerate().map(|(index, goal)| {
        let condition = condition(top.entry("goals", index), goal, objects, robots)?;
        Ok(Goal { id: goal.id.clone(), condition })
    });
    checked.collect()
}

fn condition(
    table: Table<'_>,
    goal: &format::Goal,
    objects: &[ObjectSpec],
    robots: &[RobotSpec],
) -> Result<Condition, Problem> {
    let named = |key, id, need| find(table, key, id, objects, need).map(|index| objects[index].id.clone());
    let object = |need| match (&goal.label, &goal.object) {
        (None, _) => named("object", &goal.object, need),
        (Some(label), None) => any_labelled(table, label, objects),
        (Some(_), Some(_)) => {
            Err(table.problem("label", "there is an `object` too").remedy("use one of the two"))
        }
    };
    let being = |object: String, state: State| state.of(&object);
    let robot = || {
        let id = table.required("robot", goal.robot.as_ref())?;
        resolve(table, "robot", id, robots.iter().map(|robot| robot.profile.id.as_str())).map(|_| id.clone())
    };
    let number = |key, value, range| table.within(key, table.required(key, value)?, range);
    table.allow_only(match goal.kind {
        GoalKind::Ph => &["object", "target", "tolerance"],
        GoalKind::On => &["object", "label", "support"],
        GoalKind::In => &["object", "label", "container"],
        GoalKind::Held => &["object", "label", "robot"],
        GoalKind::At => &["robot", "x", "y", "tolerance"],
        GoalKind::Inspected | GoalKind::Open | GoalKind::Closed | GoalKind::Judged => &["object"],
        GoalKind::Facing | GoalKind::Sound => &["object", "label"],
        GoalKind::Rejects => &["container"],
    })?;
    Ok(match goal.kind {
        GoalKind::Ph => Condition::Ph {
            object: object(VESSEL)?,
            target: number("target", goal.target, 0.0..=14.0)?,
            tolerance: number("tolerance", goal.tolerance, 0.001..=7.0)?,
        },
        GoalKind::On => {
            Condition::On { object: object(LOOSE)?, support: named("support", &goal.support, SUPPORT)? }
        }
        GoalKind::In => Condition::In {
            object: object(LOOSE)?,
            container: named("container", &goal.container, CONTAINER)?,
        },
        GoalKind::Held => Condition::Held { object: object(LOOSE)?, robot: robot()? },
        GoalKind::At => Condition::At {
            robot: robot()?,
            x: number("x", goal.x, -50.0..=50.0)?,
            y: number("y", goal.y, -50.0..=50.0)?,
            tolerance: number("tolerance", goal.tolerance.or(Some(0.1)), 0.02..=10.0)?,
        },
        GoalKind::Inspected => Condition::Inspected { object: object(ANYTHING)? },
        GoalKind::Open => being(state::door_id(&object(CLOSABLE)?), State::Open),
        GoalKind::Closed => being(state::door_id(&object(CLOSABLE)?), State::Closed),
        GoalKind::Facing => being(object(LABELLED)?, State::Facing),
        GoalKind::Sound => being(object(LOOSE)?, State::Sound),
        GoalKind::Judged => being(object(LOOSE)?, State::Judged),
        GoalKind::Rejects => Condition::In {
            object: State::Defective.name().to_owned(),
            container: named("container", &goal.container, CONTAINER)?,
        },
    })
}

fn any_labelled(table: Table<'_>, written: &str, objects: &[ObjectSpec]) -> Result<String, Problem> {
    let label = printed_label(table, written)?;
    resolve(table, "label", &label, objects.iter().filter_map(|object| object.printed.as_deref()))?;
    Ok(state::labelled(&label))
}
