//! From a URDF to an arm that grips from above, with the space that it works in and the load that it bears.

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::RangeInclusive;

use phy_model::Problem;
use phy_model::profile::Approach;
use phy_model::robot::{ArmModel, Chain, Gripper, Inertial, Rest};
use phy_model::spatial::{Geom, Pose3, Vec3};

use super::assembly::{assemble, plain};
use super::envelope::Envelope;
use super::posture::Resting;
use super::{JointKind, Urdf};
use crate::target::ToolTarget;

const LENGTH_M: RangeInclusive<f64> = 0.2..=3.0;
/// From the least that a limit may be set to, to what the fingers hold safely.
const PAYLOAD_KG: RangeInclusive<f64> = 0.05..=3.0;
const GRAVITY: f64 = 9.81;
const BRAKING_S: f64 = 0.1;
/// Motions keep to this share of a joint's speed, so that tracking error does not break it.
const HEADROOM: f64 = 0.75;
/// The angles at which the hand may be bolted on. A wrong one leaves the last joint at the end of its range.
const HAND_TURNS: [f64; 4] = [0.0, PI, FRAC_PI_2, -FRAC_PI_2];

/// What must be added to a URDF.
pub struct Mounting {
    /// Of the root link, above the floor.
    pub height_m: f64,
    /// The link that carries the hand, if the file alone does not settle it.
    pub tip: Option<usize>,
    /// Which way the hand points in that link's frame. It has length one.
    pub tip_axis: Vec3,
    /// From that link to the tool.
    pub hand_m: f64,
    /// The hand without its fingers, in a frame on that link whose X is where it points.
    pub palm: Vec<Geom>,
    pub gripper: Gripper,
}

#[derive(Debug)]
pub struct FittedArm {
    /// The URDF's, as it can stand in a table or a prompt.
    pub name: String,
    pub model: ArmModel,
    pub envelope: Envelope,
    /// From the shoulder to the hand.
    pub length_m: f64,
    pub payload_kg: f64,
}

impl FittedArm {
    pub fn new(urdf: &Urdf, mounting: &Mounting) -> Result<Self, Problem> {
        let tip = mounting.tip.map_or_else(|| urdf.usual_tip(), Ok)?;
        let chains = HAND_TURNS.iter().map(|turn| assemble(urdf, tip, mounting, *turn));
        let chains = chains.collect::<Result<Vec<Chain>, Problem>>()?;
        let (length_m, name) = (length_m(&chains[0], mounting.hand_m), plain(&urdf.links[tip].name));
        let problem = |cause: String| Problem::new(cause).at_line(urdf.links[tip].line);
        if !LENGTH_M.contains(&length_m) {
            let (least, most) = LENGTH_M.into_inner();
            return Err(problem(format!("the arm is {length_m:.2} m long from its shoulder to `{name}`"))
                .remedy(format!("it must be {least} to {most} m")));
        }
        let fitted = Resting::find(&chains, length_m, mounting.height_m)
            .and_then(|resting| Some((Envelope::of(&resting, mounting.hand_m)?, resting)));
        let (envelope, resting) = fitted.ok_or_else(|| {
            problem(format!("a hand on `{name}` has no room to point down ahead of the base, along +X"))
                .remedy("check the joints' limits, and the scenario's `tip`, `tip_axis` and `mount_m`")
        })?;
        let payload_kg = payload_kg(&resting, &envelope).map_err(|(joint, problem)| {
            let mut moving = urdf.joints_to(tip).into_iter().filter(|joint| joint.kind != JointKind::Fixed);
            Problem { line: moving.nth(joint).map(|joint| joint.line), ..problem }
        })?;
        let Resting { chain, shoulder, home, .. } = resting;
        let mut chain = chain.clone();
        for joint in 0..home.len() {
            // A weak joint must be able to stop in the time that a stop takes. A file need not state any mass.
            let inertia = inertia(&chain, &home, joint).max(1e-3);
            let joint = &mut chain.links[joint].joint;
            joint.speed = HEADROOM * joint.speed.min((BRAKING_S * joint.effort / inertia).max(0.05));
        }
        let model = ArmModel {
            name: "arm".to_owned(),
            chain,
            gripper: mounting.gripper,
            shoulder,
            approach: Approach::Down,
            max_tilt: 0.0,
            home,
            rest: Rest::Stowed,
        };
        Ok(Self { name: plain(&urdf.name), model, envelope, length_m, payload_kg })
    }
}

