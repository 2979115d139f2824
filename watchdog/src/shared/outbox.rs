//! Where the replies to one client go.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use phy_workspaces::control::Reply;

/// Replies past this many unread ones are dropped, so that a client that does not read blocks nobody.
const UNREAD_REPLIES: usize = 1024;

#[derive(Clone)]
pub(crate) struct Outbox(SyncSender<Reply>);

impl Outbox {
    pub fn open() -> (Self, Receiver<Reply>) {
        let (sender, replies) = sync_channel(UNREAD_REPLIES);
        (Self(sender), replies)
    }

    pub fn send(&self, reply: Reply) {
        let _ = self.0.try_send(reply);
    }

    pub fn answer(&self, result: Result<(), String>) {
        self.send(result.map_or_else(|reason| Reply::Refused { reason }, |()| Reply::Done));
    }
}
