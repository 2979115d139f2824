//! The options of `cron`.

use clap::{ArgGroup, Args, Subcommand};
use phy_agent_core::chat::Address;

use super::At;

#[derive(Subcommand)]
pub(crate) enum Cron {
    /// Add a job
    #[command(
        after_help = "Examples:\n  phy-console cron add --workspace lab --cron '0 8 * * *' --zone Europe/Berlin 'inspect shelf_a'\n  \
        phy-console cron add --workspace lab --at 20m --tell telegram:12345 'send dog to 0, 0'"
    )]
    Add(NewJob),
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
pub(crate) struct NewJob {
    #[command(flatten)]
    pub place: At,
    /// Once: 2030-01-31T08:00, or a delay such as 20m
    #[arg(long, value_name = "TIME")]
    pub at: Option<String>,
    /// Such as 30m or 2h
    #[arg(long, value_name = "PERIOD")]
    pub every: Option<String>,
    /// Minute, hour, day of the month, month, and day of the week
    #[arg(long, value_name = "EXPRESSION")]
    pub cron: Option<String>,
    /// Such as Europe/Berlin [default: this machine's]
    #[arg(long, alias = "tz", value_name = "NAME")]
    pub zone: Option<String>,
    /// The chat that gets each result [default: the gateway's `notify`]
    #[arg(long, value_name = "CHANNEL:CHAT")]
    pub tell: Option<Address>,
    /// What the agent is told each time
    pub instruction: String,
}
