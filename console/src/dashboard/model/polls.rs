//! What is asked for only while it is on show: the figure, the telemetry, a camera's frames and a step's evidence.

use std::time::{Duration, Instant};

use phy_workspaces::action::Status;
use phy_workspaces::control::{CameraId, Request, Steer};

use super::{Camera, Mode, Model};
use crate::dashboard::Role;
use crate::dashboard::message::{ActionKey, Effect};
use crate::dashboard::pane::Pane;

const LEAST_PERIOD: Duration = Duration::from_millis(30);
const CAMERA_PERIOD: Duration = Duration::from_millis(66);
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Poll {
    is_fresh: bool,
    asked: Option<Instant>,
    is_unanswered: bool,
    pub answers: u64,
}

impl Poll {
    pub fn outdate_if(&mut self, has_changed: bool) {
        self.is_fresh &= !has_changed;
    }

    /// Things may still be falling or settling, so it is asked for until it stays the same.
    pub fn note_answer(&mut self, has_changed: bool) {
        (self.is_unanswered, self.answers) = (false, self.answers + 1);
        self.outdate_if(has_changed);
    }

    fn take_wish(&mut self) -> bool {
        let wait = if self.is_unanswered { TIMEOUT } else { LEAST_PERIOD };
        let is_due = !self.is_fresh && self.asked.is_none_or(|asked| asked.elapsed() > wait);
        if is_due {
            *self = Self { is_fresh: true, asked: Some(Instant::now()), is_unanswered: true, ..*self };
        }
        is_due
    }
}

#[derive(Default)]
pub(super) struct Polls {
    pub figure: Poll,
    pub telemetry: Poll,
    watched: Option<Instant>,
    evidence: Option<(ActionKey, Status)>,
}

impl Model {
    fn is_shown(&self, pane: Pane) -> bool {
        !self.layout.viewports[pane as usize].area.is_empty()
    }

    /// In three dimensions, or through a camera.
    pub(super) fn shows_world(&self) -> bool {
        self.is_shown(Pane::World) && self.layout.viewpoint.mode != Mode::Map
    }

    fn watched(&self) -> Option<CameraId> {
        match self.camera().filter(|_| self.shows_world()) {
            Some(Camera::Real(camera)) => Some(camera.clone()),
            _ => None,
        }
    }

    /// How long it may be until the next poll, if no message comes.
    pub fn patience(&self) -> Duration {
        let is_due = self.shows_world() && !self.link.polls.figure.is_fresh && self.link.has_watchdog();
        if self.role != Role::Replay && (is_due || self.watched().is_some()) {
            LEAST_PERIOD / 3
        } else {
            Duration::MAX
        }
    }

    pub(super) fn poll(&mut self) {
        let (shows_figure, shows_task) = (self.shows_world(), self.is_shown(Pane::Task));
        if let Some(camera) = self.watched()
            && self.link.polls.watched.is_none_or(|asked| asked.elapsed() > CAMERA_PERIOD)
        {
            self.link.polls.watched = Some(Instant::now());
            self.effects.push(Effect::Watch(camera));
        }
        if self.role != Role::Replay && self.link.has_watchdog() {
            if shows_figure && self.link.polls.figure.take_wish() {
                self.effects.push(Effect::Send(Request::Figure));
            }
            if self.link.polls.telemetry.take_wish() {
                self.effects.push(Effect::Steer(Steer::Telemetry));
            }
        }
        let Some(shown) = self.log.record.shown().filter(|_| shows_task) else { return };
        let status = if self.is_running(shown) { Status::Running } else { shown.outcome.status };
        let wanted = shown.id.clone().map(|id| ((shown.step.robot.clone(), id), status));
        if wanted != self.link.polls.evidence {
            self.effects.extend(wanted.clone().map(|(action, _)| Effect::LoadEvidence(action)));
            self.link.polls.evidence = wanted;
        }
    }
}
