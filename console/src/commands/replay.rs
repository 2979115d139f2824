//! `replay`: simulates a recorded run again, and checks that it arrives where the run did.

use phy_sim::Simulator;
use phy_watchdog::Driver;
use phy_workspaces::Workspace;

use crate::Report;
use crate::exit::{Exit, Failure};
use crate::host::Stage;
use crate::report::Reported;

pub(super) fn run(workspace: &Workspace, is_json: bool) -> Result<Exit, Failure> {
    let (stage, journal) = Stage::stored(workspace)?;
    let recorded = Reported::read(&journal)?.map(|reported| reported.audit);
    let mut simulator = Simulator::new(&stage.scenario, stage.seed);
    phy_watchdog::replay(&mut simulator, &journal, recorded.as_ref()).map_err(Failure::failed)?;
    let audit = simulator.audit(stage.scenario.goals()).unwrap_or_default();
    let report = Report::gather(&stage, audit, "the run ended before its task did")?;
    report.print(is_json);
    match recorded.filter(|recorded| recorded.state_hash != report.state_hash) {
        Some(recorded) => Err(Failure::failed(format!(
            "the replay does not reach the run's own state_hash, {}; the run may be from another platform or release",
            recorded.state_hash
        ))),
        None => Ok(report.exit()),
    }
}
