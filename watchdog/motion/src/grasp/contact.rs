//! Closes a hand on a thing's parts, to see what its fingers really meet.

use phy_model::profile::Approach;
use phy_model::robot::Gripper;
use phy_model::shape::bounds_in;
use phy_model::spatial::{Geom, Pose3, Vec3};

use super::Grasp;
use crate::Arm;
use crate::obstacle::{Bounded, gap_between};

/// The air under a hand, and between its palm and the thing.
const AIR_M: f64 = 0.003;
/// How a hand draws back until its palm is clear.
const BACKING_M: f64 = 0.005;
const BACKINGS: u32 = 16;
/// How far outside the thing each finger starts.
const BERTH_M: f64 = 0.007;
/// A contact this near to a finger's tip, or to its edge, does not count.
const TIP_M: f64 = 0.002;
const EDGE_M: f64 = 0.004;
const MET_M: f64 = 0.0003;
const SIGHT_M: f64 = 0.02;
/// The cosine of the most by which a contact may slope against the closing. Friction holds well past it.
const SQUARE: f64 = 0.85;

pub(super) struct Jaws {
    gripper: Gripper,
    /// Where the hand points when it rests.
    approach: Approach,
    /// In the frame of the tool.
    palm: Vec<Geom>,
    parts: Vec<Bounded>,
    bottom_z: f64,
}

impl Jaws {
    pub fn new(arm: &Arm, parts: &[Geom], bottom_z: f64) -> Self {
        let (model, parts) = (&arm.model, parts.iter().cloned().map(Bounded::new).collect());
        let geoms = model.chain.links.last().into_iter().flat_map(|link| &link.geoms);
        let palm = geoms.map(|geom| geom.placed(&model.chain.tool.inverse())).collect();
        Self { gripper: model.gripper, approach: model.approach, palm, parts, bottom_z }
    }

    /// The grasp as it comes out, if both fingers meet the thing squarely.
    pub fn close(&self, rough: Grasp) -> Option<Grasp> {
        let open_m = (rough.width_m + 2.0 * BERTH_M).min(self.gripper.opening_m);
        let to_tool = Vec3::NEG_Y * self.gripper.center_m(open_m);
        let is_clear = |pose: &Pose3| {
            let tool = pose.prepend_translation(to_tool);
            let palm: Vec<Bounded> = self.palm.iter().map(|geom| Bounded::new(geom.placed(&tool))).collect();
            gap_between(&palm, &self.parts, AIR_M).is_none()
        };
        let raised = rough.pose.append_translation(Vec3::Z * self.rise_m(&rough.pose, to_tool, open_m));
        let backed = |step: u32| raised.prepend_translation(Vec3::NEG_X * BACKING_M * f64::from(step));
        let pose = (0..BACKINGS).map(backed).find(is_clear)?;
        let [left, right] = [self.meet(&pose, 1.0, open_m / 2.0)?, self.meet(&pose, -1.0, open_m / 2.0)?];
        let pose = pose.prepend_translation(Vec3::Y * (left - right) / 2.0);
        let drift_m = pose.translation.distance(raised.translation);
        Some(Grasp { pose, width_m: left + right, cost: rough.cost + super::LEVER_COST * drift_m })
    }

    /// What keeps the hand off whatever the thing lies on.
    fn rise_m(&self, pose: &Pose3, to_tool: Vec3, open_m: f64) -> f64 {
        let tool = pose.prepend_translation(to_tool);
        let is_own_approach = match self.approach {
            Approach::Down => (tool.rotation * Vec3::X).z < -0.99,
            Approach::Level => (tool.rotation * Vec3::X).z.abs() < 0.1,
        };
        let hand: Vec<Geom> = self.gripper.fingers(open_m).into_iter().chain(self.palm.clone()).collect();
        let [lowest, _] = bounds_in(&tool.inverse(), &hand);
        let declared_m = self.bottom_z + self.gripper.lowest_grip_m - pose.translation.z;
        (self.bottom_z + AIR_M - lowest.z).max(if is_own_approach { declared_m } else { 0.0 }).max(0.0)
    }

    /// How far from the middle a finger stops that comes from one side.
    fn meet(&self, pose: &Pose3, side: f64, from_m: f64) -> Option<f64> {
        let [length, thickness, width] = self.gripper.finger_m;
        let gap = |out_m: f64, inset: f64| {
            let size = [length - inset * TIP_M, thickness, width - inset * 2.0 * EDGE_M.min(width / 4.0)];
            let middle =
                [self.gripper.overhang_m - length + size[0] / 2.0, side * (out_m + thickness / 2.0), 0.0];
            let finger = Bounded::new(Geom::cuboid(size, middle, [0; 3]).placed(pose));
            gap_between(&[finger], &self.parts, SIGHT_M).unwrap_or(SIGHT_M)
        };
        if gap(from_m, 0.0) < 0.001 {
            return None;
        }
        // A finger can always advance by its distance to the thing. Shapes that just touch have no normal.
        let steps = std::iter::successors(Some((from_m, gap(from_m, 1.0))), |(out_m, gap_m)| {
            Some(out_m - gap_m + MET_M / 3.0).map(|out_m| (out_m, gap(out_m, 1.0)))
        });
        let (out_m, gap_m) = steps.take(12).find(|(_, gap_m)| *gap_m < MET_M)?;
        let is_square = gap(out_m + TIP_M, 1.0) - gap_m > SQUARE * TIP_M;
        // Otherwise its edge or its tip would meet something else first.
        let is_first = gap(out_m + TIP_M, 0.0) > 0.0;
        (is_square && is_first).then_some(out_m - gap_m)
    }
}
