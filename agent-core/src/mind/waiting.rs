//! Waiting for a model or a server, with an eye on the stop.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use phy_workspaces::control::LinkError;
use tokio::task::JoinHandle;

use super::Mind;
use crate::AgentError;
use crate::run::{Break, PERIOD, Run};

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
