//! A target's sensor config and perception config.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Config, Word};

/// One dimension of a shape: a number, or a name such as `T` for any.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Size {
    Fixed(usize),
    Any(String),
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Any(name) => name.fmt(f),
        }
    }
}

/// What an array of an observation must be.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Channel {
    /// The observation's key, for a policy's input of another name.
    pub from: Option<String>,
    pub dtype: Option<Word>,
    pub shape: Option<Vec<Size>>,
    /// `HWC` or `CHW`.
    pub layout: Option<Word>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SensorConfig {
    pub target_id: String,
    #[serde(default)]
    pub sensors: Vec<Sensor>,
    #[serde(default)]
    pub observation_schema: BTreeMap<String, Channel>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Sensor {
    pub id: String,
    pub observation_key: String,
    pub enabled: Option<bool>,
}

impl Config for SensorConfig {
    const VERSION: &str = "runtime_sensor_config_v1";
}

#[derive(Clone, Debug, Deserialize)]
pub struct PerceptionConfig {
    pub target_id: String,
    #[serde(default)]
    pub default_outputs: Vec<String>,
    #[serde(default)]
    pub plugin_candidates: Vec<PluginCandidate>,
    #[serde(default)]
    pub pipelines: Vec<Pipeline>,
    /// Our addition: the ref that goals use for a label, where that is not the label itself.
    #[serde(default)]
    pub refs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PluginCandidate {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub requires_sensors: Vec<String>,
    #[serde(default)]
    pub config: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Pipeline {
    pub id: String,
    pub required_outputs: Vec<String>,
    pub use_plugins: Vec<String>,
}

impl Config for PerceptionConfig {
    const VERSION: &str = "runtime_perception_config_v1";
}
