//! The MCP tools. They have the names that a model inside phy-console knows.

use phy_agent_core::remote::schemas::{object, text};
use phy_workspaces::profile::Profile;
use rmcp::model::{Tool as McpTool, ToolAnnotations};
use serde_json::{Value, json};

use crate::workspace_api::{Purpose, Query, Tool};

fn tool(name: &str, description: &str, schema: Value, is_read_only: bool) -> McpTool {
    let schema = schema.as_object().cloned().unwrap_or_default();
    McpTool::new(name.to_owned(), description.to_owned(), schema)
        .with_annotations(ToolAnnotations::new().read_only(is_read_only))
}

fn with_waiting(mut schema: Value) -> Value {
    schema["properties"]["wait"] =
        json!({"type": "boolean", "description": "false returns a run_id at once; follow it with `verify`"});
    schema["properties"]["timeout_s"] =
        json!({"type": "number", "description": "The robots are stopped after this long"});
    schema
}

pub(super) fn tools(profiles: &[Profile]) -> Vec<McpTool> {
    let run_id = || ("run_id", text("As a tool returned it"));
    let of_workspace = Tool::of_workspace().into_iter().map(
        |Tool { operation, purpose, description, mut schema, .. }| match purpose {
            Purpose::Achieve | Purpose::Ask => tool(&operation, &description, with_waiting(schema), false),
            Purpose::Query(Query::Verify) => {
                // Every argument stays in the schema, since a call loses those that it lacks.
                let (name, field) = run_id();
                (schema["properties"][name], schema["required"]) = (field, json!([]));
                tool(
                    &operation,
                    &format!("{description} With a run_id instead: how that run stands."),
                    schema,
                    true,
                )
            }
            _ => tool(&operation, &description, schema, purpose != Purpose::EStop),
        },
    );
    let signature = |tool: &Tool| {
        let names: Vec<&str> = tool.schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect();
        format!("{}({})", tool.operation, names.join(", "))
    };
    let offers = profiles.iter().map(|profile| {
        let actions = Tool::of_robot(profile).into_iter().filter(|tool| tool.purpose == Purpose::Action);
        format!("\n{}: {}", profile.id, actions.map(|tool| signature(&tool)).collect::<Vec<_>>().join(", "))
    });
    let robot = || ("robot_id", text("A robot"));
    let action = object(
        [("action_type", text("One that the robot declares"))],
        [robot(), ("parameters", json!({"type": "object"}))],
    );
    let description =
        format!("Run one action of one robot. `query_state` has the details.{}", offers.collect::<String>());
    let own = [
        tool(
            "query_state",
            "A robot's pose, what it holds, its limits and its actions.",
            object([robot()], []),
            true,
        ),
        tool("execute_robot_action", &description, with_waiting(action), false),
        tool("cancel", "Call off a run, and stop its robots.", object([run_id()], []), false),
    ];
    of_workspace.chain(own).collect()
}
