//! The bodies of doors and drawers. Each stays wherever it is left.

use phy_workspaces::door::{Door, DoorKind};
use phy_workspaces::spatial::Vec3;
use rapier3d::prelude::*;

/// How far past its ends a joint goes, so that a hand never pushes against a stop.
const OVERRUN: f32 = 0.02;

pub(super) fn body(door: &Door) -> RigidBodyBuilder {
    let body = RigidBodyBuilder::dynamic().gravity_scale(0.0).linear_damping(20.0).angular_damping(20.0);
    match door.kind {
        // A counterweighted sash in its guides.
        DoorKind::Sliding => body.enabled_translations(false, false, true).lock_rotations(),
        DoorKind::Hinged | DoorKind::Drawer => body,
    }
}

/// Joins a door to its furniture. The origin of its body is `drop_m` under the middle of the handle.
pub(super) fn hang(door: &Door, body: RigidBodyHandle, drop_m: f64, physics: &mut PhysicsWorld) {
    let (closed, travel) =
        (door.handle_at(0.0).prepend_translation(Vec3::NEG_Z * drop_m), door.travel() as f32);
    let joint: GenericJoint = match door.kind {
        DoorKind::Sliding => return,
        DoorKind::Drawer => {
            PrismaticJointBuilder::new(Vector::X).limits([-OVERRUN / 4.0, travel + OVERRUN]).into()
        }
        DoorKind::Hinged => {
            let hinge = door.furniture.pose.to_map(door.hinge()).with_z(closed.translation.z);
            let hinge = closed.inverse_transform_point(hinge.into()).as_vec3();
            let joint = RevoluteJointBuilder::new(Vector::Z).local_anchor1(hinge).local_anchor2(hinge);
            joint.limits([-travel - OVERRUN, OVERRUN]).into()
        }
    };
    let frame = physics.insert_body(RigidBodyBuilder::fixed().pose(closed.into()));
    physics.insert_impulse_joint(frame, body, joint);
}
