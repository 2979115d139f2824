//! Pictures that wait to be sent. They are copies, so the store can be emptied without losing evidence.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use phy_workspaces::text::{digest, read_bytes};
use phy_workspaces::{AtPath, Problem, Workspace};

/// Under the limit of every platform.
const MAX_PICTURE_BYTES: usize = 8 << 20;
const MAX_STORE_BYTES: u64 = 64 << 20;
pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Media {
    folder: PathBuf,
    max_bytes: u64,
}

impl Media {
    pub fn of(workspace: &Workspace) -> Self {
        Self { folder: workspace.shared().join(".media"), max_bytes: MAX_STORE_BYTES }
    }

    /// Returns the picture's name.
    pub fn keep(&self, png: &[u8]) -> Result<String, Problem> {
        if png.len() > MAX_PICTURE_BYTES {
            return Err(Problem::new(format!("it is over {} MiB", MAX_PICTURE_BYTES >> 20)));
        }
        let name = digest(png);
        let path = self.folder.join(&name);
        let _ = fs::remove_file(&path);
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, png)).at_path("write", &path)?;
        self.tidy(SystemTime::now());
        Ok(name)
    }

    /// Its name is its digest, so no other file can pass for it.
    pub fn fetch(&self, name: &str) -> Option<Vec<u8>> {
        read_bytes(&self.folder.join(name)).ok()?.filter(|png| digest(png) == name)
    }

    /// Removes what has expired, and the oldest of what is too much.
    pub fn tidy(&self, now: SystemTime) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let is_ours = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            name.len() == 64 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
        };
        let described = entries.filter(is_ours).filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        });
        let (mut files, mut bytes): (Vec<_>, u64) = (described.collect(), 0);
        files.sort();
        for (written, size, path) in files.into_iter().rev() {
            bytes += size;
            if bytes > self.max_bytes || written + LIFETIME < now {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_store_keeps_to_its_size_and_forgets_what_has_expired() {
        let folder = tempfile::tempdir().unwrap();
        let media = Media { folder: folder.path().to_owned(), max_bytes: 250 };
        assert!(media.keep(&vec![0; MAX_PICTURE_BYTES + 1]).is_err());
        let old = media.keep(&[1; 100]).unwrap();
        let earlier = SystemTime::now() - Duration::from_secs(60);
        fs::File::open(folder.path().join(&old)).unwrap().set_modified(earlier).unwrap();
        let newer = [2, 3].map(|byte| media.keep(&[byte; 100]).unwrap());
        assert!(media.fetch(&old).is_none() && newer.iter().all(|name| media.fetch(name).is_some()));
        media.tidy(SystemTime::now() + 2 * LIFETIME);
        assert!(newer.iter().all(|name| media.fetch(name).is_none()));
    }
}
