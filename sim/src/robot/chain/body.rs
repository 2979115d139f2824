//! A chain as rapier's links and motors.

use rapier3d::glamx::DVec3;
use rapier3d::prelude::{GenericJointBuilder, JointAxesMask, JointAxis, MassProperties};

use super::ChainArm;
use crate::robot::linkage::{Gains, LinkPlan, mass};
use crate::urdf::{Frame, Inertial};
use crate::world::Part;

/// Rapier's solver does not settle between stiff motors and lighter links than this.
const LIGHTEST_KG: f64 = 0.3;
const LEAST_MOMENT: f64 = 0.02;

impl ChainArm {
    /// The last link carries the palm and has the hand's frame, as the gripper expects.
    pub(in crate::robot) fn link_plans(&self, palm: &[Part]) -> Vec<LinkPlan> {
        let (chain, placed) = (&self.chain, self.chain.placed(&self.solver.home));
        let plans = chain.segments.iter().enumerate().map(|(index, segment)| {
            let is_last = index + 1 == chain.segments.len();
            let (in_body, palm) =
                if is_last { (chain.hand.inverse(), palm) } else { (Frame::default(), &[][..]) };
            let (locked, axes, least_stiffness): (_, &'static [JointAxis], f64) = match segment.joint.slides {
                true => (JointAxesMask::LOCKED_PRISMATIC_AXES, &[JointAxis::LinX], 100_000.0),
                false => {
                    (JointAxesMask::LOCKED_REVOLUTE_AXES, &[JointAxis::AngX], 30_000.0 * chain.lever_m(index))
                }
            };
            // Stiff enough that a load sags by about a millimetre, and that a heavy arm does not swing.
            let stiffness = least_stiffness.max(8000.0 * chain.inertia(&placed, index)) as f32;
            let joint = GenericJointBuilder::new(locked)
                .local_frame1(segment.origin.pose())
                .local_frame2(in_body.pose());
            LinkPlan {
                joint: joint.build(),
                axes,
                gains: Gains { stiffness, damping: stiffness / 50.0, max_force: segment.effort as f32 },
                mass: lumped(&segment.masses, in_body),
                parts: segment
                    .parts
                    .iter()
                    .map(|part| part.placed(&in_body.pose()))
                    .chain(palm.iter().copied())
                    .collect(),
            }
        });
        plans.collect()
    }
}

fn lumped(masses: &[Inertial], in_body: Frame) -> MassProperties {
    let kg: f64 = masses.iter().map(|mass| mass.kg).sum();
    let center = masses.iter().map(|mass| mass.center * mass.kg).sum::<DVec3>() / kg.max(1e-9);
    let moment: f64 =
        masses.iter().map(|mass| mass.moment + mass.kg * mass.center.distance_squared(center)).sum();
    mass(kg.max(LIGHTEST_KG) as f32, in_body.to_parent(center).as_vec3(), moment.max(LEAST_MOMENT) as f32)
}
