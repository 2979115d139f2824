//! Waiting for a model or a server, with an eye on the stop.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::control::{LinkError, Reply, Request, Status};
use tokio::task::JoinHandle;

use super::Mind;
use crate::AgentError;
use crate::run::{Ending, Run};

pub(super) const PERIOD: Duration = Duration::from_millis(40);

/// Why what was being thought or done no longer holds.
pub(crate) enum Break {
    /// An e-stop, or an operator who has taken control.
    Stopped,
    Withdrawn,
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

impl Break {
    pub(super) fn check(run: &mut Run<'_>) -> Result<(), Self> {
        match status(run)? {
            status if status.estop || status.control.is_some() => Err(Self::Stopped),
            _ if run.scribe.is_withdrawn(&run.task) => Err(Self::Withdrawn),
            _ => Ok(()),
        }
    }

    /// A failure is the model's business, and so no break.
    pub(super) fn of(ending: &Ending) -> Result<(), Self> {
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
                Self::Withdrawn => return Ok(false),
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

/// A request under way. Dropping it closes the connection.
pub(super) struct Flight(JoinHandle<()>);

impl Drop for Flight {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// `None` if nothing has come for a moment. Nothing that came during a stop is returned.
pub(super) fn receive<T>(run: &mut Run<'_>, inbox: &Receiver<T>) -> Result<Option<T>, Break> {
    let received = inbox.recv_timeout(PERIOD);
    Break::check(run)?;
    match received {
        Err(RecvTimeoutError::Disconnected) => {
            Err(AgentError::from(LinkError::Garbled("a request was lost".to_owned())).into())
        }
        received => Ok(received.ok()),
    }
}

impl Mind {
    pub(super) fn launch(&self, work: impl Future<Output = ()> + Send + 'static) -> Flight {
        Flight(self.runtime.spawn(work))
    }

    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        run: &mut Run<'_>,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Break> {
        let (sender, inbox) = mpsc::channel();
        let _flight = self.launch(async move { drop(sender.send(work.await)) });
        loop {
            if let Some(result) = receive(run, &inbox)? {
                return Ok(result);
            }
        }
    }
}
