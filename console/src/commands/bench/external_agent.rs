//! `--agent CMD`: somebody else's program, at work in a workspace whose watchdog runs.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use phy_workspaces::files::task;
use phy_workspaces::text::json;
use phy_workspaces::{AtPath, Problem, store};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::claim::Claim;
use crate::host::Stage;

/// Dropping it ends the program and all that the program has started.
pub(super) struct ExternalAgent(Child);

impl ExternalAgent {
    pub fn start(command: &str, stage: &Stage) -> Result<Self, Problem> {
        let (workspace, task) = (&stage.workspace, stage.task());
        store::write(&workspace.task_file(), &task::render(&task, &[], std::iter::empty()))?;
        let path = workspace.log_file("agent");
        let log = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
        let log = log.at_path("write", &path)?;
        let child = Command::new("sh")
            .args(["-c", command, "sh"])
            .arg(workspace.root())
            .env("PHY_WORKSPACE", workspace.root())
            .env("PHY_INSTRUCTION", &task.instruction)
            .env("PHY_GOALS", json::inline(&task.goals))
            .envs(std::env::current_exe().map(|own| ("PHY_CONSOLE", own)))
            .stdin(Stdio::null())
            .stdout(log.try_clone().at_path("write", &path)?)
            .stderr(log)
            .process_group(0)
            .spawn();
        child.map(Self).at_path("start", "sh".as_ref())
    }

    /// It is not reaped yet, so its id names no other process when its group is ended.
    pub fn claim(&self) -> Option<Claim> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let ended = waitid(WaitId::Pid(Pid::from_child(&self.0)), options).ok()??;
        let reason = match ended.exit_status() {
            Some(127) => "the agent's command was not found (exit code 127)".to_owned(),
            Some(code) => format!("the agent exited with code {code}"),
            None => "the agent was ended by a signal".to_owned(),
        };
        Some(Claim { is_success: ended.exit_status() == Some(0), reason })
    }
}

impl Drop for ExternalAgent {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}
