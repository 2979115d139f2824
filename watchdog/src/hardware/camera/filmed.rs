//! Any driver, with a picture before and after each of its actions.

use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::Tending;
use phy_workspaces::profile::{CONFIRM, Command, Profile, STOP_TEST, jog};
use phy_workspaces::scene::Scene;

use super::Camera;
use crate::{Clock, Driver, DriverFault, Intent, Observation, Picture, RobotState};

use phy_hal::target::{STREAM, Target};

/// These must not wait for a camera.
const UNFILMED: [&str; 4] = [jog::ACTION, STOP_TEST, "wait", STREAM];
/// These move nothing, so their late start surprises nobody.
const MOTIONLESS: [&str; 2] = ["observe", CONFIRM];
/// The longest that a picture keeps a motion from starting, or the outcome of a stop from being told.
const BRIEF_WAIT: Duration = Duration::from_millis(700);
/// For decoding, on top of the camera's timeout.
const DECODING_TIME: Duration = Duration::from_secs(3);

/// Empty until the camera has answered, or has failed to. Whoever gives up on it fills it too, which ends its taking.
type Shot = Arc<OnceLock<Result<Vec<u8>, String>>>;

pub(in crate::hardware) struct Filmed {
    driver: Box<dyn Driver>,
    /// `None` only as it is dropped.
    shots: Option<Sender<Shot>>,
    /// It closes when the camera's thread has ended.
    camera_alive: Receiver<()>,
    timeout: Duration,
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

impl Filmed {
    pub fn new(driver: Box<dyn Driver>, camera: Camera) -> Self {
        let (shots, wanted) = mpsc::channel::<Shot>();
        let ((alive, camera_alive), timeout) = (mpsc::channel(), camera.patience() + DECODING_TIME);
        std::thread::spawn(move || {
            for shot in wanted.iter().filter(|shot| shot.get().is_none()) {
                // Somebody waits for the shot, even if a decoder panics on what the camera sent.
                let taken = std::panic::catch_unwind(|| camera.take(|| shot.get().is_none()));
                let _ =
                    shot.set(taken.unwrap_or_else(|_| Err("the camera's picture cannot be read".to_owned())));
            }
            drop(alive);
        });
        Self {
            state: driver.state(0).clone(),
            driver,
            shots: Some(shots),
            camera_alive,
            timeout,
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
            let too_late = || Err("the camera gives no picture in time for the action".to_owned());
            self.failure = shot.get_or_init(too_late).as_ref().err().cloned();
        }
        self.state.clone_from(self.driver.state(0));
        self.state.warning = self.state.warning.take().or_else(|| self.failure.clone());
    }
}

/// The camera's command ends with the driver.
impl Drop for Filmed {
    fn drop(&mut self) {
        self.abandon_shot();
        self.shots = None;
        let _ = self.camera_alive.recv_timeout(BRIEF_WAIT);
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
        self.has_command = true;
        if UNFILMED.contains(&command.action_type()) {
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
        let (mut observation, shot) = (self.driver.observe(robot, command), Shot::default());
        let is_after_stop = std::mem::take(&mut self.has_command) && self.is_stopped;
        if !UNFILMED.contains(&command.action_type())
            && self.shots.as_ref().is_some_and(|shots| shots.send(Arc::clone(&shot)).is_ok())
        {
            self.abandon_shot();
            let wait = if is_after_stop { BRIEF_WAIT } else { self.timeout };
            self.pending = Some((Arc::clone(&shot), Instant::now() + wait));
            let png = Box::new(move || shot.get().cloned().and_then(Result::ok).unwrap_or_default());
            observation.picture = Some(Picture { key: RandomState::new().hash_one(self.now()), png });
        }
        observation
    }

    fn frame(&mut self, _: usize) -> Option<Picture> {
        let shot = Shot::default();
        let _ = std::mem::replace(&mut self.watched, Arc::clone(&shot)).set(Err(String::new()));
        self.shots.as_ref()?.send(Arc::clone(&shot)).ok()?;
        let png =
            move || shot.wait().as_deref().ok().and_then(super::picture::for_watching).unwrap_or_default();
        Some(Picture { key: 0, png: Box::new(png) })
    }

    fn is_taking_picture(&self) -> bool {
        self.pending.is_some()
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

    fn share_workcell(&mut self, cell: &phy_hal::Workcell) {
        self.driver.share_workcell(cell);
    }

    fn start_standby(&mut self, launcher: &phy_hal::Launcher) -> Result<(), DriverFault> {
        self.driver.start_standby(launcher)
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        self.driver.target()
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.driver.set_reduced_speed(is_on);
    }
}
