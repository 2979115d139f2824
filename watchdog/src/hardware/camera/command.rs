//! Running a camera's command so that nothing which it starts outlives its picture, or us.

use std::io::{self, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use phy_workspaces::text::excerpt;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{MAX_BYTES, POLL};
use crate::hardware::processes;

/// A process group that is killed when this is dropped.
struct Group {
    /// It kills the group when its input closes, which happens however we end.
    leader: Child,
    command: Option<Child>,
}

impl Group {
    fn new() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read _; kill -s KILL 0"]).process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { leader, command: None })
    }

    fn spawn(&mut self, command: &mut Command) -> io::Result<ChildStdout> {
        command.process_group(self.leader.id() as i32).stdin(Stdio::null()).stderr(Stdio::null());
        let child = self.command.insert(command.stdout(Stdio::piped()).spawn()?);
        child.stdout.take().ok_or(ErrorKind::BrokenPipe.into())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Programs such as `timeout` make a group of their own. Neither id can be another's before it is waited for.
        for child in self.command.iter_mut().chain([&mut self.leader]) {
            let family = processes::family_of_group(child.id());
            let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
            for process in family.into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
                let _ = kill_process(process, Signal::KILL);
            }
        }
        for child in self.command.iter_mut().chain([&mut self.leader]) {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// What the command prints until it closes its output, unless `may_wait` fails first.
pub(super) fn output(
    program: &str,
    arguments: &[String],
    folder: &Path,
    may_wait: impl Fn() -> Result<(), String>,
) -> Result<Vec<u8>, String> {
    let failed = |error: io::Error| format!("cannot run `{}`: {error}", excerpt(program));
    let mut group = Group::new().map_err(failed)?;
    let mut stdout =
        group.spawn(Command::new(program).args(arguments).current_dir(folder)).map_err(failed)?;
    let (mut bytes, mut chunk, period) = (Vec::new(), vec![0; 1 << 16], Timespec::try_from(POLL).ok());
    while bytes.len() < MAX_BYTES {
        may_wait()?;
        if poll(&mut [PollFd::new(&stdout, PollFlags::IN)], period.as_ref()).is_ok_and(|ready| ready > 0) {
            match stdout.read(&mut chunk).map_err(failed)? {
                0 => break,
                count => bytes.extend_from_slice(&chunk[..count]),
            }
        }
    }
    if bytes.is_empty() { Err(format!("`{}` printed nothing", excerpt(program))) } else { Ok(bytes) }
}
