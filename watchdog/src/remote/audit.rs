//! Asks a served environment how its episode truly went. No watchdog does: the answer is for a report alone.

use phy_hal::target::{Briefing, Frame};
use phy_workspaces::runtime::Target;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Setup;
use super::client::Client;
use crate::wire::rpc;

/// The environment's own account of the episode since its last reset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpisodeAudit {
    pub seed: Option<u64>,
    /// Of the session that reset it.
    pub session_id: Option<String>,
    pub steps: u64,
    /// Its flag at the end; `None` if it has given none.
    pub success: Option<bool>,
    pub first_success_step: Option<u64>,
}

/// On a connection of its own. The server ends the episode as it answers.
pub fn audit(target: &Target) -> Result<EpisodeAudit, String> {
    let briefing = Briefing { session_id: "audit".to_owned(), ..Briefing::default() };
    let mut client =
        Client::connect(&Setup::of_target(target, None)?, &briefing).map_err(|fault| fault.message)?;
    let reply = (client.send(rpc::AUDIT, json!({}), &Frame::new()))
        .and_then(|()| client.receive(false, || false))
        .map_err(|miss| miss.fault().message)?;
    EpisodeAudit::deserialize(&reply.data["payload"]).map_err(|_| "its answer is no audit".to_owned())
}
