//! Who gets a key or a click: a text field, a dialog, or the table of keys.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{Dialog, Model};
use crate::dashboard::keys::{self, Intent, Scope};
use crate::dashboard::message::{Effect, Transport};
use crate::dashboard::pane::Pane;
use crate::dashboard::{Role, terminal};

const WHEEL_ROWS: isize = 3;

impl Model {
    /// The scopes of keys that are in force, the narrowest first.
    pub fn scopes(&self) -> Vec<Scope> {
        let (is_live, pane) =
            (self.role != Role::Replay, Some(self.layout.focus).filter(|_| !self.layout.is_presenting));
        let shows_file = self.layout.viewports[self.layout.focus as usize].shows_file;
        let is_editable = |wanted: Pane| is_live && pane == Some(wanted) && !shows_file;
        let scopes = [
            (Scope::Jog, self.input.is_jogging()),
            (Scope::Leader, self.leader().is_some()),
            (Scope::Ask, self.ask().is_some()),
            (Scope::Witness, self.link.robots_question().is_some()),
            (Scope::Show, self.layout.is_presenting),
            (
                Scope::Search,
                pane.is_some_and(|pane| {
                    self.input.filter(pane).is_some() && (shows_file || pane == Pane::Task)
                }),
            ),
            (Scope::World, pane == Some(Pane::World)),
            (Scope::Task, pane == Some(Pane::Task)),
            (Scope::Actions, is_editable(Pane::Actions)),
            (Scope::Sessions, is_editable(Pane::Sessions)),
            (Scope::Lessons, is_editable(Pane::Lessons)),
            (Scope::Files, pane.is_some_and(Pane::is_file)),
            (if is_live { Scope::Live } else { Scope::Replay }, true),
            (Scope::World, true),
            (Scope::Everywhere, true),
        ];
        scopes.into_iter().filter_map(|(scope, applies)| applies.then_some(scope)).collect()
    }

    pub(super) fn take_input(&mut self, event: &Event, at: Instant) {
        self.input.events += 1;
        // The reading thread took it for a space in a text field, and none belongs there.
        if let Some(source) = terminal::stop_source(event, self.input.space_key()) {
            return self.effects.push(Effect::Stop(source));
        }
        if !matches!(event, Event::Mouse(_)) {
            self.is_changed |= std::mem::replace(&mut self.hardware.is_deaf, *event == Event::FocusLost)
                != self.hardware.is_deaf;
        }
        let is_held = matches!(event, Event::Key(key) if self.input.note_key(key, at));
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {
                if let Some(Intent::Push(push)) = keys::intent(key.code, &[Scope::Jog]) {
                    self.release(push);
                }
            }
            Event::FocusLost => self.end_jog(),
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Up(_)) => {
                return;
            }
            Event::Mouse(mouse) => self.point(*mouse, at),
            _ if self.input.typing.is_some() => self.type_in(event),
            _ if self.input.dialog == Some(Dialog::Form) => self.fill_in(event),
            Event::Key(key) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.press(key.code, is_held, at)
            }
            Event::Paste(_) => self.notify("a paste is only ever text; press i first"),
            _ => return,
        }
        self.is_changed = true;
    }

    fn press(&mut self, key: KeyCode, is_held: bool, at: Instant) {
        match (self.input.dialog.take(), keys::intent(key, &[Scope::Everywhere])) {
            (Some(Dialog::Confirm(question)), _) => self.answer_question(question, key),
            (Some(dialog @ (Dialog::Help | Dialog::Record { .. })), Some(Intent::Scroll(rows))) => {
                self.input.dialog = Some(dialog);
                self.input.dialog_viewport.slide(rows);
            }
            (Some(_), _) => {}
            (None, _) => match keys::intent(key, &self.scopes()) {
                // A jog can end under a held key, whose other meaning would change how the robots move.
                Some(Intent::Lead | Intent::StepByStep) if is_held => {}
                Some(intent) => self.act(intent, at),
                None => {}
            },
        }
    }

    fn point(&mut self, mouse: MouseEvent, at: Instant) {
        let place = Position::new(mouse.column, mouse.row);
        let pane =
            Pane::ALL.into_iter().find(|pane| self.layout.viewports[*pane as usize].area.contains(place));
        let button = self
            .layout
            .drawn
            .buttons
            .iter()
            .find(|(area, _)| area.contains(place))
            .map(|(_, intent)| *intent);
        let turn = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            _ => 0,
        };
        let (timeline, is_click) =
            (self.layout.drawn.timeline, matches!(mouse.kind, MouseEventKind::Down(_)));
        match (pane, button, &self.cursor) {
            _ if self.input.dialog.is_some() => self.input.dialog_viewport.slide(turn * WHEEL_ROWS),
            (Some(Pane::World), ..) if turn != 0 => self.layout.viewpoint.magnify(-turn),
            (Some(Pane::Task), ..) if turn != 0 => self.log.record.pick_step(turn, |_| true),
            (Some(pane), ..) if turn != 0 => self.layout.viewports[pane as usize].slide(turn * WHEEL_ROWS),
            (.., Some(cursor)) if turn == 0 && timeline.contains(place) => {
                let share = f64::from(place.x - timeline.x) / f64::from(timeline.width.max(2) - 1);
                self.effects.push(Effect::Transport(Transport::To(share * cursor.end)));
            }
            (_, Some(intent), _) if is_click && self.input.typing.is_none() => self.act(intent, at),
            (Some(pane), ..) if is_click && !self.layout.is_presenting => {
                self.layout.focus_on(pane);
                self.layout.viewports[pane as usize].click(mouse.row);
            }
            _ => {}
        }
    }
}
