//! Handing over, and getting evidence of where something is.

use phy_model::geometry::Point;
use phy_model::profile::standard::LEAST_HANDED_M;
use phy_model::shape::bounds_in;
use phy_model::spatial::{Pose3, Vec3};
use phy_perception::Gaze;

use super::builder::Builder;
use super::travel::{RETREAT_M, opening_for};
use crate::primitive::Primitive;

/// Where level fingers go on an object, as shares of its height, so that two hands fit.
const HIGH_GRIP: f64 = 0.75;
const LOW_GRIP: f64 = 0.3;

impl Builder<'_> {
    pub fn offer(&mut self, id: &str, center: Point) -> Result<String, String> {
        let (arm, _) = self.holding(id)?;
        self.make_room_for(arm)?;
        self.travel(arm, self.aim_load(arm, Vec3::ZERO, center)?.target)?;
        Ok(format!("Holding out {id}"))
    }

    pub fn receive(&mut self, id: &str) -> Result<String, String> {
        let track = self.located(id)?;
        let (giver, in_hand) = match self.tracker.holders(id).collect::<Vec<_>>()[..] {
            [hold] if hold.robot != self.robot.id() => (hold.robot.clone(), hold.in_hand()),
            [] => return Err(format!("nobody holds {id}; use pick")),
            _ => return Err(format!("{id} is not held by one other robot alone")),
        };
        let size = track.node.size;
        if size.z < LEAST_HANDED_M {
            return Err(format!("{id} is too short for two hands"));
        }
        let is_held_high = in_hand.inverse().translation.z > 0.0;
        let (arm, place) =
            self.free_arm(&track.node, size.z * if is_held_high { LOW_GRIP } else { HIGH_GRIP })?;
        let grip = self.target_at(arm, place);
        let tool = Pose3::from_parts(place.into(), self.tool_rotation(arm, grip));
        let [least, most] = bounds_in(&tool, &track.outline(&track.node.frame()));
        let width_m = most.y - least.y;
        self.make_room_for(arm)?;
        self.travel(arm, grip.drawn_back(RETREAT_M))?;
        self.open(arm, opening_for(width_m));
        self.touching([giver.clone()], |plan| plan.line(arm, grip, 0.3))?;
        self.grasp(arm, &track, width_m, 0.0);
        Ok(format!("Grasped {id}, which {giver} still holds"))
    }

    pub fn release(&mut self, id: &str) -> Result<String, String> {
        let (arm, _) = self.holding(id)?;
        let taker = self
            .tracker
            .holders(id)
            .find(|hold| hold.robot != self.robot.id())
            .map(|hold| hold.robot.clone());
        let taker =
            taker.ok_or_else(|| format!("no other robot has grasped {id}, so it would fall; use place"))?;
        self.open(arm, opening_for(self.arms[arm].width_m));
        self.stow(arm)?;
        Ok(format!("Handed {id} to {taker}"))
    }

    /// Looks if it has a camera, and asks for a witness if that cannot tell.
    pub fn confirm(&mut self, object: &str, support: &str) -> Result<String, String> {
        let center = self.tracker.require(object)?.node.center;
        let is_there =
            self.tracker.surface_at(center, center.z).is_some_and(|(under, _)| under.id == support);
        if self.tracker.holders(object).next().is_some() || !is_there {
            return Err(match self.robot.is_blind() {
                true => format!("{object} was not put down there, as far as the arm knows; teach its place"),
                false => format!("{object} is not there: it was last at {}", center.rounded(3)),
            });
        }
        self.extend((!self.robot.is_blind()).then(|| Primitive::TryLook(Gaze::Over(object.to_owned()))));
        self.extend([Primitive::Confirm { object: object.to_owned(), support: support.to_owned() }]);
        Ok(String::new())
    }
}
