//! Tells from an agent's actions that it has done some work over. An outside agent reports no revisions.

use phy_workspaces::action::{Action, Record};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::scene::Scene;
use phy_workspaces::state::State;

/// Two placings this near each other are for the same tray or stack.
const SAME_PLACE_M: f64 = 0.25;

/// `map` has the furniture and the fixtures.
pub(super) fn has_any(records: &[Record], goals: &[Goal], map: &Scene, has_faults: bool) -> bool {
    let about = |id: &str| -> Vec<&Condition> {
        let may_be_it = |goal: &&Condition| goal.subject.id().is_none_or(|named| named == id);
        goals.iter().map(|goal| &goal.condition).filter(may_be_it).collect()
    };
    let wants = |id: &str, states: &[State]| {
        about(id).iter().any(|goal| goal.state().is_some_and(|state| states.contains(&state)))
    };
    let repeats = |earlier: &Action, later: &Action| {
        let Some(id) = subject(later).filter(|id| subject(earlier) == Some(id)) else { return false };
        match (earlier.action_type.as_str(), later.action_type.as_str()) {
            ("place", "place") => {
                let is_near =
                    place(earlier).zip(place(later)).is_some_and(|(a, b)| a.distance(b) < SAME_PLACE_M);
                // Turning a label to the front can take several grasps.
                let may_be_planned = wants(id, &[State::Facing]) && !has_faults;
                // What is first set down beside its tray only waits there.
                let may_serve = |goal: &&Condition| {
                    let fixed = goal.support().and_then(|id| map.node(id)).filter(|node| node.fixed);
                    fixed.zip(place(earlier)).is_none_or(|(node, at)| node.covers(at))
                };
                is_near && about(id).iter().any(may_serve) && !may_be_planned
            }
            ("measure_ph", "dispense") => earlier.terms.task.is_none() || has_faults,
            ("scan", "scan") => has_faults && wants(id, &[State::Sound, State::Judged]),
            _ => false,
        }
    };
    let actions: Vec<&Action> = records.iter().map(|record| &record.action).collect();
    (0..actions.len()).any(|later| actions[..later].iter().any(|earlier| repeats(earlier, actions[later])))
}

fn subject(action: &Action) -> Option<&str> {
    ["object", "target"].iter().find_map(|name| action.parameters.get(*name)?.as_str())
}

fn place(action: &Action) -> Option<Point> {
    let [x, y, z] = ["x", "y", "z"].map(|axis| action.parameters.get(axis)?.as_f64());
    Some(Point::new(x?, y?, z?))
}
