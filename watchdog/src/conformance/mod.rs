//! What every driver must do, whatever it drives. The suite moves the robot, so run it on an emulator first.

mod stepping;
mod supervised;

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::stepping::check_stepping;
use crate::Driver;

/// An action's type, and its parameters as a JSON object.
pub type Step = (&'static str, Value);

/// A driver under test, and the hands that can get in its robot's way.
pub trait Bench {
    /// Called many times, but never while an earlier driver is still open.
    fn open(&mut self) -> Result<Box<dyn Driver>, String>;

    /// Which of the driver's robots is tested.
    fn robot(&self) -> usize {
        0
    }

    /// There and back. Each takes two seconds or more from where the other ends.
    fn motions(&self) -> [Step; 2];

    /// Keeps the robot from finishing a motion. It may return the motion to try, in place of the usual one.
    fn obstruct(&mut self) -> Option<Step>;

    /// Cuts the link in mid-motion, or returns an action that does.
    fn disconnect(&mut self) -> Option<Step>;

    /// Undoes both, or returns an action that does.
    fn mend(&mut self) -> Option<Step>;

    /// Whether a closed driver has let go of all that the bench can see. That it opens again is checked anyway.
    fn is_released(&mut self) -> bool {
        true
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{case}: {why}")]
#[non_exhaustive]
pub struct Nonconformity {
    pub case: &'static str,
    pub why: String,
}

type Checked<T = ()> = Result<T, String>;

/// Runs every case, with a workspace in `folder`, and returns their names.
pub fn run(bench: &mut dyn Bench, folder: &Path) -> Result<Vec<&'static str>, Nonconformity> {
    let failing = |case| move |why| Nonconformity { case, why };
    bench
        .open()
        .and_then(|driver| check_stepping(driver, bench.robot(), bench.motions()))
        .map_err(failing("stepping"))?;
    let mut rig = supervised::Rig::start(bench, folder).map_err(failing("opening again"))?;
    for (case, check) in supervised::CASES {
        check(&mut rig, bench).map_err(failing(case))?;
    }
    rig.close_twice(bench).map_err(failing("idempotent close"))?;
    await_that("the bench to see the driver gone", || bench.is_released())
        .and_then(|()| stepping::check_standstill(bench))
        .map_err(failing("release of resources"))?;
    let cases = supervised::CASES.map(|(case, _)| case);
    Ok(["stepping"].into_iter().chain(cases).chain(["idempotent close", "release of resources"]).collect())
}

fn require(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// The limit only keeps a broken driver from hanging the suite.
fn await_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> Checked<T> {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        match probe() {
            Some(found) => return Ok(found),
            None if Instant::now() > deadline => return Err(format!("gave up waiting for {what}")),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn await_that(what: &str, mut holds: impl FnMut() -> bool) -> Checked {
    await_some(what, || holds().then_some(()))
}
