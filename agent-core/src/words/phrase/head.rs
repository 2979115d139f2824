//! The words of a phrase before any link: how many are meant, and what is said of them.

use phy_workspaces::scene::{Node, Scene};

use super::extreme::{Choice, Extreme, Scale};
use super::numeral::{index, number};
use super::{Reader, Slot, name};
use crate::words::token::{Token, has};

/// Words that say nothing of which thing it is.
const IDLE: &str = "the|that|this|these|those|which|is|are|of|a|an|any|either|there|labelled|labeled|called|marked|named|label|\
    says|saying|reads|coloured|colored|sitting|lying|resting|placed|located|stored|kept|stacked|currently|still|already|my|your|our|its|\
    same|only|whose|written|printed|gone|single|whole|entire|sized|shaped|you|see|random";
const ALL: &str = "all|every|each|everything|both|whatever|anything|contents|rest|others|stuff|what";
const OTHER: &str = "other|others|rest|another|more";
const ORDINALS: &str = "first|second|third|fourth|fifth|sixth";
const SHADES: &str = "light|dark|pale|bright|deep";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::words) enum Quantity {
    /// The one that fits.
    #[default]
    One,
    /// Any one.
    Any,
    All,
    /// All, and there are to be just so many.
    Exactly(usize),
    AtLeast(usize),
}

#[derive(Clone, Default)]
pub(super) struct Head {
    pub quantity: Quantity,
    /// What must be true of each.
    pub said: Vec<String>,
    pub extremes: Vec<Extreme>,
    /// From 0, as in "the second largest".
    pub rank: Option<usize>,
    pub has_noun: bool,
    /// It has `one`.
    pub is_singular: bool,
    pub is_other: bool,
    /// A shade is not seen, so it cannot choose between two things of a colour.
    pub has_shade: bool,
}

pub(in crate::words) fn is_adjective(word: &str) -> bool {
    name::is_quality(word) || Extreme::of(word).is_some()
}

pub(super) fn is_known(word: &str) -> bool {
    is_adjective(word)
        || number(word).is_some()
        || [IDLE, ALL, OTHER, ORDINALS, "ones|side"].iter().any(|it| index(word, it).is_some())
}

pub(super) fn has_noun(tokens: &[Token]) -> bool {
    tokens
        .iter()
        .any(|it| !is_known(&it.lower) || it.is_any("everything|whatever|anything|stuff|contents|what"))
}

/// The `of` in "the larger of the two cubes".
pub(super) fn partitive(head: &[Token]) -> Option<usize> {
    let at = head.iter().position(|it| it.is_any("of|among"))?;
    (!has_noun(&head[..at]) && head[..at].iter().any(|it| is_adjective(&it.lower))).then_some(at)
}

