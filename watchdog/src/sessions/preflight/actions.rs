//! Whether a policy's actions, after their bridges, are what the target takes.

use std::sync::Arc;

use phy_hal::target::{ActionSpace, Stream};
use phy_workspaces::runtime::{Contract, Findings, PolicySpec, Size, bare};
use phy_workspaces::text::suggestion;

use super::Order;
use crate::sessions::adapters::{FOR_POLICIES, Inputs};
use crate::sessions::bridges::{GATE, NamedBridge};
use crate::sessions::policy::{Served, Source};
use crate::sessions::skills::PolicyWork;
use crate::sessions::{ActionForm, MAX_OBSERVATION_AGE_S};

use phy_workspaces::access::Secret;

const UNSATISFIED: &str = "ACTION_CONTRACT_UNSATISFIED";
const NO_BRIDGE: &str = "ACTION_BRIDGE_MISSING";

/// What a target takes, by its contract or by its driver's word.
struct Wanted {
    source: &'static str,
    forms: Vec<(ActionForm, ActionSpace)>,
}

impl Wanted {
    fn takes(&self, form: &ActionForm) -> bool {
        self.forms.iter().any(|(own, _)| own == form)
    }

    /// What comes nearest to a form.
    fn nearest(&self, form: &ActionForm) -> Option<&(ActionForm, ActionSpace)> {
        let mut named = self.forms.iter().filter(|(own, _)| own.representation == form.representation);
        named.clone().find(|(own, _)| own.width == form.width).or(named.next()).or(self.forms.first())
    }
}

