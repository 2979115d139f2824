//! What the dashboard knows, and what each key does to it. It does no input or output.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
use phy_agent_core::COMMAND_WORDS;
use phy_workspaces::control::{Presence, Request, RobotStatus, Speed, Status, Stop};
use phy_workspaces::figure::Figure;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions::Session;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Priority, Remark, Task, TaskState};
use phy_workspaces::{Problem, Workspace};
use ratatui::layout::{Position, Rect};

use super::Role;
use super::feed::Update;
use super::field::{Field, Purpose, Typed};
use super::keys::{self, Intent};
use super::viewpoint::{Mode, Viewpoint};

const MAX_REMARKS: usize = 100_000;
const SPEEDS: [f64; 8] = [0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0];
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

    fn open_field(&mut self, purpose: Purpose) {
        (self.typing, self.dialog, self.notice) = (Some(purpose), None, None);
        if purpose == Purpose::Filter {
            self.filter.set("");
            self.filtered = if self.focus == Pane::World { Pane::Transcript } else { self.focus };
        }
    }

    fn type_in(&mut self, event: &Event) -> Effect {
        let Some(purpose) = self.typing else { return Effect::Nothing };
        let scene = &self.scene.value;
        let refs = scene.robots.keys().chain(scene.nodes.iter().map(|node| &node.id)).map(String::as_str);
        let words: Vec<&str> = COMMAND_WORDS.into_iter().chain(refs).collect();
        let field = if purpose == Purpose::Filter { &mut self.filter } else { &mut self.instruction };
        let typed = field.take(event, &words);
        self.typing = self.typing.filter(|_| typed == Typed::Edited);
        match (purpose, typed) {
            (Purpose::Filter, Typed::Left) => self.filter.set(""),
            (Purpose::Instruction, Typed::Entered(text)) if !text.is_empty() => return self.instruct(&text),
            _ => {}
        }
        Effect::Redraw
    }

    /// A priority may stand in front, as in `high: inspect rack`.
    fn instruct(&mut self, text: &str) -> Effect {
        let Some(status) = self.status.as_ref().filter(|status| status.watchdog == Presence::Running) else {
            return self
                .update(Message::Notice("with no watchdog of ours, no agent would read it".to_owned()));
        };
        let is_simulated = status.speed.is_some();
        self.instruction.commit();
        let (priority, text) = text
            .split_once(':')
            .and_then(|(first, rest)| Some((first.parse().ok()?, rest)))
            .unwrap_or((Priority::Normal, text));
        Effect::Instruct { text: text.trim().to_owned(), priority, is_simulated }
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
            Intent::Back if !self.filter.text().is_empty() => self.filter.set(""),
            Intent::Back => self.is_zoomed = false,
            Intent::Type(purpose) => self.open_field(purpose),
            Intent::NextView
            | Intent::NextFollow
            | Intent::ToggleBelief
            | Intent::Orbit(_)
            | Intent::Magnify(_) => self.look(intent),
            Intent::Scroll(lines) if self.focus == Pane::World => self.viewpoint.orbit(0, -lines.signum()),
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

    fn look(&mut self, intent: Intent) {
        self.focus_on(Pane::World);
        let (robots, cameras) =
            (self.robots().len(), self.figure.as_ref().map_or(0, |figure| figure.cameras.len()));
        let viewpoint = &mut self.viewpoint;
        match intent {
            Intent::NextView => return viewpoint.next_mode(cameras),
            Intent::NextFollow => viewpoint.next_follow(robots),
            Intent::Orbit(steps) => viewpoint.orbit(steps, 0),
            Intent::Magnify(steps) => viewpoint.magnify(steps),
            _ => viewpoint.shows_belief = !viewpoint.shows_belief,
        }
        viewpoint.mode = Mode::Orbit;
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
            (Some(Pane::World), MouseEventKind::ScrollUp) => self.viewpoint.magnify(1),
            (Some(Pane::World), MouseEventKind::ScrollDown) => self.viewpoint.magnify(-1),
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
