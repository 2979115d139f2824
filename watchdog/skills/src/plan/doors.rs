//! Doors and drawers. The fingers clasp the handle, and contact alone takes the door along.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_model::door::{Door, DoorKind, drawer_floor};
use phy_model::profile::Approach;
use phy_model::scene::Node;
use phy_model::spatial::{Quat, Vec3};
use phy_motion::ToolTarget;
use phy_perception::Track;

use super::builder::Builder;
use super::travel::{RETREAT_M, opening_for};

const STEP_M: f64 = 0.02;
/// How far down a handle fingers reach from above.
const GRIP_M: f64 = 0.025;

impl Builder<'_> {
    /// Until it is open by a share.
    pub fn move_door(&mut self, id: &str, share: f64) -> Result<String, String> {
        let handle = self.located(id)?;
        let door = self.tracker.door(&handle.node).ok_or_else(|| format!("{id} is not a door"))?;
        let (arm, _) = self.free_arm(&handle.node, handle.node.size.z / 2.0)?;
        self.make_room_for(arm)?;
        let pull = |plan: &mut Self, turn: f64| {
            plan.attempt_handling(|plan| plan.pull(arm, &handle, &door, share, turn))
        };
        // From above, the hand may be either way round.
        pull(self, 0.0).or_else(|why| pull(self, PI).map_err(|_| why))?;
        let verb = if door.kind == DoorKind::Hinged { "Swung" } else { "Slid" };
        Ok(match door.state(door.handle_at(share).translation.into(), 0.0) {
            Some(state) => format!("{verb} {id} {state}"),
            None => format!("{verb} {id} {:.0}% open", 100.0 * share),
        })
    }

    fn pull(&mut self, arm: usize, handle: &Track, door: &Door, to: f64, turn: f64) -> Result<(), String> {
        let (node, is_level) = (&handle.node, self.arm(arm).model.approach == Approach::Level);
        let (from, width_m) = (door.share_at(node.center), node.size.x);
        let at = |plan: &Self, share: f64, berth_m: f64| -> Result<ToolTarget, String> {
            let (pose, middle) = (door.handle_at(share), Vec3::Y * plan.middle_m(arm, width_m, berth_m));
            if is_level {
                return Ok(plan.target_for(arm, middle, pose.translation.into()));
            }
            let down = pose.rotation * Quat::from_rotation_z(turn) * Quat::from_rotation_y(FRAC_PI_2);
            let aim = plan.aim(arm, down, middle, pose * (Vec3::Z * (node.size.z / 2.0 - GRIP_M)));
            aim.map(|aim| aim.target).ok_or_else(|| plan.out_of_reach(arm, &node.id))
        };
        let steps = ((to - from).abs() * door.way_m() / STEP_M).ceil().max(1.0) as u32;
        let shares = (0..=steps).map(|step| from + (to - from) * f64::from(step) / f64::from(steps));
        let way = shares.map(|share| at(self, share, 0.0)).collect::<Result<Vec<_>, _>>()?;
        let (start, end) = (at(self, from, STEP_M)?, at(self, to, STEP_M)?);
        let away = |target: ToolTarget, metres: f64| match is_level {
            true => target.drawn_back(metres),
            false => target.with_z(target.z + metres / 2.0),
        };
        self.travel(arm, away(start, RETREAT_M))?;
        self.open(arm, opening_for(width_m));
        // What is in a drawer moves with it, and so is never where the hand comes to.
        let inside = drawer_floor(door.furniture, from * door.travel());
        let rides =
            |it: &&Node| door.kind == DoorKind::Drawer && !it.fixed && inside.distance(it.center) < 0.0;
        let moving = Vec::from_iter(self.tracker.nodes().filter(rides).chain([node]).map(|it| it.id.clone()));
        self.touching(moving, |plan| {
            plan.line(arm, start, 0.4)?;
            plan.line(arm, way[0], 0.4)?;
            plan.grasp(arm, handle, width_m, 0.0);
            // What is in a drawer must not fall over.
            plan.curve(arm, &way, if door.kind == DoorKind::Sliding { 0.5 } else { 0.25 }, 1.0)?;
            plan.open(arm, opening_for(width_m));
            plan.line(arm, end, 0.4)?;
            plan.line(arm, away(end, RETREAT_M), 0.5)
                .or_else(|_| plan.line(arm, away(end, RETREAT_M / 2.0), 0.5))
        })?;
        self.tracker.move_handle(&node.id, door.handle_at(to).translation.into());
        self.stow(arm)
    }
}
