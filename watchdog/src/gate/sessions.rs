//! A robot that serves a session. The session's actions go first, and all others wait for it to end.

use phy_workspaces::action::Action;
use phy_workspaces::profile::{ActionSpec, Profile};

use super::Gate;
use phy_hal::target::{RESET, STREAM, Stream, Terms};

/// The sender of a session's actions. No connection has this number.
pub(crate) const SESSION: u64 = u64::MAX;

/// They are in no robot's own profile, so no planner or model is offered them.
pub(crate) fn with_session_actions(profile: &Profile, terms: &Terms) -> Profile {
    let mut profile = profile.clone();
    profile.actions.extend(terms.actions.as_ref().map(|_| Stream::spec(&terms.spaces())));
    profile.actions.extend(terms.has_reset.then(|| ActionSpec::new(RESET, "Go to the starting state")));
    profile
}

pub(super) fn is_only_for_sessions(action: &Action) -> bool {
    [STREAM, RESET].contains(&action.action_type.as_str())
}

impl Gate {
    pub fn reserve(&mut self, lane: usize, is_reserved: bool) {
        self.lanes[lane].is_reserved = is_reserved;
    }
}
