//! `sessions`: a watchdog for a workspace's sessions, under the dashboard or until none is left.

mod example;
mod once;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Request, Speed, Supervision};
use phy_workspaces::files::sessions::{self, Owner, Schedule, Session, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::Target;
use phy_workspaces::store::Fingerprint;

pub(super) use self::once::Once;
use super::PauseNotice;
use crate::dashboard::{self, Role};
use crate::exit::{Exit, Failure};
use crate::host::{self, Checks, Signal, WatchdogProcess, recent};
use crate::{Registry, Report, cli, logging, output};

const PERIOD: Duration = Duration::from_millis(25);

pub(super) fn run(options: &cli::Sessions, registry: &Registry) -> Result<Exit, Failure> {
    let root = if options.example {
        example::write(options.workspace.as_deref())?
    } else {
        options.workspace.clone().unwrap_or_default()
    };
    let (bare, mind) =
        (host::targets::open_bare(&root).map_err(Failure::bad_input)?, options.thinking.mind()?);
    let is_headless = options.headless || !crate::terminal_kind::takes_dashboard();
    options.leading.require_dashboard(is_headless)?;
    let has_real_robot = host::targets::declared(&bare, registry)?.iter().any(Target::may_be_real);
    if is_headless && has_real_robot && !options.unattended {
        return Err(Failure::bad_input(
            "a real robot needs the dashboard for its stop key; pass --unattended to do without",
        ));
    }
    let (entries, warnings) = sessions::read_with_warnings(&bare.sessions_file())?;
    warnings.iter().for_each(|warning| output::warn(&format!("warning: {warning}")));
    let earlier: HashSet<String> =
        entries.into_iter().filter(|entry| entry.stage.is_final()).map(|entry| entry.id).collect();
    let remarks = Journal::open(&bare.journal_file())?.remark_count()?;

    let speed = options.speed.unwrap_or(if is_headless { Speed::Max } else { Speed::Times(1.0) });
    let flags = ["--run-sessions".to_owned(), format!("--speed={speed}")]
        .into_iter()
        .chain(options.seed.map(|seed| format!("--seed={seed}")));
    let flags = flags.chain(is_headless.then(|| "--unattended".to_owned()));
    let checks = Checks { refuses_harm: options.rehearsing.choice(), ..Checks::default() };
    let watchdog = WatchdogProcess::start(
        bare.root(),
        flags.map(OsString::from).chain(checks.flags()).chain(options.leading.flags()),
    )?;
    let workspace = super::open(bare.root())?;
    logging::start(&workspace, "console");
    recent::remember(&workspace);
    let (mut agent, own_workspace) =
        (host::open_agent(&workspace, &watchdog.socket)?.with_mind(mind), workspace.clone());
    let work = move || host::serve_inbox(&mut agent, &own_workspace, true);
    match is_headless {
        true => follow(&workspace, &watchdog.socket, remarks, Box::new(work))?,
        false => dashboard::run(&workspace, Role::Supervisor, options.show.opening(), Some(Box::new(work)))?,
    }
    let status = Client::connect(&watchdog.socket)?.status()?;
    if let Some((stage, _)) = host::Stage::stored(&workspace).ok().filter(|_| status.speed.is_some()) {
        // So that a replay has a hash to arrive at.
        Report::record(&stage, host::audit(&watchdog.socket, stage.scenario.goals())?, "")?;
    }
    let is_stopped = status.estop;
    drop(watchdog);

    let entries = sessions::read(&workspace.sessions_file())?;
    let (schedule, own) =
        (Schedule::of(&entries), || entries.iter().filter(|entry| !earlier.contains(&entry.id)));
    own().for_each(|entry| output::say(&line(&schedule, entry)));
    let succeeded = own().filter(|entry| entry.stage == Stage::Succeeded).count();
    output::say(&format!("{succeeded} of {} sessions succeeded", own().count()));
    output::say(&format!("workspace: {}", workspace.root().display()));
    Ok(match succeeded == own().count() {
        true => Exit::Done,
        false
            if is_stopped
                || (!is_headless
                    && own().any(|entry| matches!(entry.stage, Stage::Pending | Stage::Cancelled))) =>
        {
            Exit::Stopped
        }
        false => Exit::Failed,
    })
}

fn line<'a>(schedule: &Schedule<'a>, entry: &'a Session) -> String {
    let awaited: Vec<&str> = schedule.awaited(entry).collect();
    let waits = (entry.stage == Stage::Pending && !awaited.is_empty())
        .then(|| format!("it waits for {}", awaited.join(", ")));
    let detail = waits
        .or_else(|| entry.doubt.as_ref().map(ToString::to_string))
        .or_else(|| entry.error.clone())
        .map(|detail| format!(": {detail}"))
        .unwrap_or_default();
    format!("{:<10}{}{detail}", entry.status, entry.id)
}

/// Prints the transcript until no session can start or the stop latches. Ctrl-C is the stop key.
fn follow(
    workspace: &Workspace,
    socket: &Path,
    mut printed: u64,
    work: dashboard::Work,
) -> Result<(), Failure> {
    let (mut client, stopper) = (Client::connect(socket)?, Client::connect(socket)?);
    client.call(&Request::Supervise { supervision: Supervision::OpenSocket })?;
    host::on_signal(move |signal| match signal {
        Signal::Interrupt => drop(stopper.send(&Request::Stop { source: "Ctrl-C".to_owned() })),
        // The watchdog halts its robots and ends when this process does.
        Signal::End => std::process::exit(Exit::Stopped as i32),
    })?;
    let (agent, journal) = (std::thread::spawn(work), Journal::open(&workspace.journal_file())?);
    let (mut notice, mut read, mut is_done) = (PauseNotice::default(), None, false);
    while !agent.is_finished() {
        let (status, fingerprint) = (client.status()?, Fingerprint::of(&workspace.sessions_file()));
        if read.replace(fingerprint) != Some(fingerprint) {
            is_done = sessions::read(&workspace.sessions_file())
                .is_ok_and(|entries| is_drained(workspace, &entries));
        }
        for remark in journal.remarks_after(printed)? {
            output::remark(&remark);
            printed += 1;
        }
        if is_done || (status.estop && status.robots.iter().all(|robot| robot.running.is_none())) {
            return Ok(());
        }
        notice.update(&status, workspace);
        std::thread::sleep(PERIOD);
    }
    Ok(agent.join().map_err(|_| Failure::failed("the agent panicked"))??)
}

/// A session that another program has claimed, or that is for a robot which is not here, is not waited for.
fn is_drained(workspace: &Workspace, entries: &[Session]) -> bool {
    let (schedule, is_ours) = (Schedule::of(entries), |entry: &Session| {
        entry.claimed_by.as_ref().map_or(entry.is_for_agent(), |_| entry.has_our_claim())
    });
    let is_absent = |entry: &Session| {
        workspace
            .robot(&entry.target)
            .is_ok_and(|robot| !phy_workspaces::store::Lease::is_held(&robot.lease_file()))
    };
    let is_running =
        entries.iter().any(|entry| entry.stage.is_active() && is_ours(entry) && !is_absent(entry));
    !is_running
        && schedule.doomed().is_empty()
        && schedule.next(|entry| if is_absent(entry) { Owner::Nobody } else { Owner::Asker }).is_none()
}
