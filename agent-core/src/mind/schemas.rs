//! The tools as a model sees them. Those that move a robot are made from what the robots declare.

use phy_workspaces::profile::{ActionSpec, ParameterKind, Profile, jog};
use serde_json::{Map, Value, json};

use super::goals;
use crate::Aid;
use crate::models::ToolSpec;
use crate::run::Run;

/// A jog is the operator's, and `stop` would pause all robots until an operator came.
pub(crate) fn offered(profile: &Profile) -> impl Iterator<Item = &ActionSpec> {
    profile
        .actions
        .iter()
        .filter(|spec| ![jog::ACTION, phy_workspaces::profile::STOP].contains(&spec.name.as_str()))
}

type Field<'a> = (&'a str, Value);

pub(crate) fn object<'a>(
    required: impl IntoIterator<Item = Field<'a>>,
    optional: impl IntoIterator<Item = Field<'a>>,
) -> Value {
    let owned = |(name, schema): Field<'_>| (name.to_owned(), schema);
    let mut properties: Map<String, Value> = required.into_iter().map(owned).collect();
    let names: Vec<String> = properties.keys().cloned().collect();
    properties.extend(optional.into_iter().map(owned));
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

pub(crate) fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn one_of<'a>(words: impl IntoIterator<Item = &'a String>) -> Value {
    let mut words: Vec<&String> = words.into_iter().collect();
    words.sort();
    words.dedup();
    json!({"type": "string", "enum": words})
}

pub(crate) fn parameters(spec: &ActionSpec) -> Value {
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
    schema["description"] = format!("{}: {}", spec.name, spec.description).into();
    schema
}

/// `robots` are those that this conversation may command.
pub(super) fn tools(run: &Run<'_>, robots: &[&Profile], is_main: bool, may_spawn: bool) -> Vec<ToolSpec> {
    let tool = |name: &str, description: &str, schema| ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        schema,
    };
    let any_robot = || one_of(run.profiles.iter().map(|profile| &profile.id));
    let goals = || [("goals", goals::schema())];
    let unseen =
        || ("unseen", json!({"type": "array", "items": text("The name of something to search for")}));
    let wait = || {
        (
            "wait",
            json!({"type": "boolean", "description": "false starts it together with the other such calls of this reply"}),
        )
    };
    let mut tools = Vec::new();
    if !robots.is_empty() {
        let specs = || robots.iter().flat_map(|profile| offered(profile));
        let mut shapes: Vec<Value> = Vec::new();
        for shape in specs().map(parameters) {
            shapes.extend((!shapes.contains(&shape)).then_some(shape));
        }
        let action = [
            ("robot_id", one_of(robots.iter().map(|profile| &profile.id))),
            ("action_type", one_of(specs().map(|spec| &spec.name))),
            ("parameters", json!({"anyOf": shapes})),
        ];
        tools.push(tool(
            "achieve",
            "Have the planner bring these goals about. Returns a run_id and its evaluation.",
            object(goals(), [unseen()]),
        ));
        tools.push(tool(
            "execute_robot_action",
            "Run one action that the robot declares. Returns a run_id and its evaluation.",
            object(action, [wait()]),
        ));
    }
    let walkers: Vec<&String> =
        robots.iter().filter(|profile| profile.can("target_navigation")).map(|profile| &profile.id).collect();
    if !walkers.is_empty() {
        let schema = object([("robot_id", one_of(walkers)), ("target_label", text("A ref"))], [wait()]);
        tools.push(tool(
            "target_navigation",
            "Walk up to something and face it. Returns a run_id and its evaluation.",
            schema,
        ));
    }
    if is_main {
        let schema = object(
            goals(),
            [unseen(), ("in_words", text("A further criterion, which is judged from the pictures"))],
        );
        tools.push(tool("set_goals", "State the task's success criteria before work begins.", schema));
    }
    tools.extend([
        tool(
            "verify",
            "Evaluate a run: process, success or failure. With no run_id, how the task's goals stand.",
            object([], [("run_id", text("As a tool returned it"))]),
        ),
        tool(
            "query_scene",
            "All that is believed of one ref, or a list of the things that match a word.",
            object([], [("ref", text("A ref or a word"))]),
        ),
        tool("query_state", "A robot's state, limits and actions.", object([("robot_id", any_robot())], [])),
        tool(
            "query_camera",
            "The latest stored picture of an object, or from a robot's camera.",
            object([("ref", text("An object or a robot"))], []),
        ),
        tool(
            "read_notes",
            "Read a skill in full, or all lessons.",
            object([("name", text("A skill's name, or `lessons`"))], []),
        ),
        tool(
            "ask_operator",
            "Ask the operator, and wait for the answer.",
            object([("question", text("One short question"))], []),
        ),
    ]);
    if may_spawn {
        let schema = object(
            [("task", text("All that it needs to know"))],
            [("robots", json!({"type": "array", "items": any_robot()}))],
        );
        tools.extend([
            tool("spawn", "Start a sub-agent, which has these robots to itself until it reports. Answer without a tool call to wait for it.", schema),
            tool("subagent_status", "How your sub-agents stand.", object([], [])),
            tool("cancel_subagent", "End a sub-agent, and take its robots back.", object([("id", text("As `spawn` returned it"))], [])),
        ]);
    }
    tools.retain(|tool| tool.name != "achieve" || !Aid::Achieve.is_withheld(run.journal));
    tools
}
