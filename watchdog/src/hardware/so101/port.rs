//! Finding and opening the serial port, with a remedy for each way in which that fails.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use phy_workspaces::Problem;
use serialport::SerialPort;

const BAUD: u32 = 1_000_000;
const BUSY_REMEDY: &str = "end the program that has it, such as LeRobot or another phy-console";

pub(super) fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// The USB serial ports of this computer. Those whose names outlast a replugging come first.
pub fn likely_ports() -> Vec<PathBuf> {
    let is_usb = |path: &PathBuf| {
        ["ttyACM", "ttyUSB", "cu.usb", "cu.wchusb"]
            .iter()
            .any(|start| path.to_string_lossy().starts_with(&format!("/dev/{start}")))
    };
    entries("/dev/serial/by-id").into_iter().chain(entries("/dev").into_iter().filter(is_usb)).collect()
}

pub(super) fn open(path: &Path) -> Result<Box<dyn SerialPort>, Problem> {
    let (shown, device) = (path.display(), path.canonicalize().ok());
    // LeRobot takes no lock. Whoever made a pseudo-terminal keeps it open, and is no rival.
    if let Some(holder) =
        device.filter(|device| !device.starts_with("/dev/pts")).and_then(|device| holder(&device))
    {
        return Err(
            Problem::new(format!("the port {shown} is busy: {holder} has it open")).remedy(BUSY_REMEDY)
        );
    }
    serialport::new(path.to_string_lossy(), BAUD).open().map_err(|error| {
        let (cause, remedy) = match error.kind() {
            serialport::ErrorKind::Io(ErrorKind::NotFound) => {
                let ports: Vec<String> = likely_ports().iter().map(|port| port.display().to_string()).collect();
                let found = if ports.is_empty() { "no USB serial port is there".to_owned() } else { format!("there are {}", ports.join(", ")) };
                (format!("there is no port {shown}"), format!("plug in the USB cable, or correct `port` ({found})"))
            }
            serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => (
                format!("you have no permission to open {shown}"),
                "join the port's group with `sudo usermod -aG dialout $USER` (`uucp` on Arch), and log in again".to_owned(),
            ),
            serialport::ErrorKind::NoDevice => (format!("the port {shown} is busy"), BUSY_REMEDY.to_owned()),
            _ => (format!("{shown} does not open as a serial port: {error}"), "correct `port`".to_owned()),
        };
        Problem::new(cause).remedy(remedy)
    })
}

/// A process that has a device open, as far as this user may know. Only Linux tells.
fn holder(device: &Path) -> Option<String> {
    let has_it = |process: &PathBuf| {
        entries(process.join("fd")).iter().any(|open| fs::read_link(open).is_ok_and(|file| file == device))
    };
    let process = entries("/proc").into_iter().find(has_it)?;
    let name = fs::read_to_string(process.join("comm")).ok()?;
    Some(format!("{} (process {})", name.trim(), process.file_name()?.display()))
}
