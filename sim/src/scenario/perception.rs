//! How a scenario's robots come to know of things.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Perception {
    /// The truth, with noise.
    #[default]
    Ideal,
    /// From rendered pictures.
    Pixels,
}
