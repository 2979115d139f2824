//! What the dashboard knows. It does no input or output.

mod cameras;
pub(super) mod captions;
mod commands;
mod controls;
mod details;
mod editing;
mod field;
mod files;
mod form;
mod framing;
mod hardware;
mod input;
mod jog;
mod layout;
mod leading;
mod link;
mod narration;
mod polls;
mod questions;
mod routing;
mod run_log;
mod run_record;
#[cfg(test)]
mod tests;
mod trails;
mod transcript;
mod typing;
mod update;
mod viewpoint;
mod viewport;

use std::time::Instant;

use phy_workspaces::Workspace;
use phy_workspaces::action::Action;
use phy_workspaces::control::{Rehearsal, Request, RobotStatus};
use phy_workspaces::geometry::Pose;

pub(super) use self::cameras::Camera;
pub(super) use self::field::Field;
pub(super) use self::files::File;
use self::files::Files;
pub(super) use self::form::Form;
use self::hardware::Hardware;
pub(super) use self::hardware::{Procedure, StopTest};
pub(super) use self::input::Dialog;
use self::input::Input;
pub(super) use self::jog::{Jogging, Part, PartKind, parts};
use self::layout::Layout;
use self::link::Link;
pub(super) use self::questions::Question;
use self::run_log::RunLog;
pub(super) use self::run_record::{Plan, Progress, RunRecord};
pub(super) use self::viewpoint::{Follow, Mode, Viewpoint};
pub(super) use self::viewport::Viewport;
use super::message::{Cursor, Effect};
use super::pane::Pane;
use super::{Opening, Role};

pub(super) struct Model {
    pub role: Role,
    pub is_practice: bool,
    pub workspace: Workspace,
    pub link: Link,
    pub files: Files,
    pub log: RunLog,
    pub layout: Layout,
    pub input: Input,
    pub hardware: Hardware,
    pub agent: Agent,
    /// Where a replay stands.
    pub cursor: Option<Cursor>,
    pub notice: Option<(String, Instant)>,
    pub effects: Vec<Effect>,
    /// Something has happened that the screen does not show yet.
    pub is_changed: bool,
    second_began: Instant,
    has_changed_this_second: bool,
}

#[derive(Default)]
pub(super) struct Agent {
    /// Why the one that this console hosts has ended.
    pub error: Option<String>,
    /// What a language model waits to be told.
    pub question: Option<String>,
}

impl Model {
    pub fn new(workspace: &Workspace, role: Role, opening: Opening) -> Self {
        Self {
            role,
            is_practice: opening.is_practice,
            workspace: workspace.clone(),
            link: Link::new(),
            files: Files::unread(workspace),
            log: RunLog::default(),
            layout: Layout::new(opening),
            input: Input::default(),
            hardware: Hardware::default(),
            agent: Agent::default(),
            cursor: None,
            notice: None,
            effects: Vec::new(),
            is_changed: true,
            second_began: Instant::now(),
            has_changed_this_second: false,
        }
    }

    pub fn name(&self) -> String {
        let folder = || self.workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.log.record.task.as_ref().map_or_else(folder, |task| task.id.clone())
    }

    /// The socket's poses are newer than the file's.
    pub fn pose_of(&self, id: &str) -> Option<Pose> {
        let live = self.link.robot(id).map(|RobotStatus { pose: [x, y, yaw], .. }| Pose::new(*x, *y, *yaw));
        live.or_else(|| Some(self.files.scene.value.robots.get(id)?.pose))
    }

    pub fn is_running(&self, progress: &Progress) -> bool {
        progress.id.is_some()
            && self.link.robot(&progress.step.robot).is_some_and(|robot| robot.running == progress.id)
    }

    /// The motion that the operator is asked about. It stays the same until it has been answered.
    pub fn ask(&self) -> Option<&(String, Action)> {
        let is_drawn = |(_, action): &&(String, Action)| {
            self.layout.drawn.ask.as_ref().is_some_and(|(_, id)| *id == action.id)
        };
        self.link.telemetry.asks.iter().find(is_drawn).or(self.link.telemetry.asks.first())
    }

    /// How the motion that the operator is asked about went in rehearsal.
    pub fn rehearsal(&self) -> Option<&Rehearsal> {
        let (asked, _) = self.ask()?;
        self.link
            .telemetry
            .rehearsals
            .iter()
            .find(|(robot, _)| robot == asked)
            .map(|(_, rehearsal)| rehearsal)
    }

    /// The queue whose file the action pane stands for: the chosen row's, or else that of the robot at work.
    pub fn chosen_queue(&self) -> usize {
        let chosen = self.layout.viewports[Pane::Actions as usize]
            .chosen
            .as_deref()
            .and_then(|key| key.split('\n').next());
        let place = self.files.queues.iter().position(|(robot, _)| Some(robot.as_str()) == chosen);
        place.unwrap_or(self.layout.viewpoint.active)
    }

    pub fn file(&self, pane: Pane) -> Option<&File> {
        match pane {
            Pane::Actions => self.files.queues.get(self.chosen_queue()).map(|(_, queue)| &queue.file),
            Pane::Environment => Some(&self.files.scene.file),
            Pane::Sessions => Some(&self.files.sessions.file),
            Pane::Lessons => Some(&self.files.lessons.file),
            Pane::Transcript | Pane::World | Pane::Task | Pane::Plots | Pane::Arm => None,
        }
    }

    fn notify(&mut self, text: impl Into<String>) {
        (self.notice, self.is_changed) = (Some((text.into(), Instant::now())), true);
    }

    fn send(&mut self, request: Request) {
        self.effects.push(Effect::Send(request));
    }

    fn open(&mut self, dialog: Dialog) {
        self.end_jog();
        (self.input.dialog, self.input.dialog_viewport) = (Some(dialog), Viewport::default());
    }
}
