//! What preflight finds, and the checks that need nothing but the catalog's entries.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Skill, Target, ToolPolicy};
use crate::files::sessions::{Conclusion, Session, Stage};

/// More would only fill SESSIONS.md.
const MAX_LISTED: usize = 50;
const KINDS: [&str; 4] = ["game", "debug", "simulation", "real_robot"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub field: String,
    pub expected: String,
    pub found: String,
    pub triggered_by: String,
    pub fix: String,
}

impl Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { code, field, expected, found, fix, .. } = self;
        write!(f, "{code} at {field}: expected {expected}, found {found}; {fix}")
    }
}

#[derive(Debug)]
pub struct Findings {
    entry: Session,
    pub missing: Vec<Finding>,
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn of(entry: &Session) -> Self {
        Self { entry: entry.clone(), missing: Vec::new(), warnings: Vec::new() }
    }

    pub fn description(&self) -> &str {
        &self.entry.description
    }

    pub fn session_id(&self) -> &str {
        &self.entry.id
    }

    pub fn add(
        &mut self,
        code: &'static str,
        field: impl Display,
        expected: impl Display,
        found: impl Display,
        fix: impl Display,
    ) {
        let [field, expected, found, fix] =
            [field.to_string(), expected.to_string(), found.to_string(), fix.to_string()]
                .map(|text| text.chars().take(600).collect());
        let finding = Finding { code, field, expected, found, triggered_by: self.entry.skill.clone(), fix };
        if self.missing.len() < MAX_LISTED && !self.missing.contains(&finding) {
            self.missing.push(finding);
        }
    }

    /// As `result.metadata.preflight`.
    pub fn report(&self) -> Value {
        json!({
            "verdict": if self.missing.is_empty() { "accepted" } else { "rejected" },
            "session_id": self.entry.id,
            "target_id": self.entry.target,
            "skillruntime_id": self.entry.skill,
            "missing_items": self.missing,
            "warnings": self.warnings,
        })
    }

    /// `None` if nothing is missing.
    pub fn refusal(&self) -> Option<Conclusion> {
        let items: Vec<String> = self.missing.iter().map(ToString::to_string).collect();
        let mut refusal = Conclusion::error(Stage::Rejected, "RUNTIME_PREFLIGHT_FAILED", items.join(". "));
        refusal.metadata.insert("preflight".to_owned(), self.report());
        (!items.is_empty()).then_some(refusal)
    }

    /// Whether this skill may run on this target at all.
    pub fn check_pairing(&mut self, target: &Target, skill: &Skill) {
        let (kind, class) = (&*target.target_kind, &*target.target_class);
        let (in_targets, in_skills) = ("change it in TARGETS.md", "change it in SKILLRUNTIME.md");
        if !target.is_enabled() {
            self.add("TARGET_DISABLED", "enabled", true, false, in_targets);
        }
        if !["local", "remote"].contains(&class) {
            self.add("TARGET_CLASS_INVALID", "target_class", "local or remote", class, in_targets);
        }
        if !KINDS.contains(&kind) {
            self.add("TARGET_KIND_INVALID", "target_kind", KINDS.join(" or "), kind, in_targets);
        }
        // What can follow a leader arm was settled as the watchdog started.
        if skill.is_teleoperation() {
            return;
        }
        if !target.supports(&skill.id) {
            let found = format!("[{}]", target.supported_skillruntimes.join(", "));
            self.add(
                "SKILL_NOT_SUPPORTED_BY_TARGET",
                "supported_skillruntimes",
                &skill.id,
                found,
                "add the skill there in TARGETS.md",
            );
        }
        if let Some(kinds) =
            skill.supported_target_kinds.as_ref().filter(|kinds| !kinds.contains(&target.target_kind))
        {
            let found = kinds.iter().map(|kind| &**kind).collect::<Vec<_>>().join(", ");
            self.add("SKILL_TARGET_KIND_UNSUPPORTED", "supported_target_kinds", kind, found, in_skills);
        }
        let runtimes = [Skill::COMMAND_RUNTIME, Skill::POLICY_RUNTIME, Skill::AGENT_RUNTIME];
        let wanted_kind = if skill.is_policy() { "policy" } else { "builtin" };
        if !runtimes.contains(&skill.runtime.as_str()) {
            self.add("SKILL_RUNTIME_MISSING", "runtime", runtimes.join(" or "), &skill.runtime, in_skills);
        } else if let Some(kind) = skill.runtime_kind.as_deref().filter(|kind| *kind != wanted_kind) {
            self.add("SKILL_RUNTIME_KIND_INVALID", "runtime_kind", wanted_kind, kind, in_skills);
        }
        self.check_emptiness(target, skill);
        self.check_tools(target, skill);
    }

    fn check_emptiness(&mut self, target: &Target, skill: &Skill) {
        let sides = [&target.observation, &skill.observation_contract];
        let is_empty = sides.iter().any(|side| side.observation_type.as_deref() == Some("empty"));
        // The skill `commands` needs no entry, and reads no observation.
        let is_allowed = target.observation.empty_observation_allowed
            && (skill.observation_contract.empty_observation_allowed || skill.id == Skill::COMMANDS);
        if is_empty && (skill.is_policy() || !is_allowed) {
            let fix = if skill.is_policy() {
                "a policy needs a target that observes"
            } else {
                "set `empty_observation_allowed` for both the target and the skill"
            };
            self.add("EMPTY_OBSERVATION_INVALID", "observation_type", "an observation", "empty", fix);
        }
    }

    fn check_tools(&mut self, target: &Target, skill: &Skill) {
        let exposure = skill.agent_exposure.as_deref().unwrap_or("none");
        let allowed = if target.may_be_real() {
            &["none", "constrained_target_tools"][..]
        } else {
            &["none", "constrained_target_tools", "target_tools"]
        };
        if !allowed.contains(&exposure) {
            self.add(
                "TARGET_TOOL_POLICY_INVALID",
                "agent_exposure",
                allowed.join(" or "),
                exposure,
                "change it in SKILLRUNTIME.md",
            );
        }
        let exposed = skill.target_tool_policy.as_ref().map_or(&[][..], |policy| &policy.expose);
        if exposure == "constrained_target_tools" && exposed.is_empty() {
            self.add(
                "TARGET_TOOL_POLICY_MISSING",
                "target_tool_policy.expose",
                "a list of tools",
                "none",
                "list them in SKILLRUNTIME.md",
            );
        }
        for tool in exposed.iter().filter(|tool| ToolPolicy::NEVER_EXPOSED.contains(&tool.as_str())) {
            self.add(
                "TARGET_TOOL_POLICY_INVALID",
                "target_tool_policy.expose",
                "no tool that is never exposed",
                tool,
                "remove it",
            );
        }
    }
}
