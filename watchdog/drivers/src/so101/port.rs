//! Finding and opening the serial port, with a remedy for each way in which that fails.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_workspaces::Problem;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use serialport::{ClearBuffer, SerialPort};

use super::folder::entries;
use super::holders::holder;

const BAUD: u32 = 1_000_000;
pub(super) const BUSY_REMEDY: &str = "end the program that has it, such as LeRobot or another phy-console";

/// The USB serial ports of this computer. Those whose names outlast a replugging come first.
pub fn likely_ports() -> Vec<PathBuf> {
    let is_usb = |path: &PathBuf| {
        ["ttyACM", "ttyUSB", "cu.usb", "cu.wchusb"]
            .iter()
            .any(|start| path.to_string_lossy().starts_with(&format!("/dev/{start}")))
    };
    entries("/dev/serial/by-id").into_iter().chain(entries("/dev").into_iter().filter(is_usb)).collect()
}

pub(super) struct Port {
    line: Box<dyn SerialPort>,
    /// The same device. A read of `line` would block for good if another program took its bytes first.
    input: File,
}

impl Port {
    pub fn send(&mut self, bytes: &[u8], timeout: Duration) -> io::Result<()> {
        self.line.set_timeout(timeout)?;
        self.line.write_all(bytes)
    }

    /// Adds what has come, or comes within the timeout.
    pub fn receive(&mut self, bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<()> {
        let (mut waited, mut chunk) = ([PollFd::new(&self.input, PollFlags::IN)], [0; 4096]);
        let _ = poll(&mut waited, Timespec::try_from(timeout).ok().as_ref());
        if waited[0].revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            return Err(ErrorKind::BrokenPipe.into());
        }
        match self.input.read(&mut chunk) {
            Ok(count) => bytes.extend_from_slice(&chunk[..count]),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

pub(super) fn busy(path: &Path, holder: &str) -> String {
    format!("the port {} is busy: {holder} has it open", path.display())
}

/// `setting` is where its name was given.
pub(super) fn open(path: &Path, setting: &str) -> Result<Port, Problem> {
    if let Some(holder) = holder(path) {
        return Err(Problem::new(busy(path, &holder)).remedy(BUSY_REMEDY));
    }
    // First, since the other handle bars all later ones.
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let (shown, input) = (path.display(), rustix::fs::open(path, flags, Mode::empty()));
    let opened = serialport::new(path.to_string_lossy(), BAUD).open().and_then(|line| {
        line.clear(ClearBuffer::Input)?;
        Ok(Port { line, input: input.map_err(io::Error::from)?.into() })
    });
    opened.map_err(|error| {
        let (cause, remedy) = match error.kind() {
            serialport::ErrorKind::Io(ErrorKind::NotFound) => {
                let ports: Vec<String> = likely_ports().iter().map(|port| port.display().to_string()).collect();
                let found = if ports.is_empty() { "no USB serial port is there".to_owned() } else { format!("there are {}", ports.join(", ")) };
                (format!("there is no port {shown}"), format!("plug in the USB cable, or correct `{setting}` ({found})"))
            }
            serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => (
                format!("you have no permission to open {shown}"),
                "join the port's group with `sudo usermod -aG dialout $USER` (`uucp` on Arch), and log in again".to_owned(),
            ),
            serialport::ErrorKind::NoDevice => (format!("the port {shown} is busy"), BUSY_REMEDY.to_owned()),
            _ => (format!("{shown} does not open as a serial port: {error}"), format!("correct `{setting}`")),
        };
        Problem::new(cause).remedy(remedy)
    })
}
