//! The Forge Tool API: who gets in, and the shape of every answer.

mod discovery;
mod frames;
mod invocations;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use phy_workspaces::access::{Admission, Unwelcome};
use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, Semaphore};

use self::frames::Frames;
use crate::chat::Listener;
use crate::http::discard;
use crate::runtime::off_thread;
use crate::workspace_api::{ApiError, WorkspaceApi};

const MAX_SOCKETS: usize = 32;

struct ToolApi {
    workspace: Arc<WorkspaceApi>,
    admission: Admission,
    invoke_timeout: Duration,
    channels: Vec<Arc<Listener>>,
    /// Requests to move are admitted one by one. They wait here, and so leave the threads to queries and cancels.
    admitting: Semaphore,
    sockets: Arc<Semaphore>,
    frames: Arc<Mutex<Frames>>,
}

type Shared = State<Arc<ToolApi>>;

pub(crate) fn router(
    workspace: &Arc<WorkspaceApi>,
    admission: Admission,
    invoke_timeout: Duration,
    channels: Vec<Arc<Listener>>,
) -> Router {
    let (admitting, sockets) = (Semaphore::new(1), Arc::new(Semaphore::new(MAX_SOCKETS)));
    let (workspace, frames) = (Arc::clone(workspace), Arc::default());
    let api =
        Arc::new(ToolApi { workspace, admission, invoke_timeout, channels, admitting, sockets, frames });
    Router::new()
        .route("/health", get(async || success(StatusCode::OK, json!({"status": "ok"}))))
        .route("/ready", get(ready))
        .route("/estop", post(invocations::estop))
        .route("/tools", get(discovery::list))
        .route("/tools/{tool}", get(discovery::describe).post(invocations::invoke_tool))
        .route("/tools/{tool}/{operation}", get(discovery::context).post(invocations::invoke_operation))
        .route("/invocations/{id}", get(invocations::status))
        .route("/invocations/{id}/result", get(invocations::result))
        .route("/invocations/{id}/cancel", post(invocations::cancel))
        .route("/invocations/{id}/stop", post(invocations::stop))
        .route("/invocations/{id}/events", get(streams::events))
        .route("/ws/state", get(streams::state))
        .route("/ws/images", get(streams::images))
        .fallback(async || {
            Refusal::new(StatusCode::NOT_FOUND, "ROUTE_UNKNOWN", "there is no such route; see GET /tools")
        })
        .layer(middleware::from_fn_with_state(Arc::clone(&api), guard))
        .with_state(api)
}

async fn guard(State(api): Shared, request: Request, next: Next) -> Response {
    let refusal = match api.admission.judge(|name| request.headers().get(name).map(HeaderValue::as_bytes)) {
        Ok(()) => None,
        Err(Unwelcome::ForeignOrigin) => {
            Some(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", "web pages are not served"))
        }
        // A service manager has no token, and these two tell it nothing of the world.
        Err(Unwelcome::BadToken) if ["/health", "/ready"].contains(&request.uri().path()) => None,
        Err(Unwelcome::BadToken) => Some(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "UNAUTHORIZED",
            "send the gateway's token as `Authorization: Bearer …`",
        )),
    };
    let Some(refusal) = refusal else { return next.run(request).await };
    discard(request.into_body());
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

async fn ready(State(api): Shared) -> Result<Response, Refusal> {
    let status = api.run(|workspace| Ok(workspace.status())).await?;
    let is_ready = api.workspace.unavailable_reason(&status).is_none();
    let channels: Map<String, Value> = api
        .channels
        .iter()
        .map(|channel| channel.health())
        .map(|(name, is_up)| (name.to_owned(), is_up.into()))
        .collect();
    let data = json!({"ready": is_ready, "watchdog": status.watchdog, "estop": status.estop, "paused": status.paused, "channels": channels});
    let code = if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    Ok((code, Json(json!({"ok": is_ready, "data": data}))).into_response())
}

impl ToolApi {
    /// The workspace API blocks, on sockets and on the journal.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorkspaceApi) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        off_thread(&self.workspace, work).await
    }
}

fn success(status: StatusCode, data: Value) -> Response {
    (status, Json(json!({"ok": true, "data": data}))).into_response()
}

struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Refusal {
    fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    /// Forge's client takes a code that it does not know for an unknown outcome, which fails its whole task.
    fn of_admission(self) -> Self {
        // It knows the code of a missing tool. After a conflict, an earlier request may have moved the robot.
        let is_rejection = self.status.is_client_error()
            && ![StatusCode::NOT_FOUND, StatusCode::CONFLICT].contains(&self.status);
        Self { code: if is_rejection { "ACTION_ADMISSION_REJECTED" } else { self.code }, ..self }
    }

    fn error(&self) -> Value {
        let is_retryable = self.status == StatusCode::SERVICE_UNAVAILABLE;
        json!({"code": format!("FORGE_TOOL_{}", self.code), "message": self.message, "retryable": is_retryable, "details": {}})
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        let (status, code) = match error {
            ApiError::Malformed(_) => (StatusCode::BAD_REQUEST, "BAD_REQUEST"),
            ApiError::Unknown(_) => (StatusCode::NOT_FOUND, "OPERATION_NOT_FOUND"),
            ApiError::Conflict => (StatusCode::CONFLICT, "REQUEST_CONFLICT"),
            ApiError::Refused(_) => (StatusCode::UNPROCESSABLE_ENTITY, "REFUSED"),
            ApiError::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "ENDPOINT_UNAVAILABLE"),
            ApiError::Busy(_) => (StatusCode::SERVICE_UNAVAILABLE, "GATEWAY_BUSY"),
            ApiError::Unsure(_) => (StatusCode::GATEWAY_TIMEOUT, "EXECUTION_OUTCOME_UNKNOWN"),
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"ok": false, "msg": self.message, "error": self.error()}))).into_response()
    }
}
