//! Carries out one plan in lockstep: at each turn, notes what ended and queues what may follow.

use phy_workspaces::action::{Action, Cause, Outcome, Record, Status, Terms, summary};
use phy_workspaces::control::Request;
use phy_workspaces::files::lessons::Source;
use phy_workspaces::profile::{ActionEffect, jog};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Step, Tone};

use super::Run;
use super::scribe::Progress;
use crate::{AgentError, Aid, Batch, critic, forecast};

/// How many of a robot's steps may be in its queue at once.
const LOOKAHEAD: usize = 4;

pub(crate) enum Ending {
    Done,
    /// An action failed or was refused, which costs a revision.
    Failed(String),
    /// A stop, an operator or a crash got in the way, which costs none.
    Interrupted(String),
    /// The task's session was cancelled.
    Withdrawn,
}

pub(super) struct Execution<'r, 'a> {
    run: &'r mut Run<'a>,
    steps: Vec<Progress>,
    epoch: u64,
    ending: Option<Ending>,
    /// Somebody else's action has run, so the plan may no longer fit the world.
    is_meddled_with: bool,
    foreign: Vec<(String, String)>,
}

impl<'r, 'a> Execution<'r, 'a> {
    pub fn new(run: &'r mut Run<'a>, steps: Vec<Step>) -> Self {
        let steps = steps.into_iter().map(Progress::new).collect();
        Self { epoch: run.turn.epoch, run, steps, ending: None, is_meddled_with: false, foreign: Vec::new() }
    }

    /// Returns once none of the plan's actions is queued or running.
    pub fn complete(mut self) -> Result<Ending, AgentError> {
        loop {
            if self.run.scribe.is_withdrawn(&self.run.task) {
                self.ending = Some(Ending::Withdrawn);
            }
            let batch = if self.ending.is_none() { self.next_batch()? } else { Vec::new() };
            self.run.scribe.note_progress(&self.steps)?;
            self.run.scribe.show_task(&self.run.task, self.run.verdicts.last());
            if !self.steps.iter().any(Progress::is_out) {
                return Ok(self.ending.unwrap_or(Ending::Done));
            }
            let ids = batch.iter().map(|(robot, action)| (robot.clone(), action.id.clone())).collect();
            self.run.link.queue(batch)?;
            if self.ending.is_some() {
                self.withdraw_queued()?;
            }
            self.run.turn = self.run.link.await_turn(Request::Continue { tick: self.run.turn.tick, ids })?;
            self.run.scene = self.run.link.scene()?;
            self.run.scribe.seconds = self.run.scene.seconds;
            self.note_foreign_actions()?;
            self.note_outcomes()?;
        }
    }

    /// A motion is not broken off for a change of plan, but it is for a cancelled session.
    fn withdraw_queued(&mut self) -> Result<(), AgentError> {
        let is_withdrawn = matches!(self.ending, Some(Ending::Withdrawn));
        let is_unwanted = |progress: &&Progress| {
            progress.outcome.status == Status::Pending || (is_withdrawn && progress.is_out())
        };
        for queued in self.steps.iter().filter(is_unwanted) {
            if let Some(id) = queued.id.clone() {
                self.run.link.send(Request::Cancel { robot: queued.step.robot.clone(), id })?;
            }
        }
        Ok(())
    }

