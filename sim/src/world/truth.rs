//! How things really stand, by the world alone: nothing that a robot believes comes into it. Only reports and
//! faults ask.

use std::f64::consts::FRAC_PI_2;

use phy_workspaces::control::Audit;
use phy_workspaces::door::{Door, DoorKind, drawer_floor};
use phy_workspaces::geometry::{round, wrap_angle};
use phy_workspaces::goal::{Condition, Goal, Selector, Truth, stages};
use phy_workspaces::predicate::{Held, In, Near, On, Ph, Predicate, Volume};
use phy_workspaces::scene::Node;
use phy_workspaces::selection::Selection;
use phy_workspaces::shape::{FLOOR_M, ShapeKind};
use phy_workspaces::state::{State, door_id};
use phy_workspaces::text;
use rapier3d::prelude::{ColliderHandle, Ray, Vector};

use super::World;
use crate::TICK_S;
use crate::part::{point, vector};
use crate::scenario::{Kind, ObjectSpec};

const FACING_RAD: f64 = 0.35;
const AJAR_M: f64 = 0.03;
const RESTING_M: f64 = 0.005;
/// The cosine of the most that a standing thing leans.
const UPRIGHT: f64 = 0.98;

pub(crate) fn audit(world: &World, goals: &[Goal]) -> Audit {
    Audit {
        seconds: round(world.tick as f64 * TICK_S, 3),
        state_hash: state_hash(world),
        goals: of_goals(world, goals),
    }
}

pub(crate) fn of_goals(world: &World, goals: &[Goal]) -> Vec<Truth> {
    let truth = |goal: &Goal| {
        let (value, is_met) = judge_among(world, goal, goals).unwrap_or((None, false));
        let is_met =
            is_met && goals.iter().all(|it| it.stage >= goal.stage || it.stage <= world.stage_reached);
        Truth { id: goal.id.clone(), value: value.map(|value| round(value, 3)), is_met }
    };
    goals.iter().map(truth).collect()
}

/// Whether a goal holds now, whatever its stage.
pub(crate) fn is_met(world: &World, goal: &Goal, goals: &[Goal]) -> bool {
    judge_among(world, goal, goals).is_some_and(|(_, is_met)| is_met)
}

/// Whether a loose thing is as a goal wants it, with nothing on it, in no hand and behind no closed door.
pub(crate) fn is_exposed_work(world: &World, thing: usize, condition: &Condition) -> bool {
    let (spec, all) = (&world.objects[thing].spec, || 0..world.objects.len());
    let shuts_it_in = |handle: usize| {
        let door = world.objects[handle].spec.door.filter(|_| is_in_state(world, handle, State::Closed));
        let foot = world.underside(thing);
        door.is_some_and(|door| door.furniture.distance(foot) < 0.0 && foot.z < door.top_z - RESTING_M)
    };
    let is_in_bearer = |other| world.holders(other).next().is_some() && rests_on(world, thing, other);
    let is_on_it = |other: usize| world.objects[other].spec.kind.is_loose() && rests_on(world, other, thing);
    spec.kind.is_loose()
        && condition.subject.id().is_none_or(|id| id == spec.id)
        && holds(world, &spec.id, &condition.predicate)
        && world.holders(thing).next().is_none()
        && !all().any(|other| shuts_it_in(other) || is_in_bearer(other) || is_on_it(other))
}

/// The last stage whose goals have all held together, after those of each stage before it.
pub(crate) fn stage_reached(world: &World, goals: &[Goal]) -> u32 {
    let stages = stages(goals);
    let next =
        stages.iter().find(|stage| **stage > world.stage_reached).filter(|next| Some(*next) != stages.last());
    let holds_now = |stage: &&u32| {
        let begun: Vec<Goal> = goals.iter().filter(|goal| goal.stage <= **stage).cloned().collect();
        begun.iter().all(|goal| is_met(world, goal, &begun))
    };
    next.filter(holds_now).copied().unwrap_or(world.stage_reached)
}

