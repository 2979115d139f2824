//! The options of the commands that read what a workspace has recorded and learned.

use std::path::PathBuf;
use std::time::Duration;

use phy_workspaces::time;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  phy-console export lab\n  phy-console export lab --out handout")]
pub(crate) struct Export {
    /// The workspace's folder
    pub dir: PathBuf,
    /// Where report.html and run.mcap go [default: DIR/export]
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  phy-console experience --workspace lab\n  \
    phy-console experience --workspace lab retire learned-held")]
pub(crate) struct Experience {
    /// The workspace's folder
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    pub workspace: PathBuf,
    /// Print it as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub change: Option<ExperienceChange>,
}

#[derive(clap::Subcommand)]
pub(crate) enum ExperienceChange {
    /// Take a skill, a lesson or a place out of use
    #[command(after_help = "Example:\n  phy-console experience --workspace lab retire learned-held")]
    Retire {
        /// As the list shows it
        name: String,
    },
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  phy-console prune --workspace lab --older-than 30d\n  \
    phy-console prune --runs --older-than 2w --yes")]
pub(crate) struct Prune {
    /// Remove this workspace's old pictures, recordings and history
    #[arg(long, value_name = "DIR", required_unless_present = "runs", conflicts_with = "runs")]
    pub workspace: Option<PathBuf>,
    /// Remove whole runs that were started with no --workspace
    #[arg(long)]
    pub runs: bool,
    /// Such as 12h, 30d or 2w
    #[arg(long, value_name = "AGE", value_parser = age)]
    pub older_than: Duration,
    /// Do not ask first; a script needs this
    #[arg(long, short)]
    pub yes: bool,
}

fn age(text: &str) -> Result<Duration, &'static str> {
    // To the parser `m` is minutes, and here it would as likely be meant as months.
    let text = Some(text.trim()).filter(|text| !text.ends_with(['m', 'M']));
    text.and_then(time::duration).ok_or("give weeks, days, hours or minutes, such as 2w, 30d, 12h or 90min")
}
