//! What every remote caller can do to a workspace. It has no way to reset a stop, to resume, or to hold control.

mod actions;
mod invocation;
mod queries;
mod tasks;
mod tools;
mod watchdogs;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use phy_agent_core::request::{CancelReason, TaskRequest};
use phy_workspaces::control::{Confirmation, Halt, LinkError, Request, Status, latch};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Lease;
use phy_workspaces::text::{digest, excerpt, fresh_id};
use phy_workspaces::{Problem, Workspace};

pub(crate) use self::actions::NewAction;
use self::actions::Receipts;
use self::invocation::ESTOP;
pub(crate) use self::invocation::{Invocation, Phase};
pub(crate) use self::queries::Answer;
pub(crate) use self::tasks::NewTask;
pub(crate) use self::tools::{Purpose, Query, Tool, WORKSPACE, parse};
use self::watchdogs::{WatchdogHandle, Watchdogs};
use crate::locked;

const BRAKING_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct WorkspaceApi {
    /// As it was at the start. Robots may have joined since.
    first_seen: Workspace,
    lease: Mutex<Lease>,
    watchdogs: Mutex<Watchdogs>,
    reader: Mutex<Journal>,
    writer: Mutex<Journal>,
    /// Held from the look for an earlier request with the same id until the new one is on record.
    admitting: Mutex<()>,
    receipts: Mutex<Receipts>,
    is_closing: AtomicBool,
    opened: Timestamp,
}

/// Why a request was not taken. Only with `Unsure` may it have been.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Unknown(String),
    #[error("that key was used for another request")]
    Conflict,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Busy(String),
    #[error("it is unknown whether the request was taken: {0}")]
    Unsure(String),
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self::Unavailable(problem.to_string())
    }
}

impl From<LinkError> for ApiError {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Refused(reason) => Self::Refused(reason),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

/// The same key always gives the same id, and the journal takes an id only once.
pub(crate) fn invocation_id(prefix: &str, key: Option<&str>) -> String {
    let key = key.map_or_else(|| fresh_id() + &fresh_id(), str::to_owned);
    format!("{prefix}_{}", &digest(key.as_bytes())[..20])
}

impl WorkspaceApi {
    /// `lease` is the requester's, without which no agent works on its tasks.
    pub fn open(workspace: &Workspace, lease: Lease) -> Result<Arc<Self>, Problem> {
        let journal = || Journal::open(&workspace.journal_file()).map(Mutex::new);
        Ok(Arc::new(Self {
            first_seen: workspace.clone(),
            lease: Mutex::new(lease),
            watchdogs: Mutex::default(),
            reader: journal()?,
            writer: journal()?,
            admitting: Mutex::default(),
            receipts: Mutex::default(),
            is_closing: AtomicBool::new(false),
            opened: Timestamp::now(),
        }))
    }

    /// Takes the lease again if its file was deleted. Until that works, tasks are cancelled as abandoned.
    pub fn restore_lease(&self) {
        let _ = locked(&self.lease).restore(None);
    }

    /// For the paths that no robot has a part in.
    pub fn home(&self) -> &Workspace {
        &self.first_seen
    }

    fn workspace(&self) -> Workspace {
        Workspace::open(self.first_seen.root()).unwrap_or_else(|_| self.first_seen.clone())
    }

    pub fn reader(&self) -> MutexGuard<'_, Journal> {
        locked(&self.reader)
    }

