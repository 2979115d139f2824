//! `cron`: the workspace's schedule.

use clap::{ArgGroup, Args, Subcommand};
use phy_agent_core::chat::Address;
use phy_gateway::schedule::{self, Schedule, When};

use crate::cli::At;
use crate::exit::{Exit, Failure};
use crate::output;

#[derive(Subcommand)]
pub(crate) enum Cron {
    /// Add a job
    #[command(
        after_help = "Examples:\n  phy-console cron add --workspace lab --cron '0 8 * * *' --zone Europe/Berlin 'inspect shelf_a'\n  \
        phy-console cron add --workspace lab --at 20m --tell telegram:12345 'send dog to 0, 0'"
    )]
    Add(Add),
    /// Show each job, and its next run
    #[command(after_help = "Example:\n  phy-console cron list --workspace lab")]
    List(At),
    /// Remove a job
    #[command(after_help = "Example:\n  phy-console cron remove --workspace lab job_3f2a9c")]
    Remove {
        #[command(flatten)]
        at: At,
        /// As `cron list` shows it
        id: String,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("when").required(true).args(["at", "every", "cron"]))]
pub(crate) struct Add {
    #[command(flatten)]
    place: At,
    /// Once: 2030-01-31T08:00, or a delay such as 20m
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Such as 30m or 2h
    #[arg(long, value_name = "PERIOD")]
    every: Option<String>,
    /// Minute, hour, day of the month, month, and day of the week
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// Such as Europe/Berlin [default: this machine's]
    #[arg(long, alias = "tz", value_name = "NAME")]
    zone: Option<String>,
    /// The chat that gets each result [default: the gateway's `notify`]
    #[arg(long, value_name = "CHANNEL:CHAT")]
    tell: Option<Address>,
    /// What the agent is told each time
    instruction: String,
}

pub(super) fn run(command: Cron) -> Result<Exit, Failure> {
    let of = |at: &At| super::open(&at.workspace).map(|workspace| Schedule::of(&workspace));
    match command {
        Cron::Add(Add { place, at, every, cron, zone, tell, instruction }) => {
            let job = of(&place)?.add(&instruction, When { at, every, cron, zone }, tell, schedule::now())?;
            output::say(&format!("scheduled {job}; it runs while a gateway serves this workspace"));
        }
        Cron::List(at) => match &of(&at)?.describe(schedule::now())?[..] {
            [] => output::say("nothing is scheduled"),
            jobs => jobs.iter().for_each(|job| output::say(job)),
        },
        Cron::Remove { at, id } => of(&at)?.remove(&id).map(|()| output::say(&format!("removed {id}")))?,
    }
    Ok(Exit::Done)
}
