//! What the other threads tell the coordinator.

use std::sync::mpsc::Sender;
use std::time::Instant;

use phy_workspaces::Problem;
use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::control::{Request, Steer};
use phy_workspaces::runtime::perceived::Run;
use phy_workspaces::scene::Scene;

use super::{Outbox, Report};

pub(crate) enum Event {
    Request { sender: u64, request: Request, outbox: Outbox },
    Steer { sender: u64, steer: Steer, sent: Instant, outbox: Outbox },
    Session(usize, SessionCall),
    Gone(u64),
    Driver(usize, Report),
    FilesChanged,
    InterlockChanged,
    Rehearsed,
}

/// What a session asks of the gate.
pub(crate) enum SessionCall {
    /// Answered with whether the robot has nothing running.
    Reserve(Sender<bool>),
    Release,
    /// Answered with `running` once the driver has the action, and with its outcome once the journal has that.
    Submit(Action, Sender<Outcome>),
    Cancel {
        id: String,
        cause: String,
    },
    Scene(Sender<Scene>),
    /// ENVIRONMENT.md has one writer. Answered with the objects' refs.
    Perceived(Box<Run>, Sender<Result<Vec<String>, Problem>>),
}
