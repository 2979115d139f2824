//! The terminal: its modes, and a thread each for its input and its output.

mod abilities;
mod answer;
mod decoder;
mod gallery;
mod guard;
mod input;
mod output;
mod painter;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste, EnableFocusChange,
    EnableMouseCapture, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Frame, Terminal};
use rustix::termios::{Winsize, tcgetwinsize, tcsetwinsize};
use signal_hook::consts::SIGWINCH;
use signal_hook::iterator::Signals;

use self::abilities::Abilities;
use self::gallery::Gallery;
pub(super) use self::guard::Guard;
use self::input::Keyboard;
pub(super) use self::input::{SpaceKey, stop_source};
use self::output::Output;
use super::message::Message;
use super::notice::Notice;
use super::opening::Graphics;
use super::picture::Picture;
use crate::exit::{Exit, Failure};
use crate::host::{self, Signal};

const ENDING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long after a question its answer is waited for before the terminal is given up, or the shell would read it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Modes {
    /// It keeps the operator from selecting text, so it can be turned off.
    pub captures_mouse: bool,
    /// Few terminals can; the others ignore the request.
    pub reports_releases: bool,
}

/// The terminal in raw mode. It is restored when this is dropped, and on a panic in any thread.
///
/// Bracketed paste is on, so that pasted letters cannot reset a stop or resume.
pub(super) struct Screen {
    /// Never dropped, since ratatui would then write to a terminal that is no longer ours.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<Output>>>,
    output: Output,
    keyboard: Arc<Mutex<Keyboard>>,
    modes: Modes,
    gallery: Gallery,
    entered: Instant,
    /// That of the last frame. Another size has cleared the screen.
    area: Rect,
}

impl Screen {
    /// The stop keys and the signals act on `guard` from now on; all other input goes to `messages`.
    pub fn enter(
        guard: Arc<dyn Guard>,
        graphics: Graphics,
        messages: &Sender<Message>,
    ) -> Result<Self, Failure> {
        catch_signals(&guard, messages)?;
        catch_panics(Arc::clone(&guard));
        assume_size();
        let unusable = |error| Failure::failed(format!("cannot use the terminal: {error}"));
        let output = Output::spawn(messages.clone());
        let terminal = Terminal::new(CrosstermBackend::new(output.clone())).map_err(unusable)?;
        let modes = Modes { captures_mouse: false, reports_releases: false };
        let gallery = Gallery::new(Abilities::new(graphics), messages.clone());
        let (terminal, keyboard, questions) =
            (ManuallyDrop::new(terminal), Arc::default(), gallery.abilities.questions());
        let mut screen =
            Self { terminal, output, keyboard, modes, gallery, entered: Instant::now(), area: Rect::ZERO };
        screen.take_over(questions).map_err(unusable)?;
        input::spawn(guard, Arc::clone(&screen.keyboard), messages.clone());
        let (mut resizes, resized) = (Signals::new([SIGWINCH]).map_err(unusable)?, messages.clone());
        std::thread::spawn(move || resizes.forever().try_for_each(|_| resized.send(Message::Resized)));
        Ok(screen)
    }

    fn take_over(&mut self, questions: Option<String>) -> io::Result<()> {
        (self.modes, self.area) = (Modes { captures_mouse: false, reports_releases: false }, Rect::ZERO);
        enable_raw_mode()?;
        queue!(self.output, EnterAlternateScreen)?;
        self.gallery.asked += u64::from(questions.is_some());
        self.output.write_all(questions.unwrap_or_default().as_bytes())?;
        execute!(self.output, Clear(ClearType::All), EnableBracketedPaste, EnableFocusChange)
    }

    /// The last frame has not been taken yet.
    pub fn is_behind(&self) -> bool {
        self.output.is_behind()
    }

    /// The pixels of a cell, if the terminal draws pictures itself.
    pub fn cell_px(&self) -> Option<[usize; 2]> {
        self.gallery.abilities.medium().map(|medium| medium.cell)
    }

