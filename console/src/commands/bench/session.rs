//! `--session DIR`: the same sessions, such as a policy's, in the world of each episode.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use phy_agent_core::{Agent, AgentError};
use phy_workspaces::control::LinkError;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::sessions::{self, Stage};
use phy_workspaces::{AtPath, Problem, Workspace, store, text};

use super::claim::Claim;
use super::operator::PERIOD;
use super::witness::Notes;

const SESSIONS: &str = "SESSIONS.md";
const COPIED: [&str; 5] = [SESSIONS, "TARGETS.md", "SKILLRUNTIME.md", "SKILLS.md", "configs"];
const MAX_FILES: usize = 1000;

/// The files that describe the sessions, read once so that every episode gets the same.
pub(super) struct Sessions {
    pub folder: PathBuf,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Sessions {
    pub fn read(folder: &Path) -> Result<Self, Problem> {
        let shared = Some(folder.join("shared")).filter(|shared| shared.join(SESSIONS).exists());
        let root = shared.unwrap_or_else(|| folder.to_owned());
        let path = root.join(SESSIONS);
        let entries = sessions::read(&path)?;
        if entries.is_empty() {
            return Err(Problem::new("there is no session here").in_file(&path));
        }
        if let Some(entry) = entries.iter().find(|entry| entry.stage != Stage::Pending) {
            let problem = Problem::new(format!("`{}` is {}", entry.id, entry.stage));
            return Err(problem.in_file(&path).at_line(entry.line).remedy("set it back to pending"));
        }
        let (mut open, mut files) = (COPIED.map(PathBuf::from).to_vec(), Vec::new());
        for _ in 0..MAX_FILES {
            let Some(name) = open.pop() else { return Ok(Self { folder: folder.to_owned(), files }) };
            match fs::read_dir(root.join(&name)) {
                Ok(inside) => open.extend(inside.flatten().map(|entry| name.join(entry.file_name()))),
                Err(_) => files.extend(text::read_bytes(&root.join(&name))?.map(|bytes| (name, bytes))),
            }
        }
        Err(Problem::new(format!("there are more than {MAX_FILES} files")).in_file(&root.join("configs")))
    }

    pub fn install(&self, workspace: &Workspace) -> Result<(), Problem> {
        for (name, bytes) in &self.files {
            let path = workspace.shared().join(name);
            let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
            folder.and_then(|()| fs::write(&path, bytes)).at_path("write", &path)?;
        }
        store::write_if_missing(&workspace.environment_file(), &Environment::template_v2())
    }
}

/// Takes the sessions that are the agent's, until all have ended. Success is claimed if all have succeeded.
pub(super) fn serve(agent: &mut Agent, workspace: &Workspace, notes: &Notes) -> Result<Claim, AgentError> {
    while !notes.is_dismissed.load(Ordering::SeqCst) {
        if let Some(task) = agent.next_task()? {
            agent.run(task)?;
            agent.release()?;
        }
        let entries = sessions::read(&workspace.sessions_file())?;
        if entries.iter().all(|entry| entry.stage.is_final()) {
            let failed = entries.iter().find(|entry| entry.stage != Stage::Succeeded);
            let reason = failed.map_or("every session succeeded".to_owned(), |entry| {
                let error = entry.error.as_deref().unwrap_or("no reason is given");
                format!("the session {} ended as {}: {error}", entry.id, entry.stage)
            });
            return Ok(Claim { is_success: failed.is_none(), reason });
        }
        std::thread::sleep(5 * PERIOD);
    }
    Err(LinkError::Closed.into())
}
