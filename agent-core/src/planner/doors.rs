//! Opens and closes doors.

use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Profile;
use phy_workspaces::state::{self, State};
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use super::stance::all_arms_reach;

impl<'a> Draft<'a> {
    /// Opens the door in front of a place, if there is one.
    pub fn open_up(&mut self, place: Point) -> Result<(), Obstacle> {
        let Some(door) = state::door_before(&self.scene, place).map(|door| door.id.clone()) else {
            return Ok(());
        };
        let opener = self.slide(&door, State::Open)?;
        self.profiles.iter().for_each(|other| self.hold_back(other, opener));
        Ok(())
    }

    /// Returns the robot that does it.
    pub fn slide(&mut self, id: &str, to: State) -> Result<&'a Profile, Obstacle> {
        let (door, action) = (self.located(id)?, if to == State::Open { "open" } else { "close" });
        let end = state::handle_when(&self.scene, &door, to).ok_or_else(|| format!("{id} is not a door"))?;
        let stance = |draft: &Self, profile: &Profile| {
            let mut stances = draft.stances_to_reach(profile, door.center, id).into_iter();
            stances.find(|&pose| profile.can(action) && all_arms_reach(profile, pose, end))
        };
        let unreached =
            || format!("no robot can {action} {id}: its handle goes from {} to {end}", door.center);
        let able = self
            .profiles
            .iter()
            .filter_map(|profile| Some((self.travel_s(profile, stance(self, profile)?.point()), profile)));
        let (_, profile) = able.min_by(|a, b| a.0.total_cmp(&b.0)).ok_or_else(unreached)?;
        self.free_a_hand(profile)?;
        let purpose = format!("{action} {id}");
        self.walk(profile, stance(self, profile).ok_or_else(unreached)?, &purpose)?;
        self.add(profile, action, json!({"target": id}), &purpose)?;
        Ok(profile)
    }
}
