//! A language model at the controls. It proposes; the same critic, gate and verifier as the planner's decide.

mod consulting;
mod dialogue;
pub(crate) mod goal_schemas;
pub(crate) mod goals;
mod history;
pub(crate) mod json_schema;
mod output;
mod prompt;
mod queries;
mod review;
mod routing;
mod scheduler;
pub(crate) mod schemas;
mod skills;
mod trial;
mod waiting;

use std::path::Path;
use std::sync::Arc;

use phy_workspaces::task::Task;
use phy_workspaces::{Problem, store};
use tokio::runtime::{Builder, Runtime};

use self::dialogue::Dialogue;
pub use self::scheduler::{ScheduleReply, Scheduler};
use crate::models::{Roster, Secrets, Settings};
use crate::run::Run;
use crate::{AgentError, mcp};

/// The models that an agent may ask, and the MCP servers whose tools they may use.
pub struct Mind {
    roster: Roster,
    settings: Settings,
    secrets: Arc<Secrets>,
    servers: Vec<mcp::Server>,
    scheduler: Option<&'static dyn Scheduler>,
    runtime: Runtime,
}

impl Mind {
    /// The name of the settings file in the user's settings folder.
    pub const SETTINGS_FILE: &str = "settings.toml";

    /// `model` is `PROVIDER/NAME`. With no `settings`, the user's own file is read if there is one.
    /// It starts the MCP servers, and asks no model yet.
    pub fn open(
        model: &str,
        settings: Option<&Path>,
        scheduler: &'static dyn Scheduler,
    ) -> Result<Self, Problem> {
        Self::with_settings(model, read_settings(settings)?)
            .map(|mind| Self { scheduler: Some(scheduler), ..mind })
    }

    fn with_settings(model: &str, settings: Settings) -> Result<Self, Problem> {
        let secrets = Arc::new(Secrets::of(&settings));
        let refuse = |cause: String| Problem::new(secrets.hide(&cause));
        let roster = Roster::new(model, &settings, &secrets).map_err(refuse)?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| refuse(error.to_string()))?;
        let mut taken = Default::default();
        let servers = settings
            .mcp
            .iter()
            .map(|(name, server)| runtime.block_on(mcp::Server::connect(name, server, &mut taken)));
        let servers = servers.collect::<Result<_, _>>().map_err(refuse)?;
        Ok(Self { roster, settings, secrets, servers, scheduler: None, runtime })
    }

    /// Reads a settings file, and starts nothing.
    pub fn check_settings(path: &Path) -> Result<(), Problem> {
        read_named(path).map(drop)
    }

    pub(crate) fn conduct(&self, mut run: Run<'_>) -> Result<Task, AgentError> {
        let (state, reason) = Dialogue::open(self, &mut run)?.hold()?;
        run.end(state, reason)
    }
}

fn read_settings(named: Option<&Path>) -> Result<Settings, Problem> {
    match (named, store::settings_folder()) {
        (Some(path), _) => read_named(path),
        (None, Some(folder)) => Ok(Settings::read(&folder.join(Mind::SETTINGS_FILE))?.unwrap_or_default()),
        (None, None) => Ok(Settings::default()),
    }
}

fn read_named(path: &Path) -> Result<Settings, Problem> {
    Settings::read(path)?.ok_or_else(|| Problem::new("there is no such file").in_file(path))
}

/// The start of a text that may be of any length.
fn clipped(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}… (cut here)", &text[..end]),
        None => text.to_owned(),
    }
}
