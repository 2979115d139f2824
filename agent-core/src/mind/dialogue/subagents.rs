//! Sub-agents. Each has a conversation of its own, and its robots to itself until it reports.

use phy_workspaces::Problem;
use phy_workspaces::profile::Profile;
use phy_workspaces::task::Tone;
use phy_workspaces::text::{excerpt, fresh_id};
use serde_json::{Value, json};

use super::{Dialogue, State, Thread};
use crate::mind::clipped;
use crate::mind::history::History;
use crate::mind::output::{Output, said};

pub(super) const MAX_DEPTH: usize = 2;
const MAX_AT_ONCE: usize = 4;
const MAX_REPORT_CHARS: usize = 4000;

impl Dialogue<'_, '_> {
    fn owner(&self, robot: &str) -> usize {
        self.owners.get(robot).copied().unwrap_or(0)
    }

    pub(super) fn robots_of(&self, thread: usize) -> Vec<&Profile> {
        self.run.profiles.iter().filter(|profile| self.owner(&profile.id) == thread).collect()
    }

    pub(super) fn require_command(&self, thread: usize, robot: &str) -> Result<(), String> {
        match self.owner(robot) {
            _ if self.run.profiles.iter().all(|profile| profile.id != robot) => {
                Err(format!("there is no robot `{}`", excerpt(robot)))
            }
            owner if owner == thread => Ok(()),
            0 => Err(format!("{robot} was not given to you")),
            owner => Err(format!(
                "{} commands {robot} until it reports or is cancelled",
                self.threads[owner].speaker
            )),
        }
    }

    fn children(&self, thread: usize) -> impl Iterator<Item = usize> {
        (0..self.threads.len()).filter(move |child| self.threads[*child].parent == Some(thread))
    }

    pub(super) fn live_children(&self, thread: usize) -> Vec<usize> {
        self.children(thread).filter(|child| self.threads[*child].is_live()).collect()
    }

    pub(super) fn spawn(
        &mut self,
        parent: usize,
        task: String,
        robots: Vec<String>,
    ) -> Result<Output, super::Break> {
        let depth = self.threads[parent].depth + 1;
        if depth > MAX_DEPTH {
            return Ok(Err(format!("sub-agents go only {MAX_DEPTH} levels deep")));
        }
        if self.threads.iter().skip(1).filter(|thread| thread.is_live()).count() >= MAX_AT_ONCE {
            return Ok(Err(format!("only {MAX_AT_ONCE} sub-agents run at once")));
        }
        if let Err(why) = robots.iter().try_for_each(|robot| self.require_command(parent, robot)) {
            return Ok(Err(why));
        }
        self.start_waiting_runs(parent)?;
        let (place, id) = (self.threads.len(), format!("sub_{}", self.threads.len()));
        let mut thread = Thread::new(
            id.clone(),
            History::load(self.run, format!("{} {id} {}", self.run.task.id, fresh_id()))?,
            false,
        );
        (thread.parent, thread.depth, thread.inbox) = (Some(parent), depth, vec![task.clone()]);
        thread.job = clipped(&task, MAX_REPORT_CHARS);
        self.threads.push(thread);
        self.owners.extend(robots.into_iter().map(|robot| (robot, place)));
        Ok(said(json!({"id": id, "status": "working"})))
    }

    pub(super) fn helper_status(&self, parent: usize) -> Value {
        let status = |child: usize| {
            let (thread, robots) = (&self.threads[child], self.robots_of(child));
            let status = if let State::Ended(how) = &thread.state { how } else { "working" };
            json!({"id": thread.speaker, "status": status, "robots": robots.iter().map(|profile| &profile.id).collect::<Vec<_>>()})
        };
        self.children(parent).map(status).collect()
    }

    pub(super) fn cancel_helper(&mut self, parent: usize, id: &str) -> Result<Output, Problem> {
        let Some(child) =
            self.live_children(parent).into_iter().find(|child| self.threads[*child].speaker == id)
        else {
            return Ok(Err(format!("no sub-agent `{}` of yours is working", excerpt(id))));
        };
        self.retire(child, "cancelled")?;
        Ok(said(json!({"id": id, "status": "cancelled"})))
    }

    /// Its parent gets the report on the bus, and the robots back.
    pub(super) fn report_back(&mut self, child: usize, how: &str, report: &str) -> Result<(), Problem> {
        self.retire(child, how)?;
        let Thread { speaker, parent, .. } = &self.threads[child];
        let (parent, report) = (
            parent.unwrap_or(0),
            format!(
                "{speaker} has {how}. Its report, which is no evidence: {}",
                clipped(report, MAX_REPORT_CHARS)
            ),
        );
        self.threads[parent].inbox.push(report);
        Ok(())
    }

    /// Ends a sub-agent, its request in flight, and those that it has spawned.
    pub(super) fn retire(&mut self, child: usize, how: &str) -> Result<(), Problem> {
        self.live_children(child)
            .into_iter()
            .try_for_each(|grandchild| self.retire(grandchild, "cancelled"))?;
        let thread = &mut self.threads[child];
        thread.state = State::Ended(how.to_owned());
        self.owners
            .values_mut()
            .filter(|owner| **owner == child)
            .for_each(|owner| *owner = thread.parent.unwrap_or(0));
        self.run.scribe.say(&thread.speaker, Tone::Plain, how.to_owned())
    }
}
