//! Actions from other programs. Each ends at its deadline, or when the connection that brought it does.

use std::time::{Duration, Instant};

use phy_workspaces::action::{Action, Canceller};

use super::Coordinator;
use crate::doors::Outbox;

const LONGEST: Duration = Duration::from_secs(86_400);

#[derive(Default)]
pub(super) struct Tethers {
    open: Vec<Tether>,
    /// The callers whose actions the journal does not have yet.
    unanswered: Vec<Outbox>,
}

struct Tether {
    connection: u64,
    lane: usize,
    id: String,
    deadline: Instant,
}

impl Tethers {
    pub fn next_deadline(&self) -> Option<Instant> {
        self.open.iter().map(|tether| tether.deadline).min()
    }

    pub fn note_end(&mut self, lane: usize, id: &str) {
        self.open.retain(|tether| tether.lane != lane || tether.id != id);
    }

    pub fn note_commit(&mut self, committed: Result<(), String>) {
        self.unanswered.drain(..).for_each(|outbox| outbox.answer(committed.clone()));
    }
}

impl Coordinator {
    pub(super) fn tether(
        &mut self,
        (connection, outbox): (u64, &Outbox),
        robot: &str,
        mut action: Action,
        (sent, within): (Instant, Duration),
    ) -> Result<(), String> {
        let (lane, id) = (self.lane_of(robot)?, action.id.clone());
        // So that the next watchdog, which knows of no tether, refuses it.
        action.terms.epoch.get_or_insert(self.shared.interlock.glance().0);
        self.submit(connection, robot, action)?;
        self.tethers.open.push(Tether { connection, lane, id, deadline: sent + within.min(LONGEST) });
        self.tethers.unanswered.push(outbox.clone());
        Ok(())
    }

    pub(super) fn cut_late_tethers(&mut self) {
        let now = Instant::now();
        self.cut_tethers(&Canceller::Deadline, |tether| tether.deadline <= now);
    }

    pub(super) fn cut_tethers_of(&mut self, connection: u64) {
        self.cut_tethers(&"its caller going away".into(), |tether| tether.connection == connection);
    }

    fn cut_tethers(&mut self, cause: &Canceller, is_over: impl Fn(&Tether) -> bool) {
        for Tether { lane, id, .. } in self.tethers.open.extract_if(.., |tether| is_over(tether)) {
            self.gate.cancel(lane, &id, cause.clone());
        }
    }
}
