//! Stand-ins for the chat platforms, written from their documentation. The real ones are out of reach.

mod discord;
mod feishu;
mod telegram;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use discord::Discord;
pub use feishu::Feishu;
pub use telegram::Telegram;

use super::http::Answer;
use super::wait_for;

pub const SECRETS: [(&str, &str); 5] = [
    ("PHY_TELEGRAM_TOKEN", "1234:telegram-3f9a"),
    ("PHY_DISCORD_TOKEN", "discord-8b21"),
    ("PHY_FEISHU_SECRET", "feishu-app-55c0"),
    ("PHY_FEISHU_ENCRYPT_KEY", "feishu-key-91d4"),
    ("PHY_FEISHU_VERIFICATION_TOKEN", "feishu-verify-0e7a"),
];
pub const OWNER: u64 = 41;
const WAIT_S: u64 = 2;

/// A direct message, so its chat has its sender's number.
#[derive(Clone)]
pub struct Post {
    pub id: u64,
    pub sender: u64,
    pub text: String,
    pub sent_s: u64,
}

impl Post {
    pub fn new(id: u64, text: &str) -> Self {
        Self {
            id,
            sender: OWNER,
            text: text.to_owned(),
            sent_s: SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Mishap {
    RateLimit,
    Drop,
}

#[derive(Default)]
pub struct Log {
    /// Each with its chat, as a reader sees it.
    pub texts: Vec<(String, String)>,
    pub pictures: usize,
    /// What the next attempts to send meet.
    pub mishaps: VecDeque<Mishap>,
    pub is_down: bool,
    pub broken_rules: Vec<String>,
    quiet_until: Option<Instant>,
}

impl Log {
    fn require(&mut self, holds: bool, rule: &str) {
        self.broken_rules.extend((!holds).then(|| rule.to_owned()));
    }

    /// `Err` is what an attempt to send gets in place of being taken.
    fn admit(&mut self, limited: Answer) -> Result<(), Option<Answer>> {
        self.require(self.quiet_until.is_none_or(|until| Instant::now() >= until), "it did not wait as told");
        match self.mishaps.pop_front() {
            Some(Mishap::RateLimit) => {
                self.quiet_until = Some(Instant::now() + Duration::from_secs(WAIT_S));
                Err(Some(limited))
            }
            None if !self.is_down => Ok(()),
            _ => Err(None),
        }
    }

    fn take_picture(&mut self, form: &[u8], field: &str) {
        let has = |part: &[u8]| form.windows(part.len()).any(|window| window == part);
        self.require(
            has(b"\x89PNG") && has(format!("name=\"{field}\"").as_bytes()),
            "a picture is a PNG in its field",
        );
        self.pictures += 1;
    }
}

type Shared = Arc<Mutex<Log>>;

pub trait Platform {
    /// Its table in gateway.toml, with `OWNER` allowed.
    fn settings(&self) -> String;
    fn post(&self, post: &Post);
    /// Drops the connection on which the gateway listens.
    fn cut(&self);
    fn log(&self) -> MutexGuard<'_, Log>;

    fn said(&self) -> String {
        self.log().texts.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// Returns the message that has it.
    #[track_caller]
    fn hear(&self, text: &str) -> String {
        wait_for(text, || {
            self.log().texts.iter().map(|(_, said)| said).rfind(|said| said.contains(text)).cloned()
        })
    }
}
