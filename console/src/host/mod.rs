//! Hosting a run: its workspace, its watchdog process and its agent.

mod child;
mod direct;
mod service;
mod signals;
mod stage;

pub(crate) use child::WatchdogProcess;
pub use direct::{DirectLink, run_episode};
pub(crate) use service::{audit, open_agent, play, post_instruction, serve_inbox};
pub(crate) use signals::{Signal, on_signal};
pub(crate) use stage::Stage;
