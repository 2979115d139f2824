//! SESSIONS.md: the agent's tasks and its inbox, and the sessions that the watchdog's supervisor runs.

mod additions;
mod entry;
mod format;
mod registry;
mod schedule;
mod spec;
mod stops;

use std::collections::HashSet;
use std::path::Path;

pub use self::additions::write_goals;
pub use self::entry::{Conclusion, Entry, Stage};
use self::format::FORMAT;
pub use self::registry::{Claim, append, close_unclaimed, retire};
pub use self::registry::{cancel, publish, set_priority, with_task};
pub use self::schedule::{Owner, Schedule};
pub use self::spec::{Expectation, Spec, Step};
pub use self::stops::stops_in_unclear;
use super::targets::AGENT_SKILL;
use crate::Problem;
use crate::goal::Goal;
use crate::task::Priority;
use crate::text::yaml::{Content, Node, YamlFile};
use crate::text::{self, excerpt};

pub fn template() -> String {
    format!("{}\n\n```yaml\nversion: {}\nsessions: []\n```\n", FORMAT.heading, FORMAT.version)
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

    /// Somebody has asked for it to end, or may have meant to.
    pub fn is_withdrawn(&self) -> bool {
        matches!(Stage::from_word(&self.status), Stage::Cancelling | Stage::Cancelled | Stage::Held)
    }

    pub fn is_over(&self) -> bool {
        Stage::from_word(&self.status).is_final()
    }

    fn parse(entry: &Node) -> Result<Self, Problem> {
        if !matches!(entry.content, Content::Map(_)) {
            return Err(entry.problem("each session must be a mapping of keys to values"));
        }
        let given = |key: &str| entry.get(key).filter(|value| !value.is_null());
        let text = |key: &str| {
            let not_text =
                |value: &Node| value.problem(format!("`{key}` must be text")).remedy("put it in quotes");
            given(key).map(|value| value.text().map(str::trim).ok_or_else(|| not_text(value))).transpose()
        };
        let required =
            |key: &str| text(key)?.ok_or_else(|| entry.problem(format!("a session has no `{key}`")));
        let skill = required("skillruntime_ref").or_else(|missing| text("skill_ref")?.ok_or(missing))?;
        let status = text("status")?.filter(|word| !word.is_empty()).unwrap_or("pending");
        let priority = text("priority")?.map_or(Ok(Priority::Normal), str::parse);
        let bad_goals =
            |problem: Problem| Problem { cause: format!("bad `goals`: {}", problem.cause), ..problem };
        let goals = additions::find(entry, "goals").map(Node::typed).transpose().map_err(bad_goals)?;
        Ok(Self {
            id: required("session_id")?.to_owned(),
            description: required("task_description")?.to_owned(),
            skill: crate::text::bare(skill).to_owned(),
            status: match Stage::from_word(status) {
                Stage::Held => status.to_lowercase(),
                stage => stage.to_string(),
            },
            priority: priority.map_err(|cause| given("priority").unwrap_or(entry).problem(cause))?,
            goals: goals.unwrap_or_default(),
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<Session>, Problem> {
    parse(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
}

pub fn parse(text: &str) -> Result<Vec<Session>, Problem> {
    Ok(entries(text)?.into_iter().map(|entry| entry.session).collect())
}

/// The entries of a file, in its order.
pub fn read_entries(path: &Path) -> Result<Vec<Entry>, Problem> {
    entries(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
}

/// The entries of a text, in its order.
pub fn entries(text: &str) -> Result<Vec<Entry>, Problem> {
    entries_of(&open(text)?)
}

/// The entries, and a warning for all that will not run although it may be meant to.
pub fn read_with_warnings(path: &Path) -> Result<(Vec<Entry>, Vec<Problem>), Problem> {
    let read = open(&text::read(path)?.unwrap_or_default()).and_then(|file| with_warnings(&file));
    let (entries, warnings) = read.map_err(|problem| problem.in_file(path))?;
    Ok((
        entries,
        warnings.into_iter().take(super::MAX_WARNINGS).map(|warning| warning.in_file(path)).collect(),
    ))
}

/// Whether somebody has asked for a session to end. That counts in a file that cannot be read, too.
pub fn is_withdrawn(path: &Path, id: &str) -> bool {
    let text = text::read(path).ok().flatten().unwrap_or_default();
    parse(&text).map_or_else(
        |_| format::is_cancelled_in_unclear(&text, id),
        |sessions| sessions.iter().any(|session| session.id == id && session.is_withdrawn()),
    )
}

/// Reads each waiting session's details too.
pub fn check(text: &str) -> Result<(Vec<Entry>, Vec<Problem>), Problem> {
    let file = open(text)?;
    let (entries, warnings) = with_warnings(&file)?;
    let mut open = entries.iter().zip(file.nodes()).filter(|(entry, _)| !entry.stage.is_final());
    open.try_for_each(|(_, written)| Spec::parse(written).map(drop))?;
    Ok((entries, warnings))
}

fn with_warnings(file: &YamlFile) -> Result<(Vec<Entry>, Vec<Problem>), Problem> {
    let entries = entries_of(file)?;
    let warnings =
        entries.iter().filter_map(|entry| entry.doubt.as_deref()).chain(&file.warnings).cloned().collect();
    Ok((entries, warnings))
}

fn entries_of(file: &YamlFile) -> Result<Vec<Entry>, Problem> {
    let mut ids = HashSet::new();
    let entries = file.nodes().iter().zip(file.entries()).map(|(node, written)| {
        let session = Session::parse(node)?;
        if !ids.insert(session.id.clone()) {
            return Err(node.problem(format!("duplicate session id `{}`", excerpt(&session.id))));
        }
        let doubt = format::doubt(&session, node, written);
        Ok(Entry::new(session, written, node.line, doubt))
    });
    entries.collect()
}

fn open(text: &str) -> Result<YamlFile, Problem> {
    YamlFile::parse(text, &FORMAT)
}
