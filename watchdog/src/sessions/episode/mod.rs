//! One session from its claim to its conclusion.

mod attempts;
mod handing_over;
mod looking;
mod teleoperating;
mod verifying;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::files::sessions::{Claim, Conclusion, Spec, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::results::Artifacts;
use phy_workspaces::runtime::{Catalog, Findings, Skill, Target};
use phy_workspaces::task::Tone;
use phy_workspaces::text::{excerpt, suggestion};

use self::attempts::Attempts;
use super::context::Context;
use super::preflight::{Order, Plan};
use super::record::{Ran, Record, warn_of};
use super::skills::Work;
use super::{Handle, Reservation};
use phy_hal::target::{Code, Fault, RESET};

/// A target that has just refused a connection is given this long before the next.
const RETRY_REST: Duration = Duration::from_secs(1);

pub(super) fn conduct<'a>(
    context: &'a Context<'a>,
    catalog: &Catalog,
    mut claim: Claim,
    robot: Option<Reservation<'a>>,
    objection: &dyn Fn() -> Option<Fault>,
) -> Result<(), Problem> {
    let journal = Journal::open(&context.workspace.journal_file())?;
    match Ran::read(&journal, claim.id())? {
        // Whoever sets an entry back to pending leaves its token there. A stale copy of the file does not have it.
        Some(ran) if claim.entry.claim_token.as_ref() != Some(&ran.token) => {
            return restore(context, &journal, &mut claim, ran);
        }
        Some(_) => Ran::write(&journal, claim.id(), None)?,
        None => {}
    }
    let record =
        Record::new(context, &journal, &claim.entry, Artifacts::create(context.workspace, claim.id()));
    let handle = robot.map(|robot| Handle::new(robot, claim.id(), objection));
    let mut episode =
        Episode { context, findings: Findings::of(&claim.entry), claim, record, handle, has_run: false };
    let ended = catch_unwind(AssertUnwindSafe(|| episode.run(catalog)));
    let conclusion =
        ended.unwrap_or_else(|_| Some(conclusion_of(Fault::new(Code::RuntimeError, "a plug-in panicked"))));
    let Episode { mut claim, record, handle, has_run, .. } = episode;
    // The target is let go before the session is seen to be over.
    drop(handle);
    conclusion
        .into_iter()
        .zip([record])
        .for_each(|(conclusion, record)| record.end(&mut claim, conclusion, has_run));
    Ok(())
}

/// Ends a session whose watchdog has gone. What may have moved is never run again.
pub(super) fn recover(context: &Context<'_>, journal: &Journal, mut claim: Claim) -> Result<(), Problem> {
    match (Ran::read(journal, claim.id())?.filter(|ran| ran.token == claim.token), claim.stage()) {
        (Some(ran), _) => restore(context, journal, &mut claim, ran),
        (None, Stage::Claimed | Stage::PreflightChecking) => claim.give_back(None),
        (None, Stage::Cancelling) => {
            claim.conclude(&conclusion_of(Fault::new(Code::Cancelled, "it was withdrawn")))
        }
        (None, _) => {
            let ran = Ran { token: claim.token.clone(), conclusion: None };
            restore(context, journal, &mut claim, ran)
        }
    }
}

fn restore(context: &Context<'_>, journal: &Journal, claim: &mut Claim, ran: Ran) -> Result<(), Problem> {
    let record = Record::new(context, journal, &claim.entry, Artifacts::open(context.workspace, claim.id()));
    if let Some(conclusion) = ran.conclusion {
        record.say(
            Tone::Plain,
            "it has run before, and keeps that result; to run it again, set its status back to pending"
                .to_owned(),
        );
        return claim.restore(&ran.token, &conclusion);
    }
    claim.token = ran.token;
    let unknown = Fault::new(
        Code::OutcomeUnknown,
        "the watchdog ended while this ran, so it is not run again; look at the robot first",
    );
    record.end(claim, conclusion_of(unknown), true);
    Ok(())
}

