//! The key of a leader arm.

use std::time::Instant;

use phy_workspaces::control::{Leading, LeadingPhase, Steer};

use super::Model;
use super::input::REPEAT_GAP;
use crate::dashboard::message::Effect;

impl Model {
    pub fn leader(&self) -> Option<&Leading> {
        self.link.telemetry.leader.as_ref()
    }

    /// The same, while it is in use.
    pub fn leading(&self) -> Option<&Leading> {
        self.leader().filter(|leader| leader.phase != LeadingPhase::Idle)
    }

    /// Of several, the one that is at work or was last.
    pub fn follower(&self) -> String {
        let (active, followers) = (self.active_robot(), self.leader().map_or(&[][..], |it| &it.followers));
        followers.first().filter(|_| !followers.contains(&active)).cloned().unwrap_or(active)
    }

    pub(super) fn toggle_lead(&mut self, at: Instant) {
        if self.input.led_at.replace(at).is_some_and(|last| at < last + REPEAT_GAP) {
            return;
        }
        match self.leading() {
            Some(_) => self.effects.push(Effect::Steer(Steer::EndLead)),
            None => self.lead(None),
        }
    }

    pub(super) fn lead(&mut self, instruction: Option<String>) {
        self.effects.push(Effect::Steer(Steer::Lead { robot: self.follower(), instruction }));
    }

    /// `before` is what the last telemetry said.
    pub(super) fn note_leaders_ending(&mut self, before: Option<Leading>) {
        let ending = self.leader().and_then(|leader| leader.ending.clone());
        if let Some(ending) = ending.filter(|new| before.is_some_and(|old| old.ending.as_ref() != Some(new)))
        {
            self.notify(ending);
        }
    }
}
