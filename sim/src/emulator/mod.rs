//! An SO-101 to practise on: a pseudo-terminal that speaks the servos' protocol, in front of a rapier model.

mod body;
mod hand;
mod orders;
mod protocol;
mod servo;
mod webcam;
mod wire;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use phy_perception::Image;
use phy_workspaces::geometry::Pose;
use phy_workspaces::scene::Node;
use phy_workspaces::so101::MOTORS;
use phy_workspaces::store::{self, Lease};
use phy_workspaces::{AtPath, Problem};

use self::body::{Body, JAW};
pub use self::orders::ORDERS;
pub use self::servo::Motor;
use self::servo::Servo;
use self::webcam::{WEBCAMS, Webcam};
use self::wire::Wire;
use crate::{TICK_S, ticks};

pub const ROBOT_FILE: &str = "arm.toml";
/// After a longer hold-up, as when a laptop sleeps, the lost time is not made up.
const MAX_ARREARS_S: f64 = 0.5;
/// A servo forgets half a frame when the line falls silent.
const FRAME_GAP: Duration = Duration::from_millis(50);

/// The arm and the table that a robot file describes.
pub struct Rig {
    /// From the base outward.
    pub motors: [Motor; 6],
    pub base: Pose,
    pub table_z: f64,
    pub nodes: Vec<Node>,
}

pub struct Emulator {
    body: Body,
    servos: Vec<Servo>,
    wire: Option<Wire>,
    port: PathBuf,
    received: Vec<u8>,
    last_received: Instant,
    ticks: u64,
    /// When the next physics step is due.
    due: Instant,
    replies: u64,
    garbles_one_in: Option<u64>,
    garbled: u64,
    webcams: Vec<Webcam>,
    _lease: Lease,
}

impl Emulator {
    /// Writes a robot file and a calibration into the folder unless it has them, and builds the arm that they describe.
    /// `read` is given the paths of the robot file and of the port that it must name.
    pub fn open(
        folder: &Path,
        read: impl FnOnce(&Path, &Path) -> Result<Rig, Problem>,
    ) -> Result<Self, Problem> {
        fs::create_dir_all(folder).at_path("create the folder", folder)?;
        let lease = Lease::take(&folder.join(".emulator.lock"), "the emulated arm", None, Duration::ZERO)?;
        store::write_if_missing(&folder.join(ROBOT_FILE), include_str!("practice.toml"))?;
        store::write_if_missing(&folder.join("calibration.json"), include_str!("calibration.json"))?;
        let port = folder.join("port");
        let rig = read(&folder.join(ROBOT_FILE), &port)?;
        let plug = |webcam| Webcam::plug(webcam, rig.base, folder).at_path("make a camera in", folder);
        let webcams = WEBCAMS.into_iter().map(plug).collect::<Result<_, _>>()?;
        let mut emulator = Self {
            body: Body::build(&rig),
            servos: rig
                .motors
                .into_iter()
                .enumerate()
                .map(|(joint, motor)| Servo::new(motor, joint == JAW))
                .collect(),
            wire: Some(Wire::plug(&port).at_path("make the port", &port)?),
            port,
            received: Vec::new(),
            last_received: Instant::now(),
            ticks: 0,
            due: Instant::now(),
            replies: 0,
            garbles_one_in: None,
            garbled: 0,
            webcams,
            _lease: lease,
        };
        (0..ticks(1.0)).for_each(|_| emulator.step());
        Ok(emulator)
    }

    /// Each camera's name, and its picture with its true place.
    pub fn pictures(&mut self) -> Vec<(&'static str, Image)> {
        self.webcams
            .iter_mut()
            .map(|webcam| (webcam.name, webcam.expose(self.body.solids()).image()))
            .collect()
    }

    /// Of the arm's joints, and then of its jaw.
    pub fn angles(&self) -> [f64; 6] {
        std::array::from_fn(|joint| self.body.angle(joint))
    }

    /// The pseudo-terminal itself, which the robot file's port leads to.
    pub fn device(&self) -> Option<&Path> {
        self.wire.as_ref().map(|wire| wire.device.as_path())
    }

    fn step(&mut self) {
        let pulls = std::array::from_fn(|joint| {
            self.servos[joint].run(self.body.angle(joint), self.body.speed(joint))
        });
        self.body.step(pulls);
        self.ticks += 1;
    }

    /// Keeps up with the wall clock and serves the bus for a few milliseconds. `heard` gets each sound frame.
    pub fn serve(&mut self, mut heard: impl FnMut(&[u8])) {
        let waiting = self.received.len();
        match &mut self.wire {
            Some(wire) => wire.receive(&mut self.received),
            None => std::thread::sleep(Duration::from_secs_f64(TICK_S)),
        }
        if self.received.len() > waiting {
            self.last_received = Instant::now();
        } else if self.last_received.elapsed() > FRAME_GAP {
            self.received.clear();
        }
        let now = Instant::now();
        if now.saturating_duration_since(self.due).as_secs_f64() > MAX_ARREARS_S {
            self.due = now;
        }
        while self.due <= now {
            self.step();
            self.due += Duration::from_secs_f64(TICK_S);
        }
        while let Some(frame) = protocol::take_frame(&mut self.received) {
            heard(&frame);
            let replies =
                protocol::answer(&frame, &mut self.servos).into_iter().flat_map(|reply| self.garble(reply));
            let replies: Vec<u8> = replies.collect();
            self.wire.iter_mut().for_each(|wire| wire.send(&replies));
        }
        self.webcams.iter_mut().for_each(|webcam| webcam.answer(|| self.body.solids()));
    }

    fn garble(&mut self, mut reply: Vec<u8>) -> Vec<u8> {
        self.replies += 1;
        if let Some(sum) = reply
            .last_mut()
            .filter(|_| self.garbles_one_in.is_some_and(|count| self.replies.is_multiple_of(count)))
        {
            (*sum, self.garbled) = (*sum ^ 1, self.garbled + 1);
        }
        reply
    }
}
