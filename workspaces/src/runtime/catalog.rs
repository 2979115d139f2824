//! TARGETS.md and SKILLRUNTIME.md: what sessions can run on, and what they can run.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use super::{Channel, Size, Word, bare};
use crate::files::targets::AGENT_SKILL;
use crate::task::ToolPolicy;
use crate::text::data::Kind;
use crate::text::yaml::{Format, YamlFile};
use crate::text::{self, excerpt};
use crate::{Problem, Workspace};

const TARGETS: Format = Format {
    kind: Kind {
        name: "list of targets",
        entry: "a target",
        tag: "yaml",
        top_keys: &["targets"],
        entry_keys: &["id", "target_class", "target_kind"],
        lone_word: None,
    },
    heading: "# Runtime Targets",
    version: "runtime_target_registry_v1",
    list: &["targets"],
    tidy: |target| target.respell(&["config"]),
};
const SKILLS: Format = Format {
    kind: Kind {
        name: "list of skills",
        entry: "a skill",
        tag: "yaml",
        top_keys: &["skillruntimes", "skills"],
        entry_keys: &["id", "runtime_kind", "loop_mode"],
        lone_word: None,
    },
    heading: "# Runtime Skills",
    version: "runtime_skill_registry_v1",
    list: &["skillruntimes", "skills"],
    tidy: |_| Ok(()),
};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub targets: Vec<Target>,
    pub skills: Vec<Skill>,
    /// What may have been meant as entries, and is not read.
    pub warnings: Vec<Problem>,
}

impl Catalog {
    /// The skills' file has had both names.
    pub const FILES: [&str; 3] = ["TARGETS.md", "SKILLRUNTIME.md", "SKILLS.md"];

    pub fn read(workspace: &Workspace) -> Result<Self, Problem> {
        fn list<T>(
            path: &Path,
            parse: fn(&str) -> Result<Listed<T>, Problem>,
            warnings: &mut Vec<Problem>,
        ) -> Result<Vec<T>, Problem> {
            let listed =
                parse(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))?;
            warnings.extend(listed.warnings.into_iter().map(|warning| warning.in_file(path)));
            Ok(listed.entries)
        }
        let [targets, skills, early_skills] = Self::FILES.map(|name| workspace.shared().join(name));
        let mut warnings = Vec::new();
        let targets = list(&targets, parse_targets, &mut warnings)?;
        let mut skills = list(&skills, parse_skills, &mut warnings)?;
        let early = |text: &str| parse_skills(if Self::lists_skills(text) { text } else { "" });
        skills.extend(list(&early_skills, early, &mut warnings)?);
        Ok(Self { targets, skills, warnings })
    }

    /// A later SKILLS.md is prose, whose YAML is only examples.
    pub fn lists_skills(text: &str) -> bool {
        SKILLS.is_in(text)
    }

    pub fn target(&self, id: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.id == id)
    }

    /// The robot behind a target, which needs no entry if it has the robot's own id.
    pub fn robot<'a>(&'a self, target: &'a str) -> &'a str {
        self.target(target).map_or(target, Target::robot)
    }

    /// The skills `commands` and `teleoperation` need no entry.
    pub fn skill(&self, id: &str) -> Option<Skill> {
        let own = [(Skill::COMMANDS, Skill::COMMAND_RUNTIME), (Skill::TELEOPERATION, Skill::LEADER_RUNTIME)];
        let own = own.into_iter().find(|(own, _)| *own == id).map(|(_, runtime)| Skill {
            id: id.to_owned(),
            runtime: runtime.to_owned(),
            ..Skill::default()
        });
        self.skills.iter().find(|skill| skill.id == id).cloned().or(own)
    }

    pub fn is_agents(&self, skill: &str) -> bool {
        skill == AGENT_SKILL
            || self.skills.iter().any(|known| known.id == skill && known.runtime == Skill::AGENT_RUNTIME)
    }
}

