//! Goals as a model states them.

use std::collections::BTreeSet;

use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::{Predicate, Signature, Slot, Sort};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::spelling::{
    COUNT, NOT, SELECT, STAGE, read_condition, read_stage, write_condition, write_selector, write_state,
};
use phy_workspaces::state::{self, State};
use phy_workspaces::task::Task;
use phy_workspaces::text::{excerpt, is_plain_id, suggestion};
use serde_json::{Map, Value, json};

use super::json_schema::object;
use crate::first_contradiction;

const MAX_GOALS: usize = 24;
/// The prompt has selections, negation and stages only for an instruction with one of these words.
const SHARED_CUES: [&str; 18] = [
    "all",
    "every",
    "everything",
    "each",
    "two",
    "three",
    "not",
    "out",
    "off",
    "remove",
    "then",
    "after",
    "所有",
    "都",
    "个",
    "出",
    "然后",
    "再",
];
const MAX_LABEL_CHARS: usize = 64;
/// In pH and in metres, or else three times the default. With a wider band, anything would be a success.
const MAX_TOLERANCE: f64 = 0.5;

/// `unseen` are the names that the planner may search for.
pub fn read(stated: Vec<Map<String, Value>>, unseen: &[String], scene: &Scene) -> Result<Vec<Goal>, String> {
    if !(1..=MAX_GOALS).contains(&stated.len()) {
        return Err(format!("give from 1 to {MAX_GOALS} goals"));
    }
    let mut goals: Vec<Goal> = Vec::new();
    for fields in stated {
        let unread = |why: String| format!("a goal cannot be read: {why}");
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
    Value::Object(write_condition(&goal.condition).into_iter().chain(stage).collect())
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

/// The prompt has a budget, so a rarer predicate is in it only where the task calls for it.
fn offered(task: &Task) -> impl Iterator<Item = &'static Signature> {
    let is_used = |kind: &str| task.goals.iter().any(|goal| goal.condition.predicate.kind() == kind);
    Predicate::SIGNATURES.iter().filter(move |it| it.is_cued_by(&task.instruction) || is_used(it.kind))
}

pub(super) fn kinds(task: &Task) -> String {
    format!("Kinds: {}.", Vec::from_iter(offered(task).map(Signature::to_string)).join(" "))
}

fn plain_schema(slot: &Slot) -> Value {
    json!({"type": if slot.is_ref() { "string" } else { "number" }})
}

/// The keys that go with most kinds.
fn shared_keys() -> [(&'static str, Value); 4] {
    let traits = ["color", "class", "label", "shape", "on", "in"].map(|key| (key, json!({"type": "string"})));
    [
        (SELECT, object([], traits)),
        (COUNT, json!({"type": "integer", "description": "At least so many of select; all by default"})),
        (NOT, json!({"type": "boolean"})),
        (STAGE, json!({"type": "integer", "description": "Stages are reached in order; 1 by default"})),
    ]
}

/// A list of goals in few tokens, to go with `kinds`.
pub(super) fn flat_schema(task: &Task) -> Value {
    let mut slots: Vec<&Slot> = offered(task).flat_map(Signature::slots).collect();
    slots.sort_by_key(|slot| (!slot.is_ref(), slot.default().is_some()));
    let instruction = task.instruction.to_lowercase();
    let is_cued = |cue: &&str| match cue.is_ascii() {
        true => instruction.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == *cue),
        false => instruction.contains(cue),
    };
    let cued = shared_keys().into_iter().filter(|_| SHARED_CUES.iter().any(is_cued));
    let fields = slots.into_iter().map(|slot| (slot.key, plain_schema(slot))).chain(cued);
    json!({"type": "array", "items": object([("kind", json!({"type": "string"}))], fields)})
}

/// A list of goals whose refs may be any word.
pub fn schema() -> Value {
    let option = |signature: &Signature| {
        let fields = |is_optional: bool| {
            let may_be_selected =
                |slot: &Slot| signature.takes_selection() && slot.key == signature.subject.key;
            let slots = signature
                .slots()
                .filter(move |slot| (slot.default().is_some() || may_be_selected(slot)) == is_optional);
            slots.map(|slot| (slot.key, plain_schema(slot)))
        };
        let shared =
            shared_keys().into_iter().filter(|(key, _)| *key == STAGE || signature.takes_selection());
        object([tag(signature)].into_iter().chain(fields(false)), fields(true).chain(shared))
    };
    let kinds = ("kind", json!({"type": "string", "enum": [State::Open, State::Closed]}));
    let door = object(
        [kinds, ("object", json!({"type": "string"}))],
        shared_keys().into_iter().filter(|it| it.0 == STAGE),
    );
    list_of(Predicate::SIGNATURES.iter().map(option).chain([door]))
}

/// A strict schema, in which each ref must be one that fits its place, or one of `names`.
pub(super) fn schema_among(profiles: &[Profile], scene: &Scene, task: &Task, names: &[String]) -> Value {
    // Labels and states are offered only where the task's own goals or a door call for them.
    let stated = task.goals.iter().map(|goal| &goal.condition).flat_map(|condition| {
        let is_spelled = matches!(condition.subject, Selector::Labelled(_) | Selector::Every(_));
        let selector = is_spelled.then(|| write_selector(&condition.subject));
        selector.into_iter().chain(condition.state().map(write_state))
    });
    let doors = scene.nodes.iter().any(state::is_door).then_some([State::Open, State::Closed]);
    let described: BTreeSet<String> = stated.chain(doors.into_iter().flatten().map(write_state)).collect();
    let field = |slot: &Slot| {
        let ids: Vec<&String> = match slot.sort {
            Sort::Object(sort) => {
                let known = scene.nodes.iter().filter(|node| sort.fits(node)).map(|node| &node.id);
                known.chain(names).chain(&described).collect()
            }
            Sort::Robot(sort) => {
                profiles.iter().filter(|it| sort.fits(it)).map(|profile| &profile.id).collect()
            }
            _ => return Some((slot.key, plain_schema(slot))),
        };
        (!ids.is_empty()).then(|| (slot.key, json!({"type": "string", "enum": ids})))
    };
    list_of(offered(task).filter_map(|signature| {
        // A strict schema can have no optional field.
        let required = signature.slots().filter(|slot| slot.default().is_none()).map(field);
        Some(object([Some(tag(signature))].into_iter().chain(required).collect::<Option<Vec<_>>>()?, None))
    }))
}

fn tag(signature: &Signature) -> (&'static str, Value) {
    ("kind", json!({"type": "string", "enum": [signature.kind]}))
}

fn list_of(options: impl Iterator<Item = Value>) -> Value {
    json!({"type": "array", "maxItems": MAX_GOALS, "items": {"anyOf": Vec::from_iter(options)}})
}

#[cfg(test)]
mod tests {
    use phy_workspaces::task::Priority;

    use super::*;
    use crate::fixture::Room;

    fn task(instruction: &str) -> Task {
        Task::new("task", instruction, Vec::new(), Priority::Normal)
    }

    #[test]
    fn a_rare_predicate_costs_the_prompt_nothing_until_the_task_calls_for_it() {
        let usual = task("Make a pH rainbow");
        assert_eq!(
            kinds(&usual),
            "Kinds: inspected(object) on(object,support) in(object,container) held(object,robot) \
             at(robot,x,y,tolerance?) ph(object,target,tolerance?)."
        );
        let schema = flat_schema(&usual);
        let keys = Vec::from_iter(schema["items"]["properties"].as_object().unwrap().keys());
        assert_eq!(
            keys,
            ["kind", "object", "support", "container", "robot", "x", "y", "target", "tolerance"]
        );
        let cued = task("Leave the cup BESIDE the jug");
        assert!(kinds(&cued).ends_with(" near(object,other,within_m?)."));
        assert_eq!(flat_schema(&cued)["items"]["properties"]["within_m"], json!({"type": "number"}));
    }

    #[test]
    fn a_strict_schema_offers_only_refs_and_kinds_that_fit() {
        let room = Room::workcell().puck("red", 0.4, 0.0);
        let schema = schema_among(&room.profiles, &room.scene, &task("tidy up"), &[]);
        let options = schema["items"]["anyOf"].as_array().unwrap();
        let kinds = Vec::from_iter(options.iter().map(|option| &option["properties"]["kind"]["enum"][0]));
        assert_eq!(kinds, ["inspected", "on", "held"]);
        assert_eq!(options[1]["properties"]["object"]["enum"], json!(["red"]));
    }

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
