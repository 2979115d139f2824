//! Supervision: watches whatever moves an arm in a stream, has the verifier look when there is reason to, and backs
//! the arm off after a failure.
//!
//! A skill tells its `Watch` of each chunk that has run and each observation, and ends its stream at a `Cue`.

mod grasp;
mod pilot;
mod report;
mod senses;
mod steering;
#[cfg(test)]
mod tests;
mod watcher;
mod way_back;

use std::sync::Arc;
use std::time::Instant;

use phy_hal::target::{ActionSpace, Code, Fault, Feedback, Frame, Stream, Terms};
use phy_workspaces::files::sessions::{Numbers, Spec};
use phy_workspaces::goal::Goal;
use phy_workspaces::predicate::Predicate;
use phy_workspaces::task::{Finding, Verdict};

use self::grasp::Load;
use self::pilot::{Pilot, gripper_of};
pub(super) use self::report::{Actor, Failure};
use self::report::{Attempt, Report};
use self::senses::Senses;
pub(super) use self::senses::{numbers_of, point_at};
pub(super) use self::watcher::Cue;
use self::watcher::{Rules, Watcher};
use self::way_back::Trail;
use super::Handle;
use super::handle::Observed;
use super::plugins::Adapt;

/// The stream that is watched, and that supervision's own rows go into.
pub(super) struct Flow {
    pub stream: Stream,
    pub contract: Option<Arc<ActionSpace>>,
    /// Its rows run from -1 to 1.
    pub is_normalized: bool,
}

pub(super) struct Watch {
    goals: Vec<Goal>,
    adapt: Adapt,
    stream: Stream,
    contract: Option<Arc<ActionSpace>>,
    control_hz: f64,
    is_simulated: bool,
    senses: Senses,
    watcher: Watcher,
    pilot: Option<Pilot>,
    trail: Trail,
    seen_at: (u64, Instant),
    /// The time of the rows that have run since the last observation.
    unseen_s: f64,
    is_overridden: bool,
    /// The target has ended its episode, so nothing more may move.
    pub is_target_done: bool,
    /// The most goals that a verdict has found met.
    most_met: usize,
    /// A goal that is met needs the hand to stay as it is.
    rests_on_hand: bool,
    back_offs: usize,
    at_rest: Vec<Numbers>,
    attempt: Attempt,
    report: Report,
}

impl Watch {
    /// It only takes notes if supervision is off, or if nothing says what success is.
    pub fn new(spec: &Spec, goals: &[Goal], terms: &Terms, flow: Flow, adapt: Adapt) -> Result<Self, Fault> {
        let own = terms.space(&flow.stream).map_err(|why| Fault::new(Code::TargetStep, why))?;
        let joints = terms.spaces().into_iter().find(|it| it.representation == ActionSpace::JOINT_POSITION);
        let senses = Senses::new(spec, joints.as_ref().and_then(gripper_of));
        let rules = Rules {
            patience_s: spec.supervision.patience_s,
            reach_m: spec.supervision.reach_m,
            needs_looks: !goals.is_empty(),
            is_holding_a_goal: goals.iter().any(|it| matches!(it.condition.predicate, Predicate::Held(_))),
            is_hand_a_goal: spec.expect.iter().any(|expected| senses.is_about_hand(expected)),
        };
        let enabled = spec.supervision.enabled && !(goals.is_empty() && spec.expect.is_empty());
        Ok(Self {
            goals: goals.to_vec(),
            adapt,
            control_hz: own.control_hz,
            is_simulated: terms.is_simulated,
            pilot: Pilot::new(
                tightest(own, flow.contract.as_deref()),
                flow.is_normalized,
                terms.is_simulated,
            ),
            stream: flow.stream,
            contract: flow.contract,
            senses,
            watcher: Watcher::new(rules),
            trail: Trail::default(),
            seen_at: (0, Instant::now()),
            unseen_s: 0.0,
            is_overridden: false,
            is_target_done: false,
            most_met: 0,
            rests_on_hand: false,
            back_offs: 0,
            at_rest: Vec::new(),
            attempt: Attempt::default(),
            report: Report { enabled, ..Report::default() },
        })
    }

    pub fn is_enabled(&self) -> bool {
        self.report.enabled
    }

    /// Before the first motion, with the verdict on the world as it then is.
    pub fn begin(&mut self, verdict: Option<&Verdict>, handle: &mut Handle<'_>) -> Result<(), Fault> {
        self.note_verdict(verdict, handle)?;
        self.watcher.begin_afresh();
        Ok(())
    }

    /// A chunk of the skill's own has been answered.
    pub fn note_chunk(&mut self, rows: &[Vec<f64>], feedback: &Feedback) {
        let ran = self.count(rows, feedback);
        self.attempt.steps += ran;
        self.unseen_s += ran as f64 / self.control_hz;
    }

    /// Gives the number of rows that have run.
    fn count(&mut self, rows: &[Vec<f64>], feedback: &Feedback) -> usize {
        self.is_overridden = feedback.is_overridden;
        self.is_target_done |= feedback.is_done && !feedback.claims_success;
        self.at_rest.clear();
        let ran = if feedback.is_overridden { &[] } else { rows };
        self.pilot.iter_mut().for_each(|pilot| pilot.note(ran));
        self.report.steps += ran.len();
        ran.len()
    }

