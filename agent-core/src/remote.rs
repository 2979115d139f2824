//! The critic, the verifier and the tool schemas for a remote caller, which has no task under way.

use phy_workspaces::Problem;
use phy_workspaces::action::Action;
use phy_workspaces::goal::Goal;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Check;

pub use crate::mind::goal_schemas::schema as goals_schema;
pub use crate::mind::goals::read as read_goals;
use crate::words::{self, Puzzle, Setting};
use crate::{critic, forecast, verifier};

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

/// Refuses an instruction that the planner would not understand in any scene.
pub fn check_wording(instruction: &str, profiles: &[Profile]) -> Result<(), String> {
    let scene = &Scene::default();
    match words::read(instruction, Setting { scene, profiles, is_searched: true }) {
        Err(Puzzle::Unclear(_)) => words::exact::goals(instruction, profiles).map(drop),
        _ => Ok(()),
    }
}

/// The verifier's check of each goal, by the evidence that the journal has now.
pub fn check_goals(
    journal: &Journal,
    goals: &[Goal],
    scene: &Scene,
    profiles: &[Profile],
) -> Result<Vec<Check>, Problem> {
    Ok(verifier::judge_at_once(journal, goals, scene, profiles)?.checks)
}

/// JSON schemas of actions and of tools.
pub mod schemas {
    pub use crate::mind::json_schema::{object, text};
    pub use crate::mind::schemas::{offered, parameters};
}
