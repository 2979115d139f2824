//! Removing what is old from a workspace. Actions, tasks and verdicts stay, so nothing can run twice for it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::journal::{Horizon, Journal};
use crate::store::Lease;
use crate::{AtPath, PictureFile, Problem, RobotFolder, Workspace};

/// What is from before this is old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cutoff(Timestamp);

impl Cutoff {
    pub fn ago(age: Duration) -> Self {
        Self(Timestamp::now().checked_sub(age).unwrap_or_default().max(Timestamp::UNIX_EPOCH))
    }
}

impl std::fmt::Display for Cutoff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0}", self.0)
    }
}

/// Files and whole folders.
#[derive(Debug, Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
}

impl Files {
    /// Those directly in `folder` in which nothing has been written since.
    pub fn older_than(cutoff: &Cutoff, folder: &Path, may_go: impl Fn(&PathBuf) -> bool) -> Self {
        let mut files = Self::default();
        for path in entries(folder) {
            if let Some((bytes, written)) = measure(&path)
                && Timestamp::try_from(written).is_ok_and(|written| written < cutoff.0)
                && may_go(&path)
            {
                files.bytes += bytes;
                files.paths.push(path);
            }
        }
        files.paths.sort();
        files
    }

    pub fn remove(&self) -> Result<(), Problem> {
        self.paths.iter().try_for_each(|path| {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
                .at_path("remove", path)
        })
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Its size, and when any of it was last written. Links are not followed.
fn measure(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.symlink_metadata().ok()?;
    // Reading a journal makes and touches files beside it, so only those with content of their own count.
    let is_trace = metadata.len() == 0 || path.extension().is_some_and(|it| it == "sqlite-shm");
    match metadata.is_dir() {
        true => entries(path).try_fold((0, SystemTime::UNIX_EPOCH), |(bytes, written), inner| {
            measure(&inner).map(|inner| (bytes + inner.0, written.max(inner.1)))
        }),
        false => {
            Some((metadata.len(), if is_trace { SystemTime::UNIX_EPOCH } else { metadata.modified().ok()? }))
        }
    }
}

pub fn is_in_use(workspace: &Workspace) -> bool {
    workspace.robots().iter().any(RobotFolder::is_served) || Lease::is_held(&workspace.agent_lease_file())
}

/// What would go.
pub struct Pruning {
    /// It is no later than the start of a task that has not ended.
    pub cutoff: Cutoff,
    pub pictures: Files,
    pub recordings: Files,
    pub artifacts: Files,
    pub rows: u64,
    horizon: Option<Horizon>,
}

impl Pruning {
    pub fn plan(workspace: &Workspace, cutoff: &Cutoff) -> Result<Self, Problem> {
        let (file, evidence) = (workspace.journal_file(), workspace.root().join("evidence"));
        let journal = file.exists().then(|| Journal::open(&file)).transpose()?;
        let begun = journal.as_ref().map(Journal::start_of_open_tasks).transpose()?.flatten();
        let cutoff =
            begun.and_then(|stamp| stamp.parse().ok()).map_or(*cutoff, |begun| Cutoff(begun).min(*cutoff));
        let (mut pictures, mut rows, mut horizon) = (Files::default(), 0, None);
        if let Some(journal) = &journal {
            let path_of =
                |stored: &str| PictureFile::named(workspace, stored).map(|file| evidence.join(file.name()));
            let old = BTreeSet::from_iter(Files::older_than(&cutoff, &evidence, |_| true).paths);
            let uses = Vec::from_iter(
                journal.picture_uses()?.into_iter().filter_map(|(it, uses)| Some((path_of(&it)?, uses))),
            );
            // Evidence has no date, but a picture is written when it is first used.
            let dated =
                uses.iter().filter(|(path, _)| old.contains(path)).map(|(_, [first, _])| *first).max();
            let found = journal.horizon(format!("{:.6}", cutoff.0), dated.unwrap_or(0))?;
            let unused =
                uses.into_iter().filter(|(_, [_, last])| *last <= found.evidence).map(|(path, _)| path);
            let unused = BTreeSet::from_iter(unused);
            pictures = Files::older_than(&cutoff, &evidence, |path| unused.contains(path));
            (rows, horizon) = (journal.rows_before(&found)?, Some(found));
        }
        let all_in =
            |folder: PathBuf| Files::older_than(&cutoff, &folder, |path| entries(path).next().is_some());
        let (recordings, artifacts) =
            (all_in(workspace.recordings_folder()), all_in(workspace.shared().join("artifacts/runtime")));
        Ok(Self { cutoff, pictures, recordings, artifacts, rows, horizon })
    }

    pub fn carry_out(&self, workspace: &Workspace) -> Result<(), Problem> {
        // First, since the journal needs room to change.
        [&self.pictures, &self.recordings, &self.artifacts].into_iter().try_for_each(Files::remove)?;
        let Some(horizon) = self.horizon.as_ref().filter(|_| self.rows > 0) else { return Ok(()) };
        let journal = Journal::open(&workspace.journal_file())?;
        journal.remove_before(horizon)?;
        // That would hold up a watchdog, which fills the freed pages instead.
        if is_in_use(workspace) { Ok(()) } else { journal.shrink() }
    }
}
