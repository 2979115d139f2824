//! A guess at which link carries the hand and where it points, for a scenario to state and its owner to check.

use phy_model::Problem;
use phy_model::spatial::{Pose3, Vec3};

use super::{JointKind, Urdf};

/// A single moving jaw forks from nothing, so only its name tells it from a wrist.
const JAW_WORDS: [&str; 3] = ["grip", "jaw", "finger"];
/// A shorter offset says nothing of a direction.
const LEAST_OFFSET_M: f64 = 0.005;

impl Urdf {
    /// The link, and one of the six directions along its axes.
    pub fn likely_hand(&self) -> Result<(usize, Vec3), Problem> {
        let usual = self.usual_tip()?;
        let last = self.joints_to(usual).into_iter().rfind(|joint| joint.kind != JointKind::Fixed);
        let jaw = last.filter(|joint| JAW_WORDS.iter().any(|word| joint.name.to_lowercase().contains(word)));
        let tip = jaw.map_or(usual, |jaw| jaw.parent);
        let way = [self.toward_what_follows(tip), self.way_into(tip)];
        let way = way.into_iter().find(|way| way.length() > LEAST_OFFSET_M).unwrap_or(Vec3::Z);
        let axes = Vec3::AXES.into_iter().flat_map(|axis| [axis, Vec3::ZERO - axis]);
        Ok((tip, axes.max_by(|a, b| a.dot(way).total_cmp(&b.dot(way))).unwrap_or(Vec3::Z)))
    }

    /// The sum of the origins of all links after one, in its frame.
    fn toward_what_follows(&self, link: usize) -> Vec3 {
        let (mut sum, mut open) = (Vec3::ZERO, vec![(link, Pose3::IDENTITY)]);
        while let Some((link, frame)) = open.pop() {
            sum += frame.translation;
            open.extend(self.joints_below(link).map(|joint| (joint.child, frame * joint.origin)));
        }
        sum
    }

    /// The last offset on the way to a link, in its frame.
    fn way_into(&self, link: usize) -> Vec3 {
        let frames = self.joints_to(link).into_iter().rev().scan(Pose3::IDENTITY, |frame, joint| {
            *frame = joint.origin * *frame;
            Some(-frame.inverse().translation)
        });
        frames.into_iter().find(|way| way.length() > LEAST_OFFSET_M).unwrap_or_default()
    }
}
