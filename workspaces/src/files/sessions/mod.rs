//! SESSIONS.md: the agent's tasks and its inbox, and the sessions that the watchdog's supervisor runs.

mod additions;
mod expectation;
mod format;
mod registry;
mod schedule;
mod session;
mod spec;
mod stage;
mod stops;
mod supervision;

use std::collections::HashSet;
use std::path::Path;

pub use self::additions::write_goals;
pub use self::expectation::{Expectation, Numbers};
use self::format::FORMAT;
pub use self::registry::{
    Claim, append, cancel, close_unclaimed, post, publish, retire, set_priority, with_task,
};
pub use self::schedule::{Owner, Schedule};
pub use self::session::Session;
pub use self::spec::{Spec, Step};
pub use self::stage::{Conclusion, Stage};
pub use self::stops::stops_in_unclear;
pub use self::supervision::Supervision;
use crate::Problem;
use crate::text::yaml::YamlFile;
use crate::text::{self, excerpt};

pub fn template() -> String {
    format!("{}\n\n```yaml\nversion: {}\nsessions: []\n```\n", FORMAT.heading, FORMAT.version)
}

pub fn read(path: &Path) -> Result<Vec<Session>, Problem> {
    parse(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
}

/// Each entry, with all that it holds as plain data.
pub fn read_as_written(path: &Path) -> Result<Vec<(Session, serde_json::Value)>, Problem> {
    let read = open(&text::read(path)?.unwrap_or_default())
        .and_then(|file| Ok(entries_of(&file)?.into_iter().zip(file.entries().iter().cloned()).collect()));
    read.map_err(|problem| problem.in_file(path))
}

pub fn parse(text: &str) -> Result<Vec<Session>, Problem> {
    entries_of(&open(text)?)
}

/// The entries, and a warning for all that will not run although it may be meant to.
pub fn read_with_warnings(path: &Path) -> Result<(Vec<Session>, Vec<Problem>), Problem> {
    let read = open(&text::read(path)?.unwrap_or_default()).and_then(|file| with_warnings(&file));
    let (entries, warnings) = read.map_err(|problem| problem.in_file(path))?;
    Ok((
        entries,
        warnings.into_iter().take(super::MAX_WARNINGS).map(|warning| warning.in_file(path)).collect(),
    ))
}

/// Whether somebody has asked for a session to end. That counts in a file that cannot be read, too.
pub fn is_withdrawn(path: &Path, id: &str) -> bool {
    let text = text::read(path).ok().flatten().unwrap_or_default();
    parse(&text).map_or_else(
        |_| format::is_cancelled_in_unclear(&text, id),
        |sessions| sessions.iter().any(|session| session.id == id && session.is_withdrawn()),
    )
}

/// Reads each waiting session's details too.
pub fn check(text: &str) -> Result<(Vec<Session>, Vec<Problem>), Problem> {
    let file = open(text)?;
    let (entries, warnings) = with_warnings(&file)?;
    let mut open = entries.iter().zip(file.nodes()).filter(|(entry, _)| !entry.stage.is_final());
    open.try_for_each(|(_, written)| Spec::parse(written).map(drop))?;
    Ok((entries, warnings))
}

fn with_warnings(file: &YamlFile) -> Result<(Vec<Session>, Vec<Problem>), Problem> {
    let entries = entries_of(file)?;
    let warnings =
        entries.iter().filter_map(|entry| entry.doubt.as_deref()).chain(&file.warnings).cloned().collect();
    Ok((entries, warnings))
}

fn entries_of(file: &YamlFile) -> Result<Vec<Session>, Problem> {
    let mut ids = HashSet::new();
    let entries = file.nodes().iter().zip(file.entries()).map(|(node, written)| {
        let session = Session::parse(node, written)?;
        if !ids.insert(session.id.clone()) {
            return Err(node.problem(format!("duplicate session id `{}`", excerpt(&session.id))));
        }
        Ok(session)
    });
    entries.collect()
}

fn open(text: &str) -> Result<YamlFile, Problem> {
    YamlFile::parse(text, &FORMAT)
}
