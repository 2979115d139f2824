//! The dashboard. Keys are read, and the stop is sent, on a thread that never draws and never reads a file.

mod feed;
mod field;
mod input;
mod keys;
mod link;
mod model;
mod palette;
mod terminal;
mod view;
mod viewpoint;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_agent_core::AgentError;
use phy_workspaces::Workspace;
use phy_workspaces::control::Request;

use self::link::Link;
use self::model::{Effect, Message, Model};
use self::palette::Depth;
use self::terminal::Screen;
use crate::exit::{Exit, Failure};
use crate::host::{self, Signal};

const ENDING_PATIENCE: Duration = Duration::from_secs(10);
const FRAME: Duration = Duration::from_millis(33);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It started the watchdog, and the robots move only while it lives.
    Supervisor,
    /// It watches a workspace that runs without it, and can always stop the robots.
    Visitor,
}

/// The agent, where this console hosts it.
pub(crate) type Work = Box<dyn FnOnce() -> Result<(), AgentError> + Send>;

/// Returns when the operator quits, with the terminal restored and a supervisor's robots paused.
pub(crate) fn run(workspace: &Workspace, role: Role, work: Option<Work>) -> Result<(), Failure> {
    let (messages, inbox) = mpsc::channel();
    let link = Link::open(workspace, role, messages.clone())?;
    let (signalled, own_link) = (messages.clone(), Arc::clone(&link));
    host::on_signal(move |signal| match signal {
        Signal::Interrupt => own_link.stop("SIGINT"),
        Signal::End => {
            own_link.leave();
            let _ = signalled.send(Message::Quit);
            // A terminal that takes no output must not keep the console alive for ever.
            std::thread::sleep(ENDING_PATIENCE);
            let _ = crossterm::terminal::disable_raw_mode();
            std::process::exit(Exit::Stopped as i32);
        }
    })?;
    let mut screen = Screen::enter(Arc::clone(&link))
        .map_err(|error| Failure::failed(format!("cannot use the terminal: {error}")))?;
    input::spawn(Arc::clone(&link), messages.clone());
    let _watch = feed::spawn(workspace, messages.clone());
    // The agent starts last, so that nothing moves before the stop key works.
    if let Some(work) = work {
        std::thread::spawn(move || {
            work().map_err(|error| messages.send(Message::AgentEnded(error.to_string())))
        });
    }
    show(&mut screen, Model::new(workspace, role), &inbox, &link);
    link.leave();
    Ok(())
}

/// Draws when something has changed, at most once a frame, until the operator quits or the terminal is gone.
fn show(screen: &mut Screen, mut model: Model, inbox: &Receiver<Message>, link: &Link) {
    let depth = Depth::of_terminal();
    let (mut next_frame, mut is_changed) = (Instant::now(), true);
    loop {
        if is_changed && Instant::now() >= next_frame {
            if screen.draw(|frame| view::draw(frame, &mut model, depth)).is_err() {
                return;
            }
            (next_frame, is_changed) = (Instant::now() + FRAME, false);
        }
        let wait = if is_changed {
            next_frame.saturating_duration_since(Instant::now())
        } else {
            Duration::from_millis(500)
        };
        let first = match inbox.recv_timeout(wait) {
            Ok(message) => Some(message),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        for message in first.into_iter().chain(inbox.try_iter()) {
            match model.update(message) {
                Effect::Nothing => continue,
                Effect::Redraw => {}
                Effect::Send(request) => link.send(&request),
                Effect::TakeControl => {
                    link.send(&Request::TakeControl { name: format!("console {}", std::process::id()) })
                }
                Effect::Instruct { text, priority, is_simulated } => {
                    link.instruct(text, priority, is_simulated)
                }
                Effect::Quit => return,
            }
            is_changed = true;
        }
        is_changed |= model.age();
        if model.take_figure_wish() {
            link.send_quietly(&Request::Figure);
        }
    }
}
