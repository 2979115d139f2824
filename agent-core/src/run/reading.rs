//! From an instruction to its goals, with as many looks as its words need.

use phy_workspaces::goal::Selector;
use phy_workspaces::task::{TaskState, Tone};

use super::{Run, Stage};
use crate::words::{self, Meaning, Puzzle, Setting, exact};
use crate::{AgentError, compile, planner};

impl Run<'_> {
    /// Sets the task's goals, and returns how to go on.
    pub(super) fn read_instruction(&mut self) -> Result<Stage, AgentError> {
        let text = compile::asked_for(&self.task.instruction).unwrap_or(&self.task.instruction).to_owned();
        let stated = exact::goals(&text, &self.profiles).ok();
        let (mut next, mut is_searched) = (Stage::LookAround, false);
        let goals = loop {
            let setting = Setting { scene: &self.scene, profiles: &self.profiles, is_searched };
            let has_looked = matches!(next, Stage::Plan);
            if let Some(goals) = stated.as_ref().filter(|goals| exact::names_only_refs(goals, &self.scene)) {
                break goals.clone();
            }
            let plan = match (words::read(&text, setting), &stated) {
                (Err(Puzzle::Unclear(_)), Some(goals)) => break goals.clone(),
                (Err(puzzle @ Puzzle::Unclear(_)), None) => {
                    return Ok(Stage::End(TaskState::Rejected, puzzle.explain(&self.scene)));
                }
                _ if !has_looked => planner::look_around(&self.profiles),
                (Ok(Meaning::Goals(goals)), _) => break goals,
                (Ok(Meaning::Answer(answer)), _) => {
                    self.scribe.say("planner", Tone::Good, answer.clone())?;
                    return Ok(Stage::End(TaskState::Succeeded, answer));
                }
                (Err(Puzzle::Unseen(words)), _) if !is_searched => {
                    let wanted = [Selector::Named(words.clone()), Selector::Labelled(words)];
                    let plan = self
                        .situate(|situation| wanted.iter().find_map(|it| planner::search(situation, it)))?;
                    self.searches += 1;
                    let Some(plan) = plan.filter(|_| self.may_search()) else {
                        is_searched = true;
                        continue;
                    };
                    plan
                }
                // The planner says best why a ref cannot be found.
                (Err(Puzzle::Unseen(_)), Some(goals)) => break goals.clone(),
                (Err(puzzle), _) => return Ok(Stage::End(TaskState::Rejected, puzzle.explain(&self.scene))),
            };
            next = self.carry_out(plan)?;
            if let Stage::End(..) = next {
                return Ok(next);
            }
        };
        if stated.as_ref() != Some(&goals) {
            let read = Vec::from_iter(goals.iter().map(ToString::to_string)).join("; ");
            self.scribe.say("planner", Tone::Plain, format!("goals: {read}"))?;
        }
        self.task.goals = goals;
        self.scribe.save(&self.task)?;
        Ok(next)
    }
}
