//! The dashboard and the command line: the only place that wires the layers together.

mod cli;
mod commands;
mod dashboard;
mod exit;
mod host;
mod logging;
mod output;
mod registry;
mod report;

use std::process::ExitCode;

use clap::Parser;
pub use host::{DirectLink, run_episode};
pub use registry::Registry;
pub use report::{ActionReport, GoalReport, Report, RunVerdict};

/// Runs the command line of this process with these drivers.
pub fn run(registry: &Registry) -> ExitCode {
    let exit = commands::run(cli::Cli::parse(), registry).unwrap_or_else(|failure| {
        tracing::error!(message = ?failure.message);
        output::warn(&format!("error: {}", failure.message));
        failure.exit
    });
    ExitCode::from(exit as u8)
}
