//! Hosting a run: its workspace, its watchdog process and its agent.

mod child;
mod daemon;
mod direct;
mod fleet;
mod fleet_history;
mod fork;
pub(crate) mod guard;
pub(crate) mod leader;
pub(crate) mod phyagentos;
pub(crate) mod recent;
mod report;
mod service;
mod signals;
mod stage;
pub(crate) mod targets;
pub(crate) mod waiting;

pub(crate) use child::{Checks, WatchdogProcess};
pub(crate) use daemon::Daemon;
pub use direct::{DirectLink, run_episode};
pub(crate) use fleet::{Fleet, REAL_SETTING, REAL_TICK, holds_real_run, real_tick, stored_profile};
pub(crate) use report::Reported;
pub use report::{ActionReport, GoalReport, Report, RunVerdict};
pub(crate) use service::{audit, fresh_session_id, open_agent, play, post_task, serve_inbox, serve_until};
pub(crate) use signals::{Signal, on_signal};
pub(crate) use stage::Stage;
