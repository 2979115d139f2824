//! A task that came from afar: who asked, where the answer goes, and for how long the wish holds.

use jiff::Timestamp;
use phy_workspaces::Problem;
use phy_workspaces::journal::Journal;
use serde::{Deserialize, Serialize};

use crate::chat::Address;

/// The names of the journal's settings begin with these.
const ERRAND: &str = "errand/";
const OPEN: &str = "open errand/";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Errand {
    /// Its task's.
    pub id: String,
    pub origin: Origin,
    pub instruction: String,
    /// It came with goals, and not as words.
    pub has_goals: bool,
    pub created: Timestamp,
    pub deadline: Option<Timestamp>,
    /// The process that waits for it keeps putting this off.
    pub good_until: Timestamp,
    pub withdrawal: Option<Withdrawal>,
    /// Where its part of the transcript begins and ends.
    pub first_remark: Option<u64>,
    pub last_remark: Option<u64>,
    /// Its chat has been told the transcript up to here.
    pub told_remark: u64,
    pub is_end_told: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub door: Door,
    pub chat: Option<Address>,
    /// The model's memory of earlier tasks, if that is not the main one.
    pub conversation: Option<String>,
    pub is_for_planner: bool,
    /// The only robot that it may use.
    pub robot: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Door {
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
pub(crate) enum Withdrawal {
    Cancel,
    /// The Tool API's way to end a Session.
    Stop,
    Deadline,
    EStop,
    Abandonment,
}

impl Withdrawal {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Cancel | Self::Stop => "it was called off",
            Self::Deadline => "its deadline passed",
            Self::EStop => "the e-stop was pressed",
            Self::Abandonment => "the program that took it was away for too long",
        }
    }
}

impl Errand {
    pub fn read(journal: &Journal, id: &str) -> Result<Option<Self>, Problem> {
        journal.setting(&format!("{ERRAND}{id}"))
    }

    /// Those that somebody must still look after, oldest first.
    pub fn open(journal: &Journal) -> Result<Vec<Self>, Problem> {
        let ids = journal.settings_under::<()>(OPEN)?;
        let mut open: Vec<Self> = ids
            .iter()
            .filter_map(|(id, ())| Self::read(journal, id).transpose())
            .collect::<Result<_, _>>()?;
        open.sort_by_key(|errand| errand.created);
        Ok(open)
    }

    pub fn add(&self, journal: &Journal) -> Result<(), Problem> {
        journal.transaction(|| {
            journal.set_setting(&format!("{OPEN}{}", self.id), &())?;
            journal.set_setting(&format!("{ERRAND}{}", self.id), self)
        })
    }

    pub fn close(&self, journal: &Journal) -> Result<(), Problem> {
        journal.remove_setting(&format!("{OPEN}{}", self.id))
    }

    /// Changes it as it is stored, since the agent and the door both write it.
    pub fn update(&mut self, journal: &Journal, change: impl FnOnce(&mut Self)) -> Result<(), Problem> {
        journal.transaction(|| {
            if let Some(stored) = Self::read(journal, &self.id)? {
                *self = stored;
            }
            change(self);
            journal.set_setting(&format!("{ERRAND}{}", self.id), self)
        })
    }

    /// Why it must move nothing any more.
    pub fn lapse(&self) -> Option<Withdrawal> {
        let now = Timestamp::now();
        let is_late = self.deadline.is_some_and(|deadline| deadline <= now);
        self.withdrawal
            .or(is_late.then_some(Withdrawal::Deadline))
            .or((self.good_until < now).then_some(Withdrawal::Abandonment))
    }
}
