//! What cannot wait for a file: the messages of the control socket, one JSON object to a line.

mod camera;
mod client;
mod for_agents;
mod halt;
pub mod latch;
mod leading;
mod registry;
mod status;
mod steer;
mod stop_files;
mod stop_words;

use serde::{Deserialize, Serialize};

pub use camera::{CameraFrame, CameraId};
pub use client::{Client, LinkError, read_message, write_message};
pub use halt::{Confirmation, Halt};
pub use leading::{Leading, LeadingPhase};
pub use phy_model::goal::Audit;
pub use phy_model::injection::Injection;
pub use phy_model::posture::{Gauge, Motor, PolicyStatus, Posture};
pub use phy_model::rehearsal::{Harm, Prospect, Rehearsal};
pub use phy_model::tending::{Taught, Teaching, Tending};
pub use registry::{Endpoint, running_workspaces};
pub use status::{Presence, RobotStatus, Speed, Status, Stop};
pub use steer::{Steer, Telemetry};
pub use stop_files::StopFiles;
pub use stop_words::means_stop;

use crate::action::Action;
use crate::figure::Figure;
use crate::goal::{Goal, Truth};
use crate::mesh::Mesh;
use crate::scene::Scene;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Latches the e-stop. Answered with the status, which says when the robots have confirmed it.
    Stop {
        source: String,
    },
    Status,
    /// A sign of life from the supervisor. Answered with the status.
    Beat,
    /// Makes this connection the supervisor.
    Supervise {
        supervision: Supervision,
    },
    /// Clears the latch and stays paused.
    Reset,
    Resume,
    Pause,
    Speed {
        speed: Speed,
    },
    /// Takes the robots from the agent and the files, until they are given back or the connection ends.
    TakeControl {
        name: String,
    },
    GiveBack,
    /// Queues an action without a file. While an operator has control, only theirs are taken.
    Submit {
        robot: String,
        action: Box<Action>,
    },
    Cancel {
        robot: String,
        id: String,
    },
    /// Joins lockstep as the agent. The answer is the first `Settled`.
    Attach,
    /// Lets time go on once these actions, each a robot and an id, have been read from the queues.
    Continue {
        tick: u64,
        ids: Vec<(String, String)>,
    },
    Detach,
    /// Asks a simulator how goals really stand, for the final report. An attached agent is refused.
    Audit {
        goals: Vec<Goal>,
    },
    /// The same for its scenario's own goals. Nothing is written down, so it can be asked at every step.
    Truth,
    /// Asks a simulator how its world looks. An attached agent is refused.
    Figure,
    /// Halts the robots and ends the watchdog.
    Shutdown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Refused {
        reason: String,
    },
    Status(Box<Status>),
    Settled(Settled),
    Audit(Audit),
    /// Empty from a driver that cannot know.
    Truth {
        goals: Vec<Truth>,
    },
    /// `None` from a driver that cannot know.
    Figure {
        figure: Option<Figure>,
        /// Some of those that it names, which this connection has not been sent before.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        meshes: Vec<Mesh>,
    },
    Telemetry(Box<Telemetry>),
    Scene(Box<Scene>),
    Camera(Box<CameraFrame>),
    /// `None` if its driver takes pictures only around actions, or none at all.
    Frame {
        png_base64: Option<String>,
    },
}

/// An action has ended, the files and the journal say so, and simulated time waits for the agent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settled {
    pub tick: u64,
    /// Every stop, change of control and restart raises it, and voids what was decided before.
    pub epoch: u64,
}

/// What counts as the supervisor's sign of life, and what its loss brings about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Supervision {
    /// Beats; without them the stop latches. For a dashboard on real robots.
    BeatOrStop,
    /// Beats; without them all pauses, since laptops sleep. For a dashboard on a simulator.
    BeatOrPause,
    /// An open socket. For a headless run.
    OpenSocket,
}

/// Something from outside that changed what the robots do, as the journal keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "input", rename_all = "snake_case")]
pub enum Input {
    Start,
    Stop { source: String },
    Reset,
    Resume,
    Pause { reason: String },
    TakeControl { name: String },
    GiveBack,
    Shutdown,
}
