//! msgpack over WebSocket, as the target RPC and the openpi policy socket speak it, and plain HTTP.

pub mod http;
mod packet;
pub(crate) mod rpc;
mod socket;

pub(crate) use self::packet::{Keys, Packet, pack};
pub(crate) use self::socket::{Address, Socket, Trouble};
