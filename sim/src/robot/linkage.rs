//! One link of a rapier multibody with the motor that drives it.

use phy_workspaces::robot;
use phy_workspaces::spatial::{Geom, Pose3, along};
use rapier3d::prelude::*;

use crate::part::{Part, USUAL_FRICTION};

#[derive(Clone, Copy)]
pub(crate) struct Gains {
    pub stiffness: f32,
    pub damping: f32,
    pub max_force: f32,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub body: RigidBodyHandle,
    pub colliders: Vec<ColliderHandle>,
    parts: Vec<Part>,
    joint: MultibodyJointHandle,
    /// The joint's free axes, in the order of its coordinates.
    axes: &'static [JointAxis],
    gains: Gains,
}

pub(crate) struct LinkPlan {
    pub joint: GenericJoint,
    pub axes: &'static [JointAxis],
    pub gains: Gains,
    pub mass: MassProperties,
    pub parts: Vec<Part>,
}

pub(crate) fn mass(kg: f32, center: Vector, inertia: f32) -> MassProperties {
    MassProperties::new(center, kg, Vector::splat(inertia))
}

impl LinkPlan {
    /// `frames` are those of the model's link before and of this one, each in that of its body.
    pub fn of(
        link: &robot::Link,
        [on_parent, in_body]: [Pose3; 2],
        gains: Gains,
        mass: MassProperties,
    ) -> Self {
        let (locked, axes): (_, &'static [JointAxis]) = match link.joint.slides {
            true => (JointAxesMask::LOCKED_PRISMATIC_AXES, &[JointAxis::LinX]),
            false => (JointAxesMask::LOCKED_REVOLUTE_AXES, &[JointAxis::AngX]),
        };
        // Rapier's joints turn about, or slide along, their X.
        let [before, after] =
            [on_parent * link.origin, in_body].map(|frame| (frame * along(link.joint.axis)).into());
        let joint = GenericJointBuilder::new(locked).local_frame1(before).local_frame2(after).build();
        Self { joint, axes, gains, mass, parts: parts_of(&link.geoms, &in_body) }
    }
}

fn parts_of(geoms: &[Geom], in_body: &Pose3) -> Vec<Part> {
    geoms.iter().map(|geom| Part::from(geom.placed(in_body))).collect()
}

impl Link {
    pub fn attach(physics: &mut PhysicsWorld, parent: RigidBodyHandle, mut plan: LinkPlan) -> Self {
        // Real arms compensate for their own weight, so only the load pulls on these.
        let mut body =
            RigidBodyBuilder::dynamic().additional_mass_properties(plan.mass).gravity_scale(0.0).build();
        body.activation_mut().time_until_sleep = 0.1;
        let body = physics.insert_body(body);
        let colliders =
            plan.parts.iter().map(|part| physics.insert_collider(part.collider(USUAL_FRICTION), Some(body)));
        let colliders = colliders.collect();
        for &axis in plan.axes {
            plan.joint
                .set_motor_model(axis, MotorModel::ForceBased)
                .set_motor_max_force(axis, plan.gains.max_force);
        }
        // A new body cannot close a loop, which is the only way for this to fail.
        let joint = physics
            .insert_multibody_joint(parent, body, plan.joint)
            .unwrap_or(MultibodyJointHandle::invalid());
        if let Some((multibody, _)) = physics.multibody_joints.get_mut(joint) {
            multibody.set_self_contacts_enabled(false);
        }
        Self { body, colliders, parts: plan.parts, joint, axes: plan.axes, gains: plan.gains }
    }

    /// With no visuals, it is still drawn as it collides.
    pub fn drawn_as(self, visuals: &[Geom], in_body: &Pose3) -> Self {
        if visuals.is_empty() { self } else { Self { parts: parts_of(visuals, in_body), ..self } }
    }

    /// Gives its first axis the inertia of a rotor.
    pub fn set_armature(&self, physics: &mut PhysicsWorld, armature: f64) {
        if let Some((multibody, id)) = physics.multibody_joints.get_mut_internal(self.joint)
            && let Some(dof) = multibody.link(id).map(MultibodyLink::assembly_id)
        {
            multibody.armature_mut()[dof] = armature as f32;
        }
    }

