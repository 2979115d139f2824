//! A task's verdicts: by the rules, by a witness, and by a second opinion.

use phy_workspaces::action::Record;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::files::lessons::Source;
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::CONFIRM;
use phy_workspaces::task::{Check, Decision, Finding, TaskState, Tone, Verdict};

use super::{Ending, Run, Stage, takes_testimony};
use crate::AgentError;
use crate::planner::{Situation, last_look};
use crate::verifier::{self, MAX_REVISIONS};

const RECENT_ACTIONS: u64 = 500;
/// The goal of the check in which a model has refused the result.
const SECOND_OPINION: &str = "second opinion";

impl Run<'_> {
    /// How the goals stand by the rules now. It is no verdict, and costs no revision.
    pub fn assess(&self) -> Result<Verdict, AgentError> {
        // A question that nobody has answered is asked only once more.
        let was_unanswered = self
            .verdicts
            .iter()
            .flat_map(|last| &last.checks)
            .any(|check| check.finding == Finding::NoEvidence);
        let revisions = if was_unanswered && takes_testimony(&self.profiles) {
            MAX_REVISIONS
        } else {
            self.task.revisions
        };
        let judge = |it: &Situation<'_>| {
            verifier::judge(it.goals, it.scene, it.fresh, &self.tour, it.verdicts.last(), revisions)
        };
        let Verdict { decision, checks } = self.situate(judge)?;
        let mut verdict = Verdict { decision, checks: self.course.all_checks(self.goals(), checks) };
        for (goal, check) in self.goals().iter().zip(&mut verdict.checks) {
            if let Some(testimony) = self.testimony_on(goal)?.filter(|_| check.finding != Finding::Missed) {
                check.note = testimony;
            }
        }
        Ok(verdict)
    }

    /// Where nothing has seen an object, a check says whose word it rests on.
    fn testimony_on(&self, goal: &Goal) -> Result<Option<String>, AgentError> {
        let is_asked = takes_testimony(&self.profiles) && goal.condition.support().is_some();
        let Some(subject) = goal.condition.subject.id().filter(|_| is_asked) else { return Ok(None) };
        let readings = self.journal.fresh_readings(subject)?;
        let mut latest =
            readings.iter().rev().take_while(|it| !matches!(it.value, Measurement::Position { .. }));
        if latest.any(|it| matches!(it.value, Measurement::Camera { .. })) {
            return Ok(None);
        }
        let recent = self.journal.actions_after(self.actions_seen.saturating_sub(RECENT_ACTIONS))?;
        let is_about_it =
            |record: &&Record| record.action.parameters.get("object").is_some_and(|object| object == subject);
        let last = recent
            .iter()
            .rfind(is_about_it)
            .filter(|record| record.action.terms.task.as_ref() == Some(&self.task.id));
        Ok(last
            .filter(|record| record.action.action_type == CONFIRM)
            .map(|record| record.outcome.result.clone()))
    }

    /// Looks again at what may have been disturbed. That is no failure, and neither is a look that fails: the verdict
    /// tells what has come of it. Gives the next stage if it was broken off.
    fn take_last_look(&mut self) -> Result<Option<Stage>, AgentError> {
        let (at_stake, mut broken_off) = (self.situate(last_look::at_stake)?, None);
        while broken_off.is_none()
            && let Some((id, plan)) = self.situate(|situation| last_look::next(situation, &at_stake))?
        {
            self.setbacks.last_looks.push(id);
            plan.notes.iter().try_for_each(|note| self.scribe.say("planner", Tone::Plain, note.clone()))?;
            broken_off = match self.execute(plan)? {
                Ending::Done | Ending::Failed(_) => None,
                ending => Some(self.after(ending, Stage::Verify)?),
            };
        }
        self.setbacks.last_looks.clear();
        Ok(broken_off)
    }

    pub fn verify(&mut self) -> Result<Stage, AgentError> {
        if let Some(stage) = self.take_last_look()? {
            return Ok(stage);
        }
        let (mut verdict, stage) = (self.assess()?, self.course.stage(self.goals()));
        if verdict.decision == Decision::Success && self.goals().iter().any(|goal| goal.stage > stage) {
            let own = self.goals().iter().zip(&verdict.checks).filter(|(goal, _)| goal.stage == stage);
            let notes =
                Vec::from_iter(own.map(|(goal, check)| format!("{}: {}", goal.condition, check.note)));
            self.scribe.say("verify", Tone::Good, format!("stage {stage} is met: {}", notes.join("; ")))?;
            self.course.passed = stage;
            self.save_course()?;
            return Ok(Stage::Plan);
        }
        let is_for_task = self.interim.is_none();
        let second = self.mind.filter(|_| is_for_task && verdict.decision == Decision::Success);
        // Asking again until the answer is yes would make it no check at all.
        let mut checks = self.verdicts.iter().flat_map(|earlier| &earlier.checks);
        let standing = checks.find(|check| check.goal == SECOND_OPINION).map(|check| check.note.clone());
        let second = second.filter(|_| standing.is_none());
        let objection = match second.map_or(Ok(standing), |mind| mind.object_to_result(self, &verdict)) {
            Ok(objection) => objection,
            Err(cause) => return self.after_break(cause),
        };
        let conditions: Vec<String> = self.goals().iter().map(Goal::to_string).collect();
        let what = if is_for_task { "judging" } else { "on the way, and no verdict on the task" };
        self.scribe.say("verify", Tone::Plain, format!("{what}: {}", conditions.join("; ")))?;
        let mut unmet = Vec::new();
        for (goal, check) in self.goals().iter().zip(&verdict.checks).filter(|(goal, _)| goal.stage <= stage)
        {
            let (subject, is_met) = (&goal.condition.subject, check.finding == Finding::Met);
            let was_met = self.verdicts.last().is_some_and(|last| {
                last.checks.iter().any(|old| old.goal == goal.id && old.finding == Finding::Met)
            });
            if !(is_met && was_met) {
                self.scribe.say(
                    "verify",
                    if is_met { Tone::Good } else { Tone::Bad },
                    format!("{subject}: {}", check.note),
                )?;
            }
            if !is_met {
                self.scribe.learn(
                    &self.task,
                    Source::Verifier,
                    (&goal.id, &Default::default()),
                    &goal.condition.to_string(),
                    &check.note,
                );
                unmet.push(format!("{subject}: {}", check.note));
            }
        }
        if let Some(note) = objection {
            unmet.push(note.clone());
            verdict.checks.push(Check::noted(SECOND_OPINION, Finding::Missed, note));
            verdict.decision = Decision::Failure;
        }
        let (met, decision) =
            (verdict.checks.iter().filter(|it| it.finding == Finding::Met).count(), verdict.decision);
        let summary = format!("{met} of {} goals met", verdict.checks.len());
        let tone = if decision == Decision::Success { Tone::Good } else { Tone::Bad };
        let word = if is_for_task { decision.as_str() } else { "on the way" };
        self.scribe.say("verify", tone, format!("{word}: {summary}"))?;
        let judged = self.task.clone();
        self.task.revisions += u32::from(decision == Decision::ReplanRequired);
        self.scribe.save_judged(&self.task, is_for_task.then_some((&judged, &verdict)))?;
        self.verdicts.push(verdict);
        Ok(match decision {
            Decision::Success => Stage::End(TaskState::Succeeded, summary),
            Decision::Failure => Stage::End(
                TaskState::Failed,
                format!("{summary}; {}", unmet.first().map_or("", String::as_str)),
            ),
            Decision::ReplanRequired => Stage::Plan,
        })
    }
}
