//! How things really stand, by the world alone: nothing that a robot believes comes into it. Only reports ask.

use phy_workspaces::control::Audit;
use phy_workspaces::geometry::{Footprint, round, wrap_angle};
use phy_workspaces::goal::{Condition, Goal, Selector, Truth};
use phy_workspaces::predicate::{Held, In, Near, On, Ph, Predicate};
use phy_workspaces::state::State;
use phy_workspaces::text;

use crate::TICK_S;
use crate::scenario::Kind;
use crate::world::World;

const FACING_RAD: f64 = 0.35;
const AJAR_M: f64 = 0.03;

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
    match &condition.subject {
        Selector::Named(id) => judge(world, id, &condition.predicate),
        Selector::Every(state) => Some((None, holds_of_every(world, *state, condition, goals))),
        Selector::Labelled(label) => {
            // One item must meet all the goals about its label.
            let alike =
                || goals.iter().map(|goal| &goal.condition).filter(|it| it.subject == condition.subject);
            let met = |id: &&str| alike().filter(|it| holds(world, id, &it.predicate)).count();
            let specs = world.objects.iter().map(|object| &object.spec);
            let items =
                specs.filter(|spec| spec.printed.as_ref() == Some(label)).map(|spec| spec.id.as_str());
            judge(world, items.max_by_key(met)?, &condition.predicate)
        }
    }
}

/// Rejects must also hold nothing else, unless another goal sends it there.
fn holds_of_every(world: &World, state: State, condition: &Condition, goals: &[Goal]) -> bool {
    let bin = condition.rejects_into();
    let mut movable =
        world.objects.iter().map(|object| &object.spec).enumerate().filter(|(_, spec)| !spec.kind.is_fixed());
    movable.all(|(index, spec)| {
        let names_it = |subject: &Selector| match subject {
            Selector::Labelled(label) => spec.printed.as_ref() == Some(label),
            other => other.is(&spec.id),
        };
        let is_sent_there =
            || goals.iter().any(|goal| goal.condition.support() == bin && names_it(&goal.condition.subject));
        let is_so = holds(world, &spec.id, &condition.predicate);
        if is_in_state(world, index, state) { is_so } else { bin.is_none() || !is_so || is_sent_there() }
    })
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
        State::Open | State::Closed if object.spec.kind != Kind::Door => false,
        State::Open => world.underside(index).z - object.spec.z > object.spec.panel[1] - 2.0 * AJAR_M,
        State::Closed => (world.underside(index).z - object.spec.z).abs() < AJAR_M,
        State::Facing => {
            (0..world.objects.len()).filter(|&shelf| rests_on(world, index, shelf)).any(|shelf| {
                let open_yaw = world.objects[shelf].spec.surface().and_then(|surface| surface.open_yaw);
                open_yaw.is_some_and(|open_yaw| wrap_angle(object.yaw(physics) - open_yaw).abs() < FACING_RAD)
            })
        }
        State::Judged => world.views.clear.contains(&index),
        State::Sound | State::Defective | State::Doubtful => object.spec.kind.is_loose() && grade == state,
    }
}

fn holds(world: &World, subject: &str, predicate: &Predicate) -> bool {
    judge(world, subject, predicate).is_some_and(|(_, is_met)| is_met)
}

fn judge(world: &World, subject: &str, predicate: &Predicate) -> Option<(Option<f64>, bool)> {
    let robot = |id: &str| world.robots.iter().find(|robot| robot.id() == id);
    let object = world.index_of(subject);
    Some(match predicate {
        Predicate::Ph(Ph { target, tolerance }) => {
            let ph = world.objects[object?].liquid.whole().ph()?;
            (Some(ph), (ph - target).abs() <= *tolerance)
        }
        Predicate::Is(state) => (None, is_in_state(world, object?, *state)),
        Predicate::On(On { support }) | Predicate::In(In { container: support }) => {
            (None, rests_on(world, object?, world.index_of(support)?))
        }
        Predicate::Held(Held { robot: id }) => (None, robot(id)?.arm_holding(object?).is_some()),
        Predicate::At(at) => {
            let distance = robot(subject)?.pose(&world.physics).point().ground_distance(at.place());
            (Some(distance), distance <= at.tolerance)
        }
        Predicate::Near(Near { other, gap: allowed }) => {
            let pair = [object?, world.index_of(other)?];
            let [a, b] =
                pair.map(|object| (world.underside(object), world.objects[object].spec.size.x / 2.0));
            let gap = a.0.ground_distance(b.0) - a.1 - b.1;
            let bears_both = |support| pair.iter().all(|&object| rests_on(world, object, support));
            (Some(gap), pair[0] != pair[1] && gap <= *allowed && (0..world.objects.len()).any(bears_both))
        }
        // Having been looked at is a fact about the cameras.
        Predicate::Inspected(_) => (None, world.views.close.contains(&object?)),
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
