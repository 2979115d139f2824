//! `plan`: what the built-in planner would do in a scenario.

use std::fs;
use std::path::Path;

use phy_agent_core::{Pddl, PlannedStage, first_contradiction, plan_in_advance};
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::Problem;
use phy_workspaces::action::summary;

use super::check::require_reachable;
use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn run(path: &Path, pddl: Option<&Path>) -> Result<Exit, Failure> {
    let refused = |problem: Problem| Failure::bad_input(problem.in_file(path));
    let scenario = Scenario::load(path).map_err(Failure::bad_input)?;
    let simulator = Simulator::new(&scenario, scenario.seed());
    let (profiles, scene) = (simulator.profiles(), simulator.all_knowing_scene());
    let stages = plan_in_advance(scenario.goals(), &profiles, &scene);
    if stages.is_err() || first_contradiction(scenario.goals(), &scene).is_some() {
        // This plans again and again, to find the goal's line.
        require_reachable(&scenario).map_err(refused)?;
    }
    let stages = stages.map_err(Problem::new).map_err(refused)?;
    print(&stages);
    if let Some(folder) = pddl {
        let texts = Pddl::new(&profiles, &scene, &stages).map_err(Problem::new).map_err(refused)?;
        let files =
            [("domain.pddl", texts.domain), ("problem.pddl", texts.problem), ("plan.txt", texts.plan)];
        fs::create_dir_all(folder)
            .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)))
            .map_err(|error| {
                Failure::bad_input(Problem::new(format!("cannot write: {error}")).in_file(folder))
            })?;
    }
    Ok(Exit::Done)
}

fn print(stages: &[PlannedStage]) {
    let mut first = 1;
    for PlannedStage { number, steps, .. } in stages {
        if stages.len() > 1 {
            output::say(&format!("stage {number}"));
        }
        for (number, step) in (first..).zip(steps) {
            let others = step.needs.iter().filter(|need| steps[**need].robot != step.robot);
            let after: String = others.map(|need| format!(", after {}", first + need)).collect();
            let goal: String = step.goal.iter().map(|goal| format!(", for {goal}")).collect();
            let action = summary(&step.action_type, &step.parameters);
            output::say(&format!("{number:>3}. {} {action}  (to {}{goal}{after})", step.robot, step.purpose));
        }
        first += steps.len();
    }
}
