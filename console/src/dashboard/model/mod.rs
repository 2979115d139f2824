//! What the dashboard knows. It does no input or output.

mod controls;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyEventKind, KeyModifiers};
use phy_workspaces::control::{Request, RobotStatus, Status, Stop};
use phy_workspaces::figure::Figure;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions::Session;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Priority, Remark, Task, TaskState};
use phy_workspaces::{Problem, Workspace};
use ratatui::layout::Rect;

use super::Role;
use super::feed::Update;
use super::field::{Field, Purpose};
use super::viewpoint::{Mode, Viewpoint};

const MAX_REMARKS: usize = 100_000;
const FIGURE_PERIOD: Duration = Duration::from_millis(50);
const FIGURE_PATIENCE: Duration = Duration::from_secs(1);
const NOTICE_TIME: Duration = Duration::from_secs(8);

pub(super) enum Message {
    Input(Event),
    OpenField(Purpose),
    /// A key or a paste for the open field.
    Typed(Event),
    Figure(Option<Figure>),
    Status(Box<Status>),
    /// With the latch on disk, if there is one.
    NoWatchdog(Option<Stop>),
    StopSent,
    Notice(String),
    AgentEnded(String),
    Feed(Box<Update>),
    Quit,
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Nothing,
    Redraw,
    Send(Request),
    TakeControl,
    Instruct { text: String, priority: Priority, is_simulated: bool },
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pane {
    Transcript,
    World,
    Actions,
    Environment,
    Sessions,
    Lessons,
}

impl Pane {
    pub const ALL: [Self; 6] =
        [Self::Transcript, Self::World, Self::Actions, Self::Environment, Self::Sessions, Self::Lessons];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialog {
    Help,
    ConfirmReset,
    ConfirmQuit,
}

/// A file's last good content, and what is wrong with it now.
#[derive(Default)]
pub(super) struct Loaded<T> {
    pub value: T,
    pub problem: Option<Problem>,
}

impl<T> Loaded<T> {
    fn take_in(&mut self, read: Result<T, Problem>) {
        self.problem = read.map(|value| self.value = value).err();
    }
}

/// Where a pane is on the screen and in its list.
#[derive(Clone, Copy, Default)]
pub(super) struct Viewport {
    pub area: Rect,
    /// The first item shown, once the operator has scrolled. Until then a log follows its end.
    pub scrolled_to: Option<usize>,
    /// The first item shown in the last frame.
    pub top: usize,
}

pub(super) struct Model {
    pub role: Role,
    pub name: String,
    /// `None` until the link has said whether there is a watchdog.
    pub status: Option<Status>,
    /// Whole seconds since the watchdog last answered.
    pub silent_s: u64,
    /// A stop has been sent that no status shows yet.
    pub is_stop_unanswered: bool,
    pub agent_error: Option<String>,
    pub notice: Option<(String, Instant)>,
    pub scene: Loaded<Scene>,
    pub queues: Vec<(String, Loaded<Vec<Entry>>)>,
    pub lessons: Loaded<Vec<String>>,
    pub sessions: Loaded<Vec<Session>>,
    pub remarks: VecDeque<Remark>,
    pub task: Option<Task>,
    pub checks: Vec<Check>,
    pub focus: Pane,
    /// What a narrow screen shows beside the transcript.
    pub side: Pane,
    pub is_zoomed: bool,
    pub dialog: Option<Dialog>,
    pub viewports: [Viewport; Pane::ALL.len()],
    pub viewpoint: Viewpoint,
    /// How the world really looks, where a simulator has said.
    pub figure: Option<Figure>,
    pub typing: Option<Purpose>,
    pub instruction: Field,
    pub filter: Field,
    /// The pane that the filter is for.
    pub filtered: Pane,
    is_figure_stale: bool,
    figure_asked: Option<Instant>,
    last_figure: Instant,
    heard: Instant,
}

impl Model {
    pub fn new(workspace: &Workspace, role: Role) -> Self {
        Self {
            role,
            name: workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            status: None,
            silent_s: 0,
            is_stop_unanswered: false,
            agent_error: None,
            notice: None,
            scene: Loaded::default(),
            queues: workspace.robots().iter().map(|robot| (robot.id.clone(), Loaded::default())).collect(),
            lessons: Loaded::default(),
            sessions: Loaded::default(),
            remarks: VecDeque::new(),
            task: None,
            checks: Vec::new(),
            focus: Pane::Transcript,
            side: Pane::World,
            is_zoomed: false,
            dialog: None,
            viewports: Default::default(),
            viewpoint: Viewpoint::default(),
            figure: None,
            typing: None,
            instruction: Field::default(),
            filter: Field::default(),
            filtered: Pane::Transcript,
            is_figure_stale: true,
            figure_asked: None,
            last_figure: Instant::now(),
            heard: Instant::now(),
        }
    }

