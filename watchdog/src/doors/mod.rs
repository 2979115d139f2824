//! The ways in. Each ends at the same gate.

mod connection;
mod queue;
mod rpc;
mod socket;

pub use self::rpc::RpcServer;
pub use connection::Connection;
pub(crate) use connection::Outbox;
pub(crate) use queue::{Intake, QueueDoor};
pub(crate) use socket::SocketDoor;
