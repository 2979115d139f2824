use std::sync::Arc;
use std::time::Duration;

use phy_model::action::{Effect, Outcome};
use phy_model::evidence::Reading;
use phy_model::figure::{Figure, Lens};
use phy_model::goal::{Audit, Goal, Truth};
use phy_model::injection::Injection;
use phy_model::profile::{Command, Profile};
use phy_model::scene::Scene;
use phy_model::tending::Tending;

use crate::intent::Intent;
use crate::state::{DriverFault, RobotState};
use crate::target::{Target, Terms};
use crate::webcam::Webcam;
use crate::workcell::Workcell;

/// What moves one or more robots. Robots are named by their index in `profiles`.
///
/// No call may last as long as a motion: a command is started, ticked until it ends, and can be stopped
/// between any two ticks.
pub trait Driver: Send {
    fn name(&self) -> &str;

    fn clock(&self) -> Clock;

    fn profiles(&self) -> Vec<Profile>;

    /// The ticks so far.
    fn now(&self) -> u64;

    /// Begins a command on a robot that has none. An outcome says that it is over already.
    /// A `jog` goes on until `stop`, which the watchdog calls when the jog's lease runs out.
    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome>;

    /// Advances one tick and returns the commands that ended in it. A fault causes a protective stop;
    /// ticks go on after it, and one that succeeds shows that its cause is gone.
    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault>;

    /// Drops the robot's command, if it has one, and brakes. Arms keep holding their load.
    /// Returns what the command had done by then.
    fn stop(&mut self, robot: usize) -> Effect;

    /// The robot as last measured.
    fn state(&self, robot: usize) -> &RobotState;

    /// All that the sensors have reported so far.
    fn scene(&self) -> Scene;

    /// Evidence about a command, just before it starts or just after it has ended.
    fn observe(&mut self, robot: usize, command: &Command) -> Observation;

    /// Whether the picture of the last observation has yet to come. What the driver has to report waits for it.
    fn is_taking_picture(&self) -> bool {
        false
    }

    /// The way that a command would take if it began now, for a rehearsal. Nothing may move or change.
    fn intent(&self, _robot: usize, _command: &Command) -> Intent {
        Intent::Unknown(format!("the driver `{}` does not say which way it goes", self.name()))
    }

    /// What the robot's camera sees now, for somebody who watches. Nothing may move or change.
    fn frame(&mut self, _robot: usize) -> Option<Picture> {
        None
    }

    /// The cameras that a console can show live. It is asked once.
    fn webcams(&self, _robot: usize) -> Vec<Webcam> {
        Vec::new()
    }

    /// Where the camera of this name is, if it is calibrated.
    fn lens(&self, _robot: usize, _camera: &str) -> Option<Lens> {
        None
    }

    /// Lets ticks pass at no cost if nothing would change in them, and says whether it did.
    fn rest(&mut self, _ticks: u64) -> bool {
        false
    }

    /// State that only the driver holds, to be committed with each result.
    fn snapshot(&self) -> Option<String> {
        None
    }

    /// Goes back to a snapshot, with no command running.
    fn restore(&mut self, _snapshot: &str) -> Result<(), DriverFault> {
        Ok(())
    }

    /// Changes a simulated world behind the robots' backs, or says why it cannot.
    fn inject(&mut self, _injection: &Injection) -> Result<(), DriverFault> {
        Err(DriverFault("faults can only be injected into a simulator".to_owned()))
    }

    /// Does what an operator asks for a real robot, or says why it cannot.
    fn tend(&mut self, _robot: usize, _tending: &Tending) -> Result<(), DriverFault> {
        Err(DriverFault(format!("the driver `{}` does not do that", self.name())))
    }

    /// From the next command on. At reduced speed, a base or a tool that passes 0.25 m/s causes a protective stop.
    fn set_reduced_speed(&mut self, _is_on: bool) {}

