//! What takes the operator's keys: a dialog, a text field or the jog.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{KeyEvent, KeyEventKind};

use super::{Field, Form, Jogging, Question, Viewport};
use crate::dashboard::content::Filter;
use crate::dashboard::keys::{self, Intent, Purpose, Push, Scope};
use crate::dashboard::pane::Pane;
use crate::dashboard::terminal::SpaceKey;

/// Longer than a terminal waits before it repeats a key, so that a held key counts once.
pub(super) const REPEAT_GAP: Duration = Duration::from_millis(700);

#[derive(Clone, Debug, PartialEq)]
pub(in crate::dashboard) enum Dialog {
    Help,
    Confirm(Question),
    Form,
    /// All that is known of one row.
    Record {
        path: String,
        text: String,
    },
}

#[derive(Default)]
pub(in crate::dashboard) struct Input {
    /// How many input events have been taken in.
    pub events: u64,
    pub dialog: Option<Dialog>,
    pub dialog_viewport: Viewport,
    /// Kept when its dialog closes, so that a stop loses no draft.
    pub form: Option<Form>,
    pub jogging: Option<Jogging>,
    /// When the leader's key was last pressed.
    pub(super) led_at: Option<Instant>,
    /// When each key that went down in a jog last came.
    pushed_at: [Option<Instant>; Push::COUNT],
    pub typing: Option<Purpose>,
    pub fields: [Field; Purpose::COUNT],
    /// The pane that the search is for.
    pub searched: Pane,
    /// The file to edit once the robots have paused, and since when that is awaited.
    pub(super) awaited_edit: Option<(PathBuf, Instant)>,
}

impl Input {
    pub fn field(&self, purpose: Purpose) -> &Field {
        &self.fields[purpose as usize]
    }

    pub fn filter(&self, pane: Pane) -> Option<Filter> {
        Filter::of(self.field(Purpose::Search).text()).filter(|_| self.searched == pane)
    }

    pub fn space_key(&self) -> SpaceKey {
        match self.typing.map(|purpose| self.field(purpose).takes_space()) {
            None => SpaceKey::NoField,
            Some(true) => SpaceKey::Types,
            Some(false) => SpaceKey::Stops,
        }
    }

    pub fn is_jogging(&self) -> bool {
        self.jogging.is_some()
    }

    /// Takes note of a key, wherever it goes. `true` if it is a key of the jog that may only be repeating.
    pub(super) fn note_key(&mut self, key: &KeyEvent, at: Instant) -> bool {
        let Some(Intent::Push(push)) = keys::intent(key.code, &[Scope::Jog]) else { return false };
        let is_held = key.kind == KeyEventKind::Repeat
            || self.pushed_at[push as usize].is_some_and(|last| at < last + REPEAT_GAP);
        self.pushed_at[push as usize] = (is_held || self.is_jogging()).then_some(at);
        is_held
    }

    /// A question that was open before a stop must not be answered by accident after it.
    pub(super) fn close_all(&mut self) {
        (self.dialog, self.typing, self.jogging, self.awaited_edit) = (None, None, None, None);
    }
}
