//! How a task under a model gets its goals, and the rule that they cannot be moved afterwards.

use phy_workspaces::Problem;
use phy_workspaces::goal::Goal;
use phy_workspaces::task::{Criteria, Tone};

use super::Dialogue;
use crate::run::Break;

impl Dialogue<'_, '_> {
    /// Goals that came with the task are fixed from the start.
    pub(super) fn are_goals_fixed(&self) -> bool {
        let task = &self.run.task;
        task.criteria.as_ref().map_or(!task.goals.is_empty(), |criteria| criteria.are_fixed)
    }

    /// The task has no goals, and may still get some.
    pub(super) fn awaits_goals(&self) -> bool {
        self.run.task.goals.is_empty() && !self.are_goals_fixed()
    }

    /// Work begins with any action toward the goals, or with the first object that is handled without any.
    pub(super) fn note_action(&mut self, handles_object: bool) -> Result<(), Problem> {
        if self.are_goals_fixed() || self.run.task.goals.is_empty() && !handles_object {
            return Ok(());
        }
        self.run.task.criteria.get_or_insert_default().are_fixed = true;
        self.run.scribe.record(&self.run.task, None)
    }

    /// Goals that are read back become the task's only once they are approved, so a restart asks again.
    pub(super) fn adopt_stated(&mut self, goals: Vec<Goal>, in_words: Option<String>) -> Result<(), Break> {
        let criteria = Criteria { in_words, are_fixed: false };
        self.read_back("goals", &spoken(&goals, &criteria))?;
        Ok(self.adopt(goals, criteria, "model")?)
    }

    pub(super) fn adopt(
        &mut self,
        goals: Vec<Goal>,
        criteria: Criteria,
        speaker: &str,
    ) -> Result<(), Problem> {
        self.run.scribe.say(speaker, Tone::Plain, format!("goals: {}", spoken(&goals, &criteria)))?;
        (self.run.task.goals, self.run.task.criteria) = (goals, Some(criteria));
        self.run.scribe.save(&self.run.task)
    }
}

pub(super) fn spoken(goals: &[Goal], criteria: &Criteria) -> String {
    let quoted = criteria.in_words.iter().map(|words| format!("“{words}”"));
    Vec::from_iter(goals.iter().map(Goal::to_string).chain(quoted)).join("; ")
}