fn length_m(chain: &Chain, hand_m: f64) -> f64 {
    let rise_m = (super::posture::shoulder(chain).z - chain.links[0].origin.translation.z).abs();
    let flange = chain.tool * (Vec3::NEG_X * hand_m);
    chain.length_after(0) - chain.tool.translation.length() + flange.length() - rise_m
}

/// The masses that a joint moves, with their centres in the frame of the base.
fn carried_by<'a>(
    chain: &'a Chain,
    frames: &'a [Pose3],
    joint: usize,
) -> impl Iterator<Item = Inertial> + 'a {
    chain.links.iter().zip(frames).skip(joint).flat_map(|(link, frame)| {
        link.masses.iter().map(move |mass| Inertial { center: frame * mass.center, ..*mass })
    })
}

/// What a joint must accelerate in a posture, in kg m² or in kg.
pub fn inertia(chain: &Chain, joints: &[f64], joint: usize) -> f64 {
    let frames: Vec<Pose3> = chain.frames(joints).collect();
    let share = |mass: Inertial| {
        let (velocity, spin) = chain.twist(joint, &frames[joint], mass.center);
        mass.kg * velocity.length_squared() + mass.moment * spin.length_squared()
    };
    carried_by(chain, &frames, joint).map(share).sum()
}

/// What the weakest joint holds still on top of the arm's own weight, at rest and at full stretch at any height.
fn payload_kg(resting: &Resting<'_>, envelope: &Envelope) -> Result<f64, (usize, Problem)> {
    let (chain, level_z) = (resting.chain, resting.shoulder.z - envelope.hand_m);
    let [lowest, highest] = envelope.height_m;
    // A shoulder bears the most with the whole arm level, and an elbow with the forearm level.
    let heights = (0..=12).map(|step| lowest + (highest - lowest) * f64::from(step) / 12.0);
    let stretched = heights.chain([level_z.min(highest).max(lowest)]).filter_map(|z| {
        let radius = (envelope.reach_m[1].powi(2) - (z - level_z).powi(2)).max(0.0).sqrt();
        resting.solver().from_home(ToolTarget { bearing: 0.0, radius, z, pitch: FRAC_PI_2, roll: 0.0 })
    });
    let mut payload_kg = *PAYLOAD_KG.end();
    for joints in stretched.chain([resting.home.clone()]) {
        let (frames, tool) = (Vec::from_iter(chain.frames(&joints)), chain.tool_pose(&joints).translation);
        for (index, joint) in chain.joints().enumerate() {
            let per_kg = |point: Vec3| GRAVITY * chain.twist(index, &frames[index], point).0.z;
            let own: f64 = carried_by(chain, &frames, index).map(|mass| mass.kg * per_kg(mass.center)).sum();
            payload_kg = payload_kg.min((joint.effort - own.abs()) / per_kg(tool).abs().max(1e-6));
            if payload_kg < *PAYLOAD_KG.start() {
                let remedy = format!(
                    "its effort is {}, and the arm's own weight takes {:.2}",
                    joint.effort,
                    own.abs()
                );
                let problem =
                    Problem::new(format!("the joint `{}` is too weak to lift anything", joint.name));
                return Err((index, problem.remedy(remedy)));
            }
        }
    }
    Ok((payload_kg * 100.0).floor() / 100.0)
}

#[cfg(test)]
mod tests {
    use phy_model::geometry::{Point, Pose};
    use phy_model::spatial::Shape;

    use super::*;
    use crate::Arm;
    use crate::examples::{HAND_M, SIX_AXIS, fit};

    const OTHERS: [&str; 3] = [
        include_str!("../../../../tests/fixtures/urdf/five_axis.urdf"),
        include_str!("../../../../tests/fixtures/urdf/scara.urdf"),
        include_str!("../../../../tests/fixtures/urdf/gantry.urdf"),
    ];
    const SEVEN_AXIS: &str = include_str!("../../../../tests/fixtures/urdf/seven_axis.urdf");

    fn fitted(text: &str) -> FittedArm {
        fit(text, 0.75).unwrap()
    }