    /// An observation between two chunks, after the target's adapter. At a cue, the skill is to end its stream.
    pub fn note(&mut self, frame: &Frame) -> Option<Cue> {
        let sample = self.senses.sample(&numbers_of(frame));
        sample.posture.iter().for_each(|now| self.trail.note(now));
        let seconds = std::mem::take(&mut self.unseen_s);
        if seconds > 0.0 {
            return self.watcher.note(sample, seconds).filter(|_| self.report.enabled);
        }
        self.watcher.take_in(sample);
        // Whatever an operator has done, the policy is judged by what it makes of that.
        if self.is_overridden {
            self.watcher.begin_afresh();
        }
        None
    }

    fn see(&mut self, observed: Observed) -> Result<Numbers, Fault> {
        let Observed { frame, when } = observed.adapted(&self.adapt)?;
        let seen = numbers_of(&frame);
        let sample = self.senses.sample(&seen);
        sample.posture.iter().for_each(|now| self.trail.note(now));
        self.watcher.take_in(sample);
        self.seen_at = when;
        Ok(seen)
    }

    fn glance(&mut self, handle: &mut Handle<'_>) -> Result<Numbers, Fault> {
        match self.see(handle.glance()?) {
            // An adapter may need the pictures too.
            Err(fault) if fault.code == Code::Adapter => self.see(handle.observe()?),
            seen => seen,
        }
    }

    /// What was observed while the arm was last held still.
    pub fn take_at_rest(&mut self) -> Vec<Numbers> {
        std::mem::take(&mut self.at_rest)
    }

    /// After the verifier's look, which has also brought the believed places up to date.
    pub fn note_verdict(&mut self, verdict: Option<&Verdict>, handle: &mut Handle<'_>) -> Result<(), Fault> {
        let checks = verdict.map_or(&[][..], |verdict| &verdict.checks);
        let is_met = |at: usize| checks.get(at).is_some_and(|check| check.finding == Finding::Met);
        let (met, open): (Vec<_>, Vec<_>) = self.goals.iter().enumerate().partition(|(at, _)| is_met(*at));
        let (scene, met_count) = (handle.scene()?, met.len());
        let holds_a_goal = met.iter().any(|(_, Goal { condition, .. })| {
            let is_held = |id: &str| !scene.holders(id).is_empty();
            condition.robot().is_some() || condition.objects().into_iter().any(is_held)
        });
        self.senses.follow(open.into_iter().map(|(_, goal)| goal), &scene);
        self.glance(handle)?;
        let is_loaded = matches!(self.watcher.grasp.load(), Load::Taken(_));
        let mut kept = self.senses.expect.iter().enumerate().filter(|(at, _)| is_met(self.goals.len() + at));
        self.rests_on_hand = holds_a_goal
            || kept
                .any(|(_, it)| self.senses.is_about_hand(it) || is_loaded && self.senses.is_about_object(it));
        if met_count > self.most_met {
            self.most_met = met_count;
            self.watcher.begin_afresh();
        }
        self.watcher.note_look();
        Ok(())
    }

    /// The failure, if more of the same is unlikely to help.
    pub fn setback(&self, verdict: Option<&Verdict>) -> Option<Failure> {
        self.watcher.has_failed().then(|| self.diagnose(false, verdict))
    }

    /// Why the goals are not met, by what was observed.
    pub fn diagnose(&self, is_out_of_steps: bool, verdict: Option<&Verdict>) -> Failure {
        let mut findings = verdict.iter().flat_map(|it| &it.checks).map(|check| check.finding);
        let is_unseen =
            verdict.is_some() && findings.all(|it| matches!(it, Finding::Met | Finding::NoEvidence));
        match self.watcher.diagnose(is_out_of_steps) {
            Failure::Dropped if is_unseen => Failure::Unseen,
            failure => failure,
        }
    }

    pub fn attempt(&mut self) -> &mut Attempt {
        &mut self.attempt
    }

    /// Closes the attempt, and begins another.
    pub fn turn_to(&mut self, by: Actor) {
        self.report.attempts.push(std::mem::replace(&mut self.attempt, Attempt { by, ..Attempt::default() }));
        (self.is_overridden, self.unseen_s) = (false, 0.0);
        self.watcher.begin_afresh();
    }

    pub fn into_report(mut self, finished_by: Option<Actor>, takeovers: u32) -> Report {
        self.report.attempts.push(self.attempt);
        self.report.finished(finished_by, takeovers)
    }
}

/// The gate holds each row to both.
fn tightest(mut own: ActionSpace, contract: Option<&ActionSpace>) -> ActionSpace {
    let Some(stated) = contract else { return own };
    let least = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::min);
    own.max_translation_m = least(own.max_translation_m, stated.max_translation_m);
    own.max_rotation_rad = least(own.max_rotation_rad, stated.max_rotation_rad);
    own.max_rows = own.max_rows.min(stated.max_rows);
    for (own, stated) in own.components.iter_mut().zip(&stated.components) {
        own.min = own.min.max(stated.min);
        own.max = own.max.min(stated.max).max(own.min);
    }
    own
}
