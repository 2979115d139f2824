//! What only an operator may ask of a watchdog, and what a console needs to show it.

use serde::{Deserialize, Serialize};

use super::{CameraId, Injection, Leading, Posture, Rehearsal};
use crate::action::Action;
use crate::profile::jog::Jog;

/// These share the socket with `Request`. An attached agent is refused all but `Telemetry`, `Watch` and switching
/// the torque off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Steer {
    Telemetry,
    /// Starts a jog, or renews the one that runs. It is never queued, and needs control.
    Jog {
        robot: String,
        jog: Jog,
    },
    EndJog {
        robot: String,
    },
    /// Has a robot follow the leader arm until `EndLead`: in the place of the policy that runs, or else as a new session.
    /// Words become the task of this session and later ones; empty ones leave them with none.
    Lead {
        robot: String,
        instruction: Option<String>,
    },
    EndLead,
    /// Swaps a waiting action with the one before or after it.
    Reorder {
        robot: String,
        id: String,
        is_sooner: bool,
    },
    /// Whether each motion waits for an operator's answer.
    Approval {
        is_needed: bool,
    },
    Approve {
        robot: String,
        id: String,
    },
    Reject {
        robot: String,
        id: String,
    },
    /// Approves another action in the place of the one that was asked about.
    Replace {
        robot: String,
        id: String,
        action: Box<Action>,
    },
    Inject {
        injection: Injection,
    },
    Tend {
        robot: String,
        tending: super::Tending,
    },
    /// For real robots, from their next action on.
    ReducedSpeed {
        is_on: bool,
    },
    /// From now on, a motion that does harm in rehearsal is refused.
    Rehearse,
    /// Asks what would keep the arms from being parked now. Nothing moves, and the telemetry has the answer.
    RehearseParking {
        id: String,
    },
    /// Queues an action that is cancelled after `within_ms`, or when this connection ends. It is answered once the
    /// journal has the action.
    Tether {
        robot: String,
        action: Box<Action>,
        within_ms: u64,
        source: String,
    },
    /// Asks for the believed scene, which ENVIRONMENT.md shows a moment later.
    Scene,
    /// Asks what a robot's camera sees now. It is no evidence, and is not kept.
    Frame {
        robot: String,
    },
    /// Asks for the newest frame of one of the telemetry's cameras, without waiting for the next.
    Watch {
        camera: CameraId,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Telemetry {
    /// In the order of the status's robots.
    pub postures: Vec<Posture>,
    pub needs_approval: bool,
    /// The motions that wait for an answer, each with its robot.
    pub asks: Vec<(String, Action)>,
    /// How those motions went in rehearsal, by robot.
    pub rehearsals: Vec<(String, Rehearsal)>,
    /// A motion that does harm in rehearsal is refused.
    pub refuses_harm: bool,
    /// The connection that asked has control.
    pub has_control: bool,
    pub is_speed_reduced: bool,
    /// The robots that move only for an operator until they have passed their stop test.
    pub untested: Vec<String>,
    /// No robot is real, though time may run on the wall clock.
    pub is_simulated: bool,
    /// Of the robots that declare how long a stop can take, the slowest, with its seconds if there is a bound.
    pub slowest_stop: Option<(String, Option<f64>)>,
    /// The robot files of a watchdog that has stayed only to guard its arms' heat, in the order of `postures`.
    pub guarded_files: Vec<String>,
    /// The id of the last `RehearseParking`, and each arm that could not be parked then, with the reason.
    pub parking: Option<(String, Vec<(String, String)>)>,
    pub leader: Option<Leading>,
    pub cameras: Vec<CameraId>,
}
