//! The frames that `replay` and `export` show: a simulator's true world, or real robots as they measure themselves.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use phy_hal::{Clock, Driver};
use phy_workspaces::trajectory::{FRAME_INTERVAL_S, Frame, RobotFrame};

use crate::locked;

/// Frames are handed over this many at a time, so that the coordinator packs them while the world moves on.
const BATCH: usize = 16;
/// Real motion cannot be made again, so it waits no longer than this for the journal.
const MAX_UNSTORED_S: f64 = 2.0;

/// The last frame of each real driver but the one that records, and whether any is new to that one.
#[derive(Default)]
struct Company {
    frames: BTreeMap<usize, Frame>,
    has_news: bool,
}

enum Role {
    Simulator,
    /// The journal has one recording, which runs on this driver's clock.
    Host(Arc<Mutex<Company>>),
    Guest(usize, Arc<Mutex<Company>>),
}

pub(crate) struct Filming {
    role: Role,
    robots: Vec<String>,
    clock: Clock,
    next_tick: u64,
    was_moving: bool,
    frames: Vec<Frame>,
    /// The tick of the oldest frame that no snapshot has gone with.
    unstored_since: Option<u64>,
}

impl Filming {
    /// One for each driver, if it has a part in the recording.
    pub fn cast(drivers: &[Box<dyn Driver>]) -> Vec<Option<Self>> {
        let has_simulator = drivers.first().is_some_and(|first| first.simulator_id().is_some());
        let (company, mut has_host) = (Arc::default(), false);
        let cast = |(index, driver): (usize, &dyn Driver)| {
            let role = match () {
                () if has_simulator => (index == 0).then_some(Role::Simulator)?,
                () if driver.believed_figure().is_none() => return None,
                () if std::mem::replace(&mut has_host, true) => Role::Guest(index, Arc::clone(&company)),
                () => Role::Host(Arc::clone(&company)),
            };
            let (robots, clock) = (driver.profiles().into_iter().map(|it| it.id).collect(), driver.clock());
            let frames = Vec::new();
            Some(Self { role, robots, clock, next_tick: 0, was_moving: false, frames, unstored_since: None })
        };
        drivers.iter().map(Box::as_ref).enumerate().map(cast).collect()
    }

    /// Called after each tick. Gives the frames once there are enough.
    pub(super) fn note_tick(&mut self, driver: &dyn Driver) -> Option<Vec<Frame>> {
        if self.next_tick <= driver.now() && self.has_news(driver) {
            self.capture(driver);
        }
        (self.frames.len() >= BATCH).then(|| std::mem::take(&mut self.frames))
    }

    /// A real robot's clock never rests, and its encoders flicker, so one that stands still is not filmed.
    fn has_news(&mut self, driver: &dyn Driver) -> bool {
        let is_moving = (0..self.robots.len()).any(|robot| driver.state(robot).is_moving);
        let has_moved = std::mem::replace(&mut self.was_moving, is_moving) || is_moving;
        match &self.role {
            Role::Simulator => true,
            Role::Host(company) => has_moved || locked(company).has_news,
            Role::Guest(..) => has_moved,
        }
    }

    pub(super) fn is_overdue(&self, now: u64) -> bool {
        let is_old = |since: u64| now >= since + self.clock.ticks(MAX_UNSTORED_S);
        matches!(self.role, Role::Host(_)) && self.unstored_since.is_some_and(is_old)
    }

    /// The frames up to now, to go with a snapshot.
    pub(super) fn cut(&mut self, driver: &dyn Driver) -> Vec<Frame> {
        self.open(driver);
        std::mem::take(&mut self.frames)
    }

    /// The world as it is found, which alone is no reason to write to the journal.
    pub(super) fn open(&mut self, driver: &dyn Driver) {
        self.capture(driver);
        self.unstored_since = None;
    }

    fn capture(&mut self, driver: &dyn Driver) {
        let robot = |(index, id): (usize, &String)| {
            let state = driver.state(index);
            RobotFrame {
                id: id.clone(),
                pose: state.pose,
                is_moving: state.is_moving,
                progress: state.progress,
                route: state.route.clone(),
                joints: state.joints.clone(),
                tools: state.tools.iter().map(|tool| tool.position).collect(),
            }
        };
        let mut frame = Frame {
            tick: driver.now(),
            robots: self.robots.iter().enumerate().map(robot).collect(),
            scene: Arc::new(driver.scene()),
            figure: Arc::new(driver.figure().or_else(|| driver.believed_figure()).unwrap_or_default()),
        };
        self.next_tick = frame.tick + self.clock.ticks(FRAME_INTERVAL_S);
        match &self.role {
            Role::Simulator => {}
            Role::Host(company) => locked(company).join(&mut frame),
            Role::Guest(index, company) => return locked(company).take_in(*index, frame),
        }
        self.unstored_since.get_or_insert(frame.tick);
        self.frames.push(frame);
    }
}

impl Company {
    fn take_in(&mut self, driver: usize, frame: Frame) {
        self.frames.insert(driver, frame);
        self.has_news = true;
    }

    fn join(&mut self, frame: &mut Frame) {
        for guest in self.frames.values() {
            frame.robots.extend_from_slice(&guest.robots);
            Arc::make_mut(&mut frame.scene).absorb((*guest.scene).clone());
            Arc::make_mut(&mut frame.figure).solids.extend_from_slice(&guest.figure.solids);
        }
        self.has_news = false;
    }
}
