//! How things really stand, by the world alone: nothing that a robot believes comes into it. Only reports ask.

use phy_workspaces::control::Audit;
use phy_workspaces::geometry::{Footprint, Point, round};
use phy_workspaces::goal::{Condition, Goal, Truth};
use phy_workspaces::state::{self, State};
use phy_workspaces::text;

use crate::TICK_S;
use crate::sensors::states;
use crate::world::World;

pub(crate) fn audit(world: &World, goals: &[Goal]) -> Audit {
    let truth = |goal: &Goal| {
        let (value, is_met) = judge_among(world, &goal.condition, goals).unwrap_or((None, false));
        Truth { id: goal.id.clone(), value: value.map(|value| round(value, 3)), is_met }
    };
    Audit {
        seconds: round(world.tick as f64 * TICK_S, 3),
        state_hash: state_hash(world),
        goals: goals.iter().map(truth).collect(),
    }
}

/// Finds the objects that a goal describes, and judges it on them.
fn judge_among(world: &World, condition: &Condition, goals: &[Goal]) -> Option<(Option<f64>, bool)> {
    let subject = condition.subject();
    if let Some(state) = State::parse(subject) {
        let holds = |object: usize| {
            judge(world, &condition.about(&world.objects[object].spec.id)).is_some_and(|(_, is_met)| is_met)
        };
        let bin = condition.rejects_into();
        let is_sent_there = |object: usize| {
            let spec = &world.objects[object].spec;
            let names_it = |id: &str| {
                id == spec.id || spec.printed.is_some() && state::label_of(id) == spec.printed.as_deref()
            };
            goals.iter().any(|goal| goal.condition.support() == bin && names_it(goal.condition.subject()))
        };
        let is_right = |object: usize| match is_in_state(world, object, state) {
            true => holds(object),
            false => bin.is_none() || !holds(object) || is_sent_there(object),
        };
        let mut movable =
            (0..world.objects.len()).filter(|&object| !world.objects[object].spec.kind.is_fixed());
        return Some((None, movable.all(is_right)));
    }
    let Some(label) = state::label_of(subject) else { return judge(world, condition) };
    // One item must meet all the goals about its label.
    let met = |id: &&str| {
        let alike = goals.iter().filter(|goal| goal.condition.subject() == subject);
        alike.filter(|goal| judge(world, &goal.condition.about(id)).is_some_and(|(_, is_met)| is_met)).count()
    };
    let items =
        world.objects.iter().map(|object| &object.spec).filter(|spec| spec.printed.as_deref() == Some(label));
    judge(world, &condition.about(items.map(|spec| spec.id.as_str()).max_by_key(met)?))
}

fn rests_on(world: &World, object: usize, support: usize) -> bool {
    let (underside, spec) = (world.underside(object), &world.objects[support].spec);
    let Some(surface) = spec.surface() else { return false };
    let (z, area) = match spec.kind.is_fixed() {
        true => (surface.z, spec.footprint()),
        false => (
            world.underside(support).z + spec.size.z,
            Footprint::circle(world.underside(support), spec.size.x / 2.0),
        ),
    };
    (underside.z - z).abs() < 0.005
        && area.distance(underside) < 0.0
        && world.holders(object).next().is_none()
}

fn is_in_state(world: &World, index: usize, state: State) -> bool {
    let (object, physics) = (&world.objects[index], &world.physics);
    let grade = if world.is_damaged(index) { State::Defective } else { State::Sound };
    match state {
        State::Open | State::Closed => {
            states::of_door(&object.spec, object.center(physics).z, 0.0) == Some(state)
        }
        State::Facing => {
            (0..world.objects.len()).filter(|&shelf| rests_on(world, index, shelf)).any(|shelf| {
                let open_yaw = world.objects[shelf].spec.surface().and_then(|surface| surface.open_yaw);
                open_yaw.is_some_and(|open_yaw| states::is_facing(object.yaw(physics), open_yaw, 0.0))
            })
        }
        State::Judged => world.views.clear.contains(&index),
        State::Sound | State::Defective | State::Doubtful => object.spec.kind.is_loose() && grade == state,
    }
}

fn judge(world: &World, condition: &Condition) -> Option<(Option<f64>, bool)> {
    let robot = |id: &str| world.robots.iter().find(|robot| robot.id() == id);
    Some(match condition {
        Condition::Ph { object, target, tolerance } => {
            let ph = world.objects[world.index_of(object)?].liquid.whole().ph()?;
            (Some(ph), (ph - target).abs() <= *tolerance)
        }
        Condition::In { object, .. } if condition.state().is_some() => {
            (None, is_in_state(world, world.index_of(object)?, condition.state()?))
        }
        Condition::On { object, support } | Condition::In { object, container: support } => {
            (None, rests_on(world, world.index_of(object)?, world.index_of(support)?))
        }
        Condition::Held { object, robot: id } => {
            (None, robot(id)?.arm_holding(world.index_of(object)?).is_some())
        }
        Condition::At { robot: id, x, y, tolerance } => {
            let distance = robot(id)?.pose(&world.physics).point().ground_distance(Point::new(*x, *y, 0.0));
            (Some(distance), distance <= *tolerance)
        }
        // Having been looked at is a fact about the cameras.
        Condition::Inspected { object } => (None, world.views.close.contains(&world.index_of(object)?)),
    })
}

/// Covers the tick and every body's pose, velocity and contents.
fn state_hash(world: &World) -> String {
    let mut bytes = world.tick.to_le_bytes().to_vec();
    for (_, body) in world.physics.bodies.iter() {
        let motion = [body.translation(), body.linvel(), body.angvel()]
            .into_iter()
            .flat_map(|vector| vector.to_array());
        bytes.extend(motion.chain(body.rotation().to_array()).flat_map(f32::to_le_bytes));
    }
    for object in &world.objects {
        bytes.extend(serde_json::to_vec(&object.liquid).unwrap_or_default());
    }
    text::digest(&bytes)
}
