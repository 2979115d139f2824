//! Where on a thing jaws may close, and along which lines.

use std::f64::consts::PI;

use phy_model::robot::Gripper;
use phy_model::scene::Node;
use phy_model::shape::{ShapeKind, bounds_in};
use phy_model::spatial::{Geom, Pose3, Quat, Vec3};

/// How far down a thing fingers reach from above, and their tips down a rim.
const DEEPEST_M: f64 = 0.03;
const RIM_GRIP_M: f64 = 0.02;
/// Where a level hand goes on a thing, as shares of its height. The first leaves room for a second hand.
const HEIGHTS: [f64; 4] = [0.75, 0.5, 0.9, 0.3];
/// Where else it may go along a long thing, as shares of its length.
const SHIFTS: [f64; 4] = [0.22, -0.22, 0.36, -0.36];
const LONG_M: f64 = 0.05;
/// The sine of the most by which jaws may be askew to a face. They turn the thing square as they close.
const ASKEW: f64 = 0.25;
const ROUND_ROLLS: u32 = 8;
const SCANNED_ROLLS: u32 = 36;
/// A rim or a limb is a last resort for a thing that fits the hand whole.
const PART_COST: f64 = 0.6;

/// A thing as a whole, a piece of its rim, or one convex piece of a mesh.
pub(super) struct Site {
    pub geoms: Vec<Geom>,
    pub middle: Vec3,
    pub cost: f64,
    section: Section,
}

#[derive(Clone, Copy)]
enum Section {
    /// Turned so.
    Box(Quat),
    /// With this axis.
    Cylinder(Vec3),
    Sphere,
    /// With this normal.
    Rim(Vec3),
    Irregular,
}

impl Site {
    pub fn all(node: &Node, parts: &[Geom]) -> Vec<Self> {
        let (pose, shape) = (node.pose(), node.shape.unwrap_or(ShapeKind::Box));
        let site = |geoms: &[Geom], section, cost| {
            let [least, most] = bounds_in(&pose, geoms);
            Self { geoms: geoms.to_vec(), middle: pose * least.midpoint(most), cost, section }
        };
        let section = match shape {
            ShapeKind::Box => Section::Box(pose.rotation),
            ShapeKind::Sphere => Section::Sphere,
            ShapeKind::Mesh => Section::Irregular,
            _ => Section::Cylinder(pose.rotation * Vec3::Z),
        };
        let outline = [shape.outline(node.own_size(), [0; 3]).placed(&pose)];
        let mut sites = vec![site(if shape == ShapeKind::Mesh { parts } else { &outline }, section, 0.0)];
        for piece in shape.rim(node.own_size(), [0; 3]).map(|piece| piece.placed(&pose)) {
            let normal = piece.pose.rotation * Vec3::X;
            sites.push(site(&[piece], Section::Rim(normal), PART_COST));
        }
        if shape == ShapeKind::Mesh && parts.len() > 1 {
            sites.extend(parts.chunks(1).map(|piece| site(piece, Section::Irregular, PART_COST / 2.0)));
        }
        sites
    }

    /// The lines that jaws may close along, each with how far askew that is.
    pub fn closings(&self, approach: Vec3, unrolled: Vec3) -> Vec<(Vec3, f64)> {
        let across = |normal: Vec3| {
            let askew = normal.dot(approach).abs();
            (askew < ASKEW).then(|| (normal.reject_from_normalized(approach).normalize(), askew))
        };
        let first = unrolled.reject_from_normalized(approach).normalize_or(approach.any_orthonormal_vector());
        let rolls = |count: u32| {
            (0..count).map(move |step| {
                Quat::from_axis_angle(approach, PI * f64::from(step) / f64::from(count)) * first
            })
        };
        match self.section {
            Section::Box(turn) => Vec3::AXES.iter().filter_map(|axis| across(turn * *axis)).collect(),
            Section::Rim(normal) => Vec::from_iter(across(normal)),
            Section::Cylinder(axis) if axis.dot(approach).abs() < 0.995 => {
                [(axis.cross(approach).normalize(), 0.0)].into_iter().chain(across(axis)).collect()
            }
            Section::Cylinder(_) | Section::Sphere => rolls(ROUND_ROLLS).map(|line| (line, 0.0)).collect(),
            // Jaws turn a thing until it is narrowest between them, so only such lines are stable.
            Section::Irregular => {
                let width = |line: Vec3| {
                    let [least, most] =
                        bounds_in(&Pose3::from_rotation(super::rotation(approach, line)), &self.geoms);
                    (line, most.y - least.y)
                };
                let lines: Vec<(Vec3, f64)> = rolls(SCANNED_ROLLS).map(width).collect();
                let beside = |at: usize, step: usize| lines[(at + step) % lines.len()].1;
                let is_narrowest =
                    |at: &usize| lines[*at].1 <= beside(*at, 1).min(beside(*at, lines.len() - 1)) + 1e-4;
                (0..lines.len()).filter(is_narrowest).map(|at| (lines[at].0, 0.0)).collect()
            }
        }
    }

    /// Where the tool may go when it is turned so, the best first.
    pub fn places(&self, tool: &Quat, gripper: &Gripper) -> Vec<Vec3> {
        let (approach, middle) = (*tool * Vec3::X, self.middle);
        if let Section::Rim(_) = self.section {
            let [least, most] = bounds_in(&Pose3::from_parts(middle, *tool), &self.geoms);
            let tips_m = least.x + RIM_GRIP_M.min(most.x - least.x - 0.003);
            return vec![middle + approach * (tips_m - gripper.overhang_m)];
        }
        let [bottom, top] = bounds_in(&Pose3::IDENTITY, &self.geoms).map(|corner| corner.z);
        let has_upright_sides = match self.section {
            Section::Box(turn) => (turn.conjugate() * Vec3::Z).abs().max_element() > 0.99,
            Section::Cylinder(axis) => axis.z.abs() > 0.99,
            _ => false,
        };
        let near_top = middle.z.max(top - DEEPEST_M);
        let heights = match (has_upright_sides, approach.z) {
            (true, -0.5..) => HEIGHTS.map(|share| bottom + share * (top - bottom)).to_vec(),
            (true, _) => vec![near_top],
            (false, _) if matches!(self.section, Section::Irregular) => vec![middle.z, near_top],
            (false, _) => vec![middle.z],
        };
        // Level, and square to the line that the jaws close along.
        let along = (*tool * Vec3::Y).cross(Vec3::Z).normalize_or(Vec3::X);
        let [least, most] = bounds_in(&phy_model::spatial::along(along), &self.geoms);
        let is_round = match self.section {
            Section::Cylinder(_) => has_upright_sides,
            section => matches!(section, Section::Sphere),
        };
        let shifts = SHIFTS.iter().filter(|_| !is_round && most.x - least.x > LONG_M);
        let shifted = shifts.map(|share| middle.with_z(heights[0]) + along * share * (most.x - least.x));
        heights.iter().map(|z| middle.with_z(*z)).chain(shifted).collect()
    }
}
