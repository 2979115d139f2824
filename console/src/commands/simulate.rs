//! `simulate`: one episode of the Gymnasium environment, in a workspace that ends with it.

use std::path::Path;
use std::time::Duration;

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Ingress, Settings, Watchdog};
use phy_workspaces::AtPath;
use phy_workspaces::action::{Action, Parameters, Terms};
use phy_workspaces::control::{Request, Speed};
use phy_workspaces::journal::Journal;
use phy_workspaces::text::fresh_id;
use serde_json::json;

use crate::exit::{Exit, Failure};
use crate::host::{self, Stage};
use crate::{DirectLink, output};

const PERIOD: Duration = Duration::from_millis(2);

/// Prints one line once all is ready, and ends when standard input closes, as it does however its parent ends.
pub(super) fn run(source: &Path, seed: u64) -> Result<Exit, Failure> {
    let scenario = Scenario::load(source).map_err(Failure::bad_input)?;
    let (end, told_to_end) = std::sync::mpsc::channel();
    let signalled = end.clone();
    host::on_signal(move |_| signalled.send(()).unwrap_or(()))?;
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        end.send(())
    });
    let folder = tempfile::Builder::new().prefix("phy-gym-").tempdir();
    let folder = folder.at_path("make a folder", &std::env::temp_dir())?;
    let stage = Stage::prepare(scenario, Some(seed), Some(folder.path()))?;
    // Many of these may run at once, and a user has only a few watches for file events.
    let mut settings = Settings::new(Ingress::OpenPolling, Speed::Max);
    settings.waits_for_work = true;
    let simulator = Simulator::new(&stage.scenario, seed);
    let watchdog = Watchdog::start(&stage.workspace, vec![Box::new(simulator)], &settings)?;
    let (mut link, journal) = (DirectLink::new(&watchdog), Journal::open(&stage.workspace.journal_file())?);
    // A stream gives the believed places of things, so each robot looks first.
    for robot in stage.scenario.robot_ids() {
        let (id, action_type) = (fresh_id(), "observe".to_owned());
        let look =
            Action { id: id.clone(), action_type, parameters: Parameters::new(), terms: Terms::default() };
        link.call(Request::Submit { robot: robot.clone(), action: Box::new(look) })?;
        while !journal.action(&robot, &id)?.is_some_and(|record| record.outcome.status.is_final()) {
            if told_to_end.recv_timeout(PERIOD).is_ok() {
                return Ok(Exit::Stopped);
            }
        }
    }
    let ready = json!({
        "workspace": stage.workspace.root().to_string_lossy(),
        "socket": watchdog.socket().map(Path::to_string_lossy),
        "instruction": stage.scenario.instruction(),
    });
    output::say(&ready.to_string());
    let _ = told_to_end.recv();
    Ok(Exit::Done)
}
