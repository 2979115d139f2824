//! What the dashboard knows. It does no input or output.

mod commands;
mod controls;
mod editing;
mod field;
mod files;
mod form;
mod hardware;
mod hearing;
mod jog;
mod narration;
mod pane;
mod polls;
mod questions;
mod routing;
mod story;
#[cfg(test)]
mod tests;
mod trails;
mod transcript;
mod typing;
mod viewpoint;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_workspaces::Workspace;
use phy_workspaces::action::Action;
use phy_workspaces::control::{Posture, Presence, Rehearsal, Request, RobotStatus, Status, Telemetry};
use phy_workspaces::figure::Figure;
use phy_workspaces::files::lessons::Note;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions;
use phy_workspaces::geometry::Pose;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

pub(super) use self::field::{Field, Purpose};
pub(super) use self::files::{File, Loaded};
pub(super) use self::form::Form;
pub(super) use self::hardware::{Errand, StopTest};
pub(super) use self::jog::{Jogging, Part, PartKind, Push, parts};
pub(crate) use self::narration::Language;
use self::narration::Narration;
pub(super) use self::pane::{Pane, Viewport};
use self::polls::Polls;
pub(super) use self::questions::Question;
pub(super) use self::story::{Plan, Progress, Story};
use self::trails::Trails;
use self::transcript::Transcript;
pub(super) use self::viewpoint::{Follow, Mode, Viewpoint};
use super::content::Filter;
use super::message::{Cursor, Effect, Witness};
use super::view::Drawn;
use super::{Opening, Role};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Dialog {
    Help,
    Confirm(Question),
    Form,
    /// All that is known of one row.
    Record {
        path: String,
        text: String,
    },
}

pub(super) struct Model {
    pub role: Role,
    pub workspace: Workspace,
    /// Something has happened that the screen does not show yet.
    pub is_changed: bool,
    pub effects: Vec<Effect>,
    /// How many input events have been taken in.
    pub inputs: u64,

    /// `None` until the link has said whether there is a watchdog.
    pub status: Option<Status>,
    /// The driver's clock.
    pub seconds: f64,
    /// Whole seconds since the watchdog last answered.
    pub silent_s: u64,
    pub round_trip: Option<Duration>,
    /// A stop has been sent that no status shows yet.
    pub is_stop_unanswered: bool,
    pub telemetry: Telemetry,
    /// How the world really looks, where a simulator has said.
    pub figure: Option<Arc<Figure>>,
    pub cursor: Option<Cursor>,
    pub agent_error: Option<String>,
    /// What a language model waits to be told.
    pub question: Option<String>,
    pub notice: Option<(String, Instant)>,

    pub scene: Loaded<Scene>,
    pub queues: Vec<(String, Loaded<Vec<Entry>>)>,
    pub lessons: Loaded<Vec<Note>>,
    pub sessions: Loaded<Vec<sessions::Entry>>,
    pub profiles: BTreeMap<String, Profile>,
    pub transcript: Transcript,
    pub story: Story,
    pub witness: Option<Box<Witness>>,
    pub trails: Trails,
    pub narration: Narration,

    pub focus: Pane,
    /// What a narrow screen shows beside the transcript.
    pub side: Pane,
    pub is_zoomed: bool,
    pub is_presenting: bool,
    pub language: Language,
    pub captures_mouse: bool,
    pub is_ascii: bool,
    pub viewports: [Viewport; Pane::ALL.len()],
    pub viewpoint: Viewpoint,
    pub drawn: Drawn,

    pub dialog: Option<Dialog>,
    pub dialog_viewport: Viewport,
    /// Kept when its dialog closes, so that a stop loses no draft.
    pub form: Option<Form>,
    pub jogging: Option<Jogging>,
    pub hardware: hardware::Hardware,
    pub typing: Option<Purpose>,
    pub fields: [Field; Purpose::COUNT],
    /// The pane that the search is for.
    pub searched: Pane,

    /// The file to edit once the robots have paused, and since when that is awaited.
    awaited_edit: Option<(PathBuf, Instant)>,
    polls: Polls,
    last_round_trip: Option<Duration>,
    heard: Instant,
    last_second: Instant,
    has_changed_this_second: bool,
}

