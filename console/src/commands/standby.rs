//! `standby`: the second process that cancels a robot's work when its watchdog is killed or frozen.

use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use phy_watchdog::Driver;
use phy_watchdog::standby::Launcher;
use phy_workspaces::Workspace;

use crate::exit::{Exit, Failure};
use crate::{host, logging};

/// Starts one for each driver that needs it. It logs to the workspace, if there is one.
pub(super) fn start(drivers: &mut [Box<dyn Driver>], workspace: Option<&Workspace>) -> Result<(), Failure> {
    let program = std::env::current_exe().map_err(Failure::failed)?;
    let root = workspace.map(|workspace| workspace.root().to_owned());
    let launcher: Launcher = Arc::new(move || {
        let mut command = Command::new(&program);
        command.arg("standby").args(root.iter().flat_map(|root| ["--workspace".as_ref(), root.as_os_str()]));
        command
    });
    drivers.iter_mut().try_for_each(|driver| {
        let robot = driver.profiles().first().map(|profile| profile.id.clone()).unwrap_or_default();
        driver.start_standby(&launcher).map_err(|fault| Failure::failed(format!("{robot}: {fault}")))
    })
}

pub(super) fn run(folder: Option<&Path>, driver: &str) -> Result<Exit, Failure> {
    // What ends the watchdog's terminal, process group or service must not end this too. It ends by itself.
    rustix::process::setsid().map_err(Failure::failed)?;
    host::on_signal(drop)?;
    folder.into_iter().flat_map(Workspace::open).for_each(|workspace| logging::start(&workspace, "standby"));
    tracing::info!(process = std::process::id(), "standing by");
    let socket = std::io::stdin().as_fd().try_clone_to_owned().map_err(Failure::failed)?;
    phy_drivers::stand_by(driver, socket.into()).map_err(Failure::failed)?;
    Ok(Exit::Done)
}
