//! How a watchdog is set up.

use std::sync::Arc;
use std::time::Duration;

use phy_hal::Rehearser;
use phy_workspaces::control::Speed;

use crate::leader::Leader;
use crate::recorder::Recording;
use crate::sessions::Supervising;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    pub ingress: Ingress,
    /// For a clock that can be held.
    pub speed: Speed,
    /// Holds time at the start until an agent attaches.
    pub await_agent: bool,
    /// How often the queues are looked at, for file systems whose events do not arrive.
    pub poll_period: Duration,
    /// Each motion waits for an operator to approve it.
    pub needs_approval: bool,
    /// Tries each motion that an operator is asked about, and with `refuses_harm` each that is about to start.
    pub rehearser: Option<Arc<dyn Rehearser>>,
    /// A motion that does harm in rehearsal is refused.
    pub refuses_harm: bool,
    /// Keeps the motion in the journal, for `replay` and `export`: a simulator's, or that of real robots with a model.
    pub records_motion: bool,
    /// Of which actions each step is kept, with its pictures.
    pub recording: Recording,
    /// Who watches over real robots. `None` for a simulator.
    pub attendance: Option<Attendance>,
    /// With `None`, SESSIONS.md is left to the agent.
    pub sessions: Option<Supervising>,
    /// An arm with which an operator teleoperates, or takes over from a policy.
    pub leader: Option<Arc<Leader>>,
    /// For an agent under test. The socket takes only what is for agents, and the simulator's state and motion
    /// reach the journal only as the watchdog ends.
    pub hides_truth: bool,
    /// Time that can be held passes only while an action runs, so that it does not matter when one comes.
    pub waits_for_work: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attendance {
    /// An operator. The run starts paused, at reduced speed and with approval on, and a robot moves freely only
    /// once it has passed its stop test.
    Supervised,
    /// Nobody. Speed is reduced until every robot has passed its stop test in this workspace.
    Unattended,
}

/// The ways by which requests come in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ingress {
    /// The Markdown files and the control socket.
    Open,
    /// The same with no file events, as on a file system that sends none.
    OpenPolling,
    /// Only `Watchdog::connect`: no file is watched and no picture is drawn.
    InProcess,
}

impl Settings {
    pub fn new(ingress: Ingress, speed: Speed) -> Self {
        Self {
            ingress,
            speed,
            await_agent: false,
            poll_period: Duration::from_millis(250),
            needs_approval: false,
            rehearser: None,
            refuses_harm: false,
            records_motion: false,
            recording: if ingress == Ingress::InProcess { Recording::Nothing } else { Recording::Streams },
            attendance: None,
            sessions: None,
            leader: None,
            hides_truth: false,
            waits_for_work: false,
        }
    }
}
