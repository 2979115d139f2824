//! The source of a recorded run: one cursor, and what every pane showed at it.

mod record;
mod reel;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::control::Speed;
use phy_workspaces::journal::Journal;

use self::record::Record;
use self::reel::Reel;
use super::message::{Cursor, Message, Transport};
use crate::host::Stage;

const FRAME: Duration = Duration::from_millis(50);
const FASTEST: f64 = 64.0;
/// Moments closer than this are the same.
const INSTANT_S: f64 = 1e-4;

struct Player {
    record: Record,
    reel: Reel,
    cursor: Cursor,
    /// The frame that the panes show.
    shown: Option<usize>,
}

pub(super) fn spawn(stage: &Stage, messages: Sender<Message>) -> Result<Sender<Transport>, Problem> {
    // Opened for writing, so that an older format is upgraded.
    let journal = Journal::open(&stage.workspace.journal_file())?;
    let mut reel = Reel::open(stage, &journal)?;
    let record = Record::read(&stage.workspace, &journal, reel.clock())?;
    reel.plan_frames(&record.events());
    let (end, failures) = (reel.end_s(), record.failures().into());
    let cursor =
        Cursor { seconds: 0.0, end, ready: 0.0, is_playing: false, speed: stage.scenario.speed(), failures };
    let (transport, orders) = mpsc::channel();
    std::thread::spawn(move || Player { record, reel, cursor, shown: None }.run(&orders, &messages));
    Ok(transport)
}

impl Player {
    /// The run is simulated again a stretch at a time, so its beginning can be seen while the rest is on its way.
    fn run(mut self, orders: &Receiver<Transport>, messages: &Sender<Message>) {
        let mut last_turn = Instant::now();
        loop {
            let mut out = Vec::new();
            self.reel.develop(FRAME, &mut out);
            self.cursor.ready = self.reel.ready_s();
            if self.cursor.is_playing {
                let factor = if let Speed::Times(factor) = self.cursor.speed { factor } else { FASTEST };
                let later = self.cursor.seconds + factor * last_turn.elapsed().as_secs_f64();
                self.cursor.seconds = later.min(self.cursor.ready.max(self.cursor.seconds));
                self.cursor.is_playing = self.cursor.seconds < self.cursor.end;
            }
            last_turn = Instant::now();
            self.show(&mut out);
            if !out.into_iter().all(|message| messages.send(message).is_ok()) {
                return;
            }
            let order = match (self.reel.is_ready(), self.cursor.is_playing) {
                (true, false) => orders.recv().map_err(RecvTimeoutError::from),
                (is_ready, _) => orders.recv_timeout(if is_ready { FRAME } else { Duration::ZERO }),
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
        let wanted = self.reel.frame_at(self.cursor.seconds + INSTANT_S);
        if let Some((index, frame)) = wanted.filter(|(index, _)| self.shown != Some(*index)) {
            self.record.show(frame, out);
            self.shown = Some(index);
        }
        out.push(Message::Cursor(self.cursor.clone()));
    }
}
