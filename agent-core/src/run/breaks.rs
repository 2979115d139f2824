//! What breaks off the wait for a model: a stop, an operator, or the end of the task.

use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::control::{Reply, Request, Status};

use super::{Ending, Run};
use crate::AgentError;

/// How often a wait looks for one.
pub(crate) const PERIOD: Duration = Duration::from_millis(40);

/// Why what was being thought or done no longer holds.
pub(crate) enum Break {
    /// An e-stop, or an operator who has taken control.
    Stopped,
    Withdrawn,
    /// Why what a model meant to do with real robots has not been approved.
    Unapproved(String),
    Fatal(AgentError),
}

impl From<AgentError> for Break {
    fn from(error: AgentError) -> Self {
        Self::Fatal(error)
    }
}

impl From<Problem> for Break {
    fn from(problem: Problem) -> Self {
        Self::Fatal(problem.into())
    }
}

fn status(run: &mut Run<'_>) -> Result<Box<Status>, AgentError> {
    run.link.send(Request::Status)?;
    loop {
        if let Reply::Status(status) = run.link.receive()? {
            return Ok(status);
        }
    }
}

impl Run<'_> {
    /// Only simulated time has a speed.
    pub fn has_real_robots(&mut self) -> Result<bool, AgentError> {
        Ok(status(self)?.speed.is_none())
    }
}

impl Break {
    pub fn check(run: &mut Run<'_>) -> Result<(), Self> {
        match status(run)? {
            status if status.estop || status.control.is_some() => Err(Self::Stopped),
            _ if run.scribe.is_withdrawn(&run.task) => Err(Self::Withdrawn),
            _ => Ok(()),
        }
    }

    /// A failure is the model's business, and so no break.
    pub fn of(ending: &Ending) -> Result<(), Self> {
        match ending {
            Ending::Done | Ending::Failed(_) => Ok(()),
            Ending::Interrupted(_) => Err(Self::Stopped),
            Ending::Withdrawn => Err(Self::Withdrawn),
        }
    }

    /// Returns once the robots may move again, or `false` if the task is not to go on.
    pub fn wait_out(self, run: &mut Run<'_>) -> Result<bool, AgentError> {
        let mut cause = self;
        loop {
            match cause {
                Self::Stopped => std::thread::sleep(PERIOD),
                Self::Withdrawn | Self::Unapproved(_) => return Ok(false),
                Self::Fatal(error) => return Err(error),
            }
            cause = match Self::check(run) {
                Ok(()) if !status(run)?.paused => return Ok(true),
                Ok(()) => Self::Stopped,
                Err(cause) => cause,
            };
        }
    }
}
