//! The believed scene: what sensors have reported so far, never the truth.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::chemistry::{Label, Rgb, Solution};
use crate::geometry::{Bounds, Footprint, Point, Pose};
use crate::state::{ObjectState, State};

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

/// One thing in the scene graph. Its `id` is the ref that actions and goals use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub id: String,
    pub class: String,
    pub center: Point,
    pub size: Point,
    #[serde(skip_serializing_if = "is_default")]
    pub yaw: f64,
    pub confidence: f64,
    /// The driver's clock at the last sighting. What is known only from the map has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_s: Option<f64>,
    /// Part of the map: it is known from the start and cannot be picked up.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed: bool,
    /// A camera had a clear view of its last place, and it was not there.
    #[serde(skip_serializing_if = "is_default")]
    pub missing: bool,
    /// A camera has looked this over from close by.
    #[serde(skip_serializing_if = "is_default")]
    pub surveyed: bool,
    /// A place on this furniture that was hidden or too far off at every look, so that an item may be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blind_spot: Option<Point>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rgb: Option<Rgb>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mass_kg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vessel: Option<Vessel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instrument: Option<Instrument>,
}

/// Where things can be put down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub z: f64,
    /// The only side that it can be seen and reached from, as a heading; a table has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_yaw: Option<f64>,
    /// It has walls, so things are in it rather than on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub contains: bool,
}

/// What a vessel is supposed to hold, by its label and by what pipettes have counted since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vessel {
    pub capacity_ml: f64,
    pub volume_ml: f64,
    /// What the label says. `None` until a camera has been close enough to read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
    /// Millilitres added, by the ref of their source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub added_ml: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub needs_mixing: bool,
    /// The probe's last reading, until something more is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ph: Option<f64>,
}

/// A tool, with the figures of its data sheet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Instrument {
    Pipette { capacity_ml: f64, step_ml: f64 },
    PhProbe { accuracy: f64 },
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

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Edge {
    /// Whether it says what its source stands on or in.
    pub fn is_support(&self) -> bool {
        matches!(self.relation, Relation::On | Relation::In)
    }
}

impl Surface {
    /// How a thing that rests here relates to the surface's owner.
    pub fn relation(self) -> Relation {
        if self.contains { Relation::In } else { Relation::On }
    }
}

impl Node {
    pub fn footprint(&self) -> Footprint {
        let half = [self.size.x / 2.0, self.size.y / 2.0];
        Footprint { pose: Pose::new(self.center.x, self.center.y, self.yaw), half, radius: 0.0 }
    }

    pub fn bottom_z(&self) -> f64 {
        self.center.z - self.size.z / 2.0
    }

    pub fn top_z(&self) -> f64 {
        self.center.z + self.size.z / 2.0
    }

    /// The height that a hand must clear: a shelf's board, but anything else's top.
    pub fn clearing_z(&self) -> f64 {
        self.surface.filter(|surface| !surface.contains).map_or(self.top_z(), |surface| surface.z)
    }

    pub fn encloses(&self, point: Point) -> bool {
        self.footprint().distance(point) < 0.0 && (self.bottom_z()..self.clearing_z()).contains(&point.z)
    }

    /// What a vessel holds above the last few millimetres, which a tip cannot get into.
    pub fn usable_ml(&self) -> f64 {
        const DEAD_DEPTH_M: f64 = 0.005;
        let dead_ml = self.size.x * self.size.y * std::f64::consts::FRAC_PI_4 * DEAD_DEPTH_M * 1e6;
        self.vessel.as_ref().map_or(0.0, |vessel| (vessel.volume_ml - dead_ml).max(0.0))
    }

    /// Whether a walking robot has to go round it.
    pub fn blocks_floor(&self) -> bool {
        self.fixed && self.bottom_z() < 0.05
    }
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

    pub fn states_of(&self, id: &str) -> impl Iterator<Item = State> {
        self.states.iter().filter(move |known| known.object == id).map(|known| known.state)
    }

    /// The highest surface under a point, and what it belongs to.
    pub fn surface_under(&self, point: Point) -> Option<(&Node, Surface)> {
        let below = self.nodes.iter().filter(|node| node.footprint().distance(point) < 0.0);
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
        let added = self.added_since(vessel, &BTreeMap::new())?;
        let own = Solution::from_label(vessel.label.as_ref()?, (vessel.volume_ml - added.ml).max(0.0));
        Some(own.plus(added).portion(vessel.volume_ml))
    }

    /// All that a vessel has been given beyond `then`, by the labels.
    pub fn added_since(&self, vessel: &Vessel, then: &BTreeMap<String, f64>) -> Option<Solution> {
        vessel.added_ml.iter().try_fold(Solution::default(), |sum, (source, ml)| {
            let label = self.node(source)?.vessel.as_ref()?.label.as_ref()?;
            Some(sum.plus(Solution::from_label(label, (ml - then.get(source).unwrap_or(&0.0)).max(0.0))))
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
