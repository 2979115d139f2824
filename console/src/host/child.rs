use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use phy_workspaces::control::Speed;

use super::{Fleet, Stage};
use crate::exit::{Exit, Failure};

const CLOSING_PATIENCE: Duration = Duration::from_secs(8);

/// What each motion must pass beyond the gate's usual checks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checks {
    pub needs_approval: bool,
    pub refuses_harm: bool,
}

impl Checks {
    pub fn flags(self) -> impl Iterator<Item = OsString> {
        let flags = [(self.needs_approval, "--approve"), (self.refuses_harm, "--rehearse")];
        flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.into())
    }
}

/// The watchdog of a run, as a process of its own. It halts its robots and ends when its standard input
/// closes, which it does however this process ends.
pub(crate) struct WatchdogProcess {
    child: Child,
    pub socket: PathBuf,
}

impl WatchdogProcess {
    pub fn simulate(stage: &Stage, speed: Speed, checks: Checks) -> Result<Self, Failure> {
        let options = [
            "--speed".into(),
            speed.to_string().into(),
            "--sim".into(),
            stage.workspace.scenario_file().into(),
        ];
        Self::start(stage.workspace.root(), options.into_iter().chain(checks.flags()))
    }

    pub fn supervise(fleet: &Fleet, checks: Checks) -> Result<Self, Failure> {
        let robots = fleet.files.iter().flat_map(|file| ["--robot".into(), file.path().into()]);
        Self::start(&fleet.root, robots.chain(checks.flags()))
    }

    pub fn start(root: &Path, options: impl Iterator<Item = OsString>) -> Result<Self, Failure> {
        let unstarted = |error| Failure::failed(format!("cannot start the watchdog: {error}"));
        let mut child = Command::new(std::env::current_exe().map_err(unstarted)?)
            .args(["watchdog", "--hosted", "--workspace"])
            .arg(root)
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // The terminal's signals are for the console, which decides what they mean.
            .process_group(0)
            .spawn()
            .map_err(unstarted)?;
        let announced = child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        if let Some(socket) = announced {
            return Ok(Self { child, socket: socket.into() });
        }
        let mut message = String::new();
        let _ = child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut message));
        let is_bad_input = child.wait().is_ok_and(|status| status.code() == Some(Exit::BadInput as i32));
        let message = message
            .trim()
            .split_once("error: ")
            .map_or("the watchdog ended as it started", |(_, message)| message);
        Err(if is_bad_input { Failure::bad_input(message) } else { Failure::failed(message) })
    }
}

impl Drop for WatchdogProcess {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + CLOSING_PATIENCE;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
