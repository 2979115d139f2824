use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use notify::{Config, RecommendedWatcher, RecursiveMode, Watcher};

/// Hints that files have changed. Events do not arrive on every file system, so users also poll.
pub struct Watch {
    _watcher: Option<RecommendedWatcher>,
}

impl Watch {
    /// Watches folders rather than files, since a rename replaces a file. `names` are the files of interest.
    pub fn new(folders: &[PathBuf], names: &'static [&str], hint: impl Fn() + Send + 'static) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            let is_named = |path: &PathBuf| names.iter().any(|name| path.ends_with(name));
            if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(is_named)) {
                hint();
            }
        };
        let config = Config::default().with_event_kinds(crate::platform::file_events());
        let watcher = RecommendedWatcher::new(handler, config).and_then(|mut watcher| {
            folders.iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))?;
            Ok(watcher)
        });
        Self {
            _watcher: watcher
                .inspect_err(|error| tracing::warn!(%error, "no file events; polling only"))
                .ok(),
        }
    }
}

/// What tells, without reading a file, that it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(Option<(u64, u64, i64, i64)>);

impl Fingerprint {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

/// What tells a file or folder from another of the same name, for as long as it is kept open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|file| Self(file.dev(), file.ino()))
    }
}
