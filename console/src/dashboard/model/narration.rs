//! The order and pace of the presentation's captions.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::captions::Caption;

const READING_TIME: Duration = Duration::from_secs(3);
/// More would leave the captions far behind the picture.
const MAX_WAITING: usize = 4;

/// Events, each shown long enough to be read. With none waiting, the caption tells what the robots are doing.
#[derive(Default)]
pub(in crate::dashboard) struct Narration {
    waiting: VecDeque<Caption>,
    shown_since: Option<Instant>,
}

impl Narration {
    pub fn headline(&self) -> Option<&Caption> {
        self.waiting.front()
    }

    pub fn announce(&mut self, caption: Caption) {
        if self.waiting.back() != Some(&caption) {
            self.waiting.push_back(caption);
        }
        if self.waiting.len() > MAX_WAITING {
            self.advance();
        }
    }

    /// Whether there was a caption to pass.
    pub fn advance(&mut self) -> bool {
        self.shown_since = None;
        self.waiting.pop_front().is_some()
    }

    /// Whether the caption has changed.
    pub fn age(&mut self) -> bool {
        !self.waiting.is_empty()
            && self.shown_since.get_or_insert_with(Instant::now).elapsed() > READING_TIME
            && self.advance()
    }
}
