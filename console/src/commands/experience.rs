//! `experience`: what a workspace has learned, and retiring a piece of it.

use phy_agent_core::Experience;
use phy_workspaces::text::json;

use crate::exit::{Exit, Failure};
use crate::{cli, output};

pub(super) fn run(options: &cli::Experience) -> Result<Exit, Failure> {
    let workspace = super::open(&options.workspace)?;
    if let Some(cli::ExperienceChange::Retire { name }) = &options.change {
        Experience::retire(&workspace, name)?;
    }
    let experience = Experience::read(&workspace)?;
    match &options.change {
        _ if options.json => output::json(&experience),
        Some(cli::ExperienceChange::Retire { name }) => output::say(&format!("retired {name}")),
        None => list(&experience),
    }
    Ok(Exit::Done)
}

fn list(experience: &Experience) {
    let Experience { episodes, successes, insights } = experience;
    output::say(&format!("verified tasks: {episodes}, of which succeeded: {successes}"));
    for insight in insights {
        let standing = json::to_value(&insight.standing);
        let tasks = if insight.support == 1 { "task" } else { "tasks" };
        let obstacle = insight.obstacle.as_ref().map(|why| format!("; {why}")).unwrap_or_default();
        output::say(&format!(
            "{:<11}{} ({} {tasks}{obstacle})",
            standing.as_str().unwrap_or_default(),
            insight.name,
            insight.support
        ));
        output::say(&format!("{:<11}{}", "", insight.text));
    }
}
