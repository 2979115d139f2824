//! Plays a recorded run again, times rapier's step, and prints the bodies and all that their motors and grips were told.
//! `engines.py` builds the same scene in other engines from that, and tells them the same.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Driver, Playback};
use phy_workspaces::Workspace;
use phy_workspaces::journal::Journal;
use rapier3d::prelude::*;
use serde_json::{Value, json};

const AXES: [JointAxis; 6] =
    [JointAxis::LinX, JointAxis::LinY, JointAxis::LinZ, JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ];

fn number(body: RigidBodyHandle) -> u32 {
    body.into_raw_parts().0
}

/// x, y, z, and a quaternion with w last.
fn place(pose: &Pose) -> Vec<f32> {
    [&pose.translation.to_array()[..], &pose.rotation.to_array()].concat()
}

fn free_axes(link: &MultibodyLink) -> impl Iterator<Item = usize> + '_ {
    (0..AXES.len())
        .filter(|axis| !link.is_root() && !link.joint.data.locked_axes.contains(AXES[*axis].into()))
}

/// Parents come before their children.
fn motors(physics: &PhysicsWorld) -> impl Iterator<Item = (&Multibody, &MultibodyLink, usize)> {
    let links =
        physics.multibody_joints.multibodies().flat_map(|tree| tree.links().map(move |link| (tree, link)));
    links.flat_map(|(tree, link)| free_axes(link).map(move |axis| (tree, link, axis)))
}

fn describe_shape(collider: &Collider) -> Value {
    let pose = *collider.position_wrt_parent().unwrap();
    match collider.shape().as_typed_shape() {
        TypedShape::Ball(ball) => json!({"half": [ball.radius], "place": place(&pose)}),
        TypedShape::Cuboid(cuboid) => json!({"half": cuboid.half_extents.to_array(), "place": place(&pose)}),
        TypedShape::Cylinder(cylinder) => {
            let along_z = pose * Pose::from_rotation(Rotation::from_rotation_x(-std::f32::consts::FRAC_PI_2));
            json!({"half": [cylinder.radius, cylinder.half_height], "place": place(&along_z)})
        }
        _ => panic!("a shape that the other engines are not given"),
    }
}

fn describe_body(physics: &PhysicsWorld, (handle, body): (RigidBodyHandle, &RigidBody)) -> Value {
    let mass = body.mass_properties().local_mprops;
    json!({
        "number": number(handle),
        "is_fixed": body.is_fixed(),
        "place": place(body.position()),
        "kg": mass.mass(),
        "center": place(&Pose::from_parts(mass.local_com, mass.principal_inertia_local_frame)),
        "inertia": mass.principal_inertia().to_array(),
        "shapes": body.colliders().iter().map(|shape| describe_shape(&physics.colliders[*shape])).collect::<Value>(),
    })
}

fn describe_motor((tree, link, axis): (&Multibody, &MultibodyLink, usize)) -> Value {
    let (joint, parent) = (&link.joint.data, tree.link(link.parent_id().unwrap()).unwrap());
    let JointMotor { stiffness, damping, max_force, .. } = joint.motors[axis];
    json!({
        "body": number(link.rigid_body_handle()),
        "parent": number(parent.rigid_body_handle()),
        "origin": place(&(joint.local_frame1 * joint.local_frame2.inverse())),
        "axis": (joint.local_frame2.rotation * Vector::AXES[axis % 3]).to_array(),
        "slides": axis < 3,
        "start": link.joint.coords()[axis],
        "stiffness": stiffness,
        "damping": damping,
        "max_force": max_force,
    })
}

fn targets(physics: &PhysicsWorld) -> Vec<(f32, f32)> {
    let told = motors(physics).map(|(_, link, axis)| link.joint.data.motors[axis]);
    told.map(|motor| (motor.target_pos, motor.target_vel)).collect()
}

/// Each hand, what it holds, and where that is in the hand.
fn grips(physics: &PhysicsWorld) -> Vec<(u32, u32, Vec<f32>)> {
    let joints = physics.impulse_joints.iter().map(|(_, joint)| joint);
    joints
        .map(|joint| (number(joint.body1()), number(joint.body2()), place(&joint.data.local_frame1)))
        .collect()
}

fn main() {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from).filter(|folder| folder.is_dir()) else {
        return eprintln!("tests/peers/run starts this, with a workspace");
    };
    let workspace = Workspace::open(&folder).unwrap();
    let scenario = Scenario::load(&workspace.scenario_file()).unwrap();
    let mut simulator = Simulator::new(&scenario, scenario.seed());
    let mut playback =
        Playback::open(&simulator, &Journal::open(&workspace.journal_file()).unwrap()).unwrap();
    let (physics, _) = simulator.physics();
    let bodies: Value = physics.bodies.iter().map(|body| describe_body(physics, body)).collect();
    let described: Value = motors(physics).map(describe_motor).collect();

    let (mut steps, mut told, mut gripped) = (Vec::new(), targets(physics), Vec::new());
    for tick in 1..=playback.last_tick() {
        let (before, held) = (simulator.physics().1, grips(simulator.physics().0));
        playback.advance(&mut simulator, tick).unwrap();
        let (physics, after) = simulator.physics();
        // A tick in which all sleeps costs us nothing, and is not charged to the others either.
        if after > before {
            let old = std::mem::replace(&mut told, targets(physics));
            let changed: Vec<_> =
                told.iter().enumerate().filter(|(motor, target)| old[*motor] != **target).collect();
            let new_grips = (held != gripped).then_some(&held);
            steps.push(json!({"targets": changed, "grips": new_grips}));
            gripped = held;
        }
    }
    let (physics, stepping) = simulator.physics();
    let trace = json!({
        "step_s": simulator.clock().tick.as_secs_f64(),
        "bodies": bodies,
        "motors": described,
        "steps": steps,
        "stepping_s": stepping.as_secs_f64(),
        "ends": physics.bodies.iter().map(|(_, body)| body.translation().to_array()).collect::<Vec<_>>(),
    });
    println!("{trace}");
}
