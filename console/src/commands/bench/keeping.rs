//! Keeping the workspace of an episode that was played in a temporary folder.

use std::fs;
use std::path::Path;

use phy_workspaces::{AtPath, Problem};

/// Only files and folders: a link that an agent has left may lead anywhere.
pub(super) fn copy_folder(from: &Path, to: &Path) -> Result<(), Problem> {
    fs::create_dir_all(to).at_path("create the folder", to)?;
    for entry in fs::read_dir(from).at_path("list", from)? {
        let entry = entry.at_path("list", from)?;
        let (kind, copy) = (entry.file_type().at_path("read", &entry.path())?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), &copy).at_path("write", &copy)?;
        }
    }
    Ok(())
}
