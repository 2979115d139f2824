//! One task from instruction to verdict: plan, carry out, verify, and revise within a bound.

mod breaks;
mod execution;
mod judging;
mod reading;
mod reviewer;
mod scribe;
#[cfg(test)]
mod tests;

use phy_workspaces::control::{Request, Settled};
use phy_workspaces::goal::Goal;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::{CONFIRM, Profile};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Course, Task, TaskState, Tone, Verdict};
use phy_workspaces::{Problem, Workspace};

pub(crate) use self::breaks::{Break, PERIOD};
pub(crate) use self::execution::Ending;
use self::execution::Execution;
pub(crate) use self::reviewer::Reviewer;
pub(crate) use self::scribe::{Progress, Scribe};
use crate::experience::{EndedTask, Experience, Notebook};
use crate::planner::{self, Plan, Setbacks, Situation, last_look, sweeping};
use crate::tour::Tour;
use crate::verifier::{Fresh, MAX_REVISIONS};
use crate::{AgentError, Aid, Link, compile, scope};
use phy_workspaces::files::sessions;

/// Searches in a row, beyond two for each thing in the scene, after which a task gives up.
const SPARE_SEARCHES: usize = 16;

pub(crate) struct Run<'a> {
    pub link: &'a mut (dyn Link + 'static),
    pub journal: &'a Journal,
    pub scribe: Scribe<'a>,
    pub task: Task,
    turn: Settled,
    /// Those that may be commanded now: a session or a sub-agent may have only some.
    pub profiles: Vec<Profile>,
    pub scene: Scene,
    verdicts: Vec<Verdict>,
    /// Goals on the way to the task's own, while those are pursued. Their verdicts are not the task's.
    interim: Option<Vec<Goal>>,
    course: Course,
    setbacks: Setbacks,
    tour: Tour,
    /// Searches and checks of the probe since the robots last looked around.
    searches: usize,
    /// Of titration.
    rounds: usize,
    pub experience: Experience,
    notebook: Notebook,
    /// The journal's actions up to this one have been seen.
    actions_seen: u64,
    /// The model that may refuse more than the rules have.
    mind: Option<&'a dyn Reviewer>,
}

/// Some robot asks its operator when it cannot see what it has done.
fn takes_testimony(profiles: &[Profile]) -> bool {
    profiles.iter().any(|profile| profile.can(CONFIRM))
}

