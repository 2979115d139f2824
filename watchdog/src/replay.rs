//! Playing a driver's tape again. No agent, gate or file takes part: the tape holds what they decided.

use phy_workspaces::Problem;
use phy_workspaces::journal::{Call, Journal};

use crate::driver::{Driver, DriverFault, stored_name};

/// Takes a newly made driver through its recorded run, up to a time on its clock or else to the last result.
pub fn replay(driver: &mut dyn Driver, journal: &Journal, until_s: Option<f64>) -> Result<(), Problem> {
    let name = stored_name(driver);
    let end = match until_s {
        Some(seconds) => (seconds / driver.clock().tick.as_secs_f64()).round() as u64,
        None => journal.snapshot(&name)?.map_or(0, |(tick, _)| tick),
    };
    let tape = journal.tape(&name)?;
    let mut calls = tape.iter().take_while(|(tick, _)| *tick <= end);
    let played = calls.try_for_each(|(tick, call)| advance(driver, *tick).and_then(|()| play(driver, call)));
    played
        .and_then(|()| advance(driver, end))
        .map_err(|fault| Problem::new(format!("the replay failed: {fault}")))
}

fn advance(driver: &mut dyn Driver, to: u64) -> Result<(), DriverFault> {
    while driver.now() < to && !driver.rest(to - driver.now()) {
        driver.tick()?;
    }
    Ok(())
}

fn play(driver: &mut dyn Driver, call: &Call) -> Result<(), DriverFault> {
    match call {
        Call::Observe { robot, .. } | Call::Start { robot, .. } | Call::Stop { robot }
            if *robot >= driver.profiles().len() =>
        {
            return Err(DriverFault("the tape is of another scenario".to_owned()));
        }
        Call::Observe { robot, command } => drop(driver.observe(*robot, command)),
        Call::Start { robot, command } => drop(driver.start(*robot, command)),
        Call::Stop { robot } => drop(driver.stop(*robot)),
        Call::Restore => driver.restore(&driver.snapshot().unwrap_or_default())?,
    }
    Ok(())
}
