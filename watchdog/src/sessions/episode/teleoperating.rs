//! A session in which an operator moves the robot with a leader arm. The verifier judges it like a policy's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_hal::target::{Array, Code, Fault};
use phy_workspaces::control::LeadingPhase;
use phy_workspaces::files::sessions::{Conclusion, Stage};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::robot::widest_change;
use phy_workspaces::task::{Finding, Tone, Verdict};

use super::attempts::{Attempts, is_success};
use crate::leader::{self, Leader, Turn};
use crate::sessions::leading::Following;
use crate::sessions::record::warn_of;
use crate::sessions::skills::Ending;
use crate::shared::Shared;

const REST: Duration = Duration::from_secs(2);
/// Of a joint in rad, and of the gripper's travel.
const TREMOR: f64 = 0.02;

/// Says when the goals may be met. A look interrupts the operator, so it waits until as many things have been handled
/// as there are goals left, and the arm rests.
struct Lull {
    things_left: usize,
    /// A goal is to hold something, so taking it counts, and not letting go.
    is_for_holding: bool,
    was_gripping: bool,
    rest: (Vec<f64>, Instant),
}

impl Lull {
    fn has_come(&mut self, joints: &[f64], is_gripping: bool) -> bool {
        if std::mem::replace(&mut self.was_gripping, is_gripping) != is_gripping
            && is_gripping == self.is_for_holding
        {
            self.things_left = self.things_left.saturating_sub(1);
        }
        let is_ready = self.things_left == 0 && is_gripping == self.is_for_holding;
        if !is_ready || self.rest.0.is_empty() || widest_change(&self.rest.0, joints) > TREMOR {
            self.rest = (joints.to_vec(), Instant::now());
        }
        self.rest.1.elapsed() > REST
    }
}

impl Attempts<'_, '_, '_> {
    pub fn teleoperate(mut self, leader: &Leader, turn: &Turn) -> Result<Conclusion, Fault> {
        let mut last = self.look("before", None)?;
        let mut verdict = None;
        if !self.order.goals.is_empty() {
            self.void_evidence()?;
            verdict = self.verify(&mut last)?;
        }
        if is_success(verdict.as_ref()) {
            let note = "the goals are met already, so this is no demonstration and is not judged";
            self.record.say_as("verify", Tone::Bad, note.to_owned());
            verdict = None;
        }
        let mut last_stream = None;
        let ending = loop {
            turn.check(&self.order.context.shared.interlock)?;
            warn_of(self.claim.advance(&[Stage::Running]));
            let ending = self.follow(leader, turn, verdict.as_ref(), &mut last_stream)?;
            if verdict.is_some() {
                leader.enter(turn, LeadingPhase::Judging);
                verdict = self.verify(&mut last)?;
            }
            if turn.is_released() || is_success(verdict.as_ref()) {
                break ending;
            }
            self.record.say_as(
                "verify",
                Tone::Plain,
                "the goals are not seen to be met yet; go on".to_owned(),
            );
        };
        self.announce(verdict.as_ref());
        if is_success(verdict.as_ref()) {
            turn.note_verified();
        }
        self.record.details["attempt_log"] = serde_json::json!([{"ending": ending, "verdict": verdict}]);
        Ok(self.conclude(ending, verdict.as_ref()))
    }

    /// One stream, until the operator ends it or there is reason to look.
    fn follow(
        &mut self,
        leader: &Leader,
        turn: &Turn,
        verdict: Option<&Verdict>,
        last_stream: &mut Option<String>,
    ) -> Result<Ending, Fault> {
        let mut lull = verdict.map(|verdict| Lull {
            things_left: verdict.checks.iter().filter(|check| check.finding != Finding::Met).count(),
            is_for_holding: self
                .order
                .goals
                .iter()
                .any(|it| matches!(it.condition.predicate, Predicate::Held(_))),
            was_gripping: false,
            rest: (Vec::new(), Instant::now()),
        });
        self.void_evidence()?;
        self.handle.resume_stream(&leader::stream(), last_stream)?;
        let followed = self.steer(leader, turn, lull.as_mut());
        let ended = match followed {
            Ok(ending) => self.handle.finish_stream().map(|()| ending),
            Err(fault) => Err(self.handle.break_off(fault)),
        };
        // Again, since another robot may have looked meanwhile.
        let voided = self.void_evidence();
        ended.and_then(|ending| voided.map(|()| ending))
    }

    fn steer(&mut self, leader: &Leader, turn: &Turn, mut lull: Option<&mut Lull>) -> Result<Ending, Fault> {
        let mut following =
            Following::begin(self.order.context.shared, leader, turn, LeadingPhase::Teleoperating)?;
        while !turn.is_released() {
            self.handle.check()?;
            following.step()?;
            let Some(lull) = &mut lull else { continue };
            let frame = self.handle.glance()?.frame;
            let numbers = |key: &str| frame.get(key).and_then(Array::numbers).unwrap_or_default();
            if lull.has_come(&numbers("joint_state"), numbers("gripping").first() == Some(&1.0)) {
                return following.give_back().map(|()| Ending::Supervision);
            }
        }
        following.give_back().map(|()| Ending::OperatorDone)
    }
}

/// A session that was written by hand, or is left from before a stop, has nobody at the leader.
pub(super) fn turn_for(shared: &Shared, session: &str) -> Result<(Arc<Leader>, Arc<Turn>), Fault> {
    let turn = shared.leader.as_ref().and_then(|leader| leader.turn());
    let turn = turn.filter(|turn| turn.session.get().is_some_and(|id| id == session));
    let why = "teleoperation begins only by an operator's key, in a console with --leader";
    shared.leader.clone().zip(turn).ok_or_else(|| Fault::new(Code::SchemaValidation, why))
}
