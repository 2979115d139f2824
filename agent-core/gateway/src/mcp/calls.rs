//! From an MCP call to the workspace API, and back.

use std::time::Duration;

use phy_agent_core::remote::schemas;
use phy_agent_core::request::{CancelReason, Origin};
use phy_workspaces::action::Parameters;
use phy_workspaces::text::{excerpt, suggestion};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::json;

use super::arguments::{fitted, typed};
use super::{McpServer, catalog};
use crate::runtime::{estop, off_thread};
use crate::workspace_api::{
    Answer, ApiError, Invocation, NewAction, NewTask, Phase, Query, WorkspaceApi, invocation_id, parse,
};

const SOURCE: &str = "an MCP client";
const MOVING: [&str; 3] = ["execute_robot_action", "achieve", "ask"];
const PERIOD: Duration = Duration::from_millis(20);
const ACTION_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_S: f64 = 86_400.0;

#[derive(Deserialize)]
struct Waiting {
    wait: Option<bool>,
    timeout_s: Option<f64>,
    #[serde(flatten)]
    rest: Parameters,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Action {
    robot_id: Option<String>,
    action_type: String,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Robot {
    robot_id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    run_id: String,
}

fn shown(invocation: Invocation) -> CallToolResult {
    let mut report = json!({"run_id": invocation.id, "status": invocation.phase});
    let outputs =
        invocation.outputs.as_object().into_iter().flatten().filter(|_| invocation.phase.is_final());
    outputs.for_each(|(name, value)| report[name] = value.clone());
    let mut result = CallToolResult::structured(report);
    result.is_error = Some(invocation.phase.is_final() && invocation.phase != Phase::Completed);
    result
}

fn act(
    api: &WorkspaceApi,
    id: String,
    arguments: Parameters,
    within: Option<Duration>,
) -> Result<Invocation, ApiError> {
    let Action { robot_id, action_type, parameters } = parse(arguments)?;
    let profiles = api.profiles();
    let robot = match (robot_id, &profiles[..]) {
        (Some(robot), _) => robot,
        (None, [only]) => only.id.clone(),
        (None, _) => return Err(ApiError::Malformed("give a `robot_id`".to_owned())),
    };
    let (mut parameters, within) = (parameters.unwrap_or_default(), within.unwrap_or(ACTION_TIMEOUT));
    let declared = profiles.iter().filter(|profile| profile.id == robot).flat_map(|profile| &profile.actions);
    declared
        .filter(|spec| spec.name == action_type)
        .for_each(|spec| typed(&mut parameters, &schemas::parameters(spec)));
    api.act(NewAction { id, robot, action_type, parameters, within, source: SOURCE.to_owned() })
}

impl McpServer {
    /// `given_up` ends when the client cancels the call.
    pub(super) async fn call(
        &self,
        name: &str,
        arguments: Parameters,
        given_up: impl Future<Output = ()>,
    ) -> Result<CallToolResult, ApiError> {
        let known = catalog::tools(&[]);
        let schema = known.iter().find(|tool| tool.name == name).map(|tool| json!(tool.input_schema));
        let arguments = fitted(arguments, &schema.unwrap_or_default(), MOVING.contains(&name));
        let (query, robot, arguments) = match name {
            "estop" | "ask" if name == "estop" || NewTask::is_stop(&arguments) => {
                let confirmation = estop(&self.api, SOURCE).await?;
                return Ok(shown(Invocation::of_confirmation(&confirmation)));
            }
            _ if MOVING.contains(&name) => return self.run(name, arguments, given_up).await,
            "cancel" => return self.call_off(parse::<Run>(arguments)?.run_id).await,
            "verify" if arguments.contains_key("run_id") => {
                let Run { run_id } = parse(arguments)?;
                return off_thread(&self.api, move |api| api.invocation(&run_id)).await.map(shown);
            }
            "verify" => (Query::Verify, None, arguments),
            "query_status" => (Query::Status, None, arguments),
            "query_scene" => (Query::Scene, None, arguments),
            "query_camera" => (Query::Camera, None, arguments),
            "query_state" => (Query::State, Some(parse::<Robot>(arguments)?.robot_id), Parameters::new()),
            _ => {
                let advice = suggestion(name, known.iter().map(|tool| &*tool.name));
                return Err(ApiError::Unknown(format!("there is no tool `{}`; {advice}", excerpt(name))));
            }
        };
        Ok(match off_thread(&self.api, move |api| api.query(query, robot.as_deref(), arguments)).await? {
            Answer::Data(data) => CallToolResult::structured(data),
            Answer::Picture(image) => CallToolResult::success(vec![
                ContentBlock::image(image.base64(), "image/png"),
                ContentBlock::text(image.caption),
            ]),
        })
    }

    async fn run(
        &self,
        name: &str,
        arguments: Parameters,
        given_up: impl Future<Output = ()>,
    ) -> Result<CallToolResult, ApiError> {
        let Waiting { wait, timeout_s, rest } = parse(arguments)?;
        if timeout_s.is_some_and(|seconds| !(0.001..=LONGEST_S).contains(&seconds)) {
            return Err(ApiError::Malformed(format!("`timeout_s` is from 0.001 to {LONGEST_S}")));
        }
        let (name, id, within) =
            (name.to_owned(), invocation_id("mcp", None), timeout_s.map(Duration::from_secs_f64));
        let origin = Origin { requester: self.requester.clone(), ..Origin::default() };
        let begin = move |api: &WorkspaceApi| match name.as_str() {
            "achieve" => api.post(NewTask { within, ..NewTask::of_goals(id, api.goals(rest)?, origin) }),
            "ask" => api.post(NewTask { within, ..NewTask::read(id, rest, origin)? }),
            _ => act(api, id, rest, within),
        };
        let begun = off_thread(&self.api, begin).await?;
        if wait == Some(false) {
            return Ok(shown(begun));
        }
        tokio::select! {
            ended = self.await_end(&begun.id) => ended,
            () = given_up => self.call_off(begun.id.clone()).await,
        }
    }

    async fn call_off(&self, id: String) -> Result<CallToolResult, ApiError> {
        let id = off_thread(&self.api, move |api| api.cancel(&id, CancelReason::Cancel)).await?.id;
        let mut ended = self.await_end(&id).await?;
        ended.is_error = Some(
            ended.structured_content.as_ref().is_some_and(|report| report["status"] == json!(Phase::Unknown)),
        );
        Ok(ended)
    }

    async fn await_end(&self, id: &str) -> Result<CallToolResult, ApiError> {
        loop {
            let id = id.to_owned();
            match off_thread(&self.api, move |api| api.invocation(&id)).await? {
                invocation if invocation.phase.is_final() => return Ok(shown(invocation)),
                _ => tokio::time::sleep(PERIOD).await,
            }
        }
    }
}
