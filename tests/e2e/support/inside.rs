use std::sync::mpsc::Receiver;

use phy_watchdog::{Connection, Driver, Ingress, Settings, Watchdog};
use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::control::{Reply, Request, Speed, Status};
use phy_workspaces::journal::Journal;
use serde_json::Value;
use tempfile::TempDir;

use super::wait_for;

/// A watchdog inside the test's own process, with one connection to it.
pub struct Inside {
    pub watchdog: Watchdog,
    pub workspace: Workspace,
    pub journal: Journal,
    connection: Connection,
    replies: Receiver<Reply>,
    _folder: TempDir,
}

impl Inside {
    pub fn start(drivers: Vec<Box<dyn Driver>>) -> Self {
        Self::with_settings(drivers, &Settings::new(Ingress::InProcess, Speed::Max))
    }

    pub fn with_settings(drivers: Vec<Box<dyn Driver>>, settings: &Settings) -> Self {
        let folder = TempDir::new().unwrap();
        let ids: Vec<String> =
            drivers.iter().flat_map(|driver| driver.profiles()).map(|profile| profile.id).collect();
        let workspace = Workspace::create(folder.path(), &ids).unwrap();
        let watchdog = Watchdog::start(&workspace, drivers, settings).unwrap();
        let ((connection, replies), journal) =
            (watchdog.connect(), Journal::open(&workspace.journal_file()).unwrap());
        Self { watchdog, workspace, journal, connection, replies, _folder: folder }
    }

    pub fn call(&self, request: Request) -> Result<Reply, String> {
        self.connection.send(request);
        match self.replies.recv().unwrap() {
            Reply::Refused { reason } => Err(reason),
            reply => Ok(reply),
        }
    }

    pub fn status(&self) -> Status {
        let Ok(Reply::Status(status)) = self.call(Request::Status) else { panic!("no status") };
        *status
    }

    pub fn await_status(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        wait_for(what, || Some(self.status()).filter(&holds))
    }

    pub fn await_confirmed_stop(&self) -> Status {
        let is_idle =
            |status: &Status| status.robots.iter().all(|robot| robot.running.is_none() && robot.pending == 0);
        self.await_status("a confirmed stop", |status| {
            status.stop.as_ref().is_some_and(|stop| stop.confirmed) && is_idle(status)
        })
    }

    pub fn submit(&self, robot: &str, id: &str, action_type: &str, parameters: Value) {
        let parameters = parameters.as_object().unwrap().clone();
        let action =
            Action { id: id.into(), action_type: action_type.into(), parameters, ..Action::default() };
        self.call(Request::Submit { robot: robot.into(), action: Box::new(action) }).unwrap();
    }

    pub fn outcome(&self, robot: &str, id: &str) -> Outcome {
        wait_for(id, || {
            self.journal
                .action(robot, id)
                .unwrap()
                .map(|record| record.outcome)
                .filter(|outcome| outcome.status.is_final())
        })
    }
}
