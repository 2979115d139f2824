//! The rule that a goal about all things of a kind is met only once the floor has been toured.

use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

use crate::coverage::needs_search;

/// The side of the squares by which the floor is toured.
pub(crate) const CELL_M: f64 = 0.4;

/// What is left of the tour. The verifier gives no verdict without one.
pub(crate) struct Tour {
    /// The robots that may still show floor which nobody has looked over.
    awaited: Vec<Profile>,
}

impl Tour {
    /// One that these robots have yet to make. A robot counts even where the caller may not command it.
    pub fn of<'p>(robots: impl IntoIterator<Item = &'p Profile>) -> Self {
        Self { awaited: robots.into_iter().filter(|it| floor_sight_m(it).is_some()).cloned().collect() }
    }

    pub fn awaited(&self) -> &[Profile] {
        &self.awaited
    }

    pub fn names(&self) -> String {
        Vec::from_iter(self.awaited.iter().map(|robot| robot.id.as_str())).join(", ")
    }

    /// Whether the goal is about all things of a kind wherever they are, and one may lie on floor not yet seen.
    pub fn is_needed_by(&self, goal: &Goal, scene: &Scene) -> bool {
        let condition = &goal.condition;
        let is_confined = matches!(&condition.subject, Selector::Matching(it) if it.traits.place.is_some());
        !self.awaited.is_empty() && scene.floor.is_some() && needs_search(condition) && !is_confined
    }
}

/// How far from the robot it sees the whole of a cell.
pub(crate) fn floor_sight_m(profile: &Profile) -> Option<f64> {
    let camera = profile.camera.filter(|_| profile.can_walk() && profile.can("observe"))?;
    Some((camera.range_m.powi(2) - camera.height_m.powi(2)).sqrt() - CELL_M * 0.71).filter(|it| *it > CELL_M)
}
