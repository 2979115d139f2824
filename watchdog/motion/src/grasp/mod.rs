//! Grasps for two jaws, sampled from a thing's shape in six degrees of freedom and ranked by stability.
//!
//! Sampling looks at the thing and the hand alone. Whether the arm gets there, and with how much room, is for the
//! caller to find out.

mod contact;
mod sites;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, FRAC_PI_8, PI};

use phy_model::geometry::wrap_angle;
use phy_model::profile::Approach;
use phy_model::scene::Node;
use phy_model::shape::bounds_in;
use phy_model::spatial::{Geom, Pose3, Quat, Vec3, heading};

use self::contact::Jaws;
use self::sites::Site;
use crate::Arm;

/// The pitches below level at which a hand comes, in eighths of a half turn.
const PITCHES: [f64; 7] = [4.0, 3.0, 2.0, 1.0, 0.0, 5.0, 6.0];
/// The jaws open at least this much wider than what they take.
const SLACK_M: f64 = 0.006;
/// The sine of the steepest line that jaws close along.
const STEEPEST_CLOSING: f64 = 0.75;

/// What a grasp costs: for each radian that the hand is off the wanted approach, rolls, or is askew to a face, and
/// for each metre of width and of lever about the middle. A wish for an approach outweighs the rest.
const PITCH_COST: f64 = 1.0;
const SWING_COST: f64 = 0.4;
const ROLL_COST: f64 = 0.1;
const ASKEW_COST: f64 = 3.0;
const WIDTH_COST: f64 = 6.0;
const LEVER_COST: f64 = 6.0;
/// For each step down a site's list of places.
const RANK_COST: f64 = 0.12;

#[derive(Clone, Copy, Debug)]
pub struct Grasp {
    /// The middle between the jaws, turned as the tool is.
    pub pose: Pose3,
    pub width_m: f64,
    /// The lower, the surer.
    pub cost: f64,
}

/// All in the map frame.
pub struct GraspSampler<'a> {
    pub arm: &'a Arm,
    pub shoulder: Vec3,
    /// Where the jaws open when the wrist is not rolled.
    pub unrolled_jaws: Vec3,
    pub approach: Approach,
    /// No other approach will do.
    pub is_approach_fixed: bool,
}

impl GraspSampler<'_> {
    /// The best first. `parts` are the thing's convex parts. Contacts are worked out only as grasps are asked for.
    pub fn grasps(&self, node: &Node, parts: &[Geom]) -> impl Iterator<Item = Grasp> + use<> {
        let (gripper, mut rough) = (&self.arm.model.gripper, Vec::new());
        let jaws = Jaws::new(self.arm, parts, node.bottom_z());
        for site in Site::all(node, parts) {
            for (approach, cost) in self.approaches(node, site.middle) {
                for (closing, askew) in site.closings(approach, self.unrolled_jaws) {
                    let frame = Pose3::from_rotation(rotation(approach, closing));
                    let [least, most] = bounds_in(&frame, &site.geoms);
                    let width_m = most.y - least.y;
                    if width_m > gripper.opening_m - SLACK_M || closing.z.abs() > STEEPEST_CLOSING {
                        continue;
                    }
                    let cost =
                        cost + site.cost + ASKEW_COST * (askew + closing.z.abs()) + WIDTH_COST * width_m;
                    for (place, rank) in site.places(&frame.rotation, gripper).into_iter().zip(0..) {
                        let place = place + closing * (least.y.midpoint(most.y) - place.dot(closing));
                        let lever_m = node.center.ground_distance(place.into());
                        rough.extend([closing, -closing].map(|closing| Grasp {
                            pose: Pose3::from_parts(place, rotation(approach, closing)),
                            width_m,
                            cost: cost
                                + LEVER_COST * lever_m
                                + RANK_COST * f64::from(rank)
                                + ROLL_COST * closing.angle_between(self.unrolled_jaws),
                        }));
                    }
                }
            }
        }
        rough.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        rough.into_iter().filter_map(move |grasp| jaws.close(grasp))
    }

    /// Where the hand may point, each with its cost. An arm with few joints points only away from its shoulder.
    fn approaches(&self, node: &Node, place: Vec3) -> Vec<(Vec3, f64)> {
        let bearing = heading(place - self.shoulder);
        let wanted = if self.approach == Approach::Down { FRAC_PI_2 } else { 0.0 };
        let toward = |yaw: f64, pitch: f64| {
            let swing = wrap_angle(yaw - bearing).abs() * pitch.cos().abs();
            let direction = Quat::from_rotation_z(yaw) * Quat::from_rotation_y(pitch) * Vec3::X;
            (direction, PITCH_COST * (pitch - wanted).abs() + SWING_COST * swing)
        };
        if self.is_approach_fixed {
            return vec![toward(bearing, wanted)];
        }
        let mut approaches = PITCHES.map(|eighths| toward(bearing, eighths * FRAC_PI_8)).to_vec();
        if !self.arm.solver().turns_freely() {
            let faces = [0.0, FRAC_PI_2, PI, -FRAC_PI_2].map(|turn| node.yaw + turn);
            approaches.extend(faces.iter().flat_map(|yaw| [0.0, FRAC_PI_4].map(|pitch| toward(*yaw, pitch))));
            // Square to each face of a thing that leans.
            let axes = Vec3::AXES.map(|axis| node.pose().rotation * axis).into_iter();
            let leaning = axes.filter(|axis| (0.1..0.995).contains(&axis.z.abs()));
            approaches.extend(leaning.map(|axis| toward(heading(axis * -axis.z), axis.z.abs().asin())));
        }
        approaches
    }
}

fn rotation(approach: Vec3, closing: Vec3) -> Quat {
    Quat::from_rotation_axes(approach, closing, approach.cross(closing))
}
