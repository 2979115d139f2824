//! Watches a file that cannot be read as a queue for stops, each of which counts once.

use std::path::Path;

use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::store::Fingerprint;

#[derive(Default)]
pub(super) struct Unclear {
    looked_at: Option<Fingerprint>,
    stops: usize,
}

impl Unclear {
    /// A stop with an id that `is_known` has been dealt with: a file cut short may no longer show that.
    pub fn has_new_stop(&mut self, path: &Path, is_known: impl Fn(&str) -> bool) -> bool {
        let fingerprint = Fingerprint::of(path);
        if self.looked_at.replace(fingerprint) == Some(fingerprint) {
            return false;
        }
        let stops = QueueFile::stops_in_unclear(path).iter().filter(|id| !is_known(id)).count();
        stops > std::mem::replace(&mut self.stops, stops)
    }
}
