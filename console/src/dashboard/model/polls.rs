//! What is asked for only while it is on show: the figure, the telemetry and a step's evidence.

use std::time::{Duration, Instant};

use phy_workspaces::action::Status;
use phy_workspaces::control::{Request, Steer};

use super::{Mode, Model};
use crate::dashboard::Role;
use crate::dashboard::message::{ActionKey, Effect};
use crate::dashboard::pane::Pane;

const LEAST_PERIOD: Duration = Duration::from_millis(50);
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
    evidence: Option<(ActionKey, Status)>,
}

impl Model {
    pub(super) fn poll(&mut self) {
        let is_shown = |pane: Pane| !self.layout.viewports[pane as usize].area.is_empty();
        let (shows_figure, shows_task) =
            (is_shown(Pane::World) && self.layout.viewpoint.mode != Mode::Map, is_shown(Pane::Task));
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
