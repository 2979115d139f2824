//! The gate: every command passes here, whichever way it came in.
//!
//! It does no input or output. It is told what happened, and answers with decisions to carry out.

pub(crate) mod chunks;
#[cfg(test)]
mod model_test;
mod rehearsing;
mod sessions;
mod steering;

use std::collections::VecDeque;
use std::sync::Arc;

use phy_workspaces::action::{Action, Canceller, Outcome, Status};
use phy_workspaces::control::Rehearsal;
use phy_workspaces::profile::{Command, Profile, STOP};
use phy_workspaces::scene::Scene;

pub(crate) use self::sessions::{SESSION, with_session_actions};
use self::steering::Consent;
use crate::safety::{Interlock, State};

/// How long an action may wait for its turn, unless it says otherwise.
const DEFAULT_EXPIRY_S: f64 = 300.0;
const MAX_QUEUED: usize = 200_000;
/// How far back `after` can refer.
const REMEMBERED_COMPLETIONS: usize = 256;

pub(crate) struct Gate {
    interlock: Arc<Interlock>,
    lanes: Vec<Lane>,
    decisions: Vec<Decision>,
    swept_epoch: u64,
    soonest_expiry_s: f64,
    /// Each motion waits for an operator's answer.
    pub needs_approval: bool,
    /// A motion that does harm in rehearsal is refused.
    pub refuses_harm: bool,
    /// The lanes whose robots have yet to pass their stop test.
    pub untested: Vec<usize>,
}

/// One robot's queue.
struct Lane {
    profile: Profile,
    waiting: VecDeque<Waiting>,
    running: Option<String>,
    /// `stop` actions, which end when the robot has.
    stops: Vec<String>,
    completed: VecDeque<String>,
    is_reserved: bool,
    /// Its last motion, if that was an approved stream and no pause or new epoch has come since.
    approved_stream: Option<Action>,
}

struct Waiting {
    action: Action,
    epoch: u64,
    expiry_s: f64,
    consent: Consent,
    /// It goes ahead though its robot is reserved.
    has_way: bool,
    rehearsal: Option<Rehearsal>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    /// Record the claim durably, then start the command, unless the epoch has passed by then.
    Start {
        lane: usize,
        id: String,
        epoch: u64,
        command: Command,
        rehearsal: Option<Rehearsal>,
    },
    /// A refusal that is worth a lesson.
    Learn {
        lane: usize,
        action: Action,
        reason: String,
    },
    Interrupt {
        lane: usize,
        id: String,
        cause: Canceller,
    },
    End {
        lane: usize,
        id: String,
        outcome: Outcome,
    },
}

impl Gate {
    pub fn new(interlock: Arc<Interlock>, profiles: Vec<Profile>) -> Self {
        let lane = |profile| Lane {
            profile,
            waiting: VecDeque::new(),
            running: None,
            stops: Vec::new(),
            completed: VecDeque::new(),
            is_reserved: false,
            approved_stream: None,
        };
        let lanes = profiles.into_iter().map(lane).collect();
        Self {
            interlock,
            lanes,
            decisions: Vec::new(),
            swept_epoch: 0,
            soonest_expiry_s: f64::INFINITY,
            needs_approval: false,
            refuses_harm: false,
            untested: Vec::new(),
        }
    }

    pub fn take_decisions(&mut self) -> Vec<Decision> {
        std::mem::take(&mut self.decisions)
    }

    pub fn running(&self, lane: usize) -> Option<&str> {
        self.lanes[lane].running.as_deref()
    }

    pub fn waiting(&self, lane: usize) -> usize {
        self.lanes[lane].waiting.len()
    }

