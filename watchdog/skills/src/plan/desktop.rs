//! The actions of PhyAgentOS's simulated arm that other robots do not have.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_model::geometry::Point;
use phy_motion::ToolTarget;

use super::builder::Builder;

const PUSH_M: f64 = 0.05;

impl Builder<'_> {
    /// On the free spot that is nearest to the hand: on the table, or on the floor beside it.
    pub fn put_down(&mut self, id: &str, is_on_table: bool) -> Result<String, String> {
        let (arm, held) = self.holding(id)?;
        let (size, hand) = (held.node.size, Point::from(self.tool(arm).translation));
        let is_free = |spot: &Point| {
            self.tracker.nodes().filter(|node| node.id != id).all(|node| {
                match node.footprint().distance(*spot) {
                    distance if !node.fixed => distance > size.x + 0.03,
                    distance if is_on_table => distance < -size.x,
                    distance => distance > size.x,
                }
            })
        };
        let spots = (-23..=23).flat_map(|x| {
            (-23..=23).map(move |y| Point::new(f64::from(x) * 0.02, f64::from(y) * 0.02, size.z / 2.0))
        });
        let spot =
            spots.filter(is_free).min_by(|a, b| a.ground_distance(hand).total_cmp(&b.ground_distance(hand)));
        self.place(id, spot.ok_or("there is no free spot there")?, None)?;
        Ok(format!("Put {id} down on the {}", if is_on_table { "table" } else { "floor" }))
    }

    pub fn push(&mut self, id: &str, direction: &str) -> Result<String, String> {
        let node = self.located(id)?.node;
        let heading = match direction {
            "left" => FRAC_PI_2,
            "backward" => PI,
            "right" => -FRAC_PI_2,
            _ => 0.0,
        };
        let (arm, foot) = self.free_arm(&node, 0.005)?;
        // Closed fingers touch the object when they are about this far from its middle.
        let touching_m = node.size.x / 2.0 + 0.009;
        let [behind, through] = [-touching_m - 0.02, PUSH_M - touching_m]
            .map(|metres| self.target_at(arm, foot.along(heading, metres)));
        self.travel_above(arm, behind)?;
        self.open(arm, 0.002);
        self.line(arm, behind, 0.5)?;
        self.touching([id.to_owned()], |plan| {
            plan.line(arm, through, 0.1)?;
            plan.line(arm, through.with_z(node.top_z() + 0.05), 0.5)
        })?;
        Ok(format!("Pushed {id} {direction}"))
    }

    pub fn point_to(&mut self, id: &str) -> Result<String, String> {
        let node = self.located(id)?.node;
        self.move_to(node.center.with_z(node.top_z() + 0.1), None)?;
        Ok(format!("Pointing to {id}"))
    }

    /// Up and down for a nod; from side to side otherwise.
    pub fn gesture(&mut self, is_nod: bool) -> Result<String, String> {
        self.stow(0)?;
        let rest = self.target(0);
        for swing in [1.0, -1.0, 1.0, -1.0, 0.0] {
            let to = match is_nod {
                true => rest.with_z(rest.z + 0.04 * swing),
                false => ToolTarget { bearing: rest.bearing + 0.1 * swing, ..rest },
            };
            self.line(0, to, 1.0)?;
        }
        Ok(if is_nod { "Nodded" } else { "Shook its head" }.to_owned())
    }
}
