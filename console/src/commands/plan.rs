//! `plan`: what the built-in planner would do in a scenario.

use std::path::Path;

use phy_agent_core::plan_in_advance;
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::Problem;
use phy_workspaces::action::summary;
use phy_workspaces::goal::stages;

use super::check::require_reachable;
use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn run(path: &Path) -> Result<Exit, Failure> {
    let scenario = Scenario::load(path).map_err(Failure::bad_input)?;
    require_reachable(&scenario).map_err(|problem| Failure::bad_input(problem.in_file(path)))?;
    let simulator = Simulator::new(&scenario, scenario.seed());
    let plans = plan_in_advance(scenario.goals(), &simulator.profiles(), &simulator.all_knowing_scene())
        .map_err(|why| Failure::bad_input(Problem::new(why).in_file(path)))?;
    let mut first = 1;
    for (stage, steps) in stages(scenario.goals()).into_iter().zip(&plans) {
        if plans.len() > 1 {
            output::say(&format!("stage {stage}"));
        }
        for (number, step) in (first..).zip(steps) {
            let others = step.needs.iter().filter(|need| steps[**need].robot != step.robot);
            let after: String = others.map(|need| format!(", after {}", first + need)).collect();
            let action = summary(&step.action_type, &step.parameters);
            output::say(&format!("{number:>3}. {} {action}  (to {}{after})", step.robot, step.purpose));
        }
        first += steps.len();
    }
    Ok(Exit::Done)
}
