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

impl Perception {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ideal => "ideal",
            Self::Pixels => "pixels",
        }
    }
}

impl std::str::FromStr for Perception {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        [Self::Ideal, Self::Pixels].into_iter().find(|it| it.as_str() == word).ok_or("write pixels or ideal")
    }
}
