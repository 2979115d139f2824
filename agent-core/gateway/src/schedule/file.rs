//! cron.json. People may edit it, so keys that we do not know stay, and so does prose around the data.

use std::collections::HashSet;

use jiff::Timestamp;
use phy_agent_core::chat::Address;
use phy_workspaces::Problem;
use phy_workspaces::text::json::Document;
use phy_workspaces::text::{excerpt, is_plain_id, keys};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::When;

const FORMAT: u64 = 1;
const EMPTY: &str = r#"{"format": 1, "jobs": []}"#;
pub(super) const MAX_JOBS: usize = 200;
const MAX_INSTRUCTION_CHARS: usize = 4000;
const KEYS: [&str; 14] = [
    "format",
    "jobs",
    "id",
    "instruction",
    "at",
    "every",
    "cron",
    "zone",
    "tz",
    "timezone",
    "chat",
    "enabled",
    "since",
    "after",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub id: String,
    pub instruction: String,
    #[serde(flatten)]
    pub when: When,
    /// Who is told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// When it was first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// Every run up to this moment has been dealt with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Timestamp>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

impl Job {
    pub(super) fn check(&self) -> Result<(), String> {
        if !is_plain_id(&self.id) {
            return Err("a job's `id` has up to 64 letters, digits, `_`, `-` and `.`".to_owned());
        }
        if !(1..=MAX_INSTRUCTION_CHARS).contains(&self.instruction.trim().chars().count()) {
            return Err(format!("an instruction has 1 to {MAX_INSTRUCTION_CHARS} characters"));
        }
        self.when.rule().map(drop)
    }
}

pub(super) struct File {
    document: Document,
    top: Map<String, Value>,
    pub jobs: Vec<Job>,
}

/// A job whose `enabled` is mistyped would run when it is not meant to.
fn with_our_keys(value: &Value) -> Result<Map<String, Value>, Problem> {
    let mut map = value.as_object().cloned().ok_or_else(|| Problem::new("a job is an object"))?;
    keys::respell(&mut map, &KEYS)?;
    let negated = map.contains_key("disabled").then_some(("disabled", "enabled"));
    let slip = keys::find_slip(&map, &KEYS).or(negated).map(|(key, meant)| keys::mistaken(key, meant));
    slip.map_or(Ok(map), Err)
}

impl File {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let document = Document::parse(if text.trim().is_empty() { EMPTY } else { text })?;
        let top = with_our_keys(document.value()).unwrap_or_default();
        let (Some(FORMAT), Some(Value::Array(written))) =
            (top.get("format").and_then(Value::as_u64), top.get("jobs"))
        else {
            return Err(
                Problem::new(format!("this phy-console reads a schedule of the form {EMPTY}")).at_line(1)
            );
        };
        let (lines, mut ids) = (document.item_lines("jobs"), HashSet::new());
        let read = |(place, written): (usize, &Value)| {
            let fields = with_our_keys(written).map_err(|problem| problem.to_string())?;
            let job = Job::deserialize(Value::Object(fields))
                .map_err(|error| format!("bad job: {}", excerpt(&error.to_string())))?;
            match job.check()? {
                () if place >= MAX_JOBS => Err(format!("there are more than {MAX_JOBS} jobs")),
                () if !ids.insert(job.id.clone()) => Err(format!("duplicate id `{}`", job.id)),
                () => Ok(job),
            }
        };
        let jobs = written.iter().enumerate().map(read).enumerate().map(
            |(place, job): (usize, Result<Job, String>)| {
                job.map_err(|cause| Problem::new(cause).at_line(lines.get(place).copied().unwrap_or(1)))
            },
        );
        Ok(Self { jobs: jobs.collect::<Result<_, _>>()?, document, top })
    }

    pub fn render(mut self) -> String {
        self.top.insert("jobs".to_owned(), serde_json::json!(self.jobs));
        self.document.with(&self.top)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_is_switched_off_by_a_mistyped_key_is_refused() {
        let read = |more: &str| {
            let job = format!(r#"{{"id": "a", "instruction": "x", "every": "1h", {more}}}"#);
            File::parse(&format!("{{\"format\": 1, \"jobs\": [\n{job}]}}")).map(|file| file.jobs[0].enabled)
        };
        assert_eq!(read(r#""Enabled": false, "note": 1"#), Ok(Some(false)));
        for more in [r#""enabeld": false"#, r#""disabled": true"#, r#""enabled": true, "Enabled": false"#] {
            assert!(
                read(more)
                    .is_err_and(|problem| problem.line == Some(2) && problem.cause.contains("`enabled`")),
                "{more}"
            );
        }
    }
}
