//! One action from afar: past the critic, and then to the gate on a tether.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use phy_workspaces::action::{Action, Parameters, Record, Status};
use phy_workspaces::control::{DEADLINE, LinkError, Request, Steer};
use phy_workspaces::profile::Profile;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, RobotFolder};
use serde_json::json;

use super::stations::Station;
use super::{Denial, Front, Invocation, Phase, tools};
use crate::errand::{Errand, Withdrawal};
use crate::{critic, forecast, locked};

/// The unfinished actions that one robot may have.
const MAX_QUEUED: usize = 128;
const KEPT_RECEIPTS: usize = 1024;

pub(crate) struct Order {
    pub id: String,
    pub robot: String,
    pub action_type: String,
    pub parameters: Parameters,
    pub within: Duration,
    /// The door, for the transcript.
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
    withdrawal: Option<Withdrawal>,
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
            withdrawal: None,
        });
    }

    pub fn note_withdrawal(&mut self, id: &str, why: Withdrawal) {
        if let Some(receipt) = self.find(id) {
            receipt.withdrawal.get_or_insert(why);
        }
    }
}

impl Front {
    /// An order whose id is on record gets that record, and moves nothing.
    pub fn act(&self, order: Order) -> Result<Invocation, Denial> {
        let Order { id, robot, action_type, parameters, within, source } = order;
        let action = Action { id: id.clone(), action_type, parameters, ..Action::default() };
        let _admitting = locked(&self.admitting);
        match self.record(&id)? {
            Some((record, _)) if record.robot == robot && record.action.asks_the_same(&action) => {
                return self.invocation(&id);
            }
            Some(_) => return Err(Denial::Conflict),
            None if Errand::read(&self.reader(), &id)?.is_some() => return Err(Denial::Conflict),
            None => {}
        }
        let station = self.station_of(&robot)?;
        self.require_ready(&station.status()?)?;
        station.profile(&robot).map_or(Ok(()), |profile| self.review(&station, profile, &action))?;
        let within_ms = within.as_millis() as u64;
        locked(&self.receipts).add(&id, within);
        match station.tether(&Steer::Tether { robot, action: Box::new(action), within_ms, source }) {
            Ok(()) => self.invocation(&id).map_err(|denial| Denial::Unsure(denial.to_string())),
            Err(LinkError::Refused(reason)) => Err(Denial::Refused(reason)),
            Err(lost) => Err(Denial::Unsure(lost.to_string())),
        }
    }

    /// The critic sees the scene as the actions ahead of this one should leave it.
    fn review(&self, station: &Station, profile: &Profile, action: &Action) -> Result<(), Denial> {
        let offered = || tools::offered(profile).map(|spec| spec.name.as_str());
        if offered().all(|name| name != action.action_type) {
            let (name, advice) = (excerpt(&action.action_type), suggestion(&action.action_type, offered()));
            return Err(Denial::Unknown(format!("{} offers no action `{name}`; {advice}", profile.id)));
        }
        let ahead = self.reader().unfinished_actions(&profile.id)?;
        if ahead.len() >= MAX_QUEUED {
            return Err(Denial::Busy(format!("{} has {MAX_QUEUED} unfinished actions", profile.id)));
        }
        let mut scene = station.scene()?;
        for Record { action, .. } in ahead {
            if let Ok(command) = critic::review(profile, &scene, &action.action_type, &action.parameters) {
                forecast::apply(&mut scene, profile, &command);
            }
        }
        let reviewed = critic::review(profile, &scene, &action.action_type, &action.parameters);
        reviewed.map(drop).map_err(|refusal| Denial::Refused(format!("refused by the critic: {refusal}")))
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
        let is_late = outcome.status == Status::Cancelled && outcome.result.contains(DEADLINE);
        let withdrawal = is_late
            .then_some(Withdrawal::Deadline)
            .or(receipt.as_ref().and_then(|receipt| receipt.withdrawal));
        let (phase, reason) = match outcome.status {
            Status::Pending if !is_served => {
                (Phase::Failed, "The watchdog ended before this began".to_owned())
            }
            Status::Running if !is_served => {
                (Phase::Unknown, "Outcome unknown: the watchdog ended while this ran".to_owned())
            }
            Status::Pending | Status::Running if withdrawal.is_some() => (Phase::Stopping, outcome.result),
            Status::Pending => (Phase::Accepted, outcome.result),
            Status::Running => (Phase::Running, outcome.result),
            Status::Completed => (Phase::Completed, outcome.result),
            Status::Failed => (Phase::Failed, outcome.result),
            Status::Cancelled => (Phase::after(withdrawal), outcome.result),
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
            withdrawal,
            outputs: json!({"result": reason, "effect": outcome.effect}),
            reason,
        }))
    }

    pub(super) fn cancel_action(&self, robot: &str, id: &str) -> Result<(), Denial> {
        let request = Request::Cancel { robot: robot.to_owned(), id: id.to_owned() };
        Ok(self.station_of(robot)?.ask(|client| client.call(&request).map(drop))?)
    }
}
