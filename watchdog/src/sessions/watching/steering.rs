//! The motions that supervision makes itself: holding still for a verdict, and backing off. Each row passes the gate.

use std::time::Duration;

use phy_hal::target::{Chunk, Code, Fault};
use phy_workspaces::files::sessions::Numbers;
use serde_json::json;

use super::Watch;
use super::senses::Posture;
use super::way_back::Leg;
use crate::sessions::Handle;
use crate::sessions::handle::Observed;
use crate::sessions::record::Record;

/// The arm is held in slices, until this many in a row have changed nothing, or until the last.
const SLICE_S: f64 = 0.1;
const STILL_SLICES: usize = 3;
const MAX_SLICES: usize = 20;
/// In one slice, as a share of an `expect`'s tolerance.
const STILL: f64 = 0.01;
const OPENING_S: f64 = 2.0;
/// Of the widest opening, in one slice.
const STILL_FINGERS: f64 = 0.02;
const TRAVEL_SLACK_M: f64 = 0.012;
const SET_DOWN_SLACK_M: f64 = 0.004;
/// A load that something holds up this near its place may still be let go.
const LET_GO_M: f64 = 0.02;
/// A leg is given up once it has got no shorter for this long, or has taken this long.
const BLOCKED_S: f64 = 0.4;
const LEG_S: f64 = 15.0;

#[derive(Clone, Copy)]
enum Purpose {
    Settling,
    BackOff,
}

/// One of them, under way.
struct Steering<'s, 'h, 'r> {
    watch: &'s mut Watch,
    handle: &'s mut Handle<'h>,
    record: &'s mut Record<'r>,
    purpose: Purpose,
}

impl Watch {
    /// In the stream that runs, keeps the arm still until what `expect` names has come to rest. The verifier is then
    /// given all that was seen at rest, so that a goal which is only passed through is no success.
    pub fn settle(&mut self, handle: &mut Handle<'_>, record: &mut Record<'_>) -> Result<(), Fault> {
        let can_move = handle.stream_id().is_some() && (self.pilot.is_some() || !self.is_simulated);
        if !self.report.enabled || self.senses.expect.is_empty() || !can_move {
            return Ok(());
        }
        Steering { watch: self, handle, record, purpose: Purpose::Settling }.settle()
    }

    /// In a stream of its own. Gives the reason if the arm stays where it is.
    pub fn back_off(
        &mut self,
        is_for_policy: bool,
        handle: &mut Handle<'_>,
        record: &mut Record<'_>,
    ) -> Result<Option<&'static str>, Fault> {
        self.glance(handle)?;
        let (Some(now), Some(_)) = (self.watcher.last.posture.clone(), &self.pilot) else {
            return Ok(Some(
                "backing off needs the hand's position, and actions that are shifts or joint positions",
            ));
        };
        if self.rests_on_hand {
            return Ok(Some("backing off would undo a goal that is met"));
        }
        // The start is out of the cameras' way. Where no look is needed, a place over the object helps more often.
        let is_seen_anyway = self.goals.is_empty() && self.watcher.last.object.is_some();
        let round = if is_for_policy { self.back_offs + usize::from(is_seen_anyway) } else { 0 };
        let legs = self.trail.way_back(&now, &self.watcher.grasp.load(), self.watcher.last.object, round);
        self.back_offs += 1;
        handle.begin_stream(&self.stream)?;
        let followed = Steering { watch: self, handle, record, purpose: Purpose::BackOff }.follow(&legs);
        followed.and_then(|()| self.settle(handle, record)).map_err(|fault| handle.break_off(fault))?;
        handle.finish_stream().map(|()| None)
    }
}