/// What a task does next.
pub(crate) enum Stage {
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
        mind: Option<&'a dyn Reviewer>,
    ) -> Result<Self, AgentError> {
        let is_resumed = std::mem::replace(&mut task.state, TaskState::Running) == TaskState::Running;
        let mut scribe = Scribe::new(workspace, journal);
        let mut profiles = link.profiles()?;
        let tour = Tour::of(&profiles);
        if let Some(scope) = &task.scope {
            scope::narrow(&mut profiles, scope);
        }
        scribe.save(&task)?;
        let turn = link.await_turn(Request::Attach)?;
        let scene = link.scene()?;
        scribe.seconds = scene.seconds;
        if !is_resumed || takes_testimony(&profiles) {
            // What was seen, measured or confirmed for an earlier task is no evidence for this one.
            journal.transaction(|| scene.nodes.iter().try_for_each(|node| journal.disturb(&node.id)))?;
        }
        match is_resumed {
            true => scribe.say(
                "planner",
                Tone::Plain,
                format!("resuming {} from the world as it is now", task.id),
            )?,
            false => scribe.say("you", Tone::Plain, task.instruction.clone())?,
        }
        let remembered = if Aid::Experience.is_withheld(journal) {
            Ok(Experience::default())
        } else {
            Experience::read(workspace)
        };
        let experience = remembered.or_else(|problem| {
            scribe
                .say("agent", Tone::Bad, format!("{problem}; working without experience"))
                .map(|()| Experience::default())
        })?;
        let (verdicts, actions_seen) = (journal.verdicts(&task.id)?, journal.action_count()?);
        Ok(Self {
            course: task.course.clone().unwrap_or_default(),
            tour,
            link,
            journal,
            scribe,
            task,
            turn,
            profiles,
            scene,
            verdicts,
            interim: None,
            setbacks: Setbacks::default(),
            searches: 0,
            rounds: 0,
            experience,
            notebook: Notebook::default(),
            actions_seen,
            mind,
        })
    }

    /// The built-in planner takes the task to its end.
    pub fn finish(mut self) -> Result<Task, AgentError> {
        let first = if self.task.goals.is_empty() { self.read_instruction()? } else { Stage::LookAround };
        let (state, reason) = self.go_on(first)?;
        self.end(state, reason)
    }

    pub fn end(mut self, state: TaskState, reason: String) -> Result<Task, AgentError> {
        (self.task.state, self.task.reason) = (state, reason);
        if state != TaskState::Succeeded {
            let speaker = if self.mind.is_some() { "agent" } else { "planner" };
            self.scribe.say(speaker, Tone::Bad, format!("failure: {}", self.task.reason))?;
        }
        let Self { task, journal, scene, profiles, .. } = &self;
        let ended = EndedTask { task, workspace: self.scribe.workspace, journal, scene, profiles };
        // A fault in learning never changes a task's result.
        if let Err(problem) = self.notebook.close(&ended, &self.verdicts) {
            tracing::warn!(%problem);
        }
        self.scribe.show_task(&self.task, self.verdicts.last());
        self.scribe.save(&self.task)?;
        Ok(self.task)
    }

    fn goals(&self) -> &[Goal] {
        self.interim.as_deref().unwrap_or(&self.task.goals)
    }

    /// For the goals of the stage that is being worked on.
    fn situate<T>(&self, work: impl FnOnce(&Situation<'_>) -> T) -> Result<T, Problem> {
        let goals = self.course.standing(self.goals());
        let fresh = Fresh::read(self.journal, &goals, &self.scene)?;
        Ok(work(&Situation {
            verdicts: &self.verdicts,
            setbacks: &self.setbacks,
            searches: self.searches,
            ..Situation::new(&goals, &self.profiles, &self.scene, &fresh, &self.experience)
        }))
    }

    fn save_course(&mut self) -> Result<(), Problem> {
        let is_needed = self.interim.is_none() && Course::matters_to(&self.task.goals);
        if !is_needed || self.task.course.as_ref() == Some(&self.course) {
            return Ok(());
        }
        self.task.course = Some(self.course.clone());
        self.scribe.record(&self.task, None)
    }

    /// Plans, carries out and revises until the verifier is content or the revisions are spent.
    pub fn pursue(&mut self) -> Result<(TaskState, String), AgentError> {
        self.go_on(Stage::LookAround)
    }

    fn go_on(&mut self, mut stage: Stage) -> Result<(TaskState, String), AgentError> {
        loop {
            stage = match stage {
                Stage::LookAround => {
                    self.searches = 0;
                    self.carry_out(planner::look_around(&self.profiles))?
                }
                Stage::Plan if self.is_to_compile() && self.awaits_tour() => {
                    let why = "no session looks over the floor, so say which surface or container the things are taken from";
                    Stage::End(TaskState::Rejected, why.to_owned())
                }
                Stage::Plan
                    if self.awaits_tour()
                        && let Some(swept) = self.situate(|it| sweeping::sweep(it, &self.tour))? =>
                {
                    match swept {
                        Ok((plan, rest)) => self.tour_floor(plan, rest)?,
                        Err(why) => Stage::End(TaskState::Failed, why),
                    }
                }
                Stage::Plan => match self.situate(planner::plan)? {
                    Ok(plan) if plan.is_search && !self.may_search() => {
                        let why = plan.otherwise.unwrap_or_default();
                        Stage::End(TaskState::Failed, format!("the search finds nothing new: {why}"))
                    }
                    Ok(plan) if !plan.is_search && self.is_to_compile() => {
                        self.compile(&self.situate(last_look::planned_ahead)?.unwrap_or(plan))?
                    }
                    Ok(plan) => {
                        self.searches += usize::from(plan.is_search);
                        self.setbacks.peered.extend(plan.peers_at);
                        self.setbacks.cramped.retain(|_| plan.is_search);
                        self.carry_out(plan)?
                    }
                    Err(why) => Stage::End(TaskState::Failed, why),
                },
                Stage::Verify if let Some(plan) = self.situate(planner::next_round)? => self.titrate(plan)?,
                Stage::Verify => match self.situate(planner::check_probe)? {
                    Some(plan) if self.may_search() => {
                        self.searches += 1;
                        match self.carry_out(plan)? {
                            Stage::Plan => Stage::Verify,
                            next => next,
                        }
                    }
                    _ => self.verify()?,
                },
                Stage::End(state, reason) => return Ok((state, reason)),
            };
        }
    }

    fn awaits_tour(&self) -> bool {
        self.goals().iter().any(|goal| self.tour.is_needed_by(goal, &self.scene))
    }

    /// Only a plan that has run to its end counts.
    fn tour_floor(&mut self, plan: Plan, rest: Tour) -> Result<Stage, AgentError> {
        let next = self.carry_out(plan)?;
        if matches!(next, Stage::Plan) {
            self.tour = rest;
        }
        Ok(next)
    }

    /// A round is no failure, and so costs no revision.
    fn titrate(&mut self, plan: Plan) -> Result<Stage, AgentError> {
        (self.rounds, self.searches) = (self.rounds + 1, 0);
        if self.rounds > planner::MAX_ROUNDS {
            let why = format!("the titration has not ended in {} rounds", planner::MAX_ROUNDS);
            return Ok(Stage::End(
                TaskState::Failed,
                [why].into_iter().chain(plan.notes).collect::<Vec<_>>().join("; "),
            ));
        }
        self.carry_out(plan)
    }

    fn may_search(&self) -> bool {
        self.searches <= 2 * self.scene.nodes.len() + SPARE_SEARCHES
    }

    fn is_to_compile(&self) -> bool {
        compile::asked_for(&self.task.instruction).is_some()
    }

    fn compile(&self, plan: &Plan) -> Result<Stage, AgentError> {
        if self.task.goals.iter().any(|goal| goal.stage != self.task.goals[0].stage) {
            return Ok(Stage::End(
                TaskState::Rejected,
                "stages cannot be compiled; join the goals by `and`, or compile each stage".to_owned(),
            ));
        }
        let entries = compile::sessions(&self.task, &plan.steps);
        let summary = format!(
            "compiled {} steps into {} sessions; the last is judged by the goals",
            plan.steps.len(),
            entries.len()
        );
        Ok(match sessions::append(&self.scribe.workspace.sessions_file(), entries) {
            Ok(()) => self
                .scribe
                .say("planner", Tone::Good, summary.clone())
                .map(|()| Stage::End(TaskState::Succeeded, summary))?,
            Err(problem) => Stage::End(TaskState::Failed, problem.to_string()),
        })
    }

    pub fn pursue_on_the_way(&mut self, goals: Vec<Goal>) -> Result<(TaskState, String), AgentError> {
        let (own_verdicts, own_course) =
            (std::mem::take(&mut self.verdicts), std::mem::take(&mut self.course));
        self.interim = Some(goals);
        let ended = self.pursue();
        (self.interim, self.verdicts, self.course) = (None, own_verdicts, own_course);
        ended
    }

    pub fn look_around(&mut self) -> Result<Ending, AgentError> {
        let plan = planner::look_around(&self.profiles);
        self.execute(plan)
    }

    /// The steps as they have ended are then the scribe's plan.
    pub fn execute(&mut self, mut plan: Plan) -> Result<Ending, AgentError> {
        if self.interim.is_some() {
            // The ids of goals on the way would pass for those of the task's own.
            plan.steps.iter_mut().for_each(|step| step.goal = None);
        }
        self.notebook.note_plan(&self.scene, plan.sought.as_ref());
        self.scribe.begin_plan(&self.task, &plan)?;
        self.save_course()?;
        let ending = Execution::new(self, plan.steps).complete()?;
        self.course.note(&self.scene, &self.profiles);
        Ok(ending)
    }

    fn carry_out(&mut self, mut plan: Plan) -> Result<Stage, AgentError> {
        let Self { notebook, experience, profiles, scene, .. } = self;
        plan.notes.extend(notebook.precautions.take(&mut plan.steps, experience, profiles, scene));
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
        let (is_search, blocked_views) = (plan.is_search, self.setbacks.blocked_views.len());
        let opinion = self.mind.filter(|_| !is_search).map(|mind| mind.object_to_steps(self, &plan.steps));
        let ending = match opinion.unwrap_or(Ok(None)) {
            Ok(None) => self.execute(plan)?,
            Ok(Some(objection)) => return Ok(Stage::End(TaskState::Failed, objection)),
            Err(cause) => return self.after_break(cause),
        };
        // The next look is another, so a few that were blocked cost no revision.
        let blocked = self.setbacks.blocked_views.get(blocked_views);
        let may_look_again = blocked.is_some_and(|id| self.setbacks.vain_looks_at(id) < last_look::MAX_LOOKS);
        match ending {
            Ending::Failed(_) if may_look_again => Ok(Stage::LookAround),
            ending => self.after(ending, if is_search { Stage::Plan } else { Stage::Verify }),
        }
    }

    fn after(&mut self, ending: Ending, when_done: Stage) -> Result<Stage, AgentError> {
        Ok(match ending {
            Ending::Done => when_done,
            Ending::Withdrawn => Stage::End(TaskState::Cancelled, Task::CANCELLED.to_owned()),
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

    fn after_break(&mut self, cause: Break) -> Result<Stage, AgentError> {
        match cause.wait_out(self)? {
            true => Ok(Stage::LookAround),
            false => Ok(Stage::End(TaskState::Cancelled, Task::CANCELLED.to_owned())),
        }
    }
}