    /// Takes an action that has not been seen before. `sender` is its connection, if it came by one.
    pub fn offer(&mut self, lane: usize, action: Action, sender: Option<u64>, seen_s: f64) {
        if action.action_type == STOP {
            return self.stop_robot(lane, action.id);
        }
        let state = self.interlock.state();
        let expiry_s = seen_s + action.terms.expires_in_s.unwrap_or(DEFAULT_EXPIRY_S);
        match self.turned_away(lane, &action, sender, &state) {
            Some(reason) => self.end(lane, action.id, Outcome::refused(reason)),
            None => {
                self.soonest_expiry_s = self.soonest_expiry_s.min(expiry_s);
                // While an operator has control, only their own actions get this far.
                let consent = if state.operator.is_some() { Consent::Given } else { Consent::Unasked };
                let has_way = sender == Some(SESSION) || state.operator.is_some();
                let waiting = &mut self.lanes[lane].waiting;
                let place = if sender == Some(SESSION) { 0 } else { waiting.len() };
                let (epoch, rehearsal) = (state.epoch, None);
                waiting.insert(place, Waiting { action, epoch, expiry_s, consent, has_way, rehearsal });
            }
        }
    }

    fn turned_away(
        &self,
        lane: usize,
        action: &Action,
        sender: Option<u64>,
        state: &State,
    ) -> Option<String> {
        if let Some(latch) = &state.latch {
            return Some(format!("the e-stop is latched ({})", latch.stop.source));
        }
        if let Some(operator) = state.operator.as_ref().filter(|operator| Some(operator.connection) != sender)
        {
            return Some(format!("{} has control", operator.name));
        }
        if action.terms.epoch.is_some_and(|epoch| epoch != state.epoch) {
            return Some(format!("it was decided before {}", state.cause));
        }
        if sessions::is_only_for_sessions(action) && sender != Some(SESSION) {
            return Some(format!("only a session may ask for `{}`", action.action_type));
        }
        if self.untested.contains(&lane) && !steering::may_precede_stop_test(action, state.operator.is_some())
        {
            return Some(format!(
                "{} has not passed its stop test; type :test in its console",
                self.lanes[lane].profile.id
            ));
        }
        (self.waiting(lane) >= MAX_QUEUED).then(|| format!("the queue holds {MAX_QUEUED} actions already"))
    }

    /// Never refused and never queued, whatever the state.
    fn stop_robot(&mut self, lane: usize, id: String) {
        let cause = format!("the stop action {id}");
        for waiting in std::mem::take(&mut self.lanes[lane].waiting) {
            self.end(lane, waiting.action.id, Outcome::cancelled(format!("Cancelled by {cause}")));
        }
        match self.lanes[lane].running.clone() {
            Some(running) => {
                self.lanes[lane].stops.push(id);
                self.decisions.push(Decision::Interrupt { lane, id: running, cause: cause.into() });
            }
            None => self.end(lane, id, Outcome::completed("Nothing was running")),
        }
    }

    /// Does nothing to an action that has ended or was never seen.
    pub fn cancel(&mut self, lane: usize, id: &str, cause: impl Into<Canceller>) {
        let waiting = &mut self.lanes[lane].waiting;
        if let Some(place) = waiting.iter().position(|waiting| waiting.action.id == id) {
            waiting.remove(place);
            self.end(lane, id.to_owned(), cause.into().cancelled());
        } else if self.running(lane) == Some(id) {
            self.decisions.push(Decision::Interrupt { lane, id: id.to_owned(), cause: cause.into() });
        }
    }

    /// Notes how a started action ended. `false` if it is not the running one, as after a late report.
    pub fn finish(&mut self, lane: usize, id: &str, outcome: Outcome) -> bool {
        let Some(id) = self.lanes[lane].running.take_if(|running| running == id) else { return false };
        let stopped = match outcome.status {
            Status::Unknown => Outcome::new(Status::Unknown, "The driver did not confirm the stop"),
            _ => Outcome::completed("The robot is at a standstill"),
        };
        self.end(lane, id, outcome);
        for stop in std::mem::take(&mut self.lanes[lane].stops) {
            self.end(lane, stop, stopped.clone());
        }
        true
    }

