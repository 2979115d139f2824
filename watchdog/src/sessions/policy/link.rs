//! The socket to a policy's server, whatever is spoken on it.

use std::time::{Duration, Instant};

use phy_hal::target::{Code, Fault};
use tungstenite::Bytes;

use super::late;
use crate::sessions::Handle;
use crate::wire::{Packet, Socket, Trouble};

const POLL: Duration = Duration::from_millis(10);

pub(super) struct Link(pub Socket);

impl Link {
    pub fn send(&mut self, message: Bytes) -> Result<(), Fault> {
        self.0.send(message).map_err(troubled)
    }

    /// A stop or a cancel ends the wait.
    pub fn receive(&mut self, timeout: Duration, handle: &mut Handle<'_>) -> Result<Packet, Fault> {
        let asked = Instant::now();
        while asked.elapsed() < timeout {
            if let Some(reply) = self.0.poll(POLL).map_err(troubled)? {
                return Ok(reply);
            }
            handle.check()?;
        }
        Err(late(timeout))
    }
}

fn troubled(trouble: Trouble) -> Fault {
    let is_lost = matches!(trouble, Trouble::Lost(_));
    Fault::new(if is_lost { Code::PolicyConnection } else { Code::PolicyProtocol }, trouble)
}
