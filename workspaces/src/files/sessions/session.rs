//! One entry of SESSIONS.md.

use serde_json::Value;

use super::{Stage, additions, format};
use crate::Problem;
use crate::files::targets::{AGENT_SKILL, TARGET};
use crate::goal::Goal;
use crate::task::Priority;
use crate::text::bare;
use crate::text::yaml::{Content, Node};

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: String,
    pub description: String,
    /// The skill runtime's id, without its scheme.
    pub skill: String,
    pub target: String,
    pub stage: Stage,
    /// The word for `stage`, or the unknown one that holds it back.
    pub status: String,
    pub priority: Priority,
    /// Our addition: goals for the agent, which then need not read the description.
    pub goals: Vec<Goal>,
    /// Our addition: nobody wrote it by hand, so it may leave the file once the journal has its ending.
    pub is_transient: bool,
    pub depends_on: Vec<String>,
    /// In microseconds since 1970.
    pub created: Option<i64>,
    pub claimed_by: Option<String>,
    pub claim_token: Option<String>,
    /// Why it ended badly, with the code in front.
    pub error: Option<String>,
    pub line: usize,
    /// Why it is held back.
    pub doubt: Option<Box<Problem>>,
}

impl Session {
    pub fn is_for_agent(&self) -> bool {
        self.skill == AGENT_SKILL
    }

    /// Somebody has asked for it to end, or may have meant to.
    pub fn is_withdrawn(&self) -> bool {
        matches!(self.stage, Stage::Cancelling | Stage::Cancelled | Stage::Held)
    }

    /// Whether a phy-console has claimed it, and not some other program.
    pub fn has_our_claim(&self) -> bool {
        self.claimed_by.as_ref().is_some_and(|by| by.starts_with(super::Claim::CLAIMANT))
    }

    pub fn is_over(&self) -> bool {
        self.stage.is_final()
    }

    /// Without what depends on its line, for comparing it across edits of the file.
    #[must_use]
    pub fn unplaced(&self) -> Self {
        Self { line: 0, doubt: None, ..self.clone() }
    }

    /// `written` is the same entry as plain data.
    pub(super) fn parse(entry: &Node, written: &Value) -> Result<Self, Problem> {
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
        let needs = &written["depends_on"];
        let needs = needs.as_array().map_or(std::slice::from_ref(needs), Vec::as_slice);
        let error: Vec<String> = ["error_code", "error_message"]
            .iter()
            .filter_map(|key| as_text(&written["result"][key]))
            .collect();
        let stage = Stage::from_word(status);
        let mut session = Self {
            id: required("session_id")?.to_owned(),
            description: required("task_description")?.to_owned(),
            skill: bare(skill).to_owned(),
            target: as_text(&written["target_ref"])
                .map_or(TARGET.to_owned(), |target| bare(&target).to_owned()),
            stage,
            status: if stage == Stage::Held { status.to_lowercase() } else { stage.to_string() },
            priority: priority.map_err(|cause| given("priority").unwrap_or(entry).problem(cause))?,
            goals: goals.unwrap_or_default(),
            is_transient: additions::find(entry, additions::TRANSIENT).is_some(),
            depends_on: needs.iter().filter_map(as_text).collect(),
            created: as_text(&written["created_at"]).and_then(|stamp| crate::time::microseconds(&stamp)),
            claimed_by: as_text(&written["claimed_by"]),
            claim_token: as_text(&written["claim_token"]),
            error: (!error.is_empty()).then(|| error.join(": ")),
            line: entry.line,
            doubt: None,
        };
        session.doubt = format::doubt(&session.id, &session.status, entry, written).map(Box::new);
        if session.doubt.is_some() && stage != Stage::Held {
            (session.stage, session.status) = (Stage::Held, Stage::Held.to_string());
        }
        Ok(session)
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()),
        other => Some(other.to_string()),
    }
}
