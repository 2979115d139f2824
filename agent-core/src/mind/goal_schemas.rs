//! The JSON schemas of goals: a short one for a model's tools, a strict one for a small model, and the whole one.

use std::collections::BTreeSet;

use phy_workspaces::goal::Selector;
use phy_workspaces::predicate::{ObjectSort, Predicate, Signature, Slot, Sort};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::spelling::{
    COUNT, ITEM_STATES, LABEL_KEY, NOT, REJECTS, SELECT, STAGE, write_selector, write_state,
};
use phy_workspaces::state::{self, State};
use phy_workspaces::task::Task;
use serde_json::{Value, json};

use super::goals::{MAX_GOALS, written};
use super::json_schema::object;

/// The prompt has a budget, so it has each of these keys only for an instruction with one of its words.
const CUES: [(&str, &[&str]); 3] = [
    (
        SELECT,
        &[
            "all",
            "every",
            "everything",
            "each",
            "any",
            "both",
            "two",
            "three",
            "four",
            "five",
            "所有",
            "都",
            "个",
        ],
    ),
    (NOT, &["not", "out", "off", "away", "remove", "出", "走"]),
    (STAGE, &["then", "after", "before", "first", "finally", "然后", "再", "先"]),
];

/// Whether the task's words or its own goals call for one of the keys that go with most kinds.
fn calls_for(task: &Task, key: &str) -> bool {
    let (key, instruction) = (if key == COUNT { SELECT } else { key }, task.instruction.to_lowercase());
    let is_said = |cue: &&str| match cue.is_ascii() {
        true => instruction.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == *cue),
        false => instruction.contains(cue),
    };
    CUES.iter().any(|(cued, cues)| *cued == key && cues.iter().any(is_said))
        || task.goals.iter().any(|goal| written(goal).get(key).is_some())
}

/// A rarer predicate too is there only where the task calls for it.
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
    let cued = shared_keys().into_iter().filter(|(key, _)| calls_for(task, key));
    let fields = slots.into_iter().map(|slot| (slot.key, plain_schema(slot))).chain(cued);
    json!({"type": "array", "items": object([("kind", json!({"type": "string"}))], fields)})
}

/// A list of goals whose refs may be any word.
pub fn schema() -> Value {
    let word = |key| (key, json!({"type": "string"}));
    let shared = |selects: bool, negates: bool| {
        let [select, (_, number), not, stage] = shared_keys();
        let count = (COUNT, json!({"anyOf": [number, {"type": "string", "enum": ["all"]}]}));
        let selecting = [word(LABEL_KEY), select, count].into_iter().filter(move |_| selects);
        selecting.chain(negates.then_some(not)).chain([stage, word("id")])
    };
    let option = |signature: &Signature| {
        let fields = |is_optional: bool| {
            let may_be_selected =
                |slot: &Slot| signature.takes_selection() && slot.key == signature.subject.key;
            let slots = signature
                .slots()
                .filter(move |slot| (slot.default().is_some() || may_be_selected(slot)) == is_optional);
            slots.map(|slot| (slot.key, plain_schema(slot)))
        };
        let optional = fields(true).chain(shared(signature.takes_selection(), signature.takes_negation()));
        object([tag(&[signature.kind])].into_iter().chain(fields(false)), optional)
    };
    let states = [
        object([tag(&[State::Open, State::Closed].map(State::word)), word("object")], shared(false, true)),
        object([tag(&ITEM_STATES.map(State::word))], [word("object")].into_iter().chain(shared(true, false))),
        object([tag(&[REJECTS]), word("container")], shared(false, false)),
    ];
    list_of(Predicate::SIGNATURES.iter().map(option).chain(states))
}

