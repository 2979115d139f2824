//! The built-in chat platforms.

mod discord;
mod feishu;
mod telegram;
mod web;

use std::sync::Arc;

use phy_agent_core::chat::{Channel, ChannelSetup};
use phy_workspaces::Problem;
use tokio::runtime::Runtime;

/// They share the gateway's runtime.
type OpenBuiltIn = fn(&ChannelSetup<'_>, &Arc<Runtime>) -> Result<Box<dyn Channel>, Problem>;

pub(crate) const BUILT_IN: [(&str, OpenBuiltIn); 3] =
    [("telegram", telegram::open), ("discord", discord::open), ("feishu", feishu::open)];
