//! The dashboard and the command line: the only place that wires the layers together.

mod cli;
mod commands;
mod dashboard;
mod exit;
mod home_paths;
mod host;
mod logging;
mod output;
mod registry;
mod terminal_kind;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
pub use host::{ActionReport, DirectLink, GoalReport, Report, RunVerdict, run_episode};
pub use registry::Registry;

/// Runs the command line of this process with these drivers.
pub fn run(registry: &Registry) -> ExitCode {
    let arguments = home_paths::expanded(cli::Cli::command()).get_matches();
    let cli = cli::Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    let exit = commands::run(cli, registry).unwrap_or_else(|failure| {
        tracing::error!(message = ?failure.message);
        output::warn(&format!("error: {}", failure.message));
        failure.exit
    });
    ExitCode::from(exit as u8)
}
