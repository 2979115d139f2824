//! Any driver, with a picture before and after each of its actions, unless it brings its own.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::Tending;
use phy_workspaces::figure::Figure;
use phy_workspaces::profile::{CONFIRM, Command, Profile, STOP_TEST, jog};
use phy_workspaces::scene::Scene;

use super::{Camera, Shot};
use crate::{Clock, Driver, DriverFault, Intent, Observation, Picture, RobotState};

use phy_hal::Webcam;
use phy_hal::target::{STREAM, Target, Terms};

/// These must not wait for a camera.
const UNPICTURED: [&str; 4] = [jog::ACTION, STOP_TEST, "wait", STREAM];
/// These move nothing, so their late start surprises nobody.
const MOTIONLESS: [&str; 2] = ["observe", CONFIRM];
/// The longest that a picture keeps a motion from starting, or the outcome of a stop from being told.
const BRIEF_WAIT: Duration = Duration::from_millis(700);

pub(in crate::hardware) struct WithCamera {
    pub(super) driver: Box<dyn Driver>,
    /// At least one. The first takes the evidence.
    pub(super) cameras: Vec<Camera>,
    pub(super) terms: Terms,
    pub(super) is_cut_off: bool,
    /// The picture that is being taken, and until when it is waited for.
    pending: Option<(Shot, Instant)>,
    /// A frame for somebody who watches. It gives way to evidence.
    watched: Shot,
    /// No command has started since the last stop.
    is_stopped: bool,
    /// The next observation is of how things are after a command.
    has_command: bool,
    /// A command starts once the picture of how things were before it has been taken, or given up on.
    waiting: Option<Command>,
    failure: Option<String>,
    state: RobotState,
}

impl WithCamera {
    pub fn new(mut driver: Box<dyn Driver>, cameras: Vec<Camera>) -> Self {
        Self {
            state: driver.state(0).clone(),
            terms: phy_hal::terms_of(driver.as_mut()).swap_remove(0),
            is_cut_off: false,
            driver,
            cameras,
            pending: None,
            watched: Shot::default(),
            is_stopped: false,
            has_command: false,
            waiting: None,
            failure: None,
        }
    }

    fn wait_at_most(&mut self, time: Duration) {
        self.pending.iter_mut().for_each(|(_, deadline)| *deadline = (*deadline).min(Instant::now() + time));
    }

    fn abandon_shot(&mut self) {
        let _ = self.watched.set(Err(String::new()));
        if let Some((shot, _)) = self.pending.take() {
            let _ = shot.set(Err(String::new()));
        }
    }

    fn update_state(&mut self) {
        let is_over =
            |(shot, deadline): &mut (Shot, Instant)| shot.get().is_some() || Instant::now() >= *deadline;
        if let Some((shot, _)) = self.pending.take_if(is_over) {
            let too_late = || Err("none came in time for the action".to_owned());
            self.failure = shot.get_or_init(too_late).as_ref().err().map(|why| self.cameras[0].failure(why));
        }
        self.is_cut_off = self.driver.target().is_some_and(|target| target.is_cut_off());
        self.state.clone_from(self.driver.state(0));
        self.state.warning = self.state.warning.take().or_else(|| self.failure.clone());
    }
}

impl Driver for WithCamera {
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
        self.has_command = true;
        if UNPICTURED.contains(&command.action_type()) {
            return self.driver.start(robot, command);
        }
        if !MOTIONLESS.contains(&command.action_type()) {
            self.wait_at_most(BRIEF_WAIT);
        }
        (self.waiting, self.is_stopped) = (Some(command.clone()), false);
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let ticked = self.driver.tick();
        self.update_state();
        let mut ended = ticked?;
        if let Some(command) = self.waiting.take_if(|_| self.pending.is_none() && self.state.alarm.is_none())
        {
            ended.extend(self.driver.start(0, &command).map(|outcome| (0, outcome)));
        }
        Ok(ended)
    }

    fn stop(&mut self, robot: usize) -> Effect {
        let effect = self.driver.stop(robot);
        if self.waiting.take().is_some() {
            self.abandon_shot();
        }
        self.wait_at_most(BRIEF_WAIT);
        self.is_stopped = true;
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
        let mut observation = self.driver.observe(robot, command);
        let is_after_stop = std::mem::take(&mut self.has_command) && self.is_stopped;
        if observation.picture.is_some() {
            self.failure = None;
        } else if !UNPICTURED.contains(&command.action_type()) {
            self.abandon_shot();
            let shot = self.cameras[0].feed.ask(Instant::now());
            let wait = if is_after_stop { BRIEF_WAIT } else { self.cameras[0].patience() };
            self.pending = Some((Arc::clone(&shot), Instant::now() + wait));
            let png = Box::new(move || {
                shot.get().into_iter().flatten().map(|it| it.png()).next().unwrap_or_default()
            });
            observation.picture = Some(Picture { key: RandomState::new().hash_one(self.now()), png });
        }
        observation
    }

    fn frame(&mut self, _: usize) -> Option<Picture> {
        let shot = self.cameras[0].feed.ask(Instant::now());
        let _ = std::mem::replace(&mut self.watched, Arc::clone(&shot)).set(Err(String::new()));
        let camera = self.cameras[0].clone();
        let png =
            move || camera.wait_for(&shot, &|| true).map(|it| it.png_for_watching()).unwrap_or_default();
        Some(Picture { key: 0, png: Box::new(png) })
    }

    fn webcams(&self, robot: usize) -> Vec<Webcam> {
        self.cameras.iter().map(|camera| camera.webcam(self.driver.lens(robot, camera.name()))).collect()
    }

    fn is_taking_picture(&self) -> bool {
        self.pending.is_some()
    }

    fn intent(&self, robot: usize, command: &Command) -> Intent {
        self.driver.intent(robot, command)
    }

    fn believed_figure(&self) -> Option<Figure> {
        self.driver.believed_figure()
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

    fn share_workcell(&mut self, cell: &phy_hal::Workcell) {
        self.driver.share_workcell(cell);
    }

    fn start_standby(&mut self, launcher: &phy_hal::Launcher) -> Result<(), DriverFault> {
        self.driver.start_standby(launcher)
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.driver.set_reduced_speed(is_on);
    }
}
