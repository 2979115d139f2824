//! From the believed scene and the robots' own reports to a world.

use phy_hal::{Proposal, RobotState};
use phy_skills::Memory;
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::scene::{Node, RobotView, Scene};
use phy_workspaces::state;
use rapier3d::prelude::Vector;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::Simulator;
use crate::scenario::{Kind, ObjectSpec, RobotSpec, Scenario};
use crate::sensors::ideal;
use crate::world::{World, upright};

/// A camera errs in height too, so what seems to be this near to a surface is taken to stand on it.
const RESTING_M: f64 = 0.015;
/// The least force at which fingers call a grasp firm.
const GRIP_N: f64 = 25.5;

pub(super) fn stage(proposal: &Proposal, robots: Vec<RobotSpec>) -> Result<Simulator, String> {
    let scene = &proposal.scene;
    if let Some((id, _)) =
        proposal.command.refs().find(|(id, _)| scene.node(id).is_none_or(|node| node.missing))
    {
        return Err(format!("the place of {id} is not known"));
    }
    // The barest scenario that there is, so that nothing can come along from the true one.
    let mut scenario = Scenario::desktop("twin", &[]).map_err(|problem| problem.to_string())?;
    scenario.room = scene.floor.ok_or("the room is not known")?;
    (scenario.robots, scenario.objects) = (robots, objects(scene));
    let mut world = World::build(&scenario, 0);
    put_back(&mut world);
    let mut views = Vec::new();
    for (index, (profile, state)) in proposal.robots.iter().enumerate() {
        let view =
            scene.robots.get(&profile.id).ok_or_else(|| format!("{} is not in the scene", profile.id))?;
        pose_robot(&mut world, index, state, view);
        views.push(view.clone());
    }
    world.prepare();
    // What stands still in the scene does so until it is touched, even if it seems to be on the very edge.
    for object in (0..world.objects.len()).filter(|&object| is_free(&world, object)).collect::<Vec<_>>() {
        world.physics.bodies[world.objects[object].body].sleep();
    }
    let mut tracker = ideal::map(&world);
    for node in &scene.nodes {
        if let Some((vessel, believed)) = tracker.vessel(&node.id).zip(node.vessel.as_ref()) {
            vessel.clone_from(believed);
        }
    }
    ideal::take_holds(&world, &mut tracker);
    let mut simulator = Simulator::of_world(&scenario, world);
    simulator.driver.recall(Memory { tracker, robots: views });
    Ok(simulator)
}

fn is_free(world: &World, object: usize) -> bool {
    !world.objects[object].spec.kind.is_fixed() && world.holders(object).next().is_none()
}

/// From the lowest up, each after all that it can stand on.
fn objects(scene: &Scene) -> Vec<ObjectSpec> {
    let mut nodes: Vec<&Node> =
        scene.nodes.iter().filter(|node| !node.missing && node.size.x > 0.0).collect();
    nodes.sort_by(|a, b| {
        b.fixed
            .cmp(&a.fixed)
            .then(state::is_door(a).cmp(&state::is_door(b)))
            .then(a.bottom_z().total_cmp(&b.bottom_z()))
    });
    let mut specs: Vec<ObjectSpec> = Vec::new();
    for node in nodes {
        let mut spec = spec_of(node);
        if state::is_door(node) {
            let furniture = specs.iter().find(|furniture| state::door_id(&furniture.id) == node.id);
            specs.extend(
                furniture.map(ObjectSpec::door).map(|door| ObjectSpec { z: node.bottom_z(), ..door }),
            );
            continue;
        }
        if !node.fixed && scene.holders(&node.id).is_empty() {
            set_down(&mut spec, node, &specs);
        }
        specs.push(spec);
    }
    specs
}

fn spec_of(node: &Node) -> ObjectSpec {
    let mut spec = ObjectSpec::plain(&node.id, kind_of(node), node.center.with_z(node.bottom_z()), node.size);
    spec.size.z -= spec.outer_size().z - spec.size.z;
    let vessel = node.vessel.clone().unwrap_or_default();
    ObjectSpec {
        pose: Pose { yaw: node.yaw, ..spec.pose },
        mass_kg: node.mass_kg.map_or(spec.mass_kg, |kg| kg.max(0.005)),
        label: vessel.label.unwrap_or_default(),
        volume_ml: vessel.volume_ml,
        ..spec
    }
}

/// A class is any word, so it names the kind only if the rest of the node agrees.
fn kind_of(node: &Node) -> Kind {
    let named = Kind::deserialize(StrDeserializer::<Error>::new(&node.class)).ok();
    let fits = |kind: &Kind| {
        kind.is_fixed() == node.fixed
            && kind.capacity_ml() == node.vessel.as_ref().map(|vessel| vessel.capacity_ml)
            && kind.instrument() == node.instrument
    };
    let usual = [Kind::Block, Kind::Bottle, Kind::TestTube, Kind::Pipette, Kind::PhProbe];
    let loose = if node.surface.is_some() { Kind::Puck } else { Kind::Item };
    named.into_iter().chain(usual).find(fits).unwrap_or(loose)
}

fn set_down(spec: &mut ObjectSpec, node: &Node, below: &[ObjectSpec]) {
    let top = |other: &ObjectSpec| match other.surface() {
        Some(surface) if other.kind.is_fixed() => surface.z,
        _ => other.z + other.size.z,
    };
    let under = below.iter().filter(|other| other.footprint().distance(node.center) < 0.0);
    let ground_z = under.map(top).filter(|z| *z < node.center.z).fold(0.0, f64::max);
    let gap_m = node.bottom_z() - ground_z;
    if gap_m < -RESTING_M {
        // It lies on its side, and nobody knows which way.
        spec.size.z = spec.size.x.min(spec.size.z);
    }
    if gap_m < RESTING_M {
        spec.z = ground_z;
    }
}

/// Building a world takes one step, with the arms stowed and nothing held.
fn put_back(world: &mut World) {
    for object in world.objects.iter().filter(|object| !object.spec.kind.is_fixed()) {
        let (body, spec) = (&mut world.physics.bodies[object.body], &object.spec);
        body.set_position(upright(spec.pose.point().with_z(spec.z), spec.pose.yaw), true);
        body.set_linvel(Vector::ZERO, true);
        body.set_angvel(Vector::ZERO, true);
    }
}

fn pose_robot(world: &mut World, index: usize, state: &RobotState, view: &RobotView) {
    let held: Vec<Option<usize>> = world.robots[index]
        .arms
        .iter()
        .map(|arm| world.index_of(view.holding.get(&arm.model.name)?))
        .collect();
    let (robot, physics) = (&mut world.robots[index], &mut world.physics);
    if let Some(base) = &mut robot.base {
        base.set_pose(physics, state.pose);
        if !state.route.is_empty() {
            let corners: Vec<Point> =
                [state.pose.point()].into_iter().chain(state.route.iter().copied()).collect();
            base.follow(corners, view.navigation.goal.unwrap_or(state.pose).yaw);
        }
    }
    let mut reported = state.joints.iter();
    for ((arm, tool), held) in robot.arms.iter_mut().zip(&state.tools).zip(held) {
        let mut joints = arm.joints(physics);
        joints.iter_mut().zip(&mut reported).for_each(|(joint, angle)| *joint = *angle);
        arm.set_joints(physics, joints);
        tool.opening_m
            .into_iter()
            .for_each(|opening_m| arm.gripper.set_positions(physics, [opening_m / 2.0; 2]));
        if let Some(object) = held {
            arm.grasp(physics, (object, world.objects[object].body), GRIP_N);
        }
    }
}
