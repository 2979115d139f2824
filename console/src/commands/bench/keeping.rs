//! Where an episode is played, and whether its workspace stays.

use std::fs;
use std::path::{Path, PathBuf};

use phy_workspaces::{AtPath, Problem};

use super::campaign::Campaign;
use super::episode::Episode;
use crate::cli::Bench;
use crate::exit::Failure;

/// The empty folder that `--keep` has for an episode.
pub(super) fn place(options: &Bench, campaign: &Campaign, label: &str) -> Result<Option<PathBuf>, Problem> {
    let Some(kept) = &options.keep else { return Ok(None) };
    let folder = if campaign.size() == Ok(1) { kept.clone() } else { kept.join(label) };
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let problem = Problem::new("this folder is not empty").in_file(&folder);
        return Err(problem.remedy("an episode needs a new one"));
    }
    Ok(Some(folder))
}

/// With `is_apart`, or with nothing to keep, it is played in a temporary folder, of which `kept` gets a copy.
pub(super) fn play(
    kept: Option<&Path>,
    is_apart: bool,
    play_in: impl FnOnce(&Path) -> Result<Option<Episode>, Failure>,
) -> Result<Option<Episode>, Failure> {
    if let Some(folder) = kept.filter(|_| !is_apart) {
        let episode = play_in(folder)?;
        if episode.is_none() {
            // It was empty a moment ago, and a campaign that is resumed needs it so again.
            let _ = fs::remove_dir_all(folder);
        }
        return Ok(episode);
    }
    let folder = tempfile::Builder::new().prefix("phy-bench-").tempdir();
    let folder = folder.at_path("make a folder", &std::env::temp_dir())?;
    let Some(mut episode) = play_in(folder.path())? else { return Ok(None) };
    episode.report.workspace = PathBuf::new();
    if let Some(kept) = kept {
        copy_folder(folder.path(), kept)?;
        episode.report.workspace =
            kept.canonicalize().at_path("open", kept)?.to_string_lossy().into_owned().into();
    }
    Ok(Some(episode))
}

/// Only files and folders: a link that an agent has left may lead anywhere.
fn copy_folder(from: &Path, to: &Path) -> Result<(), Problem> {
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
