//! `episodes`: the tasks and sessions of which steps were recorded, each with its verdict.

use std::path::PathBuf;

use phy_watchdog::sessions;
use phy_workspaces::journal::Journal;
use phy_workspaces::recording::{Heading, INCOMPLETE_FILE};
use phy_workspaces::task::TaskState;
use phy_workspaces::text::{json, printable};
use phy_workspaces::{Problem, Workspace};
use serde::Serialize;

use crate::exit::{Exit, Failure};
use crate::output;

#[derive(Serialize)]
struct Episode {
    id: String,
    instruction: String,
    verdict: Verdict,
    recordings: Vec<Recording>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Success,
    Failure,
    /// It stated no goal, has not ended, or has lost steps.
    Unverified,
}

#[derive(Serialize)]
struct Recording {
    folder: PathBuf,
    #[serde(flatten)]
    heading: Heading,
}

pub(super) fn run(workspace: &Workspace, is_json: bool) -> Result<Exit, Failure> {
    let episodes = match Journal::open_to_read(&workspace.journal_file())? {
        Some(journal) => read(workspace, &journal)?,
        None => Vec::new(),
    };
    if is_json {
        output::json(&episodes);
    } else if episodes.is_empty() {
        output::say(
            "nothing is recorded here; policies and teleoperation are, and with --record all motions",
        );
    } else {
        for Episode { id, instruction, verdict, .. } in &episodes {
            let verdict = json::to_value(verdict);
            output::say(&printable(&format!(
                "{:<11}{id}: {instruction}",
                verdict.as_str().unwrap_or_default()
            )));
        }
    }
    Ok(Exit::Done)
}

fn read(workspace: &Workspace, journal: &Journal) -> Result<Vec<Episode>, Problem> {
    let mut episodes: Vec<Episode> = Vec::new();
    for (folder, heading) in workspace.recordings() {
        // A kill or a full disk can leave one, and it must not hide all the others.
        let Ok(heading) =
            heading.inspect_err(|problem| output::warn(&format!("warning: left out: {problem}")))
        else {
            continue;
        };
        let task =
            journal.action(&heading.robot, &heading.action)?.and_then(|record| record.action.terms.task);
        let id = task.unwrap_or_else(|| heading.action.clone());
        match episodes.iter_mut().rfind(|episode| episode.id == id) {
            Some(episode) => episode.recordings.push(Recording { folder, heading }),
            None => {
                let (instruction, verdict) = judged(journal, &id)?;
                let instruction = heading.instruction.clone().or(instruction).unwrap_or_default();
                episodes.push(Episode {
                    id,
                    instruction,
                    verdict,
                    recordings: vec![Recording { folder, heading }],
                });
            }
        }
    }
    for Episode { verdict, recordings, .. } in &mut episodes {
        let has_gaps = recordings.iter().any(|it| it.folder.join(INCOMPLETE_FILE).exists());
        *verdict = if has_gaps && *verdict == Verdict::Success { Verdict::Unverified } else { *verdict };
    }
    Ok(episodes)
}

/// With the instruction, if the journal has that.
fn judged(journal: &Journal, id: &str) -> Result<(Option<String>, Verdict), Problem> {
    if let Some(conclusion) = sessions::conclusion(journal, id)? {
        let verdict =
            match (conclusion.metadata.get("verified").is_some_and(|it| it == true), conclusion.success) {
                (true, true) => Verdict::Success,
                (false, true) => Verdict::Unverified,
                (_, false) => Verdict::Failure,
            };
        return Ok((None, verdict));
    }
    let Some(task) = journal.task(id)? else { return Ok((None, Verdict::Unverified)) };
    let verdict = match task.state {
        TaskState::Succeeded => Verdict::Success,
        TaskState::Pending | TaskState::Running => Verdict::Unverified,
        TaskState::Failed | TaskState::Rejected | TaskState::Cancelled => Verdict::Failure,
    };
    Ok((Some(task.instruction), verdict))
}
