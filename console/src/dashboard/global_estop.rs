//! The stop key on a screen that has no robots of its own: the picker, and a replay.

use std::sync::mpsc::Sender;

use phy_workspaces::control::{self, Client, Request, Stop, latch};
use phy_workspaces::{Workspace, time};

use super::message::Message;
use super::terminal::Guard;

pub(super) struct GlobalEstop {
    /// The one to stop if it runs. With none, every running workspace of this user is stopped.
    pub workspace: Option<Workspace>,
    pub messages: Sender<Message>,
}

impl Guard for GlobalEstop {
    fn stop(&self, source: &str) {
        let (workspace, messages) = (self.workspace.clone(), self.messages.clone());
        let stop = Stop { source: source.to_owned(), at: time::stamp(), confirmed: false };
        std::thread::spawn(move || {
            let mut workspaces =
                workspace.map_or_else(control::running_workspaces, |workspace| vec![workspace]);
            workspaces.retain(|workspace| tell(workspace, &stop));
            let _ = workspaces.iter().map(|workspace| latch::write(workspace, &stop)).collect::<Vec<_>>();
            messages.send(Message::Notice(match workspaces.len() {
                0 => "no robot is running here, so there is nothing to stop; q quits".to_owned(),
                count => format!(
                    "E-STOP sent to {count} running; `phy-console status` shows whether they stand still"
                ),
            }))
        });
    }
}

/// Whether any watchdog was there to be told.
fn tell(workspace: &Workspace, stop: &Stop) -> bool {
    let clients = workspace.sockets().into_iter().flat_map(|socket| Client::connect(&socket));
    clients.filter(|client| client.send(&Request::Stop { source: stop.source.clone() }).is_ok()).count() > 0
}
