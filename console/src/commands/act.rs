//! `act`: one action, through ACTION.md or as the operator.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Parameters, Status, Terms};
use phy_workspaces::control::{Client, Request};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::CONFIRM;
use phy_workspaces::text::{fresh_id, json};

use super::{PauseNotice, choose_robot, serving};
use crate::exit::{Exit, Failure};
use crate::host::{self, Signal};
use crate::{cli, output};

const PERIOD: Duration = Duration::from_millis(5);

pub(super) fn run(workspace: &Workspace, options: &cli::Act) -> Result<Exit, Failure> {
    let robot = choose_robot(workspace, options.robot.as_deref())?;
    let action_type = options.action_type.trim().to_lowercase();
    if action_type.is_empty() {
        return Err(Failure::bad_input("the action type is empty; EMBODIED.md lists the robot's actions"));
    }
    let action = Action {
        id: fresh_id(),
        action_type,
        parameters: parameters(options.parameters.as_deref())?,
        terms: Terms::default(),
    };
    // With no watchdog nothing is queued: it would move the robot at some later time, with nobody watching.
    let (socket, mut client) = serving(workspace, robot)?;
    if action.action_type == CONFIRM {
        super::tending::relay_questions(&socket)?;
    }
    let (stopper, cancel) =
        (Client::connect(&socket)?, Request::Cancel { robot: robot.id.clone(), id: action.id.clone() });
    let is_withdrawn = Arc::new(AtomicBool::new(false));
    let (withdrawn, own_cancel) = (Arc::clone(&is_withdrawn), cancel.clone());
    host::on_signal(move |signal| {
        withdrawn.store(true, Ordering::SeqCst);
        Signal::end_soon();
        let stop = Request::Stop { source: "Ctrl-C".to_owned() };
        let _ = stopper.send(if signal == Signal::Interrupt { &stop } else { &own_cancel });
    })?;
    if options.takes_control {
        client.call(&Request::TakeControl { name: format!("act (process {})", std::process::id()) })?;
        client.call(&Request::Submit { robot: robot.id.clone(), action: Box::new(action.clone()) })?;
    } else if action.action_type == phy_workspaces::profile::STOP {
        // Not through the file, which may be unclear or full.
        client.call(&Request::Submit { robot: robot.id.clone(), action: Box::new(action.clone()) })?;
    } else {
        QueueFile::of(robot).append([action.clone()])?;
    }
    let journal = Journal::open(&workspace.journal_file())?;
    let mut notice = PauseNotice::default();
    let mut is_recalled = false;
    let outcome = loop {
        let (status, record) = (client.status(), journal.action(&robot.id, &action.id)?);
        let is_known = record.is_some();
        if let Some(record) = record.filter(|record| record.outcome.status.is_final()) {
            break record.outcome;
        }
        let status = status?;
        // The journal would never show an outcome.
        if let Some(problem) = status.problems.iter().find(|problem| status.estop && problem.is_storage) {
            return Err(Failure::failed(format!("the e-stop is latched: {problem}")));
        }
        // The watchdog may not have read the action yet when the signal came.
        if is_known && is_withdrawn.load(Ordering::SeqCst) && !std::mem::replace(&mut is_recalled, true) {
            client.call(&cancel)?;
        }
        notice.update(&status, workspace);
        std::thread::sleep(PERIOD);
    };
    if options.takes_control {
        client.call(&Request::GiveBack)?;
    }
    let line = format!("{}: {}", outcome.status.as_str(), outcome.result);
    if outcome.status == Status::Completed {
        output::say(&line);
        return Ok(Exit::Done);
    }
    output::warn(&line);
    Ok(if outcome.status == Status::Cancelled { Exit::Stopped } else { Exit::Failed })
}

fn parameters(text: Option<&str>) -> Result<Parameters, Failure> {
    match json::parse(text.unwrap_or("{}"))
        .map_err(|problem| Failure::bad_input(format!("the parameters: {problem}")))?
    {
        serde_json::Value::Object(parameters) => Ok(parameters),
        _ => Err(Failure::bad_input("the parameters must be a JSON object, such as '{\"seconds\": 1}'")),
    }
}