/// The loose things that a goal's selection means.
fn selected<'w>(world: &'w World, selection: &Selection, condition: &Condition) -> Vec<&'w str> {
    let specs = || world.objects.iter().map(|object| &object.spec);
    let began_at = |spec: &ObjectSpec, place: &String| {
        let below = std::iter::successors(spec.support, |under| world.objects[*under].spec.support);
        below.map(|under| &world.objects[under].spec).enumerate().any(|(depth, under)| {
            let is_sunk =
                under.surface().is_some_and(|it| it.contains) && spec.z < under.z + under.size.z - RESTING_M;
            under.id == *place && (depth == 0 || is_sunk)
        })
    };
    let fits = |spec: &&ObjectSpec| {
        let class = spec.printed.clone().unwrap_or_else(|| spec.class.clone());
        let node = Node { class, bare_class: Some(spec.class.clone()), ..spec.node() };
        !spec.is_in_store()
            && selection.traits.fit(&node)
            && selection.traits.place.iter().all(|place| began_at(spec, place))
            && !condition.predicate.definition().objects().contains(&spec.id.as_str())
    };
    specs().filter(fits).map(|spec| spec.id.as_str()).collect()
}

/// Finds the objects that a goal describes, and judges it on them.
fn judge_among(world: &World, goal: &Goal, goals: &[Goal]) -> Option<(Option<f64>, bool)> {
    let (condition, was_reached) = (&goal.condition, goal.stage <= world.stage_reached);
    let is_moved_on = |id: &str| {
        let mut later =
            goals.iter().filter(|it| was_reached && it.stage > goal.stage).map(|it| &it.condition);
        later.any(|later| match &later.subject {
            Selector::Matching(selection) => selected(world, selection, later).contains(&id),
            Selector::Labelled(label) => {
                world.index_of(id).is_some_and(|it| world.objects[it].spec.printed.as_ref() == Some(label))
            }
            other => other.is(id),
        })
    };
    match &condition.subject {
        _ if was_reached && goal.is_superseded_among(goals) => Some((None, true)),
        Selector::Named(id) if is_moved_on(id) => Some((None, true)),
        Selector::Matching(selection) => {
            let ids = selected(world, selection, condition);
            let met =
                ids.iter().filter(|id| is_moved_on(id) || holds(world, id, &condition.predicate)).count();
            Some((None, met >= selection.at_least.unwrap_or(ids.len().max(1))))
        }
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
    let specs = world.objects.iter().map(|object| &object.spec).enumerate();
    let mut movable = specs.filter(|(_, spec)| !spec.kind.is_fixed() && !spec.is_in_store());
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

/// In a container, a thing may also lean on the wall or lie on others.
fn rests_on(world: &World, object: usize, support: usize) -> bool {
    let (physics, foot, under) = (&world.physics, world.underside(object), &world.objects[support]);
    let spec = &under.spec;
    let is_at =
        |floor_z: f64, rim_z: f64| (floor_z - RESTING_M..rim_z.max(floor_z + RESTING_M)).contains(&foot.z);
    let is_there = match spec.shape {
        _ if !spec.kind.is_loose() => spec.surface().is_some_and(|surface| {
            let rim_z = if surface.contains { spec.z + spec.size.z - RESTING_M / 2.0 } else { 0.0 };
            let handle = world.index_of(&door_id(&spec.id)).filter(|_| spec.kind == Kind::Drawer);
            let area = handle
                .map_or(spec.footprint(), |handle| drawer_floor(spec.footprint(), moved_m(world, handle)));
            is_at(surface.z, rim_z) && area.distance(foot) < 0.0
        }),
        shape if shape.is_hollow() => {
            let base = world.underside(support);
            let rim_z = if shape == ShapeKind::Plate { 0.0 } else { base.z + spec.size.z - RESTING_M / 2.0 };
            under.uprightness(physics) > 0.9
                && base.ground_distance(foot) < spec.size.x / 2.0
                && (is_at(base.z + FLOOR_M, rim_z)
                    || foot.z > base.z + FLOOR_M
                        && is_touching(world, object, support)
                        && foot.z < base.z + spec.size.z)
        }
        // A plumb line from its middle meets the other's top, at the height of its own underside.
        _ => {
            let plumb = Ray::new(vector(foot.with_z(foot.z + 1.0)), Vector::NEG_Z);
            let mut colliders =
                physics.bodies[under.body].colliders().iter().map(|it| &physics.colliders[*it]);
            colliders.any(|it| {
                it.shape()
                    .cast_ray(it.position(), &plumb, 2.0, true)
                    .is_some_and(|metres| (f64::from(metres) - 1.0).abs() < RESTING_M)
            })
        }
    };
    is_there && object != support && world.holders(object).next().is_none()
}

fn is_touching(world: &World, a: usize, b: usize) -> bool {
    let physics = &world.physics;
    let mut pairs = physics.bodies[world.objects[a].body]
        .colliders()
        .iter()
        .flat_map(|own| physics.contact_pairs_with(*own));
    pairs.any(|pair| {
        let is_other =
            |collider: ColliderHandle| physics.colliders[collider].parent() == Some(world.objects[b].body);
        (is_other(pair.collider1) || is_other(pair.collider2)) && pair.total_impulse_magnitude() > 0.0
    })
}

/// How far a door's handle is from where it began, which is closed.
fn moved_m(world: &World, handle: usize) -> f64 {
    let handle = &world.objects[handle];
    point(handle.pose(&world.physics).translation).distance(handle.spec.pose.point().with_z(handle.spec.z))
}

fn is_open(world: &World, index: usize, door: &Door) -> bool {
    let handle = &world.objects[index];
    match door.kind {
        DoorKind::Hinged => {
            wrap_angle(handle.spec.pose.yaw - handle.yaw(&world.physics)) > 0.85 * door.travel()
        }
        DoorKind::Sliding | DoorKind::Drawer => moved_m(world, index) > door.travel() - 2.0 * AJAR_M,
    }
}

fn is_in_state(world: &World, index: usize, state: State) -> bool {
    let (object, physics) = (&world.objects[index], &world.physics);
    let grade = if world.is_damaged(index) { State::Defective } else { State::Sound };
    match state {
        State::Open | State::Closed if object.spec.kind != Kind::Door => false,
        State::Open => object.spec.door.is_some_and(|door| is_open(world, index, &door)),
        State::Closed => moved_m(world, index) < AJAR_M,
        State::Facing if object.uprightness(physics) < UPRIGHT => false,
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
        Predicate::Near(Near { other, within_m }) => {
            let pair = [object?, world.index_of(other)?];
            let apart_m = world.underside(pair[0]).ground_distance(world.underside(pair[1]));
            let bears_both = |support| pair.iter().all(|&object| rests_on(world, object, support));
            (
                Some(apart_m),
                pair[0] != pair[1] && apart_m <= *within_m && (0..world.objects.len()).any(bears_both),
            )
        }
        Predicate::Not(not) => (None, !judge(world, subject, not.denied())?.1),
        Predicate::LeftOf(_) | Predicate::RightOf(_) | Predicate::InFrontOf(_) | Predicate::Behind(_) => {
            let side = predicate.bearing()?;
            let heading = side.view_yaw? + FRAC_PI_2 * f64::from(side.quarters);
            let bearing = world.underside(world.index_of(side.other)?).bearing_to(world.underside(object?));
            (
                None,
                wrap_angle(bearing - heading).abs() < FRAC_PI_2 / 2.0
                    && world.holders(object?).next().is_none(),
            )
        }
        Predicate::Upright(_) => {
            let is_upright = world.objects[object?].uprightness(&world.physics) >= UPRIGHT;
            (None, is_upright && world.holders(object?).next().is_none())
        }
        Predicate::Volume(Volume { target_ml, tolerance_ml }) => {
            let ml = world.objects[object?].liquid.ml();
            (Some(ml), (ml - target_ml).abs() <= *tolerance_ml)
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
