//! The story of a run as typed entries on the driver's clock. Any prefix of it gives the state at that moment.
//!
//! It is for people: it names injected faults, so no agent reads it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::action::{Outcome, summary};
use crate::control::{Input, Request, Steer};
use crate::files::lessons::Standing;
use crate::task::{Priority, Step, Task, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Dated {
    /// Its place in the chronicle, from 1.
    pub number: u64,
    /// Never less than that of the entry before.
    pub seconds: f64,
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entry {
    Task {
        task: Task,
    },
    /// A search only looks for something, and the goals are planned for after it.
    Plan {
        task: String,
        revision: u32,
        reason: String,
        is_search: bool,
        steps: Vec<Step>,
    },
    /// How a step of the plan with this number stands. `review` is what the critic found.
    Step {
        plan: u64,
        index: usize,
        id: Option<String>,
        review: Option<String>,
        outcome: Outcome,
    },
    Verdict {
        task: String,
        verdict: Verdict,
    },
    /// A lesson was added to LESSONS.md.
    Lesson,
    Input {
        input: Input,
    },
    Act {
        act: Act,
    },
}

/// Something that an operator did, other than an `Input`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Act {
    Request(Request),
    Steer(Steer),
    Instruct { session: String, text: String, priority: Priority },
    Prioritise { session: String, priority: Priority },
    CancelSession { session: String },
    Answer { question: String, text: String },
    AddLesson { text: String },
    MarkLesson { place: usize, summary: String, standing: Standing },
    OpenEditor { file: String },
    Fork { from: String },
}

impl fmt::Display for Act {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(Request::Submit { robot, action }) => {
                write!(f, "queued {} for {robot}", summary(&action.action_type, &action.parameters))
            }
            Self::Request(Request::Cancel { robot, id }) => write!(f, "cancelled {id} of {robot}"),
            Self::Request(Request::Speed { speed }) => write!(f, "set the speed to {speed}"),
            Self::Request(other) => write!(f, "sent {other:?}"),
            Self::Steer(steer) => describe(steer, f),
            Self::Instruct { session, text, .. } => write!(f, "added the session {session}: {text}"),
            Self::Prioritise { session, priority } => {
                write!(f, "gave {session} the priority {}", priority.as_str())
            }
            Self::CancelSession { session } => write!(f, "cancelled the session {session}"),
            Self::Answer { text, .. } => write!(f, "answered: {text}"),
            Self::AddLesson { text } => write!(f, "added a lesson: {text}"),
            Self::MarkLesson { summary, standing, .. } => {
                write!(f, "marked a lesson as {}: {summary}", standing.as_str())
            }
            Self::OpenEditor { file } => write!(f, "opened {file} in the editor"),
            Self::Fork { from } => write!(f, "forked this run from {from}"),
        }
    }
}

fn describe(steer: &Steer, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match steer {
        Steer::Telemetry => f.write_str("asked for telemetry"),
        Steer::Jog { robot, jog } => write!(f, "jogged {robot} {} {}", jog.axis, jog.direction()),
        Steer::EndJog { robot } => write!(f, "ended the jog of {robot}"),
        Steer::Reorder { robot, id, is_sooner } => {
            write!(f, "moved {id} of {robot} {}", if *is_sooner { "up" } else { "down" })
        }
        Steer::Approval { is_needed } => {
            write!(f, "turned approval {}", if *is_needed { "on" } else { "off" })
        }
        Steer::Approve { robot, id } => write!(f, "approved {id} of {robot}"),
        Steer::Reject { robot, id } => write!(f, "rejected {id} of {robot}"),
        Steer::Replace { robot, id, action } => {
            write!(f, "replaced {id} of {robot} with {}", summary(&action.action_type, &action.parameters))
        }
        Steer::Inject { injection } => write!(f, "injected, unknown to the robots: {injection}"),
        Steer::Tend { robot, tending } => write!(f, "{robot}: {tending}"),
        Steer::Tether { robot, action, source, .. } => {
            write!(f, "{source} queued {} for {robot}", summary(&action.action_type, &action.parameters))
        }
        Steer::Scene => f.write_str("asked for the scene"),
        Steer::Frame { robot } => write!(f, "asked for a frame of {robot}"),
        Steer::Watch { camera } => write!(f, "watched a camera of {}", camera.robot),
        Steer::Lead { robot, .. } => write!(f, "took the leader arm for {robot}"),
        Steer::EndLead => f.write_str("let go of the leader arm"),
        Steer::Rehearse => write!(f, "had each motion rehearsed"),
        Steer::RehearseParking { .. } => f.write_str("asked whether the arms can be parked"),
        Steer::ReducedSpeed { is_on } => write!(f, "chose {} speed", if *is_on { "reduced" } else { "full" }),
    }
}

impl Entry {
    /// The speaker and text of its line in the transcript. The agent speaks for itself.
    pub(crate) fn transcript_line(&self) -> Option<(&'static str, String)> {
        let text = match self {
            Self::Act { act } => return Some(("operator", act.to_string())),
            Self::Input { input: Input::Stop { source } } => format!("e-stop by {source}"),
            Self::Input { input: Input::Reset } => "the e-stop was reset".to_owned(),
            Self::Input { input: Input::TakeControl { name } } => format!("{name} took control"),
            Self::Input { input: Input::GiveBack } => "the agent has control again".to_owned(),
            _ => return None,
        };
        Some(("watchdog", text))
    }
}
