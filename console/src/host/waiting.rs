//! The work that would start if paused robots went on.

use std::fmt;

use phy_workspaces::action::{Status, summary};
use phy_workspaces::files::{queue, sessions};
use phy_workspaces::text::excerpt;

const MOST_LINES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Waiting {
    /// Its id is empty until the watchdog has read it.
    Action {
        robot: String,
        id: String,
        summary: String,
    },
    Session {
        id: String,
        description: String,
    },
    /// A file that may hold more.
    Unreadable {
        problem: String,
    },
}

pub(crate) fn actions<'a>(robot: &'a str, entries: &'a [queue::Entry]) -> impl Iterator<Item = Waiting> + 'a {
    entries.iter().filter(|entry| entry.status == Some(Status::Pending)).map(move |entry| Waiting::Action {
        robot: robot.to_owned(),
        id: entry.action.id.clone(),
        summary: summary(&entry.action.action_type, &entry.action.parameters),
    })
}

/// A task that was under way counts too, since the agent takes it up again.
pub(crate) fn sessions(entries: &[sessions::Session]) -> impl Iterator<Item = Waiting> {
    let open = entries.iter().filter(|entry| !entry.stage.is_final() && !entry.is_withdrawn());
    open.map(|entry| Waiting::Session { id: entry.id.clone(), description: excerpt(&entry.description) })
}

/// Whether all that waits now was among what the operator was shown.
pub(crate) fn is_within(now: &[Waiting], shown: &[Waiting]) -> bool {
    let mut shown = shown.iter();
    now == shown.as_slice() || now.iter().all(|work| shown.any(|seen| seen == work))
}

pub(crate) fn lines(work: &[Waiting]) -> impl Iterator<Item = String> {
    let more =
        work.len().checked_sub(MOST_LINES).filter(|more| *more > 0).map(|more| format!("  and {more} more"));
    work.iter().take(MOST_LINES).map(|work| format!("  {work}")).chain(more)
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action { robot, summary, .. } => write!(f, "{robot}: {summary}"),
            Self::Session { id, description } => write!(f, "{id}: {description}"),
            Self::Unreadable { problem } => write!(f, "whatever is in a file that cannot be read: {problem}"),
        }
    }
}
