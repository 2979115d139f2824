//! States that a thing can be in, and goals that describe their object instead of naming it.
//!
//! Both are spelled with a colon, which no id may hold, so they fit wherever an id does: a door is
//! `IN` `state:open`, and a goal may be about `label:tea`.

use serde::{Deserialize, Serialize};

use crate::geometry::Point;
use crate::goal::Condition;
use crate::scene::{Edge, Node, Relation, Scene};

/// The class of a door's node, which stands for its handle.
pub const DOOR: &str = "door";
/// The class of an item until its label, if it has one, has been read.
pub const UNREAD: &str = "item";
/// The class of a bottle whose pH is certified.
pub const REFERENCE: &str = "reference_buffer";
/// How far above the board the middle of a closed door's handle is.
pub const HANDLE_M: f64 = 0.08;
const LABEL: &str = "label:";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    Closed,
    /// Its label looks out of the shelf.
    Facing,
    Sound,
    Defective,
    /// It was inspected, and the picture does not tell.
    Doubtful,
    /// Sound or defective. Only goals use it.
    Judged,
}

const STATES: [(State, &str); 7] = [
    (State::Open, "state:open"),
    (State::Closed, "state:closed"),
    (State::Facing, "state:facing"),
    (State::Sound, "state:sound"),
    (State::Defective, "state:defective"),
    (State::Doubtful, "state:doubtful"),
    (State::Judged, "state:judged"),
];

impl State {
    pub fn parse(name: &str) -> Option<Self> {
        STATES.iter().find(|(_, known)| *known == name).map(|(state, _)| *state)
    }

    pub fn name(self) -> &'static str {
        STATES[self as usize].1
    }

    pub fn word(self) -> &'static str {
        self.name().trim_start_matches("state:")
    }

    pub fn satisfies(self, wanted: Self) -> bool {
        self == wanted || wanted == Self::Judged && matches!(self, Self::Sound | Self::Defective)
    }

    pub fn holds(self, scene: &Scene, id: &str) -> bool {
        let own = scene.edges.iter().filter(|edge| edge.source == id);
        own.filter_map(|edge| Self::parse(&edge.target)).any(|state| state.satisfies(self))
    }

    /// The condition that this object be in this state.
    pub fn of(self, id: &str) -> Condition {
        Condition::In { object: id.to_owned(), container: self.name().to_owned() }
    }

    pub fn edge(self, id: &str, confidence: f64) -> Edge {
        Edge { source: id.to_owned(), relation: Relation::In, target: self.name().to_owned(), confidence }
    }
}

/// The subject of a goal that any item with this label meets.
pub fn labelled(label: &str) -> String {
    format!("{LABEL}{label}")
}

pub fn label_of(subject: &str) -> Option<&str> {
    subject.strip_prefix(LABEL)
}

/// The subject of a goal, as a person would say it.
pub fn spoken(subject: &str) -> String {
    match (label_of(subject), State::parse(subject)) {
        (Some(label), _) => format!("an item labelled \"{label}\""),
        (_, Some(state)) => format!("every {} item", state.word()),
        _ => subject.to_owned(),
    }
}

pub fn door_id(furniture: &str) -> String {
    format!("{furniture}.{DOOR}")
}

pub fn is_door(node: &Node) -> bool {
    node.fixed && node.class == DOOR
}

pub fn door_of<'a>(scene: &'a Scene, furniture: &str) -> Option<&'a Node> {
    scene.node(&door_id(furniture)).filter(|node| is_door(node))
}

/// The door that must be opened before a hand or a camera gets to this place.
pub fn door_before(scene: &Scene, place: Point) -> Option<&Node> {
    let around = scene.nodes.iter().filter(|node| node.fixed && node.footprint().distance(place) <= 0.0);
    around.filter_map(|node| door_of(scene, &node.id)).find(|door| !State::Open.holds(scene, &door.id))
}

/// Where the handle is when the door is open or closed. A door rises by its own height.
pub fn handle_when(scene: &Scene, door: &Node, state: State) -> Option<Point> {
    let furniture = scene.node(door.id.strip_suffix(DOOR)?.strip_suffix('.')?)?;
    let edge_z = if state == State::Open { furniture.top_z() } else { furniture.surface?.z };
    Some(door.center.with_z(edge_z + HANDLE_M))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_state_reads_back_and_is_no_id() {
        for (state, _) in STATES {
            assert_eq!(State::parse(state.name()), Some(state));
            assert!(!crate::text::is_plain_id(state.name()));
        }
    }
}
