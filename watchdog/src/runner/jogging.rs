//! A jog lasts only as long as its lease, so it ends whatever becomes of the key, the console or the coordinator.

use phy_workspaces::action::Outcome;
use phy_workspaces::profile::jog::{self, Jog};

use super::Runner;

impl Runner {
    pub(super) fn new_lease(&self) -> u64 {
        self.driver.now() + self.time.clock.ticks(jog::LEASE_S)
    }

    pub(super) fn renew_jog(&mut self, robot: usize, id: &str, goes_on: bool) {
        let until = if goes_on { self.new_lease() } else { 0 };
        let running = self.robots[robot].running.iter_mut().filter(|running| running.id == id);
        running.flat_map(|running| &mut running.lease).for_each(|lease| *lease = until);
    }

    pub(super) fn end_lapsed_jogs(&mut self) {
        for robot in 0..self.robots.len() {
            let lapsed = self.robots[robot].running.as_ref().filter(|running| {
                running.braking.is_none() && running.lease.is_some_and(|lease| lease <= self.driver.now())
            });
            if let Some(running) = lapsed {
                let along = Jog::of(&running.command).map(|jog| format!(" {} {}", jog.axis, jog.direction()));
                self.brake(robot, Outcome::completed(format!("Jogged{}", along.unwrap_or_default())));
            }
        }
    }

    /// By a held key, or by a leader arm.
    pub(super) fn is_steered(&self) -> bool {
        self.running().any(|running| running.lease.is_some() || running.is_led)
    }
}
