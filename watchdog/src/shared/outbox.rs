//! Where the replies to one client go.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use phy_workspaces::control::Reply;
use phy_workspaces::figure::{Figure, Meshes};

use crate::locked;

/// Replies past this many unread ones are dropped, so that a client that does not read blocks nobody.
const UNREAD_REPLIES: usize = 1024;
/// About a quarter of the longest message. The other meshes come with later figures.
const TRIANGLES_A_REPLY: usize = 25_000;

#[derive(Clone)]
pub(crate) struct Outbox {
    replies: SyncSender<Reply>,
    sent: Arc<Mutex<Meshes>>,
}

impl Outbox {
    pub fn open() -> (Self, Receiver<Reply>) {
        let (sender, replies) = sync_channel(UNREAD_REPLIES);
        (Self { replies: sender, sent: Arc::default() }, replies)
    }

    pub fn send(&self, reply: Reply) {
        let _ = self.replies.try_send(reply);
    }

    pub fn send_figure(&self, figure: Option<Figure>) {
        let mut sent = locked(&self.sent);
        let meshes = figure.iter().flat_map(|figure| sent.take_new(figure, TRIANGLES_A_REPLY)).collect();
        self.send(Reply::Figure { figure, meshes });
    }

    pub fn answer(&self, result: Result<(), String>) {
        self.send(result.map_or_else(|reason| Reply::Refused { reason }, |()| Reply::Done));
    }
}
