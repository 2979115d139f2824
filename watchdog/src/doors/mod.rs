//! The ways in. Each ends at the same gate.

mod connection;
mod queue;
mod socket;

pub use connection::Connection;
pub(crate) use connection::Outbox;
pub(crate) use queue::{Intake, QueueDoor};
pub(crate) use socket::SocketDoor;
