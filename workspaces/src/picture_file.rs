//! Evidence pictures are sent to models and put into exports, so nothing but a PNG from `evidence/` may pass for one.

use std::path::{Path, PathBuf};

use crate::{Workspace, text};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PictureFile(PathBuf);

impl PictureFile {
    /// Only the name is taken, so that a journal from elsewhere can point to no other file.
    pub fn named(workspace: &Workspace, stored: &str) -> Option<Self> {
        Some(Self(workspace.root().join("evidence").join(Path::new(stored).file_name()?)))
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A link does not count.
    pub fn is_there(&self) -> bool {
        self.0.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
    }

    pub fn png(&self) -> Option<Vec<u8>> {
        let bytes = self.is_there().then(|| text::read_bytes(&self.0))?.ok()??;
        bytes.starts_with(PNG_SIGNATURE).then_some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_png_that_lies_in_the_evidence_folder_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(folder.path(), &["arm".to_owned()]).unwrap();
        let at = |name: &str| workspace.root().join(name);
        fs::create_dir(at("evidence")).unwrap();
        fs::write(at("evidence/real.png"), PNG_SIGNATURE).unwrap();
        fs::write(at("evidence/text.png"), "a password").unwrap();
        fs::write(at("private.png"), PNG_SIGNATURE).unwrap();
        std::os::unix::fs::symlink(at("private.png"), at("evidence/link.png")).unwrap();

        let read = |stored: &str| PictureFile::named(&workspace, stored)?.png();
        assert_eq!(read("evidence/real.png").unwrap(), PNG_SIGNATURE);
        let outside = at("private.png");
        for stored in ["text.png", "link.png", "../private.png", outside.to_str().unwrap(), "..", ""] {
            assert_eq!(read(stored), None, "{stored}");
        }
    }
}