    /// The steps that wait for nothing but their own robot's queue, each checked by the critic.
    fn next_batch(&mut self) -> Result<Batch, AgentError> {
        let mut batch = Batch::new();
        for profile in self.run.profiles.clone() {
            // Copied only for a robot that has a step to look past.
            let mut forecast: Option<Scene> = None;
            let mut queue: Vec<usize> = Vec::new();
            let open = (0..self.steps.len()).filter(|&index| {
                self.steps[index].step.robot == profile.id && !self.steps[index].outcome.status.is_final()
            });
            for index in open.take(LOOKAHEAD).collect::<Vec<_>>() {
                let Progress { step, id, .. } = self.steps[index].clone();
                let is_ready = |need: &usize| {
                    queue.contains(need) || self.steps[*need].outcome.status == Status::Completed
                };
                if id.is_none() && !step.needs.iter().all(is_ready) {
                    break;
                }
                let scene = forecast.get_or_insert_with(|| self.run.scene.clone());
                match critic::review(&profile, scene, &step.action_type, &step.parameters) {
                    Ok(command) => {
                        self.steps[index]
                            .review
                            .get_or_insert_with(|| critic::findings(&profile, scene, &command));
                        forecast::apply(scene, &profile, &command);
                    }
                    Err(_) if Aid::Critic.is_withheld(self.run.journal) => {}
                    Err(refusal) if id.is_none() && queue.is_empty() => {
                        self.refuse(index, refusal.0)?;
                        return Ok(batch);
                    }
                    // The forecast is unsure while an action is half done, so the rest waits for the real scene.
                    Err(_) => break,
                }
                if id.is_none() {
                    let after = queue.last().and_then(|&earlier| self.steps[earlier].id.clone());
                    batch.push((profile.id.clone(), self.issue(index, after)?));
                }
                queue.push(index);
            }
        }
        Ok(batch)
    }

    fn issue(&mut self, index: usize, after: Option<String>) -> Result<Action, AgentError> {
        let Progress { step, .. } = &self.steps[index];
        let is_taken = |id: &str| self.steps.iter().any(|progress| progress.id.as_deref() == Some(id));
        let mut number = self.run.actions_seen;
        let id = loop {
            number += 1;
            let id = format!("a{number}");
            if !is_taken(&id) && self.run.journal.action(&step.robot, &id)?.is_none() {
                break id;
            }
        };
        let (task, revision) = (Some(self.run.task.id.clone()), Some(self.run.task.revisions));
        let terms = Terms { epoch: Some(self.epoch), after, expires_in_s: None, task, revision };
        let action = Action {
            id: id.clone(),
            action_type: step.action_type.clone(),
            parameters: step.parameters.clone(),
            terms,
        };
        self.steps[index].id = Some(id);
        Ok(action)
    }

    fn refuse(&mut self, index: usize, reason: String) -> Result<(), AgentError> {
        let Progress { step, outcome, review, .. } = &mut self.steps[index];
        *review = Some(reason.clone());
        self.run.notebook.note_refusal(step, &reason);
        *outcome = Outcome::failed(format!("Refused by the critic: {reason}")).because(Cause::Refused);
        self.run.scribe.say("critic", Tone::Bad, format!("{} {}: {reason}", step.robot, step.action_type))?;
        self.run.scribe.learn(
            &self.run.task,
            Source::Critic,
            (&step.action_type, &step.parameters),
            &step.purpose,
            &reason,
        );
        let why = format!("the critic refused {} for {}: {reason}", step.action_type, step.robot);
        self.fail(why);
        Ok(())
    }

    fn fail(&mut self, why: String) {
        let interrupted = || Ending::Interrupted("an action from outside has changed the world".to_owned());
        self.ending.get_or_insert(if self.is_meddled_with { interrupted() } else { Ending::Failed(why) });
    }

