//! What a runner notes for the journal: the calls that it made to its driver, and the motion that came of them.

use std::sync::Arc;

use phy_hal::{Clock, Driver};
use phy_workspaces::journal::Call;
use phy_workspaces::trajectory::{FRAME_INTERVAL_S, Frame, RobotFrame};

use crate::shared::Snapshot;

/// Frames are handed over this many at a time, so that the coordinator packs them while the world moves on.
const BATCH: usize = 16;

pub(crate) struct History {
    /// Only what ran on a clock that can be held can be simulated again.
    logs_calls: bool,
    calls: Vec<(u64, Call)>,
    /// The driver has been changed in a way that no snapshot holds yet.
    has_news: bool,
    motion: Option<Motion>,
}

struct Motion {
    robots: Vec<String>,
    interval: u64,
    next_tick: u64,
    frames: Vec<Frame>,
}

impl History {
    /// `is_restored` says that the driver has gone on from a snapshot.
    pub fn begin(driver: &dyn Driver, clock: Clock, is_restored: bool, records_motion: bool) -> Self {
        let simulator = driver.simulator_id();
        let motion = (records_motion && simulator.is_some()).then(|| Motion {
            robots: driver.profiles().into_iter().map(|profile| profile.id).collect(),
            interval: clock.ticks(FRAME_INTERVAL_S),
            next_tick: 0,
            frames: Vec::new(),
        });
        let mut history = Self { logs_calls: clock.can_hold, calls: Vec::new(), has_news: false, motion };
        let calls = simulator
            .map(|id| Call::Simulator { id })
            .into_iter()
            .chain(is_restored.then_some(Call::Restore));
        calls.for_each(|call| history.log(driver, || call));
        history.capture(driver);
        history
    }

    pub(super) fn log(&mut self, driver: &dyn Driver, call: impl FnOnce() -> Call) {
        if self.logs_calls {
            self.calls.push((driver.now(), call()));
            self.has_news = true;
        }
    }

    pub(super) fn note_news(&mut self) {
        self.has_news = true;
    }

    /// Called after each tick. Gives the frames once there are enough.
    pub(super) fn note_tick(&mut self, driver: &dyn Driver) -> Option<Vec<Frame>> {
        if self.motion.as_ref()?.next_tick <= driver.now() {
            self.capture(driver);
        }
        let frames = &mut self.motion.as_mut()?.frames;
        (frames.len() >= BATCH).then(|| std::mem::take(frames))
    }

    /// A snapshot if there is news, and with it the frames up to now.
    pub(super) fn settle(&mut self, driver: &dyn Driver) -> Option<(Snapshot, Vec<Frame>)> {
        let calls = std::mem::take(&mut self.calls);
        let state = std::mem::take(&mut self.has_news).then(|| driver.snapshot())??;
        self.capture(driver);
        let frames = self.motion.as_mut().map(|motion| std::mem::take(&mut motion.frames));
        Some((Snapshot { state, calls }, frames.unwrap_or_default()))
    }

    fn capture(&mut self, driver: &dyn Driver) {
        let Some(motion) = &mut self.motion else { return };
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
        motion.next_tick = driver.now() + motion.interval;
        motion.frames.push(Frame {
            tick: driver.now(),
            robots: motion.robots.iter().enumerate().map(robot).collect(),
            scene: Arc::new(driver.scene()),
            figure: Arc::new(driver.figure().unwrap_or_default()),
        });
    }
}
