//! Planning off the control thread, so that no stop waits for it.
//!
//! Any call that could change a plan throws the job away, and plans begin only in a tick that advances time. So a
//! simulated run does not depend on how long planning takes.

use std::sync::Arc;

use phy_hal::{Driver, Intent, Occupancy, Preview};
use phy_model::action::Outcome;
use phy_model::profile::Command;
use phy_model::rehearsal::{Prospect, Rehearsal};
use phy_model::robot::widest_change;

use super::job::Job;
use super::{BodyDriver, Work};
use crate::Platform;
use crate::plan::{self, PlanError, PlanningProblem};
use crate::primitive::MotionPlan;
use crate::run::RunningSkill;
use crate::surroundings::Surroundings;

/// How often a robot that waits for another tries again.
const RETRY_S: f64 = 0.5;
/// A joint that bears a load gives way by up to this as its torque comes on.
const MAX_SHIFT: f64 = 0.07;

type Planned = Result<MotionPlan, PlanError>;

/// The plans for some robots, made one after the other.
pub(super) struct Plans {
    /// The workcell that it plans against, and its revision.
    seen: Vec<Occupancy>,
    revision: u64,
    job: Job<Planned>,
}

impl Plans {
    fn start(mut problem: PlanningProblem, revision: u64, commands: Vec<(usize, Command)>) -> Self {
        let robots = commands.iter().map(|(robot, _)| *robot).collect();
        let seen = problem.cell.clone();
        let job = Job::start("motion planning", robots, move |is_called_off| {
            let plan = |(robot, command): (usize, Command)| {
                let plan = problem.plan(robot, &command, is_called_off)?;
                for own in problem.cell.iter_mut().filter(|own| own.robot == problem.robots[robot].id()) {
                    own.sweep = plan
                        .sweeps
                        .iter()
                        .find(|(arm, _)| *arm == own.arm)
                        .map(|(_, sweep)| Arc::clone(sweep));
                }
                Ok(plan)
            };
            commands.into_iter().map(plan).collect()
        });
        Self { seen, revision, job }
    }
}

impl<B: Platform> BodyDriver<B> {
    fn problem(&self) -> (PlanningProblem, u64) {
        let ((cell, revision), clock) = (self.cell.view(), self.clock());
        let problem = PlanningProblem {
            robots: Arc::clone(&self.robots),
            states: (0..self.robots.len()).map(|robot| self.body.read(robot).clone()).collect(),
            tracker: self.tracker.clone(),
            cell,
            seconds: clock.seconds(self.now()),
            tick_s: clock.tick.as_secs_f64(),
            is_speed_reduced: self.is_speed_reduced,
            reads_pictures: self.body.reads_pictures(),
        };
        (problem, revision)
    }

    /// An outcome says that the command is over already.
    pub(super) fn request(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        self.slots[robot].work = Work::Requested(command.clone(), self.now());
        if plan::is_quick(command, self.body.reads_pictures()) {
            self.begin(robot, self.problem().0.plan(robot, command, &|| false));
        } else if self.needs_first_look(robot, command) {
            self.slots[robot].work = Work::SizingUp(command.clone());
            self.advance(robot);
        }
        match std::mem::take(&mut self.slots[robot].work) {
            Work::Over(outcome) => return Some(outcome),
            work => self.slots[robot].work = work,
        }
        None
    }

