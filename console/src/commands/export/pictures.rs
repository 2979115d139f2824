//! Evidence pictures. An export is passed on, so nothing but a PNG from `evidence/` may get into it.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use base64::Engine;
use phy_workspaces::{Workspace, text};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Picture(PathBuf);

impl Picture {
    /// Only the name is taken, so that a journal from elsewhere can point to no other file.
    pub fn named(workspace: &Workspace, stored: &str) -> Option<Self> {
        Some(Self(workspace.root().join("evidence").join(Path::new(stored).file_name()?)))
    }

    /// A link does not count.
    pub fn is_there(&self) -> bool {
        self.0.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
    }

    pub fn base64(&self) -> Option<String> {
        let bytes = self.is_there().then(|| text::read_bytes(&self.0))?.ok()??;
        png::Decoder::new(Cursor::new(&bytes)).read_header_info().ok()?;
        Some(base64::engine::general_purpose::STANDARD.encode(bytes))
    }
}
