//! One module for each command of the command line.

mod act;
mod approval;
mod ask;
mod bench;
mod calibrate;
mod check;
mod cron;
mod emulate;
mod episodes;
mod experience;
mod export;
mod follow;
mod gateway;
mod guarding;
mod headless;
mod init;
mod manual;
mod node;
mod original;
mod parking;
mod plan;
mod play;
mod prune;
mod question;
mod repair;
mod replay;
mod resume;
mod safety;
mod sessions;
mod simulate;
mod standby;
mod status;
mod supervise;
mod tag;
mod tending;
mod watchdog;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use phy_watchdog::sessions::{Plugins, Supervising};
use phy_workspaces::control::{Client, Status, means_stop};
use phy_workspaces::{RobotFolder, Workspace};

use crate::Registry;
use crate::cli::{Cli, Command};
use crate::exit::{Exit, Failure};

const RESTORE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn run(cli: Cli, registry: &Registry) -> Result<Exit, Failure> {
    match cli.command {
        None => play::run(&cli.play),
        Some(Command::Watchdog(options)) => watchdog::run(&options, registry),
        Some(Command::Sessions(options)) => sessions::run(&options, registry),
        Some(Command::Gateway(options)) => gateway::run(&options, registry),
        Some(Command::Mcp(options)) => gateway::run_mcp(&options),
        Some(Command::Cron(command)) => cron::run(command),
        Some(Command::Node { robot, node }) => node::run(&robot, node.as_deref(), registry),
        Some(Command::Estop { workspace }) => safety::estop(workspace.as_deref()),
        Some(Command::Reset { at, yes }) => safety::reset(&reach(&at.workspace)?, yes),
        Some(Command::Resume(options)) => resume::run(&reach(&options.at.workspace)?, &options),
        Some(Command::Standby { workspace, driver }) => standby::run(workspace.as_deref(), &driver),
        Some(Command::Simulate { scenario, seed }) => simulate::run(&scenario, seed),
        Some(Command::Status { at, json }) => status::run(&reach(&at.workspace)?, json),
        Some(Command::Act(options)) => act::run(&reach(&options.at.workspace)?, &options),
        Some(Command::Ask { at, text, .. }) if means_stop(&text) => ask::stop(&open(&at.workspace)?),
        Some(Command::Ask { at, robot, priority, thinking, text }) => {
            ask::run(&reach(&at.workspace)?, robot.as_deref(), &text, priority, thinking.mind()?)
        }
        Some(Command::Init { dir, robot: Some(driver), .. }) => init::write_robot(&dir, &driver),
        Some(Command::Init { dir, arm: Some(file), .. }) => init::write_for_arm(&dir, &file),
        Some(Command::Init { dir, scenario, .. }) => init::run(&dir, scenario.as_deref()),
        Some(Command::Emulate(options)) => emulate::run(&options),
        Some(Command::Calibrate(options)) => calibrate::run(&options, registry),
        Some(Command::Tag { number, top }) => tag::run(number, top),
        Some(Command::Teach(options)) => tending::teach(&options),
        Some(Command::TorqueOff(options)) => tending::torque_off(&options, registry),
        Some(Command::Replay(options)) => replay::run(&open(&options.dir)?, &options),
        Some(Command::Bench(options)) => bench::run(&options, registry),
        Some(Command::Export(options)) => export::run(&options),
        Some(Command::Episodes { at, json }) => episodes::run(&open(&at.workspace)?, json),
        Some(Command::Experience(options)) => experience::run(&options),
        Some(Command::Check { path: Some(path), .. }) => check::run(&path, registry),
        Some(Command::Check { model, settings, .. }) => {
            check::try_model(&model.unwrap_or_default(), settings.as_deref())
        }
        Some(Command::Plan { scenario, pddl }) => plan::run(&scenario, pddl.as_deref()),
        Some(Command::Prune(options)) => prune::run(&options),
        Some(Command::Repair(at)) => repair::run(&open(&at.workspace)?),
        Some(Command::Completions { shell }) => Ok(manual::print_completions(shell)),
        Some(Command::Man { dir }) => manual::write_pages(&dir),
    }
}

