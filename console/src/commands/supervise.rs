//! `--robot`: real robots under the dashboard.

use std::path::PathBuf;

use phy_workspaces::control::Client;

use crate::cli::Play;
use crate::dashboard::{self, Opening, Role};
use crate::exit::{Exit, Failure};
use crate::host::{self, Fleet, WatchdogProcess, guard, recent};
use crate::{logging, output};

pub(super) fn run(options: &Play, robot_files: &[PathBuf]) -> Result<Exit, Failure> {
    let fleet = Fleet::load(robot_files, options.workspace.as_deref())?;
    if !crate::terminal_kind::takes_dashboard() {
        return Err(Failure::bad_input(
            "a real robot needs a terminal for its stop key, and not one with TERM=dumb; to do without, use `phy-console watchdog --robot FILE --unattended`",
        ));
    }
    let mind = options.thinking.mind()?;
    let mut watchdog =
        WatchdogProcess::supervise(&fleet, options.checks().flags().chain(options.leading.flags()))?;
    watchdog.needs_guard = !options.practice;
    let workspace = fleet.workspace()?;
    logging::start(&workspace, "console");
    recent::remember(&workspace);
    let (mut agent, own_workspace) =
        (host::open_agent(&workspace, &watchdog.socket)?.with_mind(mind), workspace.clone());
    let work = move || host::serve_inbox(&mut agent, &own_workspace, true);
    let opening = Opening { is_practice: options.practice, ..options.show.opening() };
    dashboard::run(&workspace, Role::Supervisor, opening, Some(Box::new(work)))?;
    output::say(&format!("workspace: {}", workspace.root().display()));
    let status = Client::connect(&watchdog.socket).and_then(|mut client| client.status());
    drop(watchdog);
    let Ok(status) = status else {
        if options.practice {
            return Err(Failure::failed("the watchdog was lost"));
        }
        let files: Vec<String> = fleet.files.iter().map(guard::full_name).collect();
        if let Err(failure) = guard::leave_guard(&fleet.root, &files) {
            output::warn(&format!("warning: no other watchdog starts: {}", failure.message));
        }
        return Err(Failure::failed(
            "the watchdog was lost; an arm holds where it was, and anything that still moves needs its power cut",
        ));
    };
    Ok(if status.estop { Exit::Stopped } else { Exit::Done })
}
