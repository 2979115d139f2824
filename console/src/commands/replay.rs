//! `replay`: a recorded run on the dashboard, simulated again to its hash, or forked.

use std::ffi::OsString;

use clap::ValueEnum;
use phy_sim::Simulator;
use phy_watchdog::{Driver, StoredRun};
use phy_workspaces::control::{Audit, Injection};
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace};
use serde::Serialize;

use super::play::{self, RunOptions};
use crate::dashboard::{self, ExitReason};
use crate::exit::{Exit, Failure};
use crate::host::{self, Reported, Stage};
use crate::{Report, cli, output};

pub(super) fn run(workspace: &Workspace, options: &cli::Replay) -> Result<Exit, Failure> {
    let is_headless = options.headless || options.json || !crate::terminal_kind::takes_dashboard();
    let opening = options.show.opening();
    if host::holds_real_run(workspace) {
        if is_headless || options.fork_at.is_some() {
            let problem =
                Problem::new("this run was of real robots, so it cannot be simulated again or forked");
            return Err(Failure::bad_input(
                problem
                    .in_file(workspace.root())
                    .remedy("watch it with a plain `replay` in a terminal, or `export` it"),
            ));
        }
        return dashboard::rewind(workspace, None, opening).map(|_| Exit::Done);
    }
    let (stage, journal) = Stage::stored(workspace)?;
    if let Some(seconds) = options.fork_at {
        let reseed = options.seed.map(|seed| Injection::Reseed { seed });
        let injections: Vec<Injection> = reseed.into_iter().chain(options.fault.iter().cloned()).collect();
        let mind = options.thinking.mind()?;
        let fork = stage.fork(seconds, &injections, options.workspace.as_deref())?;
        let run_options = RunOptions {
            speed: None,
            is_headless,
            is_json: options.json,
            checks: Default::default(),
            opening,
            mind,
        };
        return play::play(&fork, run_options);
    }
    if is_headless {
        return check(&stage, &journal, options.json);
    }
    let ExitReason::Fork { seconds, seed, fault, opening } =
        dashboard::rewind(workspace, Some(&stage), opening)?
    else {
        return Ok(Exit::Done);
    };
    output::warn("taking the run up to the fork…");
    let mut flags = vec![format!("--fork-at={seconds}"), format!("--lang={}", opening.language.code())];
    flags.extend(opening.graphics.to_possible_value().map(|it| format!("--graphics={}", it.get_name())));
    flags.extend(seed.map(|seed| format!("--seed={seed}")));
    flags.extend(fault.map(|fault| format!("--fault={fault}")));
    flags.extend(opening.is_presenting.then(|| "--present".to_owned()));
    let line = [OsString::from("replay"), workspace.root().into()]
        .into_iter()
        .chain(flags.into_iter().map(OsString::from))
        .chain(options.thinking.flags());
    Err(super::restart_with(line.collect()))
}

const UNFINISHED: &str = "the run ended before its task did";

#[derive(Serialize)]
struct Replayed<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// `false` if the report is only the recorded one.
    simulated_again: bool,
}

/// Simulates the run again if this simulator made it, and checks that it arrives where the run did.
fn check(stage: &Stage, journal: &Journal, is_json: bool) -> Result<Exit, Failure> {
    let recorded = Reported::read(journal)?.map(|reported| reported.audit);
    let mut simulator = Simulator::new(&stage.scenario, stage.seed);
    let run = StoredRun::read(&simulator, journal)?;
    if let Some(why) = run.unrepeatable {
        let hash = recorded.as_ref().map_or("it ended without recording a state_hash".to_owned(), |audit| {
            format!("its recorded state_hash is {}", audit.state_hash)
        });
        let unaudited = || Audit { seconds: simulator.clock().seconds(run.last_tick), ..Audit::default() };
        let report = Report::gather(stage, recorded.unwrap_or_else(unaudited), UNFINISHED)?;
        let note = format!("the run was not simulated again, as {why}; {hash}");
        if is_json {
            report.print_json(&Replayed { report: &report, simulated_again: false });
            output::warn(&note);
        } else {
            report.summary(None).iter().chain([&note]).for_each(|line| output::say(line));
        }
        return Ok(report.exit());
    }
    phy_watchdog::replay(&mut simulator, journal, recorded.as_ref()).map_err(Failure::failed)?;
    let audit = simulator.audit(stage.scenario.goals()).unwrap_or_default();
    let report = Report::gather(stage, audit, UNFINISHED)?;
    if is_json {
        report.print_json(&Replayed { report: &report, simulated_again: true });
    } else {
        report.print(false);
    }
    match recorded.filter(|recorded| recorded.state_hash != report.state_hash) {
        Some(recorded) => Err(Failure::failed(format!(
            "the replay does not reach the run's own state_hash, {}; the run may be from a system with another C library",
            recorded.state_hash
        ))),
        None => Ok(report.exit()),
    }
}
