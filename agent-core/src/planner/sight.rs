//! Whether a robot would see a thing from a stance. It reaches only for what it has just seen.

use phy_workspaces::geometry::Pose;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Node;

use super::draft::Draft;

/// How far from a thing others are taken to hide it, and in what steps the line of sight is followed.
const NEAR_M: f64 = 0.4;
const STEP_M: f64 = 0.01;
/// For where on the robot its camera is, which no profile says.
const MARGIN_M: f64 = 0.012;

impl Draft<'_> {
    /// Of its top, past the things beside it and the walls around it. A robot with no camera needs none.
    pub fn has_sight(&self, profile: &Profile, pose: Pose, node: &Node) -> bool {
        let Some(camera) = profile.camera.filter(|_| !node.fixed) else { return true };
        let (top, eye) = (node.center.with_z(node.top_z()), pose.point().with_z(camera.height_m));
        let share = STEP_M / top.distance(eye).max(STEP_M);
        let line = || (1..=(NEAR_M / STEP_M) as u32).map(|step| top.toward(eye, f64::from(step) * share));
        let hides = |other: &Node| match other.surface.filter(|it| it.contains && other.covers(top)) {
            Some(_) => {
                line().any(|at| other.surface_area().distance(at) > 0.0 && at.z < other.top_z() - MARGIN_M)
            }
            None if other.fixed || other.missing || other.center.ground_distance(top) > NEAR_M => false,
            None => line().any(|at| at.z < other.top_z() && other.footprint().distance(at) < MARGIN_M),
        };
        let riders = self.scene.riders(&node.id);
        let is_other = |it: &&Node| it.id != node.id && !riders.contains(&it.id) && it.top_z() > top.z;
        !self
            .scene
            .nodes
            .iter()
            .filter(is_other)
            .filter(|it| self.scene.holders(&it.id).is_empty())
            .any(hides)
    }

    /// The first of these stances that shows it, or else the first at all.
    pub fn first_with_sight<I: Iterator<Item = Pose>>(
        &self,
        profile: &Profile,
        node: &Node,
        poses: impl Fn() -> I,
    ) -> Option<Pose> {
        let seeing = || poses().filter(|pose| self.is_untried(*pose) && self.has_sight(profile, *pose, node));
        self.first_with_way(profile, seeing).or_else(|| self.first_with_way(profile, &poses))
    }
}
