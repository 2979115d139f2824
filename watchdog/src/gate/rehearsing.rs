//! Which motions are rehearsed, when, and what follows from it.

use phy_workspaces::action::{Cause, Outcome};
use phy_workspaces::control::Rehearsal;
use phy_workspaces::profile::{STOP_TEST, jog};

use super::{Decision, Gate, Waiting};

/// An operator ends these by hand, so they have no course to try.
const OPEN_ENDED: [&str; 2] = [jog::ACTION, STOP_TEST];

impl Waiting {
    fn is_open_ended(&self) -> bool {
        OPEN_ENDED.contains(&self.action.action_type.as_str())
    }
}

impl Gate {
    /// An operator is shown one rehearsal. A motion that is about to start gets a new one.
    pub(super) fn wants_rehearsal(&self, next: &Waiting, is_asking: bool) -> bool {
        let is_due = if is_asking { next.rehearsal.is_none() } else { self.refuses_harm };
        is_due && next.is_motion() && !next.is_open_ended()
    }

    /// Ends the action if its rehearsal forbids it, and says whether it did.
    pub(super) fn refuse_if_harmful(&mut self, lane: usize, next: &Waiting) -> bool {
        let harmful = next.rehearsal.as_ref().filter(|rehearsal| rehearsal.harm_at().is_some());
        let Some(rehearsal) = harmful.filter(|_| self.refuses_harm) else { return false };
        let outcome = Outcome::refused(&rehearsal.prospect).because(Cause::Harmful);
        self.decisions.push(Decision::Learn {
            lane,
            action: next.action.clone(),
            reason: outcome.result.clone(),
        });
        self.end(lane, next.action.id.clone(), outcome);
        true
    }

    /// Those of the motions that wait for an answer, each with its lane.
    pub fn rehearsals(&self) -> impl Iterator<Item = (usize, Rehearsal)> {
        self.asks().filter_map(|(lane, _)| {
            let next = self.lanes[lane].waiting.front()?;
            let open_ended = || Rehearsal::impossible("it goes on until it is stopped");
            Some((lane, next.rehearsal.clone().or_else(|| next.is_open_ended().then(open_ended))?))
        })
    }

    /// The scene has changed, so what an operator is shown is tried again.
    pub fn forget_rehearsals(&mut self) {
        let fronts = self.lanes.iter_mut().filter_map(|lane| lane.waiting.front_mut());
        fronts.for_each(|next| next.rehearsal = None);
    }
}