impl Order<'_> {
    pub(super) fn policy_work(
        &self,
        contract: Option<&Contract>,
        findings: &mut Findings,
    ) -> Option<PolicyWork> {
        let (skill, execution) = (self.skill, &self.spec.execution);
        let declared =
            skill.output_contract.action.as_ref().and_then(|form| Some((form, form.shape.last()?)));
        let (Some(policy), Some((form, Size::Fixed(width @ 1..=4096)))) = (&skill.policy, declared) else {
            let expected = "`policy`, and `output_contract.action` with a `shape` that ends in the width";
            findings.add(
                "SKILL_POLICY_INVALID",
                "skillruntimes",
                expected,
                "less",
                "complete the entry in SKILLRUNTIME.md",
            );
            return None;
        };
        let space = contract.and_then(|contract| contract.action_space().ok()?);
        let wanted = self.wanted(contract.zip(space.as_ref()));
        let first = wanted.first().and_then(|wanted| wanted.forms.first()).map(|(form, _)| form);
        if first.is_none() && self.lane.is_some() && (contract.is_some() || !self.target.is_proxied()) {
            findings.add(
                UNSATISFIED,
                "action_contract",
                "a target that takes chunks of actions",
                "one that takes only commands",
                "run a builtin skill on it",
            );
        }
        let dtypes = [
            ("output_contract.action.dtype", form.dtype.as_ref()),
            (
                "action_contract.dtype",
                contract.filter(|_| space.is_some()).map(|contract| &contract.action_contract.dtype),
            ),
        ];
        for (field, dtype) in dtypes
            .into_iter()
            .filter_map(|(field, dtype)| Some((field, dtype.filter(|dtype| &***dtype != "float32")?)))
        {
            findings.add(UNSATISFIED, field, "float32", &**dtype, "actions travel as float32");
        }
        let frame = form.frame.clone().or_else(|| first.map(|form| form.frame.clone())).unwrap_or_default();
        let own = ActionForm {
            representation: form.representation.clone(),
            width: *width,
            is_normalized: form.normalized,
            frame,
        };
        let (bridges, bridged) = self.bridges(own, wanted.first(), findings);
        let rows = match execution.action_chunk_mode.as_deref() {
            Some("open_loop") => None,
            Some("single_step") => Some(1),
            _ => [
                execution.replan_every_steps,
                execution.replan_every,
                self.spec.runtime_hints.preferred_replan_every_steps,
                skill.default_replan_every,
                Some(8),
            ]
            .into_iter()
            .flatten()
            .next(),
        };
        wanted.iter().for_each(|wanted| self.compare(&bridged, wanted, findings));
        let adapter = self.spec.overrides().policy_adapter.unwrap_or_else(|| policy.policy_adapter.clone());
        if !FOR_POLICIES.contains(&bare(&adapter)) {
            findings.add(
                "POLICY_ADAPTER_MISSING",
                "policy.policy_adapter",
                "a known adapter",
                &adapter,
                suggestion(bare(&adapter), FOR_POLICIES),
            );
        }
        // A remote simulator waits for its next chunk, so no observation of it grows old.
        let usual_age_s = if self.target.is_proxied() && !self.target.may_be_real() {
            f64::INFINITY
        } else {
            MAX_OBSERVATION_AGE_S
        };
        let source = self.source(policy, *width, findings)?;
        let has_choice =
            self.terms().is_some_and(|terms| terms.spaces().iter().any(|it| it.rates_hz.is_some()));
        let stream = Stream {
            representation: Some(bridged.representation),
            width: Some(bridged.width),
            control_hz: execution.control_hz.or(space.as_ref().map(|space| space.control_hz)),
            ..Stream::default()
        };
        Some(PolicyWork {
            inputs: Inputs::of(skill, bare(&adapter), source.inputs()),
            source,
            adapter,
            width: *width,
            sent_width: bridged.width,
            bridges,
            contract: space.map(Arc::new),
            rows,
            stream: if has_choice { stream } else { Stream::default() },
            max_age_s: self.target.config.max_observation_age_s.unwrap_or(usual_age_s),
        })
    }

    fn wanted(&self, contract: Option<(&Contract, &ActionSpace)>) -> Vec<Wanted> {
        let form = |space: &ActionSpace, representation: &String, is_normalized| {
            let (representation, frame) = (representation.clone(), space.frame.clone());
            (
                ActionForm { representation, width: space.components.len(), is_normalized, frame },
                space.clone(),
            )
        };
        let stated = contract.map(|(Contract { action_contract: stated, .. }, space)| Wanted {
            source: "the contract",
            forms: stated
                .accepted_representations
                .iter()
                .map(|it| form(space, it, stated.normalized))
                .collect(),
        });
        let own = self.terms().filter(|terms| terms.actions.is_some() && !self.target.is_proxied());
        let own = own.map(|terms| Wanted {
            source: "the driver",
            forms: terms.spaces().iter().map(|space| form(space, &space.representation, false)).collect(),
        });
        stated.into_iter().chain(own).collect()
    }

    /// Each allowed bridge runs in its turn, except one that would change actions which the target takes as they are.
    fn bridges(
        &self,
        mut form: ActionForm,
        wanted: Option<&Wanted>,
        findings: &mut Findings,
    ) -> (Vec<NamedBridge>, ActionForm) {
        let (requirements, known) =
            (&self.skill.adapter_requirements, &self.context.settings.plugins.bridges);
        let (chosen, mut bridges) = (self.spec.overrides().action_bridges, Vec::new());
        for name in chosen
            .as_ref()
            .unwrap_or(&requirements.allowed_bridges)
            .iter()
            .map(|name| bare(name))
            .filter(|name| *name != GATE)
        {
            let (field, config) = (
                format!("bridge://{name}"),
                requirements.bridge_config.get(name).cloned().unwrap_or_default(),
            );
            let Some(make) = known.get(name) else {
                findings.add(NO_BRIDGE, field, "a known bridge", name, suggestion(name, known.names()));
                continue;
            };
            if requirements.allowed_bridges.iter().all(|allowed| bare(allowed) != name) {
                findings.add(
                    NO_BRIDGE,
                    &field,
                    "a bridge that the skill allows",
                    "one that it does not",
                    "add it to `adapter_requirements.allowed_bridges`",
                );
            }
            let is_needless = chosen.is_none() && wanted.is_some_and(|wanted| wanted.takes(&form));
            // A robot's first form outranks its others.
            let is_first = |output: &ActionForm| {
                wanted.and_then(|it| it.forms.first()).is_some_and(|(first, _)| first == output)
            };
            match make(&config).and_then(|bridge| Ok((bridge.output(&form)?, bridge))) {
                Ok((output, _)) if is_needless && output != form && !is_first(&output) => {}
                Ok((output, bridge)) => {
                    form = output;
                    bridges.push((field, bridge));
                }
                Err(why) if is_needless && config.is_empty() => {
                    findings.warnings.push(format!("{field} is not used: {why}"))
                }
                Err(why) => findings.add(
                    NO_BRIDGE,
                    field,
                    "a bridge that fits",
                    format!("that {why}"),
                    format!("mend `adapter_requirements.bridge_config.{name}`, or take the bridge out"),
                ),
            }
        }
        (bridges, form)
    }

    fn compare(&self, form: &ActionForm, wanted: &Wanted, findings: &mut Findings) {
        let Some((target, space)) = wanted.nearest(form) else { return };
        let by = |expected: &dyn std::fmt::Display| format!("{expected}, by {}", wanted.source);
        let fix = "nothing is converted implicitly; allow a bridge that does it in `adapter_requirements`, or use another policy";
        let parts = [
            ("representation", target.representation.clone(), form.representation.clone()),
            ("shape", format!("{} wide", target.width), format!("{} wide", form.width)),
            ("frame", target.frame.clone(), form.frame.clone()),
        ];
        for (key, expected, found) in parts.iter().filter(|(_, expected, found)| expected != found) {
            findings.add(UNSATISFIED, format!("output_contract.action.{key}"), by(expected), found, fix);
        }
        let field = "output_contract.action.normalized";
        match (form.is_normalized, target.is_normalized) {
            (true, false) => findings.add(
                NO_BRIDGE,
                field,
                by(&false),
                true,
                "allow bridge://denormalization, with its `low` and `high` in `bridge_config`",
            ),
            (false, true) => findings.add(UNSATISFIED, field, by(&true), false, fix),
            _ => {}
        }
        let execution = &self.spec.execution;
        if let Some(control_hz) = execution.control_hz.filter(|control_hz| !space.runs_at(*control_hz)) {
            findings.add(
                UNSATISFIED,
                "execution.control_hz",
                by(&space.rates()),
                control_hz,
                "nothing is resampled; change the session",
            );
        }
        if let Some(rows) = execution.replan_every_steps.filter(|rows| *rows > space.max_rows) {
            findings.add(
                UNSATISFIED,
                "execution.replan_every_steps",
                by(&format!("at most {}", space.max_rows)),
                rows,
                "change the session",
            );
        }
        let dimension = self.target.config.action_dim.filter(|dimension| *dimension != target.width);
        dimension.into_iter().for_each(|found| {
            findings.add(
                "TARGET_ACTION_CONTRACT_INVALID",
                "config.action_dim",
                by(&target.width),
                found,
                "make them agree",
            )
        });
    }

    fn source(&self, policy: &PolicySpec, width: usize, findings: &mut Findings) -> Option<Source> {
        let known = &self.context.settings.plugins.policies;
        let usual = if policy.policy_client == "dummy" {
            "dummy://local".to_owned()
        } else {
            format!("local://{}", policy.policy_client)
        };
        let endpoint = self.spec.routing.policy_endpoint.clone().unwrap_or(usual);
        let made = if let Some(mut client) = Served::at(&endpoint, &self.skill.input_contract) {
            policy.api_key_env.as_deref().map(Secret::from_variable).transpose().map(|key| {
                client.key = key;
                Source::Served(Box::new(client))
            })
        } else if let Some(make) = known.get(&endpoint).filter(|_| endpoint.starts_with("local://")) {
            make(&policy.config).map(|made| Source::Local {
                make: Arc::clone(make),
                config: policy.config.clone(),
                policy: Some(made),
            })
        } else if endpoint == "dummy://local" {
            Ok(Source::Zeros(width))
        } else {
            let fix = format!(
                "set the session's `routing.policy_endpoint`; the local policies are {}",
                known.names().join(", ")
            );
            findings.add(
                "POLICY_ENDPOINT_INVALID",
                "routing.policy_endpoint",
                "openpi://HOST:PORT, vlaeval://HOST:PORT or local://NAME",
                endpoint.rsplit('@').next().unwrap_or_default(),
                fix,
            );
            return None;
        };
        made.map_err(|why| {
            findings.add(
                "SKILL_POLICY_INVALID",
                "policy",
                "sound settings",
                format!("that {why}"),
                "mend SKILLRUNTIME.md, or the environment",
            )
        })
        .ok()
    }
}
