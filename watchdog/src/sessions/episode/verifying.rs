//! Has the verifier judge the world as it is, and makes a session's conclusion of its verdict.

use std::time::Instant;

use phy_hal::target::{Code, Fault};
use phy_workspaces::files::sessions::{Conclusion, Numbers, Stage};
use phy_workspaces::runtime::Case;
use phy_workspaces::task::{Decision, Finding, Tone, Verdict};
use serde_json::json;

use super::attempts::{Attempts, Look};
use super::conclusion_of;
use crate::sessions::perception::testimony::expire;
use crate::sessions::record::warn_of;
use crate::sessions::skills::Ending;
use crate::sessions::watching::{Watch, numbers_of};

pub(super) const UNVERIFIABLE: &str = "nothing states what success is; add `goals` or `expect`, or set `verification_profile: audit` to take the target's word";

impl Attempts<'_, '_, '_> {
    /// A policy names no object, so it may have moved any.
    pub(super) fn void_evidence(&mut self) -> Result<(), Fault> {
        let (scene, journal) = (self.handle.scene()?, self.record.journal);
        let loose = scene.nodes.iter().filter(|node| !node.fixed).map(|node| node.id.as_str());
        let mut subjects = loose.chain([self.order.target.robot()]);
        Ok(journal.transaction(|| subjects.try_for_each(|subject| journal.disturb(subject)))?)
    }

    /// Gives the verifier or the planner the case as of `look`, and of what was observed at rest before it.
    pub(super) fn consult<T>(
        &mut self,
        look: &Look,
        mut observations: Vec<Numbers>,
        ask: impl FnOnce(&Case<'_>) -> T,
    ) -> Result<T, Fault> {
        observations.push(numbers_of(&look.frame));
        Ok(ask(&Case {
            goals: self.order.goals,
            expect: &self.order.spec.expect,
            observations: &observations,
            testimony: look.testimony.as_ref(),
            scene: &self.handle.scene()?,
            profiles: &self.order.context.shared.profiles,
            journal: self.record.journal,
        }))
    }

    /// `None` if the session states nothing that could be checked. A new look takes the place of `last`.
    pub(super) fn verify(&mut self, last: &mut Look) -> Result<Option<Verdict>, Fault> {
        *last = self.look(&format!("after_{}", self.log.len() + 1), Some(last))?;
        if self.order.goals.is_empty() && self.order.spec.expect.is_empty() {
            return Ok(None);
        }
        warn_of(self.claim.advance(&[
            Stage::Running,
            Stage::Finalizing,
            Stage::AwaitingVerification,
            Stage::Verifying,
        ]));
        if !self.order.goals.is_empty() {
            self.handle.run("observe", Default::default())?;
        }
        if let Some(testimony) = last.testimony.as_mut().filter(|_| !self.is_simulated()) {
            expire(testimony, last.taken, Instant::now());
        }
        let at_rest = self.watch.as_mut().map(Watch::take_at_rest).unwrap_or_default();
        let verdict = self.consult(last, at_rest, self.order.context.settings.judge)??;
        if let Some(watch) = self.watch.as_mut().filter(|_| verdict.decision != Decision::Success) {
            watch.note_verdict(Some(&verdict), self.handle)?;
        }
        Ok(Some(verdict))
    }

    /// Only for a verdict that ends something, since most looks in between find a task that is not done yet.
    pub(super) fn announce(&self, verdict: Option<&Verdict>) {
        for check in verdict.iter().flat_map(|verdict| &verdict.checks) {
            let tone = if check.finding == Finding::Met { Tone::Good } else { Tone::Bad };
            self.record.say_as("verify", tone, format!("{}: {}", check.goal, check.note));
        }
    }

    pub(super) fn conclude(&self, ending: Ending, verdict: Option<&Verdict>) -> Conclusion {
        let is_audit = self.order.takes_targets_word();
        let unmet =
            verdict.iter().flat_map(|verdict| &verdict.checks).filter(|check| check.finding != Finding::Met);
        let unmet: Vec<String> = unmet.map(|check| format!("{}: {}", check.goal, check.note)).collect();
        let failed = |code, why: &str| conclusion_of(Fault::new(code, why));
        let mut conclusion = match (verdict.map(|verdict| verdict.decision), ending) {
            (Some(Decision::Success), _) | (None, Ending::StepsDone | Ending::OperatorDone) => {
                Conclusion::new(Stage::Succeeded)
            }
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
            (None, Ending::OperatorDone) => "the operator ended it, and nothing was judged",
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
