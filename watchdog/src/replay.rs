//! Simulating a run again from its input log. No agent, gate or file takes part: the log holds what they decided.

use std::collections::VecDeque;

use phy_workspaces::Problem;
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Audit, Injection, Steer};
use phy_workspaces::journal::{Call, Journal};
use phy_workspaces::text::{excerpt, printable};

use phy_hal::target::Promise;
use phy_hal::{Driver, DriverFault, stored_name};

/// Why a stored run cannot be simulated again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrepeatable {
    #[error("it was pruned, or made in whole or in part by the simulator of an earlier release")]
    EarlierRelease,
    #[error("it was made, in whole or in part, by another simulator ({0})")]
    OtherSimulator(String),
    #[error("it ran on the wall clock")]
    WallClock,
}

/// A run in a journal, as it stands to the simulator at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRun {
    /// The tick of its last result.
    pub last_tick: u64,
    pub unrepeatable: Option<Unrepeatable>,
}

impl StoredRun {
    pub fn read(driver: &dyn Driver, journal: &Journal) -> Result<Self, Problem> {
        let (name, own) = (stored_name(driver), driver.simulator_id());
        let (ids, last_tick) =
            (journal.simulator_ids(&name)?, journal.snapshot(&name)?.map_or(0, |(tick, _)| tick));
        let unrepeatable = match ids.iter().find(|id| **id != own) {
            Some(Some(other)) => Some(Unrepeatable::OtherSimulator(printable(&excerpt(other)))),
            Some(None) => Some(Unrepeatable::EarlierRelease),
            None => (ids.is_empty() && last_tick > 0).then_some(Unrepeatable::WallClock),
        };
        Ok(Self { last_tick, unrepeatable })
    }

    /// Of a run that cannot be simulated again, only the last state is known in full.
    pub fn first_tick_to_fork(&self) -> u64 {
        if self.unrepeatable.is_some() { self.last_tick } else { 0 }
    }
}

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
    let (name, seconds) = (stored_name(driver), driver.clock().seconds(tick));
    let is_repeatable = StoredRun::read(driver, source)?.unrepeatable.is_none();
    match source.snapshot(&name)?.filter(|(last_tick, _)| *last_tick == tick && !is_repeatable) {
        Some((_, state)) => driver.restore(&state).map_err(|fault| Problem::new(fault.0))?,
        None => Playback::open(driver, source)?.advance(driver, tick)?,
    }
    injections
        .iter()
        .try_for_each(|injection| driver.inject(injection))
        .map_err(|fault| Problem::new(fault.0))?;
    target.copy_until(source, tick, seconds)?;
    for injection in injections.iter().cloned() {
        target.log_call(&name, tick, &Call::Inject { injection: injection.clone() })?;
        target.add_entry(seconds, &Entry::Act { act: Act::Steer(Steer::Inject { injection }) })?;
    }
    target.set_snapshot(&name, tick, &driver.snapshot().unwrap_or_default())
}

/// An input log that is played a stretch at a time.
pub struct Playback {
    calls: VecDeque<(u64, Call)>,
    last_tick: u64,
}

impl Playback {
    /// Refuses a run that this driver would not repeat.
    pub fn open(driver: &dyn Driver, journal: &Journal) -> Result<Self, Problem> {
        let StoredRun { last_tick, unrepeatable } = StoredRun::read(driver, journal)?;
        match unrepeatable {
            Some(why) => Err(Problem::new(format!("the run cannot be simulated again, as {why}"))),
            None => Ok(Self { calls: journal.calls(&stored_name(driver))?.into(), last_tick }),
        }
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
        while let Some((tick, call)) = self.calls.pop_front_if(|(tick, _)| *tick <= to) {
            tick_until(driver, tick).map_err(failed)?;
            if matches!(call, Call::Restore | Call::Inject { .. }) && is_there(driver) {
                return Ok(());
            }
            tell(driver, &call).map_err(failed)?;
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

fn tell(driver: &mut dyn Driver, call: &Call) -> Result<(), DriverFault> {
    let misfit = || DriverFault("the input log is of another scenario".to_owned());
    match call {
        Call::Observe { robot, .. }
        | Call::Start { robot, .. }
        | Call::Stop { robot }
        | Call::Feed { robot, .. }
        | Call::Intervene { robot, .. }
        | Call::Finish { robot }
            if *robot >= driver.profiles().len() =>
        {
            return Err(misfit());
        }
        Call::Simulator { .. } => {}
        Call::Restore => driver.restore(&driver.snapshot().unwrap_or_default())?,
        Call::Observe { robot, command } => drop(driver.observe(*robot, command)),
        Call::Start { robot, command } => drop(driver.start(*robot, command)),
        Call::Stop { robot } => drop(driver.stop(*robot)),
        Call::Inject { injection } => driver.inject(injection)?,
        Call::Feed { robot, chunk } => {
            driver.target().ok_or_else(misfit)?.feed(*robot, chunk, Promise::channel().0)
        }
        Call::Intervene { robot, row } => {
            drop(driver.target().ok_or_else(misfit)?.intervene(*robot, row.as_deref()))
        }
        Call::Finish { robot } => driver.target().ok_or_else(misfit)?.finish(*robot),
    }
    Ok(())
}