    /// Ends what waits in vain: all from an earlier epoch, and all that has expired.
    pub fn sweep(&mut self, now_s: f64) -> State {
        let state = self.interlock.state();
        if state.epoch != self.swept_epoch || state.pause.is_some() {
            self.lanes.iter_mut().for_each(|lane| lane.approved_stream = None);
        }
        if state.epoch == self.swept_epoch && now_s <= self.soonest_expiry_s {
            return state;
        }
        (self.swept_epoch, self.soonest_expiry_s) = (state.epoch, f64::INFINITY);
        for lane in 0..self.lanes.len() {
            for waiting in std::mem::take(&mut self.lanes[lane].waiting) {
                if waiting.epoch != state.epoch {
                    self.end(
                        lane,
                        waiting.action.id,
                        Outcome::cancelled(format!("Cancelled by {}", state.cause)),
                    );
                } else if now_s > waiting.expiry_s {
                    self.end(lane, waiting.action.id, Outcome::refused("it expired before its turn"));
                } else {
                    self.soonest_expiry_s = self.soonest_expiry_s.min(waiting.expiry_s);
                    self.lanes[lane].waiting.push_back(waiting);
                }
            }
        }
        state
    }

    /// Starts the next action of each idle robot whose lane is open, in robot order.
    pub fn admit(
        &mut self,
        scene: &Scene,
        now_s: f64,
        is_open: impl Fn(usize) -> bool,
        rehearse: impl Fn(usize, &Command) -> Rehearsal,
    ) {
        let state = self.sweep(now_s);
        if state.pause.is_some() {
            return;
        }
        for lane in (0..self.lanes.len()).filter(|&lane| is_open(lane)) {
            let is_reserved = self.lanes[lane].is_reserved;
            while self.lanes[lane].running.is_none()
                && let Some(mut next) =
                    self.lanes[lane].waiting.pop_front_if(|next| next.has_way || !is_reserved)
            {
                let command = match self.lanes[lane].check(&next.action, scene) {
                    Ok(command) => command,
                    Err(outcome) => {
                        self.end(lane, next.action.id, outcome);
                        continue;
                    }
                };
                let is_resumed = self.lanes[lane].resumes_approved_stream(&next.action);
                let is_asking = self.needs_approval && next.lacks_consent() && !is_resumed;
                if self.wants_rehearsal(&next, is_asking) {
                    let rehearsal = rehearse(lane, &command);
                    if self.interlock.glance() != (state.epoch, false) {
                        // A stop or a pause came meanwhile, and is dealt with first.
                        return self.lanes[lane].waiting.push_front(next);
                    }
                    next.rehearsal = Some(rehearsal);
                }
                if self.refuse_if_harmful(lane, &next) {
                    break;
                }
                if is_asking {
                    self.lanes[lane].waiting.push_front(Waiting { consent: Consent::Asked, ..next });
                    break;
                }
                self.lanes[lane].note_start(&next, is_resumed);
                let Waiting { action: Action { id, .. }, epoch, rehearsal, .. } = next;
                self.lanes[lane].running = Some(id.clone());
                let rehearsal = rehearsal.filter(|_| self.refuses_harm);
                self.decisions.push(Decision::Start { lane, id, epoch, command, rehearsal });
            }
        }
    }

    fn end(&mut self, lane: usize, id: String, outcome: Outcome) {
        let completed = &mut self.lanes[lane].completed;
        if outcome.status == Status::Completed {
            completed.truncate(REMEMBERED_COMPLETIONS - 1);
            completed.push_front(id.clone());
        }
        self.decisions.push(Decision::End { lane, id, outcome });
    }
}

impl Lane {
    fn check(&self, action: &Action, scene: &Scene) -> Result<Command, Outcome> {
        if let Some(earlier) = action.terms.after.as_ref().filter(|earlier| !self.completed.contains(earlier))
        {
            return Err(Outcome::cancelled(format!("Cancelled, as {earlier} did not complete")));
        }
        let Some(robot) = scene.robots.get(&self.profile.id) else {
            return Err(Outcome::refused("the robot has not reported its state"));
        };
        let admitted = self.profile.admit(&action.action_type, &action.parameters, robot.pose, scene);
        admitted.map_err(Outcome::refused)
    }
}
