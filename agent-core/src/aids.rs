//! What a campaign can take away from an agent, to measure what it is worth. The gate and the verifier always stay.

use phy_workspaces::Problem;
use phy_workspaces::journal::Journal;
use phy_workspaces::text::suggestion;
use serde::{Deserialize, Serialize};

const SETTING: &str = "without";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aid {
    /// A model's way to hand goals to the planner.
    Achieve,
    Critic,
    Experience,
}

impl Aid {
    pub const ALL: [Self; 3] = [Self::Achieve, Self::Critic, Self::Experience];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Achieve => "achieve",
            Self::Critic => "critic",
            Self::Experience => "experience",
        }
    }

    /// Kept in the journal, so that it holds for every agent that works in this workspace.
    pub fn withhold(journal: &Journal, aids: &[Self]) -> Result<(), Problem> {
        if aids.is_empty() { Ok(()) } else { journal.set_setting(SETTING, &aids) }
    }

    pub(crate) fn is_withheld(self, journal: &Journal) -> bool {
        journal.setting::<Vec<Self>>(SETTING).ok().flatten().is_some_and(|aids| aids.contains(&self))
    }
}

impl std::str::FromStr for Aid {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|aid| word.trim().eq_ignore_ascii_case(aid.as_str()));
        found.ok_or_else(|| suggestion(word, Self::ALL.map(Self::as_str)))
    }
}
