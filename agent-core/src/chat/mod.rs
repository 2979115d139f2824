//! What a chat platform implements. A channel only carries messages: who is heard, what a message means, and
//! what is sent when are the gateway's business, and the same for all.

mod address;
mod inbox;
mod setup;

use std::time::{Duration, SystemTime};

use phy_workspaces::Problem;

pub use self::address::Address;
pub use self::inbox::{Inbox, Recipient};
pub use self::setup::ChannelSetup;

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

/// Opens a channel. It must not connect yet.
pub type Open = fn(&ChannelSetup<'_>) -> Result<Box<dyn Channel>, Problem>;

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
