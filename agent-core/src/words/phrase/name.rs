//! Whether one word is true of a thing: its ref, class or label, its colour, or its state.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use phy_workspaces::hue::Hue;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::selection::Traits;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::state::{self, State};

use super::numeral::number;
use super::{Reader, Slot, bears};
use crate::words::nouns::{self, FORMS, KINDS, PACKS, SYNONYMS};

const ANYTHING: &str = "thing|object|item|stuff|everything|something|anything|whatever|what|contents|piece";
const QUALITIES: &str = "fallen|upright|standing|open|opened|closed|shut|empty|full|top|topmost|upper|bottom|lower|round|square|\
    defective|damaged|faulty|broken|in-hand";
const FALLEN_RAD: f64 = 0.5;

/// A word means only what it fits best: with a mug and a cup there, "the mug" is no cup.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Literal,
    Synonym,
    Loose,
}

fn parts(name: &str) -> Vec<String> {
    name.to_lowercase().split(['_', '-', ' ', '.']).map(str::to_owned).collect()
}

fn is_plural_of(plural: &str, word: &str) -> bool {
    if !plural.ends_with('s') {
        return false;
    }
    let changed = |end: &str, ends: &[&str]| {
        plural.strip_suffix(end).and_then(|stem| word.strip_prefix(stem)).is_some_and(|it| ends.contains(&it))
    };
    word.len() > 1
        && (changed("s", &[""])
            || changed("es", &[""])
            || changed("ies", &["y"])
            || changed("ves", &["f", "fe"]))
}

