//! What the supervisor and each session's thread work with.

use phy_workspaces::Workspace;

use super::Supervising;
use crate::shared::Shared;

pub(super) struct Context<'a> {
    pub shared: &'a Shared,
    pub workspace: &'a Workspace,
    pub settings: &'a Supervising,
}
