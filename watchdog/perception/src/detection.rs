//! What a detector reports.

use std::sync::Arc;

use phy_model::chemistry::{Label, Rgb};
use phy_model::geometry::Point;
use phy_model::scene::{Hidden, Node};
use phy_model::state::State;

use crate::image::Image;
use crate::track::{Cells, Track};

#[derive(Default)]
pub struct Look {
    pub detections: Vec<Detection>,
    /// The expected things whose places are in clear view, and empty.
    pub vacant: Vec<String>,
    /// Those whose places are not.
    pub hidden: Vec<(String, Hidden)>,
    /// The detections that have their refs only by elimination, which another camera's look may overturn.
    pub eliminated: Vec<String>,
    /// What a look `Over` something has found.
    pub inspection: Inspection,
    pub exhibit: Option<Exhibit>,
    /// With one, the look tells nothing.
    pub fault: Option<CameraFault>,
}

impl Look {
    pub fn spoiled(fault: CameraFault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}

/// A look's picture, which is drawn only if somebody keeps it.
#[derive(Clone)]
pub struct Exhibit {
    /// Equal for equal pictures.
    pub key: u64,
    pub draw: Drawing,
}

/// It is given the thing that the picture is about, and may add a close-up of that.
pub type Drawing = Arc<dyn Fn(Option<&Node>) -> (Image, Option<Image>) + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub struct CameraFault {
    pub why: String,
    /// It is worth trying again in a moment.
    pub may_pass: bool,
}

impl CameraFault {
    pub fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), may_pass: true }
    }

    pub fn lasting(why: impl Into<String>) -> Self {
        Self { why: why.into(), may_pass: false }
    }
}

#[derive(Clone, Debug)]
pub struct Detection {
    /// What it is and where it was seen, as a new track would have it.
    pub seen: Track,
    /// Near enough to read a label.
    pub is_close: bool,
    /// The colour of an indicator, and the standard deviation of each channel.
    pub color: Option<(Rgb, f64)>,
    pub front: Option<Front>,
    pub contents: Option<Contents>,
}

impl Detection {
    /// With nothing read of it.
    pub fn bare(seen: Track, is_close: bool) -> Self {
        Self { seen, is_close, color: None, front: None, contents: None }
    }
}

/// The text on an item, and where it points.
#[derive(Clone, Debug)]
pub struct Front {
    pub label: String,
    pub yaw: f64,
    /// By how much the yaw may be off.
    pub doubt: f64,
}

impl Front {
    /// Of a front that has been read from close by.
    pub const DOUBT_RAD: f64 = 0.06;
}

/// What a vessel's label says, and what its level shows.
#[derive(Clone, Debug)]
pub struct Contents {
    pub label: Label,
    pub volume_ml: f64,
    pub looks_empty: bool,
    /// The most that may then lie too low to show.
    pub unseen_ml: f64,
    /// Of a vessel that stands upright, and is wide enough to read.
    pub level: Option<Level>,
}

#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub ml: f64,
    pub accuracy_ml: f64,
}

impl Level {
    /// In a narrower vessel, such as a test tube, the meniscus hides it.
    pub const READABLE_RADIUS_M: f64 = 0.01;
}

#[derive(Clone, Debug, Default)]
pub enum Inspection {
    /// What no camera has seen of a surface yet, and a point in that.
    Surface { blind: Cells, spot: Option<Point> },
    /// Sound, defective or doubtful.
    Item(State),
    #[default]
    Nothing,
}
