//! What the two ends tell each other, fifty times a second. Each message is a state, and never an event.

use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Parameters};
use phy_workspaces::control::Tending;
use phy_workspaces::evidence::Reading;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::fresh_id;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Wire;
use phy_hal::RobotState;

const FORMAT: u32 = 1;
pub(super) const PERIOD: Duration = Duration::from_millis(20);
/// Past this, each end takes the other for gone.
pub(super) const SILENCE: Duration = Duration::from_millis(500);

/// From the watchdog's driver to the node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Orders {
    /// It goes up with each start and each stop.
    pub number: u64,
    /// An action's type and its parameters. With none, the robot is to stand still.
    pub wanted: Option<(String, Parameters)>,
    /// The node's last stamp when `number` went up. Orders are repeated, so a fresh one may hold an old command.
    pub given: Option<Stamp>,
    pub is_speed_reduced: bool,
    pub tending: Option<(u64, Tending)>,
    pub wants_profile: bool,
}

/// From the node to the watchdog's driver.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Report {
    /// The number of the last orders that were acted on.
    pub obeyed: u64,
    pub state: RobotState,
    pub fault: Option<String>,
    pub done: Option<Done>,
    pub tended: Option<(u64, Result<(), String>)>,
    pub scene: Option<Scene>,
    pub profile: Option<Profile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Done {
    pub number: u64,
    pub outcome: Outcome,
    pub readings: Vec<Reading>,
}

/// A moment on the clock of one run of one end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stamp {
    run: String,
    micros: u64,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    stamp: Stamp,
    /// The last stamp that its sender had from us.
    echo: Option<Stamp>,
    body: T,
}

/// One end. It goes by the echo of its own clock, so the machines' clocks need not agree, and a message that was held
/// up, or a link that works only one way, counts as silence.
pub(super) struct End {
    wire: Wire,
    run: String,
    began: Instant,
    heard: Option<Stamp>,
    /// The other end's run that has answered, and when we sent what it answered.
    peer: Option<(String, Instant)>,
}

pub(super) enum Heard<T> {
    Nothing,
    /// From the same run of the other end as before, and in answer to something recent.
    Fresh(T),
    /// The same, but from a run that was not known.
    First(T),
    Closed,
}

impl End {
    pub fn new(wire: Wire) -> Self {
        Self { wire, run: fresh_id(), began: Instant::now(), heard: None, peer: None }
    }

    pub fn is_silent(&self) -> bool {
        self.peer.as_ref().is_none_or(|(_, answered)| answered.elapsed() > SILENCE)
    }

    pub fn last_heard(&self) -> Option<Stamp> {
        self.heard.clone()
    }

    /// When we made this stamp, if we did, and recently.
    pub fn recent(&self, stamp: Option<&Stamp>) -> Option<Instant> {
        let own = stamp.filter(|stamp| stamp.run == self.run)?;
        let made = self.began.checked_add(Duration::from_micros(own.micros))?;
        Some(made).filter(|made| *made <= Instant::now() && made.elapsed() <= SILENCE)
    }

    /// It only ever goes up.
    pub fn moment(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    pub fn send(&self, body: &impl Serialize) {
        let stamp = Stamp { run: self.run.clone(), micros: self.moment() };
        if let Ok(text) =
            serde_json::to_string(&Envelope { format: FORMAT, stamp, echo: self.heard.clone(), body })
        {
            let _ = self.wire.sent.try_send(text);
        }
    }

    /// What is stale, repeated or unreadable is passed over.
    pub fn receive<T: DeserializeOwned>(&mut self, until: Instant) -> Heard<T> {
        loop {
            let text = match self.wire.received.recv_timeout(until.saturating_duration_since(Instant::now()))
            {
                Ok(text) => text,
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => return Heard::Nothing,
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => return Heard::Closed,
            };
            let Ok(Envelope { format: FORMAT, stamp, echo, body }) = serde_json::from_str(&text) else {
                continue;
            };
            if self.heard.as_ref().is_some_and(|last| last.run == stamp.run && last.micros >= stamp.micros) {
                continue;
            }
            self.heard = Some(stamp.clone());
            if let Some(asked) = self.recent(echo.as_ref()) {
                let is_known =
                    self.peer.replace((stamp.run.clone(), asked)).is_some_and(|(run, _)| run == stamp.run);
                return if is_known { Heard::Fresh(body) } else { Heard::First(body) };
            }
        }
    }
}
