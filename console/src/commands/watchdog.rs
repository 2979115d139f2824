//! `watchdog`: the execution layer alone.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use phy_sim::{Scenario, Simulator, Twin};
use phy_watchdog::sessions::Supervising;
use phy_watchdog::{Attendance, Connection, Driver, Ingress, RpcServer, Settings, Watchdog};
use phy_workspaces::control::{Client, Reply, Request, Speed};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::runtime::Target;
use phy_workspaces::{Workspace, store};

use super::guarding::{self, HeatWatch};
use super::sessions::Once;
use super::{PauseNotice, original, parking, standby};
use crate::exit::{Exit, Failure};
use crate::host::guard::{self, Takeover};
use crate::host::{self, Fleet, Signal, Stage};
use crate::{Registry, cli, logging, output};

pub(super) fn run(options: &cli::Watchdog, registry: &Registry) -> Result<Exit, Failure> {
    let fleet = (!options.robot.is_empty())
        .then(|| Fleet::load(&options.robot, options.workspace.as_deref()))
        .transpose()?;
    let mut settings = Settings::new(Ingress::Open, options.speed.unwrap_or(Speed::Times(1.0)));
    if options.record {
        settings.recording = phy_watchdog::Recording::Actions;
    }
    let server = options.listen.map(|address| RpcServer::bind(address, !options.no_token)).transpose()?;
    let arm =
        options.leading.leader.as_deref().map(|port| host::leader::open(port, fleet.as_ref())).transpose()?;
    let mut twin = Twin::default();
    let mut takeover = None;
    let (workspace, mut drivers) = if let Some(fleet) = &fleet {
        require_supervision(false, options)?;
        takeover = Some(Takeover::begin(fleet)?);
        let drivers = fleet.open_drivers(registry)?;
        settings.records_motion = true;
        (fleet.workspace()?, drivers)
    } else {
        let (workspace, driver) = open_driver(options, registry, &mut twin, &mut settings)?;
        driver.iter().try_for_each(|driver| require_supervision(driver.clock().can_hold, options))?;
        (workspace, Vec::from_iter(driver))
    };
    let has_real_driver = fleet.is_some() || drivers.iter().any(|driver| !driver.clock().can_hold);
    let (targets, unserved) = choose_targets(&workspace, drivers.is_empty(), options, registry)?;
    let (ids, opened): (Vec<String>, Vec<_>) =
        host::targets::open(&workspace, &targets, registry).into_iter().unzip();
    let workspace = workspace.with_targets(&ids)?;
    drivers.extend(opened);
    settings.leader = arm.map(|arm| host::leader::start(arm, &mut drivers, &workspace)).transpose()?;
    if fleet.is_some() || targets.iter().any(Target::may_be_real) {
        settings.attendance = Some(if options.hosted && !options.unattended {
            Attendance::Supervised
        } else {
            Attendance::Unattended
        });
    }
    let once = Once::choose(&workspace, options, &unserved)?;
    if options.once && once.is_none() {
        output::say("no session is ready to run");
        return Ok(Exit::Done);
    }
    settings.sessions = Some(Supervising {
        only: once.as_ref().map(|once| once.id.clone()),
        starts_at_once: once.is_some() || options.run_sessions,
        unserved,
        ..super::supervising(&registry.plugins)
    });
    logging::start(&workspace, "watchdog");
    (settings.await_agent, settings.poll_period) =
        (options.hosted, Duration::from_secs_f64(options.interval));
    let is_real = has_real_driver || settings.attendance.is_some();
    settings.needs_approval = options.approve;
    settings.refuses_harm = options.rehearsing.choice().unwrap_or(is_real);
    settings.rehearser = Some(Arc::new(twin));
    // Caught from before the first file appears, so that an early SIGTERM still ends it in good order.
    let (end, told_to_end) = std::sync::mpsc::channel();
    let signalled = end.clone();
    host::on_signal(move |signal| signalled.send(signal).unwrap_or(()))?;
    standby::start(&mut drivers, Some(&workspace))?;
    let watchdog = Watchdog::start(&workspace, drivers, &settings).map_err(Failure::failed)?;
    takeover.into_iter().for_each(Takeover::complete);
    let socket = watchdog.socket().unwrap_or("".as_ref()).to_owned();
    let ((connection, replies), (observer, _)) = (watchdog.connect(), watchdog.connect());
    if let Some(server) = server {
        server
            .address()
            .into_iter()
            .for_each(|address| output::warn(&format!("listening on targetws://{address}")));
        watchdog.serve_rpc(server);
    }
    if fleet.is_some() && !options.hosted && connection.telemetry().is_speed_reduced {
        output::warn(
            "warning: the speed is reduced until every robot has passed its stop test in this workspace, under a console",
        );
    }
    let files: Vec<String> = fleet.iter().flat_map(|fleet| &fleet.files).map(guard::full_name).collect();
    let ending = Ending {
        connection,
        replies,
        workspace: workspace.clone(),
        files: files.clone(),
        is_real,
        is_hosted: options.hosted,
    };
    std::thread::spawn(move || ending.run(&told_to_end));
    if options.hosted {
        output::say(&socket.to_string_lossy());
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            end.send(Signal::End)
        });
    } else {
        if once.is_none() {
            output::warn(&format!(
                "serving {}; the robots move with no console until SIGTERM",
                workspace.root().display()
            ));
        }
        let workspace = workspace.clone();
        std::thread::spawn(move || report_troubles(&socket, &workspace));
    }
    watchdog.wait();
    // Whoever started this process gets their terminal back, and another takes the arms.
    if !files.is_empty()
        && guarding::is_any_holding(&observer)
        && observer.telemetry().guarded_files.is_empty()
        && let Err(failure) = guard::leave_guard(workspace.root(), &files)
    {
        output::warn(&format!(
            "warning: an arm may still hold, and nothing guards its heat: {}",
            failure.message
        ));
    }
    once.map_or(Ok(Exit::Done), |once| once.report(&workspace))
}

