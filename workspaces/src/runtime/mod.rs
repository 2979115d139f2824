//! What the session runtime reads and writes beside SESSIONS.md, in the formats of PhyAgentOS.

mod catalog;
mod contract;
mod findings;
pub mod perceived;
pub mod results;
mod sensors;
pub mod testimony;

use std::path::Path;

use serde::de::DeserializeOwned;

pub use self::catalog::{
    Catalog, Form, InputContract, Listed, PolicySpec, Skill, StopConfig, Target, TargetConfig, parse_skills,
    parse_targets,
};
pub use self::contract::Contract;
pub use self::findings::{Finding, Findings};
pub use self::sensors::{Channel, PerceptionConfig, PluginCandidate, SensorConfig, Size};
use crate::Problem;
pub use crate::task::ToolPolicy;
use crate::text::{self, yaml::Node};
pub use crate::text::{Word, bare};

/// A plain YAML file of the runtime.
pub trait Config: DeserializeOwned {
    const VERSION: &str;

    fn parse(text: &str) -> Result<Self, Problem> {
        let mut root = Node::parse(&text::unfenced(text, "yaml")?, 1)?;
        root.respell(&["version"])?;
        let is_other = |version: &&Node| {
            version.text().is_some_and(|found| !found.trim().eq_ignore_ascii_case(Self::VERSION))
        };
        match root.get("version").filter(is_other) {
            Some(version) => Err(version.problem(format!("the version is not `{}`", Self::VERSION))),
            None => root.typed(),
        }
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let text = text::read(path)?.ok_or_else(|| Problem::new("there is no such file"));
        text.and_then(|text| Self::parse(&text)).map_err(|problem| problem.in_file(path))
    }
}

/// What the planner would do next for a session's goals.
pub struct Advice {
    pub steps: Vec<crate::task::Step>,
    /// The steps only look, and the goals are planned for after them.
    pub is_search: bool,
}

/// What the verifier, or the planner, is given of a session.
pub struct Case<'a> {
    pub goals: &'a [crate::goal::Goal],
    pub expect: &'a [crate::files::sessions::Expectation],
    /// Since the last motion. Each must show what is expected.
    pub observations: &'a [crate::files::sessions::Numbers],
    /// What its perceivers have found after the last motion.
    pub testimony: Option<&'a testimony::Testimony>,
    pub scene: &'a crate::scene::Scene,
    /// Of the watchdog's robots. The sides of a thing are as the first has them.
    pub profiles: &'a [crate::profile::Profile],
    pub journal: &'a crate::journal::Journal,
}