    fn note_outcomes(&mut self) -> Result<(), AgentError> {
        if self.run.turn.epoch != self.epoch {
            self.ending.get_or_insert(Ending::Interrupted("the robots were stopped".to_owned()));
        }
        let out: Vec<usize> = (0..self.steps.len()).filter(|&index| self.steps[index].is_out()).collect();
        for index in out {
            let Progress { step, id, .. } = self.steps[index].clone();
            let record = self.run.journal.action(&step.robot, &id.unwrap_or_default())?;
            let outcome = record
                .as_ref()
                .map_or(Outcome::cancelled("It was lost from ACTION.md"), |record| record.outcome.clone());
            let (has_run, result) = (record.is_some_and(|record| record.was_claimed), outcome.result.clone());
            match outcome.status {
                Status::Pending | Status::Running => {}
                Status::Completed => self.run.scribe.say(&step.robot, Tone::Plain, result)?,
                // Stale steps are refused after a stop, and that is no failure of theirs.
                Status::Failed if has_run || self.ending.is_none() => {
                    self.run.scribe.say(&step.robot, Tone::Bad, format!("{}: {result}", step.action_type))?;
                    self.run.scribe.learn(
                        &self.run.task,
                        Source::Watchdog,
                        (&step.action_type, &step.parameters),
                        &step.purpose,
                        &result,
                    );
                    self.note_dead_end(&step);
                    self.note_blocked_view(&step);
                    if outcome.cause == Some(Cause::Refused) {
                        self.run.setbacks.cramped.extend(self.grasped_by(&step));
                        let puts = |it: &ActionEffect| matches!(it, ActionEffect::PutDown(_));
                        self.run.setbacks.refused_spots.extend(forecast::point_of(
                            &self.run.profiles,
                            &step,
                            puts,
                        ));
                    }
                    self.fail(format!("{} could not {}: {result}", step.robot, step.purpose));
                }
                Status::Failed | Status::Cancelled | Status::Unknown => {
                    if has_run {
                        let part: String = outcome
                            .effect
                            .iter()
                            .map(|(name, amount)| format!(", {name} {amount}"))
                            .collect();
                        self.run.scribe.say(
                            &step.robot,
                            Tone::Bad,
                            format!("{}: {result}{part}", step.action_type),
                        )?;
                    }
                    self.ending.get_or_insert(Ending::Interrupted(format!(
                        "{} for {} did not finish",
                        step.action_type, step.robot
                    )));
                }
            }
            self.run.notebook.precautions.note_outcome(&step, &outcome);
            self.steps[index].outcome = outcome;
        }
        Ok(())
    }

    fn grasped_by(&self, step: &Step) -> Option<String> {
        let profile = self.run.profiles.iter().find(|profile| profile.id == step.robot)?;
        profile.effects_of(&step.action_type).iter().find_map(|effect| match effect {
            ActionEffect::Grasp(object) => Some(step.parameters.get(object)?.as_str()?.to_owned()),
            _ => None,
        })
    }

    fn note_dead_end(&mut self, step: &Step) {
        let here = || self.run.scene.robots.get(&step.robot).map(|robot| robot.pose.point());
        let place =
            forecast::point_of(&self.run.profiles, step, |it| *it == ActionEffect::Navigate).or_else(here);
        self.run.setbacks.dead_ends.extend(place);
    }

    fn note_blocked_view(&mut self, step: &Step) {
        let target = step.parameters.get("target").filter(|_| step.action_type == "scan");
        let node = target.and_then(|id| self.run.scene.node(id.as_str()?));
        let blocked = node.filter(|node| !node.missing && (node.stale || node.hidden.is_some()));
        self.run.setbacks.blocked_views.extend(blocked.map(|node| node.id.clone()));
    }

    /// Reports the actions that others have queued, once they end.
    fn note_foreign_actions(&mut self) -> Result<(), AgentError> {
        let new = self.run.journal.actions_after(self.run.actions_seen)?;
        self.run.actions_seen += new.len() as u64;
        let is_foreign = |record: &Record| record.action.terms.task.as_ref() != Some(&self.run.task.id);
        self.foreign
            .extend(new.into_iter().filter(is_foreign).map(|record| (record.robot, record.action.id)));
        for (robot, id) in std::mem::take(&mut self.foreign) {
            let Some(Record { action, outcome, was_claimed, .. }) = self.run.journal.action(&robot, &id)?
            else {
                continue;
            };
            self.is_meddled_with |=
                was_claimed && !["wait", "observe"].contains(&action.action_type.as_str());
            if !outcome.status.is_final() {
                self.foreign.push((robot, id));
                continue;
            }
            // The transcript has the operator's own line for each jog, and a session's for each of its steps.
            if action.action_type == jog::ACTION || action.terms.task.is_some() {
                continue;
            }
            let tone = if outcome.status == Status::Completed { Tone::Plain } else { Tone::Bad };
            let text = format!(
                "{robot} {} (added by hand): {}",
                summary(&action.action_type, &action.parameters),
                outcome.result
            );
            self.run.scribe.say("watchdog", tone, text)?;
            if outcome.status == Status::Failed {
                self.run.scribe.learn(
                    &self.run.task,
                    Source::Watchdog,
                    (&action.action_type, &action.parameters),
                    "added by hand",
                    &outcome.result,
                );
            }
        }
        Ok(())
    }
}
