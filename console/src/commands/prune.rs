//! `prune`, and a gateway's retention.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::DecimalBytes;
use phy_workspaces::pruning::{self, Cutoff, Files, Pruning};
use phy_workspaces::{Problem, Workspace, store};

use crate::exit::{Exit, Failure};
use crate::{cli, output};

const RETENTION_PERIOD: Duration = Duration::from_secs(3600);

pub(super) fn run(options: &cli::Prune) -> Result<Exit, Failure> {
    let cutoff = Cutoff::ago(options.older_than);
    let Some(folder) = &options.workspace else {
        let home = store::data_folder().map(|data| data.join("runs"));
        let runs = old_runs(home.as_deref(), &cutoff);
        let lines = runs.paths.iter().map(|run| run.display().to_string());
        let lines = Vec::from_iter(lines.chain(describe("runs in all", &runs)));
        return ask_and(&lines, &cutoff, options.yes, || remove_runs(home.as_deref(), &cutoff, &runs));
    };
    let workspace = super::open(folder)?;
    let pruning = Pruning::plan(&workspace, &cutoff)?;
    let rows = (pruning.rows > 0).then(|| {
        format!(
            "{} rows of the journal: transcripts, plans, readings, motion and conversations",
            pruning.rows
        )
    });
    let files = [
        describe("evidence pictures", &pruning.pictures),
        describe(
            "recordings of policies and teleoperation, from which no dataset can then be made",
            &pruning.recordings,
        ),
        describe("folders of sessions' artifacts", &pruning.artifacts),
    ];
    let lines = Vec::from_iter(files.into_iter().chain([rows]).flatten());
    ask_and(&lines, &pruning.cutoff, options.yes, || pruning.carry_out(&workspace))
}

fn describe(what: &str, files: &Files) -> Option<String> {
    (!files.paths.is_empty()).then(|| format!("{} {what} ({})", files.paths.len(), DecimalBytes(files.bytes)))
}

fn ask_and(
    lines: &[String],
    cutoff: &Cutoff,
    is_confirmed: bool,
    remove: impl FnOnce() -> Result<(), Problem>,
) -> Result<Exit, Failure> {
    if lines.is_empty() {
        output::say(&format!("there is nothing to remove from before {cutoff}"));
        return Ok(Exit::Done);
    }
    output::say(&format!("from before {cutoff}, this would remove:"));
    lines.iter().for_each(|line| output::say(&format!("  {line}")));
    if !(is_confirmed || (std::io::stdin().is_terminal() && output::confirm("Remove all of that for good?")))
    {
        return Err(Failure::failed("nothing was removed; --yes removes it without asking"));
    }
    remove().map_err(Failure::failed)?;
    output::say("removed");
    Ok(Exit::Done)
}

fn old_runs(home: Option<&Path>, cutoff: &Cutoff) -> Files {
    let is_at_rest =
        |run: &PathBuf| Workspace::open(run).is_ok_and(|workspace| !pruning::is_in_use(&workspace));
    home.map(|home| Files::older_than(cutoff, home, is_at_rest)).unwrap_or_default()
}

/// One of those that were listed may have been resumed while the question waited.
fn remove_runs(home: Option<&Path>, cutoff: &Cutoff, listed: &Files) -> Result<(), Problem> {
    let mut runs = old_runs(home, cutoff);
    runs.paths.retain(|run| listed.paths.contains(run));
    runs.remove()
}

/// Prunes now and every hour, for as long as this process runs.
pub(super) fn retain(workspace: Workspace, age: Duration) {
    std::thread::spawn(move || {
        loop {
            if let Err(problem) =
                Pruning::plan(&workspace, &Cutoff::ago(age)).and_then(|it| it.carry_out(&workspace))
            {
                output::warn(&format!(
                    "warning: what is older than `retention_days` was not removed: {problem}"
                ));
            }
            std::thread::sleep(RETENTION_PERIOD);
        }
    });
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_run_that_is_resumed_after_it_was_listed_stays() {
        let (home, cutoff) = (tempfile::tempdir().unwrap(), Cutoff::ago(Duration::from_secs(3600)));
        let files = ["old", "resumed"].map(|run| home.path().join(run).join("SESSIONS.md"));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::File::create(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let listed = old_runs(Some(home.path()), &cutoff);
        assert_eq!(listed.paths.len(), 2);
        fs::write(&files[1], "# Sessions").unwrap();
        remove_runs(Some(home.path()), &cutoff, &listed).unwrap();
        assert_eq!(files.map(|file| file.exists()), [false, true]);
    }
}
