//! One task from instruction to verdict: plan, carry out, verify, and revise within a bound.

mod execution;
mod scribe;

use phy_workspaces::Workspace;
use phy_workspaces::control::{Request, Settled};
use phy_workspaces::files::lessons::Source;
use phy_workspaces::geometry::Point;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Decision, Finding, Task, TaskState, Tone, Verdict};

use self::execution::{Ending, Execution};
use self::scribe::Scribe;
use crate::planner::{self, Plan, Situation};
use crate::verifier::{self, Fresh, MAX_REVISIONS};
use crate::{AgentError, Link, instruction};

/// Searches in a row, beyond one for each thing in the scene, after which a task gives up.
const SPARE_SEARCHES: usize = 16;

pub(crate) struct Run<'a> {
    link: &'a mut (dyn Link + 'static),
    journal: &'a Journal,
    scribe: Scribe<'a>,
    task: Task,
    turn: Settled,
    profiles: Vec<Profile>,
    scene: Scene,
    verdicts: Vec<Verdict>,
    dead_ends: Vec<Point>,
    /// The journal's actions up to this one have been seen.
    actions_seen: u64,
}

/// What a task does next.
enum Stage {
    LookAround,
    Plan,
    Verify,
    End(TaskState, String),
}

impl<'a> Run<'a> {
    pub fn begin(
        workspace: &'a Workspace,
        journal: &'a Journal,
        link: &'a mut (dyn Link + 'static),
        mut task: Task,
    ) -> Result<Self, AgentError> {
        let is_resumed = std::mem::replace(&mut task.state, TaskState::Running) == TaskState::Running;
        let mut scribe = Scribe::new(workspace, journal);
        if task.goals.is_empty() {
            (task.goals, task.reason) = instruction::goals(&task.instruction)
                .map_or_else(|why| (Vec::new(), why), |goals| (goals, String::new()));
        }
        scribe.save(&task)?;
        let profiles = link.profiles()?;
        let turn = link.await_turn(Request::Attach)?;
        let scene = link.scene()?;
        scribe.seconds = scene.seconds;
        match is_resumed {
            true => scribe.say(
                "planner",
                Tone::Plain,
                format!("resuming {} from the world as it is now", task.id),
            )?,
            false => scribe.say("you", Tone::Plain, task.instruction.clone())?,
        }
        let (verdicts, actions_seen) = (journal.verdicts(&task.id)?, journal.action_count()?);
        Ok(Self {
            link,
            journal,
            scribe,
            task,
            turn,
            profiles,
            scene,
            verdicts,
            dead_ends: Vec::new(),
            actions_seen,
        })
    }

    pub fn finish(mut self) -> Result<Task, AgentError> {
        let mut stage = if self.task.goals.is_empty() {
            Stage::End(TaskState::Rejected, self.task.reason.clone())
        } else {
            Stage::LookAround
        };
        let mut searches = 0;
        let (state, reason) = loop {
            let fresh = Fresh::read(self.journal, &self.task.goals)?;
            let situation = Situation {
                goals: &self.task.goals,
                profiles: &self.profiles,
                scene: &self.scene,
                fresh: &fresh,
                verdicts: &self.verdicts,
                dead_ends: &self.dead_ends,
            };
            stage = match stage {
                Stage::LookAround => {
                    searches = 0;
                    self.carry_out(planner::look_around(&situation))?
                }
                Stage::Plan => match planner::plan(&situation) {
                    Ok(plan) if plan.is_search && searches > self.scene.nodes.len() + SPARE_SEARCHES => {
                        Stage::End(TaskState::Failed, "the search finds nothing new".to_owned())
                    }
                    Ok(plan) => {
                        searches += usize::from(plan.is_search);
                        self.carry_out(plan)?
                    }
                    Err(why) => Stage::End(TaskState::Failed, why),
                },
                Stage::Verify => self.verify(&fresh)?,
                Stage::End(state, reason) => break (state, reason),
            };
        };
        (self.task.state, self.task.reason) = (state, reason);
        if state != TaskState::Succeeded {
            self.scribe.say("planner", Tone::Bad, format!("failure: {}", self.task.reason))?;
        }
        self.scribe.show_task(&self.task, self.verdicts.last());
        self.scribe.save(&self.task)?;
        Ok(self.task)
    }

    fn carry_out(&mut self, plan: Plan) -> Result<Stage, AgentError> {
        if !plan.is_search && !plan.steps.is_empty() {
            let robots =
                self.profiles.iter().filter(|profile| plan.steps.iter().any(|step| step.robot == profile.id));
            let robots: Vec<&str> = robots.map(|profile| profile.id.as_str()).collect();
            let title = if self.task.revisions == 0 {
                "plan".to_owned()
            } else {
                format!("revision {}", self.task.revisions)
            };
            self.scribe.say(
                "planner",
                Tone::Plain,
                format!("{title}: {} steps for {}", plan.steps.len(), robots.join(", ")),
            )?;
        }
        plan.notes.iter().try_for_each(|note| self.scribe.say("planner", Tone::Plain, note.clone()))?;
        self.scribe.begin_plan(&self.task, &plan)?;
        Ok(match Execution::new(self, plan.steps).complete()? {
            Ending::Done if plan.is_search => Stage::Plan,
            Ending::Done => Stage::Verify,
            Ending::Withdrawn => Stage::End(TaskState::Failed, Task::CANCELLED.to_owned()),
            Ending::Interrupted(why) => {
                self.scribe.say("planner", Tone::Plain, format!("{why}; looking at the world again"))?;
                Stage::LookAround
            }
            Ending::Failed(why) if self.task.revisions >= MAX_REVISIONS => {
                Stage::End(TaskState::Failed, format!("{why}, and all {MAX_REVISIONS} revisions are spent"))
            }
            Ending::Failed(_) => {
                self.task.revisions += 1;
                self.scribe.save(&self.task)?;
                Stage::LookAround
            }
        })
    }

    fn verify(&mut self, fresh: &Fresh) -> Result<Stage, AgentError> {
        let verdict =
            verifier::judge(&self.task.goals, &self.scene, fresh, self.verdicts.last(), self.task.revisions);
        let mut unmet = Vec::new();
        for (goal, check) in self.task.goals.iter().zip(&verdict.checks) {
            let (subject, is_met) = (goal.condition.subject(), check.finding == Finding::Met);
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
        let (met, decision) = (verdict.checks.len() - unmet.len(), verdict.decision);
        let summary = format!("{met} of {} goals met", verdict.checks.len());
        let tone = if decision == Decision::Success { Tone::Good } else { Tone::Bad };
        self.scribe.say("verify", tone, format!("{}: {summary}", decision.as_str()))?;
        let judged = self.task.clone();
        self.task.revisions += u32::from(decision == Decision::ReplanRequired);
        self.scribe.save_judged(&self.task, Some((&judged, &verdict)))?;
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
