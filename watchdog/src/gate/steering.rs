//! What an operator may do to the waiting actions: answer for them, and change their order.

use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::profile::{CONFIRM, PARK, STOP_TEST, jog};
use phy_workspaces::text::excerpt;

use super::{Gate, Waiting, sessions};

/// All other actions count as motions, so that a driver's new ones do too.
const MOTIONLESS: [&str; 3] = ["wait", "observe", CONFIRM];

pub(super) fn may_precede_stop_test(action: &Action, is_operators: bool) -> bool {
    let action_type = action.action_type.as_str();
    MOTIONLESS.contains(&action_type)
        || (is_operators && [jog::ACTION, STOP_TEST, PARK].contains(&action_type))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Consent {
    Unasked,
    /// It is next and has passed the checks. They are made again after the answer.
    Asked,
    Given,
}

impl Waiting {
    pub(super) fn lacks_consent(&self) -> bool {
        self.consent != Consent::Given && self.is_motion()
    }

    pub(super) fn is_motion(&self) -> bool {
        !MOTIONLESS.contains(&self.action.action_type.as_str())
    }
}

impl Gate {
    /// The motions that wait for an answer, each with its lane.
    pub fn asks(&self) -> impl Iterator<Item = (usize, &Action)> {
        let fronts =
            self.lanes.iter().enumerate().filter_map(|(lane, queue)| Some((lane, queue.waiting.front()?)));
        fronts
            .filter(|(_, next)| self.needs_approval && next.consent == Consent::Asked)
            .map(|(lane, next)| (lane, &next.action))
    }

    fn asked(&mut self, lane: usize, id: &str) -> Result<&mut Waiting, String> {
        let next = self.lanes[lane].waiting.front_mut();
        next.filter(|next| next.action.id == id && next.consent == Consent::Asked)
            .ok_or_else(|| format!("`{}` is not waiting for approval", excerpt(id)))
    }

    pub fn approve(&mut self, lane: usize, id: &str) -> Result<(), String> {
        self.asked(lane, id).map(|next| next.consent = Consent::Given)
    }

    pub fn reject(&mut self, lane: usize, id: &str) -> Result<(), String> {
        self.asked(lane, id)?;
        self.lanes[lane].waiting.pop_front();
        self.end(lane, id.to_owned(), Outcome::refused("the operator rejected it"));
        Ok(())
    }

    /// The new action takes the old one's turn, and passes the same checks.
    pub fn replace(&mut self, lane: usize, id: &str, action: Action) -> Result<(), String> {
        if sessions::is_only_for_sessions(&action) {
            return Err(format!("only a session may ask for `{}`", action.action_type));
        }
        let outcome = Outcome::cancelled(format!("Replaced by the operator with {}", action.id));
        let next = self.asked(lane, id)?;
        (next.action, next.consent, next.rehearsal) = (action, Consent::Given, None);
        self.end(lane, id.to_owned(), outcome);
        Ok(())
    }

    /// Swaps a waiting action with its neighbour, and returns that one's id.
    pub fn reorder(&mut self, lane: usize, id: &str, is_sooner: bool) -> Result<String, String> {
        let waiting = &mut self.lanes[lane].waiting;
        let place = waiting.iter().position(|waiting| waiting.action.id == id);
        let place = place.ok_or_else(|| format!("`{}` is not waiting", excerpt(id)))?;
        let other = if is_sooner { place.checked_sub(1) } else { Some(place + 1) };
        let other = other.filter(|other| *other < waiting.len()).ok_or(if is_sooner {
            "it is next already"
        } else {
            "it is last already"
        })?;
        let (first, second) = (&waiting[place.min(other)].action, &waiting[place.max(other)].action);
        if second.terms.after.as_ref() == Some(&first.id) {
            return Err(format!("{} needs {} to be done first", second.id, first.id));
        }
        waiting.swap(place, other);
        for moved in [place, other] {
            waiting[moved].rehearsal = None;
            waiting[moved].consent = match waiting[moved].consent {
                Consent::Given => Consent::Given,
                _ => Consent::Unasked,
            };
        }
        Ok(waiting[place].action.id.clone())
    }
}
