//! A folder whose sessions run on a served environment.

use std::path::{Path, PathBuf};

use phy_workspaces::files::sessions::{self, Session};
use phy_workspaces::runtime::{Catalog, Target};
use phy_workspaces::text::{self, excerpt};
use phy_workspaces::{Problem, Workspace};
use serde_json::{Map, Value, json};

use crate::commands::bench::session::Sessions;

/// What an earlier run has written into an entry.
const HISTORY: [&str; 5] = ["status", "result", "claimed_by", "claim_token", "updated_at"];

pub(super) struct Folder {
    pub name: String,
    pub sessions: Vec<Entrant>,
    files: Sessions,
}

pub(super) struct Entrant {
    pub id: String,
    pub target: Target,
    written: Map<String, Value>,
}

/// A folder with no remote target may be a namesake of a built-in scenario.
pub(in crate::commands::bench) fn is_served(path: &Path) -> bool {
    let file = Sessions::root(path).join(Catalog::FILES[0]);
    file.is_file() && catalog(path).map_or(true, |catalog| catalog.targets.iter().any(Target::is_proxied))
}

fn catalog(path: &Path) -> Result<Catalog, Problem> {
    Catalog::read(&Workspace::from_folders(path, &Sessions::root(path), Vec::new())?)
}

impl Folder {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        if !is_served(path) {
            let problem = Problem::new("this is no folder with a served environment, as another here is");
            return Err(problem.in_file(path).remedy("give scenarios a campaign of their own"));
        }
        let (catalog, file) = (catalog(path)?, Sessions::file(path));
        let entrant = |(entry, written): (Session, Value)| {
            Entrant::of(&entry, written, &catalog)
                .map_err(|problem| problem.in_file(&file).at_line(entry.line))
        };
        let entries = sessions::read_as_written(&file)?;
        let sessions = entries.into_iter().map(entrant).collect::<Result<Vec<_>, _>>()?;
        if sessions.is_empty() {
            return Err(Problem::new("there is no session here").in_file(&file));
        }
        let full = path.canonicalize().unwrap_or_else(|_| PathBuf::from(path));
        let name = full.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, sessions, files: Sessions::without_entries(path)? })
    }

    /// Of all that its episodes are given.
    pub fn digest(&self) -> String {
        let entries: Vec<_> = self.sessions.iter().map(|entrant| &entrant.written).collect();
        text::digest(json!([entries, self.files.digest()]).to_string().as_bytes())
    }

    /// Fills a new workspace, with that one session.
    pub fn install(&self, workspace: &Workspace, entrant: &Entrant, seed: u64) -> Result<(), Problem> {
        let mut written = Value::Object(entrant.written.clone());
        written["benchmark"]["seed"] = seed.into();
        self.files.install(workspace)?;
        phy_workspaces::store::write(&workspace.sessions_file(), &sessions::template())?;
        sessions::append(&workspace.sessions_file(), vec![written])
    }
}

impl Entrant {
    fn of(entry: &Session, written: Value, catalog: &Catalog) -> Result<Self, Problem> {
        let refuse =
            |why: &str, remedy| Err(Problem::new(format!("`{}` {why}", excerpt(&entry.id))).remedy(remedy));
        let Some(target) = catalog.target(&entry.target).filter(|it| it.is_proxied() && !it.may_be_real())
        else {
            return refuse("is not for a remote simulation", "take it out, or mend its `target_ref`");
        };
        if !entry.depends_on.is_empty() || catalog.is_agents(&entry.skill) {
            return refuse("needs another session or the agent", "each must be able to run alone");
        }
        if !matches!(written["benchmark"], Value::Null | Value::Object(_)) {
            return refuse("has a `benchmark` that is no mapping", "take it out");
        }
        // The audit must go to the server that the session runs on.
        let mut target = target.clone();
        if let Some(endpoint) = written["routing"]["target_endpoint"].as_str() {
            target.runtime.target_endpoint = Some(endpoint.to_owned());
        }
        let mut written = written.as_object().cloned().unwrap_or_default();
        written.retain(|key, _| !HISTORY.contains(&key.as_str()));
        Ok(Self { id: entry.id.clone(), target, written })
    }
}
