//! A world's robots as one `Body`: setpoints go to motors, and what sensors would measure comes back.

use std::sync::Arc;
use std::time::Duration;

use phy_hal::target::Sensed;
use phy_hal::{
    Body, BodyState, Camera, Clock, DriverFault, GripperGoal, InstrumentReading, Operation, Picture,
    Setpoint, TipFault, Tracking,
};
use phy_perception::depth::DepthDetector;
use phy_perception::{Cells, Detector, Gaze, Inspection, Look, Reader, Track};
use phy_workspaces::profile::Profile;
use phy_workspaces::robot::RobotModel;
use phy_workspaces::scene::Node;

use crate::robot::{Base, Robot};
use crate::sensors::Viewpoint;
use crate::world::World;
use crate::{TICK_S, render, sensors};

pub(crate) struct SimBody {
    pub world: World,
    states: Vec<BodyState>,
    /// With none, its sensors are ideal.
    detector: Option<Arc<DepthDetector>>,
}

impl SimBody {
    pub fn new(mut world: World, detector: Option<DepthDetector>) -> Self {
        world.robots.iter_mut().filter(|_| detector.is_some()).for_each(Robot::add_camera);
        let states = vec![BodyState::default(); world.robots.len()];
        let mut body = Self { states, world, detector: detector.map(Arc::new) };
        body.measure_all(true);
        body
    }

    /// A robot that sleeps is as it was, unless the world has been changed from outside.
    pub fn measure_all(&mut self, is_forced: bool) {
        for robot in 0..self.states.len() {
            self.states[robot].robot.tick = self.world.tick;
            if is_forced
                || self.states[robot].robot.is_moving
                || !self.world.robots[robot].is_asleep(&self.world.physics)
            {
                self.measure(robot);
            }
        }
    }

    fn measure(&mut self, robot: usize) {
        sensors::measure(&self.world, robot, &mut self.states[robot]);
        if let Some((base, free)) =
            self.world.robots[robot].base.as_mut().zip(self.states[robot].robot.clearance)
        {
            base.free_m = free.sides().iter().map(|(_, metres)| *metres).fold(f64::MAX, f64::min).max(0.0);
        }
    }

    fn base(&mut self, robot: usize) -> Result<&mut Base, String> {
        self.world.robots[robot].base.as_mut().ok_or_else(|| "it is bolted down".to_owned())
    }
}

impl Body for SimBody {
    fn name(&self) -> &str {
        "sim"
    }

    fn clock(&self) -> Clock {
        Clock::stepped(Duration::from_secs_f64(TICK_S))
    }

    fn robots(&self) -> Vec<(Profile, RobotModel)> {
        self.world.robots.iter().map(|robot| (robot.profile.clone(), robot.robot_model())).collect()
    }

    fn now(&self) -> u64 {
        self.world.tick
    }

    fn resume_at(&mut self, tick: u64) {
        self.world.tick = tick;
        self.measure_all(false);
    }

    fn step(&mut self) -> Result<(), DriverFault> {
        if self.world.is_silent() {
            // Like a real controller that has lost its link, each robot brakes by itself.
            self.world.robots.iter_mut().for_each(Robot::brake);
            self.world.step();
            return Err(DriverFault("the robots do not answer".to_owned()));
        }
        self.world.step();
        self.measure_all(false);
        Ok(())
    }

    fn read(&self, robot: usize) -> &BodyState {
        &self.states[robot]
    }

    fn engage(&mut self, robot: usize) -> Result<(), String> {
        // The filter stands still while an arm sleeps, so it may show a contact that is long over.
        self.world.robots[robot].arms.iter_mut().for_each(|arm| arm.force_n = 0.0);
        self.measure(robot);
        Ok(())
    }

    fn write(&mut self, robot: usize, setpoint: &Setpoint) -> Result<Tracking, String> {
        let (own, physics) = (&mut self.world.robots[robot], &mut self.world.physics);
        let is_reached = match setpoint {
            Setpoint::Joints { arm, positions } => {
                own.arms[*arm].aim_for(positions);
                return Ok(Tracking::Pending);
            }
            Setpoint::Trajectory { .. } => return Err("it takes one setpoint a tick".to_owned()),
            Setpoint::Settle => return Ok(Tracking::reached_if(!own.is_moving(physics))),
            Setpoint::Yield { arm } => {
                own.arms[*arm].yield_to_contact(physics);
                true
            }
            Setpoint::Gripper { arm, goal: goal @ (GripperGoal::Hold | GripperGoal::HoldFirmly) } => {
                self.world.keep_grip(robot, *arm, *goal == GripperGoal::HoldFirmly);
                true
            }
            Setpoint::Gripper { arm, goal } => {
                return Ok(Tracking::reached_if(self.world.move_fingers(robot, *arm, *goal)));
            }
            Setpoint::BaseVelocity { velocity, turn_rate } => {
                self.base(robot)?.drift(*velocity, *turn_rate);
                return Ok(Tracking::Pending);
            }
            Setpoint::BaseRoute { corners, yaw } => {
                self.base(robot)?.follow(corners.clone(), *yaw);
                false
            }
            Setpoint::BaseHalt => !self.base(robot)?.slow_down(),
        };
        // Others plan round a route from this very tick.
        self.measure(robot);
        Ok(Tracking::reached_if(is_reached))
    }

    fn stop(&mut self, robot: usize) {
        self.world.robots[robot].brake();
        self.measure(robot);
    }

    fn operate(
        &mut self,
        robot: usize,
        arm: usize,
        operation: Operation,
        elapsed: u64,
    ) -> Result<InstrumentReading, TipFault> {
        let instrument = self.world.robots[robot].arms[arm].gripper.held().ok_or(TipFault::Missed)?;
        self.world.operate(instrument, operation, elapsed)
    }
}

impl Camera for SimBody {
    fn capture(&self, robot: usize, focus: Option<&Node>) -> Option<Picture> {
        Some(render::picture(self.world.solids(Some(robot)), Viewpoint::of(&self.world, robot).view(focus)))
    }

    fn sense(&self, robot: usize) -> Option<Sensed> {
        Some(sensors::sense(&self.world, robot))
    }
}

impl Detector for SimBody {
    fn reads_pictures(&self) -> bool {
        self.detector.is_some()
    }

    fn photograph(&self, robot: usize, gaze: &Gaze) -> Reader {
        match &self.detector {
            Some(detector) => sensors::pixels::photograph(&self.world, detector, robot, gaze),
            None => Box::new(|_, _| Look::default()),
        }
    }

    fn look(&mut self, robot: usize, gaze: &Gaze, expected: &[&Node]) -> Look {
        sensors::ideal::look(&mut self.world, robot, gaze, expected)
    }

    fn inspect(
        &mut self,
        robot: usize,
        subject: &Node,
        known: &[&Node],
        blind: Option<&Cells>,
    ) -> Inspection {
        sensors::ideal::inspect(&mut self.world, robot, subject, known, blind)
    }

    fn obstacle(&mut self, robot: usize) -> Option<Track> {
        self.world.notice_roadblock(robot).map(|object| sensors::ideal::exact_track(&self.world, object))
    }
}
