//! Runs the skill and has the result judged. A retry goes on from the world as it is, in the same episode.

use std::time::Instant;

use phy_hal::target::{Code, Fault, Frame};
use phy_workspaces::files::sessions::{Claim, Conclusion, Stage};
use phy_workspaces::runtime::testimony::Testimony;
use phy_workspaces::task::{Decision, Tone, Verdict};
use serde_json::{Value, json};

use super::conclusion_of;
use crate::sessions::Handle;
use crate::sessions::policy::Source;
use crate::sessions::preflight::{Order, Plan};
use crate::sessions::record::{Record, warn_of};
use crate::sessions::skills::{self, Ending, Progress, Work};
use crate::sessions::watching::{Actor, Failure, Flow, Watch};

/// The retries that `verification_profile: recovery` allows at least.
const RECOVERY_RETRIES: u32 = 2;

pub(super) struct Attempts<'a, 'h, 'r> {
    pub order: &'a Order<'a>,
    pub plan: Plan,
    pub handle: &'a mut Handle<'h>,
    pub record: &'a mut Record<'r>,
    pub claim: &'a mut Claim,
    /// For a policy.
    pub watch: Option<Watch>,
    /// Of the attempts that are over.
    pub log: Vec<Value>,
}

pub(super) struct Look {
    pub frame: Frame,
    pub taken: Instant,
    pub testimony: Option<Testimony>,
}

/// How an attempt has ended, and the verdict on it if the robot could be asked for one.
pub(super) struct Tried {
    pub ended: Result<Ending, Fault>,
    pub verdict: Option<Verdict>,
}

impl From<Fault> for Tried {
    fn from(fault: Fault) -> Self {
        Self { ended: Err(fault), verdict: None }
    }
}

pub(super) fn is_success(verdict: Option<&Verdict>) -> bool {
    verdict.is_some_and(|verdict| verdict.decision == Decision::Success)
}

fn is_policys_fault(fault: &Fault) -> bool {
    matches!(fault.code, Code::PolicyConnection | Code::PolicyProtocol | Code::PolicyTimeout)
}

