//! Sends a leader's motion into the stream that runs, as an operator's rows.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use phy_hal::target::{Code, Fault, Promise};
use phy_workspaces::control::LeadingPhase;
use phy_workspaces::robot::widest_change;
use phy_workspaces::text::json::to_value;

use crate::leader::{Leader, Tether, Turn};
use crate::locked;
use crate::shared::{Order, Shared, TargetCall};

const PERIOD: Duration = Duration::from_micros(33_333);
/// A refusal is shown until a joint has gone this far from where it was held.
const CLEAR_RAD: f64 = 0.03;

pub(in crate::sessions) struct Following<'a> {
    shared: &'a Shared,
    leader: &'a Leader,
    turn: &'a Turn,
    /// `None` while the leader is silent.
    tether: Option<Tether>,
    /// Where a limit has held the follower.
    held_at: Option<Vec<f64>>,
    due: Instant,
}

impl<'a> Following<'a> {
    /// Holds the follower where it is, and makes its stream the leader's.
    pub fn begin(
        shared: &'a Shared,
        leader: &'a Leader,
        turn: &'a Turn,
        phase: LeadingPhase,
    ) -> Result<Self, Fault> {
        let following = Self { shared, leader, turn, tether: None, held_at: None, due: Instant::now() };
        following.call(TargetCall::Seize)?;
        leader.enter(turn, phase);
        Ok(following)
    }

    fn call<T: Send + 'static>(&self, call: impl FnOnce(Promise<T>) -> TargetCall) -> Result<T, Fault> {
        let (promise, answer) = Promise::channel();
        self.turn.check(&self.shared.interlock)?;
        self.shared.order(self.turn.lane, |robot| Order::Target { robot, call: call(promise) });
        loop {
            let answered = answer.recv_timeout(PERIOD);
            // A stop is the better reason for whatever has gone wrong. What has been done must be told, or a stream
            // would stay seized with nobody to end it.
            if !matches!(answered, Ok(Ok(_))) {
                self.turn.check(&self.shared.interlock)?;
            }
            match answered {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Fault::new(Code::RuntimeError, "the driver gave no answer"));
                }
            }
        }
    }

    /// The id of the action that runs.
    pub fn stream(&self) -> Option<String> {
        locked(&self.shared.board).robots[self.turn.lane].running.clone()
    }

    /// Waits for the next period, and sends its row.
    pub fn step(&mut self) -> Result<(), Fault> {
        std::thread::sleep(self.due.saturating_duration_since(Instant::now()));
        self.due = (self.due + PERIOD).max(Instant::now());
        // What the hand did while the leader was silent is not made up for.
        let (Ok(reading), Some(mut tether)) = (self.leader.reading(), self.tether.take()) else {
            let held = self.call(TargetCall::Seize)?;
            self.tether = self.leader.reading().ok().map(|reading| Tether::join(&reading, &held));
            return Ok(());
        };
        let row = tether.row(&reading);
        match self.call(|done| TargetCall::Intervene(Some(row.clone()), done)) {
            Ok(()) => {
                if self
                    .held_at
                    .take_if(|held| widest_change(&held[..held.len() - 1], &row) > CLEAR_RAD)
                    .is_some()
                {
                    self.leader.show(|shown| shown.refusal = None);
                }
            }
            Err(Fault { limit: Some(limit), message, .. }) => {
                let held = self.call(TargetCall::Seize)?;
                tether.slip(&held);
                self.held_at = Some(held);
                let limit = to_value(&limit).as_str().unwrap_or_default().to_owned();
                self.leader.show(|shown| shown.refusal = Some(format!("the {limit} limit: {message}")));
            }
            Err(fault) => return Err(fault),
        }
        self.leader.show(|shown| shown.offset_deg = tether.widest_offset().to_degrees() as u32);
        self.tether = Some(tether);
        Ok(())
    }

    pub fn give_back(self) -> Result<(), Fault> {
        self.call(|done| TargetCall::Intervene(None, done))
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.leader.show(|shown| (shown.refusal, shown.offset_deg) = (None, 0));
    }
}
