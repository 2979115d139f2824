//! Ids for entries that have none.

use phy_workspaces::action::{Action, Status};
use phy_workspaces::files::queue::Entry;
use phy_workspaces::text::fresh_id;

/// Remembers the ids last given, because their writer may save its copy again without them.
#[derive(Default)]
pub(super) struct Naming {
    given: Vec<Action>,
}

impl Naming {
    /// Names the entries that have no id, and says whether there were any.
    ///
    /// The same nameless entries again are the old ones if more now follow them, or if they are still
    /// unfinished. Otherwise they are new: that is a script that asks for the same thing twice.
    pub fn name(&mut self, entries: &mut [Entry], status_of: impl Fn(&str) -> Option<Status>) -> bool {
        let Some(first) = entries.iter().position(|entry| entry.action.id.is_empty()) else { return false };
        let has_our_ids =
            self.given.first().is_some_and(|old| entries.iter().any(|entry| entry.action.id == old.id));
        let following = entries.len() - first;
        let mut nameless: Vec<&mut Action> =
            entries.iter_mut().map(|entry| &mut entry.action).filter(|action| action.id.is_empty()).collect();
        let is_repeated = !has_our_ids
            && self.given.len() <= nameless.len()
            && self.given.iter().zip(&nameless).all(|(old, new)| old.asks_the_same(new));
        let is_unfinished =
            || self.given.iter().any(|old| status_of(&old.id).is_some_and(|status| !status.is_final()));
        let reused = if is_repeated && (following > self.given.len() || is_unfinished()) {
            &self.given[..]
        } else {
            &[]
        };
        for (place, action) in nameless.iter_mut().enumerate() {
            action.id = reused.get(place).map_or_else(fresh_id, |old| old.id.clone());
        }
        self.given = nameless.into_iter().map(|action| action.clone()).collect();
        true
    }
}
