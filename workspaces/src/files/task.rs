//! TASK.md: the active task and its plan, generated for people. Nothing parses it.

use std::path::Path;

use super::{cell, table};
use crate::action::{Outcome, summary};
use crate::task::{Check, Finding, Step, Task};
use crate::text::markdown_inline;
use crate::{Problem, store};

pub const IDLE: &str = "# Active Task\n\n## Goal\n\nNo task has started yet.\n";

/// A step of the plan, with the id and outcome that its action has so far.
pub struct Row<'a> {
    pub step: &'a Step,
    pub id: &'a str,
    pub needs: Vec<&'a str>,
    pub outcome: &'a Outcome,
}

/// Writes what `render` gave. A file that another agent or a person has written is kept beside it.
pub fn publish(path: &Path, content: &str) -> Result<(), Problem> {
    let is_generated = |old: &str| {
        let is_ours = old.starts_with("# Active Task\n\n## Goal\n\n**") && old.contains(", revision ");
        old == IDLE || is_ours && old.ends_with(" |\n")
    };
    store::write_generated(path, content, is_generated)
}

pub fn render<'a>(task: &Task, checks: &[Check], rows: impl Iterator<Item = Row<'a>>) -> String {
    let goals: String = task
        .goals
        .iter()
        .map(|goal| {
            let check = checks.iter().find(|check| check.goal == goal.id);
            let mark = if check.is_some_and(|check| check.finding == Finding::Met) { 'x' } else { ' ' };
            let note = check.map(|check| format!(": {}", check.note)).unwrap_or_default();
            format!("- [{mark}] {}\n", markdown_inline(&format!("{}{note}", goal)))
        })
        .collect();
    let rows = rows.map(|Row { step, id, needs, outcome }| {
        let action = summary(&step.action_type, &step.parameters);
        let goal = task.goal_of(step).map(ToString::to_string).unwrap_or_default();
        [id, &action, &step.robot, outcome.status.as_str(), &needs.join(", "), &outcome.result, &goal]
            .map(cell)
            .to_vec()
    });
    format!(
        "# Active Task\n\n## Goal\n\n**{}**: {}\n\n{goals}\nStatus: {}, revision {}. {}\n\n## Sub-Tasks\n\n{}",
        markdown_inline(&task.id),
        markdown_inline(&task.instruction),
        task.state.as_str(),
        task.revisions,
        markdown_inline(&task.reason),
        table(&["ID", "Action", "Target Device", "Status", "Depends On", "Result", "Goal"], rows),
    )
}
