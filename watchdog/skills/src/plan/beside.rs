//! Puts a held object down beside another, for a caller that knows refs and no coordinates.

use std::f64::consts::TAU;

use phy_model::geometry::Point;

use super::builder::Builder;

/// Room for a finger between two objects.
const GAP_M: f64 = 0.035;
const SIDES: u32 = 12;

impl Builder<'_> {
    /// On the free side that is nearest to the hand.
    pub fn put_beside(&mut self, object: &str, other: &str) -> Result<String, String> {
        let (arm, held) = self.holding(object)?;
        let (size, landmark) = (held.node.size, self.located(other)?.node);
        if landmark.fixed || other == object {
            return Err(format!("{} is not another loose object", landmark.id));
        }
        let others = || {
            self.tracker.nodes().filter(|node| ![object, other].contains(&node.id.as_str()) && !node.missing)
        };
        let is_free = |spot: &Point| {
            others().all(|node| match node.footprint().distance(*spot) {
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
        let hand = Point::from(self.tool(arm).translation);
        let spot = allowed
            .filter(is_free)
            .min_by(|a, b| a.ground_distance(hand).total_cmp(&b.ground_distance(hand)));
        self.place(
            object,
            spot.ok_or_else(|| format!("there is no free spot beside {}", landmark.id))?,
            None,
        )?;
        Ok(format!("Put {object} down beside {other}"))
    }
}
