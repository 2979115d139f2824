//! Answers that come later, and the faults that end a session.

use std::sync::mpsc::{Receiver, sync_channel};

use phy_model::action::{Cause, Outcome, Status};

use crate::state::DriverFault;

/// An answer that somebody waits for. Dropping it says that the work was broken off.
pub struct Promise<T>(Box<dyn FnOnce(Result<T, Fault>) + Send + Sync>);

impl<T: Send + 'static> Promise<T> {
    pub fn channel() -> (Self, Receiver<Result<T, Fault>>) {
        let (sender, answer) = sync_channel(1);
        (Self(Box::new(move |answer| drop(sender.try_send(answer)))), answer)
    }

    /// The same promise, whose answer is changed on its way.
    #[must_use]
    pub fn amended(self, change: impl FnOnce(T) -> T + Send + Sync + 'static) -> Self {
        Self(Box::new(move |answer| self.settle(answer.map(change))))
    }

    pub fn keep(self, value: T) {
        self.settle(Ok(value));
    }

    pub fn fail(self, fault: DriverFault) {
        self.settle(Err(Fault::new(Code::TargetStep, fault)));
    }

    pub fn settle(self, answer: Result<T, Fault>) {
        (self.0)(answer);
    }
}

/// Why a session cannot go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
    /// What a refused action would have broken.
    pub limit: Option<Limit>,
}

/// The kinds of check that a stream's rows pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Its rows are too many, of the wrong width, or no numbers.
    Shape,
    Range,
    /// It goes too far at once.
    Step,
    Reach,
    Workspace,
    Collision,
    Force,
}

impl Limit {
    pub fn refusal(self, why: impl ToString) -> Fault {
        Fault { limit: Some(self), ..Fault::new(Code::ActionRefused, why) }
    }
}

impl Fault {
    /// Much of what goes in here is a server's text, so it is kept short.
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string().chars().take(800).collect(), limit: None }
    }

    /// The end of an action that this cut short. `status` says whether what it did is known.
    pub fn outcome(&self, status: Status) -> Outcome {
        let heading = if status == Status::Unknown { "Outcome unknown" } else { "Failed" };
        let cause = LINK_FAULTS.into_iter().find(|(_, code)| *code == self.code).map(|(cause, _)| cause);
        Outcome { cause, ..Outcome::new(status, format!("{heading}: {self}")) }
    }

    /// Why an action did not complete: for its link if that was the cause, and otherwise with `code`.
    pub fn of(outcome: &Outcome, code: Code) -> Self {
        match LINK_FAULTS.into_iter().find(|(cause, _)| Some(*cause) == outcome.cause) {
            Some((_, code)) => Self::new(code, outcome.result.replacen(&format!("{code}: "), "", 1)),
            None => Self::new(code, &outcome.result),
        }
    }
}

const LINK_FAULTS: [(Cause, Code); 2] =
    [(Cause::NoLink, Code::TargetConnection), (Cause::BrokenLink, Code::TargetProtocol)];

impl From<phy_model::Problem> for Fault {
    fn from(problem: phy_model::Problem) -> Self {
        Self::new(Code::RuntimeError, problem)
    }
}

/// `result.error_code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    SchemaValidation,
    TargetConnection,
    TargetProtocol,
    TargetStep,
    CommandStep,
    Adapter,
    ActionRefused,
    StaleChunk,
    PolicyConnection,
    PolicyProtocol,
    PolicyTimeout,
    PolicyClient,
    ExecutionTimeout,
    SessionTimeout,
    MaxStepsExceeded,
    VerificationFailed,
    Unverified,
    OutcomeUnknown,
    Cancelled,
    Stopped,
    RuntimeError,
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(phy_model::text::json::to_value(self).as_str().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_words_cannot_pose_as_a_fault_of_the_link() {
        let said = Fault::new(Code::TargetStep, "the server says: TARGET_CONNECTION: cable");
        assert_eq!(Fault::of(&said.outcome(Status::Failed), Code::CommandStep).code, Code::CommandStep);
        let lost = Fault::new(Code::TargetConnection, "refused").outcome(Status::Failed);
        assert_eq!(
            Fault::of(&lost, Code::CommandStep),
            Fault::new(Code::TargetConnection, "Failed: refused")
        );
    }
}
