//! The scene as it should be after an action, for planning ahead and for checking queued actions.

use phy_workspaces::geometry::Point;
use phy_workspaces::profile::{ActionEffect, Command, Profile};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Step;

pub(crate) fn apply(scene: &mut Scene, profile: &Profile, command: &Command) {
    for effect in profile.effects_of(command.action_type()) {
        effect.apply(scene, profile, command);
    }
}

/// A step's `x`, `y` and `z` in metres, if it has such an effect.
pub(crate) fn point_of(
    profiles: &[Profile],
    step: &Step,
    is_it: impl Fn(&ActionEffect) -> bool,
) -> Option<Point> {
    let profile = profiles.iter().find(|profile| profile.id == step.robot)?;
    let metres = |axis: &str| Some(step.parameters.get(axis)?.as_f64()? / profile.length_unit.per_metre());
    let point = Point::new(metres("x")?, metres("y")?, metres("z").unwrap_or(0.0));
    profile.effects_of(&step.action_type).iter().any(is_it).then_some(point)
}
