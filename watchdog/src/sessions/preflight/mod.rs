//! Preflight: all that can be known to be wrong before anything moves. It lists every mismatch that it finds.

mod actions;
mod commands;
mod observations;
mod supervision;

use std::path::Path;

use phy_workspaces::files::sessions::{Claim, Spec};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::runtime::{Config, Contract, Findings, SensorConfig, Skill, Target, bare};
use phy_workspaces::text::suggestion;
use serde_json::json;

use super::context::Context;
use super::perception::Pipeline;
use super::plugins::Adapt;
use super::skills::Work;
use crate::locked;
use crate::remote::Setup;
use crate::wire::{Address, rpc};
use phy_hal::target::{Briefing, Terms};

/// What the files say of one session.
pub(super) struct Order<'a> {
    pub context: &'a Context<'a>,
    pub spec: &'a Spec,
    pub goals: &'a [Goal],
    pub target: &'a Target,
    pub skill: &'a Skill,
    pub lane: Option<usize>,
}

/// How the session is to run. Parts that cannot be had are left out, and there is then a finding.
pub(super) struct Plan {
    pub adapt: Option<Adapt>,
    pub work: Option<Work>,
    pub pipeline: Option<Pipeline>,
    /// The contract says that the target takes actions from -1 to 1.
    pub is_normalized: bool,
    sensors: Option<SensorConfig>,
    /// The keys that the skill and the perception plug-ins need of the target's own observation.
    sensor_keys: Vec<String>,
}