pub fn parse_targets(text: &str) -> Result<Listed<Target>, Problem> {
    let file = YamlFile::parse(text, &TARGETS)?;
    let mut listed = Listed::of(&file, |target: &Target| &target.id)?;
    for (target, written) in listed.entries.iter_mut().zip(file.entries()) {
        target.free_config = written["config"].as_object().cloned().unwrap_or_default();
    }
    Ok(listed)
}

pub fn parse_skills(text: &str) -> Result<Listed<Skill>, Problem> {
    Listed::of(&YamlFile::parse(text, &SKILLS)?, |skill: &Skill| &skill.id)
}

/// What one file declares.
#[derive(Debug)]
pub struct Listed<T> {
    pub entries: Vec<T>,
    pub warnings: Vec<Problem>,
}

impl<T: DeserializeOwned> Listed<T> {
    fn of(file: &YamlFile, id_of: fn(&T) -> &String) -> Result<Self, Problem> {
        let mut seen = HashSet::new();
        let entries = file.nodes().iter().map(|node| {
            let entry = node.typed()?;
            let id = id_of(&entry);
            if text::is_plain_id(id) && seen.insert(id.clone()) {
                return Ok(entry);
            }
            let problem = node.problem(format!("the id `{}` is used twice, or is not plain", excerpt(id)));
            Err(problem.remedy("give each entry its own, of up to 64 letters, digits, `_`, `-` and `.`"))
        });
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, warnings: file.warnings.clone() })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub id: String,
    pub target_class: Word,
    pub target_kind: Word,
    pub embodiment: Option<String>,
    pub enabled: Option<bool>,
    #[serde(default, alias = "supported_skills")]
    pub supported_skillruntimes: Vec<String>,
    pub runtime: TargetRuntime,
    #[serde(default)]
    pub observation: ObservationContract,
    #[serde(default)]
    pub perception: Perception,
    #[serde(default)]
    pub config: TargetConfig,
    /// All of `config`, for plug-ins and for the server.
    #[serde(skip)]
    pub free_config: Map<String, Value>,
    #[serde(default, rename = "workspace")]
    _workspace: IgnoredAny,
    #[serde(default, rename = "benchmark_capabilities")]
    _benchmarks: IgnoredAny,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct TargetRuntime {
    pub target_runtime: String,
    pub target_endpoint: Option<String>,
    pub target_adapter: String,
    /// One of our own drivers states its contract itself.
    pub runtime_contract_ref: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ObservationContract {
    pub observation_type: Option<Word>,
    pub empty_observation_allowed: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Perception {
    pub enabled: bool,
    pub sensor_config_ref: Option<PathBuf>,
    pub perception_config_ref: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TargetConfig {
    pub action_dim: Option<usize>,
    pub max_chunk_size: Option<usize>,
    pub target_ws_timeout_s: Option<f64>,
    pub supported_commands: Vec<String>,
    /// For each parameter of a command, its least and greatest value or its choices.
    pub safety_limits: BTreeMap<String, Value>,
    pub robot: Option<String>,
    pub stop: StopConfig,
    pub token_env: Option<String>,
    pub max_observation_age_s: Option<f64>,
}

/// How a remote target can be stopped.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StopConfig {
    /// Its server reads a cancel while a request runs.
    pub at_once: bool,
    /// The longest that a stop takes.
    pub within_s: Option<f64>,
    /// The longest motion that one request may ask for, where a motion can be divided.
    pub slice_s: Option<f64>,
}

impl Target {
    /// The runtime of a robot that the watchdog serves anyway.
    pub const DRIVER_RUNTIME: &str = "PhyConsoleDriver";

    /// A robot is a target without an entry too.
    pub fn of_robot(id: &str, is_simulated: bool, skill: &str) -> Self {
        Self {
            id: id.to_owned(),
            target_class: "local".into(),
            target_kind: if is_simulated { "simulation" } else { "real_robot" }.into(),
            supported_skillruntimes: vec![skill.to_owned()],
            runtime: TargetRuntime {
                target_runtime: Self::DRIVER_RUNTIME.to_owned(),
                target_adapter: "target_adapter://identity".to_owned(),
                ..TargetRuntime::default()
            },
            ..Self::default()
        }
    }

    pub fn robot(&self) -> &str {
        self.config
            .robot
            .as_deref()
            .filter(|_| self.runtime.target_runtime == Self::DRIVER_RUNTIME)
            .unwrap_or(&self.id)
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// A kind that is not known may be one, too.
    pub fn may_be_real(&self) -> bool {
        !["simulation", "game", "debug"].contains(&&*self.target_kind)
    }

    /// The original has a proxy class for each robot, and they differ only in their defaults.
    pub fn is_proxied(&self) -> bool {
        self.runtime.target_runtime.ends_with("RemoteTargetProxy")
    }

    pub fn supports(&self, skill: &str) -> bool {
        self.supported_skillruntimes.iter().any(|known| bare(known) == skill)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    pub id: String,
    pub runtime: String,
    #[serde(alias = "category")]
    pub runtime_kind: Option<Word>,
    #[serde(alias = "supported_target_types")]
    pub supported_target_kinds: Option<Vec<Word>>,
    pub agent_exposure: Option<Word>,
    pub policy: Option<PolicySpec>,
    pub target_tool_policy: Option<ToolPolicy>,
    #[serde(default)]
    pub observation_contract: ObservationContract,
    pub default_replan_every: Option<usize>,
    #[serde(default)]
    pub requires: Requires,
    #[serde(default)]
    pub input_contract: InputContract,
    #[serde(default)]
    pub output_contract: OutputContract,
    #[serde(default)]
    pub adapter_requirements: AdapterRequirements,
    #[serde(default, rename = "loop_mode")]
    _loop_mode: IgnoredAny,
    #[serde(default, rename = "supports_chunk")]
    _supports_chunk: IgnoredAny,
    #[serde(default, rename = "benchmark")]
    _benchmark: IgnoredAny,
    #[serde(default, rename = "policy_client")]
    _early_client: IgnoredAny,
}

impl Skill {
    pub const COMMANDS: &str = "commands";
    pub const TELEOPERATION: &str = "teleoperation";
    const LEADER_RUNTIME: &str = "PhyConsoleLeader";
    pub(crate) const COMMAND_RUNTIME: &str = "CommandSimSkillRuntime";
    pub(crate) const POLICY_RUNTIME: &str = "OpenPISkillRuntime";
    pub(crate) const AGENT_RUNTIME: &str = "PhyConsoleAgent";

    /// The skill `agent`, in a workspace that does not declare it.
    pub fn agent() -> Self {
        Self { id: AGENT_SKILL.to_owned(), runtime: Self::AGENT_RUNTIME.to_owned(), ..Self::default() }
    }

    pub fn is_teleoperation(&self) -> bool {
        self.runtime == Self::LEADER_RUNTIME
    }

    pub fn is_policy(&self) -> bool {
        self.runtime == Self::POLICY_RUNTIME
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct PolicySpec {
    pub policy_client: String,
    pub policy_adapter: String,
    pub api_key_env: Option<String>,
    /// For a policy that runs in the watchdog's process.
    #[serde(default)]
    pub config: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requires {
    pub sensors: Vec<String>,
    pub environment_outputs: Vec<String>,
    pub min_confidence: Option<f64>,
    pub require_metric_geometry: bool,
}

/// The keys under which a policy is sent its observations.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct InputContract {
    pub images: Vec<String>,
    pub state: Option<String>,
    pub prompt: Option<String>,
    /// Our addition: any key, with where it comes from and what it must be.
    pub inputs: BTreeMap<String, Channel>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct OutputContract {
    pub action: Option<Form>,
}

/// What a policy says that its actions are.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Form {
    pub representation: String,
    pub shape: Vec<Size>,
    pub dtype: Option<Word>,
    pub normalized: bool,
    pub frame: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AdapterRequirements {
    pub allowed_bridges: Vec<String>,
    /// Our addition: each bridge's settings, by its name.
    pub bridge_config: BTreeMap<String, Map<String, Value>>,
}
