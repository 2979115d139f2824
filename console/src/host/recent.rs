//! The workspaces that this user has opened lately, for the picker.

use std::path::PathBuf;

use phy_workspaces::text::{self, json};
use phy_workspaces::{Workspace, store};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const KEPT: usize = 20;

#[derive(Serialize, Deserialize)]
struct Recent {
    format: u32,
    /// The newest first.
    workspaces: Vec<PathBuf>,
}

fn file() -> Option<PathBuf> {
    Some(store::data_folder()?.join("recent.json"))
}

fn read() -> Option<Recent> {
    serde_json::from_str(&text::read(&file()?).ok()??).ok()
}

pub(crate) fn workspaces() -> Vec<Workspace> {
    read().iter().flat_map(|recent| &recent.workspaces).flat_map(|root| Workspace::open(root)).collect()
}

/// The list is a convenience, so a run does without it if it cannot be written.
pub(crate) fn remember(workspace: &Workspace) {
    let mut recent = read().unwrap_or(Recent { format: FORMAT, workspaces: Vec::new() });
    let Some(file) = file().filter(|_| recent.format == FORMAT && workspace.root().to_str().is_some()) else {
        return;
    };
    recent.workspaces.retain(|root| root != workspace.root());
    recent.workspaces.insert(0, workspace.root().to_owned());
    recent.workspaces.truncate(KEPT);
    let _ = file.parent().map(std::fs::create_dir_all);
    let _ = store::write(&file, &json::pretty(&recent));
}
