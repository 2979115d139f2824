//! The only conversions of a policy's actions. Each has a name, and runs only where a skill allows it.

use phy_workspaces::chunk::Chunk;
use serde::Deserialize;

use super::config::{Config, settings};

/// The original's name for the checks that our gate makes of every chunk. It clamps nothing.
pub(super) const GATE: &str = "safety_clamp";

/// What the rows of a chunk are.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ActionForm {
    pub representation: String,
    pub width: usize,
    pub is_normalized: bool,
    pub frame: String,
}

pub trait Bridge: Send {
    /// What it makes of rows of this form, or why it cannot take them. Preflight asks this.
    fn output(&self, input: &ActionForm) -> Result<ActionForm, String>;

    /// The chunk has the form that `output` accepted, and only finite numbers.
    fn apply(&mut self, chunk: &Chunk) -> Result<Chunk, String>;
}

pub(super) type NamedBridge = (String, Box<dyn Bridge>);

pub(super) fn denormalization(config: &Config) -> Result<Box<dyn Bridge>, String> {
    let bridge =
        settings::<Denormalization>(config).map_err(|_| "it needs `low` and `high`, or `mean` and `std`")?;
    Ok(Box::new(bridge))
}

pub(super) fn clip(config: &Config) -> Result<Box<dyn Bridge>, String> {
    Ok(Box::new(Clip(settings(config)?)))
}

pub(super) fn drop_rotation(_: &Config) -> Result<Box<dyn Bridge>, String> {
    Ok(Box::new(DropRotation))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ranges {
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Ranges {
    fn fit(&self, form: &ActionForm) -> Result<(), String> {
        let is_sound = self.low.len() == form.width
            && self.high.len() == form.width
            && self.low.iter().zip(&self.high).all(|(low, high)| low <= high);
        is_sound
            .then_some(())
            .ok_or_else(|| format!("`low` and `high` must each hold {} numbers, in that order", form.width))
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Denormalization {
    /// From -1 to 1.
    Range(Ranges),
    Spread {
        mean: Vec<f64>,
        std: Vec<f64>,
    },
}

impl Bridge for Denormalization {
    fn output(&self, input: &ActionForm) -> Result<ActionForm, String> {
        match self {
            _ if !input.is_normalized => return Err("the actions are not normalized".to_owned()),
            Self::Range(ranges) => ranges.fit(input)?,
            Self::Spread { mean, std } if mean.len() == input.width && std.len() == input.width => {}
            Self::Spread { .. } => {
                return Err(format!("`mean` and `std` must each hold {} numbers", input.width));
            }
        }
        Ok(ActionForm { is_normalized: false, ..input.clone() })
    }

    fn apply(&mut self, chunk: &Chunk) -> Result<Chunk, String> {
        let real = |(at, value): (usize, &f64)| match &*self {
            Self::Range(Ranges { low, high }) => low[at] + (value + 1.0) / 2.0 * (high[at] - low[at]),
            Self::Spread { mean, std } => mean[at] + value * std[at],
        };
        chunk.map(|row| row.iter().enumerate().map(real).collect())
    }
}

struct Clip(Ranges);

impl Bridge for Clip {
    fn output(&self, input: &ActionForm) -> Result<ActionForm, String> {
        self.0.fit(input).map(|()| input.clone())
    }

    fn apply(&mut self, chunk: &Chunk) -> Result<Chunk, String> {
        chunk.map(|row| {
            row.iter().enumerate().map(|(at, value)| value.clamp(self.0.low[at], self.0.high[at])).collect()
        })
    }
}

/// For an arm that cannot turn its hand as it likes.
struct DropRotation;

impl Bridge for DropRotation {
    fn output(&self, input: &ActionForm) -> Result<ActionForm, String> {
        if input.representation != "delta_eef_pose_gripper" || input.width != 7 {
            return Err("it takes delta_eef_pose_gripper, 7 wide".to_owned());
        }
        Ok(ActionForm { representation: "delta_eef_position_gripper".to_owned(), width: 4, ..input.clone() })
    }

    fn apply(&mut self, chunk: &Chunk) -> Result<Chunk, String> {
        chunk.map(|row| [&row[..3], &row[6..]].concat())
    }
}
