use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text::json;
use crate::{AtPath, Problem, time};

/// An exclusive claim that lasts until it is dropped or its process dies.
#[derive(Debug)]
pub struct Lease {
    _locked: File,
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
        let mut file = File::options().create(true).append(true).open(path).at_path("write", path)?;
        if !super::lock_within(&file, path, patience)? {
            let who = Holder::read(path).map_or("another process".to_owned(), |holder| {
                format!("process {} (since {})", holder.pid, holder.since)
            });
            return Err(Problem::new(format!("`{name}` is held by {who}"))
                .in_file(path)
                .remedy("end that one first"));
        }
        let socket = socket.map(Path::to_owned);
        let holder = Holder {
            format: 1,
            name: name.to_owned(),
            pid: std::process::id(),
            since: time::stamp(),
            socket,
        };
        file.set_len(0)
            .and_then(|()| file.write_all(json::inline(&holder).as_bytes()))
            .at_path("write", path)?;
        Ok(Self { _locked: file })
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

impl Holder {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&crate::text::read_bytes(path).ok()??).ok()
    }
}
