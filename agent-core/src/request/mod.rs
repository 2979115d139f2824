//! A task that came from a remote caller: who asked, where the answer goes, and for how long the request holds.

mod watch;

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use phy_workspaces::action::Record;
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Lease;
use phy_workspaces::time::Moment;
use phy_workspaces::{Problem, Workspace};
use serde::{Deserialize, Serialize};

pub(crate) use self::watch::while_watched;
use crate::chat::Address;

/// The names of the journal's settings begin with these.
const STORED: &str = "errand/";
const OPEN: &str = "open errand/";
/// The name of an MCP server's lock begins with this.
pub const MCP_LEASE: &str = ".mcp-";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRequest {
    /// Its task's.
    pub id: String,
    pub origin: Origin,
    /// As it was posted, to tell a repeat from another request with its id. What is carried out is the task's.
    pub instruction: String,
    /// It came with goals, and not as words.
    pub has_goals: bool,
    /// These three are for people to read. `timers` decides.
    pub created: Timestamp,
    pub deadline: Option<Timestamp>,
    pub good_until: Timestamp,
    /// `None` as version 0.1.0 stored it.
    #[serde(default)]
    pub timers: Option<Timers>,
    #[serde(rename = "withdrawal")]
    pub cancel_reason: Option<CancelReason>,
    /// Where its part of the transcript begins and ends.
    pub first_remark: Option<u64>,
    pub last_remark: Option<u64>,
    /// Its chat has been told the transcript up to here.
    pub told_remark: u64,
    pub is_end_told: bool,
}

/// On the monotonic clock, so that setting the date neither stretches a task nor cuts it short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timers {
    pub posted: Moment,
    pub deadline: Option<Moment>,
    /// The process that waits for it keeps putting this off.
    pub good_until: Moment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(rename = "door")]
    pub requester: Requester,
    pub chat: Option<Address>,
    /// The model's memory of earlier tasks, if that is not the main one.
    pub conversation: Option<String>,
    pub is_for_planner: bool,
    /// The only robot that it may use.
    pub robot: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requester {
    #[default]
    Api,
    Mcp {
        server: String,
    },
    Chat,
    Schedule {
        job: String,
    },
    Heartbeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CancelReason {
    Cancel,
    /// The Tool API's way to end a Session.
    Stop,
    Deadline,
    EStop,
    Abandonment,
}

impl Requester {
    /// The lock that its process holds for as long as it lives.
    pub fn lease_file(&self, workspace: &Workspace) -> PathBuf {
        workspace.shared().join(match self {
            Self::Mcp { server } => format!("{MCP_LEASE}{server}.lock"),
            _ => ".gateway.lock".to_owned(),
        })
    }

    /// How long a request holds unless it is renewed. A gateway that is back within this time takes its tasks up again.
    pub fn lifetime(&self) -> Duration {
        Duration::from_secs(if matches!(self, Self::Mcp { .. }) { 20 } else { 120 })
    }
}

impl CancelReason {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Cancel | Self::Stop => "it was called off",
            Self::Deadline => "its deadline passed",
            Self::EStop => "the e-stop was pressed",
            Self::Abandonment => "the program that took it had ended, or was away for too long",
        }
    }
}

impl TaskRequest {
    pub fn read(journal: &Journal, id: &str) -> Result<Option<Self>, Problem> {
        journal.setting(&format!("{STORED}{id}"))
    }

    /// Those that somebody must still look after, oldest first.
    pub fn open(journal: &Journal) -> Result<Vec<Self>, Problem> {
        let ids = journal.settings_under::<()>(OPEN)?;
        let mut open: Vec<Self> = ids
            .iter()
            .filter_map(|(id, ())| Self::read(journal, id).transpose())
            .collect::<Result<_, _>>()?;
        open.sort_by_key(|request| {
            (request.timers.as_ref().map(|timers| timers.posted.clone()), request.created)
        });
        Ok(open)
    }

    pub fn add(&self, journal: &Journal) -> Result<(), Problem> {
        journal.transaction(|| {
            journal.set_setting(&format!("{OPEN}{}", self.id), &())?;
            journal.set_setting(&format!("{STORED}{}", self.id), self)
        })
    }

    pub fn close(&self, journal: &Journal) -> Result<(), Problem> {
        journal.remove_setting(&format!("{OPEN}{}", self.id))
    }

