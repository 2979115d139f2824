//! The `cron` tool: a model puts an instruction on the workspace's schedule.

use phy_workspaces::action::{Parameters, summary};
use phy_workspaces::task::Tone;

use super::Dialogue;
use crate::mind::output::{Output, said};
use crate::mind::{ScheduleReply, Scheduler};
use crate::models::ToolSpec;
use crate::request::Requester;
use crate::run::Break;

impl Dialogue<'_, '_> {
    /// A scheduled task must not multiply.
    fn scheduler(&self, thread: usize) -> Option<&'static dyn Scheduler> {
        let is_scheduled = matches!(self.origin.requester, Requester::Schedule { .. } | Requester::Heartbeat);
        self.mind.scheduler.filter(|_| thread == 0 && !is_scheduled)
    }

    pub(super) fn cron_tool(&self, thread: usize) -> Option<ToolSpec> {
        self.scheduler(thread).map(|scheduler| ToolSpec {
            name: "cron".to_owned(),
            description: scheduler.description().to_owned(),
            schema: scheduler.schema(),
        })
    }

    pub(super) fn use_cron(&mut self, thread: usize, arguments: Parameters) -> Result<Output, Break> {
        // A task with goals is not done by putting it off. It keeps the tool, so that its prompt stays cached.
        let Some(scheduler) = self.scheduler(thread).filter(|_| self.run.task.goals.is_empty()) else {
            return Ok(Err("this task cannot change the schedule".to_owned()));
        };
        // A job in plain words would later move the robots with no model in between, and so with no question.
        if arguments.contains_key("instruction") {
            self.read_back("job", &summary("cron", &arguments))?;
        }
        match scheduler.call(self.run.scribe.workspace, self.origin.chat.as_ref(), arguments) {
            Ok(ScheduleReply::Listed(jobs)) => Ok(said(jobs)),
            Ok(ScheduleReply::Changed(change)) => {
                self.has_changed_schedule = true;
                self.run.scribe.say("agent", Tone::Good, change.clone())?;
                Ok(said(format!("{change}. Jobs run while a gateway serves this workspace.")))
            }
            Err(why) => Ok(Err(why)),
        }
    }
}
