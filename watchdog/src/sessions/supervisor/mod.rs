//! Reads SESSIONS.md whenever it changes, and gives each session whose turn has come a thread.

mod files;
mod scheduler;
mod stops;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use phy_workspaces::store::{Lease, Watch};
use phy_workspaces::{AtPath, Problem, Workspace};

use self::scheduler::Scheduler;
use super::Supervising;
use super::context::Context;
use crate::locked;
use crate::shared::Shared;

/// For the sessions that run to record their ends as the watchdog closes.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(4);

/// Whoever looks at the lease holds it for a moment.
const LEASE_TIMEOUT: Duration = Duration::from_millis(100);

/// Dropping it waits for its thread, which ends when the watchdog closes.
pub(crate) struct Supervisor {
    ended: std::sync::Mutex<Receiver<()>>,
    _watch: Watch,
    _lease: Option<Lease>,
}

impl Supervisor {
    pub fn start(
        shared: &Arc<Shared>,
        workspace: &Workspace,
        settings: &Supervising,
        period: Duration,
        (wake, wakes): (SyncSender<()>, Receiver<()>),
    ) -> Result<Self, Problem> {
        let serves_all = settings.unserved.is_empty()
            && settings.only.is_none()
            && workspace.robots().len() == shared.profiles.len();
        let lease = serves_all
            .then(|| Lease::take(&workspace.supervisor_lease_file(), "supervisor", None, LEASE_TIMEOUT).ok())
            .flatten();
        let (hint, names) = (wake.clone(), &["SESSIONS.md", "TARGETS.md", "SKILLRUNTIME.md", "SKILLS.md"]);
        let watch =
            Watch::new(&[workspace.shared().to_owned()], names, move || hint.try_send(()).unwrap_or(()));
        let (shared, own_workspace, settings) = (Arc::clone(shared), workspace.clone(), settings.clone());
        let (alive, ended) = mpsc::channel();
        let work = move || {
            let context = Context { shared: &shared, workspace: &own_workspace, settings: &settings };
            std::thread::scope(|scope| {
                let mut scheduler = Scheduler::new(&context, scope, wake);
                scheduler.turn();
                let _ = alive.send(());
                while !shared.interlock.state().is_closing {
                    let _ = wakes.recv_timeout(period);
                    scheduler.turn();
                }
            });
        };
        std::thread::Builder::new()
            .name("supervisor".into())
            .spawn(work)
            .at_path("start a thread for", &workspace.sessions_file())?;
        // So that a pause for what it has found is there before anybody can ask.
        let _ = ended.recv_timeout(CLOSING_TIMEOUT);
        Ok(Self { ended: ended.into(), _watch: watch, _lease: lease })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        while locked(&self.ended).recv_timeout(CLOSING_TIMEOUT).is_ok() {}
    }
}
