//! The dashboard's connection to the watchdog. Sending never waits for an answer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use phy_workspaces::control::{Client, LinkError, Reply, Request, Stop, Supervision, latch};
use phy_workspaces::task::Priority;
use phy_workspaces::{Workspace, time};

use super::Role;
use super::model::Message;

const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// Beats to a frozen watchdog would fill the socket, and a stop would then wait behind them.
const MAX_UNANSWERED: usize = 20;

pub(super) struct Link {
    workspace: Workspace,
    role: Role,
    client: Mutex<Option<Client>>,
    unanswered: AtomicUsize,
    messages: Sender<Message>,
}

impl Link {
    pub fn open(
        workspace: &Workspace,
        role: Role,
        messages: Sender<Message>,
    ) -> Result<Arc<Self>, LinkError> {
        let (client, unanswered) = Default::default();
        let link = Arc::new(Self { workspace: workspace.clone(), role, client, unanswered, messages });
        let mut reader = link.connect();
        if role == Role::Supervisor {
            let reader = reader.as_mut().ok_or(LinkError::Closed)?;
            let supervision = if reader.status()?.speed.is_some() {
                Supervision::BeatOrPause
            } else {
                Supervision::BeatOrStop
            };
            reader.call(&Request::Supervise { supervision })?;
        }
        let listener = Arc::clone(&link);
        std::thread::spawn(move || listener.listen(reader));
        Ok(link)
    }

    fn client(&self) -> MutexGuard<'_, Option<Client>> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> Option<Client> {
        let reader = self.workspace.sockets().iter().find_map(|socket| Client::connect(socket).ok())?;
        reader.set_patience(None).ok()?;
        *self.client() = Some(reader.split().ok()?);
        self.unanswered.store(0, Ordering::Relaxed);
        Some(reader)
    }

    fn listen(&self, mut reader: Option<Client>) {
        loop {
            let message = match reader.as_mut().map(Client::receive) {
                Some(Ok(Reply::Status(status))) => {
                    self.unanswered.store(0, Ordering::Relaxed);
                    Message::Status(status)
                }
                Some(Ok(Reply::Figure { figure })) => Message::Figure(figure),
                Some(Ok(_)) => continue,
                Some(Err(LinkError::Refused(reason))) => Message::Notice(format!("refused: {reason}")),
                Some(Err(_)) | None => {
                    (reader, *self.client()) = (None, None);
                    Message::NoWatchdog(latch::read(&self.workspace))
                }
            };
            if self.messages.send(message).is_err() {
                return;
            }
            if reader.is_none() {
                std::thread::sleep(RETRY_PERIOD);
                reader = self.connect();
            }
        }
    }

    pub fn send(&self, request: &Request) {
        if self.client().as_ref().is_none_or(|client| client.send(request).is_err()) {
            let _ = self.messages.send(Message::Notice("no watchdog is there to ask".to_owned()));
        }
    }

    pub fn send_quietly(&self, request: &Request) {
        let _ = self.client().as_ref().map(|client| client.send(request));
    }

    /// On a thread of its own, since the file may be locked.
    pub fn instruct(&self, text: String, priority: Priority, is_simulated: bool) {
        let (workspace, messages) = (self.workspace.clone(), self.messages.clone());
        std::thread::spawn(move || {
            if let Err(problem) = crate::host::post_instruction(&workspace, &text, priority, is_simulated) {
                let _ = messages.send(Message::Notice(problem.to_string()));
            }
        });
    }

    pub fn beat(&self) {
        if self.unanswered.fetch_add(1, Ordering::Relaxed) < MAX_UNANSWERED {
            self.send_quietly(&Request::Beat);
        }
    }

    /// Tells the watchdog, and then the disk, which other watchdogs of the fleet and a frozen one will read.
    pub fn stop(&self, source: &str) {
        self.send_quietly(&Request::Stop { source: source.to_owned() });
        let _ = self.messages.send(Message::StopSent);
        let (workspace, messages) = (self.workspace.clone(), self.messages.clone());
        let stop = Stop { source: source.to_owned(), at: time::stamp(), confirmed: false };
        std::thread::spawn(move || {
            latch::write(&workspace, &stop)
                .map_err(|problem| messages.send(Message::Notice(problem.to_string())))
        });
    }

    /// Robots that depend on this console do not move on while it ends.
    pub fn leave(&self) {
        if self.role == Role::Supervisor {
            self.send_quietly(&Request::Pause);
        }
    }
}
