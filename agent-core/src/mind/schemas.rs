//! The tools as a model sees them. Those that move a robot are made from what the robots declare.

use phy_workspaces::profile::standard::{AVOID, DAB, FIRM_GRIP};
use phy_workspaces::profile::{ActionSpec, ParameterKind, Profile, jog};
use serde_json::{Map, Value, json};

use super::goal_schemas;
use super::json_schema::object;
use crate::Aid;
use crate::models::ToolSpec;
use crate::run::Run;

/// A jog is the operator's, and `stop` would pause all robots until an operator came.
pub fn offered(profile: &Profile) -> impl Iterator<Item = &ActionSpec> {
    profile
        .actions
        .iter()
        .filter(|spec| ![jog::ACTION, phy_workspaces::profile::STOP].contains(&spec.name.as_str()))
}

/// What the other actions do too, what only keeps a link up, and what only the planner's fine work needs.
/// `query_state` lists them, and the prompt does not.
const SELDOM: [&str; 8] = [
    DAB,
    "semantic_navigate",
    "target_navigation",
    "localize",
    "connect_robot",
    "reconnect_robot",
    "disconnect_robot",
    "check_connection",
];
/// The same for parameters.
const PRECAUTIONS: [&str; 3] = [FIRM_GRIP.0, AVOID[0], AVOID[1]];

pub(super) fn usual(profile: &Profile) -> impl Iterator<Item = &ActionSpec> {
    offered(profile).filter(|spec| !SELDOM.contains(&spec.name.as_str()))
}

/// Takes out what costs tokens and tells a model nothing.
pub(super) fn make_lean(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|key, value| key != "additionalProperties" && *value != json!([]));
    fields.get_mut("items").into_iter().for_each(make_lean);
    fields
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(make_lean);
}

fn tool(name: &str, description: &str, schema: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema }
}

fn word() -> Value {
    json!({"type": "string"})
}

fn one_of<'a>(words: impl IntoIterator<Item = &'a String>) -> Value {
    let mut words: Vec<&String> = words.into_iter().collect();
    words.sort();
    words.dedup();
    json!({"type": "string", "enum": words})
}

/// An action's parameters.
pub fn parameters(spec: &ActionSpec) -> Value {
    let number = || json!({"type": "number"});
    let fields = |optional: bool| {
        spec.parameters.iter().filter(move |parameter| parameter.optional == optional).filter_map(
            move |parameter| {
                let schema = match &parameter.kind {
                    ParameterKind::Length => number(),
                    ParameterKind::Number { min, max } => {
                        json!({"type": "number", "minimum": min, "maximum": max})
                    }
                    ParameterKind::Choice { of } => one_of(of),
                    ParameterKind::Ref { .. } | ParameterKind::Landmark => json!({"type": "string"}),
                    ParameterKind::Pose => object([("x", number()), ("y", number())], [("yaw", number())]),
                    ParameterKind::Ignored => return None,
                };
                Some((parameter.name.as_str(), schema))
            },
        )
    };
    let mut schema = object(fields(false), fields(true));
    schema["description"] = format!("{}: {}", spec.name, described(spec)).into();
    schema
}

/// What an action does, with its preconditions and effects.
fn described(spec: &ActionSpec) -> String {
    let parts = [("Needs", spec.preconditions_in_words()), ("Afterwards", spec.effects_in_words())];
    let parts = parts.into_iter().filter(|(_, words)| !words.is_empty());
    parts.fold(spec.description.clone(), |text, (title, words)| format!("{text}. {title}: {words}"))
}

/// The actions' signatures, and one flat schema for the parameters of all. A choice of shapes costs three times as much.
fn actions(robots: &[&Profile]) -> (String, Value) {
    let (mut signatures, mut fields) = (Vec::new(), Map::new());
    for spec in robots.iter().flat_map(|profile| usual(profile)) {
        let (schema, mut names) = (parameters(spec), Vec::new());
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            if !is_required && PRECAUTIONS.contains(&name.as_str()) {
                continue;
            }
            names.push(format!("{name}{}", if is_required { "" } else { "?" }));
            let bare = if field["type"] == "object" { field.clone() } else { json!({"type": field["type"]}) };
            fields.entry(name).or_insert(bare);
        }
        let signature = format!("{}({})", spec.name, names.join(","));
        signatures.extend((!signatures.contains(&signature)).then_some(signature));
    }
    (signatures.join(" "), json!({"type": "object", "properties": fields}))
}

/// `robots` are those that this conversation may command.
pub(super) fn tools(run: &Run<'_>, robots: &[&Profile], is_main: bool, may_spawn: bool) -> Vec<ToolSpec> {
    let has_achieve = !robots.is_empty() && !Aid::Achieve.is_withheld(run.journal);
    let goals = || [("goals", goal_schemas::flat_schema(&run.task))];
    let unseen = || ("unseen", json!({"type": "array", "items": word()}));
    let wait = || ("wait", json!({"type": "boolean"}));
    let how = format!("{} `unseen` lists names to search for.", goal_schemas::kinds(&run.task));
    let mut tools = Vec::new();
    if has_achieve {
        tools.push(tool(
            "achieve",
            &format!("Have the planner reach goals. {how}"),
            object(goals(), [unseen()]),
        ));
    }
    if !robots.is_empty() {
        let (signatures, parameters) = actions(robots);
        tools.push(tool(
            "execute_robot_action",
            &format!("Run one action: {signatures}. Calls with wait=false start together."),
            object([("robot_id", word()), ("action_type", word()), ("parameters", parameters)], [wait()]),
        ));
    }
    if robots.iter().any(|profile| profile.can("target_navigation")) {
        let schema = object([("robot_id", word()), ("target_label", word())], [wait()]);
        tools.push(tool("target_navigation", "Walk up to a ref and face it.", schema));
    }
    if is_main {
        let how = if has_achieve { "Goals as for `achieve`." } else { &how };
        tools.push(tool(
            "set_goals",
            &format!("Set success criteria. {how} `in_words` is judged from pictures."),
            object(goals(), [unseen(), ("in_words", word())]),
        ));
    }
    let taking = |name| object([(name, word())], []);
    tools.extend([
        tool("verify", "Evaluate a run, or else the task's goals.", object([], [("run_id", word())])),
        tool("query_scene", "Detail of a ref, or things matching a word.", object([], [("ref", word())])),
        tool("query_state", "A robot's state, limits and actions in full.", taking("robot_id")),
        tool("query_camera", "Latest picture of an object or from a robot.", taking("ref")),
        tool("read_notes", "Read a skill by name, or `lessons`.", taking("name")),
        tool("ask_operator", "Ask and await the answer.", taking("question")),
    ]);
    if may_spawn {
        let schema = object([("task", word())], [("robots", json!({"type": "array", "items": word()}))]);
        tools.push(tool(
            "spawn",
            "Give a sub-agent a task and robots. Answer with no call to wait for it.",
            schema,
        ));
    }
    tools
}

/// For a conversation that has started one.
pub(super) fn subagent_tools() -> [ToolSpec; 2] {
    [
        tool("subagent_status", "How your sub-agents stand.", object([], [])),
        tool("cancel_subagent", "End a sub-agent, and take its robots back.", object([("id", word())], [])),
    ]
}
