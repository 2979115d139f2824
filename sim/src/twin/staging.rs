//! From the believed scene and the robots' own reports to a world.

use std::collections::BTreeMap;
use std::sync::Arc;

use phy_hal::{Proposal, RobotState};
use phy_skills::Memory;
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::scene::{Instrument, Node, RobotView, Scene, Surface};
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::state;
use rapier3d::prelude::Vector;

use crate::Simulator;
use crate::scenario::{Kind, MeshShape, ObjectSpec, RobotSpec, Scenario};
use crate::sensors::ideal;
use crate::world::World;

/// A camera errs in height too, so what seems to be this near to a surface is taken to stand on it.
const RESTING_M: f64 = 0.015;
/// A tilted thing that is higher than this leans on something.
const LEANING_M: f64 = 0.003;
/// The least force at which fingers call a grasp firm.
const GRIP_N: f64 = 25.5;

/// The shapes of the things that are meshes, by their ids.
pub(super) type Meshes = BTreeMap<String, Arc<MeshShape>>;

pub(super) fn stage(
    proposal: &Proposal,
    robots: Vec<RobotSpec>,
    meshes: &Meshes,
) -> Result<Simulator, String> {
    let scene = &proposal.scene;
    if let Some((id, _)) =
        proposal.command.refs().find(|(id, _)| scene.node(id).is_none_or(|node| node.missing))
    {
        return Err(format!("the place of {id} is not known"));
    }
    // The barest scenario that there is, so that nothing can come along from the true one.
    let mut scenario = Scenario::desktop("twin", &[]).map_err(|problem| problem.to_string())?;
    scenario.room = scene.floor.ok_or("the room is not known")?;
    (scenario.robots, scenario.objects) = (robots, objects(scene, meshes));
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
fn objects(scene: &Scene, meshes: &Meshes) -> Vec<ObjectSpec> {
    let mut nodes: Vec<&Node> =
        scene.nodes.iter().filter(|node| !node.missing && node.size.x > 0.0).collect();
    nodes.sort_by(|a, b| {
        b.fixed
            .cmp(&a.fixed)
            .then(state::is_door(a).cmp(&state::is_door(b)))
            .then(a.bottom_z().total_cmp(&b.bottom_z()))
    });
    let (mut specs, mut below): (Vec<ObjectSpec>, Vec<Node>) = Default::default();
    for node in nodes {
        if let Some(door) = scene.door(node) {
            let furniture = specs.iter_mut().find(|furniture| state::door_id(&furniture.id) == node.id);
            let handle = furniture.and_then(|furniture| {
                furniture.hang_door(door.kind);
                furniture.handle(door.share_at(node.center).clamp(0.0, 1.0))
            });
            specs.extend(handle);
            continue;
        }
        let mut node = node.clone();
        if !node.fixed && scene.holders(&node.id).is_empty() {
            set_down(&mut node, &below);
        }
        specs.push(ObjectSpec { mesh: meshes.get(&node.id).cloned(), ..spec_of(&node) });
        below.push(node);
    }
    specs
}

fn spec_of(node: &Node) -> ObjectSpec {
    let mut spec =
        ObjectSpec::plain(&node.id, kind_of(node), node.center.with_z(node.bottom_z()), node.own_size());
    spec.size.z -= spec.outer_size().z - spec.size.z;
    let vessel = node.vessel.clone().unwrap_or_default();
    ObjectSpec {
        pose: Pose { yaw: node.yaw, ..spec.pose },
        rotation: node.local_pose().rotation,
        shape: node.shape.unwrap_or(spec.shape),
        mass_kg: node.mass_kg.map_or(spec.mass_kg, |kg| kg.max(0.005)),
        label: vessel.label.unwrap_or_default(),
        volume_ml: vessel.volume_ml,
        ..spec
    }
}

/// A class is any word, so the kind is the one that looks most like the node.
fn kind_of(node: &Node) -> Kind {
    let sides_m =
        |kind: &Kind| (kind.panel_m().unwrap_or(0.0) - node.top_z() + node.board_z().unwrap_or(0.0)).abs();
    let shelves = [Kind::Shelf, Kind::Cabinet, Kind::Fixture].into_iter();
    match (node.surface.filter(|_| node.fixed), node.shape, node.instrument) {
        (Some(Surface { drawn_m: Some(_), .. }), ..) => Kind::Drawer,
        (Some(Surface { contains: true, .. }), ..) => Kind::Tray,
        (Some(Surface { open_yaw: Some(_), .. }), ..) => {
            shelves.min_by(|a, b| sides_m(a).total_cmp(&sides_m(b))).unwrap_or(Kind::Shelf)
        }
        (Some(_), ..) if !node.blocks_floor() => Kind::ToolStand,
        (Some(_), ..) if node.class == Kind::Table.name() => Kind::Table,
        (Some(_), ..) => Kind::Plinth,
        _ if node.fixed => Kind::Block,
        (_, Some(ShapeKind::Bowl), _) => Kind::Bowl,
        (_, Some(ShapeKind::Cup), _) => Kind::Cup,
        (_, Some(ShapeKind::Plate), _) => Kind::Plate,
        (.., Some(Instrument::Pipette { .. })) => Kind::Pipette,
        (.., Some(Instrument::PhProbe { .. })) => Kind::PhProbe,
        _ => match node.vessel.as_ref().map(|vessel| vessel.capacity_ml) {
            Some(..100.0) => Kind::TestTube,
            Some(_) => Kind::Bottle,
            None => Kind::Item,
        },
    }
}

fn set_down(node: &mut Node, below: &[Node]) {
    let under = below.iter().filter(|other| other.surface_area().distance(node.center) < 0.0);
    let tops = under.map(|other| other.surface.map_or(other.top_z(), |surface| surface.z));
    let ground_z = tops.filter(|z| *z < node.center.z).fold(0.0, f64::max);
    let is_leaning = node.attitude.is_some() && node.bottom_z() - ground_z > LEANING_M;
    if node.bottom_z() - ground_z < RESTING_M && !is_leaning {
        node.move_to(node.center.with_z(ground_z + node.size.z / 2.0));
    }
}

/// Building a world takes one step, with the arms stowed and nothing held.
fn put_back(world: &mut World) {
    for object in world.objects.iter().filter(|object| !object.spec.kind.is_fixed()) {
        let body = &mut world.physics.bodies[object.body];
        body.set_position(object.spec.body_pose().into(), true);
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
