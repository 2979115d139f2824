//! `~` in the command line's paths. A shell expands it, but an MCP client's settings and `--workspace=~/lab` do not.

use std::any::TypeId;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, Command};

/// Finds the paths by their type, so that a new argument needs no thought.
pub(crate) fn expanded(command: Command) -> Command {
    let expand = |path: PathBuf| match phy_workspaces::expand_home(&path) {
        homeless if homeless.starts_with("~") => Err("`~` stands for the home folder, and there is none"),
        path => Ok(path),
    };
    let change = |argument: Arg| match argument.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
        true => argument.value_parser(PathBufValueParser::new().try_map(expand)),
        false => argument,
    };
    command.mut_args(change).mut_subcommands(expanded)
}
