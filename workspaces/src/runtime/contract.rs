//! `runtime_target_contract_v1`: what a target promises to take.

use serde::Deserialize;

use super::{Config, Size, Word};
use crate::chunk::ActionSpace;

#[derive(Clone, Debug, Deserialize)]
pub struct Contract {
    pub target_id: String,
    pub target_adapter: String,
    pub action_contract: Actions,
    pub safety: Safety,
    #[serde(default)]
    pub capabilities: Capabilities,
}

impl Config for Contract {
    const VERSION: &str = "runtime_target_contract_v1";
}

#[derive(Clone, Debug, Deserialize)]
pub struct Actions {
    pub id: String,
    pub accepted_representations: Vec<String>,
    pub shape: Vec<Size>,
    pub dtype: Word,
    pub normalized: bool,
    pub frame: String,
    pub control_hz: f64,
    #[serde(default)]
    components: Vec<Component>,
    #[serde(default)]
    chunk: Chunking,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Component {
    name: String,
    unit: Option<String>,
    /// Our addition.
    range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Chunking {
    max_chunk_size: Option<usize>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Safety {
    pub require_target_side_validation: Option<bool>,
    pub stop_on_nan: Option<bool>,
    pub stop_on_timeout: Option<bool>,
    #[serde(default)]
    pub operator_override_required: bool,
    pub workspace_bounds_ref: Option<String>,
    max_translation_per_step_m: Option<f64>,
    max_rotation_per_step_rad: Option<f64>,
    pub max_linear_velocity_mps: Option<f64>,
    pub max_angular_velocity_radps: Option<f64>,
    gripper_range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub supported_commands: Vec<String>,
}

impl Contract {
    /// `None` for a target that takes only commands. A limit that no component could be held to is an error.
    pub fn action_space(&self) -> Result<Option<ActionSpace>, String> {
        let (actions, safety) = (&self.action_contract, &self.safety);
        if &*actions.dtype == "object" {
            return Ok(None);
        }
        let width = match actions.shape.last() {
            Some(Size::Fixed(width @ 1..=4096)) => *width,
            _ => {
                return Err(
                    "the last number of `shape` must be the width of an action, from 1 to 4096".to_owned()
                );
            }
        };
        if !(0.01..=10_000.0).contains(&actions.control_hz) || actions.chunk.max_chunk_size == Some(0) {
            return Err("`control_hz` must be from 0.01 to 10,000, and `max_chunk_size` 1 or more".to_owned());
        }
        let unnamed =
            (0..width).map(|index| Component { name: format!("component {index}"), ..Component::default() });
        let components: Vec<Component> =
            if actions.components.is_empty() { unnamed.collect() } else { actions.components.clone() };
        if components.len() != width {
            return Err(format!("`shape` is {width} wide, but there are {} `components`", components.len()));
        }
        let is_named =
            |names: &[&str]| components.iter().any(|component| names.contains(&component.name.as_str()));
        let limits = [
            (
                "max_translation_per_step_m",
                safety.max_translation_per_step_m.is_some(),
                &ActionSpace::TRANSLATION[..],
            ),
            ("max_rotation_per_step_rad", safety.max_rotation_per_step_rad.is_some(), &ActionSpace::ROTATION),
            ("gripper_range", safety.gripper_range.is_some(), &["gripper"]),
        ];
        if let Some((key, _, names)) = limits.iter().find(|(_, is_set, names)| *is_set && !is_named(names)) {
            return Err(format!("`{key}` needs a component named {}", names.join(" or ")));
        }
        let mut space = ActionSpace::new(
            actions.accepted_representations.first().map_or("", String::as_str),
            actions.control_hz,
        );
        let per_step = |step: Option<f64>, speed: Option<f64>| {
            step.into_iter().chain(speed.map(|speed| speed / actions.control_hz)).reduce(f64::min)
        };
        space.max_translation_m = per_step(safety.max_translation_per_step_m, safety.max_linear_velocity_mps);
        space.max_rotation_rad =
            per_step(safety.max_rotation_per_step_rad, safety.max_angular_velocity_radps);
        (space.frame, space.max_rows) =
            (actions.frame.clone(), actions.chunk.max_chunk_size.unwrap_or(space.max_rows));
        Ok(Some(components.iter().fold(space, |space, component| {
            let speed = match component.unit.as_deref() {
                Some("m/s") => safety.max_linear_velocity_mps,
                Some("rad/s") => safety.max_angular_velocity_radps,
                _ => None,
            };
            let ranges = [
                component.range,
                safety.gripper_range.filter(|_| component.name == "gripper"),
                speed.map(|most| [-most, most]),
            ];
            let widest = [f32::MIN, f32::MAX].map(f64::from);
            let [min, max] = ranges
                .into_iter()
                .flatten()
                .fold(widest, |[min, max], [low, high]| [min.max(low), max.min(high)]);
            space.with(&component.name, min, max)
        })))
    }
}
