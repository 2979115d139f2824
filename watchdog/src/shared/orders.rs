//! What the coordinator and a runner say to each other.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use phy_hal::target::{ActionSpace, Briefing, Chunk, Description, Feedback, Promise, Sensed};
use phy_hal::{Observation, Picture, Proposal};
use phy_workspaces::action::{Canceller, Outcome};
use phy_workspaces::control::{Injection, Speed, Tending};
use phy_workspaces::goal::Goal;
use phy_workspaces::journal::Call;
use phy_workspaces::profile::Command;
use phy_workspaces::scene::Scene;
use phy_workspaces::trajectory::Frame;

use super::Outbox;

pub(crate) enum Order {
    Start {
        robot: usize,
        id: String,
        epoch: u64,
        command: Command,
    },
    Interrupt {
        robot: usize,
        id: String,
        cause: Canceller,
    },
    /// Gives a running jog a new lease, or ends the one that it has.
    Renew {
        robot: usize,
        id: String,
        goes_on: bool,
    },
    Inject {
        injection: Injection,
        outbox: Outbox,
    },
    Tend {
        robot: usize,
        tending: Tending,
        outbox: Outbox,
    },
    ReducedSpeed(bool),
    /// Asks what a twin needs to rehearse a command.
    Propose {
        robot: usize,
        command: Command,
        answer: Sender<Proposal>,
    },
    Target {
        robot: usize,
        call: TargetCall,
    },
    /// Holds time, if it can be held, and asks for a `Settlement`.
    Hold,
    /// Lets time go on, unless there has been a settlement after this one.
    Release {
        settlement: u64,
    },
    Speed(Speed),
    Audit {
        goals: Vec<Goal>,
        outbox: Outbox,
    },
    Truth(Outbox),
    Figure(Outbox),
    Frame {
        robot: usize,
        answer: Sender<Option<Picture>>,
    },
    /// The interlock has changed.
    Wake,
    Exit,
}

pub(crate) enum TargetCall {
    /// The epoch in which a session has the robot, or `None` once none has.
    Attend(Option<u64>),
    Open(Briefing, Promise<Description>),
    Sense(Promise<Sensed>),
    /// Whether a stream runs, which it does not if its driver has refused it.
    IsStreaming(Promise<bool>),
    Feed(Offer, Promise<Feedback>),
    /// An operator's row for the stream that runs, or with none the end of the takeover.
    Intervene(Option<Vec<f64>>, Promise<()>),
    /// The same with the row that keeps the arm where it is, which is the answer.
    Seize(Promise<Vec<f64>>),
    Finish,
    Close(Promise<()>),
}

/// A chunk, and what the gate must know of it.
pub(crate) struct Offer {
    /// The id of its stream.
    pub stream: String,
    pub chunk: Chunk,
    /// The contract's limits, which hold beside the driver's own.
    pub contract: Option<Arc<ActionSpace>>,
    /// When the observation that it was decided from was made.
    pub observed: (u64, Instant),
    pub max_age_s: f64,
}

pub(crate) enum Report {
    Started {
        lane: usize,
        id: String,
        tick: u64,
        before: Sighting,
    },
    Settled(Settlement),
    Scene(Scene),
    Frames(Vec<Frame>),
    Injected(Injection),
    Tended {
        lane: usize,
        tending: Tending,
    },
    /// The driver has panicked or hangs, so nobody knows how its commands ended.
    Lost(String),
}

/// The world at a tick in which commands ended. Time is held from then on, if it can be.
pub(crate) struct Settlement {
    pub number: u64,
    pub tick: u64,
    pub endings: Vec<Ending>,
    pub scene: Scene,
    /// With the frames that have not been reported yet.
    pub snapshot: Option<(Snapshot, Vec<Frame>)>,
}

/// The driver's own state, and the calls that led to it since the last snapshot.
pub(crate) struct Snapshot {
    pub state: String,
    pub calls: Vec<(u64, Call)>,
}

pub(crate) struct Ending {
    pub lane: usize,
    pub id: String,
    pub outcome: Outcome,
    /// `None` if it never started.
    pub after: Option<Sighting>,
}

pub(crate) struct Sighting {
    /// The objects that the command may change.
    pub disturbed: Vec<String>,
    pub observation: Observation,
}
