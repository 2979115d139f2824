//! The tools, and whether each can be used now.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use phy_workspaces::text::{digest, excerpt, suggestion};
use serde_json::{Value, json};

use super::{Refusal, Shared, success};
use crate::workspace_api::{ApiError, Purpose, Tool, WorkspaceApi};

fn tools(workspace: &WorkspaceApi) -> Vec<Tool> {
    Tool::of_workspace().into_iter().chain(workspace.profiles().iter().flat_map(Tool::of_robot)).collect()
}

pub(super) fn find(workspace: &WorkspaceApi, id: &str) -> Result<Tool, ApiError> {
    let endpoint = id.rsplit_once('.').map_or(id, |(endpoint, _)| endpoint);
    let profiles = workspace.profiles();
    let own = profiles.iter().find(|profile| profile.id == endpoint).map(Tool::of_robot);
    let is_it = |tool: &Tool| tool.id() == id;
    let found = own.into_iter().flatten().find(is_it).or_else(|| tools(workspace).into_iter().find(is_it));
    found.ok_or_else(|| match workspace.require_served(endpoint) {
        Err(unserved @ ApiError::Unavailable(_)) => unserved,
        _ => {
            let known: Vec<String> = tools(workspace).iter().map(Tool::id).collect();
            ApiError::Unknown(format!(
                "there is no tool `{}`; {}",
                excerpt(id),
                suggestion(id, known.iter().map(String::as_str))
            ))
        }
    })
}

fn frames(tool: &Tool) -> Value {
    tool.robot().map_or(
        Value::Null,
        |robot| json!({"robot_id": robot, "base_frame": "map", "frames": {}, "directions": {}}),
    )
}

fn spec(tool: &Tool) -> Value {
    let semantics = match tool.purpose {
        Purpose::Query(_) => "query",
        Purpose::Action | Purpose::EStop => "action",
        Purpose::Achieve | Purpose::Ask => "session",
    };
    json!({
        "tool_id": tool.id(),
        "implementation_id": tool.id(),
        "endpoint_id": tool.endpoint,
        "operation": tool.operation,
        "semantics": semantics,
        "description": tool.description,
        "input_schema": tool.schema,
        "output_schema": {"type": "object"},
        "readiness": [],
        "robot_frame_profile": frames(tool),
    })
}

pub(super) async fn list(State(api): Shared) -> Result<Response, Refusal> {
    let listed = api.run(|workspace| {
        let mut specs: Vec<Value> = tools(workspace).iter().map(spec).collect();
        let revision =
            u32::from_str_radix(&digest(json!(specs).to_string().as_bytes())[..7], 16).unwrap_or_default();
        specs.iter_mut().for_each(|spec| spec["available"] = true.into());
        Ok(json!({"revision": revision, "tools": specs}))
    });
    Ok(success(StatusCode::OK, listed.await?))
}

pub(super) async fn describe(State(api): Shared, Path(id): Path<String>) -> Result<Response, Refusal> {
    Ok(success(StatusCode::OK, api.run(move |workspace| find(workspace, &id).map(|tool| spec(&tool))).await?))
}

pub(super) async fn context(
    State(api): Shared,
    Path((id, last)): Path<(String, String)>,
) -> Result<Response, Refusal> {
    if last != "context" {
        return Err(
            ApiError::Unknown("there is no such route; an operation is invoked by POST".to_owned()).into()
        );
    }
    let context = api.run(move |workspace| {
        let (tool, status) = (find(workspace, &id)?, workspace.status());
        let unavailable_reason = workspace
            .unavailable_reason(&status)
            .filter(|_| !matches!(tool.purpose, Purpose::Query(_) | Purpose::EStop));
        let is_busy =
            status.robots.iter().any(|robot| robot.running.is_some() && tool.robot() == Some(&robot.id));
        let state = match (&unavailable_reason, is_busy) {
            (Some(_), _) => "unavailable",
            (None, true) => "busy",
            (None, false) => "ready",
        };
        Ok(json!({
            "tool_id": id,
            "ready": unavailable_reason.is_none(),
            "requirements": {},
            "gateway_readiness": {"ready": unavailable_reason.is_none()},
            "endpoint_status": {"state": state, "message": unavailable_reason},
            "binding_error": null,
            "robot_frame_profile": frames(&tool),
        }))
    });
    Ok(success(StatusCode::OK, context.await?))
}