    /// `render` returns the pictures for which it has left room.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>) -> Vec<Picture>) -> io::Result<()> {
        let mut pictures = Vec::new();
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        let area = self.terminal.draw(|frame| pictures = render(frame))?.area;
        let output = &mut self.output;
        self.gallery.want(&pictures, std::mem::replace(&mut self.area, area) != area, output)?;
        execute!(output, EndSynchronizedUpdate)
    }

    /// `true` if a frame must be drawn for it.
    pub fn take(&mut self, notice: Notice) -> bool {
        self.gallery.take(notice)
    }

    /// Sends a picture if one is due. `true` while more are to come.
    pub fn send_pictures(&mut self) -> io::Result<bool> {
        self.gallery.advance(&mut self.output).map(|()| self.gallery.is_pending())
    }

    fn drain(&self) {
        self.output.drain();
        let heard = || Keyboard::lock(&self.keyboard).heard;
        let deadline = if heard() > 0 { Instant::now() } else { self.entered } + ANSWER_TIMEOUT;
        while heard() < self.gallery.asked && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// `handled` is how many input events have been taken in, and `space` what Space then means.
    pub fn sync_keys(&self, handled: u64, space: SpaceKey) {
        Keyboard::lock(&self.keyboard).sync(handled, space);
    }

    pub fn set_modes(&mut self, modes: Modes) -> io::Result<()> {
        let (old, output) = (std::mem::replace(&mut self.modes, modes), &mut self.output);
        match (old.captures_mouse, modes.captures_mouse) {
            (false, true) => execute!(output, EnableMouseCapture)?,
            (true, false) => execute!(output, DisableMouseCapture)?,
            _ => {}
        }
        match (old.reports_releases, modes.reports_releases) {
            (false, true) => {
                // The alternate keys tell which key is Ctrl-C on a layout that has no C.
                let flags = KeyboardEnhancementFlags::REPORT_EVENT_TYPES
                    | KeyboardEnhancementFlags::REPORT_ALTERNATE_KEYS;
                execute!(output, PushKeyboardEnhancementFlags(flags))
            }
            (true, false) => execute!(output, PopKeyboardEnhancementFlags),
            _ => Ok(()),
        }
    }

    /// Gives the terminal to another program for as long as `work` takes.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        self.drain();
        Keyboard::lock(&self.keyboard).is_lent = true;
        restore();
        let result = work();
        // A new one, since it must not think that its last frame is still on the screen.
        self.terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(self.output.clone()))?);
        self.take_over(None)?;
        Keyboard::lock(&self.keyboard).is_lent = false;
        Ok(result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.drain();
        restore();
    }
}

/// A serial console or a container's terminal may report no size until somebody sets one, as `stty` would.
fn assume_size() {
    let Ok(size) = tcgetwinsize(io::stdout()) else { return };
    let or_else = |cells: u16, variable: &str, usual: u16| {
        let stated = std::env::var(variable).ok().and_then(|text| text.parse().ok());
        [Some(cells), stated].into_iter().flatten().find(|cells| *cells > 0).unwrap_or(usual)
    };
    if size.ws_row == 0 || size.ws_col == 0 {
        let (ws_row, ws_col) = (or_else(size.ws_row, "LINES", 24), or_else(size.ws_col, "COLUMNS", 80));
        let _ = tcsetwinsize(io::stdout(), Winsize { ws_row, ws_col, ..size });
    }
}

fn catch_signals(guard: &Arc<dyn Guard>, messages: &Sender<Message>) -> Result<(), Failure> {
    let (guard, messages) = (Arc::clone(guard), messages.clone());
    host::on_signal(move |signal| match signal {
        Signal::Interrupt => guard.stop("SIGINT"),
        Signal::End => {
            guard.leave();
            let _ = messages.send(Message::Quit);
            // A terminal that takes no output must not keep the console alive for ever.
            std::thread::sleep(ENDING_TIMEOUT);
            let _ = disable_raw_mode();
            std::process::exit(Exit::Stopped as i32);
        }
    })
}

fn catch_panics(guard: Arc<dyn Guard>) {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        guard.leave();
        restore();
        print_panic(panic);
        // Whichever thread it was, the console is no longer whole; its watchdog ends with it.
        std::process::exit(Exit::Failed as i32);
    }));
}

/// Tries every step, even after one has failed.
fn restore() {
    let _ = execute!(io::stdout(), PopKeyboardEnhancementFlags);
    let _ = execute!(io::stdout(), DisableFocusChange);
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    let _ = execute!(io::stdout(), DisableMouseCapture);
    let _ = execute!(io::stdout(), LeaveAlternateScreen);
    let _ = execute!(io::stdout(), cursor::Show);
    let _ = disable_raw_mode();
}
