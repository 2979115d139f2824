//! A workspace as a service: the Tool API, an MCP server, chat and schedules.
//!
//! Every way in ends at `workspace_api`, which is a client of the watchdog like any other.

mod channels;
mod chat;
mod http;
mod mcp;
mod runtime;
pub mod schedule;
mod service;
mod settings;
mod tool_api;
mod workspace_api;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use mcp::McpServer;
pub use service::{Gateway, Options, Prepared};
pub use settings::Settings;

/// A thread that panicked must not shut out later requests, so a poisoned lock is still used.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
