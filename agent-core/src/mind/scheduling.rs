//! The `cron` tool: a model puts an instruction on the workspace's schedule.

use jiff::{Timestamp, ZonedDateTime};
use phy_workspaces::Problem;
use phy_workspaces::task::Tone;
use serde::Deserialize;
use serde_json::json;

use super::dialogue::Dialogue;
use super::schemas::object;
use super::tools::{Output, said};
use crate::errand::Door;
use crate::models::ToolSpec;
use crate::schedule::{Schedule, When};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(super) enum Wish {
    Add {
        instruction: String,
        #[serde(flatten)]
        when: When,
    },
    List,
    Remove {
        id: String,
    },
}

impl Dialogue<'_, '_> {
    /// A scheduled task must not multiply.
    fn may_schedule(&self, thread: usize) -> bool {
        let is_scheduled = matches!(self.origin.door, Door::Schedule { .. } | Door::Heartbeat);
        thread == 0 && !is_scheduled
    }

    pub(super) fn cron_tool(&self, thread: usize) -> Option<ToolSpec> {
        let optional = ["instruction", "at", "every", "cron", "zone", "id"]
            .map(|name| (name, json!({"type": "string"})));
        self.may_schedule(thread).then(|| ToolSpec {
            name: "cron".to_owned(),
            description: "Schedule an instruction, without its words about when. Give one of at (2030-01-31T08:00, or a delay: 20m), every (2h) and cron (0 8 * * *). `list` also tells the time.".to_owned(),
            schema: object([("action", json!({"type": "string", "enum": ["add", "list", "remove"]}))], optional),
        })
    }

    pub(super) fn use_cron(&mut self, thread: usize, wish: Wish) -> Result<Output, Problem> {
        // A task with goals is not done by putting it off. It keeps the tool, so that its prompt stays cached.
        if !self.may_schedule(thread) || !self.run.task.goals.is_empty() {
            return Ok(Err("this task cannot change the schedule".to_owned()));
        }
        let (schedule, now) = (Schedule::of(self.run.scribe.workspace), Timestamp::now());
        let changed = match wish {
            Wish::List => {
                let heading = format!("It is {}.", ZonedDateTime::now().strftime("%A %F %R %:Q"));
                let listed = schedule.describe(now).map_err(|problem| problem.to_string());
                return Ok(listed.and_then(|jobs| said(format!("{heading}\n{}", jobs.join("\n")))));
            }
            Wish::Add { instruction, when } => schedule
                .add(&instruction, when, self.origin.chat.clone(), now)
                .map(|job| format!("scheduled {job}")),
            Wish::Remove { id } => schedule.remove(&id).map(|()| format!("removed the job {id}")),
        };
        match changed {
            Ok(change) => {
                self.has_changed_schedule = true;
                self.run.scribe.say("agent", Tone::Good, change.clone())?;
                Ok(said(format!("{change}. Jobs run while a gateway serves this workspace.")))
            }
            Err(problem) => Ok(Err(problem.to_string())),
        }
    }
}
