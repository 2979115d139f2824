//! One action from a remote caller: past the critic, and then to the gate, on a lease.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use phy_agent_core::remote;
use phy_agent_core::request::{CancelReason, TaskRequest};
use phy_workspaces::action::{Action, Cause, Parameters, Record, Status};
use phy_workspaces::control::{LinkError, Request, Steer};
use phy_workspaces::profile::Profile;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, RobotFolder};
use serde_json::json;

use super::watchdogs::WatchdogHandle;
use super::{ApiError, Invocation, Phase, WorkspaceApi, tools};
use crate::locked;

/// The unfinished actions that one robot may have.
const MAX_QUEUED: usize = 128;
const KEPT_RECEIPTS: usize = 1024;

pub(crate) struct NewAction {
    pub id: String,
    pub robot: String,
    pub action_type: String,
    pub parameters: Parameters,
    pub within: Duration,
    /// The caller, for the transcript.
    pub source: String,
}

/// What the journal does not keep of the latest actions.
#[derive(Default)]
pub(super) struct Receipts(VecDeque<Receipt>);

#[derive(Clone)]
struct Receipt {
    id: String,
    created: Timestamp,
    deadline: Option<Timestamp>,
    cancel_reason: Option<CancelReason>,
}

impl Receipts {
    fn find(&mut self, id: &str) -> Option<&mut Receipt> {
        self.0.iter_mut().find(|receipt| receipt.id == id)
    }

    fn add(&mut self, id: &str, within: Duration) {
        let created = Timestamp::now();
        self.0.truncate(KEPT_RECEIPTS - 1);
        self.0.push_front(Receipt {
            id: id.to_owned(),
            created,
            deadline: created.checked_add(within).ok(),
            cancel_reason: None,
        });
    }

    pub fn note_cancel(&mut self, id: &str, why: CancelReason) {
        if let Some(receipt) = self.find(id) {
            receipt.cancel_reason.get_or_insert(why);
        }
    }
}

impl WorkspaceApi {
    /// An action whose id is on record gets that record, and moves nothing.
    pub fn act(&self, new: NewAction) -> Result<Invocation, ApiError> {
        let NewAction { id, robot, action_type, parameters, within, source } = new;
        let action = Action { id: id.clone(), action_type, parameters, ..Action::default() };
        let _admitting = locked(&self.admitting);
        match self.record(&id)? {
            Some((record, _)) if record.robot == robot && record.action.asks_the_same(&action) => {
                return self.invocation(&id);
            }
            Some(_) => return Err(ApiError::Conflict),
            None if TaskRequest::read(&self.reader(), &id)?.is_some() => return Err(ApiError::Conflict),
            None => {}
        }
        let watchdog = self.watchdog_of(&robot)?;
        self.require_ready(&watchdog.status()?)?;
        watchdog.profile(&robot).map_or(Ok(()), |profile| self.review(&watchdog, profile, &action))?;
        let within_ms = within.as_millis() as u64;
        locked(&self.receipts).add(&id, within);
        match watchdog.lease(&Steer::Tether { robot, action: Box::new(action), within_ms, source }) {
            Ok(()) => self.invocation(&id).map_err(|error| ApiError::Unsure(error.to_string())),
            Err(LinkError::Refused(reason)) => Err(ApiError::Refused(reason)),
            Err(lost) => Err(ApiError::Unsure(lost.to_string())),
        }
    }

    fn review(&self, watchdog: &WatchdogHandle, profile: &Profile, action: &Action) -> Result<(), ApiError> {
        let offered = || tools::offered(profile).map(|spec| spec.name.as_str());
        if offered().all(|name| name != action.action_type) {
            let (name, advice) = (excerpt(&action.action_type), suggestion(&action.action_type, offered()));
            return Err(ApiError::Unknown(format!("{} offers no action `{name}`; {advice}", profile.id)));
        }
        let ahead = self.reader().unfinished_actions(&profile.id)?;
        if ahead.len() >= MAX_QUEUED {
            return Err(ApiError::Busy(format!("{} has {MAX_QUEUED} unfinished actions", profile.id)));
        }
        let ahead: Vec<Action> = ahead.into_iter().map(|record| record.action).collect();
        let reviewed = remote::review(profile, watchdog.scene()?, &ahead, action);
        reviewed.map_err(|refusal| ApiError::Refused(format!("refused by the critic: {refusal}")))
    }

    /// With whether its robot had a watchdog just before the record was read.
    fn record(&self, id: &str) -> Result<Option<(Record, bool)>, Problem> {
        let read = |robot: &RobotFolder| self.reader().action(&robot.id, id);
        for robot in self.workspace().robots() {
            match read(robot)? {
                Some(record) if record.outcome.status.is_final() || robot.is_served() => {
                    return Ok(Some((record, true)));
                }
                Some(_) => return Ok(read(robot)?.map(|record| (record, false))),
                None => {}
            }
        }
        Ok(None)
    }

    pub(super) fn action(&self, id: &str) -> Result<Option<Invocation>, Problem> {
        let Some((Record { robot, action, outcome, was_claimed, .. }, is_served)) = self.record(id)? else {
            return Ok(None);
        };
        let receipt = locked(&self.receipts).find(id).cloned();
        let is_late = outcome.cause == Some(Cause::Deadline);
        let cancel_reason = is_late
            .then_some(CancelReason::Deadline)
            .or(receipt.as_ref().and_then(|receipt| receipt.cancel_reason));
        let (phase, reason) = match outcome.status {
            Status::Pending if !is_served => {
                (Phase::Failed, "The watchdog ended before this began".to_owned())
            }
            Status::Running if !is_served => {
                (Phase::Unknown, "Outcome unknown: the watchdog ended while this ran".to_owned())
            }
            Status::Pending | Status::Running if cancel_reason.is_some() => (Phase::Stopping, outcome.result),
            Status::Pending => (Phase::Accepted, outcome.result),
            Status::Running => (Phase::Running, outcome.result),
            Status::Completed => (Phase::Completed, outcome.result),
            Status::Failed => (Phase::Failed, outcome.result),
            Status::Cancelled => (Phase::after(cancel_reason), outcome.result),
            Status::Unknown => (Phase::Unknown, outcome.result),
        };
        Ok(Some(Invocation {
            id: action.id,
            endpoint: robot,
            operation: action.action_type,
            phase,
            has_begun: was_claimed,
            created: receipt.as_ref().map_or(self.opened, |receipt| receipt.created),
            deadline: receipt.and_then(|receipt| receipt.deadline),
            cancel_reason,
            outputs: json!({"result": reason, "effect": outcome.effect}),
            reason,
        }))
    }

    pub(super) fn cancel_action(&self, robot: &str, id: &str) -> Result<(), ApiError> {
        let request = Request::Cancel { robot: robot.to_owned(), id: id.to_owned() };
        Ok(self.watchdog_of(robot)?.ask(|client| client.call(&request).map(drop))?)
    }
}
