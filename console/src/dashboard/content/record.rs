//! All that is known of one row.

use serde::Serialize;
use serde_json::json;

use super::text::span;
use super::{Row, Rows};
use crate::dashboard::model::{Model, Pane};

/// The way to the row, and its record.
pub(in crate::dashboard) fn of_row(model: &Model, pane: Pane, key: &str) -> Option<(String, String)> {
    let text = match pane {
        Pane::Actions => match key.split_once('\n') {
            None => pretty(model.profiles.get(key)?),
            Some((robot, id)) => {
                let (_, queue) = model.queues.iter().find(|(known, _)| known == robot)?;
                let entry = queue.value.iter().find(|entry| entry.action.id == id)?;
                pretty(
                    &json!({ "action": entry.action, "status": entry.status_word(), "result": entry.result() }),
                )
            }
        },
        Pane::Environment => {
            let scene = &model.scene.value;
            scene.node(key).map(pretty).or_else(|| scene.robots.get(key).map(pretty))?
        }
        Pane::Sessions => {
            let entry = model.sessions.value.iter().find(|entry| entry.session.id == key)?;
            let session = &entry.session;
            let needs: String = entry.depends_on.iter().map(|id| format!("\nafter {id}")).collect();
            let error = entry.error.as_ref().map(|error| format!("\n{error}")).unwrap_or_default();
            let goals: String =
                session.goals.iter().map(|goal| format!("\n{}: {}", goal.id, goal.condition)).collect();
            format!(
                "{}, with {} priority\n{}\n{} on {}{needs}{goals}{error}",
                session.status,
                session.priority.as_str(),
                session.description,
                session.skill,
                entry.target
            )
        }
        Pane::Lessons => {
            let note = model.lessons.value.get(key.parse::<usize>().ok()?)?;
            format!("{}\n{}", note.standing.as_str(), note.summary)
        }
        Pane::Task => {
            let shown = model.story.shown()?;
            let record = json!({ "step": shown.step, "id": shown.id, "critic": shown.review, "outcome": shown.outcome });
            return Some((
                format!("Task › {} › {}", shown.step.robot, shown.step.action_type),
                pretty(&record),
            ));
        }
        Pane::Transcript | Pane::World | Pane::Plots => return None,
    };
    Some((format!("{} › {}", pane.title(), key.replace('\n', " › ")), text))
}

fn pretty(record: &impl Serialize) -> String {
    serde_json::to_string_pretty(record).unwrap_or_default()
}

pub(in crate::dashboard) fn rows(text: &str) -> Rows {
    const MAX_ROWS: usize = 2000;
    Rows::new(
        text.lines().take(MAX_ROWS).map(|line| Row::wrapped([], span(line, Default::default()))).collect(),
        "",
    )
}