impl Model {
    pub fn new(workspace: &Workspace, role: Role, opening: Opening) -> Self {
        let mut model = Self {
            role,
            workspace: workspace.clone(),
            is_changed: true,
            effects: Vec::new(),
            inputs: 0,
            status: None,
            seconds: 0.0,
            silent_s: 0,
            round_trip: None,
            is_stop_unanswered: false,
            telemetry: Telemetry::default(),
            figure: None,
            cursor: None,
            agent_error: None,
            question: None,
            notice: None,
            scene: Loaded::default(),
            queues: workspace.robots().iter().map(|robot| (robot.id.clone(), Loaded::default())).collect(),
            lessons: Loaded::default(),
            sessions: Loaded::default(),
            profiles: BTreeMap::new(),
            transcript: Transcript::default(),
            story: Story::default(),
            witness: None,
            trails: Trails::default(),
            narration: Narration::default(),
            focus: Pane::Transcript,
            side: Pane::World,
            is_zoomed: false,
            is_presenting: false,
            language: opening.language,
            captures_mouse: true,
            is_ascii: false,
            viewports: Default::default(),
            viewpoint: Viewpoint::default(),
            drawn: Drawn::default(),
            dialog: None,
            dialog_viewport: Viewport::default(),
            form: None,
            jogging: None,
            hardware: Default::default(),
            typing: None,
            fields: Default::default(),
            searched: Pane::Transcript,
            awaited_edit: None,
            polls: Polls::default(),
            last_round_trip: None,
            heard: Instant::now(),
            last_second: Instant::now(),
            has_changed_this_second: false,
        };
        if opening.is_presenting {
            model.toggle_presentation();
        }
        model
    }

    pub fn name(&self) -> String {
        let folder = || self.workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.story.task.as_ref().map_or_else(folder, |task| task.id.clone())
    }

    pub fn has_watchdog(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.watchdog == Presence::Running)
    }

    pub fn is_simulated(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.speed.is_some())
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

    /// The socket's poses are newer than the file's.
    pub fn pose_of(&self, id: &str) -> Option<Pose> {
        let live = self.robot(id).map(|RobotStatus { pose: [x, y, yaw], .. }| Pose::new(*x, *y, *yaw));
        live.or_else(|| Some(self.scene.value.robots.get(id)?.pose))
    }

    pub fn posture(&self, id: &str) -> Option<&Posture> {
        self.telemetry.postures.get(self.robots().iter().position(|robot| robot.id == id)?)
    }

    pub fn is_running(&self, progress: &Progress) -> bool {
        progress.id.is_some()
            && self.robot(&progress.step.robot).is_some_and(|robot| robot.running == progress.id)
    }

    /// The motion that the operator is asked about. It stays the same until it has been answered.
    pub fn ask(&self) -> Option<&(String, Action)> {
        let is_drawn =
            |(_, action): &&(String, Action)| self.drawn.ask.as_ref().is_some_and(|(_, id)| *id == action.id);
        self.telemetry.asks.iter().find(is_drawn).or(self.telemetry.asks.first())
    }

    /// How the motion that the operator is asked about went in rehearsal.
    pub fn rehearsal(&self) -> Option<&Rehearsal> {
        let (asked, _) = self.ask()?;
        self.telemetry.rehearsals.iter().find(|(robot, _)| robot == asked).map(|(_, rehearsal)| rehearsal)
    }

    pub fn field(&self, purpose: Purpose) -> &Field {
        &self.fields[purpose as usize]
    }

    pub fn filter(&self, pane: Pane) -> Option<Filter> {
        Filter::of(self.field(Purpose::Search).text()).filter(|_| self.searched == pane)
    }

    /// The queue whose file the action pane stands for: the chosen row's, or else that of the robot at work.
    pub fn chosen_queue(&self) -> usize {
        let chosen =
            self.viewports[Pane::Actions as usize].chosen.as_deref().and_then(|key| key.split('\n').next());
        let place = self.queues.iter().position(|(robot, _)| Some(robot.as_str()) == chosen);
        place.unwrap_or(self.viewpoint.active)
    }

    pub fn file(&self, pane: Pane) -> Option<&File> {
        match pane {
            Pane::Actions => self.queues.get(self.chosen_queue()).map(|(_, queue)| &queue.file),
            Pane::Environment => Some(&self.scene.file),
            Pane::Sessions => Some(&self.sessions.file),
            Pane::Lessons => Some(&self.lessons.file),
            Pane::Transcript | Pane::World | Pane::Task | Pane::Plots => None,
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
        (self.dialog, self.dialog_viewport) = (Some(dialog), Viewport::default());
    }
}
