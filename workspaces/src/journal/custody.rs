//! Noticing that a journal in use was deleted or replaced, and saving what it held.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::OpenFlags;

use super::Journal;
use crate::store::FileId;
use crate::{AtPath, Problem, text};

/// Keeps a journal open, so that its content outlives its name.
pub struct Custody {
    journal: Journal,
    /// The database, and the two files of its write-ahead log.
    files: [(PathBuf, Option<FileId>); 3],
}

impl Custody {
    pub fn of(path: &Path) -> Result<Self, Problem> {
        let journal = Journal::open(path)?;
        let files = ["", "-wal", "-shm"].map(|ending| {
            let mut name = path.as_os_str().to_owned();
            name.push(ending);
            (PathBuf::from(&name), FileId::at(name.as_ref()))
        });
        Ok(Self { journal, files })
    }

    /// A file of the journal that is gone, or is another by now.
    pub fn lost_file(&self) -> Option<&Path> {
        let lost = self.files.iter().find(|(path, id)| id.is_some() && FileId::at(path) != *id);
        lost.map(|(path, _)| path.as_path())
    }

    /// Writes the content back, and says where: in its place, or beside a journal that somebody else has put there.
    /// Connections from before the loss do not see the new file.
    pub fn rescue(&self) -> Result<PathBuf, Problem> {
        let [(path, id), log @ ..] = &self.files;
        let copy = path.with_extension(format!("rescued-{}.sqlite", text::fresh_id()));
        self.journal.write("VACUUM INTO ?1", [copy.to_string_lossy()])?;
        Journal::connect(&copy, OpenFlags::default())?.run("PRAGMA journal_mode = WAL")?;
        if FileId::at(path).is_some_and(|now| Some(now) != *id) {
            return Ok(copy);
        }
        // What is left of the old log would be applied to the copy.
        log.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
        fs::rename(&copy, path).at_path("restore", path)?;
        Ok(path.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_custody(path: &Path) -> Custody {
        let writer = Journal::open(path).unwrap();
        let custody = Custody::of(path).unwrap();
        writer.set_setting("kept", &7).unwrap();
        assert_eq!(custody.lost_file(), None);
        custody
    }

    fn kept(path: &Path) -> Option<u8> {
        Journal::open(path).unwrap().setting("kept").unwrap()
    }

    #[test]
    fn whichever_files_are_deleted_the_content_comes_back() {
        for lost in [0..1, 1..2, 2..3, 0..3] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("journal.sqlite");
            let custody = in_custody(&path);
            custody.files[lost].iter().for_each(|(path, _)| fs::remove_file(path).unwrap());
            assert!(custody.lost_file().is_some());
            assert_eq!(custody.rescue().unwrap(), path);
            Journal::open(&path).unwrap().set_setting("later", &8).unwrap();
            drop(custody);
            assert_eq!(
                (kept(&path), Journal::open(&path).unwrap().setting("later").unwrap()),
                (Some(7), Some(8))
            );
        }
    }

    #[test]
    fn a_journal_that_took_its_place_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.sqlite");
        let custody = in_custody(&path);
        custody.files.iter().for_each(|(path, _)| fs::remove_file(path).unwrap());
        Journal::open(&path).unwrap().set_setting("kept", &1).unwrap();
        assert_eq!((kept(&custody.rescue().unwrap()), kept(&path)), (Some(7), Some(1)));
    }
}
