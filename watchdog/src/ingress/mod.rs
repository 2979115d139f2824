//! The ways in. Each ends at the same gate.

mod connection;
mod queue;
mod rpc;
mod socket;
mod stream;
mod watching;

pub use self::rpc::RpcServer;
pub use connection::Connection;
pub(crate) use queue::{Intake, QueueIngress};
pub(crate) use socket::SocketIngress;
