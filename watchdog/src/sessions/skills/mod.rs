//! The skill runtimes.

mod commands;
mod policy;

pub(super) use self::commands::TimedCommand;
pub(super) use self::policy::{PolicyWork, Progress};

pub(super) enum Work {
    Commands(Vec<TimedCommand>),
    Policy(Box<PolicyWork>),
}

/// Why a skill has stopped of its own accord. None of these is a verdict.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    StepsDone,
    /// The operator has ended a teleoperation.
    OperatorDone,
    PolicyDone,
    TargetClaimsSuccess,
    TargetDone,
    MaxSteps,
    /// Its watch has asked for the verifier.
    Supervision,
}

pub(super) use self::commands::run as run_commands;
