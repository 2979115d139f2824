use std::io::{self, BufWriter, Stdout};
use std::sync::Arc;

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use super::link::Link;

/// The terminal in raw mode. It is restored when this is dropped, and on a panic in any thread.
///
/// Bracketed paste is on, so that pasted letters cannot reset a stop or resume.
pub(super) struct Screen(std::mem::ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Screen {
    pub fn enter(link: Arc<Link>) -> io::Result<Self> {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            link.leave();
            restore();
            print_panic(panic);
            // Whichever thread it was, the console is no longer whole; its watchdog ends with it.
            std::process::exit(crate::exit::Exit::Failed as i32);
        }));
        // Never dropped, since ratatui would then print an error, and so panic, on a terminal that has hung up.
        let screen = Self(std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(
            BufWriter::new(io::stdout()),
        ))?));
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.0.draw(render).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Tries every step, even after one has failed.
fn restore() {
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    let _ = execute!(io::stdout(), DisableMouseCapture);
    let _ = execute!(io::stdout(), LeaveAlternateScreen);
    let _ = execute!(io::stdout(), cursor::Show);
    let _ = disable_raw_mode();
}
