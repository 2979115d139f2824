//! Turns a label to the front of its shelf.
//!
//! A level hand cannot twist what it holds. The item turns by as much as the side from which it is put
//! down differs from the side from which it was taken, so the choice of the two stances does the work.

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Node;

use super::Obstacle;
use super::draft::Draft;

const NEAR_ENOUGH_RAD: f64 = 0.2;
/// Enough to bring a label round from the very back.
const MAX_REGRASPS: usize = 4;

impl Draft<'_> {
    pub fn face(&mut self, object: &str) -> Result<(), Obstacle> {
        self.stand(object)?;
        for _ in 0..MAX_REGRASPS {
            let node = self.located(object)?;
            let shelf = self.scene.support(object).cloned();
            let (open_yaw, shelf) = shelf
                .and_then(|shelf| Some((shelf.surface?.open_yaw?, shelf)))
                .ok_or_else(|| format!("{object} stands on no shelf, so it has no front to face"))?;
            if wrap_angle(node.yaw - open_yaw).abs() < NEAR_ENOUGH_RAD {
                break;
            }
            let snapshot = self.clone();
            let robot = self.bring_to_any(object, "the front", |profile| {
                snapshot.spot_on(profile, &node, &shelf, None).is_some()
            })?;
            self.place(robot, &node, &shelf, None, &format!("turn {object} to the front"))?;
        }
        Ok(())
    }

    /// From where an item that must face is taken: with its label as squarely towards the robot as can be.
    pub fn stance_to_take(&self, profile: &Profile, node: &Node) -> Option<Pose> {
        match self.wishes.must_face(&node.id) {
            true => self.stance_towards(profile, node.center, &node.id, node.yaw),
            false => {
                self.first_with_sight(profile, node, || self.poses_that_reach(profile, node.center, &node.id))
            }
        }
    }

    /// From where a held item that must face is put down on `spot`.
    pub fn stance_to_face(&self, profile: &Profile, object: &str, shelf: &Node, spot: Point) -> Option<Pose> {
        let node = self.scene.node(object).filter(|node| self.wishes.must_face(&node.id))?;
        let askew = node.yaw - (self.pose(profile).yaw + std::f64::consts::PI);
        self.stance_towards(profile, spot, object, shelf.surface?.open_yaw? - askew)
    }

    fn stance_towards(&self, profile: &Profile, point: Point, own: &str, side: f64) -> Option<Pose> {
        // In whole degrees, so that the order of the stances decides between those on one line.
        let miss =
            |pose: &Pose| wrap_angle(point.bearing_to(pose.point()) - side).abs().to_degrees().round() as u32;
        self.stances_to_reach(profile, point, own).into_iter().min_by_key(miss)
    }
}
