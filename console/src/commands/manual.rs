//! `completions` and `man`: the command line, described to a shell and to `man`.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use phy_workspaces::AtPath;

use crate::cli::Cli;
use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn print_completions(shell: Shell) -> Exit {
    // Into memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash it spells the hyphen of our name in two ways, and then completes no command's options.
    let script = String::from_utf8_lossy(&script).replace("phy__subcmd__console", "phy__console");
    if std::io::stdout().write_all(script.as_bytes()).is_ok() { Exit::Done } else { Exit::Failed }
}

pub(super) fn write_pages(folder: &Path) -> Result<Exit, Failure> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.at_path("write the manual into", folder)?;
    output::say(&format!("wrote the manual pages into {}", folder.display()));
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    /// As a shell would split it, up to a redirection.
    fn words(line: &str) -> Vec<&str> {
        let parts = line.split(" > ").next().unwrap().split('\'').enumerate();
        parts
            .flat_map(|(n, part)| if n % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
            .collect()
    }

    fn check(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<&str> =
            help.lines().map(str::trim).filter(|line| line.starts_with("phy-console")).collect();
        assert!(
            examples.iter().any(|line| words(line).contains(&command.get_name())),
            "{}",
            command.get_name()
        );
        for example in examples {
            Cli::try_parse_from(words(example)).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "{} does not explain {}",
                command.get_name(),
                argument.get_id()
            );
        }
        command.get_subcommands().for_each(check);
    }

    #[test]
    fn every_command_explains_its_arguments_and_has_an_example_that_parses() {
        check(&Cli::command());
    }
}
