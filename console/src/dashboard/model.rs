//! What the dashboard knows, and what each key does to it. It does no input or output.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
use phy_workspaces::control::{Presence, Request, Speed, Status, Stop};
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions::Session;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Remark, Task, TaskState};
use phy_workspaces::{Problem, Workspace};
use ratatui::layout::{Position, Rect};

use super::Role;
use super::feed::Update;
use super::keys::{self, Intent};

const MAX_REMARKS: usize = 100_000;
const SPEEDS: [f64; 8] = [0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0];
const NOTICE_TIME: Duration = Duration::from_secs(8);

pub(super) enum Message {
    Input(Event),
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
            Message::Status(status) => return self.hear(*status),
            Message::NoWatchdog(stop) => {
                return self.hear(Status { estop: stop.is_some(), stop, ..Status::default() });
            }
            // A question that was open before a stop must not be answered by accident after it.
            Message::StopSent => (self.is_stop_unanswered, self.dialog) = (true, None),
            Message::Notice(text) => self.notice = Some((text, Instant::now())),
            Message::AgentEnded(error) => self.agent_error = Some(error),
            Message::Feed(update) => self.take_in(*update),
            Message::Quit => return Effect::Quit,
        }
        Effect::Redraw
    }

    /// Notes the passing of time, and says whether that shows.
    pub fn age(&mut self) -> bool {
        let silent_s = self.heard.elapsed().as_secs();
        let has_expired = self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_TIME).is_some();
        std::mem::replace(&mut self.silent_s, silent_s) != silent_s || has_expired
    }

    fn hear(&mut self, mut status: Status) -> Effect {
        self.heard = Instant::now();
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

    fn press(&mut self, key: KeyCode) -> Effect {
        match (self.dialog.take(), key) {
            (Some(Dialog::ConfirmReset), KeyCode::Char('y' | 'Y')) => return Effect::Send(Request::Reset),
            (Some(Dialog::ConfirmQuit), KeyCode::Char('y' | 'Y')) => return Effect::Quit,
            (Some(_), _) => return Effect::Redraw,
            (None, KeyCode::Char(digit @ '1'..='6')) => {
                self.focus_on(Pane::ALL[digit as usize - '1' as usize])
            }
            (None, _) => return keys::intent(key).map_or(Effect::Nothing, |intent| self.act(intent)),
        }
        Effect::Redraw
    }

    fn act(&mut self, intent: Intent) -> Effect {
        let status = self.status.clone().unwrap_or_default();
        let turned = |by: usize| Pane::ALL[(self.focus as usize + by) % Pane::ALL.len()];
        self.notice = None;
        match intent {
            Intent::Reset if status.estop => self.dialog = Some(Dialog::ConfirmReset),
            Intent::Reset => return self.update(Message::Notice("the e-stop is not latched".to_owned())),
            Intent::PauseOrResume => {
                return Effect::Send(if status.paused { Request::Resume } else { Request::Pause });
            }
            Intent::Faster | Intent::Slower => {
                let speed = next_speed(status.speed, intent == Intent::Faster);
                // Noted at once, so that quick presses add up before the watchdog has answered.
                self.status.iter_mut().flat_map(|status| &mut status.speed).for_each(|shown| *shown = speed);
                return Effect::Send(Request::Speed { speed });
            }
            Intent::Override if status.control.is_some() => return Effect::Send(Request::GiveBack),
            Intent::Override => return Effect::TakeControl,
            Intent::NextPane => self.focus_on(turned(1)),
            Intent::PreviousPane => self.focus_on(turned(Pane::ALL.len() - 1)),
            Intent::Zoom => self.is_zoomed = !self.is_zoomed,
            Intent::Back => self.is_zoomed = false,
            Intent::Scroll(lines) => self.scroll(self.focus, lines),
            Intent::ScrollToTop => self.viewports[self.focus as usize].scrolled_to = Some(0),
            Intent::ScrollToEnd => self.viewports[self.focus as usize].scrolled_to = Some(usize::MAX),
            Intent::Help => self.dialog = Some(Dialog::Help),
            Intent::Quit
                if self.role == Role::Supervisor
                    && self.is_working()
                    && !status.paused
                    && status.watchdog == Presence::Running =>
            {
                self.dialog = Some(Dialog::ConfirmQuit);
            }
            Intent::Quit => return Effect::Quit,
        }
        Effect::Redraw
    }

    pub fn is_working(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.state == TaskState::Running)
    }

    fn focus_on(&mut self, pane: Pane) {
        self.focus = pane;
        if pane != Pane::Transcript {
            self.side = pane;
        }
    }

    fn scroll(&mut self, pane: Pane, lines: isize) {
        let viewport = &mut self.viewports[pane as usize];
        viewport.top = viewport.top.saturating_add_signed(lines);
        viewport.scrolled_to = Some(viewport.top);
    }

    fn point(&mut self, mouse: MouseEvent) -> Effect {
        let is_under = |pane: &Pane| {
            self.viewports[*pane as usize].area.contains(Position::new(mouse.column, mouse.row))
        };
        match (Pane::ALL.into_iter().find(is_under), mouse.kind) {
            (Some(pane), MouseEventKind::Down(_)) => self.focus_on(pane),
            (Some(pane), MouseEventKind::ScrollUp) => self.scroll(pane, -3),
            (Some(pane), MouseEventKind::ScrollDown) => self.scroll(pane, 3),
            _ => return Effect::Nothing,
        }
        Effect::Redraw
    }
}

fn next_speed(speed: Option<Speed>, is_faster: bool) -> Speed {
    let now = if let Some(Speed::Times(factor)) = speed { factor } else { f64::INFINITY };
    match is_faster {
        true => SPEEDS.into_iter().find(|step| *step > now).map_or(Speed::Max, Speed::Times),
        false => Speed::Times(SPEEDS.into_iter().rfind(|step| *step < now).unwrap_or(now)),
    }
}
