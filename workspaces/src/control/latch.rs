//! The e-stop on disk. That the file exists is the latch; what it says only explains it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::json;

use super::Stop;
use crate::{AtPath, Problem, Workspace, store, text};

const LATCH_FILE: &str = ".estop-latch";
/// The latch, and the files by which anyone can ask for a stop. Windows editors add `.txt`.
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
    let content = format!("{}\n", json!({"format": 1, "source": stop.source, "at": stop.at}));
    // On a full disk an empty file still latches.
    store::write(&path, &content)
        .or_else(|_| File::create(&path).map(drop).at_path("write the latch", &path))?;
    File::open(workspace.shared()).and_then(|folder| folder.sync_all()).at_path("sync", workspace.shared())
}

/// A file that asks for a stop, in any folder of the workspace.
pub fn request_file(workspace: &Workspace) -> Option<PathBuf> {
    let folders = workspace.folders();
    let mut candidates =
        folders.iter().flat_map(|folder| FILE_NAMES[1..].iter().map(|name| folder.join(name)));
    candidates.find(|path| path.symlink_metadata().is_ok())
}

/// Removes the latch, unless a file still asks for the stop.
pub fn clear(workspace: &Workspace) -> Result<(), Problem> {
    if let Some(file) = request_file(workspace) {
        return Err(Problem::new("this file still asks for a stop")
            .in_file(&file)
            .remedy("remove it, then reset"));
    }
    match fs::remove_file(path(workspace)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.at_path("clear", &path(workspace)),
    }
}
