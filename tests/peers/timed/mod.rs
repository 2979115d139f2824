use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Instant;

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::Scene;

/// The simulator, telling when its last robot has been told to stop.
pub struct Timed(Simulator, Sender<Instant>, usize, Arc<AtomicBool>);

impl Timed {
    /// `is_planning` says whether the last tick held time for a motion that is still being planned.
    pub fn new(scenario: &Scenario, stopped: Sender<Instant>, is_planning: Arc<AtomicBool>) -> Self {
        Self(Simulator::new(scenario, 1), stopped, scenario.robot_ids().len() - 1, is_planning)
    }
}

impl Driver for Timed {
    fn stop(&mut self, robot: usize) -> Effect {
        let effect = self.0.stop(robot);
        if robot == self.2 {
            let _ = self.1.send(Instant::now());
        }
        effect
    }
    fn name(&self) -> &str {
        self.0.name()
    }
    fn clock(&self) -> Clock {
        self.0.clock()
    }
    fn profiles(&self) -> Vec<Profile> {
        self.0.profiles()
    }
    fn now(&self) -> u64 {
        self.0.now()
    }
    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        self.0.start(robot, command)
    }
    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let (before, ended) = (self.0.now(), self.0.tick());
        self.3.store(self.0.now() == before, Ordering::SeqCst);
        ended
    }
    fn state(&self, robot: usize) -> &RobotState {
        self.0.state(robot)
    }
    fn scene(&self) -> Scene {
        self.0.scene()
    }
    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        self.0.observe(robot, command)
    }
    fn snapshot(&self) -> Option<String> {
        self.0.snapshot()
    }
}
