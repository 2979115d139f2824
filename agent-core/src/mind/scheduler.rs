//! What stands behind a model's `cron` tool. The gateway implements it, since it runs the jobs.

use phy_workspaces::Workspace;
use phy_workspaces::action::Parameters;
use serde_json::Value;

use crate::chat::Address;

pub trait Scheduler: Sync {
    fn description(&self) -> &str;

    /// The JSON schema of the arguments.
    fn schema(&self) -> Value;

    /// `chat` gets the results of a new job. An error goes back to the model.
    fn call(
        &self,
        workspace: &Workspace,
        chat: Option<&Address>,
        arguments: Parameters,
    ) -> Result<ScheduleReply, String>;
}

/// In words, for the model.
pub enum ScheduleReply {
    Listed(String),
    Changed(String),
}