impl Steering<'_, '_, '_> {
    /// `None` if the rows were refused, or if the arm is no longer ours to move.
    fn send(&mut self, rows: Vec<Vec<f64>>) -> Result<Option<Numbers>, Fault> {
        let watch = &mut *self.watch;
        if watch.is_target_done || watch.is_overridden {
            return Ok(None);
        }
        let chunk = Chunk::try_from(rows).map_err(|why| Fault::new(Code::RuntimeError, why))?;
        let fed = self.handle.feed(chunk.clone(), watch.contract.clone(), watch.seen_at, f64::INFINITY);
        let feedback = match fed {
            Err(refusal) if refusal.code == Code::ActionRefused => {
                self.record.trace(&json!({"refused": refusal.message, "actions": chunk}))?;
                return watch.glance(self.handle).map(|_| None);
            }
            fed => fed?,
        };
        let ran = watch.count(chunk.rows(), &feedback);
        let (steps, name) = match self.purpose {
            Purpose::Settling => (&mut watch.attempt.settling_steps, "settling"),
            Purpose::BackOff => (&mut watch.attempt.back_off_steps, "back_off"),
        };
        *steps += ran;
        self.record.trace(&json!({"by": name, "actions": chunk}))?;
        match feedback.sensed {
            Some(sensed) => watch.see(Observed::try_from(sensed)?).map(Some),
            None => watch.glance(self.handle).map(Some),
        }
    }

    fn slice_of(&mut self, row: Vec<f64>) -> Result<Option<Numbers>, Fault> {
        self.send(vec![row; self.watch.pilot.as_ref().map_or(1, |pilot| pilot.rows_in(SLICE_S))])
    }

    fn settle(&mut self) -> Result<(), Fault> {
        let mut seen = vec![self.watch.glance(self.handle)?];
        let (mut still, now) = (0, self.now());
        self.watch.pilot.iter_mut().for_each(|pilot| pilot.start_from(&now));
        while still < STILL_SLICES && seen.len() <= MAX_SLICES {
            let next = match self.watch.pilot.as_ref().and_then(|pilot| pilot.still()) {
                Some(row) => self.slice_of(row)?,
                None if self.watch.is_simulated => None,
                None => {
                    std::thread::sleep(Duration::from_secs_f64(SLICE_S));
                    Some(self.watch.glance(self.handle)?)
                }
            };
            let Some(next) = next else { break };
            still =
                if seen.last().is_some_and(|last| self.is_unchanged(last, &next)) { still + 1 } else { 0 };
            seen.push(next);
        }
        // What never comes to rest must hold for the whole of the second half.
        let kept = if still == STILL_SLICES { STILL_SLICES } else { seen.len().div_ceil(2) };
        self.watch.at_rest = seen.split_off(seen.len() - kept);
        Ok(())
    }

    fn is_unchanged(&self, before: &Numbers, after: &Numbers) -> bool {
        self.watch.senses.expect.iter().all(|expected| {
            let pairs = expected.keys().filter_map(|key| Some(before.get(key)?.iter().zip(after.get(key)?)));
            pairs.flatten().all(|(before, after)| (after - before).abs() <= STILL * expected.within)
        })
    }

    fn now(&self) -> Posture {
        self.watch.watcher.last.posture.clone().unwrap_or_default()
    }

    fn follow(&mut self, legs: &[Leg]) -> Result<(), Fault> {
        self.watch.glance(self.handle)?;
        let mut may_open = true;
        for leg in legs {
            match leg {
                Leg::Travel(to) => self.go(to, false, TRAVEL_SLACK_M)?,
                Leg::Return(to) => self.go(to, true, TRAVEL_SLACK_M)?,
                Leg::SetDown(to) => {
                    self.go(to, false, SET_DOWN_SLACK_M)?;
                    may_open = self.now().hand.distance(to.hand) <= LET_GO_M;
                }
                Leg::Open
                    if may_open
                        || !self.watch.watcher.grasp.is_held && self.watch.watcher.last.object.is_some() =>
                {
                    self.open()?;
                }
                Leg::Open => {}
            }
        }
        Ok(())
    }

    fn open(&mut self) -> Result<(), Fault> {
        let (now, widest) = (self.now(), self.watch.watcher.grasp.widest);
        self.watch.pilot.iter_mut().for_each(|pilot| pilot.start_from(&now));
        let Some(row) = self.watch.pilot.as_ref().and_then(|pilot| pilot.opening(&now, widest)) else {
            return Ok(());
        };
        for slice in 0..(OPENING_S / SLICE_S) as usize {
            let before = self.watch.watcher.last.opening;
            let has_run = self.slice_of(row.clone())?.is_some();
            let moved =
                before.zip(self.watch.watcher.last.opening).map(|(before, after)| (after - before).abs());
            if !has_run || slice > 0 && moved.is_some_and(|moved| moved <= STILL_FINGERS * widest) {
                break;
            }
        }
        Ok(())
    }

    /// As far as the gate and the world allow.
    fn go(&mut self, to: &Posture, turns_back: bool, slack_m: f64) -> Result<(), Fault> {
        let from = self.now();
        self.watch.pilot.iter_mut().for_each(|pilot| pilot.start_from(&from));
        let (mut spent_s, mut least) = (0.0, (f64::INFINITY, 0.0));
        while let (Some(pilot), now) = (&self.watch.pilot, self.now()) {
            let left_s = pilot.left_s(&now, to, turns_back);
            least = if left_s < least.0 - BLOCKED_S / 40.0 { (left_s, spent_s) } else { least };
            let is_over = pilot.has_arrived(&now, to, turns_back, slack_m) || spent_s - least.1 > BLOCKED_S;
            let Some(rows) = pilot.toward(&now, to, turns_back).filter(|_| !is_over && spent_s < LEG_S)
            else {
                break;
            };
            spent_s += rows.len() as f64 / self.watch.control_hz;
            if self.send(rows)?.is_none() {
                break;
            }
        }
        Ok(())
    }
}
