use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use phy_workspaces::control::{Reply, Request, Steer, Supervision, Telemetry, Tending};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::{excerpt, printable};

use crate::locked;
use crate::safety::{Heartbeat, Operator};
use crate::shared::{Event, Outbox, Shared};

/// One client of a watchdog, over the socket or inside the process.
pub struct Connection {
    id: u64,
    shared: Arc<Shared>,
    outbox: Outbox,
}

impl Connection {
    pub(crate) fn open(shared: &Arc<Shared>) -> (Self, Receiver<Reply>) {
        let (outbox, replies) = Outbox::open();
        let id = shared.connections.fetch_add(1, Ordering::Relaxed);
        (Self { id, shared: Arc::clone(shared), outbox }, replies)
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.shared.profiles
    }

    /// Waits for the next of this connection's replies. `None` once the watchdog is closing.
    pub fn next_reply(&self, replies: &Receiver<Reply>) -> Option<Reply> {
        loop {
            match replies.recv_timeout(Duration::from_millis(100)) {
                Ok(reply) => return Some(reply),
                Err(_) if self.shared.interlock.state().is_closing => return None,
                Err(_) => {}
            }
        }
    }

    /// The believed scene as of the last `Settled`; ENVIRONMENT.md says the same.
    pub fn scene(&self) -> Scene {
        locked(&self.shared.board).scene.clone()
    }

    /// Never blocks. What makes robots safer is done here and now; the rest goes to the coordinator.
    pub fn send(&self, request: Request) {
        let interlock = &self.shared.interlock;
        match request {
            Request::Stop { source } => {
                let source = printable(&excerpt(&source));
                *locked(&self.shared.last_stop_request) = Some(source.clone());
                interlock.stop(&source);
                self.send_status();
            }
            Request::Status => self.send_status(),
            Request::Beat => {
                let mut supervisor = locked(&self.shared.supervisor);
                supervisor
                    .iter_mut()
                    .filter(|beat| beat.connection == self.id)
                    .for_each(|beat| beat.last = Instant::now());
                drop(supervisor);
                self.shared.turn_of(self.id).inspect(|turn| turn.note_beat());
                self.send_status();
            }
            Request::Supervise { supervision } => self.outbox.answer(self.supervise(supervision)),
            Request::Pause => {
                interlock.pause("paused by the operator");
                self.outbox.send(Reply::Done);
            }
            Request::TakeControl { name } => {
                let operator = Operator { connection: self.id, name: printable(&excerpt(&name)) };
                self.outbox.answer(interlock.take_control(operator));
            }
            Request::Shutdown => {
                self.outbox.send(Reply::Done);
                interlock.close();
            }
            request => {
                self.shared.send(Event::Request { sender: self.id, request, outbox: self.outbox.clone() })
            }
        }
    }

    pub fn telemetry(&self) -> Telemetry {
        let mut telemetry = locked(&self.shared.board).telemetry.clone();
        telemetry.leader = self.shared.leader.as_ref().map(|leader| leader.shown());
        telemetry.has_control = self.shared.interlock.has_control(self.id);
        telemetry
    }

    /// Never blocks.
    pub fn steer(&self, steer: Steer) {
        match (steer, &self.outbox) {
            (Steer::Telemetry, outbox) => outbox.send(Reply::Telemetry(Box::new(self.telemetry()))),
            (Steer::Watch { camera }, outbox) => {
                super::watching::answer(&self.shared, &camera, outbox.clone())
            }
            // A hand may be trapped, so this does not wait for the journal either.
            (Steer::Tend { robot, tending: Tending::TorqueOff }, outbox)
                if let Some(lane) = self.shared.profiles.iter().position(|profile| profile.id == robot) =>
            {
                self.shared.tend(lane, Tending::TorqueOff, outbox)
            }
            (steer, outbox) => {
                self.shared.send(Event::Steer {
                    sender: self.id,
                    steer,
                    sent: Instant::now(),
                    outbox: outbox.clone(),
                });
            }
        }
    }

    /// Latches the stop for as long as this watchdog runs. It stays only to watch the arms of these robot files.
    pub fn stay_as_guard(&self, files: Vec<String>) {
        locked(&self.shared.board).telemetry.guarded_files = files;
        self.shared.leader.iter().for_each(|leader| leader.dismiss());
        self.shared.interlock.stop("an arm was left holding with no console");
    }

    pub(crate) fn refuse(&self, reason: String) {
        self.outbox.answer(Err(reason));
    }

    fn send_status(&self) {
        self.outbox.send(Reply::Status(Box::new(self.shared.status())));
    }

    fn supervise(&self, supervision: Supervision) -> Result<(), String> {
        let mut supervisor = locked(&self.shared.supervisor);
        if supervisor.as_ref().is_some_and(|other| other.connection != self.id) {
            return Err("another console supervises these robots".to_owned());
        }
        *supervisor = Some(Heartbeat { connection: self.id, supervision, last: Instant::now() });
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let interlock = &self.shared.interlock;
        let heartbeat = locked(&self.shared.supervisor).take_if(|heartbeat| heartbeat.connection == self.id);
        if let Some(heartbeat) = heartbeat.filter(|_| !interlock.state().is_closing) {
            heartbeat.lose(interlock, "the console has gone");
        }
        if interlock.has_control(self.id) {
            // The operator may be among the robots, so the agent does not simply carry on.
            interlock.pause("the operator's connection ended");
            interlock.give_back(self.id);
        }
        self.shared.send(Event::Gone(self.id));
    }
}
