//! Writing files that other programs read and write at the same time.

mod lease;
mod watch;

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use crate::platform::{data_folder, hide_own_process, open_file_limit, release_memory, settings_folder};
pub use lease::{Holder, Lease};
pub use watch::{FileId, Fingerprint, Watch};

use crate::{AtPath, Problem, platform, text};

const MAX_TRIES: usize = 50;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Replaces a file in one step, so that no reader sees part of it.
pub fn write(path: &Path, content: &str) -> Result<(), Problem> {
    let staged = beside(path, ".", &format!(".{}.tmp", text::fresh_id()));
    stage(&staged, content, path)?;
    fs::rename(&staged, path).inspect_err(|_| drop(fs::remove_file(&staged))).at_path("replace", path)
}

/// Writes a generated file. What stands there and `is_generated` denies is kept as `NAME~1.md`, and so on.
pub(crate) fn write_generated(
    path: &Path,
    content: &str,
    is_generated: impl Fn(&str) -> bool,
) -> Result<(), Problem> {
    let is_ours = |old: String| old == content || old.trim().is_empty() || is_generated(&old);
    if path.is_file() && !text::read(path).is_ok_and(|old| old.is_none_or(is_ours)) {
        move_aside(path, true)?;
    }
    write(path, content)
}

pub(crate) fn move_aside(path: &Path, has_extension: bool) -> Result<(), Problem> {
    fs::rename(path, free_name(path, has_extension)).at_path("move aside", path)
}

/// The first with `~1`, `~2` and so on, before the extension if it `has_extension`.
pub(crate) fn free_name(path: &Path, has_extension: bool) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.split_at(name.rfind('.').filter(|_| has_extension).unwrap_or(name.len()));
    let mut names = (1..).map(|number| path.with_file_name(format!("{stem}~{number}{extension}")));
    names.find(|aside| !aside.exists()).unwrap_or_default()
}

/// `false` if the file no longer holds `old`. That is asked at the last moment, and checked on what was displaced.
fn replace_unchanged(
    path: &Path,
    old: &[u8],
    new: &str,
    is_unchanged: impl FnOnce() -> bool,
) -> Result<bool, Problem> {
    let staged = beside(path, ".", &format!(".{}.tmp", text::fresh_id()));
    stage(&staged, new, path)?;
    let exchange = || {
        platform::exchange(&staged, path)?;
        let was_saved = fs::read(&staged).is_ok_and(|displaced| displaced != old);
        // A writer that has just truncated it goes on writing into it, so the file itself goes back.
        if was_saved { fs::rename(&staged, path).map(|()| false) } else { Ok(true) }
    };
    let replaced = if is_unchanged() { exchange() } else { Ok(false) };
    let _ = fs::remove_file(&staged);
    replaced.at_path("replace", path)
}

/// Writes a file, and the folders above it, unless it exists.
pub fn write_if_missing(path: &Path, content: &str) -> Result<(), Problem> {
    if path.exists() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all).at_path("create the folder of", path)?;
    write(path, content)
}

/// Reads, changes and replaces a file under its lock. A missing file reads as empty.
///
/// Editors take no lock, so if the file has been saved meanwhile, the change is made again on what was saved.
pub fn update(path: &Path, mut change: impl FnMut(&str) -> Result<String, Problem>) -> Result<(), Problem> {
    let Some(_lock) = lock(path, LOCK_PATIENCE)? else {
        return Err(Problem::new("another program keeps this file locked").in_file(path));
    };
    for _ in 0..MAX_TRIES {
        let (seen, bytes) = (Fingerprint::of(path), text::read_bytes(path)?.unwrap_or_default());
        let changed = text::decode(&bytes).and_then(|old| Ok((text::within_limit(change(&old)?)?, old)));
        let (new, old) = changed.map_err(|problem| problem.in_file(path))?;
        if new == old || replace_unchanged(path, &bytes, &new, || Fingerprint::of(path) == seen)? {
            return Ok(());
        }
    }
    Err(Problem::new("another program keeps changing this file").in_file(path))
}

/// Locks `NAME.lock`, as the original does for SESSIONS.md: a lock on the file itself would be renamed away.
pub(crate) fn lock(path: &Path, patience: Duration) -> Result<Option<File>, Problem> {
    let side = beside(path, "", ".lock");
    let file = File::options().create(true).append(true).open(&side).at_path("write", &side)?;
    Ok(lock_within(&file, &side, patience)?.then_some(file))
}

fn lock_within(file: &File, path: &Path, patience: Duration) -> Result<bool, Problem> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(500)),
            Err(TryLockError::Error(error)) => return Err(error).at_path("lock", path),
        }
    }
}

/// Writes and syncs what is to become `target`, with the permissions that it has now.
pub(crate) fn stage(staged: &Path, content: &str, target: &Path) -> Result<(), Problem> {
    let written = File::create_new(staged).and_then(|mut file| {
        if let Ok(metadata) = target.metadata() {
            file.set_permissions(metadata.permissions())?;
        }
        file.write_all(content.as_bytes())?;
        file.sync_data()
    });
    written.inspect_err(|_| drop(fs::remove_file(staged))).at_path("write", target)
}

fn beside(path: &Path, prefix: &str, suffix: &str) -> PathBuf {
    path.with_file_name(format!("{prefix}{}{suffix}", path.file_name().unwrap_or_default().to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_in_the_instant_of_the_replacement_is_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("SESSIONS.md");
        fs::write(&path, "old").unwrap();
        assert!(!replace_unchanged(&path, b"old", "ours", || fs::write(&path, "theirs").is_ok()).unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_save_in_the_middle_of_an_update_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("SESSIONS.md");
        let change = |text: &str| {
            if text.is_empty() {
                fs::write(&path, "theirs").unwrap();
            }
            Ok(format!("{text} ours"))
        };
        update(&path, change).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs ours");
    }
}
