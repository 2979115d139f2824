//! A policy's actions, and what a target accepts of them.

use serde::{Deserialize, Serialize};

/// The action that a session runs while it feeds a robot chunks. Nothing else may ask for it.
pub const STREAM: &str = "stream_chunks";

/// One row of numbers for each control step. It has at least one, and all are equally wide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec<f64>>")]
pub struct Chunk(Vec<Vec<f64>>);

impl TryFrom<Vec<Vec<f64>>> for Chunk {
    type Error = String;

    fn try_from(rows: Vec<Vec<f64>>) -> Result<Self, String> {
        match rows.first().map(Vec::len) {
            None | Some(0) => Err("the chunk is empty".to_owned()),
            Some(width) if rows.iter().any(|row| row.len() != width) => {
                Err("the chunk's rows differ in width".to_owned())
            }
            Some(_) => Ok(Self(rows)),
        }
    }
}

impl Chunk {
    pub fn rows(&self) -> &[Vec<f64>] {
        &self.0
    }

    pub fn width(&self) -> usize {
        self.0[0].len()
    }

    /// Makes a new row of each.
    pub fn map(&self, change: impl FnMut(&Vec<f64>) -> Vec<f64>) -> Result<Self, String> {
        Self::try_from(self.0.iter().map(change).collect::<Vec<_>>())
    }
}

/// What a row means, and the limits that the gate holds every chunk to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ActionSpace {
    pub representation: String,
    pub frame: String,
    pub components: Vec<Component>,
    pub control_hz: f64,
    /// The least and the greatest rate, if a stream may choose another.
    pub rates_hz: Option<[f64; 2]>,
    pub max_rows: usize,
    /// The length of one row's `dx`, `dy` and `dz`.
    pub max_translation_m: Option<f64>,
    /// The length of one row's `droll`, `dpitch` and `dyaw`.
    pub max_rotation_rad: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Component {
    pub name: String,
    pub min: f64,
    pub max: f64,
    /// A joint that rests outside its range may stay there or come back. Only its driver knows, and so checks.
    #[serde(skip)]
    pub is_position: bool,
}

impl ActionSpace {
    /// Each joint, and then the gripper from 0, closed, to 1.
    pub const JOINT_POSITION: &str = "joint_position";
    pub const TRANSLATION: [&str; 3] = ["dx", "dy", "dz"];
    pub const ROTATION: [&str; 3] = ["droll", "dpitch", "dyaw"];

    /// In the frame `base`, with at most 50 rows to a chunk.
    pub fn new(representation: &str, control_hz: f64) -> Self {
        let (representation, frame) = (representation.to_owned(), "base".to_owned());
        Self {
            representation,
            frame,
            components: Vec::new(),
            control_hz,
            rates_hz: None,
            max_rows: 50,
            max_translation_m: None,
            max_rotation_rad: None,
        }
    }

    /// Adds the next number of a row.
    #[must_use]
    pub fn with(mut self, name: &str, min: f64, max: f64) -> Self {
        self.components.push(Component { name: name.to_owned(), min, max, is_position: false });
        self
    }

    /// Adds a joint's position.
    #[must_use]
    pub fn with_position(mut self, name: &str, [min, max]: [f64; 2]) -> Self {
        self.components.push(Component { name: name.to_owned(), min, max, is_position: true });
        self
    }

    pub fn runs_at(&self, control_hz: f64) -> bool {
        let [least, most] = self.rates_hz.unwrap_or([self.control_hz; 2]);
        (least..=most).contains(&control_hz)
    }

    /// As a message gives them.
    pub fn rates(&self) -> String {
        self.rates_hz.map_or(self.control_hz.to_string(), |[least, most]| format!("{least} to {most}"))
    }
}
