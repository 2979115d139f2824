use std::fs::{self, File};
use std::sync::Mutex;

use phy_workspaces::Workspace;

/// Sends this process's log to the workspace, never to the screen. A log that cannot be written is done without.
pub(crate) fn start(workspace: &Workspace, process: &str) {
    let path = workspace.log_file(process);
    let _ = path.parent().map(fs::create_dir_all);
    if let Ok(file) = File::options().create(true).append(true).open(path) {
        let subscriber = tracing_subscriber::fmt().with_writer(Mutex::new(file)).with_target(false);
        let _ = subscriber.log_internal_errors(false).try_init();
    }
}
