//! `cron`: the workspace's schedule.

use phy_gateway::schedule::{self, Schedule, When};

use crate::cli::{At, Cron, NewJob};
use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn run(command: Cron) -> Result<Exit, Failure> {
    let of = |at: &At| super::open(&at.workspace).map(|workspace| Schedule::of(&workspace));
    match command {
        Cron::Add(NewJob { place, at, every, cron, zone, tell, instruction }) => {
            let job = of(&place)?.add(&instruction, When { at, every, cron, zone }, tell, schedule::now())?;
            output::say(&format!("scheduled {job}; it runs while a gateway serves this workspace"));
        }
        Cron::List(at) => match &of(&at)?.describe(schedule::now())?[..] {
            [] => output::say("nothing is scheduled"),
            jobs => jobs.iter().for_each(|job| output::say(job)),
        },
        Cron::Remove { at, id } => of(&at)?.remove(&id).map(|()| output::say(&format!("removed {id}")))?,
    }
    Ok(Exit::Done)
}
