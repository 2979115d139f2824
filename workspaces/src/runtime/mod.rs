//! What the session runtime reads and writes beside SESSIONS.md, in the formats of PhyAgentOS.

mod catalog;
mod contract;
mod findings;
pub mod perceived;
pub mod results;
mod sensors;

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::catalog::{
    Catalog, Form, PolicySpec, Skill, StopConfig, Target, TargetConfig, ToolPolicy, parse_skills,
    parse_targets,
};
pub use self::contract::Contract;
pub use self::findings::{Finding, Findings};
pub use self::sensors::{Channel, PerceptionConfig, PluginCandidate, SensorConfig, Size};
use crate::Problem;
use crate::text::{self, yaml};

/// `dog` for `target://dog`.
pub fn bare(reference: &str) -> &str {
    reference.trim().rsplit("://").next().unwrap_or_default()
}

/// One of a fixed set of words, in lower case however it was written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Word(String);

impl<T: AsRef<str>> From<T> for Word {
    fn from(text: T) -> Self {
        Self(text.as_ref().trim().to_lowercase())
    }
}

impl std::ops::Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A plain YAML file of the runtime.
pub trait Config: DeserializeOwned {
    const VERSION: &str;

    fn parse(text: &str) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<String>,
        }
        let text = text::unfenced(text, "yaml")?;
        match yaml::read::<Versioned>(&text, 1, false)?.version {
            Some(version) if version != Self::VERSION => {
                let line = text::line_at(&text, text.find("version").unwrap_or(0));
                Err(Problem::new(format!("the version is not `{}`", Self::VERSION)).at_line(line))
            }
            _ => yaml::read(&text, 1, false),
        }
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let text = text::read(path)?.ok_or_else(|| Problem::new("there is no such file"));
        text.and_then(|text| Self::parse(&text)).map_err(|problem| problem.in_file(path))
    }
}

/// What the verifier is given of a session.
pub struct Case<'a> {
    pub goals: &'a [crate::goal::Goal],
    /// Each with what an observation after the last motion has under its key.
    pub expectations: Vec<(&'a crate::files::sessions::Expectation, Option<Vec<f64>>)>,
    pub scene: &'a crate::scene::Scene,
    pub journal: &'a crate::journal::Journal,
}
