//! A model's question with no dashboard: it is in the transcript, and the answer is a line of standard input.

use std::time::Duration;

use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Halt, means_stop};
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace};

use crate::output;

const PERIOD: Duration = Duration::from_millis(50);

/// At the end of the input, the model is told at once that nobody answers.
pub(super) fn relay(workspace: &Workspace) -> Result<(), Problem> {
    let journal = Journal::open(&workspace.journal_file())?;
    let workspace = workspace.clone();
    std::thread::spawn(move || {
        while let Ok(open) = journal.open_question() {
            std::thread::sleep(PERIOD);
            let Some(question) = open else { continue };
            output::warn(&format!("your answer to “{question}”:"));
            let mut line = String::new();
            let _ = std::io::stdin().read_line(&mut line);
            let text = line.trim().to_owned();
            if means_stop(&text) {
                output::warn(&Halt::tell(&workspace, "a typed stop").finish().to_string());
            }
            // A dashboard may have answered first.
            if journal.answer_question(&question, &text).is_ok() && !text.is_empty() {
                let _ = journal.add_entry(0.0, &Entry::Act { act: Act::Answer { question, text } });
            }
        }
    });
    Ok(())
}
