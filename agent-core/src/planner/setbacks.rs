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
}

impl Setbacks {
    pub const NONE: &Self =
        &Self { dead_ends: Vec::new(), cramped: Vec::new(), refused_spots: Vec::new(), peered: Vec::new() };
}