    /// Sets one axis's motor. That does not wake a sleeping multibody.
    pub fn drive(&self, physics: &mut PhysicsWorld, dof: usize, position: f64, velocity: f64) {
        if let Some(link) =
            physics.multibody_joints.get_mut_internal(self.joint).and_then(|(body, id)| body.link_mut(id))
        {
            let Gains { stiffness, damping, .. } = self.gains;
            link.joint.data.set_motor(self.axes[dof], position as f32, velocity as f32, stiffness, damping);
        }
    }

    /// Changes how hard its motors may pull, and how they do.
    pub fn set_gains(&mut self, physics: &mut PhysicsWorld, gains: Gains) {
        if let Some(link) =
            physics.multibody_joints.get_mut_internal(self.joint).and_then(|(body, id)| body.link_mut(id))
        {
            for &axis in self.axes {
                link.joint.data.set_motor_max_force(axis, gains.max_force);
            }
        }
        self.gains = gains;
    }

    /// The measured position and velocity of one axis. What sleeps has no velocity.
    pub fn measure(&self, physics: &PhysicsWorld, dof: usize) -> (f64, f64) {
        let Some((multibody, link)) =
            physics.multibody_joints.get(self.joint).and_then(|(body, id)| Some((body, body.link(id)?)))
        else {
            return (f64::NAN, f64::NAN);
        };
        let velocity = if self.is_asleep(physics) { 0.0 } else { multibody.joint_velocity(link)[dof] };
        (link.joint.coords()[self.axes[dof] as usize].into(), velocity.into())
    }

    /// Puts the joint at these positions without simulating the way there. Only for building and restoring.
    pub fn set(&self, physics: &mut PhysicsWorld, positions: &[f64]) {
        let moves = positions
            .iter()
            .enumerate()
            .map(|(dof, position)| (position - self.measure_position(physics, dof)) as f32);
        let moves: Vec<f32> = moves.collect();
        if let Some((multibody, id)) = physics.multibody_joints.get_mut(self.joint) {
            multibody.forward_kinematics(&physics.bodies, true);
            multibody.link_mut(id).into_iter().for_each(|link| link.joint.apply_displacement(&moves));
            multibody.forward_kinematics(&physics.bodies, false);
            multibody.update_rigid_bodies(&mut physics.bodies, true);
        }
        positions.iter().enumerate().for_each(|(dof, &position)| self.drive(physics, dof, position, 0.0));
    }

    pub fn measure_position(&self, physics: &PhysicsWorld, dof: usize) -> f64 {
        let link = physics.multibody_joints.get(self.joint).and_then(|(body, id)| body.link(id));
        link.map_or(f64::NAN, |link| link.joint.coords()[self.axes[dof] as usize].into())
    }

    pub fn is_asleep(&self, physics: &PhysicsWorld) -> bool {
        physics.bodies[self.body].is_sleeping()
    }

    pub fn pose(&self, physics: &PhysicsWorld) -> Pose {
        *physics.bodies[self.body].position()
    }

    /// The force with which it presses on the bodies that `counts` accepts.
    pub fn contact_force(&self, physics: &PhysicsWorld, counts: impl Fn(RigidBodyHandle) -> bool) -> f64 {
        let mut impulse = 0.0;
        for &own in &self.colliders {
            for pair in physics.contact_pairs_with(own) {
                let other = if pair.collider1 == own { pair.collider2 } else { pair.collider1 };
                if physics.colliders[other].parent().is_some_and(&counts) {
                    impulse += pair.total_impulse_magnitude();
                }
            }
        }
        f64::from(impulse) / crate::TICK_S
    }

    pub fn draw(&self, physics: &PhysicsWorld, parts: &mut Vec<Part>) {
        parts.extend(self.parts.iter().map(|part| part.placed(&self.pose(physics))));
    }
}
