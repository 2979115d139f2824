//! What the threads of one watchdog share, and the messages that they send each other.

mod board;
mod events;
mod orders;
mod outbox;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock};

use phy_hal::Webcam;
use phy_hal::target::Terms;
use phy_workspaces::control::{CameraId, Status, Tending};
use phy_workspaces::profile::Profile;

pub(crate) use self::board::{Board, DriverHealth};
pub(crate) use self::events::{Event, SessionCall};
pub(crate) use self::orders::{Ending, Offer, Order, Report, Settlement, Sighting, Snapshot, TargetCall};
pub(crate) use self::outbox::Outbox;
use crate::leader::{Leader, Turn};
use crate::locked;
use crate::safety::{Heartbeat, Interlock, Keeper};

/// What all threads of one watchdog can reach.
pub(crate) struct Shared {
    pub interlock: Arc<Interlock>,
    pub keeper: Keeper,
    pub profiles: Vec<Profile>,
    pub terms: Vec<Terms>,
    pub webcams: Vec<(CameraId, Webcam)>,
    pub hides_truth: bool,
    pub waits_for_work: bool,
    pub leader: Option<Arc<Leader>>,
    pub board: Mutex<Board>,
    pub supervisor: Mutex<Option<Heartbeat>>,
    pub connections: AtomicU64,
    /// How often a latched stop has been reset.
    pub resets: AtomicU64,
    /// The source of the last stop that a client asked for, as opposed to a protective one.
    pub last_stop_request: Mutex<Option<String>>,
    pub events: Sender<Event>,
    /// Each driver's lanes, and the way to its thread.
    pub runners: OnceLock<Vec<(Range<usize>, Sender<Order>)>>,
}

impl Shared {
    pub fn send(&self, event: Event) {
        // Only a watchdog that has ended has nobody to hear it.
        let _ = self.events.send(event);
    }

    /// The driver's own thread answers.
    pub fn tend(&self, lane: usize, tending: Tending, outbox: &Outbox) {
        if !self.order(lane, |robot| Order::Tend { robot, tending, outbox: outbox.clone() }) {
            outbox.answer(Err("the driver has ended".into()));
        }
    }

    /// `order` is given the robot's index in its driver. `false` if that has ended.
    pub fn order(&self, lane: usize, order: impl FnOnce(usize) -> Order) -> bool {
        let runner = self.runners.get().into_iter().flatten().find(|(lanes, _)| lanes.contains(&lane));
        runner.is_some_and(|(lanes, orders)| orders.send(order(lane - lanes.start)).is_ok())
    }

    /// The turn at the leader arm, if this connection has it.
    pub fn turn_of(&self, connection: u64) -> Option<Arc<Turn>> {
        self.leader.as_ref()?.turn().filter(|turn| turn.connection == connection)
    }

    pub fn status(&self) -> Status {
        let board = locked(&self.board);
        let mut status = board.status(&self.interlock);
        status.problems.extend(self.interlock.state().loss);
        status
    }

    /// It has stayed only to guard its arms' heat.
    pub fn is_guarding(&self) -> bool {
        !locked(&self.board).telemetry.guarded_files.is_empty()
    }

    /// A guard that has lost its arm is about to end, and must not get in the way of whoever clears up its workspace.
    pub fn leaves_files_alone(&self) -> bool {
        let board = locked(&self.board);
        let is_hot = board.telemetry.postures.iter().any(|posture| posture.is_overheated);
        let has_fault = board.drivers.iter().any(|driver| driver.fault.is_some());
        !board.telemetry.guarded_files.is_empty() && has_fault && !is_hot
    }

    pub fn report_lost_driver(&self, index: usize, fault: String) {
        self.send(Event::Driver(index, Report::Lost(fault)));
    }
}
