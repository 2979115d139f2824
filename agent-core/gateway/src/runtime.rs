//! The servers' async runtime, and their calls into the workspace API, which blocks.

use std::sync::Arc;

use phy_workspaces::Problem;
use phy_workspaces::control::Confirmation;
use tokio::runtime::{Builder, Runtime};

use crate::workspace_api::{ApiError, WorkspaceApi};

/// For the calls to the watchdog and the journal.
const BLOCKING_THREADS: usize = 8;

pub(crate) fn start() -> Result<Runtime, Problem> {
    let built = Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build();
    built.map_err(|error| Problem::new(format!("cannot start a thread: {error}")))
}

pub(crate) async fn off_thread<T: Send + 'static>(
    api: &Arc<WorkspaceApi>,
    work: impl FnOnce(&WorkspaceApi) -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    let api = Arc::clone(api);
    tokio::task::spawn_blocking(move || work(&api))
        .await
        .map_err(|error| ApiError::Unsure(error.to_string()))?
}

/// Needs none of the threads that other requests may have filled.
pub(crate) async fn estop(api: &WorkspaceApi, source: &str) -> Result<Confirmation, ApiError> {
    let (sender, confirmation) = tokio::sync::oneshot::channel();
    api.estop(source, move |confirmed| drop(sender.send(confirmed)));
    confirmation.await.map_err(|_| ApiError::Unsure("the stop was sent, but is not confirmed".to_owned()))
}
