//! For the author of a scenario: its plan if all were known, and which goal no robot could reach or verify even then.

use phy_workspaces::chemistry::ph_from_color;
use phy_workspaces::goal::{Goal, stages};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Instrument, Node, Scene};
use phy_workspaces::task::Course;
use phy_workspaces::task::Step;

use super::draft::Draft;
use super::{Obstacle, Situation, draft_for};
use crate::binding::bind;
use crate::verifier::{Fresh, Reference, UNCHECKED};
use crate::{Experience, coverage};

/// One stage of a plan that is made in advance.
pub struct PlannedStage {
    pub number: u32,
    /// What must hold at its end, with ids for subjects.
    pub goals: Vec<Goal>,
    pub steps: Vec<Step>,
}

/// For a scene in which all is known and nothing goes wrong.
pub fn plan_in_advance(
    goals: &[Goal],
    profiles: &[Profile],
    scene: &Scene,
) -> Result<Vec<PlannedStage>, String> {
    let (mut course, mut scene, fresh, experience) =
        (Course::default(), scene.clone(), Fresh::default(), Experience::default());
    course.note(&scene, profiles);
    let of_stage = |number: u32| {
        let standing = course.standing(goals);
        let draft = draft_for(&Situation::new(&standing, profiles, &scene, &fresh, &experience))
            .map_err(|(obstacle, _)| obstacle.into_reason())?;
        let (after, steps) = (draft.scene.clone(), draft.into_plan(false).steps);
        (scene, course.passed) = (after, number);
        Ok(PlannedStage { number, goals: bind(&standing, &scene), steps })
    };
    stages(goals).into_iter().map(of_stage).collect()
}

/// The place of that goal in `goals`, and why.
pub fn first_unreachable(goals: &[Goal], profiles: &[Profile], scene: &Scene) -> Option<(usize, String)> {
    let why_not = |count: usize| {
        let (solutions, others): (Vec<Goal>, Vec<Goal>) =
            goals[..count].iter().cloned().partition(|goal| goal.condition.ph().is_some());
        let (fresh, experience) = (Fresh::default(), Experience::default());
        let draft = Draft::new(&Situation::new(&others, profiles, scene, &fresh, &experience));
        // What the stocks can make is chemistry, which a run finds out. Here only reach counts.
        let vessels: Vec<&str> = solutions.iter().filter_map(|goal| goal.condition.subject.id()).collect();
        let chemist = if vessels.is_empty() { Ok(()) } else { draft.chemist(&vessels).map(drop) };
        let mut places = others.iter().flat_map(|goal| coverage::places(&goal.condition, scene));
        if let Some(place) = places.find(|place| !draft.can_inspect(place)) {
            return Some(format!(
                "it is about every item, and no robot can get a close view of {}",
                place.id
            ));
        }
        chemist.map_err(Obstacle::into_reason).and_then(|()| plan_in_advance(&others, profiles, scene)).err()
    };
    why_not(goals.len())?;
    let counts: Vec<usize> = (1..=goals.len()).collect();
    let first = counts.partition_point(|&count| why_not(count).is_none());
    Some((first, why_not(first + 1)?))
}

/// The place in `goals` of a pH goal that no verdict could call met, and why.
pub fn first_unverifiable(goals: &[Goal], scene: &Scene) -> Option<(usize, String)> {
    let ph_goals = || {
        goals
            .iter()
            .enumerate()
            .filter_map(|(place, goal)| goal.condition.ph().map(|(vessel, ph)| (place, vessel, ph.tolerance)))
    };
    let accuracy = |node: &Node| match node.instrument? {
        Instrument::PhProbe { accuracy } => Some(accuracy),
        Instrument::Pipette { .. } => None,
    };
    if let Some(accuracy) = scene.nodes.iter().filter_map(accuracy).reduce(f64::min)
        && let Some((place, _, tolerance)) = ph_goals().find(|(.., tolerance)| *tolerance <= accuracy)
    {
        return Some((
            place,
            format!("the probe is accurate to ± {accuracy}, and the goal asks for ± {tolerance}"),
        ));
    }
    let has_color =
        ph_goals().any(|(_, id, _)| scene.node(id).and_then(|node| ph_from_color(node.rgb?)).is_some());
    let (first, ..) = ph_goals().next()?;
    (!has_color && Reference::all(goals, scene).is_empty()).then(|| (first, UNCHECKED.to_owned()))
}