fn conclusion_of(fault: Fault) -> Conclusion {
    let status = match fault.code {
        Code::SchemaValidation => Stage::Rejected,
        Code::Cancelled | Code::Stopped => Stage::Cancelled,
        Code::ExecutionTimeout | Code::SessionTimeout => Stage::TimedOut,
        _ => Stage::Failed,
    };
    Conclusion::error(status, &fault.code.to_string(), fault.message)
}

struct Episode<'a, 'h> {
    context: &'a Context<'a>,
    claim: Claim,
    record: Record<'a>,
    /// `None` if this watchdog has no such robot.
    handle: Option<Handle<'h>>,
    findings: Findings,
    /// The journal says that it may have moved something.
    has_run: bool,
}

impl Episode<'_, '_> {
    /// `None` if it has been given back, to be tried again.
    fn run(&mut self, catalog: &Catalog) -> Option<Conclusion> {
        let (spec, target, skill) = match self.look_up(catalog) {
            Ok(found) => found,
            Err(problem) => return Some(conclusion_of(Fault::new(Code::SchemaValidation, problem))),
        };
        let goals = self.claim.entry.goals.clone();
        let order = Order {
            context: self.context,
            spec: &spec,
            goals: &goals,
            target: &target,
            skill: &skill,
            lane: self.handle.as_ref().map(Handle::lane),
        };
        let fault = match self.fly(&order) {
            Ok(conclusion) => return Some(conclusion),
            Err(fault) => fault,
        };
        let is_passing = matches!(
            fault.code,
            Code::TargetConnection
                | Code::TargetProtocol
                | Code::PolicyConnection
                | Code::PolicyProtocol
                | Code::PolicyTimeout
        );
        if is_passing && !self.has_run && spec.retry.attempted < spec.retry.max_retries {
            self.record.say(
                Tone::Bad,
                format!("{fault}; retry {} of {}", spec.retry.attempted + 1, spec.retry.max_retries),
            );
            std::thread::sleep(RETRY_REST);
            warn_of(self.claim.give_back(Some(spec.retry.attempted + 1)));
            return None;
        }
        let mut conclusion = conclusion_of(fault.clone());
        if is_passing && !self.has_run {
            let fix = "start the server, check its endpoint, and set the session back to pending";
            if !matches!(fault.code, Code::TargetConnection | Code::TargetProtocol) {
                self.findings.add(
                    "POLICY_ENDPOINT_UNREACHABLE",
                    "routing.policy_endpoint",
                    "a policy server",
                    &fault,
                    fix,
                );
                return self.findings.refusal();
            }
            self.findings.add(
                "TARGET_UNHEALTHY",
                "target_endpoint",
                "a server that answers soundly",
                &fault,
                fix,
            );
            conclusion.metadata.insert("preflight".to_owned(), self.findings.report());
        }
        Some(conclusion)
    }

    fn look_up(&self, catalog: &Catalog) -> Result<(Spec, Target, Skill), Problem> {
        let (entry, shared) = (&self.claim.entry, self.context.shared);
        let placed =
            |problem: Problem| problem.in_file(&self.context.workspace.sessions_file()).at_line(entry.line);
        let unknown = |what: &str, id: &str, known: Vec<&str>| {
            placed(
                Problem::new(format!("there is no {what} `{}`", excerpt(id))).remedy(suggestion(id, known)),
            )
        };
        self.record
            .artifacts
            .as_ref()
            .map_err(|problem| if problem.is_storage { problem.clone() } else { placed(problem.clone()) })?;
        let own = self.handle.as_ref().map(|handle| {
            Target::of_robot(&entry.target, shared.terms[handle.lane()].is_simulated, &entry.skill)
        });
        let targets = catalog
            .targets
            .iter()
            .map(|target| target.id.as_str())
            .chain(shared.profiles.iter().map(|profile| profile.id.as_str()));
        let skills = catalog.skills.iter().map(|skill| skill.id.as_str()).chain([Skill::COMMANDS]);
        Ok((
            self.claim.spec()?,
            catalog
                .target(&entry.target)
                .cloned()
                .or(own)
                .ok_or_else(|| unknown("target", &entry.target, targets.collect()))?,
            catalog.skill(&entry.skill).ok_or_else(|| unknown("skill", &entry.skill, skills.collect()))?,
        ))
    }

