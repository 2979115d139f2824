//! `gateway` and `mcp`: a workspace as a service.

use std::sync::mpsc;

use phy_agent_core::Agent;
use phy_drivers::so101;
use phy_gateway::{McpServer, Options, Prepared, Settings};
use phy_workspaces::Workspace;
use phy_workspaces::control::Halt;

use crate::exit::{Exit, Failure};
use crate::host::{self, Resident, Signal};
use crate::{Registry, cli, logging, output};

pub(super) fn run(options: &cli::Gateway, registry: &Registry) -> Result<Exit, Failure> {
    let settings = Settings::load(options.config.as_deref()).map_err(Failure::bad_input)?;
    let mind = options.hosting.thinking.mind()?;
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
    let (workspace, watchdog) = host::ensure_watchdog(&options.hosting)?;
    logging::start(&workspace, "gateway");
    if mind.is_some() && Agent::is_hosted(&workspace) {
        output::warn(
            "warning: another process hosts the agent, so this model is used only once that has ended",
        );
    }
    let gateway = prepared.start(&workspace).map_err(Failure::failed)?;
    let resident = Resident::start(workspace.root(), mind);

    if signals.recv() == Ok(Signal::Interrupt) {
        latch(&workspace);
    }
    gateway.halt(resident.dismiss());
    output::warn("the robots are halted");
    gateway.close(|| {
        output::warn("the channels and services are closed");
        resident.await_leaving();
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
    let (workspace, watchdog) = host::ensure_watchdog(options)?;
    logging::start(&workspace, "mcp");
    let (server, resident) = (McpServer::open(&workspace)?, Resident::start(workspace.root(), mind));
    let own = server.clone();
    std::thread::spawn(move || ended.send(own.serve().map(|()| Signal::End)));

    let ending = endings.recv().unwrap_or(Ok(Signal::End));
    if ending == Ok(Signal::Interrupt) {
        latch(&workspace);
    }
    resident.dismiss();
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
