//! What a runner notes for the journal: the calls that it made to its driver, and the motion that came of them.

use phy_hal::{Clock, Driver};
use phy_workspaces::journal::Call;
use phy_workspaces::trajectory::Frame;

use super::Filming;
use crate::shared::Snapshot;

const MAX_CALLS: usize = 2048;

pub(crate) struct History {
    /// Only what ran on a clock that can be held can be simulated again.
    logs_calls: bool,
    calls: Vec<(u64, Call)>,
    /// The driver has been changed in a way that no snapshot holds yet.
    has_news: bool,
    filming: Option<Filming>,
}

impl History {
    /// `is_restored` says that the driver has gone on from a snapshot.
    pub fn begin(driver: &dyn Driver, clock: Clock, is_restored: bool, filming: Option<Filming>) -> Self {
        let simulator = driver.simulator_id();
        let mut history = Self { logs_calls: clock.can_hold, calls: Vec::new(), has_news: false, filming };
        let calls = simulator
            .map(|id| Call::Simulator { id })
            .into_iter()
            .chain(is_restored.then_some(Call::Restore));
        calls.for_each(|call| history.log(driver, || call));
        history.filming.iter_mut().for_each(|filming| filming.open(driver));
        history
    }

    pub(super) fn log(&mut self, driver: &dyn Driver, call: impl FnOnce() -> Call) {
        if self.logs_calls {
            self.calls.push((driver.now(), call()));
            self.has_news = true;
        }
    }

    /// The calls of a long stream would pile up until its end.
    pub(super) fn is_full(&self) -> bool {
        self.calls.len() >= MAX_CALLS
    }

    pub(super) fn note_news(&mut self) {
        self.has_news = true;
    }

    /// Called after each tick. Gives the frames once there are enough.
    pub(super) fn note_tick(&mut self, driver: &dyn Driver) -> Option<Vec<Frame>> {
        self.filming.as_mut()?.note_tick(driver)
    }

    /// Whether frames have waited too long for a snapshot to be stored with. That then counts as news.
    pub(super) fn has_overdue_frames(&mut self, now: u64) -> bool {
        let is_overdue = self.filming.as_ref().is_some_and(|filming| filming.is_overdue(now));
        self.has_news |= is_overdue;
        is_overdue
    }

    /// A snapshot if there is news, and with it the frames up to now.
    pub(super) fn settle(&mut self, driver: &dyn Driver) -> Option<(Snapshot, Vec<Frame>)> {
        let calls = std::mem::take(&mut self.calls);
        std::mem::take(&mut self.has_news).then_some(())?;
        let frames = self.filming.as_mut().map(|filming| filming.cut(driver));
        Some((Snapshot { state: driver.snapshot()?, calls }, frames.unwrap_or_default()))
    }
}
