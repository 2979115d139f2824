//! Which robot files a workspace has served, so that a file that is renamed, moved or given another id does not lose
//! what its robot was taught.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use phy_watchdog::hardware::RobotFile;
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Steer, Tending};
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace, store, text};
use serde::{Deserialize, Serialize};

const SETTING: &str = "robot_files";
const MAX_HINTS: usize = 3;

/// A robot file as it was at a run.
#[derive(Serialize, Deserialize)]
struct Served {
    id: String,
    /// Lossy, if the path is not Unicode.
    path: String,
    digest: String,
}

impl Served {
    fn of(file: &RobotFile) -> Self {
        let path = file.path().canonicalize().unwrap_or_default().to_string_lossy().into_owned();
        Self { id: file.id().to_owned(), path, digest: file.digest() }
    }

    fn is_gone(&self) -> bool {
        !Path::new(&self.path).exists()
    }

    fn has_become(&self, now: &Self) -> bool {
        self.id == now.id && (self.path == now.path || (self.digest == now.digest && self.is_gone()))
    }
}

struct History {
    root: PathBuf,
    journal: Journal,
    /// Empty in a workspace of release 0.1.0.
    files: Vec<Served>,
}

impl History {
    fn read(root: &Path) -> Option<Self> {
        let journal = Journal::open_to_read(&Workspace::open(root).ok()?.journal_file()).ok()??;
        let files = journal.setting(SETTING).ok()?.unwrap_or_default();
        Some(Self { root: root.to_owned(), journal, files })
    }

    /// Of the workspaces in the user's data folder, the one that was made last first.
    fn all() -> Vec<Self> {
        let mut folders: Vec<_> =
            robots_folder().iter().flat_map(std::fs::read_dir).flatten().flatten().collect();
        folders.sort_by_cached_key(|folder| {
            std::cmp::Reverse(folder.metadata().and_then(|it| it.modified()).ok())
        });
        folders.iter().filter_map(|folder| Self::read(&folder.path().canonicalize().ok()?)).collect()
    }

    /// For each robot, the names that it was taught and has not forgotten.
    fn taught(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut taught: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for dated in self.journal.entries_after(0).unwrap_or_default() {
            let Entry::Act { act: Act::Steer(Steer::Tend { robot, tending }) } = dated.entry else {
                continue;
            };
            match tending {
                Tending::Teach(teaching) => taught.entry(robot).or_default().insert(teaching.name),
                Tending::Forget { name } => taught.entry(robot).or_default().remove(&name),
                _ => continue,
            };
        }
        taught.retain(|_, names| !names.is_empty());
        taught
    }

    /// Whether the robot that was called `id` here may be that of this file.
    fn may_be(&self, id: &str, file: &RobotFile) -> bool {
        let (now, then) = (Served::of(file), self.files.iter().find(|then| then.id == id));
        // A driver with no snapshot keeps its teaching only for the run.
        self.journal.snapshot(&format!("{} {id}", file.driver())).is_ok_and(|snapshot| snapshot.is_some())
            && (id == now.id || then.is_none_or(|then| then.path == now.path || then.is_gone()))
    }
}

fn robots_folder() -> Option<PathBuf> {
    Some(store::data_folder()?.join("robots"))
}

/// The same files always get the same workspace, wherever they have been moved to. They are sorted by id.
pub(super) fn default_root(files: &[RobotFile]) -> Result<PathBuf, Problem> {
    let places: Vec<PathBuf> = files.iter().flat_map(|file| file.path().canonicalize()).collect();
    let name = format!(
        "{}-{}",
        files.first().map_or("", RobotFile::id),
        &text::digest(format!("{places:?}").as_bytes())[..8]
    );
    let homeless = || Problem::new("there is no home folder").remedy("choose a folder with --workspace");
    let root = robots_folder().ok_or_else(homeless)?.join(name);
    if root.exists() {
        return Ok(root);
    }
    let now: Vec<Served> = files.iter().map(Served::of).collect();
    let mut earlier = History::all();
    earlier.retain(|history| {
        history.files.len() == now.len()
            && history.files.iter().zip(&now).all(|(then, now)| then.has_become(now))
    });
    Ok(if let [only] = &earlier[..] { only.root.clone() } else { root })
}

pub(super) fn record(journal: &Journal, files: &[RobotFile]) -> Result<(), Problem> {
    let mut served: Vec<Served> = files.iter().map(Served::of).collect();
    // Several watchdogs may share a fleet, and a robot may sit out a run.
    let earlier: Vec<Served> = journal.setting(SETTING)?.unwrap_or_default();
    served.extend(earlier.into_iter().filter(|then| files.iter().all(|file| file.id() != then.id)));
    journal.set_setting(SETTING, &served)
}

/// For robots that have been taught nothing in this workspace: where their teaching may be, and how to get it back.
pub(super) fn hints(root: &Path, files: &[RobotFile]) -> Vec<String> {
    let Some(own) = History::read(root) else { return Vec::new() };
    let own_taught = own.taught();
    let untaught: Vec<&RobotFile> = files.iter().filter(|file| !own_taught.contains_key(file.id())).collect();
    if untaught.is_empty() {
        return Vec::new();
    }
    let mut hints = Vec::new();
    for history in [own].into_iter().chain(History::all().into_iter().filter(|other| other.root != root)) {
        for (id, names) in history.taught() {
            let is_anothers =
                |file: &RobotFile| file.id() != id && files.iter().any(|other| other.id() == id);
            let Some(file) = untaught.iter().find(|file| !is_anothers(file) && history.may_be(&id, file))
            else {
                continue;
            };
            let steps = [
                (file.id() != id).then(|| format!("write `id = \"{id}\"` in {}", file.path().display())),
                (history.root != root)
                    .then(|| format!("add `--workspace {}`", text::shell_word(&history.root))),
            ];
            let hint = format!(
                "{} has been taught nothing here, but {id} was taught {} in {}; if that is this robot, {}",
                file.id(),
                text::excerpt(&Vec::from_iter(names).join(", ")),
                history.root.display(),
                Vec::from_iter(steps.into_iter().flatten()).join(" and ")
            );
            hints.push((file.id() != id, hint));
        }
    }
    hints.sort_by_key(|(has_other_id, _)| *has_other_id);
    hints.into_iter().take(MAX_HINTS).map(|(_, hint)| hint).collect()
}
