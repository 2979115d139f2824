//! From a URDF to a model like the built-in ones.

use std::ops::RangeInclusive;
use std::sync::Arc;

use phy_workspaces::Problem;
use phy_workspaces::geometry::round;
use phy_workspaces::profile::{Approach, Camera, LengthUnit};
use rapier3d::glamx::DVec3;

use super::assembly::plain;
use super::{Chain, ChainArm, Envelope, Solver};
use crate::robot::arm::BRAKING_S;
use crate::robot::kinematics::Aim;
use crate::robot::model::{ArmModel, Build, Mechanism, Model, Repertoire};
use crate::urdf::{Inertial, Urdf};
use crate::world::GRAVITY;

const LENGTH_M: RangeInclusive<f64> = 0.2..=3.0;
/// From the least that a scenario may set as a limit, to what the fingers hold safely.
const PAYLOAD_KG: RangeInclusive<f64> = 0.05..=3.0;
const STAND_M: f64 = 0.14;

/// What a scenario adds to a URDF.
pub(crate) struct Mounting {
    /// Of the root link, above the floor.
    pub height_m: f64,
    /// The link that carries the hand, if the file alone does not settle it.
    pub tip: Option<usize>,
    /// Which way the hand points in that link's frame. It has length one.
    pub tip_axis: DVec3,
}

impl Model {
    pub fn of_urdf(urdf: &Urdf, mounting: &Mounting) -> Result<Self, Problem> {
        let tip = mounting.tip.map_or_else(|| urdf.usual_tip(), Ok)?;
        let chain = Chain::assemble(urdf, tip, mounting)?;
        let (length_m, name) = (chain.length_m(), plain(&urdf.links[tip].name));
        let problem = |cause: String| Problem::new(cause).at_line(urdf.links[tip].line);
        if !LENGTH_M.contains(&length_m) {
            let (least, most) = LENGTH_M.into_inner();
            return Err(problem(format!("the arm is {length_m:.2} m long from its shoulder to `{name}`"))
                .remedy(format!("it must be {least} to {most} m")));
        }
        let fitted = Solver::for_chain(&chain, mounting.height_m)
            .and_then(|solver| Some((Envelope::of(&chain, &solver)?, solver)));
        let (envelope, solver) = fitted.ok_or_else(|| {
            problem(format!("a hand on `{name}` has no room to point down ahead of the base, along +X"))
                .remedy("check the joints' limits, and the scenario's `tip`, `tip_axis` and `mount_m`")
        })?;
        let payload_kg = payload_kg(&chain, &solver, &envelope)?;
        let (shoulder, stowed, scale) = (solver.shoulder, solver.stowed, length_m.max(1.0));
        let speeds = speeds(&chain, &solver);
        let arm = ArmModel {
            name: "arm",
            shoulder,
            link_m: length_m / 2.0,
            approach: Approach::Down,
            height_m: envelope.height_m,
            stowed,
            mechanism: Mechanism::Chain(Arc::new(ChainArm { chain, solver, envelope, speeds })),
        };
        Ok(Self {
            name: "urdf",
            description: format!("Arm {} from a URDF, gripping from above (simulation)", plain(&urdf.name))
                .into(),
            build: Build::Stand,
            color: [96, 102, 112],
            radius_m: STAND_M,
            top_speed_m_s: None,
            trunk_m: [STAND_M, STAND_M, mounting.height_m],
            camera: Camera {
                height_m: round(stowed.z + 0.25, 3),
                range_m: round(2.0 * scale, 2),
                reading_range_m: round(1.5 * scale, 2),
            },
            camera_offset_m: [-0.1, 0.2],
            arms: vec![arm].into(),
            payload_kg,
            repertoire: Repertoire::Carrier,
            length_unit: LengthUnit::Metres,
        })
    }
}

/// The file's, unless a joint is too weak to stop from it in the time that a stop takes.
fn speeds(chain: &Chain, solver: &Solver) -> Vec<f64> {
    let placed = chain.placed(&solver.home);
    // A file need not state any mass.
    let inertia = |joint: usize| chain.inertia(&placed, joint).max(1e-3);
    let stoppable = |joint: usize| BRAKING_S * chain.segments[joint].effort / inertia(joint);
    chain
        .segments
        .iter()
        .enumerate()
        .map(|(joint, segment)| segment.velocity.min(stoppable(joint).max(0.05)))
        .collect()
}

/// What the weakest joint holds still on top of the arm's own weight, at rest and at full stretch at any height.
fn payload_kg(chain: &Chain, solver: &Solver, envelope: &Envelope) -> Result<f64, Problem> {
    let level_z = solver.shoulder.z - envelope.hand_m;
    let [lowest, highest] = envelope.height_m;
    // A shoulder bears the most with the whole arm level, and an elbow with the forearm level.
    let heights = (0..=12).map(|step| lowest + (highest - lowest) * f64::from(step) / 12.0);
    let stretched = heights.chain([level_z.min(highest).max(lowest)]).filter_map(|z| {
        let radius = (envelope.reach_m[1].powi(2) - (z - level_z).powi(2)).max(0.0).sqrt();
        solver.inverse(chain, Aim { bearing: 0.0, radius, z })
    });
    let mut payload_kg = *PAYLOAD_KG.end();
    for placed in stretched.chain([solver.home.clone()]).map(|joints| chain.placed(&joints)) {
        for (joint, segment) in chain.segments.iter().enumerate() {
            let per_kg = |point: DVec3| GRAVITY * chain.effect(&placed, joint, point).0.z;
            let own: f64 =
                chain.carried_by(&placed, joint).map(|Inertial { kg, center, .. }| kg * per_kg(center)).sum();
            payload_kg =
                payload_kg.min((segment.effort - own.abs()) / per_kg(placed.fingers.place).abs().max(1e-6));
            if payload_kg < *PAYLOAD_KG.start() {
                let (name, effort) = (&segment.joint.name, segment.effort);
                return Err(Problem::new(format!("the joint `{name}` is too weak to lift anything"))
                    .at_line(segment.line)
                    .remedy(format!(
                        "its effort is {effort}, and the arm's own weight takes {:.2}",
                        own.abs()
                    )));
            }
        }
    }
    Ok((payload_kg * 100.0).floor() / 100.0)
}
