//! The tools that the Tool API and MCP offer: a few of the workspace, and those that each robot declares.

use phy_agent_core::remote;
use phy_agent_core::remote::schemas::{self, object, text};
use phy_workspaces::action::Parameters;
use phy_workspaces::profile::{ActionSpec, Profile, STOP_TEST};
use phy_workspaces::text::excerpt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::ApiError;

/// The endpoint of the tools that are no robot's own.
pub(crate) const WORKSPACE: &str = "workspace";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    Status,
    Scene,
    State,
    Camera,
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Query(Query),
    Action,
    Achieve,
    Ask,
    EStop,
}

pub(crate) struct Tool {
    pub endpoint: String,
    pub operation: String,
    pub purpose: Purpose,
    pub description: String,
    pub schema: Value,
}

/// A stop test proves something only of the key of an operator who watches it.
pub(super) fn offered(profile: &Profile) -> impl Iterator<Item = &ActionSpec> {
    schemas::offered(profile).filter(|spec| spec.name != STOP_TEST)
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: Parameters) -> Result<T, ApiError> {
    serde_json::from_value(Value::Object(arguments)).map_err(|error| {
        ApiError::Malformed(format!("the arguments do not fit: {}", excerpt(&error.to_string())))
    })
}

impl Tool {
    fn new(endpoint: &str, operation: &str, purpose: Purpose, description: &str, schema: Value) -> Self {
        let [endpoint, operation, description] = [endpoint, operation, description].map(str::to_owned);
        Self { endpoint, operation, purpose, description, schema }
    }

    pub fn id(&self) -> String {
        format!("{}.{}", self.endpoint, self.operation)
    }

    pub fn robot(&self) -> Option<&str> {
        Some(self.endpoint.as_str()).filter(|endpoint| *endpoint != WORKSPACE)
    }

    pub fn of_workspace() -> Vec<Self> {
        let (nothing, about) = (|| object([], []), || ("ref", text("An object or a robot")));
        let unseen =
            ("unseen", json!({"type": "array", "items": text("The name of something to search for")}));
        let goals = object([("goals", remote::goals_schema())], [unseen]);
        let tools = [
            (
                "query_status",
                Purpose::Query(Query::Status),
                "The e-stop, the pause, and each robot's pose and queue.",
                nothing(),
            ),
            (
                "query_scene",
                Purpose::Query(Query::Scene),
                "What the robots believe of the world, or of one ref.",
                object([], [about()]),
            ),
            (
                "query_camera",
                Purpose::Query(Query::Camera),
                "The latest stored picture of an object, or from a robot's camera. The action `observe` takes a new one.",
                object([about()], []),
            ),
            (
                "verify",
                Purpose::Query(Query::Verify),
                "Judge goals by the evidence at hand, without moving.",
                goals.clone(),
            ),
            (
                "achieve",
                Purpose::Achieve,
                "Have the planner bring goals about. It succeeds only if the verifier finds them met.",
                goals,
            ),
            (
                "ask",
                Purpose::Ask,
                "Give the agent an instruction in words.",
                object([("instruction", text("Such as `put cube in bowl`"))], []),
            ),
            (
                "estop",
                Purpose::EStop,
                "Stop all robots at once, and latch. Only somebody at the machine can reset it.",
                nothing(),
            ),
        ];
        tools
            .map(|(operation, purpose, description, schema)| {
                Self::new(WORKSPACE, operation, purpose, description, schema)
            })
            .into()
    }

    pub fn of_robot(profile: &Profile) -> Vec<Self> {
        let queries = [
            ("query_state", Query::State, "Its pose, what it holds, its limits and its actions."),
            ("query_camera", Query::Camera, "Its camera's latest stored picture."),
        ];
        let queries = queries.map(|(name, query, description)| {
            Self::new(&profile.id, name, Purpose::Query(query), description, object([], []))
        });
        let actions = offered(profile).map(|spec| {
            Self::new(&profile.id, &spec.name, Purpose::Action, &spec.description, schemas::parameters(spec))
        });
        queries.into_iter().chain(actions).collect()
    }
}
