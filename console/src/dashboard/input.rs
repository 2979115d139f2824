//! The loop that reads the stop key. The heartbeat comes from here, so it vouches for just that.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};

use super::keys::{self, Intent};
use super::link::Link;
use super::model::Message;

const BEAT_PERIOD: Duration = Duration::from_millis(100);

pub(super) fn spawn(link: Arc<Link>, messages: Sender<Message>) {
    std::thread::spawn(move || {
        let _ = read_keys(&link, &messages);
        link.leave();
        let _ = messages.send(Message::Quit);
    });
}

fn read_keys(link: &Link, messages: &Sender<Message>) -> std::io::Result<()> {
    let (mut next_beat, mut is_typing) = (Instant::now(), false);
    loop {
        if event::poll(next_beat.saturating_duration_since(Instant::now()))? {
            let event = event::read()?;
            match stop_source(&event, is_typing) {
                Some(source) => {
                    link.stop(source);
                    is_typing = false;
                }
                None => drop(messages.send(route(event, &mut is_typing))),
            }
        }
        if Instant::now() >= next_beat {
            link.beat();
            next_beat = Instant::now() + BEAT_PERIOD;
        }
    }
}

/// Whether a text field has the keys is decided here and not by the screen, which may lag or be blocked.
fn route(event: Event, is_typing: &mut bool) -> Message {
    let pressed = event
        .as_key_press_event()
        .filter(|key| !key.modifiers.contains(KeyModifiers::CONTROL))
        .map(|key| key.code);
    if *is_typing && matches!(event, Event::Key(_) | Event::Paste(_)) {
        *is_typing =
            !matches!(event.as_key_press_event().map(|key| key.code), Some(KeyCode::Enter | KeyCode::Esc));
        return Message::Typed(event);
    }
    match pressed.and_then(keys::intent) {
        Some(Intent::Type(purpose)) => {
            *is_typing = true;
            Message::OpenField(purpose)
        }
        _ => Message::Input(event),
    }
}

/// Extra modifiers do not matter: a quick Esc before a stop key arrives as Alt.
fn stop_source(event: &Event, is_typing: bool) -> Option<&'static str> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Char(' ' | '\u{3000}'), _)
                    if !is_typing || key.modifiers.contains(KeyModifiers::ALT) =>
                {
                    Some("Space")
                }
                (KeyCode::Char('x' | 'X'), true) => Some("Ctrl-X"),
                (KeyCode::Char('c' | 'C'), true) => Some("Ctrl-C"),
                _ => None,
            }
        }
        Event::Mouse(mouse) if mouse.row == 0 && matches!(mouse.kind, MouseEventKind::Down(_)) => {
            Some("a click on the banner")
        }
        Event::Paste(text) if text.contains(['\x18', '\x03']) => Some("a stop key during a paste"),
        _ => None,
    }
}
