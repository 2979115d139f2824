//! `--sim` and `--workspace`: a run with its dashboard, or a dashboard on somebody else's run.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::CommandFactory;
use phy_agent_core::Mind;
use phy_sim::{Faults, Scenario};
use phy_workspaces::control::{Client, LinkError, Speed, Steer};

use super::{approval, headless};
use crate::cli::{Cli, Play};
use crate::dashboard::{self, Opening, Role};
use crate::exit::{Exit, Failure};
use crate::host::{self, Checks, Stage, WatchdogProcess, recent};
use crate::output;
use crate::{Report, logging, terminal_kind};

/// How a stage is played.
pub(super) struct RunOptions {
    pub speed: Option<Speed>,
    pub is_headless: bool,
    pub is_json: bool,
    pub checks: Checks,
    pub opening: Opening,
    pub mind: Option<Mind>,
}

pub(super) fn run(options: &Play) -> Result<Exit, Failure> {
    let has_terminal = terminal_kind::takes_dashboard();
    if options.practice {
        return super::supervise::run(options, &[super::emulate::start_practice_arm()?]);
    }
    if !options.robot.is_empty() {
        return super::supervise::run(options, &options.robot);
    }
    let Some(source) = &options.sim else {
        return match &options.workspace {
            Some(_) if options.leading.leader.is_some() => {
                Err(Failure::bad_input("--leader is for the command that starts the watchdog"))
            }
            Some(folder) if has_terminal => attach(folder, options),
            Some(folder) if terminal_kind::is_dumb() => super::follow::run(&super::open(folder)?),
            Some(_) => Err(Failure::bad_input(
                "attaching needs a terminal; without one, use `phy-console status --workspace DIR`",
            )),
            None if has_terminal => pick(),
            None => {
                let _ = write!(std::io::stderr(), "{}", Cli::command().render_help());
                Ok(Exit::BadInput)
            }
        };
    };
    let scenario = Scenario::load(source).map_err(Failure::bad_input)?;
    scenario.warnings().iter().for_each(|warning| output::warn(&format!("warning: {warning}")));
    let run_options = RunOptions {
        speed: options.speed,
        is_headless: options.headless || options.json || !has_terminal,
        is_json: options.json,
        checks: options.checks(),
        opening: options.show.opening(),
        mind: options.thinking.mind()?,
    };
    options.leading.require_dashboard(run_options.is_headless)?;
    let folder = options.workspace.as_deref();
    let stage = Stage::prepare_with(scenario, Faults::AsWritten, options.perception, options.seed, folder)?;
    match options.leading.leader {
        Some(_) => lead(&stage, run_options, options.leading.flags()),
        None => play(&stage, run_options),
    }
}

/// The scenario's task is left to the operator, so the agent only takes instructions.
fn lead(stage: &Stage, options: RunOptions, leader: impl Iterator<Item = OsString>) -> Result<Exit, Failure> {
    logging::start(&stage.workspace, "console");
    recent::remember(&stage.workspace);
    let speed = options.speed.unwrap_or(Speed::Times(1.0));
    let watchdog = WatchdogProcess::simulate(stage, speed, options.checks.flags().chain(leader))?;
    let (mut agent, workspace) = (
        host::open_agent(&stage.workspace, &watchdog.socket)?.with_mind(options.mind),
        stage.workspace.clone(),
    );
    let work = move || host::serve_inbox(&mut agent, &workspace, true);
    dashboard::run(&stage.workspace, Role::Supervisor, options.opening, Some(Box::new(work)))?;
    // So that a replay has a hash to arrive at.
    Report::record(stage, host::audit(&watchdog.socket, stage.scenario.goals())?, "")?;
    output::say(&format!("workspace: {}", stage.workspace.root().display()));
    Ok(if Client::connect(&watchdog.socket)?.status()?.estop { Exit::Stopped } else { Exit::Done })
}

