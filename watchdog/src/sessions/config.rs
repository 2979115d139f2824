//! The settings that a plug-in is made from.

use std::sync::Arc;

use serde_json::{Map, Value};

/// A plug-in's own settings, as its entry has them.
pub type Config = Map<String, Value>;

pub(super) type Make<T> = Arc<dyn Fn(&Config) -> Result<Box<T>, String> + Send + Sync>;

/// A plug-in's settings as its own type.
pub(super) fn settings<T: serde::de::DeserializeOwned>(config: &Config) -> Result<T, String> {
    serde_json::from_value(config.clone().into()).map_err(|error| error.to_string())
}
