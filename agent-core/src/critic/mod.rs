//! The critic: checks an action against EMBODIED.md and ENVIRONMENT.md before it is queued.
//!
//! It knows more than the gate, which checks only limits, but it is advice: the gate never relies on it.

use phy_workspaces::action::Parameters;
use phy_workspaces::profile::{ActionSpec, Attempt, Command, Moves, Profile, Refusal, Role};
use phy_workspaces::scene::Scene;

pub(crate) fn review(
    profile: &Profile,
    scene: &Scene,
    action_type: &str,
    parameters: &Parameters,
) -> Result<Command, Refusal> {
    let robot = scene
        .robots
        .get(&profile.id)
        .ok_or_else(|| Refusal(format!("the pose of {} is unknown", profile.id)))?;
    let command = profile.admit(action_type, parameters, robot.pose, scene)?;
    for precondition in profile.action(action_type).into_iter().flat_map(ActionSpec::all_preconditions) {
        precondition.check(Attempt { profile, robot, scene, command: &command }).map_err(Refusal)?;
    }
    Ok(command)
}

/// What a command that has passed was held against, for the record.
pub(crate) fn findings(profile: &Profile, scene: &Scene, command: &Command) -> String {
    let mut found = vec![format!("{} declares it, and its parameters are in range", profile.id)];
    found.extend(command.moves().zip(command.point()).map(|(moves, goal)| match moves {
        Moves::Base => format!("({:.2}, {:.2}) is free floor within its limits", goal.x, goal.y),
        Moves::Tool => format!("{goal} is within reach"),
    }));
    for (node, role) in command.refs().filter_map(|(id, role)| Some((scene.node(id)?, role))) {
        let id = &node.id;
        found.push(match (role, node.mass_kg.zip(profile.limits.payload_kg)) {
            (Role::Named, _) => format!("{id} is in the scene"),
            (Role::Carried, _) => format!("it holds {id}"),
            (Role::Lifted, Some((mass, payload))) => {
                format!("a free hand reaches {id}, which weighs {mass} of the {payload} kg allowed")
            }
            _ => format!("{id} is within reach"),
        });
        let vessel = node.vessel.as_ref().filter(|_| role == Role::Changed);
        found.extend(
            vessel.map(|vessel| format!("it holds {:.2} of {} mL", vessel.volume_ml, vessel.capacity_ml)),
        );
    }
    found.join("; ")
}

#[cfg(test)]
mod tests;
