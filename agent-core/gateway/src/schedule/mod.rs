//! Instructions for later. The time is always passed in, so that tests can be the clock.

mod file;
pub mod heartbeat;
mod phrase;
#[cfg(test)]
mod tests;
mod tool;
mod when;

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use phy_agent_core::chat::Address;
use phy_workspaces::text::{self, excerpt, fresh_id, suggestion};
use phy_workspaces::{Problem, Workspace, store};

pub(crate) use self::file::Job;
use self::file::{File, MAX_JOBS};
pub(crate) use self::phrase::recurring;
pub use self::tool::CronTool;
pub use self::when::When;

pub const FILE_NAME: &str = "cron.json";
/// A run that is later than this is missed.
const GRACE: SignedDuration = SignedDuration::from_secs(60);

pub struct Schedule(PathBuf);

#[derive(Debug, PartialEq)]
pub(crate) enum Due {
    Run(Job, Timestamp),
    /// However many runs they were.
    Missed(Job),
}

impl Job {
    fn next(&self, after: Timestamp) -> Option<Timestamp> {
        self.when
            .rule()
            .ok()?
            .next(self.since.unwrap_or(after), after)
            .filter(|_| self.enabled != Some(false))
    }

    fn describe(&self, now: Timestamp) -> String {
        let next = self.next(now).map_or("never".to_owned(), |next| self.when.local(next));
        format!("{}: “{}” {}, next {next}", self.id, self.instruction, self.when)
    }
}

impl Schedule {
    pub fn of(workspace: &Workspace) -> Self {
        Self(workspace.shared().join(FILE_NAME))
    }

    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    fn jobs(&self) -> Result<Vec<Job>, Problem> {
        let file = File::parse(&text::read(&self.0)?.unwrap_or_default());
        file.map(|file| file.jobs).map_err(|problem| problem.in_file(&self.0))
    }

    fn edit(&self, mut change: impl FnMut(&mut Vec<Job>) -> Result<(), Problem>) -> Result<(), Problem> {
        store::update(&self.0, |text| {
            let mut file = File::parse(text)?;
            let before = file.jobs.clone();
            change(&mut file.jobs)?;
            Ok(if file.jobs == before { text.to_owned() } else { file.render() })
        })
    }

    /// A line for each job.
    pub fn describe(&self, now: Timestamp) -> Result<Vec<String>, Problem> {
        Ok(self.jobs()?.iter().map(|job| job.describe(now)).collect())
    }

    /// Returns the new job's line.
    pub fn add(
        &self,
        instruction: &str,
        when: When,
        chat: Option<Address>,
        now: Timestamp,
    ) -> Result<String, Problem> {
        let job = Job {
            id: format!("job_{}", &fresh_id()[..6]),
            instruction: instruction.trim().to_owned(),
            when: when.settled(now).map_err(Problem::new)?,
            chat,
            enabled: None,
            since: Some(now),
            after: Some(now),
            others: Default::default(),
        };
        job.check().map_err(Problem::new)?;
        self.edit(|jobs| {
            jobs.push(job.clone());
            if jobs.len() > MAX_JOBS {
                Err(Problem::new(format!("there are {MAX_JOBS} jobs already")))
            } else {
                Ok(())
            }
        })?;
        Ok(job.describe(now))
    }

    pub fn remove(&self, id: &str) -> Result<(), Problem> {
        self.edit(|jobs| match jobs.iter().position(|job| job.id == id) {
            Some(place) => {
                jobs.remove(place);
                Ok(())
            }
            None => Err(Problem::new(format!("there is no job `{}`", excerpt(id)))
                .remedy(suggestion(id, jobs.iter().map(|job| job.id.as_str())))),
        })
    }

    /// The file says that they have been dealt with before they are returned, so none comes twice.
    pub(crate) fn take_due(&self, now: Timestamp) -> Result<Vec<Due>, Problem> {
        let mut due = Vec::new();
        self.edit(|jobs| {
            due.clear();
            jobs.retain_mut(|job| {
                job.since.get_or_insert(now);
                let after = *job.after.get_or_insert(now);
                if job.next(after).is_none_or(|first| first > now) {
                    return true;
                }
                job.after = Some(now);
                due.push(match job.next(after.max(now - GRACE)).filter(|time| *time <= now) {
                    Some(time) => Due::Run(job.clone(), time),
                    None => Due::Missed(job.clone()),
                });
                job.when.at.is_none()
            });
            Ok(())
        })?;
        Ok(due)
    }

    /// When `take_due` next has anything to do, unless the file changes.
    pub(crate) fn next_duty(&self, now: Timestamp) -> Result<Option<Timestamp>, Problem> {
        let duty = |job: &Job| job.after.zip(job.since).map_or(Some(now), |(after, _)| job.next(after));
        Ok(self.jobs()?.iter().filter_map(duty).min())
    }
}

/// For callers that have no clock of their own.
pub fn now() -> Timestamp {
    Timestamp::now()
}
