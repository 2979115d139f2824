//! The scene as it should be after an action, for planning ahead and for checking queued actions.

use phy_workspaces::profile::{ActionSpec, Command, Profile};
use phy_workspaces::scene::Scene;

pub(crate) fn apply(scene: &mut Scene, profile: &Profile, command: &Command) {
    for effect in profile.action(command.action_type()).into_iter().flat_map(ActionSpec::all_effects) {
        effect.apply(scene, profile, command);
    }
}
