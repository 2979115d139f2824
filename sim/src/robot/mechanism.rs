//! From an arm's figures to its model, and from that to rapier's links and motors.

use phy_motion::Solver;
use phy_motion::fitting::inertia;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::profile::Approach;
use phy_workspaces::robot::{ArmModel, Chain, Gripper, Inertial, Joint, Link, Rest};
use phy_workspaces::spatial::{Geom, Mat3, Pose3, Quat, Vec3};
use rapier3d::na::Matrix3;
use rapier3d::prelude::{MassProperties, PhysicsWorld, RigidBodyHandle, Vector};

use super::linkage::{self, Gains, LinkPlan, mass};
use super::model::{ArmSpec, Mechanism};

/// Of a joint.
const HOUSING_M: f64 = 0.034;
/// Of the simulator's own gripper.
pub(super) const OPENING_M: f64 = 0.1;
/// The palm is this far behind the point between the fingers.
const THROAT_M: f64 = 0.05;
/// From the wrist to the point between the fingers.
pub(crate) const HAND_M: f64 = 0.12;
/// Yaw and pitch at the shoulder, the elbow halfway, pitch and roll at the wrist, each with how far it turns to
/// either side. A positive pitch lowers what follows it.
const FIVE_JOINTS: [(&str, Vec3, f64); 5] = [
    ("shoulder_yaw", Vec3::Z, 2.2),
    ("shoulder_pitch", Vec3::Y, 3.0),
    ("elbow", Vec3::Y, 2.95),
    ("wrist_pitch", Vec3::Y, 3.0),
    ("wrist_roll", Vec3::X, 3.0),
];
const JOINT_RAD_S: f64 = 4.0;
const STRONG: Gains = Gains { stiffness: 20_000.0, damping: 400.0, max_force: 120.0 };
const WRIST: Gains = Gains { stiffness: 4000.0, damping: 80.0, max_force: 30.0 };
const UNSTATED_KG: f64 = 0.3;

pub(super) fn palm() -> Vec<Geom> {
    let (palm_m, dark) = (HAND_M - THROAT_M, [52, 56, 62]);
    vec![
        Geom::cuboid([0.025, OPENING_M, 0.03], [palm_m - 0.0125, 0.0, 0.0], dark),
        Geom::rod(Vec3::ZERO, Vec3::X * palm_m, 0.018, dark),
    ]
}

pub(super) fn gripper(approach: Approach) -> Gripper {
    // Fingers that point down must not reach below their target, which may be on the table. A level hand needs room
    // under its middle.
    let (overhang_m, lowest_grip_m) =
        if approach == Approach::Level { (0.015, 0.036) } else { (-0.002, 0.005) };
    let finger_m = [THROAT_M + overhang_m, 0.008, 0.02];
    Gripper { has_fixed_jaw: false, opening_m: OPENING_M, finger_m, overhang_m, lowest_grip_m }
}

