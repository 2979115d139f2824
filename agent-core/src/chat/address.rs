//! The name of one chat on one channel.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A chat, written `CHANNEL:ID`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    pub channel: String,
    pub chat: String,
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
