//! SESSIONS.md. Each of the agent's tasks is an entry here, and a new entry for the agent is its inbox.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::targets::{AGENT_SKILL, TARGET};
use crate::goal::Goal;
use crate::task::{Priority, Task, TaskState};
use crate::text::yaml::YamlFile;
use crate::text::{self, excerpt};
use crate::{Problem, store, time};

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
        ["succeeded", "failed", "timed_out", "cancelled", "rejected", "replanned"]
            .contains(&self.status.as_str())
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
    let file = open(text)?;
    let mut ids = HashSet::new();
    let entries = file.list("sessions")?.iter().enumerate().map(|(index, entry)| {
        let session = Session::parse(entry).and_then(|session| match ids.insert(session.id.clone()) {
            true => Ok(session),
            false => Err(format!("duplicate session id `{}`", excerpt(&session.id))),
        });
        session.map_err(|cause| {
            Problem::new(cause).at_line(entry_line(text, file.first_line.unwrap_or(1), index))
        })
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

/// The line of the dash that begins an entry of the block's first list.
fn entry_line(text: &str, first_line: usize, index: usize) -> usize {
    let lines = text.lines().zip(1..).skip(first_line - 1);
    let mut dashes = lines
        .filter_map(|(line, number)| {
            Some((line.find('-').filter(|&at| line[..at].trim().is_empty())?, number))
        })
        .peekable();
    let indent = dashes.peek().map(|(indent, _)| *indent);
    dashes.filter(|(at, _)| Some(*at) == indent).nth(index).map_or(first_line, |(_, number)| number)
}

/// Adds the task's entry, or brings its status and result up to date.
pub fn publish(path: &Path, task: &Task) -> Result<(), Problem> {
    store::update(path, |text| with_task(text, task))
}

/// What `publish` makes of the file's text.
pub fn with_task(text: &str, task: &Task) -> Result<String, Problem> {
    let sessions = parse(text)?;
    let place = sessions.iter().position(|session| session.id == task.id);
    let mut file = open(text)?;
    if place.is_none() {
        let mut entry = json!({
            "session_id": task.id,
            "task_description": task.instruction,
            "target_ref": format!("target://{TARGET}"),
            "skillruntime_ref": format!("skillruntime://{AGENT_SKILL}"),
            "priority": task.priority,
            "status": task.state.as_str(),
            "created_at": time::precise_stamp(),
        });
        if task.state == TaskState::Pending && !task.goals.is_empty() {
            entry["goals"] = json!(task.goals);
        }
        file.push("sessions", entry);
    }
    let is_withdrawn = place.is_some_and(|place| sessions[place].is_withdrawn());
    entry(&mut file, place.unwrap_or(sessions.len()))
        .into_iter()
        .for_each(|entry| show(entry, task, is_withdrawn));
    Ok(file.render())
}

pub fn set_priority(path: &Path, id: &str, priority: Priority) -> Result<(), Problem> {
    change(path, id, |_, entry| entry["priority"] = priority.as_str().into())
}

/// A session that has begun becomes `cancelling`, until whoever runs it has ended it.
pub fn cancel(path: &Path, id: &str) -> Result<(), Problem> {
    change(path, id, |session, entry| {
        entry["status"] = if session.status == "pending" { "cancelled" } else { "cancelling" }.into();
    })
}

fn change(path: &Path, id: &str, apply: impl FnOnce(&Session, &mut Value)) -> Result<(), Problem> {
    store::update(path, |text| {
        let (sessions, mut file) = (parse(text)?, open(text)?);
        let open_place = sessions.iter().position(|session| session.id == id && !session.is_over());
        let (place, entry) = open_place
            .and_then(|place| Some((place, entry(&mut file, place)?)))
            .ok_or_else(|| Problem::new(format!("the session `{}` is over", excerpt(id))))?;
        apply(&sessions[place], entry);
        entry["updated_at"] = time::precise_stamp().into();
        Ok(file.render())
    })
}

fn entry(file: &mut YamlFile, place: usize) -> Option<&mut Value> {
    file.body.get_mut("sessions")?.get_mut(place)
}

fn show(entry: &mut Value, task: &Task, is_withdrawn: bool) {
    let status = match task.state {
        _ if task.is_cancelled() => "cancelled",
        TaskState::Pending | TaskState::Running if is_withdrawn => "cancelling",
        state => state.as_str(),
    };
    entry["status"] = status.into();
    entry["updated_at"] = time::precise_stamp().into();
    entry["replan_attempt"] = task.revisions.into();
    if task.state.is_final() {
        let is_success = task.state == TaskState::Succeeded;
        entry["result"] = json!({"status": status, "success": is_success});
        if !is_success {
            entry["result"]["error_message"] = task.reason.as_str().into();
        }
    }
}
