//! Plain English and Chinese, read with no model: as goals for the planner, or as a question about the scene.
//!
//! Every word must be accounted for. Half an instruction is never followed, and nothing is chosen by a guess.

mod chinese;
mod command;
pub(crate) mod exact;
mod lexicon;
mod nouns;
mod phrase;
mod question;
mod sentence;
mod stated;
#[cfg(test)]
mod tests;
mod token;
mod wish;

use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::excerpt;

pub use self::stated::goals_of;

/// Of one instruction. The ways to read it grow with its length.
const MAX_WORDS: usize = 200;
const MAX_NAMES: usize = 30;

/// What words are about.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub scene: &'a Scene,
    pub profiles: &'a [Profile],
    /// There is no place left to look.
    pub is_searched: bool,
}

#[derive(Debug, PartialEq)]
pub enum Meaning {
    Goals(Vec<Goal>),
    Answer(String),
}

/// Why words have no meaning yet. Of several ways to read them, the last of these says most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Puzzle {
    /// These words do not make a sentence that is known.
    Unclear(String),
    /// Nothing that has been seen fits these words. A search may help.
    Unseen(String),
    /// What to ask back, or why it cannot be.
    Open(String),
}

impl Puzzle {
    pub fn explain(&self, scene: &Scene) -> String {
        let ids = scene.nodes.iter().filter(|node| !node.missing).map(|node| node.id.as_str());
        let names =
            Vec::from_iter(ids.chain(scene.robots.keys().map(String::as_str)).take(MAX_NAMES)).join(", ");
        match self {
            Self::Unclear(words) => format!(
                "with no model, \"{}\" is not understood; try put, stack, swap, sort, fetch, open, close, pour, \
                 stand up, inspect or a question, with: {names}",
                excerpt(words)
            ),
            Self::Unseen(words) => {
                format!("nothing was found that fits \"{}\"; there are: {names}", excerpt(words))
            }
            Self::Open(why) => why.clone(),
        }
    }
}

pub fn read(instruction: &str, setting: Setting<'_>) -> Result<Meaning, Puzzle> {
    let unclear = || Puzzle::Unclear(instruction.to_owned());
    let english = chinese::in_english(instruction, setting).ok_or_else(unclear)?;
    let tokens = token::tokens(&english, |word| phrase::is_in(setting.scene, word));
    let tokens = tokens.map(|it| sentence::unaddressed(&it, setting));
    let tokens = tokens.filter(|it| !it.is_empty()).ok_or_else(unclear)?;
    // "The cube on the plate?" is no command.
    let is_in_doubt = english.trim_end().ends_with('?')
        && !tokens.iter().any(|it| it.verb().is_some() || it.role == lexicon::Role::Should);
    let meaning = match question::is_one(&tokens) {
        true => question::answer(&tokens, setting).map(Meaning::Answer),
        false if is_in_doubt => Err(unclear()),
        false => sentence::clauses(&tokens, setting)
            .and_then(|it| command::goals(&it, setting))
            .map(Meaning::Goals),
    };
    // A translation's words would tell its writer little.
    meaning.map_err(|puzzle| match puzzle {
        Puzzle::Unclear(_) if english != instruction => unclear(),
        other => other,
    })
}
