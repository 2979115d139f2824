use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::FileId;
use crate::text::json;
use crate::{AtPath, Problem, time};

/// Whoever looks at a lease holds it for a moment.
const RESTORE_PATIENCE: Duration = Duration::from_millis(200);

/// An exclusive claim that lasts until it is dropped or its process dies.
#[derive(Debug)]
pub struct Lease {
    path: PathBuf,
    holder: Holder,
    file: Locked,
    folder: Option<Locked>,
}

#[derive(Debug)]
struct Locked {
    file: File,
    id: Option<FileId>,
}

/// Who took a lease last. The process may be gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub format: u32,
    /// What is held, such as a robot's id.
    pub name: String,
    pub pid: u32,
    pub since: String,
    pub socket: Option<PathBuf>,
}

impl Lease {
    /// Takes the lease, or says who has it. `name` is that of the thing leased.
    pub fn take(path: &Path, name: &str, socket: Option<&Path>, patience: Duration) -> Result<Self, Problem> {
        let file = lock_file(path, name, patience)?;
        Self::sign(path, file, None, name, socket)
    }

    /// As `take`, and locks the folder too. So nobody gets the lease by deleting its file.
    pub fn take_with_folder(
        path: &Path,
        name: &str,
        socket: Option<&Path>,
        patience: Duration,
    ) -> Result<Self, Problem> {
        let folder = lock_folder(path, name, patience)?;
        Self::sign(path, lock_file(path, name, patience)?, Some(folder), name, socket)
    }

    fn sign(
        path: &Path,
        file: Locked,
        folder: Option<Locked>,
        name: &str,
        socket: Option<&Path>,
    ) -> Result<Self, Problem> {
        let (name, socket) = (name.to_owned(), socket.map(Path::to_owned));
        let holder = Holder { format: 1, name, pid: std::process::id(), since: time::stamp(), socket };
        let mut lease = Self { path: path.to_owned(), holder, file, folder };
        lease.write().map(|()| lease)
    }

    fn write(&mut self) -> Result<(), Problem> {
        let (file, content) = (&mut self.file.file, json::inline(&self.holder));
        file.set_len(0).and_then(|()| file.write_all(content.as_bytes())).at_path("write", &self.path)
    }

    /// Whether the folder that it was taken in has since been deleted or replaced.
    pub fn has_lost_folder(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.id != self.path.parent().and_then(FileId::at))
    }

    /// Takes and writes it again if its file was deleted, replaced or changed, or if there is a new socket to name.
    pub fn restore(&mut self, socket: Option<&Path>) -> Result<(), Problem> {
        if self.has_lost_folder() {
            self.folder = Some(lock_folder(&self.path, &self.holder.name, RESTORE_PATIENCE)?);
        }
        if FileId::at(&self.path) != self.file.id {
            self.file = lock_file(&self.path, &self.holder.name, RESTORE_PATIENCE)?;
        }
        self.holder.socket = socket.map(Path::to_owned).or(self.holder.socket.take());
        if Holder::read(&self.path).as_ref() == Some(&self.holder) { Ok(()) } else { self.write() }
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn lock_file(path: &Path, name: &str, patience: Duration) -> Result<Locked, Problem> {
    let file = File::options().create(true).append(true).open(path).at_path("write", path)?;
    let id = FileId::at(path);
    if super::lock_within(&file, path, patience)? { Ok(Locked { file, id }) } else { Err(held(path, name)) }
}

fn lock_folder(path: &Path, name: &str, patience: Duration) -> Result<Locked, Problem> {
    let folder = path.parent().unwrap_or(path);
    let (file, id) = (File::open(folder).at_path("open", folder)?, FileId::at(folder));
    match super::lock_within(&file, folder, patience) {
        Ok(false) => Err(held(path, name)),
        // NFS cannot lock a folder. There the file alone is the lease.
        Ok(true) | Err(_) => Ok(Locked { file, id }),
    }
}

fn held(path: &Path, name: &str) -> Problem {
    let who = Holder::read(path).map_or("another process".to_owned(), |holder| {
        format!("process {} (since {})", holder.pid, holder.since)
    });
    Problem::new(format!("`{name}` is held by {who}")).in_file(path).remedy("end that one first")
}

impl Holder {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&crate::text::read_bytes(path).ok()??).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deleting_the_file_frees_no_lease_that_holds_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lease");
        let take = || Lease::take_with_folder(&path, "dog", None, Duration::ZERO);
        let mut lease = take().unwrap();
        std::fs::remove_file(&path).unwrap();
        assert!(take().unwrap_err().cause.contains("`dog` is held"));
        lease.restore(None).unwrap();
        assert!(Lease::is_held(&path) && Holder::read(&path).unwrap().name == "dog");

        std::fs::remove_file(&path).unwrap();
        let _rival = Lease::take(&path, "dog", None, Duration::ZERO).unwrap();
        assert!(lease.restore(None).unwrap_err().cause.contains("is held by process"));
    }
}
