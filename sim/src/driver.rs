//! The simulator as a driver: the one robot program on simulated bodies, with faults and ground truth around it.

use std::time::Duration;

use phy_hal::target::Target;
use phy_hal::{Body, Clock, Driver, DriverFault, GripperGoal, Observation, Picture, RobotState};
use phy_skills::{BodyDriver, Entered};
use phy_workspaces::action::{Effect, Outcome, Status};
use phy_workspaces::control::{Audit, Injection};
use phy_workspaces::figure::Figure;
use phy_workspaces::goal::{Goal, Truth};
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::Scene;

use crate::body::SimBody;
use crate::scenario::{Perception, Scenario};
use crate::sensors::{Viewpoint, ideal, note_views, pixels};
use crate::snapshot::Snapshot;
use crate::world::truth;
use crate::world::{Moment, Trigger, World};

/// All the robots of a scenario, in one world.
pub struct Simulator {
    scenario: Scenario,
    pub(crate) driver: BodyDriver<SimBody>,
    /// What each robot has been told to do, which is what faults wait for.
    commands: Vec<Option<Command>>,
}

impl Simulator {
    pub fn new(scenario: &Scenario, seed: u64) -> Self {
        Self::of_world(scenario, World::build(scenario, seed))
    }

    pub(crate) fn of_world(scenario: &Scenario, world: World) -> Self {
        let (commands, map) = (vec![None; world.robots.len()], ideal::map(&world));
        let detector = (scenario.perception == Perception::Pixels).then(|| pixels::detector(scenario));
        Self {
            scenario: scenario.clone(),
            driver: BodyDriver::new(SimBody::new(world, detector), map),
            commands,
        }
    }

    pub(crate) fn world(&self) -> &World {
        &self.driver.body().world
    }

    /// The scene as if every place had been searched. For checking a scenario, never for playing it.
    pub fn all_knowing_scene(&self) -> Scene {
        Scene { robots: self.scene().robots, ..ideal::all_knowing(self.world()).scene() }
    }

    /// For benchmarks: rapier's world, and the wall time spent in its step.
    pub fn physics(&self) -> (&rapier3d::prelude::PhysicsWorld, Duration) {
        (&self.world().physics, self.world().stepping)
    }

    /// For benchmarks: one tick, with the first arm's joints and a share of its gripper's opening set past all skills and checks.
    pub fn step_toward(&mut self, joints: &[f64], travel: f64) {
        let world = &mut self.driver.body_mut().world;
        world.robots[0].arms[0].aim_for(joints);
        world.move_fingers(
            0,
            0,
            GripperGoal::Width(travel * world.robots[0].arms[0].model.gripper.opening_m),
        );
        world.step();
    }

    /// Lets the faults strike that wait for this moment of a robot's command. `true` if any did.
    fn trigger(&mut self, robot: usize, moment: Moment, outcome: Option<&mut Outcome>) -> bool {
        let Some(command) = &self.commands[robot] else { return false };
        let world = &mut self.driver.body_mut().world;
        Trigger { faults: &self.scenario.faults, world, robot, command }.fire(moment, outcome)
    }

    fn finish(&mut self, robot: usize, outcome: &mut Outcome) {
        if outcome.status == Status::Completed {
            self.trigger(robot, Moment::Done, Some(outcome));
        }
        self.commands[robot] = None;
    }
}

impl Driver for Simulator {
    fn name(&self) -> &str {
        self.driver.name()
    }

    fn clock(&self) -> Clock {
        self.driver.clock()
    }

    fn profiles(&self) -> Vec<Profile> {
        self.driver.profiles()
    }