    /// Called once, with the space that all the arms of a watchdog keep out of each other's way in.
    fn share_workcell(&mut self, _cell: &Workcell) {}

    /// Starts a second process to cancel the work that would outlast this one, if the robot has such work.
    fn start_standby(&mut self, _launcher: &Launcher) -> Result<(), DriverFault> {
        Ok(())
    }

    /// What it offers a session beyond commands and its `RobotState`.
    fn target(&mut self) -> Option<&mut dyn Target> {
        None
    }

    /// For a simulator: a name that two builds share only if the same calls give them the same `state_hash`.
    /// A run is simulated again only under the id that it was made with.
    fn simulator_id(&self) -> Option<String> {
        None
    }

    /// How the world really looks, if the driver can know.
    fn figure(&self) -> Option<Figure> {
        None
    }

    /// Its robots' models at their measured joints, among the things as they are believed. With this and a `snapshot`,
    /// a real robot's motion is recorded.
    fn believed_figure(&self) -> Option<Figure> {
        None
    }

    /// How the goals of its own scenario really stand, if it has one.
    fn truth(&self) -> Vec<Truth> {
        Vec::new()
    }

    /// How goals really stand, if the driver can know.
    fn audit(&self, _goals: &[Goal]) -> Option<Audit> {
        None
    }
}

/// Gives the command that starts a standby process. The driver adds its own name as the last argument.
pub type Launcher = Arc<dyn Fn() -> std::process::Command + Send + Sync>;

/// For each of a driver's robots.
pub fn terms_of(driver: &mut dyn Driver) -> Vec<Terms> {
    let default = if driver.clock().can_hold { Terms::simulated(None) } else { Terms::default() };
    (0..driver.profiles().len())
        .map(|robot| driver.target().map_or_else(|| default.clone(), |target| target.terms(robot)))
        .collect()
}

/// A driver's name in the journal. Watchdogs that share a fleet share a journal, so its own would not do.
pub fn stored_name(driver: &dyn Driver) -> String {
    driver.profiles().iter().fold(driver.name().to_owned(), |name, profile| format!("{name} {}", profile.id))
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clock {
    pub tick: Duration,
    /// Whether time stands still between ticks, so that it can be held or sped up.
    pub can_hold: bool,
    /// How long a call may take before the driver counts as hung.
    pub patience: Duration,
}

impl Clock {
    /// Time that passes whether or not the driver is ticked.
    pub fn wall(tick: Duration) -> Self {
        Self { tick, can_hold: false, patience: Duration::from_millis(300) }
    }

    /// Time that passes only in ticks. Nothing moves while such a driver hangs, so it gets more patience.
    pub fn stepped(tick: Duration) -> Self {
        Self { tick, can_hold: true, patience: Duration::from_secs(10) }
    }

    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn ticks(&self, seconds: f64) -> u64 {
        (seconds / self.tick.as_secs_f64()).round() as u64
    }

    pub fn seconds(&self, ticks: u64) -> f64 {
        ticks as f64 * self.tick.as_micros() as f64 / 1e6
    }
}

#[derive(Default)]
pub struct Observation {
    pub readings: Vec<Reading>,
    pub picture: Option<Picture>,
}

/// A picture that is drawn later, off the control thread, and only if somebody keeps pictures.
pub struct Picture {
    /// Equal for equal pictures, so that each is stored once.
    pub key: u64,
    /// Gives no bytes if the picture could not be taken.
    pub png: Box<dyn FnOnce() -> Vec<u8> + Send>,
}

impl Picture {
    /// A PNG, of one byte to a pixel, or of three.
    pub fn encode(pixels: &[u8], width: usize, height: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
        encoder.set_color(if pixels.len() == width * height {
            png::ColorType::Grayscale
        } else {
            png::ColorType::Rgb
        });
        encoder.set_compression(png::Compression::Fast);
        // An image with no pixels gives no picture.
        let _ = encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels));
        bytes
    }
}