/// Becomes this program with other arguments, since a screen's threads keep the terminal for as long as they live.
fn restart_with(arguments: Vec<OsString>) -> Failure {
    let error = std::env::current_exe()
        .map_or_else(|error| error, |own| std::process::Command::new(own).args(arguments).exec());
    Failure::failed(format!("cannot start phy-console again: {error}"))
}

/// For all sessions, with no wait for `resume`, and with the agent's verifier and planner.
fn supervising(plugins: &Plugins) -> Supervising {
    Supervising {
        plugins: plugins.clone(),
        judge: phy_agent_core::judge_session,
        plan: phy_agent_core::plan_session,
        only: None,
        starts_at_once: true,
        unserved: Vec::new(),
    }
}

/// A folder that is no workspace is the caller's mistake, whatever the operating system calls it.
fn open(folder: &Path) -> Result<Workspace, Failure> {
    Workspace::open(folder).map_err(Failure::bad_input)
}

/// As `open`, but gives a live watchdog the moment that it needs to restore a deleted lease or socket.
fn reach(folder: &Path) -> Result<Workspace, Failure> {
    let deadline = Instant::now() + RESTORE_TIMEOUT;
    while open(folder)?.unreachable_robot().is_some() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    open(folder)
}

/// A connection to each watchdog that serves the workspace, with its socket.
fn watchdogs(workspace: &Workspace) -> Vec<(PathBuf, Client)> {
    workspace
        .sockets()
        .into_iter()
        .filter_map(|socket| Some((socket.clone(), Client::connect(&socket).ok()?)))
        .collect()
}

fn serving(workspace: &Workspace, robot: &RobotFolder) -> Result<(PathBuf, Client), Failure> {
    let serving = watchdogs(workspace).into_iter().find_map(|(socket, mut client)| {
        client.status().ok()?.robots.iter().any(|served| served.id == robot.id).then_some((socket, client))
    });
    serving.ok_or_else(|| no_watchdog(workspace))
}

fn choose_robot<'a>(workspace: &'a Workspace, id: Option<&str>) -> Result<&'a RobotFolder, Failure> {
    match (id, workspace.robots()) {
        (Some(id), _) => Ok(workspace.robot(id)?),
        (None, [only]) => Ok(only),
        (None, all) => {
            let ids: Vec<&str> = all.iter().map(|robot| robot.id.as_str()).collect();
            Err(Failure::bad_input(format!(
                "this is a fleet; choose a robot with --robot: {}",
                ids.join(", ")
            )))
        }
    }
}

fn no_watchdog(workspace: &Workspace) -> Failure {
    if let Err(foreign) = original::require_ended(workspace) {
        return Failure::failed(foreign);
    }
    let root = workspace.root().display();
    Failure::failed(format!(
        "{root}: no watchdog is running here; start one with `phy-console watchdog` or `phy-console --sim`"
    ))
}

/// Tells, once for each reason, that nothing will happen until the operator resumes.
#[derive(Default)]
struct PauseNotice(Option<String>);

impl PauseNotice {
    fn update(&mut self, status: &Status, workspace: &Workspace) {
        let root = phy_workspaces::text::shell_word(workspace.root());
        let paused = status.pause_reason.as_ref().filter(|_| !status.estop);
        let paused = paused
            .map(|reason| format!("paused ({reason}); go on with `phy-console resume --workspace {root}`"));
        let notice = paused.or_else(|| status.problems.first().map(|problem| format!("warning: {problem}")));
        if let Some(new) = notice.as_ref().filter(|_| notice != self.0) {
            crate::output::warn(new);
        }
        self.0 = notice;
    }
}
