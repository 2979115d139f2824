use std::sync::Arc;

use phy_workspaces::files::sessions::{self, Session};
use phy_workspaces::runtime::Catalog;
use phy_workspaces::store::Fingerprint;
use phy_workspaces::{Problem, Workspace};

/// The files as they were last read.
#[derive(Default)]
pub(super) struct Files {
    fingerprints: Vec<Fingerprint>,
    pub entries: Vec<Session>,
    pub catalog: Arc<Catalog>,
    pub problem: Option<Problem>,
    /// SESSIONS.md cannot be read, so `entries` is from before that.
    pub are_entries_stale: bool,
    /// Of entries that will not run, although they may be meant to.
    pub warnings: Vec<Problem>,
}

impl Files {
    fn fingerprints(workspace: &Workspace) -> Vec<Fingerprint> {
        let paths = Catalog::FILES.map(|name| workspace.shared().join(name));
        paths.into_iter().chain([workspace.sessions_file()]).map(|path| Fingerprint::of(&path)).collect()
    }

    pub fn is_current(&self, workspace: &Workspace) -> bool {
        self.fingerprints == Self::fingerprints(workspace)
    }

    /// `true` if any has changed.
    pub fn refresh(&mut self, workspace: &Workspace) -> bool {
        let (path, fingerprints) = (workspace.sessions_file(), Self::fingerprints(workspace));
        if fingerprints == self.fingerprints {
            return false;
        }
        self.warnings.clear();
        let read = sessions::read_with_warnings(&path).map(|read| (self.entries, self.warnings) = read);
        self.are_entries_stale = read.is_err();
        let read = read.and_then(|()| Catalog::read(workspace).map(|catalog| self.catalog = catalog.into()));
        (self.fingerprints, self.problem) = (fingerprints, read.err());
        true
    }
}
