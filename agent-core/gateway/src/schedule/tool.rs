//! A model's `cron` tool.

use jiff::{Timestamp, ZonedDateTime};
use phy_agent_core::chat::Address;
use phy_agent_core::remote::schemas::object;
use phy_agent_core::{ScheduleReply, Scheduler};
use phy_workspaces::Workspace;
use phy_workspaces::action::Parameters;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Schedule, When};

/// Lets a model add, list and remove the jobs of cron.json.
pub struct CronTool;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Call {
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

impl Scheduler for CronTool {
    fn description(&self) -> &str {
        "Schedule an instruction, without its words about when. Give one of at (2030-01-31T08:00, or a delay: 20m), \
         every (2h) and cron (0 8 * * *). `list` also tells the time."
    }

    fn schema(&self) -> Value {
        let optional = ["instruction", "at", "every", "cron", "zone", "id"]
            .map(|name| (name, json!({"type": "string"})));
        object([("action", json!({"type": "string", "enum": ["add", "list", "remove"]}))], optional)
    }

    fn call(
        &self,
        workspace: &Workspace,
        chat: Option<&Address>,
        arguments: Parameters,
    ) -> Result<ScheduleReply, String> {
        let call = serde_json::from_value(Value::Object(arguments))
            .map_err(|error| format!("the arguments do not fit: {error}"))?;
        let (schedule, now) = (Schedule::of(workspace), Timestamp::now());
        let reply = match call {
            Call::List => schedule.describe(now).map(|jobs| {
                let time = ZonedDateTime::now().strftime("%A %F %R %:Q").to_string();
                ScheduleReply::Listed(format!("It is {time}.\n{}", jobs.join("\n")))
            }),
            Call::Add { instruction, when } => schedule
                .add(&instruction, when, chat.cloned(), now)
                .map(|job| ScheduleReply::Changed(format!("scheduled {job}"))),
            Call::Remove { id } => {
                schedule.remove(&id).map(|()| ScheduleReply::Changed(format!("removed the job {id}")))
            }
        };
        reply.map_err(|problem| problem.to_string())
    }
}
