//! The world of a recorded run, simulated again and kept as frames.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_sim::Simulator;
use phy_watchdog::{Clock, Driver, Playback};
use phy_workspaces::Problem;
use phy_workspaces::control::{Posture, RobotStatus};
use phy_workspaces::figure::Figure;
use phy_workspaces::geometry::Point;
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::Scene;

use crate::dashboard::message::{Message, Update};
use crate::host::Stage;

const SHORTEST_INTERVAL_S: f64 = 0.1;
/// Over all frames. A longer run or a larger world gets fewer frames a second.
const MAX_SOLIDS: usize = 600_000;
const LEAST_FRAMES: usize = 100;

pub(super) struct Frame {
    pub tick: u64,
    pub robots: Vec<(RobotStatus, Posture)>,
    /// Shared with the frame before if nothing has changed; so its clock is left at zero.
    pub scene: Arc<Scene>,
    pub figure: Arc<Figure>,
}

pub(super) struct Reel {
    simulator: Simulator,
    playback: Playback,
    /// The ticks of the frames that are still to be made.
    wanted: VecDeque<u64>,
    frames: Vec<Frame>,
}

impl Reel {
    pub fn open(stage: &Stage, journal: &Journal) -> Result<Self, Problem> {
        let simulator = Simulator::new(&stage.scenario, stage.seed);
        let playback = Playback::open(&simulator, journal)?;
        Ok(Self { simulator, playback, wanted: VecDeque::new(), frames: Vec::new() })
    }

    pub fn clock(&self) -> Clock {
        self.simulator.clock()
    }

    /// At even intervals, and at each of these moments if there are not too many.
    pub fn plan_frames(&mut self, events: &[f64]) {
        let (clock, last) = (self.clock(), self.playback.last_tick());
        let solids = self.simulator.figure().map_or(1, |figure| figure.solids.len().max(1));
        let most = (MAX_SOLIDS / solids).max(LEAST_FRAMES);
        let interval = clock.ticks(SHORTEST_INTERVAL_S).max(last / most as u64) as usize;
        let events =
            events.iter().step_by(events.len() / most + 1).map(|seconds| clock.ticks(*seconds).min(last));
        let mut ticks: Vec<u64> = (0..last).step_by(interval).chain(events).chain([last]).collect();
        ticks.sort_unstable();
        ticks.dedup();
        self.wanted = ticks.into();
    }

    pub fn end_s(&self) -> f64 {
        self.clock().seconds(self.playback.last_tick())
    }

    pub fn ready_s(&self) -> f64 {
        self.clock().seconds(self.frames.last().map_or(0, |frame| frame.tick))
    }

    pub fn is_ready(&self) -> bool {
        self.wanted.is_empty()
    }

    /// The last frame up to a moment that has been made, with its index.
    pub fn frame_at(&self, seconds: f64) -> Option<(usize, &Frame)> {
        let index = self
            .frames
            .partition_point(|frame| self.clock().seconds(frame.tick) <= seconds)
            .checked_sub(1)?;
        Some((index, &self.frames[index]))
    }

    /// Makes frames for about this long.
    pub fn develop(&mut self, budget: Duration, out: &mut Vec<Message>) {
        let (began, ids) = (Instant::now(), self.simulator.profiles().into_iter().map(|profile| profile.id));
        let ids: Vec<String> = ids.collect();
        if self.frames.is_empty() {
            let profiles = self.simulator.profiles().into_iter();
            out.extend(profiles.map(|profile| Message::Feed(Box::new(Update::Profile(Box::new(profile))))));
        }
        while let Some(tick) = self.wanted.pop_front_if(|_| began.elapsed() < budget) {
            if let Err(problem) = self.playback.advance(&mut self.simulator, tick) {
                self.wanted.clear();
                return out.push(Message::Notice(problem.to_string()));
            }
            let frame = self.expose(tick, &ids);
            let is_first = self.frames.is_empty();
            for (RobotStatus { id, pose: [x, y, _], .. }, _) in
                frame.robots.iter().filter(|(robot, _)| robot.moving || is_first)
            {
                let (seconds, place) = (self.clock().seconds(tick), Point::new(*x, *y, 0.0));
                out.push(Message::Feed(Box::new(Update::Visit { robot: id.clone(), seconds, place })));
            }
            self.frames.push(frame);
        }
    }

    fn expose(&self, tick: u64, ids: &[String]) -> Frame {
        let robots = ids.iter().enumerate().map(|(index, id)| {
            let (state, mut posture) = (self.simulator.state(index), Posture::default());
            state.show(&mut posture);
            let (pose, moving) = ([state.pose.x, state.pose.y, state.pose.yaw], state.is_moving);
            (
                RobotStatus {
                    id: id.clone(),
                    pose,
                    moving,
                    progress: state.progress,
                    ..RobotStatus::default()
                },
                posture,
            )
        });
        let last = self.frames.last();
        Frame {
            tick,
            robots: robots.collect(),
            scene: shared(Scene { seconds: 0.0, ..self.simulator.scene() }, last.map(|last| &last.scene)),
            figure: shared(self.simulator.figure().unwrap_or_default(), last.map(|last| &last.figure)),
        }
    }
}

fn shared<T: PartialEq>(new: T, old: Option<&Arc<T>>) -> Arc<T> {
    old.filter(|old| ***old == new).cloned().unwrap_or_else(|| Arc::new(new))
}
