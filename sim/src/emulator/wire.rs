//! The pseudo-terminal that stands for the arm's USB adapter, under a name that outlasts a replugging.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

pub(super) struct Wire {
    master: TTYPort,
    /// Kept open, or the master would hang up whenever a driver closes.
    slave: File,
    link: PathBuf,
    pub device: PathBuf,
}

impl Wire {
    pub fn plug(link: &Path) -> io::Result<Self> {
        let (mut master, own_slave) = TTYPort::pair()?;
        master.set_timeout(Duration::from_secs_f64(crate::TICK_S))?;
        let device = PathBuf::from(own_slave.name().unwrap_or_default());
        let slave = File::options()
            .read(true)
            .custom_flags(rustix::fs::OFlags::NOCTTY.bits() as i32)
            .open(&device)?;
        if link.is_symlink() {
            fs::remove_file(link)?;
        }
        symlink(&device, link)?;
        Ok(Self { master, slave, link: link.to_owned(), device })
    }

    /// Waits a moment at most.
    pub fn receive(&mut self, bytes: &mut Vec<u8>) {
        // A real port is free again once a killed driver's handle is gone. Ours stays open, so it would not be.
        let _ = rustix::termios::ioctl_tiocnxcl(&self.slave);
        let mut chunk = [0; 1024];
        let count = self.master.read(&mut chunk).unwrap_or(0);
        bytes.extend_from_slice(&chunk[..count]);
    }

    /// What nobody reads is lost, as on a real line.
    pub fn send(&mut self, bytes: &[u8]) {
        if rustix::io::ioctl_fionread(&self.slave).is_ok_and(|unread| unread < 2048) {
            let _ = self.master.write_all(&bytes[..bytes.len().min(2000)]);
        }
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
    }
}