/// What happens between the signal to end and the end.
struct Ending {
    connection: Connection,
    replies: Receiver<Reply>,
    workspace: Workspace,
    /// The robot files, if the robots have any.
    files: Vec<String>,
    is_real: bool,
    is_hosted: bool,
}

impl Ending {
    fn run(self, signals: &Receiver<Signal>) {
        let Self { connection, replies, workspace, files, is_real, is_hosted } = self;
        let mut heat = HeatWatch::new(&connection, &replies, &workspace);
        let signal = loop {
            match signals.recv_timeout(if is_real { guarding::PERIOD } else { Duration::MAX }) {
                Ok(signal) => break signal,
                Err(RecvTimeoutError::Timeout) => heat.look(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        };
        if !files.is_empty() && !is_hosted {
            // Ctrl-C is a stop key, so nothing moves after it.
            let is_stopped = Cell::new(signal == Signal::Interrupt);
            let is_broken_off = || {
                is_stopped.set(is_stopped.get() || signals.try_recv().is_ok());
                is_stopped.get()
            };
            parking::park(&connection, &replies, &workspace, is_broken_off);
        } else if !files.is_empty() && guarding::is_any_holding(&connection) {
            heat.guard(files);
        }
        connection.send(Request::Shutdown);
    }
}

/// Those to serve, and the ids of those whose sessions are left alone.
fn choose_targets(
    workspace: &Workspace,
    is_bare: bool,
    options: &cli::Watchdog,
    registry: &Registry,
) -> Result<(Vec<Target>, Vec<String>), Failure> {
    // Other robots go on working while TARGETS.md is broken, and `status` says what is wrong with it.
    let declared = host::targets::declared(workspace, registry)
        .or_else(|problem| if is_bare { Err(problem) } else { Ok(Vec::new()) })?;
    let is_attended =
        options.unattended || (options.hosted && (options.run_sessions || !options.robot.is_empty()));
    let is_wanted = |target: &Target| options.robot_id.as_ref().is_none_or(|id| *id == target.id);
    let (served, others): (Vec<Target>, Vec<Target>) =
        declared.into_iter().partition(|target| is_wanted(target) && (is_attended || !target.may_be_real()));
    if let Some(real) = others.iter().find(|target| is_wanted(target)) {
        let why = format!(
            "no console would supervise the real robot {}; pass --unattended if that is intended, or use `phy-console sessions`",
            real.id
        );
        if is_bare && served.is_empty() {
            return Err(Failure::bad_input(why));
        }
        output::warn(&format!("warning: {why}"));
    }
    if is_bare && served.is_empty() && !options.once && options.session_id.is_none() && !options.hosted {
        return Err(Failure::bad_input(
            "TARGETS.md names no robot to serve; give --sim, --robot or --driver",
        ));
    }
    Ok((served, others.into_iter().map(|target| target.id).collect()))
}

fn require_supervision(is_simulated: bool, options: &cli::Watchdog) -> Result<(), Failure> {
    if is_simulated || options.unattended || (options.hosted && !options.robot.is_empty()) {
        return Ok(());
    }
    Err(Failure::bad_input(
        "no console would supervise this real robot; pass --unattended if that is intended",
    ))
}

/// `twin` is told of a scenario's robots.
fn open_driver(
    options: &cli::Watchdog,
    registry: &Registry,
    twin: &mut Twin,
    settings: &mut Settings,
) -> Result<(Workspace, Option<Box<dyn Driver>>), Failure> {
    // A simulated workspace keeps its scenario.
    let own = options
        .workspace
        .iter()
        .filter(|_| options.driver.is_none())
        .flat_map(|folder| Workspace::open(folder))
        .map(|workspace| workspace.scenario_file())
        .find(|file| file.exists());
    if let Some(source) = options.sim.as_ref().or(own.as_ref()) {
        let scenario = Scenario::load(source).map_err(Failure::bad_input)?;
        let stage = Stage::prepare(scenario, options.seed, options.workspace.as_deref())?;
        *twin = Twin::for_robots_of(&stage.scenario);
        settings.records_motion = true;
        return Ok((stage.workspace, Some(Box::new(Simulator::new(&stage.scenario, stage.seed)))));
    }
    let Some(name) = &options.driver else {
        let workspace = host::targets::open_bare(options.workspace.as_deref().unwrap_or(".".as_ref()))
            .map_err(Failure::bad_input)?;
        store::write_if_missing(&workspace.environment_file(), &Environment::template_v2())?;
        return Ok((workspace, None));
    };
    let open = registry.find(name)?;
    let (workspace, robot) =
        original::locate(options.workspace.as_deref(), options.robot_id.as_deref(), name)?;
    // In a fleet, the original's may well serve another robot.
    if workspace.robots().len() == 1 {
        original::require_ended(&workspace).map_err(Failure::failed)?;
    }
    let driver = open(&workspace, &robot)?;
    Ok((workspace, Some(driver)))
}

/// With no console attached, its terminal is the only place to say why nothing moves.
fn report_troubles(socket: &std::path::Path, workspace: &Workspace) {
    let Ok(mut client) = Client::connect(socket) else { return };
    let (mut notice, mut was_latched) = (PauseNotice::default(), false);
    while let Ok(status) = client.status() {
        notice.update(&status, workspace);
        if let Some(stop) = status.stop.filter(|_| !was_latched) {
            output::warn(&format!("the e-stop is latched ({})", stop.source));
        }
        was_latched = status.estop;
        std::thread::sleep(Duration::from_millis(500));
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn a_real_robot_runs_alone_only_by_explicit_choice() {
        let is_allowed = |is_simulated: bool, flag: &str| {
            let line = format!("phy-console watchdog --driver any {flag}");
            let Some(cli::Command::Watchdog(options)) = cli::Cli::parse_from(line.split_whitespace()).command
            else {
                panic!("{line}")
            };
            require_supervision(is_simulated, &options).is_ok()
        };
        assert!(!is_allowed(false, "") && is_allowed(false, "--unattended") && is_allowed(true, ""));
    }
}
