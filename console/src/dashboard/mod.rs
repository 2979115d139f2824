//! The dashboard. Keys are read, and the stop is sent, on a thread that never draws and never reads a file.
//!
//! A source, live or recorded, sends messages to the model. The model answers with effects, and the view draws it.

mod command;
mod content;
mod editor;
mod evidence;
#[cfg(test)]
mod fixture;
mod global_estop;
mod keys;
mod language;
mod live;
mod message;
mod model;
mod notice;
mod opening;
mod painting;
mod palette;
mod pane;
mod picker;
mod picture;
mod rewind;
mod terminal;
mod view;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use phy_agent_core::AgentError;
use phy_workspaces::Workspace;

pub(crate) use self::command::moment;
use self::global_estop::GlobalEstop;
pub(crate) use self::language::Language;
use self::live::Live;
pub(crate) use self::message::ExitReason;
use self::message::{Effect, Message};
use self::model::Model;
pub(crate) use self::opening::{Graphics, Opening, Role};
use self::palette::Depth;
pub(crate) use self::picker::pick;
use self::terminal::{Guard, Modes, Screen};
use crate::exit::Failure;
use crate::host::Stage;

/// A little short of a thirtieth of a second, since a frame is now and then missed.
const FRAME: Duration = Duration::from_millis(30);
/// While the terminal has output to take, or a picture waits for it.
const BUSY_PERIOD: Duration = Duration::from_millis(8);
const IDLE_PERIOD: Duration = Duration::from_millis(250);

/// The agent, where this console hosts it.
pub(crate) type Work = Box<dyn FnOnce() -> Result<(), AgentError> + Send>;

/// Returns when the operator quits, with the terminal restored and a supervisor's robots paused.
pub(crate) fn run(
    workspace: &Workspace,
    role: Role,
    opening: Opening,
    work: Option<Work>,
) -> Result<(), Failure> {
    let (messages, inbox) = mpsc::channel();
    let live = Live::open(workspace, role, &messages)?;
    let mut dashboard = Dashboard::open(Model::new(workspace, role, opening), live.guard(), &messages)?;
    // The agent starts last, so that nothing moves before the stop key works.
    if let Some(work) = work {
        std::thread::spawn(move || {
            work().map_err(|error| messages.send(Message::AgentEnded(error.to_string())))
        });
    }
    dashboard.show(&inbox, |effect, model| live.carry_out(effect, model));
    live.guard().leave();
    Ok(())
}

/// Shows a recorded run until the operator quits or forks it. That of real robots has no stage.
pub(crate) fn rewind(
    workspace: &Workspace,
    stage: Option<&Stage>,
    opening: Opening,
) -> Result<ExitReason, Failure> {
    let (messages, inbox) = mpsc::channel();
    let transport = rewind::spawn(workspace, stage, messages.clone())?;
    let guard = Arc::new(GlobalEstop { workspace: Some(workspace.clone()), messages: messages.clone() });
    let mut dashboard = Dashboard::open(Model::new(workspace, Role::Replay, opening), guard, &messages)?;
    Ok(dashboard.show(&inbox, |effect, _| {
        if let Effect::Transport(order) = effect {
            let _ = transport.send(order);
        }
    }))
}

struct Dashboard {
    model: Model,
    screen: Screen,
    guard: Arc<dyn Guard>,
    messages: Sender<Message>,
}

impl Dashboard {
    fn open(mut model: Model, guard: Arc<dyn Guard>, messages: &Sender<Message>) -> Result<Self, Failure> {
        model.layout.is_ascii = !crate::terminal_kind::is_utf8();
        if crate::terminal_kind::is_text_console() {
            model.layout.glyphs = phy_graphics::blocks::Glyphs::Halves;
        }
        Ok(Self {
            screen: Screen::enter(Arc::clone(&guard), model.layout.graphics, messages)?,
            model,
            guard,
            messages: messages.clone(),
        })
    }

    /// Draws when something has changed, at most once a frame. `to_source` takes the effects that are not the screen's.
    fn show(&mut self, inbox: &Receiver<Message>, to_source: impl Fn(Effect, &Model)) -> ExitReason {
        let (depth, mut next_frame) = (Depth::of_terminal(), Instant::now());
        loop {
            let Ok(wait) = self.refresh(depth, &mut next_frame) else { return ExitReason::Quit };
            let first = match inbox.recv_timeout(wait) {
                Err(RecvTimeoutError::Disconnected) => return ExitReason::Quit,
                received => received.ok(),
            };
            // Bounded, so that a flood of messages cannot keep the screen from being drawn.
            for message in first.into_iter().chain(inbox.try_iter().take(4096)) {
                match message {
                    Message::Terminal(notice) => self.model.is_changed |= self.screen.take(notice),
                    message => self.model.update(message),
                }
            }
            self.model.age();
            self.screen.sync_keys(self.model.input.events, self.model.input.space_key());
            for effect in std::mem::take(&mut self.model.effects) {
                match effect {
                    Effect::Leave(reason) => return reason,
                    Effect::Stop(source) => self.guard.stop(source),
                    Effect::LoadEvidence(action) => {
                        evidence::load(&self.model.workspace, action, self.messages.clone())
                    }
                    Effect::Edit(file) => match self.screen.lend(|| editor::run(&file)) {
                        Ok(edited) => self.model.note_edited(edited),
                        Err(_) => return ExitReason::Quit,
                    },
                    effect => to_source(effect, &self.model),
                }
            }
        }
    }

    /// Text goes before pictures. Returns how long there is nothing to do.
    fn refresh(&mut self, depth: Depth, next_frame: &mut Instant) -> std::io::Result<Duration> {
        if self.model.is_changed && Instant::now() >= *next_frame {
            if self.screen.is_behind() {
                return Ok(BUSY_PERIOD);
            }
            // From when this one was due, or each late wake-up would lower the rate.
            let is_steady = next_frame.elapsed() < FRAME;
            *next_frame = if is_steady { *next_frame } else { Instant::now() } + FRAME;
            self.draw(depth)?;
        }
        let wait =
            if self.screen.send_pictures()? { BUSY_PERIOD } else { self.model.patience().min(IDLE_PERIOD) };
        Ok(if self.model.is_changed {
            wait.min(next_frame.saturating_duration_since(Instant::now()))
        } else {
            wait
        })
    }

    fn draw(&mut self, depth: Depth) -> std::io::Result<()> {
        let model = &mut self.model;
        (model.is_changed, model.layout.cell_px) = (false, self.screen.cell_px());
        // Whatever TERM says, a terminal that draws pictures has 256 colours.
        let depth =
            if model.layout.cell_px.is_some() && depth == Depth::Sixteen { Depth::Indexed } else { depth };
        self.screen.set_modes(Modes {
            captures_mouse: model.layout.captures_mouse,
            reports_releases: model.input.is_jogging(),
        })?;
        self.screen.draw(|frame| {
            view::draw(frame, model, depth);
            std::mem::take(&mut model.layout.drawn.pictures)
        })
    }
}
