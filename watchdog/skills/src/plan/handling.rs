//! Picking, placing and handing over.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_model::figure::Form;
use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::scene::Node;
use phy_model::spatial::{Vec3, heading};
use phy_motion::ToolTarget;
use phy_perception::Track;

use super::builder::Builder;
use super::travel::{RETREAT_M, opening_for};
use crate::primitive::Primitive;

/// Where level fingers go on an object, as shares of its height: two hands must both fit in a hand-over.
const HIGH_GRIP: f64 = 0.75;
const LOW_GRIP: f64 = 0.3;
/// How far down an object fingers reach from above.
const DEEPEST_GRIP_M: f64 = 0.03;
/// The room between an object and a fixed jaw as the hand comes down.
const JAW_GAP_M: f64 = 0.007;
/// Past this from its approach, what is picked up here could not be set down upright there.
const MAX_GRASP_TILT: f64 = 0.4;
const LIFT_M: f64 = 0.03;
/// An object is let go this far above the surface, so that it is never pressed into it.
const DROP_M: f64 = 0.002;

impl Builder<'_> {
    pub fn pick(&mut self, id: &str) -> Result<String, String> {
        let track = self.located(id)?;
        if let Some(hold) = self.tracker.holders(id).next() {
            return Err(format!("{} holds {id} already", hold.robot));
        }
        if track.has_fallen_over {
            return Err(format!("{id} has fallen over, and these fingers only take what stands upright"));
        }
        let (node, model) = (&track.node, &self.robot.arms.first().ok_or("it has no arm")?.model);
        let height = match model.approach {
            Approach::Level => node.size.z * HIGH_GRIP,
            Approach::Down => (node.size.z / 2.0).max(node.size.z - DEEPEST_GRIP_M),
        };
        let height = height.max(model.gripper.lowest_grip_m);
        if model.approach == Approach::Down && height > node.size.z {
            return Err(format!("{id} is too flat to grasp"));
        }
        let (arm, place) = self.free_arm(node, height)?;
        let width_m = node.size.x.min(node.size.y);
        let middle = Vec3::Y * self.arm(arm).model.gripper.center_m(width_m + 2.0 * JAW_GAP_M);
        let grip = self.target_for(arm, middle, place, self.roll_for(arm, &track));
        let grip = self.upright_enough(arm, grip, id)?;
        self.make_room_for(arm)?;
        self.travel_above(arm, grip)?;
        self.open(arm, opening_for(width_m));
        self.touching([id.to_owned()], |plan| plan.line(arm, grip, 0.5))?;
        self.grasp(arm, &track, width_m);
        self.line(arm, grip.with_z(grip.z + LIFT_M), 0.3)?;
        self.withdraw(arm)?;
        Ok(format!("Picked up {id}"))
    }

    pub fn place(&mut self, id: &str, center: Point) -> Result<String, String> {
        let (arm, Track { node, .. }) = self.holding(id)?;
        let (size, width_m) = (node.size, node.size.x.min(node.size.y));
        let surface_z = self
            .tracker
            .surface_at(center, f64::MAX)
            .map_or(self.robot.model.ground.z, |(_, surface)| surface.z);
        let resting = center.with_z(surface_z + size.z / 2.0);
        if (resting.z - center.z).abs() > 0.03 {
            return Err(format!(
                "{id} would not rest at {center}: its middle would be {:.2} m high there",
                resting.z
            ));
        }
        let is_in_the_way = |other: &&Track| {
            let (other, gap_m) = (&other.node, other.node.footprint().distance(center));
            let is_around_it = other.surface.is_some_and(|surface| surface.contains) && gap_m < 0.0;
            other.clearing_z() > surface_z + 0.025
                && other.bottom_z() < surface_z + 0.025
                && gap_m < width_m / 2.0 + 0.005
                && !is_around_it
        };
        if let Some(other) = self.surroundings(arm).things(&self.tracker).find(is_in_the_way) {
            return Err(format!("{} is in the way at {center}", other.node.id));
        }
        let down = self.target_for_load(arm, Vec3::ZERO, resting.with_z(resting.z + DROP_M));
        let down = self.upright_enough(arm, down, &center.to_string())?;
        self.make_room_for(arm)?;
        self.travel_above(arm, down)?;
        self.extend([Primitive::Settle]);
        self.line(arm, down, 0.5)?;
        self.open(arm, opening_for(width_m));
        // A fixed jaw moves off the object first, or it would drag it up.
        let off = self.tool(arm) * (Vec3::NEG_Y * self.arm(arm).model.gripper.center_m(JAW_GAP_M));
        let off = down.moved_to(self.arm(arm).model.shoulder, self.base.to_local(off.into()));
        self.touching([id.to_owned()], |plan| {
            plan.line(arm, off, 0.5)?;
            plan.line(arm, off.with_z(off.z.max(surface_z + size.z + 0.05)), 0.7)
        })?;
        self.withdraw(arm)?;
        Ok(format!("Put {id} down at {center}"))
    }

    pub fn offer(&mut self, id: &str, center: Point) -> Result<String, String> {
        let (arm, _) = self.holding(id)?;
        self.make_room_for(arm)?;
        self.travel(arm, self.target_for_load(arm, Vec3::ZERO, center))?;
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
        if size.z * (HIGH_GRIP - LOW_GRIP) < 0.04 {
            return Err(format!("{id} is too short for two hands"));
        }
        let is_held_high = in_hand.inverse().translation.z > 0.0;
        let (arm, place) =
            self.free_arm(&track.node, size.z * if is_held_high { LOW_GRIP } else { HIGH_GRIP })?;
        let grip = self.target_at(arm, place);
        self.make_room_for(arm)?;
        self.travel(arm, grip.drawn_back(RETREAT_M))?;
        self.open(arm, opening_for(size.x));
        self.touching([giver.clone()], |plan| plan.line(arm, grip, 0.3))?;
        self.grasp(arm, &track, size.x);
        Ok(format!("Grasped {id}, which {giver} still holds"))
    }

    pub fn release(&mut self, id: &str) -> Result<String, String> {
        let (arm, track) = self.holding(id)?;
        let taker = self
            .tracker
            .holders(id)
            .find(|hold| hold.robot != self.robot.id())
            .map(|hold| hold.robot.clone());
        let taker =
            taker.ok_or_else(|| format!("no other robot has grasped {id}, so it would fall; use place"))?;
        self.open(arm, opening_for(track.node.size.x));
        self.stow(arm)?;
        Ok(format!("Handed {id} to {taker}"))
    }

    /// Asks for a witness of what no sensor can see.
    pub fn confirm(&mut self, object: &str, support: &str) -> Result<String, String> {
        let center = self.tracker.require(object)?.node.center;
        let is_there =
            self.tracker.surface_at(center, center.z).is_some_and(|(under, _)| under.id == support);
        if self.tracker.holders(object).next().is_some() || !is_there {
            return Err(format!("{object} was not put down there, as far as the arm knows; teach its place"));
        }
        self.extend([Primitive::Confirm { object: object.to_owned(), support: support.to_owned() }]);
        Ok(String::new())
    }

    /// An empty hand for gripping a thing at a height above its underside, and that place.
    pub(super) fn free_arm(&self, node: &Node, height: f64) -> Result<(usize, Point), String> {
        if self.arms.iter().all(|arm| arm.is_gripping) {
            return Err("the gripper holds something already; put it down first".to_owned());
        }
        let place = node.center.with_z(node.bottom_z() + height);
        let arm = self.nearest_arm(place, |arm| !self.arms[arm].is_gripping);
        Ok((
            arm.ok_or_else(|| format!("{} has no free hand that reaches {}", self.robot.id(), node.id))?,
            place,
        ))
    }

    /// From above, the jaws close on a box's narrow side, by the least turn of the wrist.
    fn roll_for(&self, arm: usize, Track { node, form, .. }: &Track) -> Option<f64> {
        (*form == Form::Cuboid && self.arm(arm).model.approach == Approach::Down).then(|| {
            let unrolled = ToolTarget { roll: 0.0, ..self.target_at(arm, node.center) };
            let narrow = node.yaw + if node.size.x <= node.size.y { 0.0 } else { FRAC_PI_2 };
            let period = if (node.size.x - node.size.y).abs() < 0.002 { FRAC_PI_2 } else { PI };
            let turn = narrow - heading(self.tool_rotation(arm, unrolled) * Vec3::Y);
            // A tool that points down rolls clockwise as seen from above.
            period / 2.0 - (turn + period / 2.0).rem_euclid(period)
        })
    }

    /// The target with the pitch at which the arm gets there.
    fn upright_enough(&self, arm: usize, target: ToolTarget, what: &str) -> Result<ToolTarget, String> {
        let pitch = self.reach(arm, target).map(|joints| self.arm(arm).target_of(&joints).pitch);
        match pitch.filter(|pitch| (pitch - target.pitch).abs() <= MAX_GRASP_TILT) {
            Some(pitch) => Ok(ToolTarget { pitch, ..target }),
            None if self.arm(arm).model.approach == Approach::Down => {
                Err(format!("the hand cannot come down on {what} from above"))
            }
            None => Err(format!("{what} is out of reach")),
        }
    }
}