fn pick() -> Result<Exit, Failure> {
    let Some(mut arguments) = dashboard::pick()? else { return Ok(Exit::Done) };
    // Such options as `--approve` or `--lang` hold for what was picked.
    let given: Vec<OsString> =
        std::env::args_os().skip(1).filter(|option| !arguments.contains(option)).collect();
    let is_replay = arguments.first().is_some_and(|first| first == "replay");
    arguments.extend(given.into_iter().filter(|option| {
        !is_replay
            || !["--approve", "--rehearse", "--no-rehearse", "--record"].iter().any(|check| option == check)
    }));
    Err(super::restart_with(arguments))
}

pub(super) fn play(stage: &Stage, run_options: RunOptions) -> Result<Exit, Failure> {
    let speed = run_options.speed.unwrap_or(if run_options.is_headless {
        Speed::Max
    } else {
        stage.scenario.speed()
    });
    logging::start(&stage.workspace, "console");
    recent::remember(&stage.workspace);
    let watchdog = WatchdogProcess::simulate(stage, speed, run_options.checks.flags())?;
    let report = if run_options.is_headless {
        if run_options.checks.needs_approval {
            approval::spawn(&watchdog.socket)?;
        }
        headless::run(stage, &watchdog.socket, run_options.is_json, run_options.mind)
    } else {
        with_dashboard(stage, &watchdog.socket, run_options.opening, run_options.mind)
    };
    drop(watchdog);
    let report = report.map_err(|failure| Failure {
        message: format!(
            "{}; the same command with `--workspace {}` resumes the task",
            failure.message,
            phy_workspaces::text::shell_word(stage.workspace.root())
        ),
        ..failure
    })?;
    report.print(run_options.is_json);
    Ok(report.exit())
}

fn with_dashboard(
    stage: &Stage,
    socket: &Path,
    opening: Opening,
    mind: Option<Mind>,
) -> Result<Report, Failure> {
    let agent = host::open_agent(&stage.workspace, socket)?.with_mind(mind);
    let (sender, finished) = std::sync::mpsc::channel();
    let (own_stage, own_socket) = (stage.clone(), socket.to_owned());
    let work = move || host::play(agent, &own_stage, &own_socket, |report| drop(sender.send(report)), true);
    dashboard::run(&stage.workspace, Role::Supervisor, opening, Some(Box::new(work)))?;
    if let Ok(report) = finished.try_recv() {
        return Ok(report);
    }
    let audit = host::audit(socket, stage.scenario.goals()).map_err(|_| LinkError::Closed)?;
    Ok(Report::record(stage, audit, "the console was closed before the task ended")?)
}

fn attach(folder: &Path, options: &Play) -> Result<Exit, Failure> {
    if options.rehearsing.choice() == Some(false) {
        return Err(Failure::bad_input("--no-rehearse is for the command that starts the watchdog"));
    }
    if options.record {
        return Err(Failure::bad_input("--record is for the command that starts the watchdog"));
    }
    let workspace = super::open(folder)?;
    logging::start(&workspace, "console");
    recent::remember(&workspace);
    let checks = [
        (options.approve, Steer::Approval { is_needed: true }),
        (options.rehearsing.choice() == Some(true), Steer::Rehearse),
    ];
    for (_, mut client) in super::watchdogs(&workspace) {
        for (_, steer) in checks.iter().filter(|(is_wanted, _)| *is_wanted) {
            client.steer(steer).and_then(|()| client.receive())?;
        }
    }
    // One agent works with one watchdog; a console that finds the lease taken only watches.
    let agent = match &super::watchdogs(&workspace)[..] {
        [(socket, _)] if !phy_agent_core::Agent::is_hosted(&workspace) => {
            host::open_agent(&workspace, socket).ok()
        }
        _ => None,
    };
    let mind = options.thinking.mind()?;
    if mind.is_some() && agent.is_none() {
        return Err(Failure::failed(
            "--model needs this console to host the agent, and it has another host or no single watchdog; \
             attach without it, and use `phy-console ask --model`",
        ));
    }
    let (agent, own_workspace) = (agent.map(|agent| agent.with_mind(mind)), workspace.clone());
    let work = agent.map(|mut agent| {
        Box::new(move || host::serve_inbox(&mut agent, &own_workspace, true)) as dashboard::Work
    });
    dashboard::run(&workspace, Role::Visitor, options.show.opening(), work)?;
    Ok(Exit::Done)
}
