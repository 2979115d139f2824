//! Puts a held object down beside another, for a caller that knows refs and no coordinates.

use std::f64::consts::TAU;

use phy_workspaces::geometry::Point;

use super::script::Script;

/// Room for a finger between two objects.
const GAP_M: f64 = 0.035;
const SIDES: u32 = 12;

impl Script<'_> {
    /// On the free side that is nearest to the hand.
    pub fn put_beside(&mut self, object: usize, other: usize) -> Result<String, String> {
        let (arm, size) = (self.holding(object)?, self.world.objects[object].spec.size);
        let landmark = self.seen(other)?;
        if landmark.fixed || other == object {
            return Err(format!("{} is not another loose object", landmark.id));
        }
        let others =
            || self.belief.nodes().filter(|(index, node)| ![object, other].contains(index) && !node.missing);
        let is_free = |spot: &Point| {
            others().all(|(_, node)| match node.footprint().distance(*spot) {
                distance if !node.fixed => distance > size.x / 2.0 + GAP_M,
                // Wholly on the furniture that the landmark is on, and clear of any other.
                distance if node.footprint().distance(landmark.center) < 0.0 => distance < -size.x / 2.0,
                distance => distance > size.x / 2.0,
            })
        };
        let middle = landmark.center.with_z(landmark.bottom_z() + size.z / 2.0);
        let apart_m = (landmark.size.x + size.x) / 2.0 + GAP_M;
        let sides = (0..SIDES).map(|side| middle.along(TAU * f64::from(side) / f64::from(SIDES), apart_m));
        // The gate has seen no point, so the limits are checked here.
        let allowed = sides
            .filter(|spot| self.robot.profile.limits.allows_tool(spot.with_z(spot.z + GAP_M), 0.0).is_ok());
        let hand = self.place_of(arm, self.aims[arm]);
        let spot = allowed
            .filter(is_free)
            .min_by(|a, b| a.ground_distance(hand).total_cmp(&b.ground_distance(hand)));
        self.place(object, spot.ok_or_else(|| format!("there is no free spot beside {}", landmark.id))?)?;
        Ok(format!("Put {} down beside {}", self.id(object), landmark.id))
    }
}
