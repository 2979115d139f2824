//! A robot that serves a session. The session's actions go first, and all others wait for it to end.

use phy_workspaces::action::Action;
use phy_workspaces::profile::{ActionSpec, Profile};

use super::{Gate, Lane, Waiting};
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

impl Lane {
    /// A look by the verifier divides a stream and moves nothing, so the approval holds for the part `after` it.
    pub(super) fn resumes_approved_stream(&self, action: &Action) -> bool {
        self.approved_stream.as_ref().is_some_and(|approved| {
            action.action_type == STREAM
                && action.terms.after.as_ref() == Some(&approved.id)
                && action.terms.task == approved.terms.task
                && action.parameters == approved.parameters
        })
    }

    pub(super) fn note_start(&mut self, started: &Waiting, is_resumed: bool) {
        if started.is_motion() {
            let is_approved =
                started.action.action_type == STREAM && (is_resumed || !started.lacks_consent());
            self.approved_stream = is_approved.then(|| started.action.clone());
        }
    }
}

impl Gate {
    pub fn reserve(&mut self, lane: usize, is_reserved: bool) {
        self.lanes[lane].is_reserved = is_reserved;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use phy_workspaces::action::Outcome;
    use phy_workspaces::control::Rehearsal;
    use phy_workspaces::scene::{RobotView, Scene};

    use super::*;
    use crate::safety::Interlock;

    fn action(id: &str, action_type: &str, after: Option<&str>) -> Action {
        let mut action =
            Action { id: id.to_owned(), action_type: action_type.to_owned(), ..Action::default() };
        (action.terms.task, action.terms.after) = (Some("session".to_owned()), after.map(str::to_owned));
        action
    }

    /// Runs it to its end, with a yes if the gate asks for one.
    fn asks_for(gate: &mut Gate, action: Action) -> bool {
        let scene = Scene { robots: [("arm".to_owned(), RobotView::default())].into(), ..Scene::default() };
        let admit =
            |gate: &mut Gate| gate.admit(&scene, 0.0, |_| true, |_, _| Rehearsal::impossible("no twin"));
        let id = action.id.clone();
        gate.offer(0, action, Some(SESSION), 0.0);
        admit(gate);
        let has_asked = gate.approve(0, &id).is_ok();
        admit(gate);
        assert!(gate.finish(0, &id, Outcome::completed("")), "{id} has not started");
        has_asked
    }

    /// The stream `first` has run, and the verifier has looked.
    fn after_a_look(needs_approval: bool) -> Gate {
        let own = vec![Stream::spec(&[]), ActionSpec::new("move", "")];
        let profile = Profile {
            id: "arm".into(),
            actions: [ActionSpec::universal(), own].concat(),
            ..Profile::default()
        };
        let mut gate = Gate::new(Arc::new(Interlock::new(1)), vec![profile]);
        gate.needs_approval = needs_approval;
        assert_eq!(asks_for(&mut gate, action("first", STREAM, None)), needs_approval);
        gate.needs_approval = true;
        assert!(!asks_for(&mut gate, action("look", "observe", None)));
        gate
    }

    fn second() -> Action {
        action("second", STREAM, Some("first"))
    }

    #[test]
    fn an_approved_stream_goes_on_after_each_look_with_no_new_question() {
        let mut gate = after_a_look(true);
        assert!(!asks_for(&mut gate, second()));
        assert!(!asks_for(&mut gate, action("third", STREAM, Some("second"))));
    }

    #[test]
    fn a_streams_approval_covers_no_other_motion() {
        let live = Stream { is_live: true, ..Stream::default() };
        let mut anothers = second();
        anothers.terms.task = Some("another".to_owned());
        let others = [
            action("retry", STREAM, None),
            action("planned", "move", Some("first")),
            Action { parameters: live.parameters(), ..second() },
            anothers,
        ];
        for other in others {
            assert!(asks_for(&mut after_a_look(true), other.clone()), "{other:?}");
        }
    }

    #[test]
    fn a_stream_asks_if_it_was_never_approved_or_anything_has_come_between() {
        assert!(asks_for(&mut after_a_look(false), second()));
        let events: [fn(&mut Gate); 3] = [
            |gate| assert!(asks_for(gate, action("planned", "move", None))),
            |gate| gate.interlock.halt("a change of control"),
            |gate| {
                gate.interlock.pause("the operator");
                gate.sweep(0.0);
                gate.interlock.resume().unwrap();
            },
        ];
        for event in events {
            let mut gate = after_a_look(true);
            event(&mut gate);
            assert!(asks_for(&mut gate, second()));
        }
    }
}
