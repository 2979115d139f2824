//! States that a thing can be in, and the doors that open and close.

use serde::{Deserialize, Serialize};

use super::{Node, Scene};
use crate::geometry::Point;

/// The class of a door's node, which stands for its handle.
pub const DOOR: &str = "door";
/// The class of an item until its label, if it has one, has been read.
pub const UNREAD: &str = "item";
/// The class of a bottle whose pH is certified.
pub const REFERENCE: &str = "reference_buffer";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// That an object is believed to be in a state.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectState {
    pub object: String,
    pub state: State,
    pub confidence: f64,
}

impl State {
    pub const ALL: [Self; 7] =
        [Self::Open, Self::Closed, Self::Facing, Self::Sound, Self::Defective, Self::Doubtful, Self::Judged];

    pub fn word(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Closed => "closed",
            Self::Facing => "facing",
            Self::Sound => "sound",
            Self::Defective => "defective",
            Self::Doubtful => "doubtful",
            Self::Judged => "judged",
        }
    }

    /// How far a door in this state is open.
    pub fn share(self) -> f64 {
        f64::from(self == Self::Open)
    }

    pub fn satisfies(self, wanted: Self) -> bool {
        self == wanted || wanted == Self::Judged && matches!(self, Self::Sound | Self::Defective)
    }

    pub fn holds(self, scene: &Scene, id: &str) -> bool {
        scene.states_of(id).any(|state| state.satisfies(self))
    }

    pub fn of(self, id: &str, confidence: f64) -> ObjectState {
        ObjectState { object: id.to_owned(), state: self, confidence }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.word())
    }
}

/// The ref that a piece of furniture's door has.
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
    let around = scene.nodes.iter().filter(|node| node.fixed && node.covers(place));
    around.filter_map(|node| door_of(scene, &node.id)).find(|door| !State::Open.holds(scene, &door.id))
}

/// The furniture that a door belongs to.
pub fn furniture_behind<'a>(door: &Node, nodes: impl IntoIterator<Item = &'a Node>) -> Option<&'a Node> {
    is_door(door).then(|| nodes.into_iter().find(|node| node.fixed && door_id(&node.id) == door.id))?
}