fn plural(word: &str) -> String {
    match (word.strip_suffix('f'), word.strip_suffix('y')) {
        (Some(stem), _) => format!("{stem}ves"),
        (_, Some(stem)) => format!("{stem}ies"),
        _ if word.ends_with(['x', 's']) || word.ends_with("ch") || word.ends_with("sh") => {
            format!("{word}es")
        }
        _ => format!("{word}s"),
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one == other || is_plural_of(one, other) || is_plural_of(other, one)
}

fn is_among(word: &str, words: &str) -> bool {
    words.split('|').any(|known| word == known || is_plural_of(word, known))
}

/// Which of the synonyms it is among.
fn group(word: &str) -> Option<usize> {
    static GROUPS: LazyLock<BTreeMap<String, usize>> = LazyLock::new(|| {
        let words =
            SYNONYMS.iter().zip(0..).flat_map(|(words, group)| words.split('|').map(move |it| (it, group)));
        words.flat_map(|(word, group)| [word.to_owned(), plural(word)].map(|it| (it, group))).collect()
    });
    GROUPS.get(word).copied()
}

fn likeness(word: &str, part: &str) -> Option<Fit> {
    // "The dishes" are more than plates.
    let is_synonym = || word != "dishes" && group(word).is_some_and(|it| Some(it) == group(part));
    if is_same(word, part) || number(word).is_some_and(|it| part.parse() == Ok(it)) {
        Some(Fit::Literal)
    } else {
        is_synonym().then_some(Fit::Synonym)
    }
}

pub(super) fn hue(word: &str) -> Option<Hue> {
    Hue::named(word).or_else(|| Hue::named(word.strip_suffix('s')?))
}

pub(in crate::words) fn is_quality(word: &str) -> bool {
    hue(word).is_some() || QUALITIES.split('|').any(|it| it == word)
}

/// It is a noun, whether or not such a thing is there.
pub(super) fn is_known(word: &str) -> bool {
    nouns::english().any(|noun| is_same(word, noun)) || group(word).is_some()
}

/// What a thing with a label is, if that says more than that it is a thing.
fn bare_class(node: &Node) -> Vec<String> {
    node.bare_class.iter().filter(|class| *class != state::UNREAD).flat_map(|class| parts(class)).collect()
}

pub(in crate::words) fn is_in(scene: &Scene, word: &str) -> bool {
    scene
        .nodes
        .iter()
        .flat_map(|node| [parts(&node.id), parts(&node.class), bare_class(node)])
        .flatten()
        .any(|part| is_same(word, &part))
}

pub(super) fn is_ref(node: &Node, words: &[&str]) -> bool {
    node.id.to_lowercase() == words.join(" ") || parts(&node.id) == words
}

/// A label such as "green peas" is no plural.
pub(super) fn is_plural(word: &str, scene: &Scene) -> bool {
    let mut names = scene.nodes.iter().flat_map(|node| [parts(&node.class), parts(&node.id)]).flatten();
    word.ends_with('s') && !word.ends_with("ss") && !names.any(|part| part == word)
}

fn is_all_said(name: &[String], phrase: &[String]) -> bool {
    name.iter().all(|part| phrase.iter().any(|word| likeness(word, part).is_some()))
}

/// The word is part of a ref or label that the phrase has in full.
pub(super) fn spells(node: &Node, word: &str, phrase: &[String]) -> bool {
    [parts(&node.id), parts(&node.class)]
        .iter()
        .any(|name| is_all_said(name, phrase) && name.iter().any(|it| it == word))
}

fn by_name(node: &Node, word: &str, phrase: &[String]) -> Option<Fit> {
    let (id, class) = (parts(&node.id), parts(&node.class));
    let best = |name: &[String]| name.iter().filter_map(|part| likeness(word, part)).min();
    let kind = class.last().map_or("", String::as_str);
    let is_kind_said = phrase.iter().any(|word| likeness(word, kind).is_some());
    // `tin_2` is a tin.
    let is_numbered =
        matches!(&id[..], [_, mark] if mark.len() == 1 || mark.ends_with(|it: char| it.is_ascii_digit()));
    let is_packed =
        is_kind_said && !is_among(kind, PACKS) && node.vessel.is_none() && !node.fixed && !node.is_hollow();
    let is_of_kind = |(name, kinds, shape): &(&str, &str, Option<ShapeKind>)| {
        is_among(word, name)
            && (is_among(kind, kinds) || shape.is_some() && node.shape == *shape && kind == state::UNREAD)
    };
    let is_last = phrase.last().is_some_and(|last| last == word);
    [
        (word == node.id.to_lowercase() || is_among(word, PACKS) && is_packed).then_some(Fit::Literal),
        best(&id).filter(|_| is_all_said(&id, phrase)),
        best(&class).filter(|_| is_all_said(&class, phrase)),
        likeness(word, kind),
        bare_class(node).last().and_then(|kind| likeness(word, kind)),
        best(&id[..1]).filter(|_| is_numbered && hue(word).is_none()),
        best(&id).filter(|_| !is_last && is_kind_said && !is_quality(word)).map(|_| Fit::Loose),
        // A glue stick is glue.
        best(&class)
            .filter(|_| {
                is_last
                    && class.len() == 2
                    && (is_among(kind, PACKS) || is_among(kind, FORMS))
                    && !is_quality(word)
            })
            .map(|_| Fit::Loose),
        KINDS.iter().any(is_of_kind).then_some(Fit::Loose),
    ]
    .into_iter()
    .flatten()
    .min()
}

impl<'a> Reader<'a> {
    fn is_so(&self, node: &Node, word: &str, phrase: &[String], slot: Slot) -> bool {
        let scene = self.setting.scene;
        let is_door = |state: State| state.holds(scene, &state::door_id(&node.id));
        let liquid = node.vessel.as_ref().filter(|it| it.volume_ml > 0.0);
        let is_laden = || scene.nodes.iter().any(|it| !it.fixed && !it.missing && self.rests_on(it, node));
        let is_raised = || self.support(node).is_some_and(|under| !under.fixed && !under.is_hollow());
        match word {
            "fallen" => node.tilt() > FALLEN_RAD,
            "upright" | "standing" => !node.fixed && node.is_upright(),
            "water" => liquid.is_some_and(|it| it.label.as_ref().is_some_and(|label| label.is_empty())),
            "door" | "doors" => state::door_of(scene, &node.id).is_some(),
            "open" | "opened" => is_door(State::Open),
            "closed" | "shut" => is_door(State::Closed),
            "empty" => (bears(node) || node.vessel.is_some()) && liquid.is_none() && !is_laden(),
            "full" => liquid.is_some(),
            "top" | "topmost" | "upper" => is_raised() && !is_laden(),
            "bottom" | "lower" => !node.fixed && !is_raised() && is_laden(),
            "round" => node.shape.is_some_and(ShapeKind::is_round),
            "square" => node.shape == Some(ShapeKind::Box),
            "defective" | "damaged" | "faulty" | "broken" => State::Defective.holds(scene, &node.id),
            "in-hand" => !scene.holders(&node.id).is_empty(),
            "container" | "containers" => {
                node.vessel.is_some() || !node.blocks_floor() && node.surface.is_some_and(|it| it.contains)
            }
            _ if is_among(word, ANYTHING) => !node.fixed || slot == Slot::Place && !node.blocks_floor(),
            _ => {
                // Green tea in a black tin is no black tea.
                let class = parts(&node.class);
                let is_misnamed = class.len() > 1
                    && hue(&class[0]).is_some()
                    && !is_all_said(&class, phrase)
                    && is_all_said(&class[1..], phrase);
                hue(word).is_some_and(|hue| node.hue == Some(hue)) && !is_misnamed
            }
        }
    }

    /// Returns whether each word is known, since a count of none would be a wrong answer if one was not.
    pub(super) fn keep_named(
        &self,
        nodes: &mut Vec<&'a Node>,
        said: &[String],
        is_singular: bool,
        slot: Slot,
    ) -> bool {
        let all = self.all(&|_| true);
        // With no noun after it, an orange is a fruit.
        let is_fruit =
            matches!(said, [only] if is_among(only, "orange")) && !is_singular && self.topic.is_empty();
        let fit = |node: &Node, word: &str| {
            if !is_fruit && self.is_so(node, word, said, slot) {
                Some(Fit::Literal)
            } else {
                by_name(node, word, said)
            }
        };
        let is_wall = |node: &Node| node.blocks_floor() && node.surface.is_none();
        for word in said {
            let best = |with_walls: bool| {
                all.iter().filter(|it| with_walls || !is_wall(it)).filter_map(|it| fit(it, word)).min()
            };
            let (best, has_walls) = best(false).map_or((best(true), true), |it| (Some(it), false));
            if best.is_none() && !is_quality(word) && (!is_known(word) || is_among(word, PACKS)) {
                return false;
            }
            nodes.retain(|node| {
                (has_walls || !is_wall(node)) && fit(node, word).is_some_and(|it| Some(it) <= best)
            });
        }
        let is_labelled_so =
            |node: &&Node| Some(parts(&node.class)).is_some_and(|it| it.len() > 1 && is_all_said(&it, said));
        if nodes.iter().any(is_labelled_so) {
            nodes.retain(is_labelled_so);
        }
        true
    }
}

/// The selection that has just these things, and would have others that the words fit.
pub(super) fn traits(
    scene: &Scene,
    nodes: &[&Node],
    said: &[String],
    place: Option<&Node>,
) -> Option<Traits> {
    let first = nodes.first()?;
    let color = said.iter().find_map(|word| hue(word));
    let nouns = Vec::from_iter(said.iter().filter(|word| hue(word).is_none() && !is_among(word, ANYTHING)));
    let base = Traits { color, place: place.map(|place| place.id.clone()), ..Traits::default() };
    let traits = match nouns[..] {
        [] => base,
        [noun]
            if first.class == state::UNREAD
                && KINDS.iter().any(|it| it.2.is_some() && is_among(noun, it.0)) =>
        {
            Traits { shape: first.shape, ..base }
        }
        [noun] => {
            let class =
                first.bare_class.iter().chain([&first.class]).find(|it| likeness(noun, it).is_some())?;
            Traits { class: Some(class.clone()), ..base }
        }
        _ => return None,
    };
    let is_meant = |node: &&Node| {
        !node.missing && traits.fit(node) && place.is_none_or(|place| scene.rests_on(&node.id, &place.id))
    };
    scene.nodes.iter().filter(is_meant).eq(nodes.iter().copied()).then_some(traits)
}
