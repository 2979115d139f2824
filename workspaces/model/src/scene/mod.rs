//! The believed scene: what sensors have reported so far, never the truth.

pub mod door;
mod node;
pub mod state;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::door::{Door, DoorKind};
pub use self::node::{Grip, Hidden, Instrument, Node, Surface, Vessel};
use self::state::{ObjectState, State};
use crate::chemistry::Solution;
use crate::geometry::{Bounds, Footprint, Point, Pose};
pub(crate) use crate::is_default;

/// A thing that reaches less far than this under a rim lies on it, and not inside.
pub const RIM_M: f64 = 0.008;
/// Of dilutions. It also ends the round between two vessels that have been given each other's liquid.
const LONGEST_SERIES: usize = 6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scene {
    /// The driver's clock when this was current.
    pub seconds: f64,
    pub floor: Option<Bounds>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub states: Vec<ObjectState>,
    pub robots: BTreeMap<String, RobotView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub source: String,
    pub relation: Relation,
    pub target: String,
    #[serde(default)]
    pub confidence: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Relation {
    On,
    In,
    HeldBy,
    CloseTo,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RobotView {
    #[serde(rename = "robot_pose")]
    pub pose: Pose,
    #[serde(rename = "nav_state")]
    pub navigation: Navigation,
    #[serde(rename = "connection_state")]
    pub connection: Connection,
    /// What each hand holds, by the name of its arm, as its fingers feel it.
    pub holding: BTreeMap<String, String>,
    /// An empty hand is away from its resting place, as after a stop.
    pub is_reaching: bool,
    /// The radius of the floor that the robot keeps for itself.
    pub radius_m: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Navigation {
    /// `idle`, `navigating` or `localizing`. The words are the original's, and others may add their own.
    pub mode: String,
    /// `idle`, `running`, `arrived`, `blocked`, `stopped`, `failed` or `localized`.
    pub status: String,
    pub goal: Option<Pose>,
    pub path_progress: Option<f64>,
    pub last_error: Option<String>,
}

impl Default for Navigation {
    fn default() -> Self {
        Self { mode: "idle".into(), status: "idle".into(), goal: None, path_progress: None, last_error: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    /// `connected`, `degraded`, `reconnecting` or `disconnected`.
    pub status: String,
}

impl Edge {
    /// Whether it says what its source stands on or in.
    pub fn is_support(&self) -> bool {
        matches!(self.relation, Relation::On | Relation::In)
    }
}

/// All that is on or in a thing, however indirectly. `supports` are pairs of an object and what it stands on.
pub fn riders<'a>(id: &str, supports: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Vec<String> {
    let (mut found, mut next) = (vec![id.to_owned()], 0);
    while next < found.len() {
        for (rider, _) in supports.clone().filter(|(_, under)| *under == found[next]).collect::<Vec<_>>() {
            found.extend(found.iter().all(|known| known != rider).then(|| rider.to_owned()));
        }
        next += 1;
    }
    found.split_off(1)
}

/// What a walking robot has to go round: furniture, doors and drawers that stand out, and what lies on the floor.
pub fn floor_obstacles<'a>(
    nodes: impl Iterator<Item = &'a Node> + Clone,
) -> impl Iterator<Item = (&'a Node, Footprint)> {
    nodes.clone().filter_map(move |node| {
        let footprint = match node.door {
            DoorKind::Sliding if node.blocks_floor() || node.lies_on_floor() => node.footprint(),
            DoorKind::Sliding => return None,
            _ => Door::of(node, nodes.clone()).and_then(|door| door.footprint(door.share_at(node.center)))?,
        };
        Some((node, footprint))
    })
}

impl Scene {
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id == id)
    }

    pub fn node_mut(&mut self, id: &str) -> Option<&mut Node> {
        self.nodes.iter_mut().find(|node| node.id == id)
    }

    /// The edge that says what an object stands on or in.
    pub fn support_edge(&self, id: &str) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.source == id && edge.is_support())
    }

    pub fn support(&self, id: &str) -> Option<&Node> {
        self.node(&self.support_edge(id)?.target)
    }

    /// Whether an object is on or in this, or in it on top of something else that is.
    pub fn rests_on(&self, id: &str, support: &str) -> bool {
        let is_under_rim = |container: &Node| {
            container.surface.is_some_and(|floor| floor.contains)
                && self.node(id).is_some_and(|node| {
                    node.bottom_z() < container.top_z() - RIM_M && container.covers(node.center)
                })
        };
        let mut below = self.supports(id).enumerate();
        below.any(|(depth, under)| under.id == support && (depth == 0 || is_under_rim(under)))
    }

    /// What an object stands on, what that stands on, and so on.
    pub fn supports(&self, id: &str) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.support(id), |node| self.support(&node.id)).take(self.nodes.len())
    }

    /// All that goes where this goes.
    pub fn riders(&self, id: &str) -> Vec<String> {
        riders(
            id,
            self.edges.iter().filter(|edge| edge.is_support()).map(|edge| (&*edge.source, &*edge.target)),
        )
    }

    pub fn door(&self, handle: &Node) -> Option<Door> {
        Door::of(handle, &self.nodes)
    }

    pub fn states_of(&self, id: &str) -> impl Iterator<Item = State> {
        self.states.iter().filter(move |known| known.object == id).map(|known| known.state)
    }

    /// The highest surface under a point, and what it belongs to. That of `own` does not count.
    pub fn surface_under(&self, point: Point, own: &str) -> Option<(&Node, Surface)> {
        let riders = self.riders(own);
        let others = self.nodes.iter().filter(|node| node.id != own && !riders.contains(&node.id));
        let below = others.filter(|node| node.surface_area().distance(point) < 0.0);
        let below =
            below.filter_map(|node| Some((node, node.surface.filter(|surface| surface.z < point.z)?)));
        below.max_by(|a, b| a.1.z.total_cmp(&b.1.z))
    }

    /// The robots that hold an object: two in the middle of a hand-over.
    pub fn holders(&self, id: &str) -> Vec<&str> {
        let holding = self.robots.iter().filter(|(_, robot)| robot.holding.values().any(|held| held == id));
        holding.map(|(name, _)| name.as_str()).collect()
    }

    /// What a vessel should hold by the labels: its own, and those of all that was added.
    pub fn nominal_contents(&self, vessel: &Vessel) -> Option<Solution> {
        Some(self.mixture(vessel, LONGEST_SERIES)?.portion(vessel.volume_ml))
    }

    /// All that a vessel has been given beyond `then`, by the labels.
    pub fn added_since(&self, vessel: &Vessel, then: &BTreeMap<String, f64>) -> Option<Solution> {
        self.added(vessel, then, LONGEST_SERIES)
    }

    fn mixture(&self, vessel: &Vessel, depth: usize) -> Option<Solution> {
        let own = Solution::from_label(vessel.label.as_ref()?, vessel.own_ml());
        Some(own.plus(self.added(vessel, &BTreeMap::new(), depth)?))
    }

    /// A source that was itself made from others is followed back, through `depth` vessels.
    fn added(&self, vessel: &Vessel, then: &BTreeMap<String, f64>, depth: usize) -> Option<Solution> {
        vessel.added_ml.iter().try_fold(Solution::default(), |sum, (source, ml)| {
            let (from, ml) =
                (self.node(source)?.vessel.as_ref()?, (ml - then.get(source).unwrap_or(&0.0)).max(0.0));
            Some(sum.plus(match depth == 0 || from.added_ml.is_empty() {
                true => Solution::from_label(from.label.as_ref()?, ml),
                false => self.mixture(from, depth - 1)?.portion(ml),
            }))
        })
    }

    /// Adds what another driver believes.
    pub fn absorb(&mut self, other: Scene) {
        self.seconds = self.seconds.max(other.seconds);
        self.floor = self.floor.or(other.floor);
        self.nodes.extend(other.nodes);
        self.edges.extend(other.edges);
        self.states.extend(other.states);
        self.robots.extend(other.robots);
    }
}
