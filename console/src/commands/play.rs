//! `--sim` and `--workspace`: a run with its dashboard, or a dashboard on somebody else's run.

use std::io::IsTerminal;
use std::path::Path;

use phy_sim::Scenario;
use phy_workspaces::control::{LinkError, Speed};

use super::headless;
use crate::cli::Play;
use crate::dashboard::{self, Role};
use crate::exit::{Exit, Failure};
use crate::host::{self, Stage, WatchdogProcess};
use crate::{Report, logging};

pub(super) fn run(options: &Play) -> Result<Exit, Failure> {
    let has_terminal = std::io::stdout().is_terminal();
    let Some(source) = &options.sim else {
        return match &options.workspace {
            Some(folder) if has_terminal => attach(folder),
            _ => Err(Failure::bad_input(
                "attaching needs a terminal; without one, use `phy-console status --workspace DIR`",
            )),
        };
    };
    let scenario = Scenario::load(source).map_err(Failure::bad_input)?;
    let is_headless = options.headless || options.json || !has_terminal;
    let speed = options.speed.unwrap_or(if is_headless { Speed::Max } else { scenario.speed() });
    let stage = Stage::prepare(scenario, options.seed, options.workspace.as_deref())?;
    logging::start(&stage.workspace, "console");
    let watchdog = WatchdogProcess::start(&stage, speed)?;
    let report = if is_headless {
        headless::run(&stage, &watchdog.socket, options.json)
    } else {
        with_dashboard(&stage, &watchdog.socket)
    };
    drop(watchdog);
    let report = report.map_err(|failure| Failure {
        message: format!(
            "{}; the same command with `--workspace {}` resumes the task",
            failure.message,
            stage.workspace.root().display()
        ),
        ..failure
    })?;
    report.print(options.json);
    Ok(report.exit())
}

fn with_dashboard(stage: &Stage, socket: &Path) -> Result<Report, Failure> {
    let agent = host::open_agent(&stage.workspace, socket)?;
    let (sender, finished) = std::sync::mpsc::channel();
    let (own_stage, own_socket) = (stage.clone(), socket.to_owned());
    let work = move || host::play(agent, &own_stage, &own_socket, |report| drop(sender.send(report)), true);
    dashboard::run(&stage.workspace, Role::Supervisor, Some(Box::new(work)))?;
    if let Ok(report) = finished.try_recv() {
        return Ok(report);
    }
    let audit = host::audit(socket, stage.scenario.goals()).map_err(|_| LinkError::Closed)?;
    Ok(Report::record(stage, audit, "the console was closed before the task ended")?)
}

fn attach(folder: &Path) -> Result<Exit, Failure> {
    let workspace = super::open(folder)?;
    logging::start(&workspace, "console");
    // One agent works with one watchdog; a console that finds the lease taken only watches.
    let agent = match &super::watchdogs(&workspace)[..] {
        [(socket, _)] if !phy_agent_core::Agent::is_hosted(&workspace) => {
            host::open_agent(&workspace, socket).ok()
        }
        _ => None,
    };
    let own_workspace = workspace.clone();
    let work = agent.map(|mut agent| {
        Box::new(move || host::serve_inbox(&mut agent, &own_workspace, true)) as dashboard::Work
    });
    dashboard::run(&workspace, Role::Visitor, work)?;
    Ok(Exit::Done)
}
