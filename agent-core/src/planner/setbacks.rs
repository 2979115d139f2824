//! What a task has tried in vain, so that its next plan does something else.

use phy_workspaces::geometry::Point;

#[derive(Default)]
pub(crate) struct Setbacks {
    /// Places that robots have failed to walk to, or to work from.
    pub dead_ends: Vec<Point>,
    /// What a robot has refused to pick up since the last plan.
    pub cramped: Vec<String>,
    /// Where a robot has refused to put something down.
    pub refused_spots: Vec<Point>,
    /// The blind spots that have been looked at, once for each look.
    pub peered: Vec<Point>,
    /// What a scan has failed to show while it was hidden or stale, once for each.
    pub blocked_views: Vec<String>,
    /// What the errands of this last look have been about, once for each.
    pub last_looks: Vec<String>,
}

impl Setbacks {
    pub const NONE: &Self = &Self {
        dead_ends: Vec::new(),
        cramped: Vec::new(),
        refused_spots: Vec::new(),
        peered: Vec::new(),
        blocked_views: Vec::new(),
        last_looks: Vec::new(),
    };

    pub fn last_looks_at(&self, id: &str) -> usize {
        self.last_looks.iter().filter(|it| *it == id).count()
    }

    /// How often it has been looked at in vain.
    pub fn vain_looks_at(&self, id: &str) -> usize {
        self.last_looks_at(id).max(self.blocked_views.iter().filter(|it| *it == id).count())
    }
}
