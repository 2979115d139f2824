//! The source of a recorded run: one cursor, and what every pane showed at it.

mod frame_cache;
mod record;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use phy_sim::Simulator;
use phy_watchdog::{Clock, Driver, StoredRun};
use phy_workspaces::control::Speed;
use phy_workspaces::journal::Journal;
use phy_workspaces::time::clock_face;
use phy_workspaces::{Problem, Workspace};

use self::frame_cache::FrameCache;
use self::record::Record;
use super::message::{Cursor, Message, Transport, Update};
use crate::host::{self, Stage};

const FRAME: Duration = Duration::from_millis(50);
const FASTEST: f64 = 64.0;
/// Moments closer than this are the same.
const INSTANT_S: f64 = 1e-4;

struct Player {
    clock: Clock,
    record: Record,
    frames: FrameCache,
    cursor: Cursor,
    /// The tick that the panes show.
    shown: Option<u64>,
    /// How many segments of the motion the map has the trails of.
    traced: usize,
}

/// With no stage, the run was of real robots.
pub(super) fn spawn(
    workspace: &Workspace,
    stage: Option<&Stage>,
    messages: Sender<Message>,
) -> Result<Sender<Transport>, Problem> {
    // Opened for writing, so that an older format is upgraded.
    let journal = Journal::open(&workspace.journal_file())?;
    let trajectory = journal.trajectory()?;
    // It is never ticked. It only tells the length of a tick, and from where on a fork could go on.
    let simulator = stage.map(|stage| Simulator::new(&stage.scenario, stage.seed));
    let run = simulator.as_ref().map(|simulator| StoredRun::read(simulator, &journal)).transpose()?;
    let clock = match &simulator {
        Some(simulator) => simulator.clock(),
        None => Clock::wall(host::real_tick(workspace, &journal, &trajectory)?),
    };
    let record = Record::read(workspace, &journal, clock)?;
    let last_tick = run
        .as_ref()
        .map_or_else(|| trajectory.last_tick().unwrap_or_else(|| record.last_tick()), |run| run.last_tick);
    let gaps = trajectory.gaps(last_tick);
    let opening = record::profiles(workspace).chain(record.visits_in(&journal, &gaps)?);
    opening.for_each(|update| drop(messages.send(Message::Feed(Box::new(update)))));
    let cursor = Cursor {
        seconds: 0.0,
        end: clock.seconds(last_tick),
        is_playing: false,
        speed: stage.map_or(Speed::Times(1.0), |stage| stage.scenario.speed()),
        failures: record.failures().into(),
        unrecorded: gaps.iter().map(|gap| clock.seconds(gap.start)..clock.seconds(gap.end)).collect(),
        first_fork: run.map_or(f64::INFINITY, |run| clock.seconds(run.first_tick_to_fork())),
    };
    let player =
        Player { clock, record, frames: FrameCache::new(trajectory), cursor, shown: None, traced: 0 };
    let (transport, orders) = mpsc::channel();
    std::thread::spawn(move || player.run(&orders, &messages));
    Ok(transport)
}

impl Player {
    fn run(mut self, orders: &Receiver<Transport>, messages: &Sender<Message>) {
        let mut last_turn = Instant::now();
        loop {
            let mut out = Vec::new();
            if self.cursor.is_playing {
                let factor = if let Speed::Times(factor) = self.cursor.speed { factor } else { FASTEST };
                let later = self.cursor.seconds + factor * last_turn.elapsed().as_secs_f64();
                self.cursor.seconds = later.min(self.cursor.end);
                self.cursor.is_playing = self.cursor.seconds < self.cursor.end;
            }
            last_turn = Instant::now();
            self.show(&mut out);
            let is_tracing = self.trace_a_segment(&mut out);
            if !out.into_iter().all(|message| messages.send(message).is_ok()) {
                return;
            }
            let order = match (is_tracing, self.cursor.is_playing) {
                (false, false) => orders.recv().map_err(RecvTimeoutError::from),
                _ => orders.recv_timeout(if is_tracing { Duration::ZERO } else { FRAME }),
            };
            if order == Err(RecvTimeoutError::Disconnected) {
                return;
            }
            if !self.cursor.is_playing {
                last_turn = Instant::now();
            }
            order.into_iter().chain(orders.try_iter()).for_each(|order| self.obey(order, messages));
        }
    }

    /// The trails need every frame, so they come a segment at a time while the run is already on show.
    /// `false` once all have come.
    fn trace_a_segment(&mut self, out: &mut Vec<Message>) -> bool {
        let Some(segment) = self.frames.trajectory().segments().get(self.traced) else { return false };
        self.traced += 1;
        let frames = segment.frames().unwrap_or_else(|damage| {
            let moment = clock_face(self.clock.seconds(damage.tick));
            out.push(Message::Notice(format!("the recorded motion around {moment} is damaged")));
            Vec::new()
        });
        for (index, frame) in frames.iter().enumerate() {
            let seconds = self.clock.seconds(frame.tick);
            for robot in frame.robots.iter().filter(|robot| robot.is_moving || index == 0) {
                let visit = Update::Visit { robot: robot.id.clone(), seconds, place: robot.pose.point() };
                out.push(Message::Feed(Box::new(visit)));
            }
        }
        true
    }

    fn obey(&mut self, order: Transport, messages: &Sender<Message>) {
        let now = self.cursor.seconds;
        let nearest = |moments: &[f64], is_forward: bool| match is_forward {
            true => moments.iter().copied().find(|moment| *moment > now + INSTANT_S),
            false => moments.iter().copied().rfind(|moment| *moment < now - INSTANT_S),
        };
        let (seconds, is_playing) = match order {
            Transport::PlayOrPause if now >= self.cursor.end => (0.0, true),
            Transport::PlayOrPause => (now, !self.cursor.is_playing),
            Transport::Speed(speed) => return self.cursor.speed = speed,
            Transport::By(seconds) => (now + seconds, self.cursor.is_playing),
            Transport::To(seconds) => (seconds, self.cursor.is_playing),
            Transport::Step { is_forward } => {
                (nearest(&self.record.events(), is_forward).unwrap_or(now), false)
            }
            Transport::Failure { is_forward } => {
                let found = nearest(&self.cursor.failures, is_forward);
                if found.is_none() {
                    let side = if is_forward { "after" } else { "before" };
                    let _ = messages.send(Message::Notice(format!("nothing went wrong {side} this moment")));
                }
                (found.unwrap_or(now), false)
            }
        };
        (self.cursor.seconds, self.cursor.is_playing) = (seconds.clamp(0.0, self.cursor.end), is_playing);
    }

    fn show(&mut self, out: &mut Vec<Message>) {
        let tick = self.clock.ticks(self.cursor.seconds);
        if self.shown.replace(tick) != Some(tick) {
            self.record.show(tick, self.frames.frame_at(tick), out);
        }
        out.push(Message::Cursor(self.cursor.clone()));
    }
}
