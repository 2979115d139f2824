//! What a goal about every item in some state, such as `rejects`, needs beyond the items that are known to be so.

use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::State;

/// Something that has not been looked at, and so may be or hide one of those items.
#[derive(Clone, Copy)]
pub(crate) enum Unseen<'a> {
    Place(&'a Node),
    BlindSpot(&'a Node, Point),
    Item(&'a Node),
}

impl std::fmt::Display for Unseen<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Place(place) => write!(f, "{} has not been looked over", place.id),
            Self::BlindSpot(place, at) => write!(f, "no camera has a view of {} at {at}", place.id),
            Self::Item(item) if item.missing => write!(f, "{} is lost, and was never judged", item.id),
            Self::Item(item) => write!(f, "no close look has told whether {} is sound", item.id),
        }
    }
}

/// Doors are on the map, so a goal about all of them needs no search.
pub(crate) fn needs_search(condition: &Condition) -> bool {
    matches!(condition.subject, Selector::Every(state) if !matches!(state, State::Open | State::Closed))
}

/// Places come first, since they may hold more items.
pub(crate) fn unseen(scene: &Scene) -> impl Iterator<Item = Unseen<'_>> {
    let places = || scene.nodes.iter().filter(|node| node.blocks_floor() && node.surface.is_some());
    let unjudged = scene.nodes.iter().filter(|node| !node.fixed && !State::Judged.holds(scene, &node.id));
    (places().filter(|place| !place.surveyed).map(Unseen::Place))
        .chain(places().filter_map(|place| Some(Unseen::BlindSpot(place, place.blind_spot?))))
        .chain(unjudged.map(Unseen::Item))
}

/// The sound items among the rejects that no other goal sends there. `bound` are the task's goals, with ids.
pub(crate) fn wrongly_rejected<'a>(condition: &Condition, bound: &[Goal], scene: &'a Scene) -> Vec<&'a Node> {
    let Some(bin) = condition.rejects_into() else { return Vec::new() };
    let is_sent_there = |id: &str| {
        bound.iter().any(|goal| goal.condition.subject.is(id) && goal.condition.support() == Some(bin))
    };
    let is_stray = |node: &&Node| {
        scene.support(&node.id).is_some_and(|under| under.id == bin)
            && State::Sound.holds(scene, &node.id)
            && !is_sent_there(&node.id)
    };
    scene.nodes.iter().filter(is_stray).collect()
}
