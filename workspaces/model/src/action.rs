//! An action as it is asked for, and how it ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::json;

/// An action's parameters as written. The gate turns them into a typed `Command`.
pub type Parameters = Map<String, Value>;

/// What an action really did, in named amounts such as `dosed_ml`; an interrupted one reports its part.
pub type Effect = BTreeMap<String, f64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub id: String,
    pub action_type: String,
    pub parameters: Parameters,
    #[serde(flatten)]
    pub terms: Terms,
}

/// Optional conditions and provenance, written beside an action's own fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The stop epoch in which this was decided. In any later one it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u64>,
    /// An earlier action of the same robot that must have completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// How long this may wait for its turn, on the driver's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
}

impl Action {
    /// Whether two entries with one id ask for the same thing. `1` and `1.0` are the same number.
    pub fn asks_the_same(&self, other: &Self) -> bool {
        self.action_type == other.action_type && same_members(&self.parameters, &other.parameters)
    }
}

fn same_members(a: &Parameters, b: &Parameters) -> bool {
    a.len() == b.len()
        && a.iter().all(|(key, value)| b.get(key).is_some_and(|other| same_value(value, other)))
}

fn same_value(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Object(a), Value::Object(b)) => same_members(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a, b))
        }
        _ => a == b,
    }
}

/// An action in a few words, such as `dispense source=naoh target=tube volume_ml=0.7`.
pub fn summary(action_type: &str, parameters: &Parameters) -> String {
    let shown = parameters.iter().filter(|(name, _)| *name != "robot_id");
    shown.fold(action_type.to_owned(), |text, (name, value)| match value {
        Value::String(word) => format!("{text} {name}={word}"),
        other => format!("{text} {name}={}", json::inline(other)),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Running,
    Completed,
    /// It was refused, or the driver could not do it.
    Failed,
    Cancelled,
    /// It was claimed, and a crash or a silent driver hid how far it got.
    Unknown,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Running, Self::Completed, Self::Failed, Self::Cancelled, Self::Unknown];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
        }
    }

    pub fn from_word(word: &str) -> Option<Self> {
        let word = word.trim().to_lowercase().replace("canceled", "cancelled");
        Self::ALL.into_iter().find(|status| status.as_str() == word)
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

/// How a command ended. `Completed` says that the motion is over, not that it served its purpose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredOutcome")]
pub struct Outcome {
    pub status: Status,
    /// For people and models to read. Code goes by `status` and `cause`.
    pub result: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// Why an action did not complete, where that changes what is done next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It was turned down before anything moved.
    Refused,
    /// It was turned down because it did harm in rehearsal.
    Harmful,
    /// Its caller's time ran out.
    Deadline,
    /// The robot's server could not be reached.
    NoLink,
    /// The link to it broke, or it broke the protocol.
    BrokenLink,
    /// What it held has left the gripper.
    Slipped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Canceller {
    Deadline,
    /// Words that follow "by", such as `the operator`.
    By(String),
}

const REFUSED: &str = "Refused: ";
const FAILED: &str = "Failed: ";

#[derive(Deserialize)]
struct StoredOutcome {
    status: Status,
    result: String,
    #[serde(default)]
    effect: Effect,
    cause: Option<Cause>,
}

/// Release 0.1.0 stored no cause, and had it only in these words.
impl From<StoredOutcome> for Outcome {
    fn from(StoredOutcome { status, result, effect, cause }: StoredOutcome) -> Self {
        let cause = cause.or_else(|| match status {
            Status::Failed if result.starts_with("Refused: in rehearsal") => Some(Cause::Harmful),
            Status::Failed if result.starts_with("Refused") => Some(Cause::Refused),
            Status::Cancelled if result.contains("by its deadline") => Some(Cause::Deadline),
            _ => None,
        });
        Self { status, result, effect, cause }
    }
}

impl Canceller {
    /// Of an action that had not begun.
    pub fn cancelled(&self) -> Outcome {
        self.outcome("Cancelled")
    }

    /// Of one that had.
    pub fn interrupted(&self) -> Outcome {
        self.outcome("Interrupted")
    }

    fn outcome(&self, verb: &str) -> Outcome {
        match self {
            Self::Deadline => Outcome::cancelled(format!("{verb} by its deadline")).because(Cause::Deadline),
            Self::By(whom) => Outcome::cancelled(format!("{verb} by {whom}")),
        }
    }
}

impl<T: Into<String>> From<T> for Canceller {
    fn from(whom: T) -> Self {
        Self::By(whom.into())
    }
}

impl Outcome {
    pub fn new(status: Status, result: impl Into<String>) -> Self {
        Self { status, result: result.into(), effect: Effect::new(), cause: None }
    }

    pub fn completed(result: impl Into<String>) -> Self {
        Self::new(Status::Completed, result)
    }

    pub fn failed(result: impl Into<String>) -> Self {
        Self::new(Status::Failed, result)
    }

    pub fn cancelled(result: impl Into<String>) -> Self {
        Self::new(Status::Cancelled, result)
    }

    /// It was not started, for this reason.
    pub fn refused(why: impl std::fmt::Display) -> Self {
        Self::failed(format!("{REFUSED}{why}")).because(Cause::Refused)
    }

    #[must_use]
    pub fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Some(Cause::Refused | Cause::Harmful))
    }

    /// Its result for use within a sentence, without a heading that only repeats the status.
    pub fn reason(&self) -> &str {
        [REFUSED, FAILED].iter().find_map(|heading| self.result.strip_prefix(heading)).unwrap_or(&self.result)
    }
}

/// An action as the journal knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub robot: String,
    pub action: Action,
    pub outcome: Outcome,
    /// Whether it was handed to the driver, so that it may have moved something.
    pub was_claimed: bool,
    pub seen_tick: u64,
    pub started_tick: Option<u64>,
    pub ended_tick: Option<u64>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_outcome_stored_without_a_cause_gets_the_one_that_its_words_gave() {
        for (status, result, cause) in [
            ("failed", "Refused: the e-stop is latched", Some(Cause::Refused)),
            ("failed", "Refused by the critic: arm has no free hand", Some(Cause::Refused)),
            ("failed", "Refused: in rehearsal it topples cup at (0, 0, 1) m", Some(Cause::Harmful)),
            ("failed", "Failed: the server says: Refused", None),
            ("cancelled", "Interrupted by its deadline", Some(Cause::Deadline)),
            ("cancelled", "Cancelled by the operator", None),
            ("completed", "Refused nothing", None),
        ] {
            let outcome: Outcome =
                serde_json::from_value(json!({"status": status, "result": result})).unwrap();
            assert_eq!((outcome.cause, outcome.result.as_str()), (cause, result));
        }
    }

    #[test]
    fn a_stored_cause_does_not_depend_on_the_words() {
        let outcome = Outcome { result: "太迟了".into(), ..Canceller::Deadline.interrupted() };
        assert_eq!(serde_json::from_value::<Outcome>(json!(outcome)).unwrap().cause, Some(Cause::Deadline));
    }
}
