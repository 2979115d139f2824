//! The override: taking control, and turning held keys into jogs.

use std::time::{Duration, Instant};

use phy_workspaces::control::{Request, Steer};
use phy_workspaces::profile::Profile;
use phy_workspaces::profile::jog::{self, Jog};
use phy_workspaces::text::{excerpt, suggestion};

use super::Model;
use super::link::console_name;
use crate::dashboard::keys::Push;
use crate::dashboard::message::Effect;
use crate::dashboard::pane::turn;

/// A key that has waited longer than this is dropped, so that a backlog moves nothing.
const KEY_TIMEOUT: Duration = Duration::from_millis(100);
/// How long the watchdog may take to grant control.
const GRANT_TIMEOUT: Duration = Duration::from_secs(1);

pub(in crate::dashboard) struct Jogging {
    pub robot: usize,
    pub part: usize,
    pub joint: usize,
    began: Instant,
    pushed: Option<Push>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum PartKind {
    Base,
    Tool,
    Joints,
    Gripper,
}

/// The axes that one set of keys moves.
pub(in crate::dashboard) struct Part<'a> {
    pub kind: PartKind,
    /// `base`, or the name of an arm.
    pub owner: &'a str,
    pub axes: Vec<&'a str>,
}

pub(in crate::dashboard) fn parts(profile: &Profile) -> Vec<Part<'_>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    for axis in jog::axes(profile) {
        let (owner, name) = axis.split_once('.').unwrap_or(("", axis));
        let kind = match (owner, name) {
            ("base", _) => PartKind::Base,
            (_, "forward" | "left" | "up") => PartKind::Tool,
            (_, "gripper") => PartKind::Gripper,
            _ => PartKind::Joints,
        };
        match parts.iter_mut().find(|part| part.kind == kind && part.owner == owner) {
            Some(part) => part.axes.push(axis),
            None => parts.push(Part { kind, owner, axes: vec![axis] }),
        }
    }
    parts
}

impl Part<'_> {
    fn jog(&self, push: Push, joint: usize) -> Option<Jog> {
        let named = |name: &str| self.axes.iter().find(|axis| axis.rsplit('.').next() == Some(name));
        let axis = match (self.kind, push) {
            (PartKind::Base | PartKind::Tool, Push::Up | Push::Down) => named("forward"),
            (PartKind::Base, Push::Left | Push::Right) => named("turn"),
            (PartKind::Base, Push::Rise | Push::Sink) | (PartKind::Tool, Push::Left | Push::Right) => {
                named("left")
            }
            (PartKind::Tool, Push::Rise | Push::Sink) => named("up"),
            (PartKind::Joints, Push::Left | Push::Right) => self.axes.get(joint),
            (PartKind::Gripper, Push::Left | Push::Right) => self.axes.first(),
            (PartKind::Joints | PartKind::Gripper, _) => None,
        };
        Some(Jog {
            axis: (*axis?).to_owned(),
            is_positive: matches!(push, Push::Up | Push::Left | Push::Rise),
        })
    }
}

impl Model {
    pub(super) fn toggle_override(&mut self) {
        if self.link.has_control() || self.input.is_jogging() {
            self.end_jog();
            return self.start_work(Request::GiveBack, &[]);
        }
        self.begin_jog(self.layout.viewpoint.active);
    }

    pub(super) fn begin_jog_of(&mut self, id: &str) {
        match self.files.queues.iter().position(|(robot, _)| robot == id) {
            Some(robot) => self.begin_jog(robot),
            None => {
                let advice = suggestion(id, self.files.queues.iter().map(|(robot, _)| robot.as_str()));
                self.notify(format!("there is no robot `{}`; {advice}", excerpt(id)));
            }
        }
    }

    pub(super) fn begin_jog(&mut self, robot: usize) {
        if robot >= self.files.queues.len() {
            return;
        }
        if !self.link.has_control() && !self.input.is_jogging() {
            self.send(Request::TakeControl { name: console_name() });
        }
        self.end_jog();
        if self.link.is_latched() {
            return self.notify("the e-stop is latched; reset it before jogging");
        }
        self.input.jogging = Some(Jogging { robot, part: 0, joint: 0, began: Instant::now(), pushed: None });
        self.layout.viewpoint.active = robot;
    }

    pub(super) fn end_jog(&mut self) {
        self.let_go();
        self.input.jogging = None;
    }

    /// Ends the jog once it is no longer safe, or no longer ours.
    pub(super) fn review_jog(&mut self) {
        let Some(jogging) = &self.input.jogging else { return };
        let is_refused = !self.link.has_control() && jogging.began.elapsed() > GRANT_TIMEOUT;
        if is_refused || self.link.silent_s > 0 || self.link.is_latched() {
            self.end_jog();
            self.is_changed = true;
        }
    }

    pub(super) fn let_go(&mut self) {
        let Some(jogging) = &mut self.input.jogging else { return };
        if jogging.pushed.take().is_some() {
            self.effects
                .push(Effect::Steer(Steer::EndJog { robot: self.files.queues[jogging.robot].0.clone() }));
        }
    }

    pub(super) fn release(&mut self, push: Push) {
        if self.input.jogging.as_ref().is_some_and(|jogging| jogging.pushed == Some(push)) {
            self.let_go();
        }
    }

    pub(super) fn next_part(&mut self, by: isize) {
        self.let_go();
        let Some(jogging) = &mut self.input.jogging else { return };
        let count = self
            .files
            .profiles
            .get(&self.files.queues[jogging.robot].0)
            .map_or(0, |profile| parts(profile).len());
        (jogging.part, jogging.joint) = (turn(jogging.part, by, count), 0);
    }

    pub(super) fn push(&mut self, push: Push, pressed: Instant) {
        let Some(jogging) = &mut self.input.jogging else { return };
        let robot = self.files.queues[jogging.robot].0.clone();
        let Some(part) =
            self.files.profiles.get(&robot).and_then(|profile| parts(profile).into_iter().nth(jogging.part))
        else {
            return self.notify(format!("the driver of {robot} offers no jog"));
        };
        match (part.jog(push, jogging.joint), push) {
            (Some(jog), _) if pressed.elapsed() < KEY_TIMEOUT => {
                jogging.pushed = Some(push);
                self.effects.push(Effect::Steer(Steer::Jog { robot, jog }));
            }
            (None, Push::Up | Push::Down) => {
                jogging.joint = turn(jogging.joint, if push == Push::Up { -1 } else { 1 }, part.axes.len());
                self.let_go();
            }
            _ => {}
        }
    }
}