impl Order<'_> {
    fn path(&self, written: &Path) -> std::path::PathBuf {
        self.context.workspace.shared().join(phy_workspaces::expand_home(written))
    }

    fn adapter(&self) -> String {
        self.spec.overrides().target_adapter.unwrap_or_else(|| self.target.runtime.target_adapter.clone())
    }

    /// The dummy has no world, so its word is all that there is to know.
    pub fn takes_targets_word(&self) -> bool {
        &*self.spec.verification_profile == "audit"
            || self.target.runtime.target_runtime == super::dummy::RUNTIME
    }

    pub fn terms(&self) -> Option<&Terms> {
        self.lane.map(|lane| &self.context.shared.terms[lane])
    }

    pub fn plan(&self, findings: &mut Findings) -> Plan {
        findings.check_pairing(self.target, self.skill);
        let contract = self.contract(findings);
        let profile = self.check_target(contract.as_ref(), findings);
        let (adapters, adapter) = (&self.context.settings.plugins.adapters, self.adapter());
        let adapt = adapters.get(&adapter).cloned();
        if adapt.is_none() {
            findings.add(
                "TARGET_ADAPTER_MISSING",
                "runtime.target_adapter",
                "a known adapter",
                &adapter,
                suggestion(bare(&adapter), adapters.names()),
            );
        }
        let work = match self.skill.is_policy() {
            true => self.policy_work(contract.as_ref(), findings).map(|work| Work::Policy(Box::new(work))),
            false if self.skill.is_teleoperation() => None,
            false => profile.map(|profile| Work::Commands(self.commands(&profile, findings))),
        };
        self.check_hand_over(findings);
        let is_normalized = contract.is_some_and(|it| it.action_contract.normalized);
        let mut plan =
            Plan { adapt, work, is_normalized, pipeline: None, sensors: None, sensor_keys: Vec::new() };
        self.plan_perception(&mut plan, findings);
        plan
    }

    /// A real robot does not move on the belief that bounds hold which nothing here enforces.
    fn refuse_bounds(&self, field: &str, bounds: Option<String>, findings: &mut Findings) {
        match bounds.filter(|name| name != "default") {
            Some(bounds) if self.target.may_be_real() => findings.add(
                "WORKSPACE_BOUNDS_UNSUPPORTED",
                field,
                "none, or default",
                bounds,
                "remove it, and state the limits in the robot file, in `config.safety_limits` or as a component's `range`",
            ),
            Some(_) => findings.warnings.push("named workspace bounds are not read here; only the target's own limits hold".to_owned()),
            None => {}
        }
    }

    fn contract(&self, findings: &mut Findings) -> Option<Contract> {
        let bounds = self.spec.safety_profile.workspace_bounds.as_ref();
        let bounds = bounds.map(|bounds| bounds.as_str().map_or_else(|| bounds.to_string(), str::to_owned));
        self.refuse_bounds("safety_profile.workspace_bounds", bounds, findings);
        let (field, runtime) = ("runtime.runtime_contract_ref", &self.target.runtime);
        let path = runtime.runtime_contract_ref.as_ref().map(|written| self.path(written));
        let Some(path) = path.clone().filter(|path| path.exists()) else {
            if path.is_some() || self.target.is_proxied() {
                let found = path.map_or("none".to_owned(), |path| format!("no file at {}", path.display()));
                findings.add(
                    "TARGET_RUNTIME_CONTRACT_MISSING",
                    field,
                    "a contract file",
                    found,
                    "write one, and name it from the folder of TARGETS.md",
                );
            }
            return None;
        };
        let invalid = "TARGET_RUNTIME_CONTRACT_INVALID";
        let contract = Contract::read(&path)
            .map_err(|problem| findings.add(invalid, field, Contract::VERSION, problem, "mend the file"))
            .ok()?;
        for (key, own, found) in [
            ("target_id", &self.target.id, &contract.target_id),
            ("target_adapter", &runtime.target_adapter, &contract.target_adapter),
        ] {
            if bare(own) != bare(found) {
                findings.add(invalid, key, own, found, "make the contract and TARGETS.md agree");
            }
        }
        let safety = &contract.safety;
        let musts = [
            ("require_target_side_validation", safety.require_target_side_validation),
            ("stop_on_nan", safety.stop_on_nan),
            ("stop_on_timeout", safety.stop_on_timeout),
        ];
        for (key, _) in musts.iter().filter(|(_, value)| *value == Some(false)) {
            findings.add(invalid, format!("safety.{key}"), true, false, "it cannot be switched off");
        }
        if let Err(why) = contract.action_space() {
            findings.add(
                "TARGET_ACTION_CONTRACT_INVALID",
                "action_contract",
                "limits that can be checked",
                why,
                "mend the contract",
            );
        }
        if safety.operator_override_required && !locked(&self.context.shared.board).telemetry.needs_approval {
            findings.add(
                "OPERATOR_APPROVAL_REQUIRED",
                "safety.operator_override_required",
                "approval on",
                "approval off",
                "run it under a console, after :approve on",
            );
        }
        self.refuse_bounds("safety.workspace_bounds_ref", safety.workspace_bounds_ref.clone(), findings);
        Some(contract)
    }

    /// Returns the profile that the files give it now. The gate has the one from the watchdog's start, and both hold.
    fn check_target(&self, contract: Option<&Contract>, findings: &mut Findings) -> Option<Profile> {
        let (target, plugins) = (self.target, &self.context.settings.plugins);
        let (runtime, mut profile) = (
            &target.runtime.target_runtime,
            self.lane.map(|lane| self.context.shared.profiles[lane].clone()),
        );
        let known = [vec![Target::DRIVER_RUNTIME, "RemoteTargetProxy"], plugins.targets.names()].concat();
        if target.is_proxied() {
            let endpoint =
                self.spec.routing.target_endpoint.as_ref().or(target.runtime.target_endpoint.as_ref());
            if endpoint.and_then(|endpoint| Address::parse(endpoint, &rpc::SCHEMES)).is_none() {
                // What stands before an @ is a password.
                let found =
                    endpoint.map_or("none", |endpoint| endpoint.rsplit('@').next().unwrap_or_default());
                findings.add(
                    "TARGET_ENDPOINT_INVALID",
                    "target_endpoint",
                    "targetws://HOST:PORT",
                    found,
                    "correct it in the session's `routing` or in TARGETS.md",
                );
            }
            let setup = Setup::of_target(target, contract).map_err(|why| {
                findings.add("TARGET_CONFIG_INVALID", "config", "sound settings", why, "mend TARGETS.md")
            });
            profile = setup.ok().filter(|_| contract.is_some()).map(|setup| setup.profile);
        } else if !known.contains(&runtime.as_str()) {
            findings.add(
                "TARGET_RUNTIME_UNKNOWN",
                "runtime.target_runtime",
                "a known runtime",
                runtime,
                suggestion(runtime, known),
            );
            return None;
        }
        if self.lane.is_none() && findings.missing.is_empty() {
            let fix = "targets are opened as the watchdog starts; start it again, with the robot's scenario or file if it has one";
            findings.add(
                "TARGET_NOT_SERVED",
                "target_ref",
                format!("the robot {}", target.robot()),
                "no such robot in this watchdog",
                fix,
            );
        }
        if self.terms().is_some_and(|terms| !terms.is_simulated) && !target.may_be_real() {
            findings.add(
                "TARGET_KIND_INVALID",
                "target_kind",
                "real_robot, as its driver says",
                &*target.target_kind,
                "change it in TARGETS.md",
            );
        }
        profile
    }

    pub fn briefing(&self, claim: &Claim, plan: &Plan) -> Briefing {
        let (written, session) = (&claim.written, &claim.entry);
        let (policy_adapter, bridges) = match &plan.work {
            Some(Work::Policy(work)) => (Some(&work.adapter), work.bridge_names()),
            _ => (None, Vec::new()),
        };
        let mut context = json!({
            "session_id": session.id,
            "task_description": session.description,
            "target_ref": written["target_ref"],
            "skillruntime_ref": written.get("skillruntime_ref").unwrap_or(&written["skill_ref"]),
            "adapter_plan": {"target_adapter": self.adapter(), "policy_adapter": policy_adapter, "action_bridges": bridges, "validation_mode": "strict"},
            "execution": written.get("execution").unwrap_or(&json!({})),
            "safety_profile": written.get("safety_profile").unwrap_or(&json!({})),
        });
        let mut entry = written.clone();
        written.get("benchmark").into_iter().for_each(|benchmark| context["benchmark"] = benchmark.clone());
        if bare(&self.adapter()) == "libero_adapter" {
            // That server takes its task from here.
            (context["libero"], entry["libero"]) =
                (json!(self.target.free_config), json!(self.target.free_config));
        }
        let has_scheme =
            written["skillruntime_ref"].as_str().is_some_and(|name| name.starts_with("skillruntime://"));
        Briefing {
            session_id: session.id.clone(),
            task_description: session.description.clone(),
            skill_id: has_scheme.then(|| session.skill.clone()),
            endpoint: self.spec.routing.target_endpoint.clone(),
            context,
            entry,
        }
    }
}
