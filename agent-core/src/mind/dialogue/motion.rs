//! The tools that move robots. Each gives a run, whose evaluation comes from evidence.

use phy_workspaces::Problem;
use phy_workspaces::action::{Parameters, Status, summary};
use phy_workspaces::evidence::{Measurement, Phase};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::{Command, Moves, Profile, Role};
use phy_workspaces::task::{Criteria, MOTIONLESS, Step, TaskState};
use phy_workspaces::text::{excerpt, suggestion};
use serde::Serialize;
use serde_json::json;

use super::Dialogue;
use super::criteria::spoken;
use crate::mind::goals::written;
use crate::mind::output::{Output, said};
use crate::mind::schemas::offered;
use crate::planner::Plan;
use crate::run::{Break, Progress, Reviewer, Run};

/// How near its goal a walk must be seen to end.
const ARRIVAL_M: f64 = 0.15;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Evaluation {
    Process,
    Success,
    Failure,
}

pub(super) struct Attempt {
    evaluation: Evaluation,
    evidence: String,
    /// Its step, until that has been carried out.
    waiting: Option<Step>,
}

impl Dialogue<'_, '_> {
    fn run_id(&self, place: usize) -> String {
        format!("run_{}", place + 1)
    }

    pub(super) fn evaluation(&self, id: &str) -> Output {
        match (0..self.attempts.len()).find(|place| self.run_id(*place) == id) {
            Some(place) => self.report(place),
            None => Err(format!("this task has no run `{}`", excerpt(id))),
        }
    }

    fn report(&self, place: usize) -> Output {
        let Attempt { evaluation, evidence, .. } = &self.attempts[place];
        let report = json!({"run_id": self.run_id(place), "evaluation": evaluation, "evidence": evidence});
        if *evaluation == Evaluation::Failure { Err(report.to_string()) } else { said(report) }
    }

    fn commanded(&self, thread: usize, robot: Option<String>) -> Result<&Profile, String> {
        let profile = match (robot, &self.run.profiles[..]) {
            (None, [only]) => only,
            (None, _) => return Err("there are several robots, so `robot_id` is needed".to_owned()),
            (Some(id), all) => all.iter().find(|profile| profile.id == id).ok_or_else(|| {
                format!(
                    "there is no robot `{}`; {}",
                    excerpt(&id),
                    suggestion(&id, all.iter().map(|profile| profile.id.as_str()))
                )
            })?,
        };
        self.require_command(thread, &profile.id).map(|()| profile)
    }

    pub(super) fn act(
        &mut self,
        thread: usize,
        robot: Option<String>,
        (action_type, parameters): (&str, Parameters),
        waits: bool,
    ) -> Result<Output, Break> {
        let robot = match self.commanded(thread, robot) {
            Ok(profile)
                if profile.can(action_type) && offered(profile).all(|spec| spec.name != action_type) =>
            {
                return Ok(Err(format!("`{action_type}` is for the operator only")));
            }
            Ok(profile) => profile.id.clone(),
            Err(why) => return Ok(Err(why)),
        };
        // Otherwise a model that states no goals would never be asked about.
        if self.run.task.goals.is_empty() && !MOTIONLESS.contains(&action_type) {
            self.read_back("action", &format!("{robot} {}", summary(action_type, &parameters)))?;
        }
        let purpose =
            format!("do as {} asks", if thread == 0 { "the model" } else { &self.threads[thread].speaker });
        let step = Step {
            robot,
            action_type: action_type.to_owned(),
            parameters,
            needs: Vec::new(),
            purpose,
            goal: None,
            is_from_model: true,
        };
        let evidence = "it starts once this reply's calls have been answered".to_owned();
        if !waits {
            self.attempts.push(Attempt { evaluation: Evaluation::Process, evidence, waiting: Some(step) });
            return Ok(self.report(self.attempts.len() - 1));
        }
        self.start_waiting_runs(thread)?;
        self.attempts.push(Attempt { evaluation: Evaluation::Process, evidence, waiting: Some(step) });
        self.carry_out_waiting()?;
        Ok(self.report(self.attempts.len() - 1))
    }

    /// The model hears how they ended before its next turn.
    pub(super) fn start_waiting_runs(&mut self, thread: usize) -> Result<(), Break> {
        for place in self.carry_out_waiting()? {
            let report = self.report(place).map_or_else(|report| report, |(report, _)| report);
            self.threads[thread].inbox.push(format!("A run has ended: {report}"));
        }
        Ok(())
    }

    pub(super) fn drop_waiting_runs(&mut self) {
        for attempt in self.attempts.iter_mut().filter(|attempt| attempt.evaluation == Evaluation::Process) {
            *attempt = Attempt {
                evaluation: Evaluation::Failure,
                evidence: "it was interrupted".to_owned(),
                waiting: None,
            };
        }
    }