impl ArmSpec {
    /// `trunk` is what the arm must not touch of its own robot.
    pub fn model(&self, color: Rgb, trunk: Option<Geom>) -> ArmModel {
        let (is_elbow_up, stowed) = match &self.mechanism {
            Mechanism::FiveJoints { is_elbow_up, stowed } => (*is_elbow_up, *stowed),
            Mechanism::Fitted(fitted) => {
                let mut model = fitted.model.clone();
                model.chain.root.extend(trunk);
                return model;
            }
        };
        let limb = Vec3::X * self.link_m;
        let rod = |radius| vec![Geom::rod(Vec3::ZERO, limb, radius, color)];
        let builds = [
            (self.shoulder.into(), vec![]),
            (Vec3::ZERO, rod(0.028)),
            (limb, rod(0.022)),
            (limb, vec![]),
            (Vec3::ZERO, palm()),
        ];
        let links = FIVE_JOINTS.into_iter().zip(builds).enumerate().map(
            |(index, ((name, axis, most), (origin, geoms)))| {
                let effort = if index < 3 { STRONG } else { WRIST }.max_force.into();
                let joint = Joint {
                    name: name.into(),
                    slides: false,
                    axis,
                    limits: [-most, most],
                    margin: 0.01,
                    speed: JOINT_RAD_S,
                    effort,
                };
                let housing = Geom::rod(Vec3::Y * -HOUSING_M, Vec3::Y * HOUSING_M, HOUSING_M, [70, 74, 82]);
                let visuals = Vec::from_iter(
                    geoms.iter().cloned().chain([housing]).filter(|_| (1..4).contains(&index)),
                );
                Link { visuals, ..Link::hinged(joint, origin, geoms) }
            },
        );
        let chain = Chain {
            root: Vec::from_iter(trunk),
            root_visuals: Vec::new(),
            links: links.collect(),
            tool: Pose3::from_translation(Vec3::X * HAND_M),
        };
        let [bearing, radius, z] = stowed;
        let target = phy_motion::ToolTarget::new(
            self.shoulder,
            self.shoulder.along(bearing, radius).with_z(z),
            self.approach,
        );
        let bent = |lift: f64, elbow: f64| vec![bearing, lift, elbow, target.pitch - lift - elbow, 0.0];
        let guess = if is_elbow_up { bent(-1.5, 2.3) } else { bent(2.0, -2.3) };
        let home =
            Solver { chain: &chain, shoulder: self.shoulder, home: &guess }.descend(guess.clone(), target);
        ArmModel {
            name: self.name.to_owned(),
            gripper: gripper(self.approach),
            linkage: None,
            shoulder: self.shoulder,
            approach: self.approach,
            max_tilt: 0.0,
            home: home.unwrap_or(guess),
            rest: Rest::Stowed,
            chain,
        }
    }
}

/// The last link has the hand's frame, as the gripper expects.
pub(super) fn build_links(
    physics: &mut PhysicsWorld,
    mut parent: RigidBodyHandle,
    spec: &ArmSpec,
    model: &ArmModel,
) -> Vec<linkage::Link> {
    let (chain, limb) = (&model.chain, Vector::X * spec.link_m as f32);
    let built_in = [
        (STRONG, mass(1.0, Vector::ZERO, 0.05)),
        (STRONG, mass(1.5, limb / 2.0, 0.05)),
        (STRONG, mass(1.0, limb / 2.0, 0.03)),
        (WRIST, mass(0.2, Vector::ZERO, 0.02)),
        (WRIST, mass(0.3, Vector::X * 0.05, 0.01)),
    ];
    let attach = |(index, link): (usize, &Link)| {
        let in_body = match index + 1 == chain.links.len() {
            true => chain.tool.prepend_translation(Vec3::NEG_X * HAND_M).inverse(),
            false => Pose3::IDENTITY,
        };
        let (gains, mass) = match spec.mechanism {
            Mechanism::FiveJoints { .. } => built_in[index],
            Mechanism::Fitted(_) => (gains(model, index), lumped(&link.masses, &in_body, UNSTATED_KG)),
        };
        let plan = LinkPlan::of(link, [Pose3::IDENTITY, in_body], gains, mass);
        let built = linkage::Link::attach(physics, parent, plan).drawn_as(&link.visuals, &in_body);
        built.set_armature(physics, link.armature);
        parent = built.body;
        built
    };
    chain.links.iter().enumerate().map(attach).collect()
}

/// Stiff enough that a load sags by about a millimetre, and that a heavy arm does not swing.
fn gains(ArmModel { chain, home, .. }: &ArmModel, index: usize) -> Gains {
    let joint = &chain.links[index].joint;
    let least = if joint.slides { 100_000.0 } else { 30_000.0 * chain.lever_m(index) };
    let stiffness = least.max(8000.0 * inertia(chain, home, index)) as f32;
    Gains { stiffness, damping: stiffness / 50.0, max_force: joint.effort as f32 }
}

