//! `watchdog`: the execution layer alone.

use std::cell::Cell;
use std::time::Duration;

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Attendance, Doors, Driver, Settings, Watchdog};
use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Request, Speed};

use super::{PauseNotice, original, parking};
use crate::exit::{Exit, Failure};
use crate::host::{self, Fleet, Signal, Stage};
use crate::{Registry, cli, logging, output};

pub(super) fn run(options: &cli::Watchdog, registry: &Registry) -> Result<Exit, Failure> {
    let fleet = (!options.robot.is_empty())
        .then(|| Fleet::load(&options.robot, options.workspace.as_deref()))
        .transpose()?;
    let mut settings = Settings::new(Doors::Open, options.speed.unwrap_or(Speed::Times(1.0)));
    let (workspace, drivers) = if let Some(fleet) = &fleet {
        require_supervision(false, options)?;
        settings.attendance =
            Some(if options.hosted { Attendance::Supervised } else { Attendance::Unattended });
        let drivers = fleet.open_drivers(registry)?;
        (fleet.workspace()?, drivers)
    } else {
        let (workspace, driver) = open_driver(options, registry)?;
        require_supervision(driver.clock().can_hold, options)?;
        (workspace, vec![driver])
    };
    logging::start(&workspace, "watchdog");
    (settings.await_agent, settings.poll_period) =
        (options.hosted, Duration::from_secs_f64(options.interval));
    settings.needs_approval = options.approve;
    // Caught from before the first file appears, so that an early SIGTERM still ends it in good order.
    let (end, told_to_end) = std::sync::mpsc::channel();
    let signalled = end.clone();
    host::on_signal(move |signal| signalled.send(signal).unwrap_or(()))?;
    let watchdog = Watchdog::start(&workspace, drivers, &settings).map_err(Failure::failed)?;
    let socket = watchdog.socket().unwrap_or("".as_ref()).to_owned();
    let ((connection, replies), own_workspace) = (watchdog.connect(), workspace.clone());
    let unattended = fleet.filter(|_| !options.hosted);
    if unattended.is_some() && connection.telemetry().is_speed_reduced {
        output::warn(
            "warning: the speed is reduced until every robot has passed its stop test in this workspace, under a console",
        );
    }
    std::thread::spawn(move || {
        let Ok(signal) = told_to_end.recv() else { return };
        if let Some(fleet) = unattended {
            // Ctrl-C is a stop key, so nothing moves after it.
            let is_stopped = Cell::new(signal == Signal::Interrupt);
            let is_broken_off = || {
                is_stopped.set(is_stopped.get() || told_to_end.try_recv().is_ok());
                is_stopped.get()
            };
            parking::warn_of_torque(
                &fleet,
                &parking::park(&connection, &replies, &own_workspace, is_broken_off),
            );
        }
        connection.send(Request::Shutdown);
    });
    if options.hosted {
        output::say(&socket.to_string_lossy());
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            end.send(Signal::End)
        });
    } else {
        output::warn(&format!(
            "serving {}; the robots move with no console until SIGTERM",
            workspace.root().display()
        ));
        std::thread::spawn(move || report_troubles(&socket, &workspace));
    }
    watchdog.wait();
    Ok(Exit::Done)
}

fn require_supervision(is_simulated: bool, options: &cli::Watchdog) -> Result<(), Failure> {
    if is_simulated || options.unattended || (options.hosted && !options.robot.is_empty()) {
        return Ok(());
    }
    Err(Failure::bad_input(
        "no console would supervise this real robot; pass --unattended if that is intended",
    ))
}

fn open_driver(
    options: &cli::Watchdog,
    registry: &Registry,
) -> Result<(Workspace, Box<dyn Driver>), Failure> {
    if let Some(source) = &options.sim {
        let scenario = Scenario::load(source).map_err(Failure::bad_input)?;
        let stage = Stage::prepare(scenario, options.seed, options.workspace.as_deref())?;
        return Ok((stage.workspace, Box::new(Simulator::new(&stage.scenario, stage.seed))));
    }
    let open = registry.find(options.driver.as_deref().unwrap_or_default())?;
    let (workspace, robot) = original::locate(options.workspace.as_deref(), options.robot_id.as_deref())?;
    let driver = open(&workspace, &robot)?;
    Ok((workspace, driver))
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
