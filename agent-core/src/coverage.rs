//! What a goal about all things of some kind, such as `rejects`, needs beyond those that are known.

use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::State;

/// How far over the ground the robots' work may knock or roll a thing into a container.
const KNOCKED_M: f64 = 0.5;

/// Something that has not been looked at, and so may be or hide one of those items.
#[derive(Clone, Copy)]
pub(crate) enum Unseen<'a> {
    Place(&'a Node),
    BlindSpot(&'a Node, Point),
    Item(&'a Node),
    Label(&'a Node),
    /// A sound item that has gone from beside the rejects.
    Lost(&'a Node),
}

impl std::fmt::Display for Unseen<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Place(place) => write!(f, "{} has not been looked over", place.id),
            Self::BlindSpot(place, at) => write!(f, "no camera has a view of {} at {at}", place.id),
            Self::Item(item) if item.missing => write!(f, "{} is lost, and was never judged", item.id),
            Self::Item(item) => write!(f, "no close look has told whether {} is sound", item.id),
            Self::Label(item) => write!(f, "no close look has read the label of {}", item.id),
            Self::Lost(item) => write!(f, "{} is sound and lost, and may lie among the rejects", item.id),
        }
    }
}

/// Doors are on the map, so a goal about all of them needs no search.
pub(crate) fn needs_search(condition: &Condition) -> bool {
    match &condition.subject {
        Selector::Every(state) => !matches!(state, State::Open | State::Closed),
        Selector::Matching(selection) => selection.at_least.is_none(),
        Selector::Named(_) | Selector::Labelled(_) => false,
    }
}

/// The furniture that a goal needs to have looked over.
pub(crate) fn places<'a>(
    condition: &Condition,
    scene: &'a Scene,
) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
    let place =
        if let Selector::Matching(it) = &condition.subject { it.traits.place.as_deref() } else { None };
    let (is_needed, place) = (needs_search(condition), place.and_then(|id| scene.node(id)));
    scene.nodes.iter().filter(move |node| {
        is_needed && node.is_furniture() && place.is_none_or(|place| node.covers(place.center))
    })
}

/// Places come first, since they may hold more items.
pub(crate) fn unseen<'a>(condition: &'a Condition, scene: &'a Scene) -> impl Iterator<Item = Unseen<'a>> {
    let places = places(condition, scene);
    let item = move |node: &'a Node| match &condition.subject {
        Selector::Matching(selection) => {
            (selection.traits.label.is_some() && node.may_be_labelled()).then_some(Unseen::Label(node))
        }
        _ => (!State::Judged.holds(scene, &node.id)).then_some(Unseen::Item(node)),
    };
    let lost = sound_beside_rejects(condition, scene).into_iter().filter(|node| node.missing);
    (places.clone().filter(|place| !place.surveyed).map(Unseen::Place))
        .chain(places.filter_map(|place| Some(Unseen::BlindSpot(place, place.blind_spot?))))
        .chain(scene.nodes.iter().filter(|node| !node.fixed && needs_search(condition)).filter_map(item))
        .chain(lost.map(Unseen::Lost))
}

/// The sound items that were last seen near enough to the rejects to have got in among them.
pub(crate) fn sound_beside_rejects<'a>(condition: &Condition, scene: &'a Scene) -> Vec<&'a Node> {
    let Some(bin) = condition.rejects_into().and_then(|id| scene.node(id)) else { return Vec::new() };
    let outline = bin.footprint();
    let is_beside = |node: &&Node| {
        !node.fixed
            && node.id != bin.id
            && outline.distance(node.center) < KNOCKED_M
            && State::Sound.holds(scene, &node.id)
    };
    scene.nodes.iter().filter(is_beside).collect()
}

/// The sound items among the rejects that no other goal sends there. `bound` are the task's goals, with ids.
pub(crate) fn wrongly_rejected<'a>(condition: &Condition, bound: &[Goal], scene: &'a Scene) -> Vec<&'a Node> {
    let Some(bin) = condition.rejects_into() else { return Vec::new() };
    let is_sent_there = |id: &str| {
        bound.iter().any(|goal| goal.condition.subject.is(id) && goal.condition.support() == Some(bin))
    };
    let is_stray = |node: &&Node| {
        State::Sound.holds(scene, &node.id) && scene.rests_on(&node.id, bin) && !is_sent_there(&node.id)
    };
    scene.nodes.iter().filter(is_stray).collect()
}
