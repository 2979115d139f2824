//! A folder of experience: `episodes.jsonl`, and the names that the operator has retired.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use phy_workspaces::text::{self, json};
use phy_workspaces::{AtPath, Problem, Workspace, store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::episode::{Episode, FORMAT};

/// Beyond either limit the oldest episodes go, so that a world that has changed is learned anew.
pub(super) const MAX_EPISODES: usize = 500;
const MAX_BYTES: usize = 8 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Retired {
    format: u64,
    names: BTreeSet<String>,
}

pub(super) struct Store(PathBuf);

impl Store {
    pub fn of(workspace: &Workspace) -> Self {
        Self(workspace.shared().join("experience"))
    }

    pub fn at(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    fn episodes_file(&self) -> PathBuf {
        self.0.join("episodes.jsonl")
    }

    fn retired_file(&self) -> PathBuf {
        self.0.join("retired.json")
    }

    /// Oldest first, and each once.
    pub fn episodes(&self) -> Result<Vec<Episode>, Problem> {
        let path = self.episodes_file();
        parse_episodes(&text::read(&path)?.unwrap_or_default()).map_err(|problem| problem.in_file(&path))
    }

    pub fn retired(&self) -> Result<BTreeSet<String>, Problem> {
        let path = self.retired_file();
        let retired = parse_retired(&text::read(&path)?.unwrap_or_default());
        retired.map(|retired| retired.names).map_err(|problem| problem.in_file(&path))
    }

    pub fn retire(&self, name: &str) -> Result<(), Problem> {
        store::update(&self.retired_file(), |text| {
            let mut names = parse_retired(text)?.names;
            names.insert(name.to_owned());
            Ok(json::pretty(&Retired { format: FORMAT, names }) + "\n")
        })
    }

    pub fn append(&self, episodes: &[Episode]) -> Result<(), Problem> {
        self.add(episodes, |_| {})
    }

    /// The lines are sorted, so that the file is the same whoever came first.
    pub fn merge(&self, episodes: &[Episode]) -> Result<(), Problem> {
        // The file's own lock gives up after a while, which many threads would run into.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        self.add(episodes, |lines| lines.sort_unstable())
    }

    /// The lines that are there are not parsed, so a damaged one is kept and loses no later episode.
    fn add(&self, episodes: &[Episode], arrange: impl Fn(&mut [&str])) -> Result<(), Problem> {
        if episodes.is_empty() {
            return Ok(());
        }
        std::fs::create_dir_all(&self.0).at_path("create the folder", &self.0)?;
        let new: Vec<String> = episodes.iter().map(json::inline).collect();
        store::update(&self.episodes_file(), |text| {
            let mut seen = BTreeSet::new();
            let all = text.lines().chain(new.iter().map(String::as_str));
            let mut lines: Vec<&str> =
                all.filter(|line| !line.trim().is_empty() && seen.insert(*line)).collect();
            arrange(&mut lines);
            let mut bytes = 0;
            let fits = |line: &&&str| {
                bytes += line.len() + 1;
                bytes <= MAX_BYTES
            };
            let kept = lines.iter().rev().take(MAX_EPISODES).take_while(fits).count();
            Ok(lines[lines.len() - kept..].iter().flat_map(|line| [line, "\n"]).collect())
        })
    }
}

pub(super) fn parse_episodes(text: &str) -> Result<Vec<Episode>, Problem> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let mut episodes: Vec<Episode> = lines
        .map(|(line, number)| versioned(line, "mend or delete that line").map_err(|why| why.at_line(number)))
        .collect::<Result<_, _>>()?;
    let mut ids = BTreeSet::new();
    episodes.retain(|episode| ids.insert(episode.id.clone()));
    Ok(episodes)
}

fn parse_retired(text: &str) -> Result<Retired, Problem> {
    if text.trim().is_empty() { Ok(Retired::default()) } else { versioned(text, "mend or delete the file") }
}

fn versioned<T: DeserializeOwned>(text: &str, remedy: &str) -> Result<T, Problem> {
    let value = json::parse(text).map_err(|problem| problem.remedy(remedy))?;
    match value["format"].as_u64() {
        Some(FORMAT) => serde_json::from_value(value)
            .map_err(|error| Problem::new(text::excerpt(&error.to_string())).remedy(remedy)),
        Some(other) => Err(Problem::new(format!("this has format {other}, and only {FORMAT} is known"))
            .remedy("open it with the phy-console that wrote it")),
        None => Err(Problem::new("`format` is missing").remedy(remedy)),
    }
}
