//! The steps that a motion plan is made of.

use std::collections::VecDeque;
use std::sync::Arc;

use phy_hal::{Controller, GripperGoal, Operation, Setpoint};
use phy_model::geometry::{Point, Pose};
use phy_model::rehearsal::Prospect;
use phy_model::robot::Joints;
use phy_model::spatial::Geom;
use phy_perception::Gaze;

/// All of a command, planned before anything moves.
#[derive(Default)]
pub(crate) struct MotionPlan {
    pub primitives: VecDeque<Primitive>,
    /// What to report once all have gone well.
    pub result: String,
    /// The posture of each arm that it was planned from.
    pub start: Vec<Joints>,
    /// The space that each arm that moves passes through.
    pub sweeps: Vec<(usize, Arc<[Geom]>)>,
    /// For a rehearsal: the way of each tool, and what is wrong with it.
    pub tool_paths: Vec<Vec<Point>>,
    pub concern: Option<Prospect>,
}

pub(crate) enum Primitive {
    Pause {
        seconds: f64,
    },
    /// Until the robot stands still where it should.
    Settle,
    /// A trajectory that was checked as it was planned.
    Follow {
        arm: usize,
        controller: Box<dyn Controller>,
    },
    /// The same, for the body's own controller to follow.
    Delegate(Setpoint),
    /// Its setpoints are checked as they come. It goes on until it is stopped.
    Jog(Box<dyn Controller>),
    JogGripper {
        arm: usize,
        is_opening: bool,
    },
    /// If the jaws meet something, they keep it only if it is `expected`. Otherwise they open again.
    Gripper {
        arm: usize,
        goal: GripperGoal,
        expected: Expected,
    },
    Dip(Dip),
    Pour(Pour),
    Walk(Walk),
    Look(Gaze),
    /// The same for a robot that can do without, should its camera fail.
    TryLook(Gaze),
    Survey {
        id: String,
    },
    Confirm {
        object: String,
        support: String,
    },
    TorqueOff,
    Fail(String),
}

/// What the jaws may close on. Anything else may be a finger.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expected {
    Nothing,
    /// Whichever known thing should be between them.
    AnyKnown,
    /// This thing, and not finding it is a failure. A handle is clasped, and not held.
    Thing {
        id: String,
        width_m: f64,
        /// From the middle of the jaws to its own.
        aside_m: f64,
        is_handle: bool,
        is_firm: bool,
    },
}

/// Work with a held instrument whose tip is in a vessel.
pub(crate) struct Dip {
    pub arm: usize,
    pub instrument: String,
    pub vessel: String,
    pub operation: Operation,
    /// What it expels is a dose, and not the rest of an interrupted stroke going back to its source.
    pub is_dose: bool,
}

/// The wait while a tilted vessel runs.
pub(crate) struct Pour {
    pub source: String,
    pub target: String,
    pub ml: f64,
}

#[derive(Default)]
pub(crate) struct Walk {
    pub goal: Pose,
    pub timeout_s: Option<f64>,
    /// Places to keep clear of, where there is another way.
    pub avoided: Vec<Point>,
    pub has_set_off: bool,
    pub blocked_ticks: u64,
    /// What it has come upon, and slows down for.
    pub roadblock: Option<String>,
}

impl Primitive {
    /// Waiting, looking and asking leave the motors alone.
    pub fn moves(&self) -> bool {
        !matches!(
            self,
            Self::Pause { .. }
                | Self::Look(_)
                | Self::TryLook(_)
                | Self::Survey { .. }
                | Self::Confirm { .. }
        )
    }
}

impl MotionPlan {
    pub fn moves(&self) -> bool {
        self.primitives.iter().any(Primitive::moves)
    }
}
