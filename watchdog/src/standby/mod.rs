//! A second process that cancels a robot's work when its watchdog is killed or frozen.

use std::process::Command;
use std::sync::Arc;

/// Gives the command that starts a standby process. The driver adds its own name as the last argument.
pub type Launcher = Arc<dyn Fn() -> Command + Send + Sync>;
