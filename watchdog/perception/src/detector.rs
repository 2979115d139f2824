//! How a detector is asked to look.

use phy_model::geometry::Point;
use phy_model::scene::Node;
use phy_model::spatial::Geom;

use crate::detection::{Inspection, Look};
use crate::track::{Cells, Track};
use crate::tracker::Tracker;

/// Finds things with a robot's sensors. The defaults are those of a robot that has none.
pub trait Detector {
    /// If so, `photograph` is called in place of `look` and `inspect`.
    fn reads_pictures(&self) -> bool {
        false
    }

    /// Begins a look, and must not block. Its pictures may be no older than this call.
    fn photograph(&self, _robot: usize, _gaze: &Gaze) -> Reader {
        Box::new(|_, _| Look::default())
    }

    /// `expected` are the loose things that are believed to be somewhere.
    fn look(&mut self, _robot: usize, _gaze: &Gaze, _expected: &[&Node]) -> Look {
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

/// The slow part of a look, which runs on another thread. It may give up once it has been called off.
pub type Reader = Box<dyn FnOnce(Beliefs, &dyn Fn() -> bool) -> Look + Send>;

/// All that a detector knows beside its pictures and its catalogue.
#[derive(Clone)]
pub struct Beliefs {
    pub tracker: Tracker,
    /// The space of the robot that looks, and of the others, by their joints.
    pub own: Vec<Geom>,
    pub others: Vec<Geom>,
}

/// A detector may always look at more.
#[derive(Clone, Debug, PartialEq)]
pub enum Gaze {
    /// A glance on the way.
    Toward(Point),
    /// At the things that are believed to be near, and further only for one that has gone.
    Known,
    /// At all furniture that is near.
    Near,
    /// The same, and closely at this.
    Over(String),
    /// At the floor too.
    AllRound,
}

impl Gaze {
    pub fn is_glance(&self) -> bool {
        matches!(self, Self::Toward(_))
    }
}
