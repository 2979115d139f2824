//! `--session DIR`: the same sessions, such as a policy's, in the world of each episode.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use phy_agent_core::{Agent, AgentError};
use phy_workspaces::control::LinkError;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::sessions::{self, Conclusion, Stage};
use phy_workspaces::{AtPath, Problem, Workspace, store, text};
use serde::Deserialize;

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
    /// Where a folder keeps its sessions' files.
    pub fn root(folder: &Path) -> PathBuf {
        let shared = Some(folder.join("shared")).filter(|shared| shared.join(SESSIONS).exists());
        shared.unwrap_or_else(|| folder.to_owned())
    }

    pub fn file(folder: &Path) -> PathBuf {
        Self::root(folder).join(SESSIONS)
    }

    pub fn read(folder: &Path) -> Result<Self, Problem> {
        let path = Self::file(folder);
        let entries = sessions::read(&path)?;
        if entries.is_empty() {
            return Err(Problem::new("there is no session here").in_file(&path));
        }
        if let Some(entry) = entries.iter().find(|entry| entry.stage != Stage::Pending) {
            let problem = Problem::new(format!("`{}` is {}", entry.id, entry.stage));
            return Err(problem.in_file(&path).at_line(entry.line).remedy("set it back to pending"));
        }
        Self::gather(folder, &COPIED)
    }

    /// All but SESSIONS.md.
    pub fn without_entries(folder: &Path) -> Result<Self, Problem> {
        Self::gather(folder, &COPIED[1..])
    }

    fn gather(folder: &Path, names: &[&str]) -> Result<Self, Problem> {
        let root = Self::root(folder);
        let (mut open, mut files) = (Vec::from_iter(names.iter().map(PathBuf::from)), Vec::new());
        for _ in 0..MAX_FILES {
            let Some(name) = open.pop() else { return Ok(Self { folder: folder.to_owned(), files }) };
            match fs::read_dir(root.join(&name)) {
                Ok(inside) => open.extend(inside.flatten().map(|entry| name.join(entry.file_name()))),
                Err(_) => files.extend(text::read_bytes(&root.join(&name))?.map(|bytes| (name, bytes))),
            }
        }
        Err(Problem::new(format!("there are more than {MAX_FILES} files")).in_file(&root.join("configs")))
    }

    pub fn digest(&self) -> String {
        let each = self.files.iter().map(|(name, bytes)| format!("{name:?} {}", text::digest(bytes)));
        text::digest(String::from_iter(each.collect::<BTreeSet<_>>()).as_bytes())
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

/// The results of those that have ended.
pub(super) fn conclusions(workspace: &Workspace) -> Result<Vec<Conclusion>, Problem> {
    let entries = sessions::read_as_written(&workspace.sessions_file())?;
    Ok(entries.iter().filter_map(|(_, written)| Conclusion::deserialize(&written["result"]).ok()).collect())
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
