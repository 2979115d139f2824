//! `gateway` and `mcp`: a workspace as a service.

use std::ffi::OsString;
use std::sync::mpsc;

use phy_agent_core::Agent;
use phy_drivers::so101;
use phy_gateway::{McpServer, Options, Prepared, Settings};
use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Halt, Request};

use crate::exit::{Exit, Failure};
use crate::host::{self, Daemon, Signal, WatchdogProcess};
use crate::{Registry, cli, logging, output};

pub(super) fn run(options: &cli::Gateway, registry: &Registry) -> Result<Exit, Failure> {
    let settings = Settings::load(options.config.as_deref()).map_err(Failure::bad_input)?;
    let (mind, retention) = (options.hosting.thinking.mind()?, settings.retention);
    let prepared = Prepared::new(Options {
        settings,
        listen: options.listen,
        needs_token: !options.no_token,
        has_model: mind.is_some(),
        channels: &registry.channels,
        serial_ports: so101::likely_ports,
        tell: output::warn,
    })?;
    let (signalled, signals) = mpsc::channel();
    host::on_signal(move |signal| signalled.send(signal).unwrap_or(()))?;
    let (workspace, watchdog) = ensure_watchdog(&options.hosting)?;
    logging::start(&workspace, "gateway");
    if mind.is_some() && Agent::is_hosted(&workspace) {
        output::warn(
            "warning: another process hosts the agent, so this model is used only once that has ended",
        );
    }
    let gateway = prepared.start(&workspace).map_err(Failure::failed)?;
    let daemon = Daemon::start(workspace.root(), mind);
    retention.inspect(|age| super::prune::retain(workspace.clone(), *age));

    if signals.recv() == Ok(Signal::Interrupt) {
        latch(&workspace);
    }
    gateway.halt(daemon.dismiss());
    output::warn("the robots are halted");
    gateway.close(|| {
        output::warn("the channels and services are closed");
        daemon.await_leaving();
    });
    // Nothing is parked, since that would be a motion after the halt.
    drop(watchdog);
    Ok(Exit::Done)
}

pub(super) fn run_mcp(options: &cli::Hosting) -> Result<Exit, Failure> {
    let mind = options.thinking.mind()?;
    let (ended, endings) = mpsc::channel();
    let signalled = ended.clone();
    host::on_signal(move |signal| signalled.send(Ok(signal)).unwrap_or(()))?;
    let (workspace, watchdog) = ensure_watchdog(options)?;
    logging::start(&workspace, "mcp");
    let (server, daemon) = (McpServer::open(&workspace)?, Daemon::start(workspace.root(), mind));
    let own = server.clone();
    std::thread::spawn(move || ended.send(own.serve().map(|()| Signal::End)));

    let ending = endings.recv().unwrap_or(Ok(Signal::End));
    if ending == Ok(Signal::Interrupt) {
        latch(&workspace);
    }
    daemon.dismiss();
    server.close();
    drop(watchdog);
    ending.map(|_| Exit::Done).map_err(Failure::failed)
}

/// Ctrl-C is a stop key, here as everywhere.
fn latch(workspace: &Workspace) {
    let workspace = Workspace::open(workspace.root()).unwrap_or_else(|_| workspace.clone());
    match Halt::tell(&workspace, "Ctrl-C").latch() {
        Ok(()) => output::warn("the e-stop is latched (Ctrl-C)"),
        Err(problem) => output::warn(&format!("warning: the stop will not outlast a restart: {problem}")),
    }
}

/// With no source given, only a simulated workspace that nobody serves gets a watchdog.
fn ensure_watchdog(options: &cli::Hosting) -> Result<(Workspace, Option<WatchdogProcess>), Failure> {
    let root = &options.at.workspace;
    let open = || Workspace::open(root).map_err(Failure::bad_input);
    if !options.robot.is_empty() && !options.unattended {
        return Err(Failure::bad_input(
            "no console would supervise this real robot; pass --unattended if that is intended",
        ));
    }
    let flags: Vec<OsString> = options.watchdog_flags();
    if options.sim.is_none() && options.robot.is_empty() && options.driver.is_none() {
        let workspace = open()?;
        let is_served = workspace.sockets().iter().any(|socket| Client::connect(socket).is_ok());
        if is_served || !workspace.scenario_file().exists() {
            return match flags.first() {
                None => Ok((workspace, None)),
                Some(flag) => Err(Failure::bad_input(format!(
                    "{} is for a watchdog that this command starts, and it starts none here",
                    flag.display()
                ))),
            };
        }
    }
    let watchdog = WatchdogProcess::start(root, flags.into_iter())?;
    // Time must not wait for an agent, since another process may hold the lease.
    Client::connect(&watchdog.socket)?.call(&Request::Detach)?;
    Ok((open()?, Some(watchdog)))
}
