//! What a detector reports.

use phy_model::chemistry::{Label, Rgb};
use phy_model::geometry::Point;
use phy_model::scene::Node;
use phy_model::state::State;

use crate::track::{Cells, Track};

/// Finds things with a robot's sensors. The defaults are those of a robot that has none.
pub trait Detector {
    /// `expected` are the loose things that are believed to be somewhere.
    fn look(&mut self, _robot: usize, _gaze: Gaze, _expected: &[&Node]) -> Look {
        Look::default()
    }

    /// A close look at one thing. `blind` is what earlier looks have left of its surface.
    fn inspect(
        &mut self,
        _robot: usize,
        _subject: &Node,
        _known: &[&Node],
        _blind: Option<&Cells>,
    ) -> Inspection {
        Inspection::Nothing
    }

    /// What a walking robot's range sensors have just come upon that is not on the map.
    fn obstacle(&mut self, _robot: usize) -> Option<Track> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Gaze {
    Toward(Point),
    /// The head turns full circle.
    AllRound,
}

#[derive(Debug, Default)]
pub struct Look {
    pub detections: Vec<Detection>,
    /// The expected things whose places are in clear view, and empty.
    pub vacant: Vec<String>,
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

/// The text on an item, and where it points.
#[derive(Clone, Debug)]
pub struct Front {
    pub label: String,
    pub yaw: f64,
    /// By how much the yaw may be off.
    pub doubt: f64,
}

/// What a vessel's label says, and what its level shows.
#[derive(Clone, Debug)]
pub struct Contents {
    pub label: Label,
    pub volume_ml: f64,
    pub looks_empty: bool,
    /// Of a vessel that stands upright, and is wide enough to read.
    pub level: Option<Level>,
}

#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub ml: f64,
    pub accuracy_ml: f64,
}

#[derive(Clone, Debug)]
pub enum Inspection {
    /// What no camera has seen of a surface yet, and a point in that.
    Surface {
        blind: Cells,
        spot: Option<Point>,
    },
    /// Sound, defective or doubtful.
    Item(State),
    Nothing,
}
