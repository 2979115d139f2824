//! The options of the commands that read what a workspace has recorded and learned.

use std::path::PathBuf;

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
