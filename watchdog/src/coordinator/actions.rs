//! One record for each action that the coordinator owes something: to its caller, its session or its file.
//!
//! The gate knows which actions wait and run, and the journal keeps them. A record here ends once its action's
//! outcome is in the journal and has been passed on.

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;
use std::time::Instant;

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::control::Prospect;

use crate::shared::Outbox;

/// A lane and an id.
type Key = (usize, String);

#[derive(Default)]
pub(super) struct OpenActions(BTreeMap<Key, OpenAction>);

#[derive(Default)]
pub(super) struct OpenAction {
    pub lease: Option<Lease>,
    /// Its caller, who is answered once the journal has the action.
    pub unanswered: Option<Outbox>,
    /// The session that waits for it.
    pub session: Option<Sender<Outcome>>,
    /// What its rehearsal showed just before it started.
    prospect: Option<Prospect>,
    /// Its latest outcome, which may be shown once the journal has it.
    unshown: Option<Outcome>,
}

/// An action from another program is cancelled at its deadline, or when the connection that brought it ends.
pub(super) struct Lease {
    pub connection: u64,
    pub deadline: Instant,
}

impl OpenActions {
    pub fn record(&mut self, lane: usize, id: &str) -> &mut OpenAction {
        self.0.entry((lane, id.to_owned())).or_default()
    }

    pub fn session_of(&self, lane: usize, id: &str) -> Option<&Sender<Outcome>> {
        self.0.get(&(lane, id.to_owned()))?.session.as_ref()
    }

    pub fn note_claim(&mut self, lane: usize, id: &str, prospect: Option<Prospect>) {
        let action = self.record(lane, id);
        (action.prospect, action.unshown) = (prospect, Some(Outcome::new(Status::Running, "")));
    }

    /// Returns the outcome to record. Nobody should take a motion that went unrehearsed for one that was found harmless.
    pub fn note_end(&mut self, lane: usize, id: &str, mut outcome: Outcome) -> Outcome {
        let action = self.record(lane, id);
        let untried = action.prospect.take().filter(|prospect| match prospect {
            Prospect::Unrehearsed { .. } => outcome.status != Status::Cancelled,
            Prospect::Futile { .. } => outcome.status == Status::Completed,
            _ => false,
        });
        outcome.result.extend(untried.map(|prospect| format!(" ({prospect})")));
        (action.lease, action.unshown) = (None, Some(outcome.clone()));
        outcome
    }

    pub fn has_unshown_end(&self) -> bool {
        self.0.values().flat_map(|action| &action.unshown).any(|outcome| outcome.status.is_final())
    }

    pub fn answer_callers(&mut self, committed: &Result<(), String>) {
        let callers = self.0.values_mut().filter_map(|action| action.unanswered.take());
        callers.for_each(|caller| caller.answer(committed.clone()));
    }

    /// Called once the journal has every outcome so far. Tells the sessions, and has `show` tell the files.
    pub fn pass_on_outcomes(&mut self, mut show: impl FnMut(usize, &str, Outcome)) {
        self.0.retain(|(lane, id), action| {
            let Some(outcome) = action.unshown.take() else { return true };
            let has_ended = outcome.status.is_final();
            if let Some(session) = action.session.as_ref().filter(|_| has_ended) {
                let _ = session.send(outcome.clone());
            }
            show(*lane, id, outcome);
            !has_ended
        });
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.values().flat_map(|action| &action.lease).map(|lease| lease.deadline).min()
    }

    /// Ends these leases, and returns the actions to cancel for it.
    pub fn end_leases(&mut self, is_over: impl Fn(&Lease) -> bool) -> Vec<Key> {
        let ended = self
            .0
            .iter_mut()
            .filter_map(|(key, action)| action.lease.take_if(|lease| is_over(lease)).map(|_| key.clone()));
        ended.collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn shown(actions: &mut OpenActions) -> Vec<Status> {
        let mut shown = Vec::new();
        actions.pass_on_outcomes(|_, _, outcome| shown.push(outcome.status));
        shown
    }

    #[test]
    fn a_session_hears_of_an_end_only_after_the_commit_and_then_the_record_is_gone() {
        let (mut actions, (session, heard)) = (OpenActions::default(), mpsc::channel());
        actions.record(0, "a").session = Some(session);
        actions.note_claim(0, "a", None);
        assert_eq!(shown(&mut actions), [Status::Running]);
        actions.note_end(0, "a", Outcome::completed("done"));
        assert!(heard.try_recv().is_err() && actions.has_unshown_end());
        assert_eq!(shown(&mut actions), [Status::Completed]);
        assert_eq!(heard.try_recv().unwrap().status, Status::Completed);
        assert!(actions.0.is_empty());
    }

    #[test]
    fn a_lease_ends_once_and_not_after_its_action() {
        let mut actions = OpenActions::default();
        for (id, connection) in [("ended", 1), ("open", 1), ("another's", 2)] {
            actions.record(0, id).lease = Some(Lease { connection, deadline: Instant::now() });
        }
        actions.note_end(0, "ended", Outcome::completed(""));
        assert_eq!(actions.end_leases(|lease| lease.connection == 1), [(0, "open".to_owned())]);
        assert_eq!(actions.end_leases(|_| true), [(0, "another's".to_owned())]);
        assert_eq!(actions.next_deadline(), None);
    }
}