    /// Begins the plans that are ready, and gives the robots that now run one. `None` while some are not.
    pub(super) fn take_plans(&mut self) -> Option<Vec<usize>> {
        // On the wall clock, a robot that tries again asks for its look when its planning has begun already.
        let is_sizing_up = |robot: &usize| matches!(self.slots[*robot].work, Work::SizingUp(_));
        if self.plans.as_ref().is_some_and(|plans| plans.job.robots.iter().any(is_sizing_up)) {
            self.plans = None;
        }
        if self.plans.is_none() {
            let due = self.slots.iter().enumerate().filter_map(|(robot, slot)| match &slot.work {
                Work::Requested(command, due) if *due <= self.body.now() => Some((robot, command.clone())),
                _ => None,
            });
            let due: Vec<(usize, Command)> = due.collect();
            if due.is_empty() {
                return Some(Vec::new());
            }
            self.publish();
            let (problem, revision) = self.problem();
            self.plans = Some(Plans::start(problem, revision, due));
        }
        let clock = self.clock();
        let Plans { seen, revision, job } = self.plans.take_if(|plans| plans.job.is_done(clock))?;
        let plans = job.finish(|| Err(PlanError::Refused("the motion planner broke down".to_owned())));
        let made =
            plans.iter().filter_map(|(robot, plan)| Some((self.robots[*robot].id(), plan.as_ref().ok()?)));
        let sweeps = made
            .flat_map(|(id, plan)| plan.sweeps.iter().map(move |(arm, sweep)| (id, *arm, Arc::clone(sweep))));
        // Another driver's arm has set off meanwhile, so these are planned again.
        self.cell.reserve(revision, sweeps).then_some(())?;
        let begin = |(robot, plan): (usize, Planned)| {
            let plan = plan.and_then(|plan| self.unless_crossed(robot, plan, &seen));
            self.begin(robot, plan);
            matches!(self.slots[robot].work, Work::Running(_)).then_some(robot)
        };
        Some(plans.into_iter().filter_map(begin).collect())
    }

    /// A stream or a jog reserves nothing, and may have taken an arm into a plan's way while that was made. They keep
    /// out of a reservation, so one look after reserving is enough.
    fn unless_crossed(&self, index: usize, plan: MotionPlan, seen: &[Occupancy]) -> Planned {
        let (robot, base) = (&self.robots[index], self.body.read(index).robot.pose.point());
        let (cell, _) = self.cell.view();
        let crossed = plan.sweeps.iter().find_map(|(arm, sweep)| {
            let around = Surroundings { robot, arm: *arm, base };
            let moved = around.neighbours(&cell).filter(|other| other.has_moved_since(seen));
            around.crossed(&self.tracker, sweep, moved)
        });
        let Some(other) = crossed else { return Ok(plan) };
        self.cell.free(robot.id());
        Err(PlanError::Occupied(other))
    }

    fn begin(&mut self, robot: usize, planned: Planned) {
        self.slots[robot].has_reservation |= planned.as_ref().is_ok_and(|plan| !plan.sweeps.is_empty());
        self.slots[robot].work = match (planned, std::mem::take(&mut self.slots[robot].work)) {
            (Err(PlanError::Occupied(_)), Work::Requested(command, _)) => {
                Work::Requested(command, self.now() + self.clock().ticks(RETRY_S))
            }
            (Err(PlanError::Occupied(other)), _) => {
                Work::Over(Outcome::refused(format!("{other} is in its way")))
            }
            (Err(PlanError::Refused(why)), _) => Work::Over(Outcome::refused(why)),
            (Ok(plan), _) if plan.primitives.is_empty() => Work::Over(Outcome::completed(plan.result)),
            (Ok(plan), _) => match self.engage(robot, &plan) {
                Ok(()) => Work::Running(RunningSkill::new(plan)),
                Err(why) => Work::Over(Outcome::refused(why)),
            },
        };
    }

    fn engage(&mut self, robot: usize, plan: &MotionPlan) -> Result<(), String> {
        if !plan.moves() {
            return Ok(());
        }
        self.body.engage(robot)?;
        self.slots[robot].witness.set_down = None;
        let mut arms = self.body.read(robot).arms.iter().zip(&plan.start);
        match arms.all(|(arm, start)| widest_change(&arm.commanded, start) <= MAX_SHIFT) {
            true => Ok(()),
            false => Err("the arm was moved as its torque came on".to_owned()),
        }
    }

    /// The same planning with the arm's whole model, for a rehearsal. It runs on the rehearser's thread.
    pub(super) fn preview(&self, robot: usize, command: &Command) -> Intent {
        let ((problem, _), command) = (self.problem(), command.clone());
        Intent::Planned(Preview::new(move |is_called_off| {
            match problem.plan(robot, &command, is_called_off) {
                Ok(plan) => Rehearsal::new(plan.concern.unwrap_or(Prospect::Clear), plan.tool_paths),
                Err(PlanError::Refused(why)) => Rehearsal::new(Prospect::Futile { why }, Vec::new()),
                Err(PlanError::Occupied(other)) => {
                    Rehearsal::impossible(format!("{other} is moving in its way"))
                }
            }
        }))
    }
}
