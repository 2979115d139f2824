//! `ask`: one instruction into the agent's inbox. This process is the agent if no other is.

use std::io::IsTerminal;
use std::path::Path;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use phy_agent_core::{Agent, AgentError, Mind};
use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Halt, Request};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Lease;
use phy_workspaces::task::{Priority, Task, TaskState};

use super::{PauseNotice, no_watchdog, watchdogs};
use crate::exit::{Exit, Failure};
use crate::host::{self, Signal};
use crate::{logging, output};

const PERIOD: Duration = Duration::from_millis(25);

/// For an instruction that means "stop". It needs no model, no agent and no choice of robot.
pub(super) fn stop(workspace: &Workspace) -> Result<Exit, Failure> {
    let confirmation = Halt::tell(workspace, "phy-console ask").finish();
    if !confirmation.is_whole() {
        return Err(Failure::failed(confirmation));
    }
    output::say(&confirmation.to_string());
    Ok(Exit::Done)
}

pub(super) fn run(
    workspace: &Workspace,
    robot: Option<&str>,
    text: &str,
    priority: Priority,
    mind: Option<Mind>,
) -> Result<Exit, Failure> {
    let mut serving = watchdogs(workspace);
    let has_several = serving.len() > 1;
    match robot.map(|id| workspace.robot(id)).transpose()? {
        Some(robot) => serving.retain_mut(|(_, client)| {
            client.status().is_ok_and(|status| status.robots.iter().any(|served| served.id == robot.id))
        }),
        None if has_several => {
            return Err(Failure::failed(
                "a task runs under one watchdog, and this fleet has several; choose with --robot",
            ));
        }
        None => {}
    }
    let (socket, mut client) = serving.pop().ok_or_else(|| no_watchdog(workspace))?;
    let status = client.status()?;
    if status.estop {
        return Err(Failure::failed("the e-stop is latched; reset and resume first"));
    }
    logging::start(workspace, "console");
    let stopper = Client::connect(&socket)?;
    host::on_signal(move |signal| match signal {
        Signal::Interrupt => {
            let _ = stopper.send(&Request::Stop { source: "Ctrl-C".to_owned() });
            Signal::end_soon();
        }
        // If this process is the agent, the watchdog halts its robots when the connection ends.
        Signal::End => std::process::exit(Exit::Stopped as i32),
    })?;
    // Only this process has the model's key, or knows which watchdog is meant, so it must be the agent for this task.
    let turn = (mind.is_some() || has_several).then(|| take_turn(workspace, &socket)).transpose()?;
    let (mut own_agent, _claim) = turn.map(|(agent, claim)| (agent.with_mind(mind), claim)).unzip();
    // A script must not wave away the questions of a model that somebody else hosts.
    if own_agent.is_some() || std::io::stdin().is_terminal() {
        super::question::relay(workspace)?;
    }
    super::tending::relay_questions(&socket)?;
    let journal = Journal::open(&workspace.journal_file())?;
    let mut printed = journal.remark_count()?;
    let task = Task::new(&host::fresh_session_id(), text, Vec::new(), priority);
    host::post_task(workspace, &task, status.speed.is_some())?;

    let (mut hosted, mut notice): (Option<JoinHandle<Result<(), AgentError>>>, _) =
        (None, PauseNotice::default());
    loop {
        let ended = journal.task(&task.id)?.filter(|task| task.state.is_final());
        for remark in journal.remarks_after(printed)? {
            output::remark(&remark);
            printed += 1;
        }
        if let Some(thread) = hosted.take_if(|thread| thread.is_finished()) {
            thread.join().map_err(|_| Failure::failed("the agent panicked"))??;
        }
        match ended {
            Some(task) if hosted.is_none() => {
                return Ok(if task.state == TaskState::Succeeded { Exit::Done } else { Exit::Failed });
            }
            None if let Some(mut agent) = own_agent.take() => {
                let (id, own_workspace) = (task.id.clone(), workspace.clone());
                hosted = Some(std::thread::spawn(move || host::serve_until(&mut agent, &own_workspace, &id)));
            }
            None if hosted.is_none() && !Agent::is_hosted(workspace) => {
                let own_workspace = workspace.clone();
                let agent = host::open_agent(workspace, &socket).ok();
                hosted = agent.map(|mut agent| {
                    std::thread::spawn(move || host::serve_inbox(&mut agent, &own_workspace, false))
                });
            }
            _ => {}
        }
        let status = client.status()?;
        if status.estop {
            output::warn(&format!(
                "stopped; {} stays in SESSIONS.md and goes on under the next agent, after reset and resume",
                task.id
            ));
            return Ok(Exit::Stopped);
        }
        notice.update(&status, workspace);
        std::thread::sleep(PERIOD);
    }
}

/// Waits until whoever hosts the agent has finished its task and stood aside.
fn take_turn(workspace: &Workspace, socket: &Path) -> Result<(Agent, Lease), Failure> {
    let (mut claim, began, mut has_told) = (None, Instant::now(), false);
    loop {
        match claim.take().map_or_else(|| Agent::claim_turn(workspace), Ok) {
            Ok(held) if Agent::is_hosted(workspace) => claim = Some(held),
            Ok(held) => return Ok((host::open_agent(workspace, socket)?, held)),
            Err(problem) if problem.is_storage => return Err(problem.into()),
            Err(_) => {}
        }
        if Client::connect(socket)?.status()?.estop {
            return Err(Failure {
                exit: Exit::Stopped,
                message: "stopped before the instruction was taken".to_owned(),
            });
        }
        if began.elapsed() > Duration::from_secs(1) && !std::mem::replace(&mut has_told, true) {
            output::warn("waiting for the task that is under way");
        }
        std::thread::sleep(PERIOD);
    }
}