    fn now(&self) -> u64 {
        self.driver.now()
    }

    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        self.commands[robot] = Some(command.clone());
        // Such a fault is one of the camera, and so was there for the look that has just been taken.
        if self.trigger(robot, Moment::Asked, None) {
            self.driver.look_around(robot);
        }
        self.driver.start(robot, command)
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let Some(Entered { begun, looks }) = self.driver.prepare_tick() else { return Ok(Vec::new()) };
        looks.iter().for_each(|(robot, gaze)| note_views(&mut self.driver.body_mut().world, *robot, gaze));
        for robot in begun {
            self.trigger(robot, Moment::Committed, None);
        }
        let mut ended = self.driver.tick()?;
        ended.iter_mut().for_each(|(robot, outcome)| self.finish(*robot, outcome));
        // What happens as a command ends comes before the pictures of it.
        for robot in 0..self.commands.len() {
            if let Some(mut outcome) =
                self.driver.unreported(robot).filter(|_| self.commands[robot].is_some()).cloned()
            {
                self.finish(robot, &mut outcome);
                self.driver.unreported(robot).into_iter().for_each(|held| held.clone_from(&outcome));
            }
        }
        // A stream is one long command, and may pass a stage with any of its chunks.
        let has_paused =
            !ended.is_empty() || (0..self.commands.len()).any(|robot| self.driver.is_starved(robot));
        // Several stages may hold at once.
        while has_paused
            && let reached = truth::stage_reached(self.world(), self.scenario.goals())
            && reached > self.world().stage_reached
        {
            self.driver.body_mut().world.stage_reached = reached;
        }
        Ok(ended)
    }

    fn stop(&mut self, robot: usize) -> Effect {
        self.driver.stop(robot)
    }

    fn state(&self, robot: usize) -> &RobotState {
        self.driver.state(robot)
    }

    fn scene(&self) -> Scene {
        self.driver.scene()
    }

    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        self.driver.observe(robot, command)
    }

    fn frame(&mut self, robot: usize) -> Option<Picture> {
        self.driver.frame(robot)
    }

    fn rest(&mut self, ticks: u64) -> bool {
        let is_still = |robot: usize| self.driver.is_idle(robot) && !self.state(robot).is_moving;
        let is_at_rest = self.world().is_asleep() && (0..self.commands.len()).all(is_still);
        if is_at_rest {
            let then = self.now() + ticks;
            self.driver.body_mut().resume_at(then);
            self.driver.refresh();
        }
        is_at_rest
    }

    fn snapshot(&self) -> Option<String> {
        serde_json::to_string(&Snapshot::take(self.world(), self.driver.memory())).ok()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        let snapshot = Snapshot::read(snapshot).map_err(DriverFault)?;
        let mut world = World::build(&self.scenario, self.world().seed);
        let memory = if self.scenario.follows_environment && !snapshot.agrees_with(&world) {
            world.tick = snapshot.tick();
            None
        } else {
            Some(snapshot.restore(&mut world).map_err(DriverFault)?)
        };
        *self = Self::of_world(&self.scenario, world);
        memory.into_iter().for_each(|memory| self.driver.recall(memory));
        Ok(())
    }

    fn inject(&mut self, injection: &Injection) -> Result<(), DriverFault> {
        self.driver.forget_looks();
        self.driver.body_mut().world.inject(injection).map_err(DriverFault)
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        self.driver.target()
    }

    fn simulator_id(&self) -> Option<String> {
        Some(crate::identity::id())
    }

    fn figure(&self) -> Option<Figure> {
        let camera = |(index, robot): (usize, &crate::robot::Robot)| {
            let focus = self.driver.focus(index).filter(|_| !self.driver.is_idle(index));
            (robot.id().to_owned(), Viewpoint::of(self.world(), index).view(focus))
        };
        let cameras = self.world().robots.iter().enumerate().map(camera).collect();
        Some(Figure { solids: self.world().solids(None), cameras, is_belief: false })
    }

    fn truth(&self) -> Vec<Truth> {
        truth::of_goals(self.world(), self.scenario.goals())
    }

    fn audit(&self, goals: &[Goal]) -> Option<Audit> {
        Some(truth::audit(self.world(), goals))
    }
}
