//! A run with no dashboard: a plain transcript, and Ctrl-C as the stop key.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_agent_core::{AgentError, Mind};
use phy_workspaces::control::{Client, Request, Status, Supervision};
use phy_workspaces::journal::Journal;

use super::PauseNotice;
use crate::exit::Failure;
use crate::host::{self, Signal, Stage};
use crate::{Report, output};

const PERIOD: Duration = Duration::from_millis(25);
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(5);

enum Event {
    Reported(Report),
    Ended(Result<(), AgentError>),
    ToldToEnd,
}

pub(super) fn run(
    stage: &Stage,
    socket: &Path,
    is_quiet: bool,
    mind: Option<Mind>,
) -> Result<Report, Failure> {
    let mut client = Client::connect(socket)?;
    client.call(&Request::Supervise { supervision: Supervision::OpenSocket })?;
    let (events, inbox) = mpsc::channel();
    let (signalled, stopper) = (events.clone(), Client::connect(socket)?);
    // The robots are told from the signal's own thread, since this one may be blocked on its output.
    host::on_signal(move |signal| match signal {
        Signal::Interrupt => drop(stopper.send(&Request::Stop { source: "Ctrl-C".to_owned() })),
        Signal::End => drop((stopper.send(&Request::Pause), signalled.send(Event::ToldToEnd))),
    })?;
    let journal = Journal::open(&stage.workspace.journal_file())?;
    let mut printed = journal.remark_count()?;
    if mind.is_some() {
        super::question::relay(&stage.workspace)?;
    }
    let agent = host::open_agent(&stage.workspace, socket)?.with_mind(mind);
    let (own_stage, own_socket) = (stage.clone(), socket.to_owned());
    std::thread::spawn(move || {
        let ended = host::play(
            agent,
            &own_stage,
            &own_socket,
            |report| drop(events.send(Event::Reported(report))),
            false,
        );
        let _ = events.send(Event::Ended(ended));
    });

    let (mut report, mut notice) = (None, PauseNotice::default());
    let stop_reason = loop {
        let event = inbox.recv_timeout(PERIOD);
        for remark in if is_quiet { Vec::new() } else { journal.remarks_after(printed)? } {
            output::remark(&remark);
            printed += 1;
        }
        match event {
            Ok(Event::Reported(gathered)) => report = Some(gathered),
            Ok(Event::ToldToEnd) => break "the run was told to end".to_owned(),
            Ok(Event::Ended(Err(error))) if report.is_none() => return Err(error.into()),
            Ok(Event::Ended(_)) | Err(RecvTimeoutError::Disconnected) => break String::new(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let status = client.status()?;
        notice.update(&status, &stage.workspace);
        if status.estop {
            break stop_reason(await_standstill(&mut client)?, stage);
        }
    };
    match report {
        Some(report) => Ok(report),
        None => Ok(Report::record(stage, host::audit(socket, stage.scenario.goals())?, &stop_reason)?),
    }
}

/// Waits until the stop is confirmed and what it interrupted is recorded, or it is clear that it will not be.
fn await_standstill(client: &mut Client) -> Result<Status, Failure> {
    let deadline = Instant::now() + CONFIRMATION_TIMEOUT;
    loop {
        let status = client.status()?;
        let is_recorded = status.robots.iter().all(|robot| robot.running.is_none() && robot.pending == 0);
        if (is_recorded && status.stop.as_ref().is_none_or(|stop| stop.confirmed))
            || Instant::now() > deadline
        {
            return Ok(status);
        }
        std::thread::sleep(PERIOD);
    }
}

fn stop_reason(status: Status, stage: &Stage) -> String {
    let (source, root) =
        (status.stop.unwrap_or_default().source, phy_workspaces::text::shell_word(stage.workspace.root()));
    format!(
        "the e-stop is latched ({source}); to go on, `phy-console reset --workspace {root}` and run this again there"
    )
}