    /// Different robots work side by side. Returns the places of the runs.
    fn carry_out_waiting(&mut self) -> Result<Vec<usize>, Break> {
        let waiting = self
            .attempts
            .iter_mut()
            .enumerate()
            .filter_map(|(place, attempt)| Some((place, attempt.waiting.take()?)));
        let (places, steps): (Vec<usize>, Vec<Step>) = waiting.unzip();
        if steps.is_empty() {
            return Ok(places);
        }
        let commands: Vec<Option<Command>> = steps.iter().map(|step| typed(self.run, step)).collect();
        // The rules speak first: what they refuse is not put to a second model.
        let is_doomed = matches!(&commands[..], [None]);
        if let Some(objection) =
            (!is_doomed).then(|| self.mind.object_to_steps(self.run, &steps)).transpose()?.flatten()
        {
            for place in &places {
                (self.attempts[*place].evaluation, self.attempts[*place].evidence) =
                    (Evaluation::Failure, objection.clone());
            }
            return Ok(places);
        }
        if !is_doomed {
            let handles_object = commands
                .iter()
                .any(|command| command.as_ref().is_none_or(|command| command.disturbs().next().is_some()));
            self.note_action(handles_object)?;
        }
        let ending = self.run.execute(Plan {
            steps,
            notes: Vec::new(),
            is_search: false,
            sought: None,
            peers_at: None,
            otherwise: None,
        })?;
        for ((place, progress), command) in places.iter().zip(&self.run.scribe.plan).zip(&commands) {
            let (evaluation, evidence) = evaluate(self.run, progress, command.as_ref())?;
            self.attempts[*place] = Attempt { evaluation, evidence, waiting: None };
        }
        Break::of(&ending).map(|()| places)
    }

    pub(super) fn achieve(&mut self, thread: usize, goals: Vec<Goal>) -> Result<Output, Break> {
        let own: Vec<Profile> = self.robots_of(thread).into_iter().cloned().collect();
        let mut named = goals.iter().filter_map(|goal| goal.condition.robot());
        if let Err(why) = named.try_for_each(|robot| self.require_command(thread, robot)) {
            return Ok(Err(why));
        }
        if own.is_empty() {
            return Ok(Err("you command no robot".to_owned()));
        }
        self.start_waiting_runs(thread)?;
        if thread == 0 && self.awaits_goals() {
            self.adopt_stated(goals.clone(), None)?;
        }
        let covers = |some: &[Goal], others: &[Goal]| {
            others.iter().all(|other| some.iter().any(|goal| written(goal) == written(other)))
        };
        if !covers(&self.run.task.goals, &goals) {
            self.read_back("goals on the way", &spoken(&goals, &Criteria::default()))?;
        }
        self.note_action(true)?;
        let are_the_tasks =
            thread == 0 && covers(&goals, &self.run.task.goals) && covers(&self.run.task.goals, &goals);
        let all = std::mem::replace(&mut self.run.profiles, own);
        let ended = if are_the_tasks { self.run.pursue() } else { self.run.pursue_on_the_way(goals) };
        self.run.profiles = all;
        let (state, evidence) = ended?;
        if state == TaskState::Cancelled {
            return Err(Break::Withdrawn);
        }
        if are_the_tasks {
            self.note_pursuit(state, &evidence)?;
        }
        let evaluation =
            if state == TaskState::Succeeded { Evaluation::Success } else { Evaluation::Failure };
        self.attempts.push(Attempt { evaluation, evidence, waiting: None });
        Ok(self.report(self.attempts.len() - 1))
    }
}

/// `None` if the robot's profile refuses it as things stand.
fn typed(run: &Run<'_>, step: &Step) -> Option<Command> {
    let profile = run.profiles.iter().find(|profile| profile.id == step.robot)?;
    crate::critic::review(profile, &run.scene, &step.action_type, &step.parameters).ok()
}

/// That the driver says done is not enough where the sensors can show what the action was for.
fn evaluate(
    run: &Run<'_>,
    progress: &Progress,
    command: Option<&Command>,
) -> Result<(Evaluation, String), Problem> {
    let (robot, result) = (&progress.step.robot, &progress.outcome.result);
    let Some(id) = progress.id.as_ref().filter(|_| progress.outcome.status == Status::Completed) else {
        return Ok((
            Evaluation::Failure,
            if result.is_empty() {
                "it was not run, as another had failed".to_owned()
            } else {
                result.clone()
            },
        ));
    };
    let readings =
        run.journal.evidence(robot, id, Phase::After)?.map(|evidence| evidence.readings).unwrap_or_default();
    let shows = |subject: &str, holds: &dyn Fn(&Measurement) -> bool| {
        readings.iter().any(|reading| reading.subject == subject && holds(&reading.value))
    };
    let goal = command.filter(|command| command.moves() == Some(Moves::Base)).and_then(Command::point);
    let has_missed = goal.filter(|goal| !shows(robot, &|seen| matches!(seen, Measurement::Position { at, .. } if at.ground_distance(*goal) <= ARRIVAL_M)));
    let mut lifted = command.into_iter().flat_map(Command::refs).filter(|(_, role)| *role == Role::Lifted);
    let dropped = lifted.find(|(object, _)| {
        !shows(object, &|seen| matches!(seen, Measurement::Grip { robot: holder, .. } if holder == robot))
    });
    Ok(match (has_missed, dropped) {
        (Some(goal), _) => (Evaluation::Failure, format!("{result}, but {robot} was not measured at {goal}")),
        (_, Some((object, _))) => {
            (Evaluation::Failure, format!("{result}, but no grip on {object} was measured"))
        }
        (None, None) => (Evaluation::Success, result.clone()),
    })
}
