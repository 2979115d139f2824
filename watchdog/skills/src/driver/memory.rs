//! What a driver has learned, as it is stored with each result.

use phy_hal::DriverFault;
use phy_model::scene::RobotView;
use phy_perception::{Track, Tracker};
use serde::{Deserialize, Serialize};

use super::{BodyDriver, connection};
use crate::Platform;

/// Format 1 was each body's own.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub tracker: Tracker,
    /// Of each robot. Only its navigation and its connection are taken up again.
    pub robots: Vec<RobotView>,
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    format: u32,
    tick: u64,
    memory: Memory,
    /// What the robot file said when the beliefs were formed.
    declared: Vec<Track>,
}

/// Reads a snapshot of an earlier format, given the id of the robot.
pub type Migration = fn(&str, &str) -> Option<Snapshot>;

impl Snapshot {
    pub fn new(tick: u64, memory: Memory, declared: Vec<Track>) -> Self {
        Self { format: FORMAT, tick, memory, declared }
    }
}

impl<B: Platform> BodyDriver<B> {
    #[must_use]
    pub fn migrating(self, migration: Migration) -> Self {
        Self { migration: Some(migration), ..self }
    }

    pub fn memory(&self) -> Memory {
        let view = |robot: usize| RobotView {
            connection: connection(self.slots[robot].is_disconnected),
            ..self.view(robot)
        };
        Memory { tracker: self.tracker.clone(), robots: (0..self.robots.len()).map(view).collect() }
    }

    /// Takes up a memory, with no command running. The body must be as it is to go on.
    pub fn recall(&mut self, memory: Memory) {
        self.call_off_jobs();
        self.tracker = memory.tracker;
        for (slot, view) in self.slots.iter_mut().zip(memory.robots) {
            (slot.navigation, slot.is_disconnected) = (view.navigation, view.connection == connection(true));
        }
        for robot in 0..self.slots.len() {
            (self.slots[robot].work, self.slots[robot].sight) = Default::default();
            self.end_navigation(robot, "stopped", None);
            // Whatever it held then may have been taken from it since.
            if let Some(id) = self.context(robot).0.feel() {
                self.slots[robot].witness.set_down = None;
                self.tracker.lose(&id);
            }
            self.show(robot);
        }
    }

    pub(super) fn take_snapshot(&self) -> Snapshot {
        Snapshot::new(self.body.now(), self.memory(), self.declared.clone())
    }

    pub(super) fn restore_snapshot(&mut self, text: &str) -> Result<(), DriverFault> {
        let current =
            serde_json::from_str::<Snapshot>(text).ok().filter(|snapshot| snapshot.format == FORMAT);
        let snapshot = current.or_else(|| self.migration?(text, self.robots.first()?.id()));
        let Snapshot { tick, memory, declared, .. } = snapshot.ok_or_else(|| {
            DriverFault(
                "what the arm was taught is in a format that this phy-console does not read".to_owned(),
            )
        })?;
        self.body.resume_at(tick);
        self.recall(Memory {
            tracker: Tracker::resumed(&memory.tracker, &declared, &self.declared),
            ..memory
        });
        Ok(())
    }
}
