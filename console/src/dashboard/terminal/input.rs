//! The loop that reads the stop key. The heartbeat comes from here, so it vouches for just that.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::decoder::{Decoder, Token};
use super::guard::Guard;
use crate::dashboard::keys;
use crate::dashboard::message::Message;
use crate::dashboard::notice::{Answer, Notice};

const BEAT_PERIOD: Duration = Duration::from_millis(100);
/// A paste or an escape sequence that has been silent this long will not end.
const UNFINISHED_TIMEOUT: Duration = Duration::from_secs(2);
/// If the screen's model lags further behind than this, Space stops even in a text field.
const MODEL_TIMEOUT: Duration = Duration::from_secs(1);

/// What Space means at present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::dashboard) enum SpaceKey {
    /// The stop.
    #[default]
    NoField,
    /// The stop, in a field that is empty or ends in a space. Pasted spaces are text.
    Stops,
    /// A space, after a word in a field.
    Types,
}

/// What the reading thread and the screen both need to know.
#[derive(Default)]
pub(super) struct Keyboard {
    /// Another program has the terminal, so nothing is read.
    pub is_lent: bool,
    /// How many answers have come that end a round of questions.
    pub heard: u64,
    /// Guessed from the keys while the model is behind, and set by the model once it has caught up.
    space: SpaceKey,
    sent: u64,
    behind_since: Option<Instant>,
}

impl Keyboard {
    pub fn lock(shared: &Mutex<Self>) -> MutexGuard<'_, Self> {
        shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `handled` is how many events the model has taken in.
    pub fn sync(&mut self, handled: u64, space: SpaceKey) {
        if handled == self.sent {
            (self.space, self.behind_since) = (space, None);
        }
    }

    fn space(&self, is_pasted: bool) -> SpaceKey {
        match self.space {
            _ if self.behind_since.is_some_and(|since| since.elapsed() >= MODEL_TIMEOUT) => SpaceKey::NoField,
            SpaceKey::Stops if is_pasted => SpaceKey::Types,
            space => space,
        }
    }

    /// Where the keys do not tell, the guess is a space. The model, which knows the text, then decides.
    fn note_sent(&mut self, event: &Event) {
        self.sent += 1;
        self.behind_since.get_or_insert_with(Instant::now);
        let key = event.as_key_press_event().filter(|key| !key.modifiers.contains(KeyModifiers::CONTROL));
        self.space = match (self.space, key.map(|key| key.code)) {
            (SpaceKey::NoField, Some(key)) if keys::opens_field(key) => SpaceKey::Types,
            (SpaceKey::NoField, _) | (_, Some(KeyCode::Enter | KeyCode::Esc)) => SpaceKey::NoField,
            (_, Some(KeyCode::Char(letter))) if letter.is_whitespace() => SpaceKey::Stops,
            _ => SpaceKey::Types,
        };
    }
}

pub(super) fn spawn(guard: Arc<dyn Guard>, keyboard: Arc<Mutex<Keyboard>>, messages: Sender<Message>) {
    std::thread::spawn(move || {
        let _ = read_keys(guard.as_ref(), &keyboard, &messages);
        guard.leave();
        let _ = messages.send(Message::Quit);
    });
}

fn read_keys(guard: &dyn Guard, keyboard: &Mutex<Keyboard>, messages: &Sender<Message>) -> io::Result<()> {
    let stdin = io::stdin();
    let mut terminal = if stdin.is_terminal() {
        File::from(stdin.as_fd().try_clone_to_owned()?)
    } else {
        File::open("/dev/tty")?
    };
    let (mut decoder, mut bytes) = (Decoder::default(), [0; 4096]);
    let (mut next_beat, mut last_read) = (Instant::now(), Instant::now());
    loop {
        let has_input = await_input(&terminal, next_beat.saturating_duration_since(Instant::now()));
        let mut keyboard = Keyboard::lock(keyboard);
        if keyboard.is_lent {
            drop(keyboard);
            // The stop key is out of reach, so whoever resumes the robots is overruled.
            guard.pause();
            std::thread::sleep(next_beat.saturating_duration_since(Instant::now()));
        } else if has_input && await_input(&terminal, Duration::ZERO) {
            let count = terminal.read(&mut bytes)?;
            if count == 0 {
                return Ok(());
            }
            if std::mem::replace(&mut last_read, Instant::now()).elapsed() > UNFINISHED_TIMEOUT {
                decoder.forget();
            }
            decoder.feed(&bytes[..count], |token| route(token, &mut keyboard, guard, messages));
        }
        if Instant::now() >= next_beat {
            guard.beat();
            next_beat = Instant::now() + BEAT_PERIOD;
        }
    }
}

fn await_input(terminal: &File, patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).unwrap_or_default();
    poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&patience)).is_ok_and(|ready| ready > 0)
}

fn route(token: Token, keyboard: &mut Keyboard, guard: &dyn Guard, messages: &Sender<Message>) {
    let event = match &token {
        Token::Event(event) | Token::InPaste(event) => event,
        Token::Answer(answer) => {
            keyboard.heard += u64::from(matches!(answer, Answer::Ready | Answer::Attributes { .. }));
            return drop(messages.send(Message::Terminal(Notice::Answer(*answer))));
        }
    };
    let is_pasted = matches!(token, Token::InPaste(_));
    match (stop_source(event, keyboard.space(is_pasted)), token) {
        (Some(source), _) => {
            guard.stop(if is_pasted { "a stop key during a paste" } else { source });
            keyboard.space = SpaceKey::NoField;
        }
        (None, Token::Event(event)) => {
            keyboard.note_sent(&event);
            let _ = messages.send(Message::Input(event, Instant::now()));
        }
        (None, _) => {}
    }
}

/// Extra modifiers do not matter: a quick Esc before a stop key arrives as Alt.
pub(in crate::dashboard) fn stop_source(event: &Event, space: SpaceKey) -> Option<&'static str> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Char(' ' | '\u{3000}'), _)
                    if space != SpaceKey::Types || key.modifiers.contains(KeyModifiers::ALT) =>
                {
                    Some("Space")
                }
                (KeyCode::Char('x' | 'X'), true) => Some("Ctrl-X"),
                (KeyCode::Char('c' | 'C'), true) => Some("Ctrl-C"),
                // The terminal has not said where this key lies, so it may be either of the two.
                (KeyCode::Char(letter), true) if !letter.is_ascii() => Some("Ctrl and a non-Latin key"),
                _ => None,
            }
        }
        Event::Mouse(mouse) if mouse.row == 0 && matches!(mouse.kind, MouseEventKind::Down(_)) => {
            Some("a click on the banner")
        }
        _ => None,
    }
}
