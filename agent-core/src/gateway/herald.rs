//! The gateway's own news.

use std::sync::Arc;

use phy_workspaces::task::{Remark, Tone};

use crate::chat::{Address, Outbox};
use crate::front::Front;

pub(crate) struct Herald {
    pub front: Arc<Front>,
    pub outbox: Arc<Outbox>,
    pub tell: fn(&str),
}

impl Herald {
    /// For the terminal and the log.
    pub fn note(&self, text: &str) {
        tracing::info!(?text);
        (self.tell)(text);
    }

    /// Also for the transcript, and for this chat or else those that are notified.
    pub fn announce(&self, text: &str, chat: Option<&Address>) {
        self.note(text);
        let (seconds, speaker) = (self.front.status().seconds, "gateway".to_owned());
        let _ = self.front.writer().add_remark(&Remark {
            seconds,
            speaker,
            text: text.to_owned(),
            tone: Tone::Plain,
        });
        chat.map_or(&self.outbox.notified[..], std::slice::from_ref)
            .iter()
            .for_each(|chat| self.outbox.say(chat, text));
    }
}
