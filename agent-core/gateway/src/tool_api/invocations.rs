//! Invoking a tool, and following what comes of it.

use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use phy_agent_core::request::{CancelReason, Origin};
use phy_workspaces::action::Parameters;
use phy_workspaces::text::{self, excerpt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Refusal, Shared, ToolApi, discovery, success};
use crate::http::{MAX_BODY_BYTES, discard, read_body};
use crate::runtime;
use crate::workspace_api::{
    Answer, ApiError, Invocation, NewAction, NewTask, Purpose, Query, Tool, WORKSPACE, WorkspaceApi,
    invocation_id, parse,
};

const MAX_KEY_BYTES: usize = 255;
const SOURCE: &str = "the Tool API";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Body {
    arguments: Parameters,
    caller_id: Option<String>,
    timeout_ms: Option<u64>,
}

struct Call {
    arguments: Parameters,
    within: Option<Duration>,
    id: String,
    source: String,
}

async fn read_call(api: &ToolApi, request: Request) -> Result<Call, Refusal> {
    let bad = |why: String| Refusal::from(ApiError::Malformed(why));
    let key = request.headers().get("idempotency-key").map(|key| key.as_bytes().escape_ascii().to_string());
    let bytes = read_body(request).await.map_err(|status| {
        Refusal::new(
            status,
            "BAD_REQUEST",
            format!("a body has up to {MAX_BODY_BYTES} bytes, and must come promptly"),
        )
    })?;
    if key.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
        return Err(bad(format!("an Idempotency-Key has 1 to {MAX_KEY_BYTES} characters")));
    }
    // Our own reader, since it refuses a repeated key.
    let body = match text::decode(&bytes).map_err(|problem| bad(problem.to_string()))?.trim() {
        "" => Body::default(),
        written => match text::json::parse(written).map_err(|problem| bad(problem.to_string()))? {
            Value::Object(fields) => parse(fields)?,
            _ => return Err(bad("the body must be a JSON object".to_owned())),
        },
    };
    let within = body.timeout_ms.map(Duration::from_millis);
    if within.is_some_and(|within| within.is_zero() || within > api.invoke_timeout) {
        return Err(bad(format!("`timeout_ms` is from 1 to {}", api.invoke_timeout.as_millis())));
    }
    let source = match body.caller_id.as_deref().map(str::trim) {
        Some("") => return Err(bad("`caller_id` is blank".to_owned())),
        Some(caller) => format!("{} at {SOURCE}", excerpt(caller)),
        None => SOURCE.to_owned(),
    };
    Ok(Call { arguments: body.arguments, within, id: invocation_id("api", key.as_deref()), source })
}

fn shown(invocation: &Invocation) -> Value {
    let (tool, is_over) =
        (format!("{}.{}", invocation.endpoint, invocation.operation), invocation.phase.is_final());
    let asked = |how| (invocation.cancel_reason == Some(how)).then_some("accepted");
    json!({
        "invocation_id": invocation.id,
        "attempt_id": format!("{}_1", invocation.id),
        "tool_id": tool,
        "implementation_id": tool,
        "endpoint_id": invocation.endpoint,
        "operation": invocation.operation,
        "phase": invocation.phase,
        "accepted": true,
        "occupies_concurrency": !is_over,
        "cancel_status": asked(CancelReason::Cancel),
        "stop_status": asked(CancelReason::Stop),
        "created_at": invocation.created.as_millisecond() as f64 / 1000.0,
        "deadline_ms": invocation.deadline.map(|deadline| deadline.as_millisecond()),
        "result": invocation.result(),
        "error": invocation.error(),
    })
}

fn without_verb(last: &str) -> Result<&str, ApiError> {
    last.strip_suffix(":invoke")
        .ok_or_else(|| ApiError::Unknown("there is no such route; end it with `:invoke`".to_owned()))
}

pub(super) async fn invoke_tool(
    State(api): Shared,
    Path(last): Path<String>,
    request: Request,
) -> Result<Response, Refusal> {
    invoke(&api, without_verb(&last)?.to_owned(), request, false).await.map_err(Refusal::of_admission)
}