impl Attempts<'_, '_, '_> {
    pub fn run(mut self) -> Result<Conclusion, Fault> {
        let mut last = self.look("before", None)?;
        self.begin_watching(&last)?;
        let (mut conclusion, by) = self.pursue(&mut last);
        conclusion.metadata.insert("attempts".to_owned(), self.log.len().into());
        if let Some(watch) = self.watch {
            let report = watch.into_report(conclusion.success.then_some(by), self.handle.takeovers());
            report.credit().into_iter().for_each(|credit| self.record.say(Tone::Plain, credit.to_owned()));
            conclusion.metadata.insert("supervision".to_owned(), json!(report));
        }
        self.record.details["attempt_log"] = self.log.into();
        Ok(conclusion)
    }

    fn is_supervised(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_enabled)
    }

    fn begin_watching(&mut self, first: &Look) -> Result<(), Fault> {
        let (Some(Work::Policy(work)), Some(adapt), Some(terms)) =
            (&self.plan.work, &self.plan.adapt, self.order.terms())
        else {
            return Ok(());
        };
        let flow = Flow {
            stream: work.stream.clone(),
            contract: work.contract.clone(),
            is_normalized: self.plan.is_normalized,
        };
        let mut watch = Watch::new(self.order.spec, self.order.goals, terms, flow, adapt.clone())?;
        let mut verdict = None;
        // Things may have been moved since the last look, and some goals may be met already.
        if watch.is_enabled() && !self.order.goals.is_empty() {
            self.void_evidence()?;
            self.handle.run("observe", Default::default())?;
            verdict = Some(self.consult(first, Vec::new(), self.order.context.settings.judge)??);
        }
        watch.begin(verdict.as_ref(), self.handle)?;
        self.watch = Some(watch);
        Ok(())
    }

    /// Gives the conclusion, and who acted last.
    fn pursue(&mut self, last: &mut Look) -> (Conclusion, Actor) {
        let spec = self.order.spec;
        let least = if &*spec.verification_profile == "recovery" { RECOVERY_RETRIES } else { 0 };
        let retries = spec.retry.max_retries.saturating_sub(spec.retry.attempted).max(least) as usize;
        loop {
            let may_retry = self.log.len() < retries;
            let has_help = may_retry || spec.supervision.finishes_with_planner();
            let tried = self.attempt(has_help, last).unwrap_or_else(Tried::from);
            let conclusion = self.close(&tried, last);
            if conclusion.success || !has_help || !self.can_go_on(&tried) {
                return (conclusion, Actor::Policy);
            }
            let next = match may_retry {
                true => format!("retry {} of {retries}, from the world as it is", self.log.len()),
                false => "the planner takes over".to_owned(),
            };
            self.record.say(Tone::Bad, format!("{conclusion}; {next}"));
            warn_of(self.claim.advance(&[Stage::Running]));
            match self.back_off(may_retry, last) {
                Ok(None) => {}
                Ok(Some(conclusion)) => return (conclusion, Actor::BackOff),
                Err(fault) => return (conclusion_of(fault), Actor::BackOff),
            }
            if self.watch.as_ref().is_some_and(|watch| watch.is_target_done) {
                return (conclusion, Actor::BackOff);
            }
            self.watch
                .iter_mut()
                .for_each(|it| it.turn_to(if may_retry { Actor::Policy } else { Actor::Planner }));
            if !may_retry {
                let tried = self.hand_over(last).unwrap_or_else(Tried::from);
                return (self.close(&tried, last), Actor::Planner);
            }
            if let Some(Work::Policy(work)) = &mut self.plan.work {
                work.source.forget();
            }
        }
    }

    /// A failure that is noticed ends it only if it `has_help`. Otherwise the policy may as well try on.
    fn attempt(&mut self, has_help: bool, last: &mut Look) -> Result<Tried, Fault> {
        let mut progress = Progress::default();
        loop {
            let ended = match self.work(&mut progress) {
                Err(fault) if fault.code != Code::ActionRefused || !self.is_supervised() => {
                    return Err(fault);
                }
                ended => ended,
            };
            let verdict = self.verify(last)?;
            let setback = self.watch.as_ref().and_then(|watch| watch.setback(verdict.as_ref()));
            if ended != Ok(Ending::Supervision)
                || is_success(verdict.as_ref())
                || has_help && setback.is_some()
            {
                return Ok(Tried { ended, verdict });
            }
            if let Some(reason) = setback.map(|failure| failure.reason(None)) {
                self.record.say_as(
                    "verify",
                    Tone::Bad,
                    format!("{reason}; with no retry left, the policy goes on"),
                );
            }
            warn_of(self.claim.advance(&[Stage::Running]));
        }
    }

    fn work(&mut self, progress: &mut Progress) -> Result<Ending, Fault> {
        if self.order.skill.is_policy() {
            self.void_evidence()?;
        }
        match (&mut self.plan.work, &self.plan.adapt, &mut self.watch) {
            (Some(Work::Commands(commands)), ..) => skills::run_commands(commands, self.handle, self.record),
            (Some(Work::Policy(work)), Some(adapt), Some(watch)) => {
                let ending = work.run(self.order.spec, adapt, progress, watch, self.handle, self.record);
                self.record.details["bridges_applied"] = work.bridge_names().into();
                self.record.details["read_as_float32"] =
                    matches!(&work.source, Source::Served(client) if client.has_rounded).into();
                // Again, since another robot may have looked while the policy ran.
                let voided = self.void_evidence();
                ending.and_then(|ending| voided.map(|()| ending))
            }
            _ => Err(Fault::new(Code::RuntimeError, "the plan is incomplete")),
        }
    }

    /// Notes an attempt, and gives the conclusion for the case that it is the last.
    fn close(&mut self, Tried { ended, verdict }: &Tried, last: &Look) -> Conclusion {
        let verdict = verdict.as_ref();
        self.announce(verdict);
        self.log.push(match ended {
            Ok(ending) => json!({"ending": ending, "verdict": verdict, "perceived": last.testimony}),
            Err(fault) => json!({"error": fault.to_string(), "verdict": verdict}),
        });
        let conclusion = match ended {
            Ok(ending) => self.conclude(*ending, verdict),
            Err(_) if is_success(verdict) => self.conclude(Ending::Supervision, verdict),
            Err(fault) => conclusion_of(fault.clone()),
        };
        if let Some(watch) = self.watch.as_mut().filter(|_| !conclusion.success) {
            let failure = match ended {
                Ok(Ending::StepsDone) => Failure::NoProgress,
                Ok(ending) => watch.diagnose(*ending == Ending::MaxSteps, verdict),
                Err(fault) if fault.code == Code::ActionRefused => Failure::Refused,
                Err(fault)
                    if is_policys_fault(fault)
                        || matches!(fault.code, Code::PolicyClient | Code::StaleChunk) =>
                {
                    Failure::PolicyFault
                }
                Err(_) => Failure::Interrupted,
            };
            let (attempt, limit) = (watch.attempt(), ended.as_ref().err().and_then(|fault| fault.limit));
            (attempt.failure, attempt.limit) = (Some(failure), limit);
            let steps = if attempt.by == Actor::Planner {
                String::new()
            } else {
                format!(" after {} steps", attempt.steps)
            };
            self.record.say_as(
                "verify",
                Tone::Bad,
                format!("attempt {} failed{steps}: {}", self.log.len(), failure.reason(limit)),
            );
        }
        conclusion
    }

    fn can_go_on(&self, Tried { ended, verdict }: &Tried) -> bool {
        // A target whose episode is over would need a reset.
        let is_over = self.watch.as_ref().is_some_and(|watch| watch.is_target_done);
        // After a fault of the policy the robot has stood still, so nothing is in doubt.
        !is_over && (verdict.is_some() || ended.as_ref().is_err_and(is_policys_fault))
    }

    /// Gives the conclusion if the goals turn out to be met afterwards.
    fn back_off(&mut self, is_for_policy: bool, last: &mut Look) -> Result<Option<Conclusion>, Fault> {
        let Some(watch) = self.watch.as_mut().filter(|watch| watch.is_enabled()) else { return Ok(None) };
        // Neither says that the arm is badly placed.
        if is_for_policy
            && matches!(watch.attempt().failure, Some(Failure::OutOfSteps | Failure::PolicyFault))
        {
            return Ok(None);
        }
        if let Some(why) = watch.back_off(is_for_policy, self.handle, self.record)? {
            self.record.say(Tone::Plain, format!("the arm stays where it is, since {why}"));
            return Ok(None);
        }
        self.record
            .say(Tone::Plain, format!("the arm has backed off in {} steps", watch.attempt().back_off_steps));
        self.void_evidence()?;
        let verdict = self.verify(last)?.filter(|verdict| is_success(Some(verdict)));
        self.announce(verdict.as_ref());
        if verdict.is_none() {
            warn_of(self.claim.advance(&[Stage::Running]));
        }
        Ok(verdict.map(|verdict| self.conclude(Ending::Supervision, Some(&verdict))))
    }
}
