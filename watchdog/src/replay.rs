//! Playing a driver's tape again. No agent, gate or file takes part: the tape holds what they decided.

use std::collections::VecDeque;

use phy_workspaces::Problem;
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Audit, Injection, Steer};
use phy_workspaces::journal::{Call, Cue, Journal};

use phy_hal::target::{Promise, Target};
use phy_hal::{Driver, DriverFault, stored_name};

/// Takes a newly made driver through its recorded run, up to the moment of an audit or else to the last result.
pub fn replay(driver: &mut dyn Driver, journal: &Journal, until: Option<&Audit>) -> Result<(), Problem> {
    let mut playback = Playback::open(driver, journal)?;
    let end = until.map_or(playback.last_tick, |audit| driver.clock().ticks(audit.seconds));
    // A restart or an injection takes no tick, so the audit may be from before one that shares its tick.
    let is_audited = |driver: &dyn Driver| {
        until.is_some_and(|then| driver.audit(&[]).is_some_and(|now| now.state_hash == then.state_hash))
    };
    playback.play(driver, end, is_audited)
}

/// Takes a newly made driver to a tick of the run in `source`, and begins a new journal with all up to there.
/// A watchdog that is started on that journal goes on from it, with the injections in its world.
pub fn fork(
    driver: &mut dyn Driver,
    (source, tick): (&Journal, u64),
    target: &Journal,
    injections: &[Injection],
) -> Result<(), Problem> {
    Playback::open(driver, source)?.advance(driver, tick)?;
    injections
        .iter()
        .try_for_each(|injection| driver.inject(injection))
        .map_err(|fault| Problem::new(fault.0))?;
    let (name, seconds) = (stored_name(driver), driver.clock().seconds(tick));
    target.copy_until(source, tick, seconds)?;
    for injection in injections.iter().cloned() {
        target.add_cue(&name, tick, &Cue::Inject { injection: injection.clone() })?;
        target.add_entry(seconds, &Entry::Act { act: Act::Steer(Steer::Inject { injection }) })?;
    }
    target.set_snapshot(&name, tick, &driver.snapshot().unwrap_or_default())
}

/// A tape that is played a stretch at a time.
pub struct Playback {
    cues: VecDeque<(u64, Cue)>,
    last_tick: u64,
}

impl Playback {
    pub fn open(driver: &dyn Driver, journal: &Journal) -> Result<Self, Problem> {
        let name = stored_name(driver);
        let last_tick = journal.snapshot(&name)?.map_or(0, |(tick, _)| tick);
        Ok(Self { cues: journal.cues(&name)?.into(), last_tick })
    }

    /// The tick of the run's last result.
    pub fn last_tick(&self) -> u64 {
        self.last_tick
    }

    /// Goes on to a tick, and through all that the driver was told in it.
    pub fn advance(&mut self, driver: &mut dyn Driver, to: u64) -> Result<(), Problem> {
        self.play(driver, to, |_| false)
    }

    fn play(
        &mut self,
        driver: &mut dyn Driver,
        to: u64,
        is_there: impl Fn(&dyn Driver) -> bool,
    ) -> Result<(), Problem> {
        let failed = |fault| Problem::new(format!("the replay failed: {fault}"));
        while let Some((tick, cue)) = self.cues.pop_front_if(|(tick, _)| *tick <= to) {
            tick_until(driver, tick).map_err(failed)?;
            if matches!(cue, Cue::Call(Call::Restore) | Cue::Inject { .. }) && is_there(driver) {
                return Ok(());
            }
            tell(driver, &cue).map_err(failed)?;
        }
        tick_until(driver, to).map_err(failed)
    }
}

fn tick_until(driver: &mut dyn Driver, to: u64) -> Result<(), DriverFault> {
    while driver.now() < to && !driver.rest(to - driver.now()) {
        let before = driver.now();
        // A fault that the run rode out is on its way too; only one that holds time up ends the replay.
        if let Err(fault) = driver.tick()
            && driver.now() == before
        {
            return Err(fault);
        }
    }
    Ok(())
}

fn target_of(driver: &mut dyn Driver, robot: usize) -> Result<&mut dyn Target, DriverFault> {
    let is_known = robot < driver.profiles().len();
    driver
        .target()
        .filter(|_| is_known)
        .ok_or_else(|| DriverFault("the tape is of another scenario".to_owned()))
}

fn tell(driver: &mut dyn Driver, cue: &Cue) -> Result<(), DriverFault> {
    let call = match cue {
        Cue::Call(call) => call,
        Cue::Inject { injection } => return driver.inject(injection),
        Cue::Feed { robot, chunk } => {
            return target_of(driver, *robot).map(|target| target.feed(*robot, chunk, Promise::channel().0));
        }
        Cue::Finish { robot } => return target_of(driver, *robot).map(|target| target.finish(*robot)),
        _ => return Err(DriverFault("the tape is from a newer phy-console".to_owned())),
    };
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
