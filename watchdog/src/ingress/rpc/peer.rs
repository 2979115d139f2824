//! A client's connection. It is read while a request runs too, so that a cancel or a lost link stops the robot.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tungstenite::Bytes;

use crate::wire::rpc::{self, Envelope};
use crate::wire::{Packet, Socket, Trouble};
use phy_hal::target::{Code, Fault};

const PING_PERIOD: Duration = Duration::from_millis(250);
/// While its robot moves, a client that answers no ping for this long is lost.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// A client that says nothing for this long gives up its robot.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_WAITING: usize = 16;

/// An error is a message that is no request.
pub(super) type Incoming = Result<(Envelope, Packet), String>;

pub(super) struct Peer(RefCell<Inner>);

struct Inner {
    socket: Socket,
    waiting: VecDeque<Incoming>,
    pinged: Instant,
    is_lost: bool,
}

impl Inner {
    fn read(&mut self, wait: Duration) {
        match self.socket.poll(wait) {
            Ok(packet) => self
                .waiting
                .extend(packet.map(|packet| Envelope::of(&packet).map(|envelope| (envelope, packet)))),
            Err(Trouble::Garbled(why)) => self.waiting.push_back(Err(why)),
            Err(Trouble::Lost(_)) => self.is_lost = true,
        }
    }
}

impl Peer {
    pub fn new(socket: Socket) -> Self {
        Self(RefCell::new(Inner { socket, waiting: VecDeque::new(), pinged: Instant::now(), is_lost: false }))
    }

    /// `None` once the client has gone.
    pub fn next(&self, is_closing: impl Fn() -> bool) -> Option<Incoming> {
        let (inner, began) = (&mut *self.0.borrow_mut(), Instant::now());
        while inner.waiting.is_empty() && !inner.is_lost && !is_closing() && began.elapsed() < IDLE_TIMEOUT {
            inner.read(PING_PERIOD);
        }
        (inner.pinged, inner.socket.heard) = (Instant::now(), Instant::now());
        inner.waiting.pop_front().filter(|_| !inner.is_lost)
    }

    /// Why the request that runs must be broken off, if it must.
    pub fn objection(&self) -> Option<Fault> {
        let inner = &mut *self.0.borrow_mut();
        inner.read(Duration::ZERO);
        if inner.pinged.elapsed() > PING_PERIOD {
            inner.pinged = Instant::now();
            inner.is_lost |= inner.socket.ping().is_err() || inner.socket.heard.elapsed() > BUSY_TIMEOUT;
        }
        inner.is_lost |= inner.waiting.len() > MAX_WAITING;
        let is_cancelled = inner
            .waiting
            .iter()
            .flatten()
            .any(|(envelope, _)| [rpc::CANCEL, rpc::CLOSE].contains(&envelope.kind.as_str()));
        let cause = if inner.is_lost { "the loss of its client's link" } else { "its client" };
        (inner.is_lost || is_cancelled).then(|| Fault::new(Code::Cancelled, cause))
    }

    pub fn send(&self, message: Bytes) {
        let inner = &mut *self.0.borrow_mut();
        inner.is_lost |= inner.socket.send(message).is_err();
    }
}