    /// Changes it as it is stored, since the agent and the requester both write it.
    pub fn update(&mut self, journal: &Journal, change: impl FnOnce(&mut Self)) -> Result<(), Problem> {
        journal.transaction(|| {
            if let Some(stored) = Self::read(journal, &self.id)? {
                *self = stored;
            }
            change(self);
            journal.set_setting(&format!("{STORED}{}", self.id), self)
        })
    }

    /// Its timers, or else what its dates give.
    pub fn timers(&self) -> Timers {
        self.timers.clone().unwrap_or_else(|| {
            let left = |date| Duration::try_from(Timestamp::now().duration_until(date)).unwrap_or_default();
            // More than was ever granted: the date has been set back, by an amount that nobody knows.
            let good_for =
                Some(left(self.good_until)).filter(|left| *left <= self.origin.requester.lifetime());
            Timers {
                posted: Moment::now(),
                deadline: self.deadline.map(|deadline| Moment::after(left(deadline))),
                good_until: Moment::after(good_for.unwrap_or_default()),
            }
        })
    }

    /// Grants it another lifetime.
    pub fn renew(&mut self) {
        let lifetime = self.origin.requester.lifetime();
        self.timers = Some(Timers { good_until: Moment::after(lifetime), ..self.timers() });
        self.good_until = Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
    }

    /// The actions of its task that are queued or running, oldest first.
    pub fn unfinished_actions(
        &self,
        workspace: &Workspace,
        journal: &Journal,
    ) -> Result<Vec<Record>, Problem> {
        let mut records = Vec::new();
        for robot in workspace.robots() {
            records.extend(journal.unfinished_actions(&robot.id)?);
        }
        records.retain(|record| record.action.terms.task.as_ref() == Some(&self.id));
        Ok(records)
    }

    /// The first reason stays, whatever comes later.
    pub fn cancel(&mut self, journal: &Journal, why: CancelReason) -> Result<(), Problem> {
        match self.cancel_reason {
            Some(_) => Ok(()),
            None => {
                self.update(journal, |request| request.cancel_reason = request.cancel_reason.or(Some(why)))
            }
        }
    }

    /// Why it must move nothing any more.
    pub fn end_reason(&self, workspace: &Workspace) -> Option<CancelReason> {
        let is_requester_gone = || !Lease::is_held(&self.origin.requester.lease_file(workspace));
        self.stored_end_reason().or_else(|| is_requester_gone().then_some(CancelReason::Abandonment))
    }

    fn stored_end_reason(&self) -> Option<CancelReason> {
        let Timers { deadline, good_until, .. } = self.timers();
        let is_late = deadline.is_some_and(|deadline| deadline.remaining().is_zero());
        self.cancel_reason
            .or(is_late.then_some(CancelReason::Deadline))
            .or(good_until.remaining().is_zero().then_some(CancelReason::Abandonment))
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use serde_json::json;

    use super::*;

    /// One with no timers, taken `ago_s` seconds ago by the date and due 60 s after that.
    fn dated(ago_s: i64) -> TaskRequest {
        let after = |seconds| Timestamp::now() + SignedDuration::from_secs(seconds - ago_s);
        let stored = json!({
            "id": "a", "origin": Origin::default(), "instruction": "", "has_goals": false, "told_remark": 0,
            "is_end_told": false, "created": after(0), "deadline": after(60), "good_until": after(120),
        });
        serde_json::from_value(stored).unwrap()
    }

    #[test]
    fn the_date_has_no_say_beside_the_timers() {
        let end_reason = |ago_s, deadline_s, good_s| {
            let [deadline, good_until] =
                [deadline_s, good_s].map(|seconds| Moment::after(Duration::from_secs(seconds)));
            let timers = Some(Timers { posted: Moment::now(), deadline: Some(deadline), good_until });
            TaskRequest { timers, ..dated(ago_s) }.stored_end_reason()
        };
        assert_eq!(end_reason(-3600, 0, 100), Some(CancelReason::Deadline));
        assert_eq!(end_reason(-3600, 100, 0), Some(CancelReason::Abandonment));
        assert_eq!(end_reason(3600, 100, 100), None);
    }

    #[test]
    fn one_with_only_dates_keeps_them_and_gains_nothing_from_a_date_set_back() {
        let lapses = [10, 70, -3600].map(|ago_s| dated(ago_s).stored_end_reason());
        assert_eq!(lapses, [None, Some(CancelReason::Deadline), Some(CancelReason::Abandonment)]);
        let mut renewed = dated(10);
        renewed.renew();
        assert!((1..=50).contains(&renewed.timers.unwrap().deadline.unwrap().remaining().as_secs()));
    }
}
