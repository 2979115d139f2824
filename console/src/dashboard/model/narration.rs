//! The order and pace of the presentation's captions.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::dashboard::content::captions::Caption;

const READING_TIME: Duration = Duration::from_secs(3);
/// More would leave the captions far behind the picture.
const MAX_WAITING: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    English,
    Chinese,
}

impl Language {
    pub fn of_locale() -> Self {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .flat_map(std::env::var)
            .find(|name| !name.is_empty());
        if locale.is_some_and(|name| name.starts_with("zh")) { Self::Chinese } else { Self::English }
    }

    pub fn code(self) -> &'static str {
        self.pick("en", "zh")
    }

    pub fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::English { english } else { chinese }
    }
}

impl std::str::FromStr for Language {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.trim().to_lowercase().as_str() {
            "en" | "english" => Ok(Self::English),
            "zh" | "chinese" | "中文" => Ok(Self::Chinese),
            _ => Err("the language is en or zh".to_owned()),
        }
    }
}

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
