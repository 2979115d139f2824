//! What the watchdog has last said, and how long ago.

use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_workspaces::control::{Posture, Presence, RobotStatus, Status, Telemetry};
use phy_workspaces::figure::Figure;

use super::polls::Polls;
use crate::dashboard::message::LiveFrame;

pub(in crate::dashboard) struct Link {
    /// `None` until it is known whether there is a watchdog.
    pub status: Option<Status>,
    /// The driver's clock.
    pub seconds: f64,
    pub telemetry: Telemetry,
    /// How the world looks, where a driver has said.
    pub figure: Option<Arc<Figure>>,
    /// Of the real camera that is watched, or was last.
    pub frame: Option<LiveFrame>,
    /// A stop has been sent that no status shows yet.
    pub is_stop_unanswered: bool,
    /// Whole seconds since the watchdog last answered.
    pub silent_s: u64,
    /// As it is shown, which changes once a second.
    pub round_trip: Option<Duration>,
    pub(super) last_round_trip: Option<Duration>,
    pub(super) heard: Instant,
    pub(super) polls: Polls,
}

pub(super) fn console_name() -> String {
    format!("console {}", std::process::id())
}

impl Link {
    pub(super) fn new() -> Self {
        Self {
            status: None,
            seconds: 0.0,
            telemetry: Telemetry::default(),
            figure: None,
            frame: None,
            is_stop_unanswered: false,
            silent_s: 0,
            round_trip: None,
            last_round_trip: None,
            heard: Instant::now(),
            polls: Polls::default(),
        }
    }

    pub fn is_latched(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.estop)
    }

    pub fn has_watchdog(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.watchdog == Presence::Running)
    }

    pub fn is_simulated(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.speed.is_some())
    }

    pub fn knows_truth(&self) -> bool {
        self.figure.as_ref().is_some_and(|figure| !figure.is_belief)
    }

    pub fn is_paused(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.paused)
    }

    pub fn robots(&self) -> &[RobotStatus] {
        self.status.as_ref().map_or(&[], |status| &status.robots)
    }

    pub fn robot(&self, id: &str) -> Option<&RobotStatus> {
        self.robots().iter().find(|robot| robot.id == id)
    }

    pub fn posture(&self, id: &str) -> Option<&Posture> {
        self.telemetry.postures.get(self.robots().iter().position(|robot| robot.id == id)?)
    }

    pub fn has_control(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.control == Some(console_name()))
    }

    /// A robot, and what its driver wants a yes or a no to.
    pub fn robots_question(&self) -> Option<(String, String)> {
        let mut robots = self.robots().iter().zip(&self.telemetry.postures);
        robots.find_map(|(robot, posture)| Some((robot.id.clone(), posture.question.clone()?)))
    }
}