    fn fly(&mut self, order: &Order<'_>) -> Result<Conclusion, Fault> {
        self.claim.pass(&[Stage::PreflightChecking])?;
        let lead = order
            .skill
            .is_teleoperation()
            .then(|| teleoperating::turn_for(self.context.shared, self.claim.id()))
            .transpose()?;
        let mut plan = order.plan(&mut self.findings);
        // A server is not even contacted for a session that cannot run.
        let is_unchecked = (self.findings.missing.is_empty() || !order.target.is_proxied())
            && self.check_live(order, &mut plan)?;
        if let Some(refusal) = self.findings.refusal() {
            return Ok(refusal);
        }
        let Some(handle) = &mut self.handle else {
            return Err(Fault::new(Code::RuntimeError, "there is no robot"));
        };
        handle.check()?;
        self.claim.advance(&[Stage::Running])?;
        Ran::write(
            self.record.journal,
            self.claim.id(),
            Some(&Ran { token: self.claim.token.clone(), conclusion: None }),
        )?;
        self.has_run = true;
        self.record.say(
            Tone::Plain,
            format!("{} on {}: {}", order.skill.id, order.target.id, self.record.description()),
        );
        self.findings
            .warnings
            .iter()
            .for_each(|warning| self.record.say(Tone::Plain, format!("warning: {warning}")));
        handle.limit(order.spec.timeouts.execute_timeout_s, Code::ExecutionTimeout, "execute_timeout_s");
        if order.spec.resets() && order.terms().is_some_and(|terms| terms.has_reset) {
            handle.run(RESET, Default::default())?;
        }
        if is_unchecked {
            order.check_observation(&plan, handle.observe()?.frame, &mut self.findings);
        }
        self.record.details["preflight"] = self.findings.report();
        match self.findings.refusal() {
            Some(refusal) => Ok(Conclusion { status: Stage::Failed, ..refusal }),
            None => {
                let attempts = Attempts {
                    order,
                    plan,
                    handle,
                    record: &mut self.record,
                    claim: &mut self.claim,
                    watch: None,
                    log: Vec::new(),
                };
                match lead {
                    Some((leader, turn)) => attempts.teleoperate(&leader, &turn),
                    None => attempts.run(),
                }
            }
        }
    }

    /// The checks that need the target itself. `true` if its observation can be checked only after its reset.
    fn check_live(&mut self, order: &Order<'_>, plan: &mut Plan) -> Result<bool, Fault> {
        let (Some(handle), timeouts) = (&mut self.handle, &order.spec.timeouts) else { return Ok(false) };
        handle.limit(timeouts.queue_timeout_s, Code::SessionTimeout, "queue_timeout_s");
        if self.findings.missing.is_empty() {
            handle.await_robot()?;
        }
        handle.limit(timeouts.preflight_timeout_s, Code::SessionTimeout, "preflight_timeout_s");
        let description = handle.open(order.briefing(&self.claim, plan))?;
        let mut is_unchecked = false;
        match order.needs_observation(plan).then(|| handle.observe()) {
            Some(Ok(observed)) => order.check_observation(plan, observed.frame, &mut self.findings),
            Some(Err(fault))
                if fault.code == Code::TargetStep && order.target.is_proxied() && order.spec.resets() =>
            {
                is_unchecked = true
            }
            Some(Err(fault)) => return Err(fault),
            None => {}
        }
        let Some(Work::Policy(work)) = &mut plan.work else { return Ok(is_unchecked) };
        if let Some(width) = description.action_width.filter(|width| *width != work.sent_width) {
            self.findings.add(
                "ACTION_CONTRACT_UNSATISFIED",
                "action_contract.shape",
                format!("{width} wide, by the server"),
                format!("{} wide", work.sent_width),
                "mend the contract",
            );
        }
        if self.claim.entry.goals.is_empty() && order.spec.expect.is_empty() && !order.takes_targets_word() {
            self.findings.warnings.push(verifying::UNVERIFIABLE.to_owned());
        }
        if self.findings.missing.is_empty() {
            work.source.reach(Duration::from_secs_f64(timeouts.preflight_timeout_s), handle)?;
        }
        Ok(is_unchecked)
    }
}
