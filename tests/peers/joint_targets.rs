//! Gives a scenario's first arm joint targets, with no skill between and no joint to keep a grasp.
//!
//! Standard input has a row for each tick: the arm's joints, and its gripper's share of travel. It prints what all
//! motors were told, so that `so101_grasps.py` can tell MuJoCo the same, and where the one loose object ended.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use phy_sim::{Scenario, Simulator};
use rapier3d::prelude::*;
use serde_json::json;

fn hinges(physics: &PhysicsWorld) -> impl Iterator<Item = &MultibodyLink> {
    physics.multibody_joints.multibodies().flat_map(Multibody::links).filter(|link| !link.is_root())
}

fn main() {
    // `cargo bench` with no scenario has nothing to play.
    let Some(path) = std::env::args().skip(1).find(|word| !word.starts_with("--")) else { return };
    let mut simulator = Simulator::new(&Scenario::load(&PathBuf::from(path)).unwrap(), 0);
    let rows: Vec<Vec<f64>> = serde_json::from_reader(std::io::stdin().lock()).unwrap();
    let (axis, mut targets, mut steps) = (JointAxis::AngX as usize, Vec::new(), 0);
    let start: Vec<f32> = hinges(simulator.physics().0).map(|link| link.joint.coords()[axis]).collect();
    for row in &rows {
        let ((travel, joints), before) = (row.split_last().unwrap(), simulator.physics().1);
        simulator.step_toward(joints, *travel);
        let (physics, stepping) = simulator.physics();
        targets.push(Vec::from_iter(hinges(physics).map(|link| link.joint.data.motors[axis].target_pos)));
        steps += u32::from(stepping > before);
    }
    let (physics, stepping) = simulator.physics();
    let is_loose = |(handle, body): &(_, &RigidBody)| {
        body.is_dynamic() && physics.multibody_joints.rigid_body_link(*handle).is_none()
    };
    let end = physics.bodies.iter().find(is_loose).map(|(_, body)| body.center_of_mass().to_array());
    println!(
        "{}",
        json!({"start": start, "targets": targets, "end": end, "steps": steps, "stepping_s": stepping.as_secs_f64()})
    );
}
