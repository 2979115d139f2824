//! Picking, placing and handing over. Each gives the result to report if all its phases go well.

use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Approach;
use phy_workspaces::scene::Node;
use rapier3d::prelude::Vector;

use super::phase::Phase;
use super::script::{RETREAT_M, Script, open_width, overhang};

/// Where fingers go on an object, as shares of its height: two hands must both fit in a hand-over.
const HIGH_GRIP: f64 = 0.75;
const LOW_GRIP: f64 = 0.3;
/// A level hand needs this much room under its middle.
const LOWEST_GRIP_M: f64 = 0.036;
/// An object is let go this far above the surface, so that it is never pressed into it.
const DROP_M: f64 = 0.0015;

impl Script<'_> {
    pub fn pick(&mut self, object: usize) -> Result<String, String> {
        let node = self.seen(object)?;
        if let Some((holder, _)) = self.world.holders(object).next() {
            return Err(format!("{} holds {} already", self.world.robots[holder].id(), node.id));
        }
        if self.world.objects[object].uprightness(&self.world.physics) < 0.95 {
            return Err(format!(
                "{} has fallen over, and these fingers only take what stands upright",
                node.id
            ));
        }
        let is_level = self.robot.arms.iter().any(|arm| arm.model.approach == Approach::Level);
        let height = if is_level {
            (node.size.z * HIGH_GRIP).max(LOWEST_GRIP_M)
        } else {
            (node.size.z - 0.03).max(0.005)
        };
        let (arm, grip) = self.free_arm(node, height)?;
        self.make_room_for(arm)?;
        self.travel_above(arm, grip)?;
        self.then(Phase::Open { arm, width_m: open_width(node.size) });
        self.line(arm, grip, 0.5)?;
        self.then(Phase::Grip { arm, object, firm_ticks: 0 });
        self.loads[arm] = Some((object, height + overhang(self.world, object)));
        self.line(arm, grip.with_z(grip.z + 0.03), 0.3)?;
        self.stow(arm)?;
        Ok(format!("Picked up {}", node.id))
    }

    pub fn place(&mut self, object: usize, center: Point) -> Result<String, String> {
        let (arm, spec) = (self.holding(object)?, &self.world.objects[object].spec);
        let underside = center.z - spec.size.z / 2.0;
        let bears =
            |(other, node): &(usize, &Node)| !node.missing && self.world.holders(*other).next().is_none();
        let below =
            self.belief.nodes().filter(bears).filter(|(_, node)| node.footprint().distance(center) < 0.0);
        let surface_z = below.filter_map(|(_, node)| Some(node.surface?.z)).fold(0.0, f64::max);
        if (surface_z - underside).abs() > 0.03 {
            return Err(format!(
                "{} would not rest at {center}: its middle would be {:.2} m high there",
                spec.id,
                surface_z + spec.size.z / 2.0
            ));
        }
        let is_in_the_way = |(other, node): &(usize, &Node)| {
            *other != object
                && !node.missing
                && node.clearing_z() > surface_z + 0.025
                && node.bottom_z() < surface_z + 0.025
                && node.footprint().distance(center) < spec.size.x / 2.0 + 0.005
        };
        if let Some((_, node)) = self.belief.nodes().find(is_in_the_way) {
            return Err(format!("{} is in the way at {center}", node.id));
        }
        let down = self.aim_held(arm, Vector::ZERO, center.with_z(surface_z + DROP_M));
        self.make_room_for(arm)?;
        self.travel_above(arm, down)?;
        self.line(arm, down, 0.5)?;
        self.then(Phase::Settle);
        self.then(Phase::Open { arm, width_m: open_width(spec.size) });
        self.loads[arm] = None;
        self.line(arm, down.with_z(down.z.max(surface_z + spec.size.z + 0.05)), 0.7)?;
        self.stow(arm)?;
        Ok(format!("Put {} down at {center}", spec.id))
    }

    pub fn offer(&mut self, object: usize, center: Point) -> Result<String, String> {
        let arm = self.holding(object)?;
        let middle = Vector::Z * self.world.objects[object].spec.size.z as f32 / 2.0;
        self.make_room_for(arm)?;
        self.travel(arm, self.aim_held(arm, middle, center))?;
        Ok(format!("Holding out {}", self.id(object)))
    }

    pub fn receive(&mut self, object: usize) -> Result<String, String> {
        let node = self.seen(object)?;
        let (giver, their_arm) = match self.world.holders(object).collect::<Vec<_>>()[..] {
            [(giver, arm)] if giver != self.index => (&self.world.robots[giver], arm),
            [] => return Err(format!("nobody holds {}; use pick", node.id)),
            _ => return Err(format!("{} is not held by one other robot alone", node.id)),
        };
        if node.size.z * (HIGH_GRIP - LOW_GRIP) < 0.04 {
            return Err(format!("{} is too short for two hands", node.id));
        }
        let is_held_high = giver.arms[their_arm].tool_point(&self.world.physics).z > node.center.z;
        let (arm, grip) =
            self.free_arm(node, node.size.z * if is_held_high { LOW_GRIP } else { HIGH_GRIP })?;
        self.make_room_for(arm)?;
        self.travel(arm, grip.drawn_back(RETREAT_M))?;
        self.then(Phase::Open { arm, width_m: open_width(node.size) });
        self.line(arm, grip, 0.3)?;
        self.then(Phase::Grip { arm, object, firm_ticks: 0 });
        Ok(format!("Grasped {}, which {} still holds", node.id, giver.id()))
    }

    pub fn release(&mut self, object: usize) -> Result<String, String> {
        let (arm, spec) = (self.holding(object)?, &self.world.objects[object].spec);
        let other = self.world.holders(object).find(|(robot, _)| *robot != self.index);
        let (taker, _) = other
            .ok_or_else(|| format!("no other robot has grasped {}, so it would fall; use place", spec.id))?;
        self.then(Phase::Open { arm, width_m: open_width(spec.size) });
        self.loads[arm] = None;
        self.stow(arm)?;
        Ok(format!("Handed {} to {}", spec.id, self.world.robots[taker].id()))
    }

    pub fn stow_empty_hands(&mut self) -> Result<String, String> {
        let empty: Vec<usize> = (0..self.loads.len()).filter(|&arm| self.loads[arm].is_none()).collect();
        empty.into_iter().try_for_each(|arm| self.stow(arm))?;
        Ok("Drew its empty hands back".to_owned())
    }

    pub fn move_to(&mut self, place: Point, arm_name: Option<&str>) -> Result<String, String> {
        let is_named = |arm: usize| arm_name.is_none_or(|name| self.robot.arms[arm].model.name == name);
        let arm = self.nearest_arm(place, is_named).ok_or_else(|| format!("no arm reaches {place}"))?;
        self.make_room_for(arm)?;
        self.travel(arm, self.aim_at(arm, place))?;
        let unit = self.robot.profile.length_unit;
        Ok(format!("Moved to {} {}", place.scaled(unit.per_metre()), unit.symbol()))
    }

    /// An empty hand, and its aim for gripping an object at a height above its underside.
    pub(super) fn free_arm(&self, node: &Node, height: f64) -> Result<(usize, crate::robot::Aim), String> {
        let place = node.center.with_z(node.bottom_z() + height);
        let arm = self.nearest_arm(place, |arm| self.loads[arm].is_none());
        let arm =
            arm.ok_or_else(|| format!("{} has no free hand that reaches {}", self.robot.id(), node.id))?;
        Ok((arm, self.aim_at(arm, place)))
    }
}
