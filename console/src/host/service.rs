//! The agent's life inside a console.

use std::path::Path;
use std::time::Duration;

use phy_agent_core::{Agent, AgentError, FileLink};
use phy_workspaces::control::{Audit, Client, LinkError, Reply, Request};
use phy_workspaces::files::sessions;
use phy_workspaces::goal::Goal;
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Fingerprint;
use phy_workspaces::task::Task;
use phy_workspaces::text::fresh_id;
use phy_workspaces::{Problem, Workspace};

use super::Stage;
use crate::Report;

const INBOX_PERIOD: Duration = Duration::from_millis(150);

pub(crate) fn open_agent(workspace: &Workspace, socket: &Path) -> Result<Agent, AgentError> {
    Ok(Agent::open(workspace, Box::new(FileLink::connect(workspace, socket)?))?)
}

pub(crate) fn fresh_session_id() -> String {
    // Long enough never to repeat: a repeated id would be answered with the earlier task's verdict.
    format!("ask_{}", fresh_id())
}

/// Puts a task into the agent's inbox, and leaves older ones that were posted so to the journal.
pub(crate) fn post_task(workspace: &Workspace, task: &Task, is_simulated: bool) -> Result<(), Problem> {
    Agent::install_files(workspace, is_simulated)?;
    sessions::post(&workspace.sessions_file(), task, None)?;
    if let Ok(Some(journal)) = Journal::open_to_read(&workspace.journal_file()) {
        // The task is posted, whatever becomes of this.
        let _ = sessions::retire(&workspace.sessions_file(), |entry| {
            entry.is_transient && journal.task(&entry.id).is_ok_and(|task| task.is_some())
        });
    }
    Ok(())
}

/// Plays the scenario's task, hands over its report, and then serves the inbox.
pub(crate) fn play(
    mut agent: Agent,
    stage: &Stage,
    socket: &Path,
    reported: impl FnOnce(Report),
    stays: bool,
) -> Result<(), AgentError> {
    agent.run(stage.task())?;
    reported(Report::record(stage, audit(socket, stage.scenario.goals())?, "")?);
    serve_inbox(&mut agent, &stage.workspace, stays)
}

/// Runs the sessions that wait, one after another. When there are none, it waits for more only if it `stays`.
pub(crate) fn serve_inbox(agent: &mut Agent, workspace: &Workspace, stays: bool) -> Result<(), AgentError> {
    serve_inbox_while(agent, workspace, || stays)
}

pub(super) fn serve_inbox_while(
    agent: &mut Agent,
    workspace: &Workspace,
    stays: impl Fn() -> bool,
) -> Result<(), AgentError> {
    loop {
        let read = Fingerprint::of(&workspace.sessions_file());
        if agent.is_turn_claimed() {
            agent.release()?;
            if !stays() {
                return Ok(());
            }
            agent.stand_aside()?;
        }
        if let Some(task) = agent.next_task()? {
            agent.run(task)?;
            continue;
        }
        agent.release()?;
        while read == Fingerprint::of(&workspace.sessions_file()) && !agent.is_turn_claimed() {
            if !stays() {
                return Ok(());
            }
            std::thread::sleep(INBOX_PERIOD);
        }
    }
}

/// Runs the sessions that come before this one, and then this one.
pub(crate) fn serve_until(agent: &mut Agent, workspace: &Workspace, id: &str) -> Result<(), AgentError> {
    loop {
        match agent.next_task()? {
            Some(task) if agent.run(task.clone())?.id == id => return agent.release(),
            Some(_) => {}
            None if is_waiting(workspace, id) => {
                agent.release().map(|()| std::thread::sleep(INBOX_PERIOD))?
            }
            None => return agent.release(),
        }
    }
}

/// Whether a session waits for its turn behind the supervisor's.
fn is_waiting(workspace: &Workspace, id: &str) -> bool {
    let entries = sessions::read(&workspace.sessions_file()).unwrap_or_default();
    entries.iter().any(|entry| entry.stage == sessions::Stage::Pending && entry.id == id)
}

/// Asked over a connection of its own, since the agent's is refused.
pub(crate) fn audit(socket: &Path, goals: &[Goal]) -> Result<Audit, LinkError> {
    match Client::connect(socket)?.call(&Request::Audit { goals: goals.to_vec() })? {
        Reply::Audit(audit) => Ok(audit),
        other => Err(LinkError::Garbled(format!("{other:?}"))),
    }
}
