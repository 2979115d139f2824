//! What verified tasks teach. Only episodes are stored: skills, lessons, places and quirks are derived from
//! them, so there is no second record that could drift.

mod episode;
mod insight;
mod notebook;
mod precautions;
mod promotion;
mod quirk;
#[cfg(test)]
mod quirk_tests;
mod safety;
mod skill_file;
mod store;
mod strength;
#[cfg(test)]
mod tests;

use std::path::Path;

use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, Workspace};

pub use self::insight::{Insight, Standing};
pub(crate) use self::notebook::{EndedTask, Notebook, furniture_of};
pub use self::promotion::Experience;
use self::store::Store;

impl Experience {
    /// What the workspace's episodes amount to. Nothing is written.
    pub fn read(workspace: &Workspace) -> Result<Self, Problem> {
        let store = Store::of(workspace);
        Ok(Self::derive(&store.episodes()?, &store.retired()?))
    }

    /// Takes an insight out of use for good, however much support it gains.
    pub fn retire(workspace: &Workspace, name: &str) -> Result<(), Problem> {
        let experience = Self::read(workspace)?;
        let names = || experience.insights.iter().map(|insight| insight.name.as_str());
        if !names().any(|known| known == name) {
            return Err(Problem::new(format!("nothing named `{}` has been learned here", excerpt(name)))
                .in_file(workspace.root())
                .remedy(suggestion(name, names())));
        }
        Store::of(workspace).retire(name)?;
        publish(workspace)
    }
}

/// Adds a workspace's episodes to a pool's folder. Threads and processes may do so at once, in any order.
pub fn pool_experience(from: &Workspace, pool: &Path) -> Result<(), Problem> {
    Store::at(pool).merge(&Store::of(from).episodes()?)
}

/// Gives a workspace the episodes of a pool, and the skills that follow from them. An empty pool writes nothing.
pub fn seed_experience(pool: &Path, into: &Workspace) -> Result<(), Problem> {
    Store::of(into).append(&Store::at(pool).episodes()?)?;
    publish(into)
}

fn publish(workspace: &Workspace) -> Result<(), Problem> {
    let folder = workspace.shared().join("skills");
    Experience::read(workspace)?.insights.iter().try_for_each(|insight| skill_file::sync(&folder, insight))
}
