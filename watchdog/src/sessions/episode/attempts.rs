//! Runs the skill and has the result judged. A retry goes on from the world as it is, in the same episode.

use std::time::Instant;

use phy_hal::target::{Array, Code, Fault, Frame};
use phy_workspaces::runtime::testimony::Testimony;

use phy_workspaces::files::sessions::{Claim, Conclusion, Stage};
use phy_workspaces::runtime::Case;
use phy_workspaces::task::{Decision, Finding, Tone, Verdict};
use serde_json::json;

use super::conclusion_of;

use crate::sessions::Handle;
use crate::sessions::perception::testimony::expire;
use crate::sessions::policy::Source;
use crate::sessions::preflight::{Order, Plan};
use crate::sessions::record::{Record, warn_of};
use crate::sessions::skills::{self, Ending, Work};

/// The retries that `verification_profile: recovery` allows at least.
const RECOVERY_RETRIES: u32 = 2;
pub(super) const UNVERIFIABLE: &str = "nothing states what success is; add `goals` or `expect`, or set `verification_profile: audit` to take the target's word";

pub(super) struct Attempts<'a, 'h, 'r> {
    pub order: &'a Order<'a>,
    pub plan: Plan,
    pub handle: &'a mut Handle<'h>,
    pub record: &'a mut Record<'r>,
    pub claim: &'a mut Claim,
}

pub(super) struct Look {
    pub frame: Frame,
    pub taken: Instant,
    pub testimony: Option<Testimony>,
}

impl Attempts<'_, '_, '_> {
    pub fn run(mut self) -> Result<Conclusion, Fault> {
        let spec = self.order.spec;
        let least = if &*spec.verification_profile == "recovery" { RECOVERY_RETRIES } else { 0 };
        let retries = spec.retry.max_retries.saturating_sub(spec.retry.attempted).max(least);
        let mut last = self.look("before", None)?;
        let mut attempts = Vec::new();
        loop {
            let attempted =
                self.work().and_then(|ending| Ok((ending, self.verify(attempts.len() + 1, &mut last)?)));
            let (mut conclusion, may_retry) = match &attempted {
                Ok((ending, verdict)) => {
                    attempts.push(json!({"ending": ending, "verdict": verdict, "perceived": last.testimony}));
                    let conclusion = self.conclude(*ending, verdict.as_ref());
                    // A target whose episode is over would need a reset to go on.
                    (conclusion, verdict.is_some() && *ending != Ending::TargetDone)
                }
                Err(fault) => {
                    attempts.push(json!({"error": fault.to_string()}));
                    // The robot has stood still since, so nothing is in doubt.
                    (
                        conclusion_of(fault.clone()),
                        matches!(
                            fault.code,
                            Code::PolicyConnection | Code::PolicyProtocol | Code::PolicyTimeout
                        ),
                    )
                }
            };
            if conclusion.success || !may_retry || attempts.len() as u32 > retries {
                conclusion.metadata.insert("attempts".to_owned(), attempts.len().into());
                self.record.details["attempt_log"] = attempts.into();
                return Ok(conclusion);
            }
            self.record.say(
                Tone::Bad,
                format!("{conclusion}; retry {} of {retries}, from the world as it is", attempts.len()),
            );
            warn_of(self.claim.advance(&[Stage::Running]));
            if let Some(Work::Policy(work)) = &mut self.plan.work {
                work.source.forget();
            }
        }
    }

    fn work(&mut self) -> Result<Ending, Fault> {
        if self.order.skill.is_policy() {
            self.void_evidence()?;
        }
        match (&mut self.plan.work, &self.plan.adapt) {
            (Some(Work::Commands(commands)), _) => skills::run_commands(commands, self.handle, self.record),
            (Some(Work::Policy(work)), Some(adapt)) => {
                let ending = work.run(self.order.spec, adapt, self.handle, self.record);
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

    /// A policy names no object, so it may have moved any.
    fn void_evidence(&mut self) -> Result<(), Fault> {
        let (scene, journal) = (self.handle.scene()?, self.record.journal);
        let loose = scene.nodes.iter().filter(|node| !node.fixed).map(|node| node.id.as_str());
        let mut subjects = loose.chain([self.order.target.robot()]);
        Ok(journal.transaction(|| subjects.try_for_each(|subject| journal.disturb(subject)))?)
    }

    /// `None` if the session states nothing that could be checked. A new look takes the place of `last`.
    fn verify(&mut self, attempt: usize, last: &mut Look) -> Result<Option<Verdict>, Fault> {
        let (goals, expect) = (self.claim.entry.goals.clone(), &self.order.spec.expect);
        *last = self.look(&format!("after_{attempt}"), Some(last))?;
        if goals.is_empty() && expect.is_empty() {
            return Ok(None);
        }
        warn_of(self.claim.advance(&[Stage::Finalizing, Stage::AwaitingVerification, Stage::Verifying]));
        if !goals.is_empty() {
            self.handle.run("observe", Default::default())?;
        }
        if let Some(testimony) = last.testimony.as_mut().filter(|_| !self.is_simulated()) {
            expire(testimony, last.taken, Instant::now());
        }
        let expectations = expect
            .iter()
            .map(|expected| (expected, last.frame.get(&expected.key).and_then(Array::numbers)))
            .collect();
        let case = Case {
            goals: &goals,
            expectations,
            testimony: last.testimony.as_ref(),
            scene: &self.handle.scene()?,
            profiles: &self.order.context.shared.profiles,
            journal: self.record.journal,
        };
        let verdict = (self.order.context.settings.judge)(&case)?;
        for check in &verdict.checks {
            self.record.say_as(
                "verify",
                if check.finding == Finding::Met { Tone::Good } else { Tone::Bad },
                format!("{}: {}", check.goal, check.note),
            );
        }
        Ok(Some(verdict))
    }

    fn conclude(&self, ending: Ending, verdict: Option<&Verdict>) -> Conclusion {
        let is_audit = self.order.takes_targets_word();
        let unmet =
            verdict.iter().flat_map(|verdict| &verdict.checks).filter(|check| check.finding != Finding::Met);
        let unmet: Vec<String> = unmet.map(|check| format!("{}: {}", check.goal, check.note)).collect();
        let failed = |code, why: &str| conclusion_of(Fault::new(code, why));
        let mut conclusion = match (verdict.map(|verdict| verdict.decision), ending) {
            (Some(Decision::Success), _) | (None, Ending::StepsDone) => Conclusion::new(Stage::Succeeded),
            (None, Ending::TargetClaimsSuccess) if is_audit => Conclusion::new(Stage::Succeeded),
            (_, Ending::MaxSteps) => failed(
                Code::MaxStepsExceeded,
                &[vec!["`max_steps` is spent".to_owned()], unmet].concat().join("; "),
            ),
            (Some(_), _) => failed(Code::VerificationFailed, &unmet.join("; ")),
            (None, Ending::TargetDone) => {
                failed(Code::VerificationFailed, "the target ended its episode without success")
            }
            (None, _) => failed(Code::Unverified, UNVERIFIABLE),
        };
        let basis = match (verdict, ending) {
            (Some(_), _) => "evidence",
            (None, Ending::StepsDone) => "each step was reported as done, and no goal was stated",
            (None, _) if is_audit => "the target's own word",
            (None, _) => "none",
        };
        conclusion.metadata.extend([
            ("ending".to_owned(), json!(ending)),
            ("verified".to_owned(), verdict.is_some().into()),
            ("basis".to_owned(), basis.into()),
        ]);
        conclusion
    }
}
