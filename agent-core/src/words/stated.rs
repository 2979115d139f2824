//! The goals of an instruction that somebody else will carry out.

use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

use super::{Meaning, Setting, exact, read};

/// By what has been seen so far. The error says what is not understood.
pub fn goals_of(instruction: &str, scene: &Scene, profiles: &[Profile]) -> Result<Vec<Goal>, String> {
    let stated =
        exact::goals(instruction, profiles).ok().filter(|goals| exact::names_only_refs(goals, scene));
    match (stated, read(instruction, Setting { scene, profiles, is_searched: true })) {
        (Some(goals), _) | (None, Ok(Meaning::Goals(goals))) => Ok(goals),
        (None, Ok(Meaning::Answer(_))) => Err("that is a question, and no task".to_owned()),
        (None, Err(puzzle)) => Err(puzzle.explain(scene)),
    }
}
