//! From where a tool or its load should be, and how turned, to a target that the arm can take.

use std::f64::consts::PI;

use phy_model::geometry::{Point, wrap_angle};
use phy_model::robot::Joints;
use phy_model::spatial::{Pose3, Quat, Vec3, heading};
use phy_motion::ToolTarget;

use super::builder::Builder;

const ROUNDS: usize = 4;
const SETTLED_M: f64 = 2e-4;
/// How far from the wanted rotation a tool may come out. An arm that tilts its tool to get further may do so by more.
const ASTRAY_RAD: f64 = 0.15;
const TILTING_RAD: f64 = 0.4;
/// The sine of the pitch from which a tool counts as pointing down.
const DOWNWARD: f64 = 0.98;

pub(super) struct Aim {
    pub target: ToolTarget,
    pub joints: Joints,
    /// As it comes out, on the map.
    pub tool: Pose3,
}

impl Builder<'_> {
    /// Turns the tool as nearly to `rotation` as the arm can, with its point `in_tool` at a place.
    pub fn aim(&self, arm: usize, rotation: Quat, in_tool: Vec3, place: Vec3) -> Option<Aim> {
        let (base, mut turned) = (Pose3::from(self.base), rotation);
        (0..ROUNDS)
            .map(|round| {
                let wanted = base.inv_mul(&Pose3::from_parts(place - turned * in_tool, rotation));
                let (target, joints) = self.arm(arm).reach_pose(&self.arms[arm].joints, &wanted)?;
                let tool = base * self.arm(arm).model.chain.tool_pose(&joints);
                let is_last =
                    (tool.rotation * in_tool).distance(turned * in_tool) < SETTLED_M || round + 1 == ROUNDS;
                turned = tool.rotation;
                Some((Aim { target, joints, tool }, is_last))
            })
            .find(|found| found.as_ref().is_none_or(|(_, is_last)| *is_last))?
            .map(|(aim, _)| aim)
    }

    pub fn astray_rad(&self, arm: usize) -> f64 {
        if self.arm(arm).model.max_tilt > 0.0 { TILTING_RAD } else { ASTRAY_RAD }
    }

    /// The same tool, shifted along its own axes.
    pub fn shifted(&self, arm: usize, from: &Aim, shift: Vec3) -> Result<Aim, String> {
        let place = from.tool * shift;
        self.aim(arm, from.tool.rotation, Vec3::ZERO, place)
            .ok_or_else(|| format!("no angles of the joints reach {}", Point::from(place)))
    }

    pub fn shoulder(&self, arm: usize) -> Point {
        self.base.to_map(self.arm(arm).model.shoulder)
    }

    /// The box round the load as it would lie, in the frame of the tool.
    pub fn in_hand(&self, arm: usize) -> Pose3 {
        self.tracker.hold(self.robot.id(), arm).map_or(Pose3::IDENTITY, |hold| hold.in_hand())
    }

    /// The rotations of the tool that hold its load level over a place with the least turn of the wrist, the nearest
    /// first. A tool that does not point down points away from the shoulder, or toward it.
    pub fn level_rotations(&self, arm: usize, place: Point) -> Vec<Quat> {
        let (tool, shoulder) = (self.tool(arm), self.shoulder(arm));
        let up = (tool.rotation * self.in_hand(arm).rotation * Vec3::Z).normalize();
        let level = Quat::from_rotation_arc(up, Vec3::Z) * tool.rotation;
        let (bearing, axis) = (shoulder.bearing_to(place), level * Vec3::X);
        let swing = bearing - shoulder.bearing_to(tool.translation.into());
        let mut turns = match axis.z < -DOWNWARD {
            true => vec![swing],
            false => vec![bearing - heading(axis), bearing - heading(axis) + PI],
        };
        turns.sort_by(|a, b| wrap_angle(a - swing).abs().total_cmp(&wrap_angle(b - swing).abs()));
        turns.into_iter().map(|turn| Quat::from_rotation_z(turn) * level).collect()
    }

    /// How far the load is from level with the tool so turned.
    pub fn load_tilt(&self, arm: usize, tool: Quat) -> f64 {
        (tool * self.in_hand(arm).rotation * Vec3::Z).angle_between(Vec3::Z)
    }

    /// Holds the load level, with its point `in_load` at a place.
    pub fn aim_load(&self, arm: usize, in_load: Vec3, place: Point) -> Result<Aim, String> {
        let aims = self.level_rotations(arm, place).into_iter();
        aims.filter_map(|rotation| self.aim(arm, rotation, self.in_hand(arm) * in_load, place.into()))
            .find(|aim| self.load_tilt(arm, aim.tool.rotation) <= self.astray_rad(arm))
            .ok_or_else(|| format!("no angles of the joints reach {place}"))
    }
}
