//! All that is known of one row.

use serde::Serialize;
use serde_json::json;

use super::Model;
use crate::dashboard::pane::Pane;

/// The way to the row, and its record.
pub(in crate::dashboard) fn of_row(model: &Model, pane: Pane, key: &str) -> Option<(String, String)> {
    let text = match pane {
        Pane::Actions => match key.split_once('\n') {
            None => pretty(model.files.profiles.get(key)?),
            Some((robot, id)) => {
                let (_, queue) = model.files.queues.iter().find(|(known, _)| known == robot)?;
                let entry = queue.value.iter().find(|entry| entry.action.id == id)?;
                pretty(
                    &json!({ "action": entry.action, "status": entry.status_word(), "result": entry.result() }),
                )
            }
        },
        Pane::Environment => {
            let scene = &model.files.scene.value;
            scene.node(key).map(pretty).or_else(|| scene.robots.get(key).map(pretty))?
        }
        Pane::Sessions => {
            let entry = model.files.sessions.value.iter().find(|entry| entry.id == key)?;
            let needs: String = entry.depends_on.iter().map(|id| format!("\nafter {id}")).collect();
            let error = entry.error.as_ref().map(|error| format!("\n{error}")).unwrap_or_default();
            let goals: String =
                entry.goals.iter().map(|goal| format!("\n{}: {}", goal.id, goal.condition)).collect();
            format!(
                "{}, with {} priority\n{}\n{} on {}{needs}{goals}{error}",
                entry.status,
                entry.priority.as_str(),
                entry.description,
                entry.skill,
                entry.target
            )
        }
        Pane::Lessons => {
            let note = model.files.lessons.value.get(key.parse::<usize>().ok()?)?;
            format!("{}\n{}", note.standing.as_str(), note.summary)
        }
        Pane::Task => {
            let shown = model.log.record.shown()?;
            let record = json!({ "step": shown.step, "id": shown.id, "critic": shown.review, "outcome": shown.outcome });
            return Some((
                format!("Task › {} › {}", shown.step.robot, shown.step.action_type),
                pretty(&record),
            ));
        }
        Pane::Transcript | Pane::World | Pane::Plots | Pane::Arm => return None,
    };
    Some((format!("{} › {}", pane.title(), key.replace('\n', " › ")), text))
}

fn pretty(record: &impl Serialize) -> String {
    serde_json::to_string_pretty(record).unwrap_or_default()
}
