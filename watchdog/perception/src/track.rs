use std::ops::Range;
use std::sync::Arc;

use phy_model::chemistry::Rgb;
use phy_model::geometry::Point;
use phy_model::robot::Joints;
use phy_model::scene::Node;
use phy_model::spatial::Geom;
use phy_model::state::State;
use serde::{Deserialize, Serialize};

/// A thing is where it was if its middle is nearer to that place than this share of its width.
const STAYED: f64 = 0.6;

/// Runs of cell numbers on a surface, as its detector counts them.
pub type Cells = Vec<Range<u32>>;

/// All that is believed of one thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// Its detector's number for it. The scene lists things by this, and then by id.
    pub number: usize,
    pub node: Node,
    /// The convex pieces of a mesh, about its own middle. Each sighting brings them.
    #[serde(skip)]
    pub pieces: Option<Arc<[Geom]>>,
    /// The standard deviation of each coordinate of its centre.
    pub deviation_m: f64,
    /// By how much its width may be off, if that was guessed from its outline.
    #[serde(default, skip_serializing_if = "is_default")]
    pub width_doubt_m: f64,
    /// How far an instrument's thin tip reaches below its body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tip_m: f64,
    /// What evidence has shown it to be on or in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub support: Option<String>,
    /// Its colour has changed, and no evidence says so yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_surprising: bool,
    /// When the colour of its liquid was last read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub color_seen_s: Option<f64>,
    /// By how much its yaw may be off, once the text on its front has been read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub front_doubt: Option<f64>,
    /// What its last inspection found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grade: Option<State>,
    /// What no camera has seen of its surface, once it has been looked over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blind: Option<Cells>,
    /// The vessel that a pipette still holds liquid from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drawn_from: Option<String>,
    /// The joints of a named pose, which is no solid thing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub posture: Option<Joints>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stranger: Option<Stranger>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub showing: Option<Showing>,
}

/// Of a thing that an operator has shown with the fingertip.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    /// The next clear view of its place tells what it looks like.
    Awaited,
    Learned(Rgb),
}

/// Of a thing that has been found, and has been given no declared ref.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stranger {
    /// The ref of what it looks like.
    pub like: String,
    /// A close look tells the two apart.
    pub differs: bool,
    /// Neither that, nor a look that showed both, has proved it to be another.
    pub may_be_it: bool,
}

pub(crate) fn is_at(node: &Node, center: Point) -> bool {
    let size = node.own_size();
    !node.missing && node.center.distance(center) < STAYED * size.x.min(size.y)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Track {
    /// A thing that is exactly where its node says.
    pub fn new(number: usize, node: Node) -> Self {
        Self {
            number,
            node,
            pieces: None,
            deviation_m: 0.0,
            width_doubt_m: 0.0,
            tip_m: 0.0,
            support: None,
            is_surprising: false,
            front_doubt: None,
            grade: None,
            blind: None,
            drawn_from: None,
            posture: None,
            color_seen_s: None,
            stranger: None,
            showing: None,
        }
    }
}
