//! Answers that come later, and the faults that end a session.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::state::DriverFault;

/// An answer that somebody waits for. Dropping it says that the work was broken off.
pub struct Promise<T>(SyncSender<Result<T, Fault>>);

impl<T> Promise<T> {
    pub fn channel() -> (Self, Receiver<Result<T, Fault>>) {
        let (sender, answer) = sync_channel(1);
        (Self(sender), answer)
    }

    pub fn keep(self, value: T) {
        self.settle(Ok(value));
    }

    pub fn fail(self, fault: DriverFault) {
        self.settle(Err(Fault::new(Code::TargetStep, fault)));
    }

    pub fn settle(self, answer: Result<T, Fault>) {
        let _ = self.0.try_send(answer);
    }
}

/// Why a session cannot go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
}

impl Fault {
    /// Much of what goes in here is a server's text, so it is kept short.
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string().chars().take(800).collect() }
    }
}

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
