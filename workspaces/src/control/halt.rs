//! An e-stop from outside the watchdog: it is told first, then latched on disk, and then confirmed.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Client, Reply, Request, Stop, latch};
use crate::{Problem, Workspace, time};

const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(3);

pub struct Halt {
    workspace: Workspace,
    stop: Stop,
    told: Vec<Client>,
    deadline: Instant,
}

pub struct Confirmation {
    still: Vec<String>,
    unconfirmed: Vec<String>,
    is_on_disk: bool,
}

impl Halt {
    /// Writes nothing, and waits for no answer.
    pub fn tell(workspace: &Workspace, source: &str) -> Self {
        let request = Request::Stop { source: source.to_owned() };
        let clients = workspace.sockets().into_iter().flat_map(|socket| Client::connect(&socket));
        Self {
            told: clients.filter(|client| client.send(&request).is_ok()).collect(),
            workspace: workspace.clone(),
            stop: Stop { source: source.to_owned(), at: time::stamp(), confirmed: false },
            deadline: Instant::now() + CONFIRMATION_PATIENCE,
        }
    }

    /// For a watchdog that is frozen, or that starts later.
    pub fn latch(&self) -> Result<(), Problem> {
        latch::write(&self.workspace, &self.stop)
    }

    /// Latches on disk and then confirms, for a caller that has only its log to tell of a failing disk.
    pub fn finish(self) -> Confirmation {
        if let Err(problem) = self.latch() {
            tracing::error!(%problem, "the stop will not outlast a restart");
        }
        self.confirm()
    }

    pub fn confirm(self) -> Confirmation {
        let is_on_disk = latch::read(&self.workspace).is_some();
        let still: Vec<String> =
            self.told.into_iter().flat_map(|client| await_standstill(client, self.deadline)).collect();
        let robots = self.workspace.robots().iter().map(|robot| robot.id.clone());
        Confirmation { unconfirmed: robots.filter(|id| !still.contains(id)).collect(), still, is_on_disk }
    }
}

/// The watchdog's robots, once they are all measured at a standstill; none if that does not come in time.
fn await_standstill(mut client: Client, deadline: Instant) -> Vec<String> {
    let _ = client.set_patience(Some(
        deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(200)),
    ));
    while let Ok(Reply::Status(status)) = client.receive() {
        if status.stop.is_some_and(|stop| stop.confirmed) {
            return status.robots.into_iter().map(|robot| robot.id).collect();
        }
        std::thread::sleep(Duration::from_millis(2));
        if Instant::now() > deadline || client.send(&Request::Status).is_err() {
            break;
        }
    }
    Vec::new()
}

impl Confirmation {
    pub fn is_whole(&self) -> bool {
        self.unconfirmed.is_empty() && !self.still.is_empty()
    }
}

impl fmt::Display for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_whole() {
            return write!(f, "stopped and latched; confirmed by {}", self.still.join(", "));
        }
        write!(
            f,
            "{}the stop is UNCONFIRMED: no watchdog reports a standstill of {}. If anything moves, cut its power",
            if self.is_on_disk { "latched on disk, but " } else { "" },
            self.unconfirmed.join(", ")
        )
    }
}
