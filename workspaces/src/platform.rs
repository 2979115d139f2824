//! All that differs between Linux and macOS.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use notify::EventKindMask;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::{AtPath, Problem};

const MACOS_FOLDER: &str = "Library/Application Support";

/// Where this user's runs are kept.
pub fn data_folder() -> Option<PathBuf> {
    user_folder("XDG_DATA_HOME", if cfg!(target_os = "macos") { MACOS_FOLDER } else { ".local/share" })
}

/// Where this user's settings and skills are.
pub fn settings_folder() -> Option<PathBuf> {
    // Many command-line programs use `.config` on macOS too, so a folder that is there counts.
    let dotted = user_folder("XDG_CONFIG_HOME", ".config");
    let dotted = dotted.filter(|folder| !cfg!(target_os = "macos") || folder.exists());
    dotted.or_else(|| user_folder("XDG_CONFIG_HOME", MACOS_FOLDER))
}

fn user_folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(usual)))?.join("phy-console"))
}

/// A folder that only this user can enter, with a path short enough for a socket's address.
pub(crate) fn socket_folder() -> Result<PathBuf, Problem> {
    let user = rustix::process::getuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/phy-console-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).at_path("create", &folder)?;
    let metadata = folder.symlink_metadata().at_path("read", &folder)?;
    if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
        return Err(Problem::new("other users have access to this folder")
            .in_file(&folder)
            .remedy("remove it"));
    }
    Ok(folder)
}

/// What this user may still write on the disk that a path is on.
pub fn free_bytes(path: &Path) -> Option<u64> {
    rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// How many files and sockets this process may have open. That is 256 on macOS, unless it was raised.
pub fn open_file_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Blanks this process's arguments as `ps` shows them, and closes its memory and environment to its user's other
/// processes. `std::env::args` is of no use afterwards.
#[cfg(target_os = "linux")]
pub fn hide_own_process() -> io::Result<()> {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};
    use std::os::unix::fs::FileExt;

    let blank = || {
        // The name is the second field and may hold anything. The 48th and 49th say where the arguments are.
        let stat = fs::read_to_string("/proc/self/stat")?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let mut addresses = fields.skip(45).map_while(|field| field.parse::<u64>().ok());
        let (start, end) = addresses.next().zip(addresses.next()).ok_or(io::ErrorKind::Unsupported)?;
        let from = start + std::env::args_os().next().map_or(0, |program| program.len() as u64);
        let length = end.checked_sub(from).ok_or(io::ErrorKind::Unsupported)?;
        fs::File::options().write(true).open("/proc/self/mem")?.write_all_at(&vec![0; length as usize], from)
    };
    // In this order, since the second closes the memory to this process too.
    blank().and(set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(io::Error::from))
}

#[cfg(not(target_os = "linux"))]
pub fn hide_own_process() -> io::Result<()> {
    Err(io::Error::other("only Linux lets it be hidden"))
}

/// The time since the machine started, with its sleep. Setting the date does not change it.
pub(crate) fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let clock = rustix::time::ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let clock = rustix::time::ClockId::Monotonic;
    rustix::time::clock_gettime(clock).try_into().unwrap_or_default()
}

/// It differs after each start of the machine. It is empty where the system does not tell.
pub(crate) fn boot_id() -> String {
    let id = match cfg!(target_os = "macos") {
        true => Command::new("/usr/sbin/sysctl")
            .args(["-n", "kern.bootsessionuuid"])
            .output()
            .map(|ran| ran.stdout),
        false => fs::read("/proc/sys/kernel/random/boot_id"),
    };
    String::from_utf8_lossy(&id.unwrap_or_default()).trim().to_owned()
}

/// Linux can tell when a writer has finished. Its event for each write would wake us for every page of the journal.
pub(crate) fn file_events() -> EventKindMask {
    match cfg!(target_os = "linux") {
        true => (EventKindMask::CORE - EventKindMask::MODIFY_DATA) | EventKindMask::ACCESS_CLOSE,
        false => EventKindMask::CORE,
    }
}

/// Puts `staged` in the place of `target` in one step, and leaves the displaced file at `staged`.
pub(crate) fn exchange(staged: &Path, target: &Path) -> io::Result<()> {
    match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(()),
        Err(Errno::NOENT | Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => link_and_rename(staged, target),
        Err(error) => Err(error.into()),
    }
}

/// For a missing target, and for file systems such as NFS that cannot exchange. It keeps a late write
/// in place, but not a rename that falls between its two steps.
fn link_and_rename(staged: &Path, target: &Path) -> io::Result<()> {
    let kept = staged.with_extension("kept");
    let is_kept = fs::hard_link(target, &kept).is_ok();
    fs::rename(staged, target)?;
    if is_kept { fs::rename(kept, staged) } else { Ok(()) }
}

/// Gives freed memory back to the system. glibc would keep it, for as long as the process lives.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;

        const M_TRIM_THRESHOLD: c_int = -1;
        // No safe binding exists. Neither call takes a pointer, and any thread may make them at any time.
        #[allow(unsafe_code)]
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
            safe fn malloc_trim(pad: usize) -> c_int;
        }
        malloc_trim(0);
        // That leaves the end of this thread's heap, which only a large `free` cuts. Cutting at every one is slow.
        mallopt(M_TRIM_THRESHOLD, 0);
        drop(std::hint::black_box(Vec::<u8>::with_capacity(100_000)));
        mallopt(M_TRIM_THRESHOLD, 32 << 20);
    }
}
