//! SESSIONS.md: the agent's tasks and its inbox, and the sessions that the watchdog's supervisor runs.

mod entry;
mod registry;
mod schedule;
mod spec;

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

#[doc(hidden)]
pub use self::entry::{Conclusion, Entry, Stage};
#[doc(hidden)]
pub use self::registry::{Claim, append, close_unclaimed, retire};
pub use self::registry::{cancel, publish, set_priority, with_task};
#[doc(hidden)]
pub use self::schedule::{Owner, Schedule};
#[doc(hidden)]
pub use self::spec::{Expectation, Spec, Step};
use super::targets::AGENT_SKILL;
use crate::Problem;
use crate::goal::Goal;
use crate::task::Priority;
use crate::text::yaml::{self, YamlFile};
use crate::text::{self, excerpt};

const VERSION: &str = "runtime_sessions_v1";
const HEADING: &str = "# Runtime Sessions";

pub fn template() -> String {
    format!("{HEADING}\n\n```yaml\nversion: {VERSION}\nsessions: []\n```\n")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: String,
    pub description: String,
    /// The skill runtime's id, without its scheme.
    pub skill: String,
    pub status: String,
    pub priority: Priority,
    /// Our addition: goals for the agent, which then need not read the description.
    pub goals: Vec<Goal>,
}

impl Session {
    pub fn is_for_agent(&self) -> bool {
        self.skill == AGENT_SKILL
    }

    /// Somebody has asked for it to end.
    pub fn is_withdrawn(&self) -> bool {
        ["cancelling", "cancelled"].contains(&self.status.as_str())
    }

    pub fn is_over(&self) -> bool {
        Stage::from_word(&self.status).is_final()
    }

    fn parse(entry: &Value) -> Result<Self, String> {
        let text = |key: &str| match &entry[key] {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()),
            other => Some(other.to_string()),
        };
        let required = |key: &str| text(key).ok_or_else(|| format!("a session has no `{key}`"));
        let skill = required("skillruntime_ref").or_else(|missing| text("skill_ref").ok_or(missing))?;
        Ok(Self {
            id: required("session_id")?,
            description: required("task_description")?,
            skill: skill.rsplit("://").next().unwrap_or_default().to_owned(),
            status: text("status").map_or("pending".to_owned(), |status| status.to_lowercase()),
            priority: text("priority").map_or(Ok(Priority::Normal), |word| word.parse())?,
            goals: Option::deserialize(&entry["goals"])
                .map_err(|e| format!("bad `goals`: {e}"))?
                .unwrap_or_default(),
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<Session>, Problem> {
    parse(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
}

pub fn parse(text: &str) -> Result<Vec<Session>, Problem> {
    Ok(entries(text)?.into_iter().map(|entry| entry.session).collect())
}

#[doc(hidden)]
pub fn read_entries(path: &Path) -> Result<Vec<Entry>, Problem> {
    entries(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
}

#[doc(hidden)]
pub fn entries(text: &str) -> Result<Vec<Entry>, Problem> {
    entries_of(text, &open(text)?)
}

/// Reads each waiting session's details too, and returns the number of all.
#[doc(hidden)]
pub fn check(text: &str) -> Result<usize, Problem> {
    let file = open(text)?;
    let entries = entries_of(text, &file)?;
    for (entry, written) in
        entries.iter().zip(file.list("sessions")?).filter(|(entry, _)| !entry.stage.is_final())
    {
        Spec::parse(written).map_err(|cause| Problem::new(cause).at_line(entry.line))?;
    }
    Ok(entries.len())
}

fn entries_of(text: &str, file: &YamlFile) -> Result<Vec<Entry>, Problem> {
    let first_line = file.first_line.unwrap_or(1);
    let (lines, mut ids) = (yaml::entry_lines(text, first_line), HashSet::new());
    let entries = file.list("sessions")?.iter().enumerate().map(|(index, written)| {
        let line = lines.get(index).copied().unwrap_or(first_line);
        let session = Session::parse(written).and_then(|session| match ids.insert(session.id.clone()) {
            true => Ok(session),
            false => Err(format!("duplicate session id `{}`", excerpt(&session.id))),
        });
        session
            .map(|session| Entry::new(session, written, line))
            .map_err(|cause| Problem::new(cause).at_line(line))
    });
    entries.collect()
}

fn open(text: &str) -> Result<YamlFile, Problem> {
    let file = YamlFile::parse(text, HEADING, Some(VERSION))?;
    match text.find("session_id:") {
        Some(offset) if file.first_line.is_none() => Err(Problem::new("a session outside any yaml block")
            .at_line(text::line_at(text, offset))
            .remedy("put a line of ```yaml above the data and a line of ``` below it")),
        _ => Ok(file),
    }
}
