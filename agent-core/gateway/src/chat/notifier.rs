//! The gateway's own news.

use std::sync::Arc;

use phy_agent_core::chat::Address;
use phy_workspaces::task::{Remark, Tone};

use super::Outbox;
use crate::workspace_api::WorkspaceApi;

pub(crate) struct Notifier {
    pub api: Arc<WorkspaceApi>,
    pub outbox: Arc<Outbox>,
    pub tell: fn(&str),
}

impl Notifier {
    /// For the terminal and the log.
    pub fn note(&self, text: &str) {
        tracing::info!(?text);
        (self.tell)(text);
    }

    /// Also for the transcript, and for this chat or else those that are notified.
    pub fn announce(&self, text: &str, chat: Option<&Address>) {
        self.note(text);
        let (seconds, speaker) = (self.api.status().seconds, "gateway".to_owned());
        let _ = self.api.writer().add_remark(&Remark {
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
