//! Other processes that have the port open. LeRobot takes no lock, and root ignores ours, so they are looked for.
//! Only Linux tells, and only of processes that this user may inspect.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::folder::entries;
use crate::locked;
use phy_watchdog::hardware::processes;

const PERIODS: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(2)];
/// Where many files are open, the search slows down to take no more than one part in this many of a core.
const REST_RATIO: u32 = 50;
/// A child has all the files of its parent between its fork and its exec.
const EXEC_TIME: Duration = Duration::from_millis(50);

/// The name and the id of another process that has the port open.
pub(super) fn holder(port: &Path) -> Option<String> {
    let device = port.canonicalize().ok()?;
    let mut others = processes::all().filter(|(id, _)| *id != std::process::id());
    let (id, folder) = others.find(|(_, folder)| {
        uses(folder, &device) && {
            std::thread::sleep(EXEC_TIME);
            uses(folder, &device)
        }
    })?;
    let name = fs::read_to_string(folder.join("comm")).ok()?;
    Some(format!("{} (process {id})", name.trim()))
}

fn uses(process: &Path, device: &Path) -> bool {
    let files: Vec<(PathBuf, PathBuf)> = entries(process.join("fd"))
        .into_iter()
        .filter_map(|fd| Some((fs::read_link(&fd).ok()?, fd)))
        .collect();
    // In a container, the same name is another terminal.
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    // Whoever has the far end of a pseudo-terminal is the device, and no user of it.
    let is_far_end = |(file, fd): &(PathBuf, PathBuf)| {
        let index = || {
            let info = fs::read_to_string(process.join("fdinfo").join(fd.file_name()?)).ok()?;
            Some(info.lines().find_map(|line| line.strip_prefix("tty-index:"))?.trim().to_owned())
        };
        file.ends_with("ptmx") && index().is_none_or(|index| device.ends_with(index))
    };
    files.iter().any(|(file, fd)| file == device && identity(fd) == identity(device))
        && !(device.starts_with("/dev/pts") && files.iter().any(is_far_end))
}

/// Keeps looking, off the control thread, until it is dropped.
pub(super) struct HolderWatch(Arc<Mutex<Option<String>>>);

impl HolderWatch {
    pub fn start(port: PathBuf) -> Self {
        let found = Arc::new(Mutex::new(None));
        let wanted = Arc::downgrade(&found);
        std::thread::spawn(move || {
            let mut period = PERIODS[0];
            loop {
                std::thread::sleep(period);
                let (Some(found), began) = (wanted.upgrade(), Instant::now()) else { return };
                let holder = holder(&port);
                let rest = if holder.is_some() { Duration::ZERO } else { began.elapsed() * REST_RATIO };
                period = rest.clamp(PERIODS[0], PERIODS[1]);
                *locked(&found) = holder;
            }
        });
        Self(found)
    }

    pub fn holder(&self) -> Option<String> {
        locked(&self.0).clone()
    }
}
