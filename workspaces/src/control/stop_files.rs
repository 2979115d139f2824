//! Finding the files named ESTOP, in every folder of a workspace.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::Workspace;
use crate::store::Fingerprint;

/// A folder's time stamp is this coarse on FAT, so a change soon after another may not show in it.
const STAMP_GRAIN: Duration = Duration::from_secs(2);
/// After a search of the whole tree, the next waits this many times as long as it took.
const REST_FACTOR: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(1);

/// Searches again and again, and lists only the folders that have changed.
#[derive(Default)]
pub struct StopFiles {
    listings: HashMap<PathBuf, Listing>,
    rests_until: Option<Instant>,
}

struct Listing {
    fingerprint: Fingerprint,
    changed: Instant,
    listed: Instant,
    folders: Vec<PathBuf>,
    stop_files: Vec<PathBuf>,
}

/// In any case and with any extension. A folder must have the very name, since sessions and skills name theirs freely.
fn is_stop_name(name: &OsStr, is_folder: bool) -> bool {
    let stem = name.as_encoded_bytes().split(|byte| *byte == b'.').next().unwrap_or_default();
    if is_folder { name == "ESTOP" } else { stem.trim_ascii().eq_ignore_ascii_case(b"estop") }
}

impl Listing {
    fn of(folder: &Path, earlier: Option<Self>) -> std::io::Result<Self> {
        let (fingerprint, now) = (Fingerprint::of(folder), Instant::now());
        let changed = match earlier.filter(|earlier| earlier.fingerprint == fingerprint) {
            Some(earlier) if earlier.is_trusted() => return Ok(earlier),
            Some(earlier) => earlier.changed,
            None => now,
        };
        let mut listing =
            Self { fingerprint, changed, listed: now, folders: Vec::new(), stop_files: Vec::new() };
        for entry in fs::read_dir(folder)?.flatten() {
            // A link is not followed, since it may lead anywhere.
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_stop_name(&entry.file_name(), is_folder) {
                listing.stop_files.push(entry.path());
            } else if is_folder {
                listing.folders.push(entry.path());
            }
        }
        Ok(listing)
    }

    /// One that was made just after a change is made again, at doubling intervals.
    fn is_trusted(&self) -> bool {
        let age_then = self.listed - self.changed;
        age_then > STAMP_GRAIN || self.listed.elapsed() < age_then
    }
}

impl StopFiles {
    /// The first search covers all folders. Later ones cover the root, `shared` and the robots' folders each time,
    /// and the rest as often as stays cheap.
    pub fn search(&mut self, workspace: &Workspace) -> Vec<PathBuf> {
        let began = Instant::now();
        let is_deep = self.rests_until.is_none_or(|until| began >= until);
        let (mut open, mut seen, mut found) = (workspace.folders(), HashMap::new(), Vec::new());
        while let Some(folder) = open.pop() {
            if seen.contains_key(&folder) {
                continue;
            }
            match Listing::of(&folder, self.listings.remove(&folder)) {
                Ok(listing) => {
                    found.extend(listing.stop_files.iter().cloned());
                    open.extend(listing.folders.iter().filter(|_| is_deep).cloned());
                    seen.insert(folder, listing);
                }
                // This works even with no file descriptor left.
                Err(_) => found.extend([folder.join("ESTOP"), folder.join("ESTOP.txt")]),
            }
        }
        if is_deep {
            self.listings = seen;
            self.rests_until = Some(Instant::now() + (began.elapsed() * REST_FACTOR).min(LONGEST_REST));
        } else {
            self.listings.extend(seen);
        }
        found.retain(|path| path.symlink_metadata().is_ok());
        found.sort();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_case_and_extension_counts_at_any_depth_and_nothing_else_does() {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(root.path(), &["dog".to_owned()]).unwrap();
        let stops =
            [".hidden/estop", "ESTOP.txt.txt", "a/b/c/EStop.md"].map(|name| workspace.root().join(name));
        let others =
            ["ESTOP_notes.txt", "my.estop", "runs/estop/log"].map(|name| workspace.root().join(name));
        for path in stops.iter().chain(&others) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        std::os::unix::fs::symlink(workspace.root(), workspace.root().join("a/loop")).unwrap();
        assert_eq!(StopFiles::default().search(&workspace), stops);
    }

    #[test]
    fn a_folder_that_has_long_been_unchanged_is_not_listed_again() {
        let folder = tempfile::tempdir().unwrap();
        let mut old = Listing::of(folder.path(), None).unwrap();
        old.changed -= 2 * STAMP_GRAIN;
        let listed = old.listed;
        assert_eq!(Listing::of(folder.path(), Some(old)).unwrap().listed, listed);
    }
}
