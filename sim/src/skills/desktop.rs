//! The actions of the original's simulated arm that other robots do not have.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_workspaces::geometry::Point;

use super::phase::Phase;
use super::script::Script;
use crate::robot::Aim;

const PUSH_M: f64 = 0.05;

impl Script<'_> {
    /// On the free spot that is nearest to the hand: on the table, or on the floor beside it.
    pub fn put_down(&mut self, object: usize, is_on_table: bool) -> Result<String, String> {
        let (arm, size) = (self.holding(object)?, self.world.objects[object].spec.size);
        let hand = self.place_of(arm, self.aims[arm]);
        let is_free = |spot: &Point| {
            self.belief.nodes().filter(|(other, _)| *other != object).all(|(_, node)| {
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
        self.place(object, spot.ok_or("there is no free spot there")?)?;
        Ok(format!("Put {} down on the {}", self.id(object), if is_on_table { "table" } else { "floor" }))
    }

    pub fn push(&mut self, object: usize, direction: &str) -> Result<String, String> {
        let node = self.seen(object)?;
        let heading = match direction {
            "left" => FRAC_PI_2,
            "backward" => PI,
            "right" => -FRAC_PI_2,
            _ => 0.0,
        };
        let (arm, _) = self.free_arm(node, 0.005)?;
        // Closed fingers touch the object when they are about this far from its middle.
        let touching_m = node.size.x / 2.0 + 0.009;
        let along = |metres: f64| node.center.with_z(node.bottom_z() + 0.005).along(heading, metres);
        let (behind, through) =
            (self.aim_at(arm, along(-touching_m - 0.02)), self.aim_at(arm, along(PUSH_M - touching_m)));
        self.travel_above(arm, behind)?;
        self.then(Phase::Open { arm, width_m: 0.002 });
        self.line(arm, behind, 0.5)?;
        self.line(arm, through, 0.1)?;
        self.line(arm, through.with_z(node.top_z() + 0.05), 0.5)?;
        Ok(format!("Pushed {} {direction}", node.id))
    }

    pub fn point_to(&mut self, object: usize) -> Result<String, String> {
        let node = self.seen(object)?;
        self.move_to(node.center.with_z(node.top_z() + 0.1), None)?;
        Ok(format!("Pointing to {}", node.id))
    }

    /// Up and down for a nod; from side to side otherwise.
    pub fn gesture(&mut self, is_nod: bool) -> Result<String, String> {
        self.stow(0)?;
        let rest = self.aims[0];
        for swing in [1.0, -1.0, 1.0, -1.0, 0.0] {
            let to = if is_nod {
                rest.with_z(rest.z + 0.04 * swing)
            } else {
                Aim { bearing: rest.bearing + 0.1 * swing, ..rest }
            };
            self.line(0, to, 1.0)?;
        }
        Ok(if is_nod { "Nodded" } else { "Shook its head" }.to_owned())
    }
}
