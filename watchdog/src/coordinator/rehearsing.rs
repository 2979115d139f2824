//! Rehearsals at admission. They hold up the coordinator, which no stop waits for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_hal::{Proposal, Rehearser};
use phy_workspaces::action::Action;
use phy_workspaces::chronicle::Entry;
use phy_workspaces::control::Rehearsal;
use phy_workspaces::files::lessons::{self, Lesson, Source};
use phy_workspaces::profile::Command;

use super::drivers::{DriverLink, Drivers};
use super::{Coordinator, Fact};
use crate::shared::{Event, Order, Shared};

const GLANCE_PERIOD: Duration = Duration::from_millis(10);

pub(super) struct Rehearsing {
    rehearser: Option<Arc<dyn Rehearser>>,
    lessons_file: PathBuf,
}

impl Rehearsing {
    pub fn new(rehearser: Option<Arc<dyn Rehearser>>, lessons_file: PathBuf) -> Self {
        Self { rehearser, lessons_file }
    }

    pub fn rehearse(&self, shared: &Shared, drivers: &Drivers, lane: usize, command: &Command) -> Rehearsal {
        let Some(rehearser) = &self.rehearser else { return Rehearsal::impossible("there is no twin") };
        let before = shared.interlock.glance();
        let is_called_off = || shared.interlock.glance() != before;
        // The gate takes one refusal at a time, so that other requests are heard in between.
        shared.send(Event::Rehearsed);
        let Some(proposal) = propose(drivers, lane, command, &is_called_off) else {
            return Rehearsal::impossible("the driver did not answer");
        };
        catch_unwind(AssertUnwindSafe(|| rehearser.rehearse(&proposal, &is_called_off)))
            .unwrap_or_else(|_| Rehearsal::impossible("the twin broke down"))
    }
}

fn propose(
    drivers: &Drivers,
    lane: usize,
    command: &Command,
    is_called_off: &dyn Fn() -> bool,
) -> Option<Proposal> {
    let driver = drivers.of(lane);
    let (answer, answers) = mpsc::channel();
    drivers.order(lane, |robot| Order::Propose { robot, command: command.clone(), answer });
    let deadline = Instant::now() + 2 * driver.clock.patience;
    let mut proposal = loop {
        match answers.recv_timeout(GLANCE_PERIOD) {
            Ok(proposal) => break proposal,
            Err(RecvTimeoutError::Timeout) if !is_called_off() && Instant::now() < deadline => {}
            Err(_) => return None,
        }
    };
    // Real robots share a room, but a simulated one is in a world of its own.
    let is_real = |driver: &DriverLink| !driver.is_simulated;
    let others = drivers
        .links()
        .iter()
        .filter(|other| other.lanes != driver.lanes && is_real(other) && is_real(driver));
    others.for_each(|other| proposal.scene.absorb(other.scene.clone()));
    Some(proposal)
}

impl Coordinator {
    /// An attached agent writes down what fails under its eyes, and so does a session.
    pub(super) fn learn(&mut self, lane: usize, action: Action, reason: String) {
        if self.files.is_none()
            || self.lockstep.has_agent()
            || self.actions.session_of(lane, &action.id).is_some()
        {
            return;
        }
        let lesson = Lesson {
            task: action.id,
            source: Source::Watchdog,
            subject: action.action_type,
            parameters: action.parameters,
            reasoning: format!("queued for {}", self.robots[lane]),
            reason,
        };
        match lessons::append(&self.rehearsing.lessons_file, &lesson) {
            Ok(()) => self.recorder.note(Fact::Entry { seconds: self.now().1, entry: Entry::Lesson }),
            Err(problem) => tracing::warn!(%problem),
        }
    }
}
