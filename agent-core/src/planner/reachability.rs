//! Tells the author of a scenario which goal no robot could reach, even knowing where everything is.

use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

use super::draft::Draft;
use super::{Situation, reach_goals};
use crate::Experience;
use crate::verifier::Fresh;

/// The place of that goal in `goals`, and why. `has_way` tells whether a robot can walk to a place.
pub fn first_unreachable(
    goals: &[Goal],
    profiles: &[Profile],
    scene: &Scene,
    has_way: &dyn Fn(usize, Point) -> bool,
) -> Option<(usize, String)> {
    let why_not = |count: usize| {
        let (solutions, others): (Vec<Goal>, Vec<Goal>) =
            goals[..count].iter().cloned().partition(|goal| matches!(goal.condition, Condition::Ph { .. }));
        let (fresh, experience) = (Fresh::default(), &Experience::default());
        let situation = Situation {
            goals: &others,
            profiles,
            scene,
            fresh: &fresh,
            verdicts: &[],
            dead_ends: &[],
            experience,
        };
        let mut draft = Draft::new(&situation);
        // What the stocks can make is chemistry, which a run finds out. Here only reach counts.
        let vessels: Vec<&str> = solutions.iter().map(|goal| goal.condition.subject()).collect();
        let chemist = if vessels.is_empty() { Ok(()) } else { draft.chemist(&vessels).map(drop) };
        match chemist.and_then(|()| reach_goals(&mut draft, &situation)) {
            Err(obstacle) => Some(obstacle.into_reason()),
            Ok(()) => draft
                .into_plan(false)
                .steps
                .iter()
                .filter(|step| step.action_type == "navigate_to")
                .find_map(|step| {
                    let [x, y] = ["x", "y"].map(|axis| step.parameters.get(axis)?.as_f64());
                    let robot = profiles.iter().position(|profile| profile.id == step.robot)?;
                    let why =
                        format!("{} has no way to ({:.2}, {:.2}), to {}", step.robot, x?, y?, step.purpose);
                    (!has_way(robot, Point::new(x?, y?, 0.0))).then_some(why)
                }),
        }
    };
    why_not(goals.len())?;
    let counts: Vec<usize> = (1..=goals.len()).collect();
    let first = counts.partition_point(|&count| why_not(count).is_none());
    Some((first, why_not(first + 1)?))
}
