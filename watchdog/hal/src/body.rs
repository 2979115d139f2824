//! A robot's hardware, simulated or real: joints in, joints out. It knows no action's name.

use std::sync::Arc;

use phy_model::figure::Lens;
use phy_model::geometry::Point;
use phy_model::profile::Profile;
use phy_model::robot::{Joints, RobotModel};
use phy_model::scene::Node;
use phy_model::spatial::Pose3;

use crate::driver::{Clock, Picture};
use crate::state::{DriverFault, RobotState};
use crate::target::Sensed;

/// One or more robots on one clock, named by their index in `robots`. No call may last longer than a tick.
///
/// Each tick is a `step`, any number of `write`s, and a `flush`. An error of a `write` ends the action.
pub trait Body: Send {
    fn name(&self) -> &str;

    fn clock(&self) -> Clock;

    fn robots(&self) -> Vec<(Profile, RobotModel)>;

    /// The ticks so far.
    fn now(&self) -> u64;

    /// Goes on counting from the tick of a snapshot.
    fn resume_at(&mut self, tick: u64);

    /// Lets one tick pass, and measures.
    fn step(&mut self) -> Result<(), DriverFault>;

    fn read(&self, robot: usize) -> &BodyState;

    /// Called before a motion's first setpoint. It switches the torque on, and moves nothing.
    fn engage(&mut self, robot: usize) -> Result<(), String>;

    fn write(&mut self, robot: usize, setpoint: &Setpoint) -> Result<Tracking, String>;

    /// Sends what this tick's setpoints call for.
    fn flush(&mut self) -> Result<(), DriverFault> {
        Ok(())
    }

    /// Brakes. Arms keep holding their load, and a grasp that has not had its `Hold` is not completed.
    fn stop(&mut self, robot: usize);

    /// Switches the torque off, so that an arm falls.
    fn release(&mut self, _robot: usize) -> Result<(), String> {
        Err("its torque cannot be switched off".to_owned())
    }

    /// One tick's work of the instrument that an arm holds, `elapsed` ticks into the operation.
    fn operate(
        &mut self,
        _robot: usize,
        _arm: usize,
        _: Operation,
        _elapsed: u64,
    ) -> Result<InstrumentReading, TipFault> {
        Err(TipFault::Missed)
    }
}

/// The cameras on a body. No call blocks: pictures are made later, off the control thread.
pub trait Camera {
    /// What a robot sees, turned to `focus` if there is one.
    fn capture(&self, _robot: usize, _focus: Option<&Node>) -> Option<Picture> {
        None
    }

    /// Where the camera of this name is, if it is calibrated.
    fn lens(&self, _robot: usize, _camera: &str) -> Option<Lens> {
        None
    }

    /// The images, with their intrinsics and mounts, and the joints that a policy observes.
    fn sense(&self, _robot: usize) -> Option<Sensed> {
        None
    }
}

/// What moves a robot from tick to tick: a planned trajectory or a jog.
pub trait Controller: Send {
    /// The setpoint for the coming tick, or `None` once it is done.
    fn setpoint(&mut self, state: &BodyState) -> Result<Option<Setpoint>, String>;
}

#[derive(Clone, Debug, Default)]
pub struct BodyState {
    /// All but what only a driver knows: the progress and the question.
    pub robot: RobotState,
    pub arms: Vec<ArmState>,
    pub base: Option<BaseState>,
    /// It does not answer, so all of this is old.
    pub is_offline: bool,
    /// It has been commanded, and is not merely being checked.
    pub is_in_charge: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ArmState {
    pub joints: Joints,
    /// Where the next motion starts: the last setpoint, or the measured joints if that no longer holds.
    pub commanded: Joints,
    /// As measured, in the map frame.
    pub tool: Pose3,
    pub gripper: GripperState,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct GripperState {
    pub width_m: f64,
    /// The same as a share of its travel.
    pub travel: f64,
    /// The share that its motor aims for.
    pub commanded: f64,
    /// Where the middle between the jaws is, along the tool's Y.
    pub center_m: f64,
    /// Both jaws press on something.
    pub is_gripping: bool,
    pub force_n: f64,
    /// The share of its motor's full drive, if that is all that the force is known by.
    pub load: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BaseState {
    /// It follows a route or a velocity, or is still braking.
    pub is_busy: bool,
    /// How far it is from where its motors aim. Something holds it back if that grows.
    pub lag_m: f64,
    /// How much of its route it has behind it.
    pub progress: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Setpoint {
    /// Where an arm's joints are to be one tick from now.
    Joints {
        arm: usize,
        positions: Joints,
    },
    /// For an arm with a trajectory controller of its own. It is written tick after tick until it is reached.
    Trajectory {
        arm: usize,
        waypoints: Arc<[Waypoint]>,
    },
    /// Reached once the robot stands still at its last setpoints.
    Settle,
    /// The arm stops pushing: where it is becomes its goal.
    Yield {
        arm: usize,
    },
    Gripper {
        arm: usize,
        goal: GripperGoal,
    },
    /// In the map frame.
    BaseVelocity {
        velocity: Point,
        turn_rate: f64,
    },
    /// For the base's own path follower. The corners begin where it stands.
    BaseRoute {
        corners: Vec<Point>,
        yaw: f64,
    },
    /// Reached once the base has come to rest, within its usual acceleration.
    BaseHalt,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Waypoint {
    /// From the start of its trajectory.
    pub seconds: f64,
    pub positions: Joints,
    pub velocities: Vec<f64>,
}

/// Each but a hold is written tick after tick until it is reached, or until the jaws press on something.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GripperGoal {
    Width(f64),
    /// A share of the full travel.
    Travel(f64),
    /// The same for a goal that keeps changing. The jaws grip what they meet on the way to it.
    Follow(f64),
    Close,
    /// What the jaws press on is the right thing, so they keep it.
    Hold,
    /// The same, pressing harder if they can.
    HoldFirmly,
    /// A little further, slowly, as in a jog.
    Inch {
        is_opening: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Pending,
    Reached,
}

impl Tracking {
    pub fn reached_if(is_reached: bool) -> Self {
        if is_reached { Self::Reached } else { Self::Pending }
    }
}

/// Work with an instrument whose tip is in a vessel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Aspirate {
        ml: f64,
    },
    Expel,
    /// The tip is dipped without a stroke, and keeps the film that clings to it.
    Wet,
    /// That film comes off in the liquid.
    Rinse,
    Mix,
    MeasurePh,
}

/// What an instrument reports of one tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct InstrumentReading {
    /// By the pipette's own counter.
    pub ml: f64,
    /// Once the meter is steady.
    pub ph: Option<f64>,
    pub is_done: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TipFault {
    /// The tip is in no vessel.
    Missed,
    /// The liquid does not cover it.
    Dry,
}
