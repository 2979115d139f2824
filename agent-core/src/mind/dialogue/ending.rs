//! How a task under a model ends. Whatever the model says, only the verifier can make that a success.

use phy_workspaces::Problem;
use phy_workspaces::task::{TaskState, Tone};

use super::{Dialogue, End, State};
use crate::Aid;
use crate::mind::queries;
use crate::run::{Break, Stage};

impl Dialogue<'_, '_> {
    pub(super) fn hand_to_planner(&mut self) -> Result<End, Break> {
        self.note_action(true)?;
        let (state, reason) = self.run.pursue()?;
        if state == TaskState::Cancelled {
            return Err(Break::Withdrawn);
        }
        self.note_pursuit(state, &reason)?;
        Ok((state, reason))
    }

    /// The planner's end stands as the task's until another action has run.
    pub(super) fn note_pursuit(&mut self, state: TaskState, reason: &str) -> Result<(), Problem> {
        self.judged = Some(((state, reason.to_owned()), self.run.journal.action_count()?));
        Ok(())
    }

    /// The model has answered without a call.
    pub(super) fn finish_turn(&mut self, place: usize, text: &str) -> Result<Option<End>, Break> {
        if !self.threads[place].inbox.is_empty() || !self.live_children(place).is_empty() {
            self.threads[place].state = State::Waiting;
            return Ok(None);
        }
        if place > 0 {
            return Ok(self.report_back(place, "finished", text).map(|()| None)?);
        }
        if self.run.task.goals.is_empty() {
            return self.end_without_goals().map(Some);
        }
        let end = self.judge()?;
        if end.is_none() {
            let standing = queries::standing(self.run)?.map_or_else(|text| text, |(text, _)| text);
            self.threads[0]
                .inbox
                .push(format!("The verifier does not agree that the task is done: {standing}"));
            self.threads[0].is_light = false;
        }
        Ok(end)
    }

    /// Some servers pass over the tools in silence, but can still make an answer fit a schema.
    fn end_without_goals(&mut self) -> Result<End, Break> {
        let endpoint = self.threads[0].chain(self.mind).first();
        let may_state_goals = !self.has_used_tools && endpoint.takes_schemas && !endpoint.states_goals_first;
        let may_state_goals = may_state_goals && !Aid::Achieve.is_withheld(self.run.journal);
        if may_state_goals && self.read_by_model()?.is_ok() && !self.run.task.goals.is_empty() {
            return self.hand_to_planner();
        }
        Ok(match self.attempts.is_empty() {
            true if self.has_changed_schedule => {
                (TaskState::Succeeded, "the schedule was changed, and nothing has moved".to_owned())
            }
            true => (
                TaskState::Rejected,
                "the model set no goals and ran no action, so nothing is verified".to_owned(),
            ),
            false => (
                TaskState::Failed,
                "the model set no goals before it acted, so nothing is verified".to_owned(),
            ),
        })
    }

    /// `None` if the goals are not met, and a revision is left.
    fn judge(&mut self) -> Result<Option<End>, Break> {
        self.note_action(true)?;
        let actions = self.run.journal.action_count()?;
        if let Some((end, _)) = self.judged.take().filter(|(_, then)| *then == actions) {
            return Ok(Some(end));
        }
        Break::of(&self.run.look_around()?)?;
        match self.run.verify()? {
            Stage::End(state, reason) => Ok(Some((state, reason))),
            Stage::LookAround => Err(Break::Stopped),
            Stage::Plan | Stage::Verify => Ok(None),
        }
    }

    /// The conversation cannot go on. What has been done is judged all the same.
    pub(super) fn give_up(&mut self, place: usize, why: String) -> Result<Option<End>, Break> {
        self.drop_waiting_runs();
        self.threads[place].history.close_calls(self.run)?;
        if place > 0 {
            return Ok(self.report_back(place, "failed", &why).map(|()| None)?);
        }
        self.threads[0].state = State::Ready;
        self.live_children(0).into_iter().try_for_each(|child| self.retire(child, "cancelled"))?;
        let has_worked = !self.run.task.goals.is_empty() && !self.attempts.is_empty();
        if let Some(end @ (TaskState::Succeeded, _)) = has_worked.then(|| self.judge()).transpose()?.flatten()
        {
            self.run.scribe.say("agent", Tone::Bad, why)?;
            return Ok(Some(end));
        }
        Ok(Some((TaskState::Failed, why)))
    }
}
