use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use phy_workspaces::control::Speed;

use super::guard::Guard;
use super::{Fleet, Stage};
use crate::exit::{Exit, Failure};

const CLOSING_TIMEOUT: Duration = Duration::from_secs(8);
const GUARD_PERIOD: Duration = Duration::from_millis(50);

/// What each motion must pass beyond the gate's usual checks, and whether its steps are kept.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checks {
    pub needs_approval: bool,
    /// By default, only for real robots.
    pub refuses_harm: Option<bool>,
    pub records_actions: bool,
}

impl Checks {
    pub fn flags(self) -> impl Iterator<Item = OsString> {
        let rehearsal = self.refuses_harm.map(|is_on| if is_on { "--rehearse" } else { "--no-rehearse" });
        [self.needs_approval.then_some("--approve"), rehearsal, self.records_actions.then_some("--record")]
            .into_iter()
            .flatten()
            .map(OsString::from)
    }
}

/// The watchdog of a run, as a process of its own. It halts its robots and ends when its standard input
/// closes, which it does however this process ends. While an arm holds itself up, it stays as a guard.
pub(crate) struct WatchdogProcess {
    child: Child,
    root: PathBuf,
    pub socket: PathBuf,
    /// `false` for an arm that ends with this process, and so has no heat to guard afterwards.
    pub needs_guard: bool,
}

impl WatchdogProcess {
    pub fn simulate(
        stage: &Stage,
        speed: Speed,
        flags: impl Iterator<Item = OsString>,
    ) -> Result<Self, Failure> {
        let options = [
            "--speed".into(),
            speed.to_string().into(),
            "--sim".into(),
            stage.workspace.scenario_file().into(),
        ];
        Self::start(stage.workspace.root(), options.into_iter().chain(flags))
    }

    pub fn supervise(fleet: &Fleet, flags: impl Iterator<Item = OsString>) -> Result<Self, Failure> {
        let robots = fleet.files.iter().flat_map(|file| ["--robot".into(), file.path().into()]);
        Self::start(&fleet.root, robots.chain(flags))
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
            return Ok(Self { child, root: root.to_owned(), socket: socket.into(), needs_guard: true });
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
        let (deadline, mut asked) = (Instant::now() + CLOSING_TIMEOUT, Instant::now());
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            if asked.elapsed() > GUARD_PERIOD {
                match Guard::at(&self.socket, &self.root) {
                    Some(guard) if self.needs_guard => return guard.announce(self.child.id()),
                    Some(mut guard) => guard.dismiss(),
                    None => {}
                }
                asked = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
