//! Tells from an agent's actions that it has done some work over. An outside agent reports no revisions.

use phy_workspaces::action::{Action, Record};
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::state::State;

/// Two placings this near each other are for the same tray or stack.
const SAME_PLACE_M: f64 = 0.25;

/// What an episode begins with.
pub(super) struct Start {
    /// It has the furniture and the fixtures.
    pub map: Scene,
    pub profiles: Vec<Profile>,
}

pub(super) fn has_any(records: &[Record], goals: &[Goal], start: &Start, has_faults: bool) -> bool {
    let place = |record: &Record| {
        let profile = start.profiles.iter().find(|profile| profile.id == record.robot)?;
        profile.destination(&record.action.parameters)
    };
    let about = |id: &str| -> Vec<&Condition> {
        let may_be_it = |goal: &&Condition| goal.subject.id().is_none_or(|named| named == id);
        goals.iter().map(|goal| &goal.condition).filter(may_be_it).collect()
    };
    let wants = |id: &str, states: &[State]| {
        about(id).iter().any(|goal| goal.state().is_some_and(|state| states.contains(&state)))
    };
    let repeats = |earlier: &Record, later: &Record| {
        let Some(id) = subject(&later.action).filter(|id| subject(&earlier.action) == Some(id)) else {
            return false;
        };
        match (earlier.action.action_type.as_str(), later.action.action_type.as_str()) {
            ("place", "place") => {
                let is_near =
                    place(earlier).zip(place(later)).is_some_and(|(a, b)| a.distance(b) < SAME_PLACE_M);
                // Turning a label to the front can take several grasps.
                let may_be_planned = wants(id, &[State::Facing]) && !has_faults;
                // What is first set down beside its tray only waits there.
                let may_serve = |goal: &&Condition| {
                    let fixed = goal.support().and_then(|id| start.map.node(id)).filter(|node| node.fixed);
                    fixed.zip(place(earlier)).is_none_or(|(node, at)| node.covers(at))
                };
                is_near && about(id).iter().any(may_serve) && !may_be_planned
            }
            ("measure_ph", "dispense") => earlier.action.terms.task.is_none() || has_faults,
            ("scan", "scan") => has_faults && wants(id, &[State::Sound, State::Judged]),
            _ => false,
        }
    };
    (0..records.len()).any(|later| records[..later].iter().any(|earlier| repeats(earlier, &records[later])))
}

fn subject(action: &Action) -> Option<&str> {
    ["object", "target"].iter().find_map(|name| action.parameters.get(*name)?.as_str())
}

#[cfg(test)]
mod tests {
    use phy_workspaces::action::Outcome;
    use phy_workspaces::profile::LengthUnit;
    use serde_json::json;

    use super::*;

    #[test]
    fn placings_are_compared_in_the_unit_that_their_robot_declares() {
        let scenario = phy_sim::Scenario::load("tabletop".as_ref()).unwrap();
        let placing = |x: f64| {
            let parameters = json!({"object": "red", "x": x, "y": 0, "z": 1}).as_object().unwrap().clone();
            Record {
                robot: "arm".to_owned(),
                action: Action { action_type: "place".to_owned(), parameters, ..Action::default() },
                outcome: Outcome::completed(""),
                was_claimed: true,
                seen_tick: 0,
                started_tick: None,
                ended_tick: None,
            }
        };
        let is_retry = |length_unit: LengthUnit| {
            let profiles = vec![Profile { id: "arm".to_owned(), length_unit, ..Profile::default() }];
            let start = Start { map: Scene::default(), profiles };
            has_any(&[placing(1.0), placing(3.0)], scenario.goals(), &start, false)
        };
        assert_eq!([LengthUnit::Metres, LengthUnit::Centimetres].map(is_retry), [false, true]);
    }
}