impl Head {
    /// With none, the words leave open how many.
    pub fn of(tokens: &[Token], apt: &[&Node], scene: &Scene) -> Option<Self> {
        let mut head = Self { has_noun: has_noun(tokens), ..Self::default() };
        let (mut quantity, mut is_definite) = (None, false);
        let phrase = Vec::from_iter(tokens.iter().map(|it| it.lower.clone()));
        for (at, token) in tokens.iter().enumerate() {
            let (word, next) = (token.lower.as_str(), tokens.get(at + 1));
            let is_one = word == "one" && (at > 0 && !tokens[at - 1].is_any("any|either") || next.is_none());
            // After a noun, a number or an `a` is part of a name, as in "shelf a".
            let is_after_noun = head.said.iter().any(|it| !is_adjective(it));
            let count = number(word).filter(|_| !is_one && !is_after_noun);
            is_definite |= token.is_any("the|these|those|all|both");
            quantity = match count {
                Some(count) if is_definite && quantity.is_none_or(|it| it == Quantity::All) => {
                    Some(Quantity::Exactly(count))
                }
                Some(_) if is_definite || quantity.is_some() && !tokens[0].is_any("a|any|either|another") => {
                    quantity
                }
                Some(1) => Some(Quantity::Any),
                Some(count) => Some(Quantity::AtLeast(count)),
                None if word == "both" => Some(Quantity::Exactly(2)),
                None if token.is_any(ALL) => quantity.or(Some(Quantity::All)),
                None if token.is_any("a|an|any|either|another|something|whichever") && at == 0 => {
                    Some(Quantity::Any)
                }
                None => quantity,
            };
            // A thing that is called `left` is the left one, wherever it stands.
            let is_name = || apt.iter().any(|node| name::spells(node, word, &phrase));
            match Extreme::of(word) {
                _ if token.is_any("some|few|several|most|many") => return None,
                _ if is_one && !has_noun(&tokens[at.saturating_sub(1)..at]) => head.is_singular = true,
                _ if token.is_any(OTHER) => head.is_other = true,
                _ if token.is_any(SHADES)
                    && next.is_some_and(|it| name::hue(&it.lower).is_some())
                    && !is_name() =>
                {
                    head.has_shade = true
                }
                _ if token.is_any(ORDINALS) && !is_name() => head.rank = index(word, ORDINALS),
                // "The cubes left in the bowl" have not been taken out.
                Some(_) if token.text.eq_ignore_ascii_case("left") && is_after_noun && !is_name() => {}
                Some(extreme) if !is_name() => head.extremes.push(extreme),
                _ if word == "a" && is_after_noun && next.is_none() => head.said.push(word.to_owned()),
                _ if word == "lying" && next.is_some() && !is_after_noun => {
                    head.said.push("fallen".to_owned())
                }
                _ if word == "standing" && next.is_none() && is_after_noun => {}
                _ if count.is_some()
                    || token.is_any(IDLE)
                    || token.is_any("all|every|each|both|ones|whichever") => {}
                _ => head.said.push(word.to_owned()),
            }
        }
        let is_plural = has(tokens, "ones") || head.said.iter().any(|word| name::is_plural(word, scene));
        head.quantity = quantity.unwrap_or(if is_plural { Quantity::All } else { Quantity::One });
        Some(head)
    }

    /// Its words are true of a thing whatever else there is.
    pub fn is_plain(&self) -> bool {
        self.extremes.is_empty() && !self.is_other
    }

    pub fn is_plural(&self) -> bool {
        !matches!(self.quantity, Quantity::One | Quantity::Any)
    }
}

impl<'a> Reader<'a> {
    /// Returns whether the words are clear. In "the leftmost small cube", the size is sorted out first.
    pub(super) fn keep_extremes(&self, nodes: &mut Vec<&'a Node>, head: &Head, slot: Slot) -> bool {
        let mut extremes = head.extremes.clone();
        extremes.sort_by_key(|it| (it.is_superlative, !matches!(it.scale, Scale::Size | Scale::Height)));
        for (index, extreme) in extremes.iter().enumerate() {
            let choice = match (head.rank, head.quantity) {
                _ if index + 1 < extremes.len() => Choice::Group,
                (Some(rank), _) => Choice::Rank(rank),
                (_, Quantity::One) => Choice::One,
                (_, Quantity::Exactly(count)) => Choice::First(count),
                (_, Quantity::AtLeast(count)) if extreme.is_superlative => Choice::First(count),
                _ => Choice::Group,
            };
            let chosen = extreme.chosen(nodes, self.viewer(), choice);
            // "Put it in the nearest tray" may mean the nearest to it.
            let from_thing = self
                .referents
                .last()
                .filter(|_| slot == Slot::Place && extreme.scale == Scale::Distance(None));
            let other = from_thing.map(|it| Extreme { scale: Scale::Distance(Some(it.center)), ..*extreme });
            match chosen {
                Some(chosen)
                    if other.is_none_or(|it| {
                        it.chosen(nodes, self.viewer(), choice).as_ref() == Some(&chosen)
                    }) =>
                {
                    nodes.retain(|node| chosen.contains(node));
                }
                _ => return false,
            }
        }
        !(head.has_shade && nodes.len() > 1 || head.rank.is_some() && extremes.is_empty())
    }
}
