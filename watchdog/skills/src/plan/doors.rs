//! Sliding a door. The fingers clasp the handle, and friction alone takes the door along.

use phy_model::state::{self, State};

use super::builder::Builder;
use super::travel::{RETREAT_M, opening_for};

impl Builder<'_> {
    pub fn slide(&mut self, id: &str, to: State) -> Result<String, String> {
        let handle = self.located(id)?;
        let (node, width_m) = (&handle.node, handle.node.size.x);
        let end = state::handle_when(&self.tracker.scene(), node, to).filter(|_| state::is_door(node));
        let end = end.ok_or_else(|| format!("{id} is not a door"))?;
        let (arm, place) = self.free_arm(node, node.size.z / 2.0)?;
        let grip = self.target_at(arm, place);
        let slid = grip.with_z(end.z);
        self.make_room_for(arm)?;
        self.travel(arm, grip.drawn_back(RETREAT_M))?;
        self.open(arm, opening_for(width_m));
        self.touching([id.to_owned()], |plan| {
            plan.line(arm, grip, 0.4)?;
            plan.grasp(arm, &handle, width_m);
            plan.line(arm, slid, 0.5)?;
            plan.open(arm, opening_for(width_m));
            plan.line(arm, slid.drawn_back(RETREAT_M), 0.5)
        })?;
        self.tracker.get_mut(id).into_iter().for_each(|handle| handle.node.center = end);
        self.stow(arm)?;
        Ok(format!("Slid {id} {to}"))
    }
}