/// For a strict schema: the traits that things in the scene have, each or null.
fn selection_among(scene: &Scene) -> [(&'static str, Value); 2] {
    let or_null = |words: BTreeSet<String>| {
        let words = words.into_iter().map(Value::from).chain([Value::Null]);
        json!({"type": ["string", "null"], "enum": Vec::from_iter(words)})
    };
    let loose = || scene.nodes.iter().filter(|node| !node.fixed);
    let is_place = |node| ObjectSort::Support.fits(node) || ObjectSort::Container.fits(node);
    let traits = [
        ("color", or_null(loose().filter_map(|node| Some(node.hue?.to_string())).collect())),
        ("class", or_null(loose().map(|node| node.class.clone()).collect())),
        (
            "on",
            or_null(scene.nodes.iter().filter(|node| is_place(node)).map(|node| node.id.clone()).collect()),
        ),
    ];
    [(SELECT, object(traits, [])), (COUNT, json!({"type": ["integer", "null"]}))]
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
    // A strict schema can have no optional field, so a selection is an option of its own.
    let option = |signature: &Signature, subject: Vec<(&'static str, Value)>| {
        let parameters = signature.parameters.iter().filter(|slot| slot.default().is_none()).map(field);
        let [.., not, stage] = shared_keys();
        let shared = signature.takes_negation().then_some(not).into_iter().chain([stage]);
        let fields = [tag(&[signature.kind])]
            .into_iter()
            .chain(subject)
            .chain(parameters.collect::<Option<Vec<_>>>()?);
        Some(object(fields.chain(shared.filter(|(key, _)| calls_for(task, key))), None))
    };
    list_of(offered(task).flat_map(|signature| {
        let named = field(&signature.subject).map(|subject| vec![subject]);
        let selected =
            (signature.takes_selection() && calls_for(task, SELECT)).then(|| selection_among(scene).into());
        named.into_iter().chain(selected).filter_map(|subject| option(signature, subject))
    }))
}

fn tag(kinds: &[&str]) -> (&'static str, Value) {
    ("kind", json!({"type": "string", "enum": kinds}))
}

fn list_of(options: impl Iterator<Item = Value>) -> Value {
    json!({"type": "array", "maxItems": MAX_GOALS, "items": {"anyOf": Vec::from_iter(options)}})
}

#[cfg(test)]
mod tests {
    use phy_workspaces::goal::{Condition, Goal};
    use phy_workspaces::task::Priority;

    use super::*;
    use crate::fixture::Room;
    use crate::mind::goals::read;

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
    fn a_model_is_offered_the_keys_that_its_task_s_own_goals_have() {
        let mut own = task("Do what the goals say");
        let goal = Goal::new("late", Condition::new("cup", Predicate::side(1, "jug").negated().unwrap()));
        own.goals = vec![Goal { stage: 2, ..goal }];
        let schema = flat_schema(&own);
        let stated = written(&own.goals[0]);
        assert!(stated.as_object().unwrap().keys().all(|key| schema["items"]["properties"][key].is_object()));
        assert!(schema["items"]["properties"][SELECT].is_null());
    }

    #[test]
    fn a_strict_schema_can_select_deny_and_order_and_what_fits_it_is_read() {
        let room = Room::workcell().puck("red", 0.4, 0.0);
        let schema = schema_among(&room.profiles, &room.scene, &task("then take two off the table"), &[]);
        let options = schema["items"]["anyOf"].as_array().unwrap().iter();
        let on = Vec::from_iter(options.filter(|option| option["properties"]["kind"]["enum"][0] == "on"));
        assert_eq!(on[0]["required"], json!(["kind", "object", "support", "not", "stage"]));
        assert_eq!(on[1]["required"], json!(["kind", "select", "count", "support", "not", "stage"]));
        let class = &on[1]["properties"][SELECT]["properties"]["class"]["enum"][0];
        let stated = json!([{
            "kind": "on", "select": {"color": null, "class": class, "on": null}, "count": null, "support": "table",
            "not": true, "stage": 2,
        }]);
        let goals = read(serde_json::from_value(stated).unwrap(), &[], &room.scene).unwrap();
        assert_eq!(goals[0].to_string(), "every puck not on table (stage 2)");
    }
}
