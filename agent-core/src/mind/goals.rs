//! Goals as a model states them.

use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::{Signature, Sort};
use phy_workspaces::scene::Scene;
use phy_workspaces::spelling::{
    STAGE, VIEW_YAW, check_goal_key, read_condition, read_stage, write_condition, write_selector,
};
use phy_workspaces::state::State;
use phy_workspaces::text::{excerpt, is_plain_id, suggestion};
use serde_json::{Map, Value};

use crate::first_contradiction;

pub(super) const MAX_GOALS: usize = 24;
const MAX_LABEL_CHARS: usize = 64;
/// In pH and in metres, or else three times the default. With a wider band, anything would be a success.
const MAX_TOLERANCE: f64 = 0.5;

/// `unseen` are the names that the planner may search for.
pub fn read(stated: Vec<Map<String, Value>>, unseen: &[String], scene: &Scene) -> Result<Vec<Goal>, String> {
    if !(1..=MAX_GOALS).contains(&stated.len()) {
        return Err(format!("give from 1 to {MAX_GOALS} goals"));
    }
    let mut goals: Vec<Goal> = Vec::new();
    for mut fields in stated {
        let unread = |why: String| format!("a goal cannot be read: {why}");
        // Left and right are the first robot's, and no caller may turn them round.
        fields.retain(|key, value| key != VIEW_YAW && !value.is_null());
        fields.keys().try_for_each(|key| check_goal_key(key)).map_err(unread)?;
        let stage = read_stage(fields.get(STAGE).unwrap_or(&Value::Null)).map_err(unread)?;
        let condition = read_condition(fields).map_err(unread)?;
        check(&condition, unseen, scene)?;
        if goals.iter().all(|goal| (&goal.condition, goal.stage) != (&condition, stage)) {
            goals.push(Goal { id: format!("goal_{}", goals.len() + 1), condition, stage });
        }
    }
    first_contradiction(&goals, scene).map_or(Ok(goals), |(_, why)| Err(why))
}

/// As a model would state it.
pub(super) fn written(goal: &Goal) -> Value {
    let stage = (goal.stage > 1).then(|| (STAGE.to_owned(), goal.stage.into()));
    let fields = write_condition(&goal.condition).into_iter().filter(|(key, _)| key != VIEW_YAW);
    Value::Object(fields.chain(stage).collect())
}

fn check(condition: &Condition, unseen: &[String], scene: &Scene) -> Result<(), String> {
    let is_known =
        |id: &str| scene.node(id).is_some() || is_plain_id(id) && unseen.iter().any(|name| name == id);
    let is_fit = match &condition.subject {
        Selector::Named(_) | Selector::Matching(_) => true,
        Selector::Labelled(label) => (1..=MAX_LABEL_CHARS).contains(&label.chars().count()),
        Selector::Every(state) => *state == State::Defective,
    };
    let subject = write_selector(&condition.subject);
    let unfit = (!is_fit).then_some(subject.as_str());
    if let Some(id) = unfit.or_else(|| condition.objects().into_iter().find(|id| !is_known(id))) {
        let advice = suggestion(id, scene.nodes.iter().map(|node| node.id.as_str()));
        return Err(format!(
            "there is no ref `{}` ({advice}); to have it searched for, list it under `unseen`",
            excerpt(id)
        ));
    }
    if let Some(id) = condition.robot().filter(|id| !scene.robots.contains_key(*id)) {
        return Err(format!(
            "there is no robot `{}`; {}",
            excerpt(id),
            suggestion(id, scene.robots.keys().map(String::as_str))
        ));
    }
    let (written, signature) = (write_condition(condition), Signature::of(condition.predicate.kind()));
    let mut slots = signature.into_iter().flat_map(|signature| signature.parameters);
    slots.try_for_each(|slot| match (slot.sort, written.get(slot.key).and_then(Value::as_f64)) {
        (Sort::Quantity { name, min, max }, Some(value)) if !(min..=max).contains(&value) => {
            Err(format!("{name} is from {min} to {max}"))
        }
        (Sort::Tolerance { default, .. }, Some(value)) => {
            let most = MAX_TOLERANCE.max(3.0 * default);
            if value > 0.0 && value <= most {
                Ok(())
            } else {
                Err(format!("a {} is above 0 and at most {most}", slot.key))
            }
        }
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::Room;

    #[test]
    fn a_model_s_goal_must_name_what_exists_and_cannot_be_loose_enough_to_always_hold() {
        let room = Room::workcell().puck("red", 0.4, 0.0).tube("tube", 1.0, 0.4, 0.2);
        let read =
            |goal: Value| read(vec![serde_json::from_value(goal).unwrap()], &["cup".to_owned()], &room.scene);
        for fit in ["red", "cup", "label:tea", "state:defective"] {
            read(json!({"kind": "on", "object": fit, "support": "table"})).unwrap();
        }
        for (goal, reason) in [
            (json!({"kind": "on", "object": "rde", "support": "table"}), "did you mean `red`?"),
            (json!({"kind": "on", "object": "label:", "support": "table"}), "no ref `label:`"),
            (json!({"kind": "on", "object": "state:sound", "support": "table"}), "no ref `state:sound`"),
            (json!({"kind": "on", "object": "red", "support": "label:tea"}), "no ref `label:tea`"),
            (json!({"kind": "on", "object": "red", "support": "table", "nott": true}), "did you mean `not`?"),
            (json!({"kind": "on", "select": {}, "label": "tea", "support": "table"}), "not both"),
            (json!({"kind": "rejects", "container": "cup", "not": true}), "takes no `not`"),
            (json!({"kind": "at", "robot": "red", "x": 0, "y": 0}), "there is no robot `red`"),
            (json!({"kind": "ph", "object": "tube", "target": 15}), "a pH is from 0 to 14"),
            (json!({"kind": "ph", "object": "tube", "target": 7, "tolerance": 7}), "at most 0.5"),
            (
                json!({"kind": "near", "object": "red", "other": "tube", "within_m": 0}),
                "a within_m is above 0",
            ),
        ] {
            let why = read(goal).unwrap_err();
            assert!(why.contains(reason), "{why}");
        }
    }
}
