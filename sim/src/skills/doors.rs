//! Sliding a door. The fingers clasp the handle, and friction alone takes the door along.

use phy_workspaces::state::{self, State};

use super::phase::Phase;
use super::script::{RETREAT_M, Script, open_width};

impl Script<'_> {
    pub fn slide(&mut self, door: usize, to: State) -> Result<String, String> {
        let node = self.seen(door)?;
        let end =
            state::handle_when(&self.belief.scene(self.world), node, to).filter(|_| state::is_door(node));
        let end = end.ok_or_else(|| format!("{} is not a door", node.id))?;
        let (arm, grip) = self.free_arm(node, node.size.z / 2.0)?;
        let slid = grip.with_z(end.z);
        self.make_room_for(arm)?;
        self.travel(arm, grip.drawn_back(RETREAT_M))?;
        self.then(Phase::Open { arm, width_m: open_width(node.size) });
        self.line(arm, grip, 0.4)?;
        self.then(Phase::Grip { arm, object: door, firm_ticks: 0 });
        self.line(arm, slid, 0.5)?;
        self.then(Phase::Open { arm, width_m: open_width(node.size) });
        self.line(arm, slid.drawn_back(RETREAT_M), 0.5)?;
        self.stow(arm)?;
        Ok(format!("Slid {} {}", node.id, to.word()))
    }
}
