//! What a driver says of a motion beforehand, so that it can be rehearsed.

use std::fmt::Debug;
use std::sync::Arc;

use phy_model::geometry::Point;
use phy_model::rehearsal::Rehearsal;

/// How a driver means to carry out a command, in the map frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Intent {
    /// Why it cannot say.
    Unknown(String),
    /// Why it would not start.
    Refusal(String),
    /// The base goes straight from each corner to the next, beginning where it stands.
    Drive(Vec<Point>),
    /// An arm works over a table at this height, which its driver keeps it clear of.
    Reach { table_z: f64, strokes: Vec<Stroke> },
    /// The driver has a whole model of its robot, and plans with it when the twin asks.
    Planned(Preview),
}

type Planning = dyn Fn(&dyn Fn() -> bool) -> Rehearsal + Send + Sync;

/// Planning that is left to the twin's thread, since the control thread must not wait for it.
#[derive(Clone)]
pub struct Preview(Arc<Planning>);

impl Preview {
    pub fn new(plan: impl Fn(&dyn Fn() -> bool) -> Rehearsal + Send + Sync + 'static) -> Self {
        Self(Arc::new(plan))
    }

    pub fn run(&self, is_called_off: &dyn Fn() -> bool) -> Rehearsal {
        (self.0)(is_called_off)
    }
}

impl Debug for Preview {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Preview")
    }
}

impl PartialEq for Preview {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stroke {
    /// The hand goes straight to here. The first says where it is.
    Hand { wrist: Point, fingertip: Point },
    /// It closes on an object of the scene.
    Grasp(String),
    /// It lets go of what it holds.
    Release,
}
