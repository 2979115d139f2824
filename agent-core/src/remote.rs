//! The critic, the verifier and the tool schemas for a remote caller, which has no task under way.

use phy_workspaces::Problem;
use phy_workspaces::action::Action;
use phy_workspaces::goal::Goal;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Check;

pub use crate::instruction::goals as goals_of_instruction;
pub use crate::mind::goals::{read as read_goals, schema as goals_schema};
use crate::verifier::{self, Fresh};
use crate::{critic, forecast};

/// The critic's review of `action`, in the scene as the actions `ahead` of it should leave it.
pub fn review(profile: &Profile, mut scene: Scene, ahead: &[Action], action: &Action) -> Result<(), String> {
    for Action { action_type, parameters, .. } in ahead {
        if let Ok(command) = critic::review(profile, &scene, action_type, parameters) {
            forecast::apply(&mut scene, profile, &command);
        }
    }
    critic::review(profile, &scene, &action.action_type, &action.parameters)
        .map(drop)
        .map_err(|refusal| refusal.to_string())
}

/// The verifier's check of each goal, by the evidence that the journal has now.
pub fn check_goals(journal: &Journal, goals: &[Goal], scene: &Scene) -> Result<Vec<Check>, Problem> {
    Ok(verifier::judge(goals, scene, &Fresh::read(journal, goals, scene)?, None, 0).checks)
}

/// JSON schemas of actions and of tools.
pub mod schemas {
    pub use crate::mind::json_schema::{object, text};
    pub use crate::mind::schemas::{offered, parameters};
}
