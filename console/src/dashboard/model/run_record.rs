//! The task at hand with its plans and verdicts, as the chronicle tells them.

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::chronicle::{Dated, Entry};
use phy_workspaces::goal::Goal;
use phy_workspaces::task::{Check, Step, Task, TaskState, Verdict};

#[derive(Default)]
pub(in crate::dashboard) struct RunRecord {
    /// The task that runs, or else the last that ended.
    pub task: Option<Task>,
    pub plans: Vec<Plan>,
    pub verdicts: Vec<Verdict>,
    /// The plan and the step that the operator has chosen. Until then the work is followed.
    pub picked: Option<(usize, usize)>,
}

pub(in crate::dashboard) struct Plan {
    number: u64,
    pub revision: u32,
    pub reason: String,
    pub is_search: bool,
    pub seconds: f64,
    /// Never empty.
    pub steps: Vec<Progress>,
}

pub(in crate::dashboard) struct Progress {
    pub step: Step,
    pub id: Option<String>,
    pub review: Option<String>,
    pub outcome: Outcome,
}

impl RunRecord {
    pub fn take_in(&mut self, dated: &Dated) {
        match &dated.entry {
            Entry::Task { task } if self.is_about(&task.id) => self.task = Some(task.clone()),
            Entry::Task { task }
                if task.state == TaskState::Running || (task.state.is_final() && !self.is_working()) =>
            {
                *self = Self { task: Some(task.clone()), ..Self::default() };
            }
            Entry::Plan { task, revision, reason, is_search, steps }
                if self.is_about(task) && !steps.is_empty() =>
            {
                let waiting = |step: &Step| Progress {
                    step: step.clone(),
                    id: None,
                    review: None,
                    outcome: Outcome::new(Status::Pending, ""),
                };
                self.plans.push(Plan {
                    number: dated.number,
                    revision: *revision,
                    reason: reason.clone(),
                    is_search: *is_search,
                    seconds: dated.seconds,
                    steps: steps.iter().map(waiting).collect(),
                });
            }
            Entry::Step { plan, index, id, review, outcome } => {
                let plan = self.plans.iter_mut().rfind(|known| known.number == *plan);
                if let Some(progress) = plan.and_then(|plan| plan.steps.get_mut(*index)) {
                    (progress.id, progress.review, progress.outcome) =
                        (id.clone(), review.clone(), outcome.clone());
                }
            }
            Entry::Verdict { task, verdict } if self.is_about(task) => self.verdicts.push(verdict.clone()),
            _ => {}
        }
    }

    fn is_about(&self, id: &str) -> bool {
        self.task.as_ref().is_some_and(|task| task.id == id)
    }

    pub fn is_working(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.state == TaskState::Running)
    }

    pub fn goals(&self) -> &[Goal] {
        self.task.as_ref().map_or(&[], |task| &task.goals)
    }

    /// The last word on a goal.
    pub fn check(&self, goal: &Goal) -> Option<&Check> {
        self.verdicts.last()?.checks.iter().find(|check| check.goal == goal.id)
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Progress> {
        self.plans.iter().flat_map(|plan| &plan.steps)
    }

    pub fn step_of(&self, plan: u64, index: usize) -> Option<&Progress> {
        self.plans.iter().rfind(|known| known.number == plan)?.steps.get(index)
    }

    pub fn step_with_id(&self, id: &str) -> Option<&Progress> {
        self.steps().rfind(|progress| progress.id.as_deref() == Some(id))
    }

    /// Every measurement of what a goal asks for, in order.
    pub fn readings(&self, goal: &Goal) -> Vec<f64> {
        if let Some((object, _)) = goal.condition.ph() {
            let names_it =
                |progress: &&Progress| progress.step.parameters.values().any(|value| value == object);
            return self
                .steps()
                .filter(names_it)
                .filter_map(|progress| progress.outcome.effect.get("ph").copied())
                .collect();
        }
        let checks = self.verdicts.iter().flat_map(|verdict| &verdict.checks);
        checks.filter(|check| check.goal == goal.id).filter_map(|check| check.measured).collect()
    }

    /// The plan and the step that the task pane shows.
    pub fn place(&self) -> Option<(usize, usize)> {
        let is_there = |(plan, step): &(usize, usize)| {
            self.plans.get(*plan).is_some_and(|plan| *step < plan.steps.len())
        };
        self.picked.filter(is_there).or_else(|| {
            let steps = &self.plans.last()?.steps;
            let at_work = steps
                .iter()
                .position(|progress| progress.id.is_some() && !progress.outcome.status.is_final());
            let last_ended = || steps.iter().rposition(|progress| progress.outcome.status.is_final());
            Some((self.plans.len() - 1, at_work.or_else(last_ended).unwrap_or(0)))
        })
    }

    pub fn shown(&self) -> Option<&Progress> {
        self.place().map(|(plan, step)| &self.plans[plan].steps[step])
    }

    pub fn pick_plan(&mut self, by: isize) {
        let place = self.place().filter(|_| by != isize::MAX);
        self.picked = place.map(|(plan, _)| (plan.saturating_add_signed(by).min(self.plans.len() - 1), 0));
    }

    /// Goes to the nearest step of any plan, in that direction, that is `wanted`.
    pub fn pick_step(&mut self, by: isize, wanted: impl Fn(&Progress) -> bool) {
        let Some(now) = self.place() else { return };
        let plans = self.plans.iter().enumerate();
        let mut places = plans.flat_map(|(plan, of)| {
            of.steps
                .iter()
                .enumerate()
                .filter(|(_, progress)| wanted(progress))
                .map(move |(step, _)| (plan, step))
        });
        let found =
            if by > 0 { places.find(|place| *place > now) } else { places.rfind(|place| *place < now) };
        self.picked = found.or(Some(now));
    }
}

impl Progress {
    /// What a search looks at.
    pub fn text(&self) -> String {
        let Step { robot, action_type, parameters, purpose, .. } = &self.step;
        let action = phy_workspaces::action::summary(action_type, parameters);
        format!("{robot} {action} {purpose} {} {}", self.outcome.status.as_str(), self.outcome.result)
    }
}