    /// Apart from the reader, since a write may wait for another process.
    pub fn writer(&self) -> MutexGuard<'_, Journal> {
        locked(&self.writer)
    }

    fn watchdogs(&self) -> Vec<Arc<WatchdogHandle>> {
        locked(&self.watchdogs).watchdogs(|| self.workspace())
    }

    fn watchdog_of(&self, robot: &str) -> Result<Arc<WatchdogHandle>, ApiError> {
        let serving = self.watchdogs().into_iter().find(|watchdog| watchdog.profile(robot).is_some());
        serving.ok_or_else(|| match self.workspace().robot(robot) {
            Ok(_) => ApiError::Unavailable(format!("no watchdog serves {robot}")),
            Err(unknown) => ApiError::Unknown(Problem { path: None, ..unknown }.to_string()),
        })
    }

    pub fn require_served(&self, robot: &str) -> Result<(), ApiError> {
        self.watchdog_of(robot).map(drop)
    }

    pub fn status(&self) -> Status {
        let statuses = self.watchdogs().into_iter().flat_map(|watchdog| watchdog.status());
        statuses.reduce(Status::merged).unwrap_or_else(|| {
            let stop = latch::read(&self.first_seen);
            Status { estop: stop.is_some(), paused: stop.is_some(), stop, ..Status::default() }
        })
    }

    /// Why nothing may be asked for now. A request is not kept for later, when it might surprise somebody.
    pub fn unavailable_reason(&self, status: &Status) -> Option<String> {
        match status {
            _ if self.is_closing() => Some("the gateway is closing".to_owned()),
            Status { stop: Some(stop), .. } => Some(format!(
                "the e-stop is latched ({}), and only somebody at the machine can reset it",
                stop.source
            )),
            Status { robots, .. } if robots.is_empty() => Some("no watchdog answers".to_owned()),
            Status { control: Some(operator), .. } => Some(format!("{operator} has control")),
            Status { pause_reason, .. } => {
                pause_reason.as_ref().map(|why| format!("the robots are paused ({why})"))
            }
        }
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing.load(Ordering::SeqCst)
    }

    fn require_ready(&self, status: &Status) -> Result<(), ApiError> {
        self.unavailable_reason(status).map_or(Ok(()), |why| Err(ApiError::Unavailable(why)))
    }

    /// Tells the watchdogs before it returns, and takes no lock. `confirmed` is called on another thread.
    pub fn estop(&self, source: &str, confirmed: impl FnOnce(Confirmation) + Send + 'static) {
        let halt = Halt::tell(&self.workspace(), source);
        std::thread::spawn(move || confirmed(halt.finish()));
    }

    pub fn invocation(&self, id: &str) -> Result<Invocation, ApiError> {
        if id == ESTOP {
            let is_confirmed = self.status().stop.is_none_or(|stop| stop.confirmed);
            return Ok(Invocation::of_stop(
                is_confirmed,
                if is_confirmed { "confirmed" } else { "the stop is UNCONFIRMED" },
            ));
        }
        let request = TaskRequest::read(&self.reader(), id)?;
        match request {
            Some(request) => self.standing(&request),
            None => self
                .action(id)?
                .ok_or_else(|| ApiError::Unknown(format!("there is no invocation `{}`", excerpt(id)))),
        }
    }

    /// Asks for the end. Only the phase says when it has come.
    pub fn cancel(&self, id: &str, why: CancelReason) -> Result<Invocation, ApiError> {
        let (invocation, request) = (self.invocation(id)?, TaskRequest::read(&self.reader(), id)?);
        match request {
            _ if invocation.phase.is_final() => {}
            Some(mut request) => self.call_off(&mut request, why)?,
            None => {
                locked(&self.receipts).note_cancel(id, why);
                self.cancel_action(&invocation.endpoint, id)?;
            }
        }
        Ok(invocation)
    }

    /// Takes nothing more, and ends what runs and what is queued. Returns when the robots stand still.
    pub fn halt(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
        let interrupt = || {
            for watchdog in self.watchdogs() {
                // Refused only while an operator has control, and then nothing of ours runs.
                let _ = watchdog.ask(|client| {
                    client.call(&Request::TakeControl { name: "the closing gateway".to_owned() })?;
                    client.call(&Request::GiveBack)
                });
            }
        };
        interrupt();
        // A request that was being admitted is on record by now.
        if self.admitting.try_lock().is_err() {
            drop(locked(&self.admitting));
            interrupt();
        }
        let deadline = Instant::now() + BRAKING_TIMEOUT;
        let is_busy = |status: Status| {
            status.control.is_none() && status.robots.iter().any(|robot| robot.running.is_some())
        };
        while is_busy(self.status()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
