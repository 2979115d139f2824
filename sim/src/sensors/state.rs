//! What a robot measures of itself: joints, velocity, forces and the free floor around it.

use std::f64::consts::FRAC_PI_2;

use phy_hal::{ArmState, BaseState, BodyState, ToolState};
use phy_workspaces::geometry::{Footprint, Point, wrap_angle};
use phy_workspaces::profile::Clearance;

use crate::world::World;

const RANGE_M: f64 = 5.0;

/// Fills in `body`, reusing its buffers, since this runs on every tick.
pub(crate) fn measure(world: &World, index: usize, body: &mut BodyState) {
    let (robot, physics, state) = (&world.robots[index], &world.physics, &mut body.robot);
    body.base = robot.base.as_ref().map(|base| BaseState {
        is_busy: base.is_busy(),
        lag_m: base.lag_m(physics),
        progress: base.progress(),
    });
    body.arms.resize(robot.arms.len(), ArmState::default());
    for (arm, measured) in robot.arms.iter().zip(&mut body.arms) {
        (measured.joints, measured.tool, measured.gripper) =
            (arm.joints(physics), arm.tool(physics), arm.gripper.measure(physics));
        measured.commanded.clone_from(&arm.targets);
    }
    state.pose = robot.pose(physics).rounded(4);
    state.velocity =
        robot.base.as_ref().map(|base| base.measured_velocity(physics).with_z(0.0)).unwrap_or_default();
    state.is_moving = robot.is_moving(physics);
    state.clearance = robot.base.as_ref().map(|_| clearance(world, index));
    state.route.clear();
    state.route.extend(robot.base.iter().flat_map(|base| base.corners_ahead()));
    state.joints.clear();
    state.joints.extend(body.arms.iter().flat_map(|arm| &arm.joints));
    state.tools.resize(robot.arms.len(), ToolState::default());
    for (arm, tool) in robot.arms.iter().zip(&mut state.tools) {
        tool.position = arm.tool_point(physics);
        tool.speed_m_s = if arm.is_asleep(physics) { 0.0 } else { arm.tool_speed(physics) };
        tool.force_n = arm.force_n;
        tool.opening_m = Some(arm.gripper.positions(physics).iter().sum());
        tool.payload_kg = arm.gripper.held().map_or(0.0, |object| world.objects[object].spec.mass_kg);
    }
}

/// Each obstacle counts on the side where its nearest point lies.
fn clearance(world: &World, index: usize) -> Clearance {
    let robot = &world.robots[index];
    let pose = robot.pose(&world.physics);
    let (here, room) = (pose.point(), world.room);
    let others = world.robots.iter().enumerate().filter(|(other, _)| *other != index);
    let footprints = others
        .map(|(_, other)| other.footprint(&world.physics))
        .chain(world.furniture.iter().copied())
        .chain(world.unmapped());
    let walls = [(room.min.x, here.y), (room.max.x, here.y), (here.x, room.min.y), (here.x, room.max.y)];
    // Most of a hall is out of range, and not worth the trigonometry.
    let may_be_in_range = |it: &Footprint| {
        let reach_m = it.half[0] + it.half[1] + it.radius + robot.model.radius_m;
        here.ground_distance(it.pose.point()) - reach_m < RANGE_M
    };
    let nearest =
        footprints.filter(may_be_in_range).map(|footprint| (footprint.nearest(here), footprint.radius));
    let mut free = [RANGE_M; 4];
    for (point, radius) in nearest.chain(walls.map(|(x, y)| (Point::new(x, y, 0.0), 0.0))) {
        let side =
            (wrap_angle(here.bearing_to(point) - pose.yaw) / FRAC_PI_2).round().rem_euclid(4.0) as usize % 4;
        free[side] = free[side].min(here.ground_distance(point) - radius - robot.model.radius_m);
    }
    let [front, left, back, right] = free;
    Clearance { front, left, back, right }
}
