//! The e-stop on disk. That the file exists is the latch; what it says only explains it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::json;

use super::{Stop, StopFiles};
use crate::{AtPath, Problem, Workspace, store, text};

const LATCH_FILE: &str = ".estop-latch";
/// What a reset renames the latch to. By it, the other watchdogs of a fleet tell a reset from a deleted latch.
const RESET_FILE: &str = ".estop-reset";
/// The latch, and the usual names of the files that ask for a stop. Polling finds those of any other spelling.
pub const FILE_NAMES: &[&str] = &[LATCH_FILE, "ESTOP", "ESTOP.txt"];

fn path(workspace: &Workspace) -> PathBuf {
    workspace.shared().join(LATCH_FILE)
}

pub fn read(workspace: &Workspace) -> Option<Stop> {
    let path = path(workspace);
    path.symlink_metadata().ok()?;
    let written =
        text::read_bytes(&path).ok().flatten().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    Some(written.unwrap_or_else(|| Stop { source: "the latch on disk".into(), ..Stop::default() }))
}

/// Latches the stop on disk. An earlier latch keeps its source.
pub fn write(workspace: &Workspace, stop: &Stop) -> Result<(), Problem> {
    let path = path(workspace);
    if path.exists() {
        return Ok(());
    }
    let _ = fs::remove_file(workspace.shared().join(RESET_FILE));
    let content = format!("{}\n", json!({"format": 1, "source": stop.source, "at": stop.at}));
    // On a full disk an empty file still latches.
    store::write(&path, &content)
        .or_else(|_| File::create(&path).map(drop).at_path("write the latch", &path))?;
    File::open(workspace.shared()).and_then(|folder| folder.sync_all()).at_path("sync", workspace.shared())
}

/// Whether the latch is gone although nobody has reset it.
pub fn is_lost(workspace: &Workspace) -> bool {
    !path(workspace).exists() && !workspace.shared().join(RESET_FILE).exists()
}

/// A file that asks for a stop, in any folder of the workspace.
pub fn request_file(workspace: &Workspace) -> Option<PathBuf> {
    StopFiles::default().search(workspace).into_iter().next()
}

/// Removes the latch, unless a file still asks for the stop.
pub fn clear(workspace: &Workspace) -> Result<(), Problem> {
    if let Some((first, others)) = StopFiles::default().search(workspace).split_first() {
        let others: String = others.iter().map(|file| format!(" and {}", file.display())).collect();
        let problem = Problem::new("this file still asks for a stop").in_file(first);
        return Err(problem.remedy(format!("remove it{others}, then reset")));
    }
    match fs::rename(path(workspace), workspace.shared().join(RESET_FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.at_path("clear", &path(workspace)),
    }
}
