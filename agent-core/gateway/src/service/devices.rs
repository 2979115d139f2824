//! Serial devices, as they come and go. None is ever opened.

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(super) struct Devices {
    usual: fn() -> Vec<PathBuf>,
    folders: Vec<PathBuf>,
    present: BTreeSet<PathBuf>,
}

impl Devices {
    pub fn watch(usual: fn() -> Vec<PathBuf>, folders: Vec<PathBuf>) -> Self {
        let mut devices = Self { usual, folders, present: BTreeSet::new() };
        devices.changes();
        devices
    }

    pub fn changes(&mut self) -> Vec<String> {
        let others =
            self.folders.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let mut seen = BTreeSet::new();
        // A device goes by the first of its names, which is the one that lasts.
        let is_new = |path: &PathBuf| path.canonicalize().is_ok_and(|device| seen.insert(device));
        let now: BTreeSet<PathBuf> = (self.usual)().into_iter().chain(others).filter(is_new).collect();
        let came =
            now.difference(&self.present).map(|path| format!("a serial device has come: {}", path.display()));
        let went =
            self.present.difference(&now).map(|path| format!("a serial device has gone: {}", path.display()));
        let changes = went.chain(came).collect();
        self.present = now;
        changes
    }
}
