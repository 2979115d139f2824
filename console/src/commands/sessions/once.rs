//! `watchdog --once` and `--session-id`.

use phy_workspaces::Workspace;
use phy_workspaces::control::latch;
use phy_workspaces::files::sessions::{self, Owner, Schedule, Session, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::Catalog;
use phy_workspaces::text::{excerpt, suggestion};

use crate::exit::{Exit, Failure};
use crate::{cli, output};

pub(in crate::commands) struct Once {
    pub id: String,
    /// The transcript's lines from before.
    remarks: u64,
}

impl Once {
    pub fn choose(
        workspace: &Workspace,
        options: &cli::Watchdog,
        unserved: &[String],
    ) -> Result<Option<Self>, Failure> {
        if !options.once && options.session_id.is_none() {
            return Ok(None);
        }
        let (path, catalog) = (workspace.sessions_file(), Catalog::read(workspace)?);
        let entries = sessions::read(&path)?;
        let (schedule, refusal) =
            (Schedule::of(&entries), |why: String| Failure::bad_input(format!("{}: {why}", path.display())));
        let is_for_others =
            |entry: &Session| catalog.is_agents(&entry.skill) || unserved.contains(&entry.target);
        let chosen = match &options.session_id {
            Some(id) => {
                let advice = || suggestion(id, entries.iter().map(|entry| entry.id.as_str()));
                Some(
                    schedule.entry(id).ok_or_else(|| {
                        refusal(format!("there is no session `{}`; {}", excerpt(id), advice()))
                    })?,
                )
            }
            None => {
                let next = schedule.next(|entry| {
                    if is_for_others(entry) || entry.stage.is_active() { Owner::Nobody } else { Owner::Asker }
                });
                // So that one that can never start is told so.
                next.or_else(|| schedule.entry(&schedule.doomed().first()?.0))
            }
        };
        match chosen {
            Some(entry) if entry.stage.is_final() => Err(refusal(format!(
                "`{}` is over, as {}; set it back to pending to run it again",
                entry.id, entry.stage
            ))),
            Some(entry) if is_for_others(entry) && options.session_id.is_some() => Err(refusal(format!(
                "`{}` needs the agent or an operator; run it with `phy-console sessions`",
                entry.id
            ))),
            _ => {
                let remarks = Journal::open(&workspace.journal_file())?.remark_count()?;
                Ok(chosen.map(|entry| Self { id: entry.id.clone(), remarks }))
            }
        }
    }

    pub fn report(self, workspace: &Workspace) -> Result<Exit, Failure> {
        Journal::open(&workspace.journal_file())?
            .remarks_after(self.remarks)?
            .iter()
            .for_each(output::remark);
        let entries = sessions::read(&workspace.sessions_file())?;
        let schedule = Schedule::of(&entries);
        let entry = schedule.entry(&self.id);
        entry
            .iter()
            .filter(|entry| entry.stage != Stage::Succeeded)
            .for_each(|entry| output::warn(&super::line(&schedule, entry)));
        Ok(match entry.map(|entry| entry.stage) {
            Some(Stage::Succeeded) => Exit::Done,
            Some(Stage::Cancelled) => Exit::Stopped,
            Some(Stage::Pending) if latch::read(workspace).is_some() => Exit::Stopped,
            _ => Exit::Failed,
        })
    }
}