pub(super) async fn invoke_operation(
    State(api): Shared,
    Path((endpoint, last)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refusal> {
    invoke(&api, format!("{endpoint}.{}", without_verb(&last)?), request, true).await
}

async fn invoke(
    api: &ToolApi,
    tool_id: String,
    request: Request,
    takes_queries: bool,
) -> Result<Response, Refusal> {
    if tool_id == format!("{WORKSPACE}.estop") {
        return Ok(success(StatusCode::ACCEPTED, shown(&stop_all(api, request).await?)));
    }
    let call = read_call(api, request).await?;
    if tool_id == format!("{WORKSPACE}.ask") && NewTask::is_stop(&call.arguments) {
        let confirmation = runtime::estop(&api.workspace, &call.source).await?;
        return Ok(success(StatusCode::ACCEPTED, shown(&Invocation::of_confirmation(&confirmation))));
    }
    let (id, own_tool_id) = (call.id.clone(), tool_id.clone());
    let tool = match api.run(move |workspace| discovery::find(workspace, &own_tool_id)).await {
        Ok(tool) => tool,
        // A repeat gets its answer even if its robot has gone since.
        Err(error) => {
            let earlier = api.run(move |workspace| workspace.invocation(&id)).await.ok();
            let earlier =
                earlier.filter(|earlier| format!("{}.{}", earlier.endpoint, earlier.operation) == tool_id);
            return Ok(success(StatusCode::ACCEPTED, shown(&earlier.ok_or(error)?)));
        }
    };
    match tool.purpose {
        Purpose::Query(query) if takes_queries => Ok(success(
            StatusCode::OK,
            api.run(move |workspace| answer(workspace, &tool, query, call.arguments)).await?,
        )),
        Purpose::Query(_) => {
            let route = format!("/tools/{}/{}:invoke", tool.endpoint, tool.operation);
            Err(ApiError::Malformed(format!("this is a Query; invoke it at {route}")).into())
        }
        _ => {
            let (_turn, longest) = (api.admitting.acquire().await, api.invoke_timeout);
            let begun = api.run(move |workspace| begin(workspace, tool, call, longest)).await;
            Ok(success(
                StatusCode::ACCEPTED,
                shown(&begun.map_err(|error| Refusal::from(error).of_admission())?),
            ))
        }
    }
}

fn answer(
    workspace: &WorkspaceApi,
    tool: &Tool,
    query: Query,
    arguments: Parameters,
) -> Result<Value, ApiError> {
    let result = match workspace.query(query, tool.robot(), arguments) {
        Ok(Answer::Data(outputs)) => json!({"status": "succeeded", "outputs": outputs}),
        Ok(Answer::Picture(image)) => {
            json!({"status": "succeeded", "outputs": {"caption": image.caption, "content_type": "image/png", "data": image.base64()}})
        }
        Err(refused @ ApiError::Refused(_)) => {
            json!({"status": "failed", "outputs": {}, "error": Refusal::from(refused).error()})
        }
        Err(other) => return Err(other),
    };
    Ok(
        json!({"endpoint_id": tool.endpoint, "operation": tool.operation, "response": {"outcome": "completed", "result": result}}),
    )
}

fn begin(
    workspace: &WorkspaceApi,
    tool: Tool,
    Call { arguments, within, id, source }: Call,
    longest: Duration,
) -> Result<Invocation, ApiError> {
    let new = match tool.purpose {
        Purpose::Achieve => NewTask::of_goals(id, workspace.goals(arguments)?, Origin::default()),
        Purpose::Ask => NewTask::read(id, arguments, Origin::default())?,
        _ => {
            let (robot, action_type, within) = (tool.endpoint, tool.operation, within.unwrap_or(longest));
            return workspace.act(NewAction {
                id,
                robot,
                action_type,
                parameters: arguments,
                within,
                source,
            });
        }
    };
    workspace.post(NewTask { within, ..new })
}

/// Its body is not even read, so nothing in it can hold the stop up.
async fn stop_all(api: &ToolApi, request: Request) -> Result<Invocation, ApiError> {
    discard(request.into_body());
    let confirmation = runtime::estop(&api.workspace, SOURCE).await?;
    Ok(Invocation::of_confirmation(&confirmation))
}

pub(super) async fn estop(State(api): Shared, request: Request) -> Result<Response, Refusal> {
    let stop = stop_all(&api, request).await?;
    match stop.error() {
        None => Ok(success(StatusCode::OK, stop.outputs)),
        Some(_) => Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, "EXECUTION_OUTCOME_UNKNOWN", stop.reason)),
    }
}

pub(super) async fn status(State(api): Shared, Path(id): Path<String>) -> Result<Response, Refusal> {
    Ok(success(StatusCode::OK, shown(&api.run(move |workspace| workspace.invocation(&id)).await?)))
}

pub(super) async fn result(State(api): Shared, Path(id): Path<String>) -> Result<Response, Refusal> {
    Ok(match api.run(move |workspace| workspace.invocation(&id)).await?.result() {
        Some(result) => success(StatusCode::OK, json!({"status": "available", "result": result})),
        None => success(StatusCode::ACCEPTED, json!({"status": "pending"})),
    })
}

async fn ask_to_end(api: &ToolApi, id: String, how: CancelReason, field: &str) -> Result<Response, Refusal> {
    let before = api.run(move |workspace| workspace.cancel(&id, how)).await?;
    let (status, word) = if before.phase.is_final() {
        (StatusCode::OK, "terminal")
    } else {
        (StatusCode::ACCEPTED, "requested")
    };
    Ok(success(status, json!({"invocation_id": before.id, field: word})))
}

pub(super) async fn cancel(State(api): Shared, Path(id): Path<String>) -> Result<Response, Refusal> {
    ask_to_end(&api, id, CancelReason::Cancel, "cancel_status").await
}

pub(super) async fn stop(State(api): Shared, Path(id): Path<String>) -> Result<Response, Refusal> {
    ask_to_end(&api, id, CancelReason::Stop, "stop_status").await
}
