//! The driver's side. It keeps a standby process running, and reports a fault while there is none.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::control::{LinkError, read_message, write_message};

use super::{Canceller, Launcher, Notice, Order};
use crate::{DriverFault, locked};

/// The socket fills up only if the process has been frozen for seconds.
const WRITE_TIMEOUT: Duration = Duration::from_millis(50);
const RESTART_PERIOD: Duration = Duration::from_millis(500);

/// Until it is started it does nothing, as in `check`.
pub struct Standby<C: Canceller>(Arc<Mutex<Link<C>>>);

struct Link<C: Canceller> {
    state: State,
    work: Option<C::Work>,
    /// A loss latches the stop even if the process has been replaced before the next tick.
    unreported: Option<String>,
    awaits_begun: Option<Sender<Result<C::Work, Outcome>>>,
}

enum State {
    Unused,
    Ready(UnixStream),
    Lost(String),
}

struct Process {
    child: Child,
    notices: BufReader<UnixStream>,
}

impl<C: Canceller> Default for Standby<C> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Link {
            state: State::Unused,
            work: None,
            unreported: None,
            awaits_begun: None,
        })))
    }
}

impl<C: Canceller> Standby<C> {
    /// Returns once the process has connected to the robot.
    pub fn start(&self, launcher: &Launcher, address: C::Address) -> Result<(), DriverFault> {
        let (process, socket) = Process::launch::<C>(launcher, &address).map_err(DriverFault)?;
        locked(&self.0).state = State::Ready(socket);
        let (link, launcher) = (Arc::downgrade(&self.0), Arc::clone(launcher));
        std::thread::spawn(move || keep_running(process, &link, &launcher, &address));
        Ok(())
    }

    /// Called once a tick.
    pub fn beat(&self) -> Result<(), DriverFault> {
        let mut link = locked(&self.0);
        link.send(&Order::Beat);
        match (link.unreported.take(), &link.state) {
            (Some(why), _) => Err(DriverFault(why)),
            (None, State::Lost(why)) => Err(DriverFault(why.clone())),
            (None, _) => Ok(()),
        }
    }

    /// Called before the robot hears of the work.
    pub fn watch(&self, work: C::Work) {
        let mut link = locked(&self.0);
        link.work = Some(work.clone());
        link.send(&Order::Watch(Some(work)));
    }

    /// The work is known to be over.
    pub fn release(&self) {
        let mut link = locked(&self.0);
        if link.work.take().is_some() {
            link.send(&Order::Watch(None));
        }
    }

    /// Has the process start the work, and waits for the robot's answer. `None` if no standby is in use.
    pub fn begin(&self, work: C::Work) -> Option<Result<C::Work, Outcome>> {
        let ((sender, begun), mut link) = (mpsc::channel(), locked(&self.0));
        match &link.state {
            State::Unused => return None,
            State::Lost(why) => return Some(Err(Outcome::refused(why))),
            State::Ready(_) => link.awaits_begun = Some(sender),
        }
        link.send(&Order::Begin(work));
        drop(link);
        let lost = |_| Err(Outcome::new(Status::Unknown, "its standby process ended as it sent the command"));
        Some(begun.recv().unwrap_or_else(lost))
    }
}

impl<C: Canceller> Link<C> {
    fn send(&mut self, order: &Order<C::Work>) {
        let State::Ready(socket) = &self.state else { return };
        // A process that has ended may have said why. The thread that reads will report that, or its end.
        if write_message(socket, order).is_err_and(|error| !matches!(error, LinkError::Closed)) {
            self.lose("its standby process does not answer");
        }
    }

    fn lose(&mut self, why: &str) {
        if let State::Ready(socket) = &self.state {
            let _ = socket.shutdown(Shutdown::Both);
            (self.state, self.unreported) = (State::Lost(why.to_owned()), Some(why.to_owned()));
            self.awaits_begun = None;
        }
    }
}

/// The process then cancels what is still open, and ends.
impl<C: Canceller> Drop for Link<C> {
    fn drop(&mut self) {
        self.lose("the driver has ended");
    }
}

impl Process {
    fn launch<C: Canceller>(launcher: &Launcher, address: &C::Address) -> Result<(Self, UnixStream), String> {
        let spawn = || {
            let (socket, theirs) = UnixStream::pair()?;
            socket.set_write_timeout(Some(WRITE_TIMEOUT))?;
            let (notices, mut command) = (BufReader::new(socket.try_clone()?), launcher());
            command.arg(C::DRIVER).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
            std::io::Result::Ok((Self { child: command.spawn()?, notices }, socket))
        };
        let unstarted = |why: String| format!("its standby process does not start: {why}");
        let (mut process, socket) = spawn().map_err(|error| unstarted(error.to_string()))?;
        let notice = write_message(&socket, address).and_then(|()| read_message(&mut process.notices));
        let why = match notice {
            Ok(Notice::<C::Work>::Connected(Ok(()))) => return Ok((process, socket)),
            Ok(Notice::Connected(Err(why))) => why,
            _ => "it has ended".to_owned(),
        };
        let _ = (process.child.kill(), process.child.wait());
        Err(unstarted(why))
    }
}

/// Runs until the driver has been dropped.
fn keep_running<C: Canceller>(
    mut process: Process,
    link: &Weak<Mutex<Link<C>>>,
    launcher: &Launcher,
    address: &C::Address,
) -> Option<()> {
    loop {
        let notice = read_message(&mut process.notices);
        let Some(alive) = link.upgrade() else { return process.child.wait().ok().map(drop) };
        match notice {
            Ok(Notice::Begun(begun)) => {
                let mut link = locked(&alive);
                link.work = begun.clone().ok();
                link.awaits_begun.take().map(|waiter| waiter.send(begun));
                continue;
            }
            Ok(Notice::Cancelling) => {
                locked(&alive).lose("the watchdog froze, so its standby process has cancelled the work")
            }
            _ => {
                locked(&alive).lose("its standby process has ended");
                let _ = process.child.kill();
            }
        }
        drop(alive);
        let _ = process.child.wait();
        let socket;
        (process, socket) = loop {
            std::thread::sleep(RESTART_PERIOD);
            link.upgrade()?;
            match Process::launch::<C>(launcher, address) {
                Ok(launched) => break launched,
                Err(why) => locked(&*link.upgrade()?).state = State::Lost(why),
            }
        };
        let alive = link.upgrade()?;
        let mut link = locked(&alive);
        link.state = State::Ready(socket);
        let open = Order::Watch(link.work.clone());
        link.send(&open);
    }
}
