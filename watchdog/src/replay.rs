//! Playing a driver's tape again. No agent, gate or file takes part: the tape holds what they decided.

use phy_workspaces::Problem;
use phy_workspaces::control::Audit;
use phy_workspaces::journal::{Call, Journal};

use crate::driver::{Driver, DriverFault, stored_name};

/// Takes a newly made driver through its recorded run, up to the moment of an audit or else to the last result.
pub fn replay(driver: &mut dyn Driver, journal: &Journal, until: Option<&Audit>) -> Result<(), Problem> {
    let name = stored_name(driver);
    let end = match until {
        Some(audit) => (audit.seconds / driver.clock().tick.as_secs_f64()).round() as u64,
        None => journal.snapshot(&name)?.map_or(0, |(tick, _)| tick),
    };
    let failed = |fault| Problem::new(format!("the replay failed: {fault}"));
    for (tick, call) in journal.tape(&name)?.iter().take_while(|(tick, _)| *tick <= end) {
        advance(driver, *tick).map_err(failed)?;
        // A restart takes no tick, so the audit may be from before one that shares its tick.
        let is_audited =
            || driver.audit(&[]).zip(until).is_some_and(|(now, then)| now.state_hash == then.state_hash);
        if *call == Call::Restore && is_audited() {
            return Ok(());
        }
        play(driver, call).map_err(failed)?;
    }
    advance(driver, end).map_err(failed)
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