/// A link that states next to no mass gets `unstated_kg`.
pub(super) fn lumped(masses: &[Inertial], in_body: &Pose3, unstated_kg: f64) -> MassProperties {
    let Inertial { kg, center, tensor } = Inertial::sum(masses).placed(in_body);
    let kg = if kg < 1e-3 { unstated_kg } else { kg };
    // Rapier's own decomposition is in single precision, and loses the axes of a light link.
    let eigen = Matrix3::from_column_slice(&tensor.to_cols_array()).symmetric_eigen();
    let [x, y] = [0, 1].map(|axis| Vec3::from_slice(eigen.eigenvectors.column(axis).as_slice()));
    let axes = Quat::from_mat3(&Mat3::from_cols(x, y, x.cross(y))).normalize();
    // At least as a ball of a centimetre, so that no axis has none.
    let moments = Vec3::from_slice(eigen.eigenvalues.as_slice()).max(Vec3::splat(kg * 4e-5));
    MassProperties::with_principal_inertia_frame(
        center.as_vec3(),
        kg as f32,
        moments.as_vec3(),
        axes.as_quat(),
    )
}

#[cfg(test)]
mod tests {
    use phy_motion::{Arm, ToolTarget};
    use phy_workspaces::geometry::{Bounds, Point, Pose};
    use phy_workspaces::robot::widest_change;

    use super::*;
    use crate::robot::{DESK_ARM, MODELS};

    fn closed_form(spec: &ArmSpec, ToolTarget { bearing, radius, z, pitch, .. }: ToolTarget) -> [f64; 5] {
        let Mechanism::FiveJoints { is_elbow_up, .. } = spec.mechanism else { unreachable!() };
        let (out, up) = (radius - HAND_M * pitch.cos(), z - spec.shoulder.z + HAND_M * pitch.sin());
        let bend = (out.hypot(up) / spec.link_m / 2.0).acos() * if is_elbow_up { 1.0 } else { -1.0 };
        let lift = -up.atan2(out) - bend;
        [bearing, lift, 2.0 * bend, pitch - lift - 2.0 * bend, 0.0]
    }

    #[test]
    fn a_light_link_keeps_its_whole_inertia_tensor() {
        let own = Inertial::of_entries(0.012, [6.6e-6, 1.9e-6, 5.3e-6, -3.2e-7, -6e-9, -1.1e-7]);
        let built = lumped(&[own], &Pose3::IDENTITY, 0.3).reconstruct_inertia_matrix().as_dmat3();
        assert!(built.abs_diff_eq(own.tensor, 1e-10), "{built}");
    }

    #[test]
    fn all_that_a_profile_declares_reachable_is_solved_as_the_closed_form_solves_it() {
        let spread = |n: u32, prime: f64| (f64::from(n) * prime.sqrt()).fract();
        let points = (0..3000).map(|n| {
            Point::new(2.7 * spread(n, 2.0) - 1.0, 2.4 * spread(n, 3.0) - 1.2, 1.7 * spread(n, 5.0))
        });
        for model in MODELS.into_iter().chain([&DESK_ARM]) {
            let profile =
                model.profile("robot", model.limits(Bounds { min: Point::default(), max: Point::default() }));
            for (spec, declared) in model.arms.iter().zip(&profile.arms) {
                let arm = Arm::new(spec.model([0; 3], None));
                let reachable =
                    points.clone().filter(|point| declared.reaches(Pose::default(), *point, 0.0).is_ok());
                let targets: Vec<ToolTarget> =
                    reachable.map(|point| arm.target_at(point)).chain(arm.stowed()).collect();
                assert!(targets.len() > 50);
                for target in targets {
                    let what = format!("{} {} {target:?}", model.name, spec.name);
                    let joints = arm.reach(&arm.model.home, target).expect(&what);
                    assert!(widest_change(&joints, &closed_form(spec, target)) < 1e-5, "{what}: {joints:?}");
                }
            }
        }
    }
}
