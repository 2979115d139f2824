//! What the cameras have really had before them, whatever the robots made of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Numbers are places in the world's objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Views {
    /// Near enough to read a label, with nothing in the way.
    pub close: BTreeSet<usize>,
    /// Inspected with no glare, so that a crack would have shown.
    pub clear: BTreeSet<usize>,
}
