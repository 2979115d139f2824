//! msgpack over WebSocket, as the target RPC and policy servers speak it, and plain HTTP.

pub mod http;
mod packet;
pub(crate) mod rpc;
mod socket;

pub(crate) use self::packet::{Group, Keys, Packet, pack, pack_groups};
pub(crate) use self::socket::{Address, Socket, Trouble};
