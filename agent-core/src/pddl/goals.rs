//! Goals as PDDL clauses.

use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::predicate::Subgoal;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::State;

use super::problem::Problem;

/// `scene` is as the plan leaves it. A goal that only a measurement can show becomes a comment.
pub(super) fn clauses(goals: &[Goal], scene: &Scene, problem: &mut Problem<'_>) -> Vec<String> {
    let unstated = |it: &Condition| format!("; left to the verifier: {}", it.to_string().escape_default());
    let conditions = goals.iter().map(|goal| &goal.condition);
    conditions.map(|it| clause(it, scene, problem).unwrap_or_else(|| unstated(it))).collect()
}

fn clause(condition: &Condition, scene: &Scene, problem: &mut Problem<'_>) -> Option<String> {
    let (id, definition) = (condition.subject.id()?, condition.predicate.definition());
    let subgoal = definition.subgoal(id, scene);
    if let Subgoal::Navigate { .. } = subgoal {
        return Some(format!(
            "(stands {} {})",
            problem.robot(id),
            problem.stance_name(scene.robots.get(id)?.pose)
        ));
    }
    let node = scene.node(id)?;
    let (thing, under) = (problem.thing(node), scene.support(id).map(|it| it.id.as_str()));
    Some(match subgoal {
        // What is heaped in a container lies on something else that is in it.
        Subgoal::Put { support, region: None }
            if under == Some(&support) || !scene.rests_on(id, &support) =>
        {
            format!("(on {thing} {})", problem.thing(scene.node(&support)?))
        }
        Subgoal::Remove { from: Some(support), zone: None } => {
            format!("(not (on {thing} {}))", problem.thing(scene.node(&support)?))
        }
        // A goal of geometry is stated as the spots that the planner has found for it.
        Subgoal::Put { .. } | Subgoal::Remove { .. } => {
            let things = definition.landmarks().into_iter().filter_map(|id| scene.node(id)).chain([node]);
            let lies =
                |it: &Node| Some(format!("(lies_at {} {})", problem.thing(it), problem.spot(it, scene)?));
            Vec::from_iter(things.filter_map(lies)).join(" ")
        }
        Subgoal::Give { robot } => format!("(holds {} {thing})", problem.robot(&robot)),
        Subgoal::Slide(State::Open) => format!("(is_open {thing})"),
        Subgoal::Slide(_) => format!("(is_closed {thing})"),
        Subgoal::Stand => format!("(upright {thing})"),
        Subgoal::Fill(it) => {
            problem.has_liquids = true;
            let [least, most] = [(it.target_ml - it.tolerance_ml).max(0.0), it.target_ml + it.tolerance_ml];
            format!("(>= (volume {thing}) {least}) (<= (volume {thing}) {most})")
        }
        _ => return None,
    })
}
