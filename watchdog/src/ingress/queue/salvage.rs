//! Watches displaced copies of ACTION.md for writes that landed too late, then removes them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::store::Fingerprint;

/// How long a writer may take between opening the file and writing to it.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Salvage {
    watched: HashMap<PathBuf, Watched>,
    is_expecting: bool,
    /// Files whose entries have been taken in, and the names that will say so.
    taken: Vec<(PathBuf, PathBuf)>,
    /// Late writes that could not be read, where they have been put.
    kept: Vec<PathBuf>,
}

struct Watched {
    fingerprint: Fingerprint,
    since: Instant,
    is_unreadable: bool,
}

impl Salvage {
    pub fn expect_more(&mut self) {
        self.is_expecting = true;
    }

    pub fn is_watching(&self) -> bool {
        self.is_expecting || !self.watched.is_empty()
    }

    /// Call once what was found is in the journal, so that a restart does not take it in again.
    pub fn mark_taken(&mut self) {
        for (path, marked) in self.taken.drain(..) {
            let _ = fs::rename(path, marked);
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Problem> {
        self.kept.iter().filter(|path| path.exists()).map(|path| {
            Problem::new("this was saved as the queue was being replaced, and cannot be read")
                .in_file(path)
                .remedy("queue again what is missing, and delete it")
        })
    }

    /// Hands over each late write in turn, since there may be many and each may be large. `None` cannot be read.
    pub fn late_writes(&mut self, file: &QueueFile, mut take: impl FnMut(&Path, Option<Queue>)) {
        let mut old = std::mem::take(&mut self.watched);
        self.is_expecting = false;
        for path in file.displaced() {
            let fingerprint = Fingerprint::of(&path);
            let watched =
                old.remove(&path).filter(|old| old.fingerprint == fingerprint).unwrap_or_else(|| {
                    let late = QueueFile::late_write(&path);
                    let is_unreadable = late.is_err();
                    if is_unreadable {
                        take(&path, None);
                    }
                    // An empty one may be a new version that its writer is still staging, so it keeps its name.
                    if let Ok(Some((queue, marked))) = late
                        && !queue.entries.is_empty()
                    {
                        take(&path, Some(queue));
                        self.taken.push((path.clone(), marked));
                    }
                    Watched { fingerprint, since: Instant::now(), is_unreadable }
                });
            if watched.since.elapsed() < GRACE {
                self.watched.insert(path, watched);
            } else if watched.is_unreadable {
                // Somebody wrote this, so it is kept where they will see it.
                let kept =
                    file.path().with_extension(format!("unreadable-{}.md", phy_workspaces::text::fresh_id()));
                tracing::warn!(?kept, "a late write to the queue cannot be read");
                self.kept.extend(fs::rename(&path, &kept).map(|()| kept));
            } else {
                let _ = fs::remove_file(&path);
            }
        }
    }
}