    #[test]
    fn the_fingers_are_where_the_files_lengths_put_them() {
        let (chain, quarter) = (fitted(SIX_AXIS).model.chain, FRAC_PI_2);
        for (joints, expected) in [
            ([0.0; 6], Vec3::new(0.03, 0.0, 0.75 + 0.97 + HAND_M)),
            ([quarter, 0.0, quarter, 0.0, quarter, 1.0], Vec3::new(0.0, 0.38, 0.75 + 0.56 - 0.06 - HAND_M)),
            ([0.0, quarter, 0.0, quarter, quarter, 0.0], Vec3::new(0.74, 0.06 + HAND_M, 0.95)),
        ] {
            assert!(chain.tool_pose(&joints).translation.distance(expected) < 1e-9, "{joints:?}");
        }
    }

    #[test]
    fn what_a_profile_declares_reachable_has_a_solution_that_points_down_and_changes_smoothly() {
        for fitted in OTHERS.into_iter().chain([SIX_AXIS]).map(fitted) {
            let (declared, arm) = (fitted.envelope.declared(&fitted.model, 0.08), Arm::new(fitted.model));
            let spread = |n: u32, prime: f64| 2.0 * (f64::from(n) * prime.sqrt()).fract();
            let points =
                (0..10_000).map(|n| Point::new(spread(n, 2.0) - 1.0, spread(n, 3.0) - 1.0, spread(n, 5.0)));
            let points: Vec<Point> =
                points.filter(|point| declared.reaches(Pose::default(), *point, 0.0).is_ok()).collect();
            assert!(points.len() > 80, "{} {declared:?}", fitted.name);
            let solve = |point: Point| arm.solver().from_home(arm.target_at(point));
            for point in points {
                let what = format!("{} at {point}: {declared:?}", fitted.name);
                let joints = solve(point).expect(&what);
                let tool = arm.model.chain.tool_pose(&joints);
                assert!(
                    tool.translation.distance(point.into()) < 2e-4 && (tool.rotation * Vec3::X).z < -0.9999,
                    "{what}"
                );
                let beside = solve(point.along(1.0, 0.001)).expect(&what);
                assert!(phy_model::robot::widest_change(&joints, &beside) < 0.05, "{what}");
            }
            assert_eq!(solve(Point::new(1.5, 0.0, 1.0)), None);
        }
    }

    #[test]
    fn the_elbow_rests_above_the_wrist_even_if_it_could_bend_the_other_way() {
        let model = fitted(OTHERS[0]).model;
        let heights: Vec<f64> = model.chain.frames(&model.home).map(|frame| frame.translation.z).collect();
        assert!(heights[2] > heights[3].max(heights[1]));
    }

    #[test]
    fn an_arm_whose_wrist_has_little_range_rests_above_its_table_and_works_to_both_sides() {
        for text in [SEVEN_AXIS.to_owned(), SEVEN_AXIS.replace("lower=\"0.0\"", "lower=\"0.85\"")] {
            let FittedArm { model, envelope, .. } = fitted(&text);
            assert!(model.chain.tool_pose(&model.home).translation.z > 0.9, "{:?}", model.home);
            assert!(envelope.max_bearing > 1.5 && envelope.height_m[0] < 0.76, "{envelope:?}");
        }
    }

    #[test]
    fn limits_and_efforts_narrow_the_profile() {
        let weak =
            SIX_AXIS.replace("effort=\"50\"", "effort=\"8\"").replace("lower=\"-2.9\"", "lower=\"-1\"");
        let (usual, weak) = (fitted(SIX_AXIS), fitted(&weak));
        assert!(usual.envelope.max_bearing == 2.0 && (0.7..1.0).contains(&weak.envelope.max_bearing));
        // With the forearm level, the elbow bears 4.7 N m of the arm, and 3.4 for each kilogram.
        assert!(usual.payload_kg == 3.0 && (0.9..1.1).contains(&weak.payload_kg), "{}", weak.payload_kg);
    }

    #[test]
    fn a_mesh_becomes_a_rod_to_the_next_joint() {
        let meshed = SIX_AXIS
            .replace("<cylinder radius=\"0.028\" length=\"0.24\"/>", "<mesh filename='$(find a)/b.stl'/>");
        let rod = fitted(&meshed).model.chain.links[3].geoms[0].clone();
        assert!(
            matches!(rod.shape, Shape::Cylinder { half_height, .. } if (half_height - 0.12).abs() < 1e-6)
        );
        assert!((rod.pose.translation.length() - 0.12).abs() < 1e-6);
    }
}
