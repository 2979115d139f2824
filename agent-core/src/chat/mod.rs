//! Chat platforms, behind one trait. A channel only carries messages: who is heard, what a message means, and
//! what is sent when are the same for all.

mod bus;
mod discord;
mod feishu;
mod media;
mod outbox;
mod questions;
mod reports;
mod router;
mod setup;
mod split;
mod telegram;
mod web;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use phy_workspaces::Problem;
use serde::{Deserialize, Serialize};

pub use self::bus::Inbox;
pub(crate) use self::bus::{Bus, keep_listening};
pub(crate) use self::outbox::Outbox;
pub(crate) use self::questions::Questions;
pub(crate) use self::reports::report;
pub(crate) use self::router::{Route, Router};
pub use self::setup::ChannelSetup;
pub(crate) use self::setup::Surroundings;

/// One connection to a chat platform. `listen` and `send` each have a thread, so both may block.
pub trait Channel: Send + Sync {
    /// Hands each message to the inbox, for as long as the connection lasts. It is then called again, after a rest.
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble>;

    /// A part that is sent again has the same `id`, by which a platform can drop the double.
    fn send(&self, chat: &str, id: &str, part: Part<'_>) -> Result<(), Trouble>;

    /// The longest text, in UTF-16 units once it is escaped.
    fn max_length(&self) -> usize;

    /// What is sent for one character, so that the platform shows it as it is.
    fn escape(&self, letter: char) -> String {
        letter.into()
    }

    /// The least time between two parts to this chat.
    fn gap(&self, _chat: &str) -> Duration {
        Duration::from_secs(1)
    }
}

pub(crate) type Named = (String, Arc<dyn Channel>);

/// Opens a channel. It must not connect yet.
pub type Open = fn(&ChannelSetup<'_>) -> Result<Box<dyn Channel>, Problem>;

pub(crate) const BUILT_IN: [(&str, Open); 3] =
    [("telegram", telegram::open), ("discord", discord::open), ("feishu", feishu::open)];

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Part<'a> {
    /// Escaped, and within the limit.
    Text(&'a str),
    Png(&'a [u8]),
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Incoming {
    pub chat: String,
    /// The same each time that the platform delivers this message, and no other's in its chat.
    pub id: String,
    /// An id that its owner cannot choose, as opposed to a name.
    pub sender: String,
    /// By the platform's clock.
    pub sent: SystemTime,
    pub text: String,
}

impl Incoming {
    pub fn new(chat: &str, id: &str, sender: &str, sent: SystemTime, text: &str) -> Self {
        let [chat, id, sender, text] = [chat, id, sender, text].map(str::to_owned);
        Self { chat, id, sender, sent, text }
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Trouble {
    /// A rate limit.
    #[error("the platform asks for a wait of {0:?}")]
    Wait(Duration),
    /// It is tried again, ever more slowly.
    #[error("{0}")]
    Passing(String),
    /// Trying again soon would not help: a part is dropped, and a channel rests for ten minutes.
    #[error("{0}")]
    Lasting(String),
}

/// Rests that double, from one try to the next.
#[derive(Default)]
struct Backoff(u32);

impl Backoff {
    const FIRST: Duration = Duration::from_millis(250);
    const LONGEST: Duration = Duration::from_secs(30);

    fn next(&mut self) -> Duration {
        self.0 = (self.0 + 1).min(16);
        (Self::FIRST * (1 << (self.0 - 1))).min(Self::LONGEST)
    }
}

/// A chat, written `CHANNEL:ID`.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    pub(crate) channel: String,
    pub(crate) chat: String,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.trim().split_once(':').filter(|(channel, chat)| !channel.is_empty() && !chat.is_empty());
        let (channel, chat) = parts.ok_or("write a chat as CHANNEL:ID, such as telegram:12345")?;
        Ok(Self { channel: channel.to_lowercase(), chat: chat.to_owned() })
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.channel, self.chat)
    }
}
