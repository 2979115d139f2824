//! A promoted skill as `NAME/SKILL.md`. Only the text between the markers is ours.

use std::fs;
use std::path::Path;

use phy_workspaces::text::{self, is_plain_id};
use phy_workspaces::{AtPath, Problem, store};

use super::insight::{Insight, Kind, Standing};

const START: &str = "<!-- paos:learned-workflow:start -->";
const END: &str = "<!-- paos:learned-workflow:end -->";

/// Writes the skill if it is promoted, and takes it back if it is not. A file with no markers is left alone.
pub(super) fn sync(skills: &Path, insight: &Insight) -> Result<(), Problem> {
    let Kind::Skill { workflow, steps } = &insight.kind else { return Ok(()) };
    if !is_plain_id(&insight.name) {
        return Ok(());
    }
    let folder = skills.join(&insight.name);
    let path = folder.join("SKILL.md");
    let block = (insight.standing == Standing::Promoted).then(|| block(workflow, steps));
    let head = format!(
        "---\nname: {}\ndescription: How goals of the kind {workflow} were met in earlier verified tasks\nalways: false\n---\n\n",
        insight.name
    );
    let old = text::read(&path)?;
    let Some((before, after)) = old.as_deref().map_or(Some((head.as_str(), "\n")), around_block) else {
        return Ok(());
    };
    if block.is_none() && before == head && after.trim().is_empty() {
        if old.is_some() {
            fs::remove_file(&path).at_path("remove", &path)?;
            // It stays if somebody keeps other files in it.
            let _ = fs::remove_dir(&folder);
        }
        return Ok(());
    }
    let new = format!("{before}{START}\n{}{END}{after}", block.unwrap_or_default());
    match old {
        Some(old) if old == new => Ok(()),
        Some(_) => store::write(&path, &new),
        None => store::write_if_missing(&path, &new),
    }
}

fn around_block(text: &str) -> Option<(&str, &str)> {
    let (before, rest) = text.split_once(START)?;
    Some((before, rest.split_once(END)?.1))
}

fn block(workflow: &str, steps: &[String]) -> String {
    let steps: String = steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n")).collect();
    format!(
        "## Applies when\nThe task's goals are of the kind {workflow}, and the robots offer these actions.\n\n\
         ## Steps\nIn the order of their first use. Repeat them as needed, and take every value from the scene as it is now.\n\n\
         {steps}\n\
         ## Verification\nLook at each object after the last action on it. Only the verifier can call the task a success.\n\n\
         ## Recovery\nAfter a failure, look again and go on from the world as it then is. Keep what is done.\n"
    )
}
