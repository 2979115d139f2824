//! Standing fallen things up, and choosing the side that a thing is taken from.

use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Grip, Node};
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;

const STAND_UP: &str = "stand_up";
const LEANING_RAD: f64 = 0.05;
/// A level hand gets neither round a lower thing, nor over a higher wall.
const LOW_M: f64 = 0.04;
const WALL_M: f64 = 0.03;

fn is_deep(container: &Node) -> bool {
    container.surface.is_some_and(|floor| floor.contains && container.top_z() - floor.z > WALL_M)
}

impl Draft<'_> {
    /// Does nothing if it stands, or is held as it stood.
    pub fn stand(&mut self, id: &str) -> Result<(), Obstacle> {
        if self.located(id)?.tilt() < LEANING_RAD {
            return Ok(());
        }
        self.put_down_if_held(id)?;
        self.open_up(self.located(id)?.center)?;
        self.clear_top(id)?;
        let (node, purpose) = (self.located(id)?, format!("stand {id} up"));
        let stance = |draft: &Self, profile: &Profile| {
            draft
                .stance_to_reach(profile, node.center, id)
                .filter(|_| profile.does(STAND_UP) && profile.may_lift(&node).is_ok())
        };
        let unreached = || format!("{id} has fallen over, and no robot can stand it up at {}", node.center);
        let profile = self.quickest(|profile| stance(self, profile)).ok_or_else(unreached)?;
        self.free_a_hand(profile)?;
        self.walk(profile, stance(self, profile).ok_or_else(unreached)?, &purpose)?;
        self.add(profile, STAND_UP, json!({"object": id}), &purpose)?;
        Ok(())
    }

    pub fn put_down_if_held(&mut self, id: &str) -> Result<(), Obstacle> {
        let holder = self.scene.holders(id).first().map(|robot| self.profile(robot)).transpose()?;
        holder.map_or(Ok(()), |holder| self.put_aside(holder, id))
    }

    pub fn may_take_from_above(&self, node: &Node) -> bool {
        node.instrument.is_none() && node.vessel.is_none() && !self.wishes.must_face(&node.id)
    }

    /// Whether a hand that could come from the side had better come down on it.
    pub fn is_taken_from_above(&self, id: &str) -> bool {
        let Some(node) = self.scene.node(id).filter(|node| !node.fixed) else { return false };
        if let Some(grip) = node.grip {
            return grip == Grip::Above;
        }
        let destination = self.wishes.destination(id).and_then(|support| self.scene.node(support));
        let is_wide = node.is_hollow() && node.size.x > 2.0 * LOW_M;
        let is_awkward = node.size.z < LOW_M || node.attitude.is_some() || is_wide;
        let is_sunk = self.scene.support(id).into_iter().chain(destination).any(is_deep);
        (is_awkward || is_sunk || self.wishes.lowered.iter().any(|lowered| lowered == id))
            && !self.wishes.poured.iter().any(|poured| poured == id)
    }
}
