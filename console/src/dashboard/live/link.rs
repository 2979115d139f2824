//! The dashboard's connection to the watchdog. Sending never waits for an answer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use phy_workspaces::control::{Client, LinkError, Reply, Request, Steer, Stop, Supervision, latch};
use phy_workspaces::figure::Meshes;
use phy_workspaces::{Workspace, time};

use crate::dashboard::Role;
use crate::dashboard::message::Message;
use crate::dashboard::terminal::Guard;

const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// Beats to a frozen watchdog would fill the socket, and a stop would then wait behind them.
const MAX_UNANSWERED: usize = 20;

pub(super) struct Link {
    workspace: Workspace,
    role: Role,
    client: Mutex<Option<Client>>,
    unanswered: AtomicUsize,
    unheard_stops: AtomicUsize,
    /// When the oldest unanswered beat was sent.
    beaten: Mutex<Option<Instant>>,
    messages: Sender<Message>,
}

impl Link {
    pub fn open(
        workspace: &Workspace,
        role: Role,
        messages: Sender<Message>,
    ) -> Result<Arc<Self>, LinkError> {
        let (client, unanswered, unheard_stops, beaten) = Default::default();
        let link = Arc::new(Self {
            workspace: workspace.clone(),
            role,
            client,
            unanswered,
            unheard_stops,
            beaten,
            messages,
        });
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

    fn beaten(&self) -> MutexGuard<'_, Option<Instant>> {
        self.beaten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_answer(&self) {
        [&self.unanswered, &self.unheard_stops].iter().for_each(|count| count.store(0, Ordering::Relaxed));
    }

    fn connect(&self) -> Option<Client> {
        let reader = self.workspace.sockets().iter().find_map(|socket| Client::connect(socket).ok())?;
        reader.set_patience(None).ok()?;
        *self.client() = Some(reader.split().ok()?);
        self.note_answer();
        Some(reader)
    }

    fn listen(&self, mut reader: Option<Client>) {
        let mut known = Meshes::default();
        loop {
            let message = match reader.as_mut().map(Client::receive) {
                Some(Ok(Reply::Status(status))) => {
                    self.note_answer();
                    Message::Status(status, self.beaten().take().map(|sent| sent.elapsed()))
                }
                Some(Ok(Reply::Figure { figure, meshes })) => {
                    known.add(meshes);
                    Message::Figure(figure.map(|figure| Arc::new(known.fill(figure))))
                }
                Some(Ok(Reply::Telemetry(telemetry))) => Message::Telemetry(telemetry),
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
        self.tell(*request == Request::Figure, |client| client.send(request));
    }

    pub fn steer(&self, steer: &Steer) {
        self.tell(*steer == Steer::Telemetry, |client| client.steer(steer));
    }

    /// A watchdog that has stopped answering is told nothing more but the stop, for which its socket keeps room.
    fn tell(&self, is_quiet: bool, write: impl FnOnce(&Client) -> Result<(), LinkError>) {
        let is_answering = self.unanswered.load(Ordering::Relaxed) < MAX_UNANSWERED;
        let is_sent = is_answering && self.client().as_ref().is_some_and(|client| write(client).is_ok());
        if !is_sent && !is_quiet {
            let _ = self.messages.send(Message::Notice("no watchdog is there to ask".to_owned()));
        }
    }
}

impl Guard for Link {
    /// Tells the watchdog, and then the disk, which other watchdogs of the fleet and a frozen one will read.
    fn stop(&self, source: &str) {
        // A held key repeats. It must neither fill the socket of a frozen watchdog nor be lost on a live one.
        if self.unheard_stops.fetch_add(1, Ordering::Relaxed) < MAX_UNANSWERED {
            let _ = self
                .client()
                .as_ref()
                .map(|client| client.send(&Request::Stop { source: source.to_owned() }));
        }
        let _ = self.messages.send(Message::StopSent);
        let (workspace, messages) = (self.workspace.clone(), self.messages.clone());
        let stop = Stop { source: source.to_owned(), at: time::stamp(), confirmed: false };
        std::thread::spawn(move || {
            latch::write(&workspace, &stop)
                .map_err(|problem| messages.send(Message::Notice(problem.to_string())))
        });
    }

    fn beat(&self) {
        if self.unanswered.fetch_add(1, Ordering::Relaxed) == 0 {
            *self.beaten() = Some(Instant::now());
        }
        self.tell(true, |client| client.send(&Request::Beat));
    }

    fn pause(&self) {
        self.tell(true, |client| client.send(&Request::Pause));
    }

    /// Robots that depend on this console do not move on while it ends.
    fn leave(&self) {
        if self.role == Role::Supervisor {
            self.pause();
        }
    }
}
