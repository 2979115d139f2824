//! The models of arms that are described link by link: the SO-101, and those of a user's files.

use phy_motion::description::Description;
use phy_motion::fitting::{self, FittedArm, Mounting};
use phy_workspaces::geometry::round;
use phy_workspaces::profile::{Approach, Camera, LengthUnit};
use phy_workspaces::robot::{ArmModel, Rest};
use phy_workspaces::spatial::{Vec3, bounds_of};
use phy_workspaces::{Problem, so101};

use super::mechanism::{HAND_M, gripper, palm};
use super::model::{ArmSpec, Build, Mechanism, Model, SkillSet};

pub(crate) const SO101: &str = "so101";
const STAND_M: f64 = 0.14;
const WHEELS_M: f64 = 0.36;
/// A root that reaches further down than this has a pedestal of its own.
const FOOT_M: f64 = 0.05;
const SO101_RAD_S: f64 = 2.5;
/// Drawn in, with its jaws 13 cm above the table and leaning a little.
const SO101_STOWED: [f64; 5] = [0.0, -0.45, 0.12, 1.6, 0.0];

/// What holds an arm's root link at its height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Footing {
    Stand,
    Furniture,
    Wheels,
}

/// What a scenario says of the hand.
#[derive(Clone, Copy, Default)]
pub(crate) struct HandKeys {
    pub tip: Option<usize>,
    /// Of length one.
    pub tip_axis: Option<Vec3>,
    pub replaces_own_gripper: bool,
}

impl Model {
    pub fn described(
        description: &Description,
        height_m: f64,
        footing: Footing,
        keys: HandKeys,
    ) -> Result<Self, Problem> {
        let mounting = Mounting {
            height_m,
            is_mobile: footing == Footing::Wheels,
            tip: keys.tip,
            tip_axis: keys.tip_axis,
            keeps_own_gripper: !keys.replaces_own_gripper,
            hand_m: HAND_M,
            palm: palm(),
            gripper: gripper(Approach::Down),
        };
        let arms = fitting::fit(description, &mounting)?;
        let what = format!("{} {}", if arms.len() > 1 { "Two arms" } else { "Arm" }, arms[0].name);
        // Stored profiles have these words, and a profile names its robot to the twin.
        let source = if description.is_mjcf { "an MJCF file" } else { "a URDF" };
        Ok(Self::of_arms(&format!("{what} from {source}"), arms, height_m, footing))
    }

    pub fn so101(height_m: f64, footing: Footing) -> Result<Self, Problem> {
        let mut model = ArmModel {
            home: SO101_STOWED.to_vec(),
            rest: Rest::Stowed,
            ..so101::arm(so101::DESIGN_RANGES, SO101_RAD_S)
        };
        model.chain.links.iter_mut().for_each(|link| link.joint.margin = 0.01);
        let arm = FittedArm::of_model(SO101, model, so101::HAND_M, height_m);
        let arm = arm.ok_or_else(|| Problem::new("the SO-101 has no room to work at this height"))?;
        Ok(Self { name: SO101, ..Self::of_arms("SO-101", vec![arm], height_m, footing) })
    }

    fn of_arms(what: &str, arms: Vec<FittedArm>, height_m: f64, footing: Footing) -> Self {
        let (first, is_mobile) = (&arms[0], footing == Footing::Wheels);
        let stowed_z = first.model.chain.tool_pose(&first.model.home).translation.z;
        let (scale, is_small) = (first.length_m.max(1.0), first.length_m < 0.5);
        let foot_z = bounds_of(first.model.chain.root.iter().flat_map(|geom| geom.bounds()))[0].z;
        let span_m = arms
            .iter()
            .map(|arm| 2.0 * arm.model.shoulder.y.abs())
            .filter(|_| arms.len() > 1)
            .fold(0.0, f64::max);
        let top = if foot_z < height_m - FOOT_M { foot_z.max(0.0) } else { height_m };
        let (build, radius_m, trunk_m) = match footing {
            Footing::Stand => (Build::Stand { foot_m: 0.0 }, STAND_M, [STAND_M, STAND_M + span_m, top]),
            Footing::Furniture => {
                (Build::Stand { foot_m: height_m }, if is_small { 0.08 } else { STAND_M }, [0.0; 3])
            }
            Footing::Wheels => {
                (Build::Wheels, 0.28_f64.max(span_m / 2.0 + 0.15), [WHEELS_M, WHEELS_M, top.max(0.3)])
            }
        };
        let spec = |arm: FittedArm| ArmSpec {
            name: ["left", "right"].into_iter().find(|name| *name == arm.model.name).unwrap_or("arm"),
            shoulder: arm.model.shoulder,
            link_m: arm.length_m / 2.0,
            approach: Approach::Down,
            height_m: arm.envelope.height_m,
            mechanism: Mechanism::Fitted(arm.into()),
        };
        let base = if is_mobile { " on a wheeled base" } else { "" };
        Self {
            name: "described",
            description: format!("{what}{base}, gripping from above (simulation)").into(),
            build,
            color: [96, 102, 112],
            radius_m,
            top_speed_m_s: is_mobile.then_some(0.8),
            trunk_m,
            camera: Camera {
                height_m: round(stowed_z + 0.25, 3),
                range_m: round(if is_mobile { 2.5 } else { 2.0 } * scale, 2),
                reading_range_m: round(1.5 * scale, 2),
            },
            camera_offset_m: match (arms.len(), is_mobile) {
                (2, _) => [-0.17, 0.0],
                (_, true) => [-0.16, 0.16],
                _ if is_small => [-0.08, 0.14],
                _ => [-0.1, 0.2],
            },
            payload_kg: arms.iter().map(|arm| arm.payload_kg).fold(f64::MAX, f64::min),
            skills: SkillSet::Carrier,
            length_unit: LengthUnit::Metres,
            arms: arms.into_iter().map(spec).collect(),
        }
    }

    pub fn fitted_arms(&self) -> impl Iterator<Item = &FittedArm> {
        self.arms.iter().filter_map(ArmSpec::fitted)
    }
}

impl ArmSpec {
    pub fn fitted(&self) -> Option<&FittedArm> {
        if let Mechanism::Fitted(fitted) = &self.mechanism { Some(fitted) } else { None }
    }
}