    pub fn update(&mut self, message: Message) -> Effect {
        match message {
            Message::Input(Event::Key(key))
                if key.kind == KeyEventKind::Press && !key.modifiers.contains(KeyModifiers::CONTROL) =>
            {
                return self.press(key.code);
            }
            Message::Input(Event::Mouse(mouse)) => return self.point(mouse),
            Message::Input(Event::Resize(..)) => {}
            Message::Input(_) => return Effect::Nothing,
            Message::OpenField(purpose) => self.open_field(purpose),
            Message::Typed(event) => return self.type_in(&event),
            Message::Figure(figure) => {
                // Things may still be falling or settling, so it is asked for until it stays the same.
                let has_changed = std::mem::replace(&mut self.figure, figure) != self.figure;
                (self.is_figure_stale, self.figure_asked) = (self.is_figure_stale || has_changed, None);
                return if has_changed { Effect::Redraw } else { Effect::Nothing };
            }
            Message::Status(status) => return self.hear(*status),
            Message::NoWatchdog(stop) => {
                return self.hear(Status { estop: stop.is_some(), stop, ..Status::default() });
            }
            // A question that was open before a stop must not be answered by accident after it.
            Message::StopSent => (self.is_stop_unanswered, self.dialog, self.typing) = (true, None, None),
            Message::Notice(text) => self.notice = Some((text, Instant::now())),
            Message::AgentEnded(error) => self.agent_error = Some(error),
            Message::Feed(update) => self.take_in(*update),
            Message::Quit => return Effect::Quit,
        }
        Effect::Redraw
    }

    /// Whether to ask for a new figure now: only while it is on show, and at most twenty times a second.
    pub fn take_figure_wish(&mut self) -> bool {
        let is_shown =
            self.viewpoint.mode != Mode::Map && !self.viewports[Pane::World as usize].area.is_empty();
        let is_due = self.figure_asked.is_none_or(|asked| asked.elapsed() > FIGURE_PATIENCE)
            && self.last_figure.elapsed() > FIGURE_PERIOD;
        let wishes = is_shown && is_due && self.is_figure_stale;
        if wishes {
            (self.is_figure_stale, self.figure_asked, self.last_figure) =
                (false, Some(Instant::now()), Instant::now());
        }
        wishes
    }

    pub fn robots(&self) -> &[RobotStatus] {
        self.status.as_ref().map_or(&[], |status| &status.robots)
    }

    /// Notes the passing of time, and says whether that shows.
    pub fn age(&mut self) -> bool {
        let silent_s = self.heard.elapsed().as_secs();
        let has_expired = self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_TIME).is_some();
        std::mem::replace(&mut self.silent_s, silent_s) != silent_s || has_expired
    }

    fn hear(&mut self, mut status: Status) -> Effect {
        self.heard = Instant::now();
        self.viewpoint.note_activity(&status.robots);
        self.is_figure_stale |= status.robots != self.robots()
            || status.robots.iter().any(|robot| robot.running.is_some() && !status.paused);
        // Only whole seconds are shown, so only they call for a new frame.
        (status.tick, status.seconds) = (0, status.seconds.floor());
        let is_answer = self.is_stop_unanswered && status.estop;
        self.is_stop_unanswered &= !is_answer;
        let is_same = self.status.replace(status) == self.status;
        if is_same && !is_answer { Effect::Nothing } else { Effect::Redraw }
    }

    fn take_in(&mut self, update: Update) {
        match update {
            Update::Scene(read) => self.scene.take_in(read),
            Update::Queue(robot, read) => self.queues[robot].1.take_in(read),
            Update::Lessons(read) => self.lessons.take_in(read),
            Update::Sessions(read) => self.sessions.take_in(read),
            Update::Remarks(remarks) => {
                self.remarks.extend(remarks);
                self.remarks.drain(..self.remarks.len().saturating_sub(MAX_REMARKS));
            }
            Update::Task(task, checks) => (self.task, self.checks) = (Some(*task), checks),
        }
    }

    pub fn is_working(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.state == TaskState::Running)
    }
}
