//! `repair`: saves what is left of a damaged journal, and closes all that it may have been the only record of.

use std::time::Duration;

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::files::sessions::{self, Claim, Conclusion, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::{Holder, Lease};
use phy_workspaces::{Problem, RobotFolder, Workspace};

use crate::exit::{Exit, Failure};
use crate::output;

const UNKNOWN: &str = "the journal was damaged, so this may have run. It is not run again";
const LEASE_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) fn run(workspace: &Workspace) -> Result<Exit, Failure> {
    let path = workspace.journal_file();
    match Journal::open_to_read(&path)
        .and_then(|journal| journal.iter().try_for_each(Journal::require_sound_rows))
    {
        Ok(()) => {
            output::say(&format!("{}: it is not damaged, and is left as it is", path.display()));
            return Ok(Exit::Done);
        }
        Err(problem) if !problem.is_storage => return Err(problem.into()),
        Err(_) => {}
    }
    let _leases = take_leases(workspace).map_err(Failure::failed)?;
    let salvaged = Journal::salvage(&path)?;
    let journal = &salvaged.journal;
    let mut closed = Vec::new();
    for robot in workspace.robots() {
        closed.extend(journal.transaction(|| close_actions(robot, journal))?);
    }
    closed.extend(close_sessions(workspace, journal)?);
    let (actions, tasks, rows) = (journal.action_count()?, journal.tasks()?.len(), salvaged.rows);
    let kept = salvaged.install()?;
    output::say(&format!(
        "{}: saved {rows} rows; it now has {actions} actions and {tasks} tasks",
        path.display()
    ));
    output::say(&format!("the damaged file is kept as {}", kept.display()));
    closed.iter().take(20).for_each(|name| output::say(&format!("outcome unknown: {name}")));
    if !closed.is_empty() {
        output::say(&format!(
            "{} in all may have run, and will not run again; look at the robots first",
            closed.len()
        ));
    }
    Ok(Exit::Done)
}

/// A lease keeps its name, by which a lone robot is known.
fn take_leases(workspace: &Workspace) -> Result<Vec<Lease>, Problem> {
    let files = workspace.robots().iter().map(RobotFolder::lease_file).chain([workspace.agent_lease_file()]);
    let used = files.filter_map(|file| Some((Holder::read(&file)?, file)));
    used.map(|(holder, file)| Lease::take(&file, &holder.name, None, LEASE_TIMEOUT)).collect()
}

/// A claim reaches the journal before the file, so an entry that waits there may have run. One with no id has not.
fn close_actions(robot: &RobotFolder, journal: &Journal) -> Result<Vec<String>, Problem> {
    for entry in QueueFile::of(robot).read()?.entries.iter().filter(|entry| !entry.action.id.is_empty()) {
        let Some(status) = entry.status else { continue };
        journal.add_action(&robot.id, &entry.action, 0)?;
        if status.is_final() {
            journal.end_action(&robot.id, &entry.action.id, &Outcome::new(status, entry.result()), 0)?;
        }
    }
    let unknown = Outcome::new(Status::Unknown, format!("Outcome unknown: {UNKNOWN}"));
    let close = |id: String, tick| {
        journal
            .end_action(&robot.id, &id, &unknown, tick)
            .map(|()| format!("the action {id} of {}", robot.id))
    };
    journal
        .unfinished_actions(&robot.id)?
        .into_iter()
        .map(|record| close(record.action.id, record.seen_tick))
        .collect()
}

/// A session is claimed in its file before it moves. The agent goes on with a task that the journal still has.
fn close_sessions(workspace: &Workspace, journal: &Journal) -> Result<Vec<String>, Problem> {
    let (path, mut closed) = (workspace.sessions_file(), Vec::new());
    for entry in sessions::read(&path)?.iter().filter(|entry| entry.stage.is_active()) {
        if journal.task(&entry.id)?.is_none() {
            let conclusion = Conclusion::error(Stage::Failed, "OUTCOME_UNKNOWN", UNKNOWN);
            Claim::inherit(&path, entry)
                .restore(entry.claim_token.as_deref().unwrap_or_default(), &conclusion)?;
            closed.push(format!("the session {}", entry.id));
        }
    }
    Ok(closed)
}
