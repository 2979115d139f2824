//! Keeps the pictures on the screen up to date, one at a time.
//!
//! The next is sent only once the terminal has said that it has taken the last. A full pipe would not tell, since ssh
//! buffers megabytes. So a slow link gets fewer pictures, and never a backlog.

use std::io::{self, Write};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use phy_graphics::inline::kitty_delete;
use ratatui::layout::Rect;

use super::abilities::Abilities;
use super::output::Output;
use super::painter::{self, move_to};
use crate::dashboard::message::Message;
use crate::dashboard::notice::{Answer, Notice};
use crate::dashboard::painting::{Medium, Painting, Protocol};
use crate::dashboard::picture::{Label, Picture};

const READY_QUESTION: &str = "\x1b[5n";
/// After this, its answer counts as lost.
const READY_TIMEOUT: Duration = Duration::from_secs(20);
/// A link that takes longer for a picture is then left to the text for as long again.
const SLOW: Duration = Duration::from_millis(200);

pub(super) struct Gallery {
    pub abilities: Abilities,
    /// How many rounds of questions the terminal has been asked.
    pub asked: u64,
    painter: Sender<Painting>,
    medium: Option<Medium>,
    wanted: Vec<Picture>,
    /// Without their bytes, and the oldest first.
    shown: Vec<Painting>,
    is_painting: bool,
    finished: Option<Painting>,
    last_id: u32,
    /// When the picture was sent that the terminal has not yet taken.
    sent: Option<Instant>,
    /// Set on a slow link.
    rests_until: Option<Instant>,
}

impl Gallery {
    pub fn new(abilities: Abilities, messages: Sender<Message>) -> Self {
        Self {
            abilities,
            asked: 0,
            painter: painter::spawn(messages),
            medium: None,
            wanted: Vec::new(),
            shown: Vec::new(),
            is_painting: false,
            finished: None,
            last_id: 0,
            sent: None,
            rests_until: None,
        }
    }

    /// `true` if the panes must be drawn again.
    pub fn take(&mut self, notice: Notice) -> bool {
        match notice {
            Notice::Painted(painting) => (self.is_painting, self.finished) = (false, Some(*painting)),
            Notice::Answer(Answer::Ready) => {
                let took = self.sent.take().map(|sent| sent.elapsed());
                self.rests_until = took.filter(|took| *took > SLOW).map(|took| Instant::now() + took);
            }
            Notice::Answer(answer) => {
                self.abilities.take(answer);
                return true;
            }
        }
        false
    }

    /// As a frame of text is drawn. With `is_cleared`, the screen holds no picture any more.
    pub fn want(&mut self, wanted: &[Picture], is_cleared: bool, out: &mut Output) -> io::Result<()> {
        (self.medium, self.wanted) = (self.abilities.medium(), wanted.to_vec());
        let is_gone = |it: &mut Painting| is_cleared || wanted.iter().all(|own| own.area != it.picture.area);
        for gone in self.shown.extract_if(.., is_gone) {
            delete(&gone, out)?;
            // Under the next picture no text is drawn, and kitty would go on showing the old labels over it.
            let erasures: String =
                wanted.iter().map(|own| erase_labels(&gone.picture, own.area, &[])).collect();
            if !erasures.is_empty() {
                write!(out, "\x1b7{erasures}\x1b8")?;
            }
        }
        Ok(())
    }

    /// Some picture is not as it is wanted.
    pub fn is_pending(&self) -> bool {
        self.outdated().is_some()
    }

    fn outdated(&self) -> Option<&Picture> {
        let is_shown =
            |own: &Picture| self.shown.iter().any(|it| it.picture == *own && Some(it.medium) == self.medium);
        let age = |own: &&Picture| self.shown.iter().position(|it| it.picture.area == own.area);
        self.wanted.iter().filter(|own| !is_shown(own)).min_by_key(age)
    }

    /// Sends what has been painted if the link is free, and has the next picture painted.
    pub fn advance(&mut self, out: &mut Output) -> io::Result<()> {
        self.sent.take_if(|sent| sent.elapsed() > READY_TIMEOUT);
        let is_resting = self.rests_until.is_some_and(|until| Instant::now() < until);
        let is_free = !out.is_behind() && self.sent.is_none() && !is_resting;
        if let Some(painting) = self.finished.take_if(|_| is_free)
            && self.wanted.iter().any(|own| own.area == painting.picture.area)
        {
            self.send(painting, out)?;
        }
        // On a slow link, one that was painted ahead would be old when its turn came.
        let may_begin = self.rests_until.is_none() || (!is_resting && self.sent.is_none());
        if may_begin
            && !self.is_painting
            && self.finished.is_none()
            && let Some((picture, medium)) = self.outdated().cloned().zip(self.medium)
        {
            (self.is_painting, self.last_id) = (true, self.last_id % 1000 + 1);
            let _ = self.painter.send(Painting { picture, medium, id: self.last_id, bytes: Vec::new() });
        }
        Ok(())
    }

    fn send(&mut self, mut painting: Painting, out: &mut Output) -> io::Result<()> {
        let old = self.shown.extract_if(.., |it| it.picture.area == painting.picture.area).next();
        // One update, with the cursor saved and restored around it.
        out.write_all(b"\x1b[?2026h\x1b7")?;
        if let Some(old) = &old {
            // One that stays would blink in a terminal that is slow to take the picture.
            out.write_all(erase_labels(&old.picture, old.picture.area, &painting.picture.labels).as_bytes())?;
        }
        out.write_all(&std::mem::take(&mut painting.bytes))?;
        old.iter().try_for_each(|old| delete(old, out))?;
        out.write_all(b"\x1b8\x1b[?2026l")?;
        self.shown.push(painting);
        if self.abilities.has_answered() {
            (self.sent, self.asked) = (Some(Instant::now()), self.asked + 1);
            out.write_all(READY_QUESTION.as_bytes())?;
        }
        out.flush()
    }
}

/// Only what lies in `room`. It moves the cursor.
fn erase_labels(picture: &Picture, room: Rect, kept: &[Label]) -> String {
    let parts = picture
        .labels
        .iter()
        .filter(|label| !kept.contains(label))
        .map(|label| label.area().intersection(room));
    let erase = |part: Rect| format!("{}\x1b[{}X", move_to(part.x, part.y), part.width);
    parts.filter(|part| !part.is_empty()).map(erase).collect()
}

/// Text takes the place of the other kinds.
fn delete(painting: &Painting, out: &mut Output) -> io::Result<()> {
    match painting.medium.protocol {
        Protocol::Kitty => out.write_all(kitty_delete(painting.id).as_bytes()),
        Protocol::Iterm2 | Protocol::Sixel { .. } => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use ratatui::layout::Position;

    use super::*;
    use crate::dashboard::picture::Source;

    #[test]
    fn old_labels_are_erased_only_where_the_next_picture_lies() {
        let labels =
            [(2, 1), (8, 3), (2, 4)].map(|(x, y)| Label { at: Position::new(x, y), text: "cube".into() });
        let plain = Picture::plain(Rect::new(0, 1, 20, 8), Source::Photo(Arc::default()));
        let old = Picture { labels: labels.into(), ..plain };
        assert_eq!(erase_labels(&old, Rect::new(0, 2, 10, 7), &[]), "\x1b[4;9H\x1b[2X\x1b[5;3H\x1b[4X");
        assert_eq!(erase_labels(&old, old.area, &old.labels[..2]), "\x1b[5;3H\x1b[4X");
    }
}
