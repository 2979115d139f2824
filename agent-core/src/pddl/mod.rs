//! A plan as PDDL, for other people's planners and validators.
//!
//! The domain is made from the action schemas. Geometry enters the problem as fixed facts about the stances and
//! spots that the planner has sampled.

mod domain;
mod goals;
mod names;
mod problem;

use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

use self::domain::{Domain, Variable};
use self::names::Sort;
use self::problem::Problem;
use crate::{PlannedStage, critic, forecast};

/// The texts of `domain.pddl`, `problem.pddl` and `plan.txt`.
pub struct Pddl {
    pub domain: String,
    pub problem: String,
    pub plan: String,
}

impl Pddl {
    /// `stages` must have been planned for this scene.
    pub fn new(profiles: &[Profile], scene: &Scene, stages: &[PlannedStage]) -> Result<Self, String> {
        let (mut domain, mut problem) = (Domain::default(), Problem::new(profiles, scene));
        let (mut scene, mut plan, mut goal) = (scene.clone(), Vec::new(), Vec::new());
        for (index, stage) in stages.iter().enumerate() {
            for step in &stage.steps {
                let profile = profiles.iter().find(|it| it.id == step.robot).ok_or("a step has no robot")?;
                let spec = profile.action(&step.action_type).ok_or("a step has no action")?;
                let command =
                    critic::review(profile, &scene, &spec.name, &step.parameters).map_err(|it| it.0)?;
                let before = scene.clone();
                forecast::apply(&mut scene, profile, &command);
                let (name, variables) = domain.declare(spec, &command, &mut problem.names);
                let value = |it: &Variable| problem.value_of(it, profile, &command, [&before, &scene]);
                let values: Option<Vec<String>> = variables.iter().map(value).collect();
                let values = values.ok_or_else(|| format!("`{}` has no form in PDDL", spec.name))?;
                plan.push(format!("({name} {})", values.join(" ")));
                problem.allow(&name, profile, &before);
            }
            goal = goals::clauses(&stage.goals, &scene, &mut problem);
            if index > 0 {
                goal.push(format!("(passed {})", problem.stage(stages[index - 1].number)));
            }
            if index + 1 < stages.len() {
                let name = domain.declare_stage(&problem.stage(stage.number), &goal, &mut problem.names);
                plan.push(format!("({name})"));
            }
        }
        problem.has_liquids |= domain.has_liquids;
        // A domain can name only constants, and an action that passes a stage may name anything.
        let is_constant = |sort: &Sort| stages.len() > 1 || matches!(sort, Sort::Skill | Sort::Flag);
        let declared =
            |sorts: Vec<Sort>| String::from_iter(sorts.into_iter().map(|it| problem.names.declaration(it)));
        let (constants, objects) = Sort::ALL.into_iter().partition(is_constant);
        Ok(Self {
            domain: domain.text(&declared(constants), problem.has_liquids),
            problem: problem.text(&declared(objects), &goal),
            plan: plan.into_iter().map(|step| step + "\n").collect(),
        })
    }
}

/// One clause to a line.
fn conjunction(clauses: &[String], indent: &str) -> String {
    clauses.iter().fold("(and".to_owned(), |text, clause| format!("{text}\n{indent}{clause}"))
        + &format!("\n{indent})")
}
