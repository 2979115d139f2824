//! Any driver, with a picture before and after each of its actions.

use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::Tending;
use phy_workspaces::profile::{Command, Profile, STOP_TEST, jog};
use phy_workspaces::scene::Scene;

use super::Camera;
use crate::{Clock, Driver, DriverFault, Intent, Observation, Picture, RobotState};

use crate::target::{STREAM, Target};

/// These must not wait for a camera.
const UNFILMED: [&str; 4] = [jog::ACTION, STOP_TEST, "wait", STREAM];

/// Empty until the camera has answered, or has failed to.
type Shot = Arc<OnceLock<Result<Vec<u8>, String>>>;

pub(in crate::hardware) struct Filmed {
    driver: Box<dyn Driver>,
    shots: Sender<Shot>,
    last_shot: Option<Shot>,
    /// A command starts once the picture of how things were before it has been taken.
    waiting: Option<Command>,
    failure: Option<String>,
    state: RobotState,
}

impl Filmed {
    pub fn new(driver: Box<dyn Driver>, camera: Camera) -> Self {
        let (shots, wanted) = mpsc::channel::<Shot>();
        std::thread::spawn(move || {
            for shot in wanted {
                // Somebody waits for the shot, even if a decoder panics on what the camera sent.
                let taken = std::panic::catch_unwind(|| camera.take());
                let _ =
                    shot.set(taken.unwrap_or_else(|_| Err("the camera's picture cannot be read".to_owned())));
            }
        });
        Self { state: driver.state(0).clone(), driver, shots, last_shot: None, waiting: None, failure: None }
    }

    fn update_state(&mut self) {
        if let Some(shot) = self.last_shot.take_if(|shot| shot.get().is_some()) {
            self.failure = shot.wait().as_ref().err().cloned();
        }
        self.state.clone_from(self.driver.state(0));
        self.state.warning = self.state.warning.take().or_else(|| self.failure.clone());
    }
}

impl Driver for Filmed {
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
        if UNFILMED.contains(&command.action_type()) {
            return self.driver.start(robot, command);
        }
        self.waiting = Some(command.clone());
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let ticked = self.driver.tick();
        self.update_state();
        let mut ended = ticked?;
        if let Some(command) =
            self.waiting.take_if(|_| self.last_shot.is_none() && self.state.alarm.is_none())
        {
            ended.extend(self.driver.start(0, &command).map(|outcome| (0, outcome)));
        }
        Ok(ended)
    }

    fn stop(&mut self, robot: usize) -> Effect {
        self.waiting = None;
        let effect = self.driver.stop(robot);
        self.update_state();
        effect
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        self.driver.scene()
    }

    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        let (mut observation, shot) = (self.driver.observe(robot, command), Shot::default());
        if !UNFILMED.contains(&command.action_type()) && self.shots.send(Arc::clone(&shot)).is_ok() {
            self.last_shot = Some(Arc::clone(&shot));
            let png = Box::new(move || shot.wait().clone().unwrap_or_default());
            observation.picture = Some(Picture { key: RandomState::new().hash_one(self.now()), png });
        }
        observation
    }

    fn intent(&self, robot: usize, command: &Command) -> Intent {
        self.driver.intent(robot, command)
    }

    fn snapshot(&self) -> Option<String> {
        self.driver.snapshot()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        self.driver.restore(snapshot).inspect(|()| self.update_state())
    }

    fn tend(&mut self, robot: usize, tending: &Tending) -> Result<(), DriverFault> {
        let tended = self.driver.tend(robot, tending);
        self.update_state();
        tended
    }

    fn start_standby(&mut self, launcher: &crate::standby::Launcher) -> Result<(), DriverFault> {
        self.driver.start_standby(launcher)
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        self.driver.target()
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.driver.set_reduced_speed(is_on);
    }
}
