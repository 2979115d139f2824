//! From `[[goals]]` and `[[faults]]` to their checked forms.

use phy_workspaces::Problem;
use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::goal::{Condition, Goal};

use super::format::{self, FaultKind, GoalKind};
use super::objects::checked_label;
use super::{Fault, ObjectSpec, RobotSpec, resolve};
use phy_workspaces::text::toml::Table;

/// What a ref must be, and how to say so.
type Need = (fn(&ObjectSpec) -> bool, &'static str);

const ANYTHING: Need = (|_| true, "an object");
const VESSEL: Need = (|object| object.kind.capacity_ml().is_some(), "a vessel");
const LOOSE: Need = (|object| !object.kind.is_fixed(), "a loose object");
const SUPPORT: Need =
    (|object| object.surface().is_some_and(|surface| !surface.contains), "a table, shelf or stand");
const CONTAINER: Need = (|object| object.surface().is_some_and(|surface| surface.contains), "a rack or tray");

fn find(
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
    let object = |need| named("object", &goal.object, need);
    let robot = || {
        let id = table.required("robot", goal.robot.as_ref())?;
        resolve(table, "robot", id, robots.iter().map(|robot| robot.profile.id.as_str())).map(|_| id.clone())
    };
    let number = |key, value, range| table.within(key, table.required(key, value)?, range);
    table.allow_only(match goal.kind {
        GoalKind::Ph => &["object", "target", "tolerance"],
        GoalKind::On => &["object", "support"],
        GoalKind::In => &["object", "container"],
        GoalKind::Held => &["object", "robot"],
        GoalKind::At => &["robot", "x", "y", "tolerance"],
        GoalKind::Inspected => &["object"],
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
    })
}

pub(super) fn faults(
    top: Table<'_>,
    written: &[format::Fault],
    objects: &[ObjectSpec],
) -> Result<Vec<Fault>, Problem> {
    written
        .iter()
        .enumerate()
        .map(|(index, written)| fault(top.entry("faults", index), written, objects))
        .collect()
}

fn fault(table: Table<'_>, fault: &format::Fault, objects: &[ObjectSpec]) -> Result<Fault, Problem> {
    let object = |need| find(table, "object", &fault.object, objects, need);
    table.allow_only(match fault.kind {
        FaultKind::Residue => &["object", "contents", "volume_ml"],
        FaultKind::ProbeDrift => &["offset"],
        FaultKind::ShortDose => &["object", "fraction"],
        FaultKind::Slippery => &["object", "friction"],
    })?;
    Ok(match fault.kind {
        FaultKind::Residue => {
            let acid = || Label::from([(Solute::HydrochloricAcid, 1.0)]);
            let label = checked_label(table, fault.contents.clone().unwrap_or_else(acid))?;
            let ml = table.within("volume_ml", fault.volume_ml.unwrap_or(0.07), 0.0..=1.0)?;
            Fault::Residue { vessel: object(VESSEL)?, solution: Solution::from_label(&label, ml) }
        }
        FaultKind::ProbeDrift => Fault::ProbeDrift {
            offset: table.within("offset", table.required("offset", fault.offset)?, -7.0..=7.0)?,
        },
        FaultKind::ShortDose => Fault::ShortDose {
            stock: object(VESSEL)?,
            fraction: table.within("fraction", fault.fraction.unwrap_or(0.03), 0.0..=0.9)?,
        },
        FaultKind::Slippery => Fault::Slippery {
            object: object(LOOSE)?,
            friction: table.within("friction", fault.friction.unwrap_or(0.01), 0.0..=2.0)?,
        },
    })
}
