//! From a noun phrase, such as `the small red cube in the left tray`, to the things that it means.

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::hue::Hue;
use phy_workspaces::scene::Node;
use phy_workspaces::selection::Traits;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::state::{self, State};

use super::token::{Link, Role, Token, spoken};
use super::{Puzzle, Setting};

/// Words that say nothing of which thing it is.
const IDLE: &str = "the|that|this|these|those|which|is|are|of|a|an|any|some|there|labelled|labeled|called|marked|named|label|\
    says|coloured|colored|sitting|standing|currently|my|your|else";
const ALL: &str = "all|every|each|everything|both|whatever|anything|contents";
const ANYTHING: &str = "thing|object|item|one|stuff|everything|something|anything|whatever|contents";
const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
/// Names for one kind of thing, and the shape that makes an item one.
const NOUNS: [(&str, Option<ShapeKind>); 10] = [
    ("cube|block|box|brick", Some(ShapeKind::Box)),
    ("ball|sphere", Some(ShapeKind::Sphere)),
    ("cylinder", Some(ShapeKind::Cylinder)),
    ("puck|disc|disk", None),
    ("cup|mug|glass", None),
    ("can|tin", None),
    ("plate|dish", None),
    ("table|desk|bench|counter|tabletop", None),
    ("cabinet|cupboard", None),
    ("shelf|shelve", None),
];
/// What a labelled item may be called.
const PACKS: &str = "can|tin|jar|box|pack|packet|bottle";
/// Places and sizes that differ by less are the same.
const SAME_M: f64 = 0.02;
const SAME_SHARE: f64 = 0.08;
const FALLEN_RAD: f64 = 0.5;
const NEAR_M: f64 = 0.2;
const MAX_LINKS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    /// The one that fits.
    One,
    /// Any one.
    Any,
    All,
    /// All, and there are to be just so many.
    Exactly(usize),
    AtLeast(usize),
}

/// All that fits a phrase.
pub(super) struct Things<'a> {
    pub nodes: Vec<&'a Node>,
    pub quantity: Quantity,
    /// What picks out just these, if a selection can say it.
    pub traits: Option<Traits>,
    pub words: String,
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    pub setting: Setting<'a>,
    /// Where earlier stages leave things.
    pub moved: Vec<(String, String)>,
    /// What has been spoken of, the latest last.
    pub mentioned: Vec<&'a Node>,
}

fn parts(name: &str) -> Vec<String> {
    name.to_lowercase().split(['_', '-', ' ', '.']).map(str::to_owned).collect()
}

/// The word, and what it may be the plural of.
fn stems(word: &str) -> impl Iterator<Item = &str> {
    [Some(word), word.strip_suffix('s'), word.strip_suffix("es")]
        .into_iter()
        .flatten()
        .filter(|stem| !stem.is_empty())
}

fn is_among(word: &str, words: &str) -> bool {
    stems(word).any(|stem| words.split('|').any(|known| known == stem))
}

fn number(word: &str) -> Option<usize> {
    NUMBERS.iter().position(|name| *name == word).map(|index| index + 1).or(word.parse().ok())
}

pub(super) fn has_noun(tokens: &[Token]) -> bool {
    tokens
        .iter()
        .any(|it| Hue::named(&it.lower).is_none() && !it.is_any(IDLE) && Extreme::of(&it.lower).is_none())
}

/// A word that compares things.
#[derive(Clone, Copy)]
enum Extreme {
    Size(f64),
    Height(f64),
    /// Along this direction of the viewer's.
    Place([f64; 2]),
}

impl Extreme {
    fn of(word: &str) -> Option<Self> {
        Some(match word {
            "big" | "bigger" | "biggest" | "large" | "larger" | "largest" => Self::Size(1.0),
            "small" | "smaller" | "smallest" | "little" | "tiny" => Self::Size(-1.0),
            "tall" | "taller" | "tallest" => Self::Height(1.0),
            "short" | "shorter" | "shortest" => Self::Height(-1.0),
            "left" => Self::Place([0.0, 1.0]),
            "right" => Self::Place([0.0, -1.0]),
            "front" => Self::Place([-1.0, 0.0]),
            "rear" | "back" => Self::Place([1.0, 0.0]),
            _ => return None,
        })
    }

    /// Keeps the most extreme, or for a plural, the half that is.
    fn keep(self, nodes: &mut Vec<&Node>, viewer: Pose, is_plural: bool) {
        let score = |node: &Node| {
            let (Point { x, y, z }, at) = (node.own_size(), viewer.to_local(node.center));
            match self {
                Self::Size(sign) => sign * (x * y * z).cbrt().ln() / SAME_SHARE,
                Self::Height(sign) => sign * z.ln() / SAME_SHARE,
                Self::Place([ahead, left]) => (ahead * at.x + left * at.y) / SAME_M,
            }
        };
        let (least, most) =
            nodes.iter().map(|it| score(it)).fold((f64::MAX, f64::MIN), |(a, b), it| (a.min(it), b.max(it)));
        let bar = if is_plural { least.midpoint(most).min(most - 1.0) } else { most - 1.0 };
        nodes.retain(|node| score(node) > bar);
    }
}

impl<'a> Reader<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        Self { setting, moved: Vec::new(), mentioned: Vec::new() }
    }

    pub fn viewer(&self) -> Pose {
        let Setting { scene, profiles, .. } = self.setting;
        profiles
            .first()
            .and_then(|first| scene.robots.get(&first.id))
            .map(|robot| robot.pose)
            .unwrap_or_default()
    }

    pub fn support(&self, node: &Node) -> Option<&str> {
        let moved = self.moved.iter().rfind(|(id, _)| *id == node.id).map(|(_, to)| to.as_str());
        moved.or_else(|| self.setting.scene.support(&node.id).map(|under| under.id.as_str()))
    }

    pub fn rests_on(&self, node: &Node, place: &Node) -> bool {
        match self.moved.iter().any(|(id, _)| *id == node.id) {
            true => self.support(node) == Some(&place.id),
            false if node.fixed => node.id != place.id && place.blocks_floor() && place.covers(node.center),
            false => self.setting.scene.rests_on(&node.id, &place.id),
        }
    }

    /// Whether one word of a phrase is true of a thing.
    fn fits(&self, node: &Node, word: &str, phrase: &[&str]) -> bool {
        let (id, class) = (parts(&node.id), parts(&node.class));
        let is_said = |part: &String| phrase.iter().any(|word| stems(word).any(|stem| stem == part));
        let spells = |name: &[String]| {
            name.iter().all(is_said) && stems(word).any(|stem| name.iter().any(|it| it == stem))
        };
        let head = class.last().map_or("", String::as_str);
        let is_kind = |(names, shape): &(&str, Option<ShapeKind>)| {
            is_among(word, names)
                && (is_among(head, names) || head == state::UNREAD && shape.is_some() && node.shape == *shape)
        };
        let is_water = |vessel: &phy_workspaces::scene::Vessel| {
            vessel.volume_ml > 0.0 && vessel.label.as_ref().is_some_and(|label| label.is_empty())
        };
        word == node.id.to_lowercase()
            || spells(&id)
            || spells(&class)
            || stems(word).any(|stem| stem == head)
            || NOUNS.iter().any(is_kind)
            || Hue::named(word).is_some_and(|hue| node.hue == Some(hue))
            || is_among(word, ANYTHING) && !node.fixed
            || is_among(word, PACKS)
                && node.vessel.is_none()
                && class.iter().all(is_said)
                && !NOUNS.iter().any(|it| is_among(head, it.0))
            || match word {
                "fallen" | "lying" => node.tilt() > FALLEN_RAD,
                "upright" => !node.fixed && node.tilt() < FALLEN_RAD,
                "water" => node.vessel.as_ref().is_some_and(is_water),
                "door" | "doors" => state::door_of(self.setting.scene, &node.id).is_some(),
                "open" => State::Open.holds(self.setting.scene, &state::door_id(&node.id)),
                "other" => self
                    .mentioned
                    .iter()
                    .all(|known| known.id != node.id && self.support(known) != Some(&node.id)),
                _ => false,
            }
    }

    /// `is_apt` says what could be meant at all in its place in the sentence.
    pub fn things(&self, tokens: &[Token], is_apt: &dyn Fn(&Node) -> bool) -> Result<Things<'a>, Puzzle> {
        let (scene, words) = (self.setting.scene, spoken(tokens));
        let split = tokens.iter().position(|token| token.role != Role::Word).unwrap_or(tokens.len());
        let (head, tail) = tokens.split_at(split);
        let is_bare_link = tail.first().is_some_and(|first| first.link().is_none() || tail.len() == 1);
        if head.is_empty() || is_bare_link || tail.iter().filter_map(Token::link).count() > MAX_LINKS {
            return Err(Puzzle::Unclear(words));
        }
        let mut nodes: Vec<&Node> =
            scene.nodes.iter().filter(|it| !it.missing && !state::is_door(it) && is_apt(it)).collect();
        let bare: Vec<&str> = head.iter().map(|it| it.lower.as_str()).filter(|word| *word != "the").collect();
        let is_named = |node: &&Node| node.id.to_lowercase() == bare.join(" ") || parts(&node.id) == bare;
        let (mut quantity, mut said, mut extremes) = (Quantity::One, Vec::new(), Vec::new());
        if let Some(named) = nodes.iter().copied().find(is_named) {
            nodes = vec![named];
        } else if matches!(bare[..], ["it" | "that" | "this" | "there"]) {
            nodes = Vec::from_iter(self.mentioned.iter().rev().copied().find(|node| is_apt(node)));
            if nodes.is_empty() {
                return Err(Puzzle::Open(format!("what do you mean by \"{words}\"?")));
            }
        } else {
            (quantity, said) = self.quantify(head);
            if said.is_empty() && quantity == Quantity::One {
                return Err(Puzzle::Unclear(words));
            }
            let phrase = said.clone();
            // A thing that is called `left` is the left one, wherever it stands.
            said.retain(|word| match Extreme::of(word) {
                Some(extreme) if !nodes.iter().any(|node| self.fits(node, word, &phrase)) => {
                    extremes.push(extreme);
                    false
                }
                _ => true,
            });
            // A count of none would be a wrong answer if a word was merely not understood.
            let is_strange = |word: &&str| {
                Hue::named(word).is_none() && !scene.nodes.iter().any(|node| self.fits(node, word, &phrase))
            };
            if said.iter().any(is_strange) {
                return Err(Puzzle::Unseen(words));
            }
            nodes.retain(|node| said.iter().all(|word| self.fits(node, word, &phrase)));
            self.narrow_to_kind_at_hand(&mut nodes, &said);
        }
        let place = match tail.split_first() {
            Some((link, rest)) => self.keep_by_place(&mut nodes, &mut extremes, link, rest)?,
            None => None,
        };
        let is_plural = !matches!(quantity, Quantity::One | Quantity::Any);
        extremes.iter().for_each(|extreme| extreme.keep(&mut nodes, self.viewer(), is_plural));
        let is_plain = extremes.is_empty() && tail.is_empty() == place.is_none();
        let traits = self.traits(&nodes, &said, place).filter(|_| is_plain);
        Ok(Things { nodes, quantity, traits, words })
    }

    /// How many are meant, and the words that say which.
    fn quantify<'t>(&self, head: &'t [Token]) -> (Quantity, Vec<&'t str>) {
        let (mut quantity, mut said, mut is_definite) = (None, Vec::new(), false);
        for (index, token) in head.iter().enumerate() {
            let count = number(&token.lower).filter(|_| said.is_empty() && index + 1 < head.len());
            is_definite |= token.is_any("the|these|those|all|both");
            quantity = match count {
                Some(count) if is_definite => Some(Quantity::Exactly(count)),
                Some(1) => Some(Quantity::Any),
                Some(count) => Some(Quantity::AtLeast(count)),
                None if token.is_any("both") => Some(Quantity::Exactly(2)),
                None if token.is_any(ALL) => quantity.or(Some(Quantity::All)),
                None if token.is_any("a|an|any|something") && index == 0 => Some(Quantity::Any),
                None => quantity,
            };
            // The `a` of "shelf a" is part of a name.
            let is_idle = token.is_any(IDLE) && (said.is_empty() || !token.is_any("a"));
            said.extend(
                (count.is_none() && !is_idle && !token.is_any("all|every|each|both"))
                    .then_some(token.lower.as_str()),
            );
        }
        let is_plural = |word: &&str| {
            let mut classes = self.setting.scene.nodes.iter().flat_map(|node| parts(&node.class));
            word.ends_with('s') && !word.ends_with("ss") && !classes.any(|part| part == *word)
        };
        (quantity.unwrap_or(if said.iter().any(is_plural) { Quantity::All } else { Quantity::One }), said)
    }

    /// After "the red cube", "the blue one" is a cube.
    fn narrow_to_kind_at_hand(&self, nodes: &mut Vec<&Node>, said: &[&str]) {
        let is_alike = |node: &&Node| self.mentioned.last().is_some_and(|last| last.class == node.class);
        if said.last().is_some_and(|word| is_among(word, "one")) && nodes.iter().any(is_alike) {
            nodes.retain(is_alike);
        }
    }

    /// Returns the place, if the things are simply those on or in one.
    fn keep_by_place(
        &self,
        nodes: &mut Vec<&Node>,
        extremes: &mut Vec<Extreme>,
        link: &Token,
        rest: &[Token],
    ) -> Result<Option<&'a Node>, Puzzle> {
        match link.link() {
            Some(Link::On | Link::In | Link::From | Link::OutOf) => {
                let places = self.things(rest, &|node| node.surface.is_some() || node.is_hollow())?;
                // "The puck in the tray" may be clear although "the tray" is not.
                let places = places.require_some()?.nodes;
                nodes.retain(|node| places.iter().any(|place| self.rests_on(node, place)));
                Ok((places.len() == 1).then(|| places[0]))
            }
            Some(Link::With) if rest.iter().any(|token| token.is_any("label")) => {
                let labelled = self.things(rest, &|node| !node.fixed)?.nodes;
                nodes.retain(|node| labelled.contains(node));
                Ok(None)
            }
            Some(Link::Near) => {
                let other = self.things(rest, &|_| true)?.one()?;
                nodes.retain(|node| node.id != other.id && other.footprint().gap(&node.footprint()) < NEAR_M);
                Ok(None)
            }
            Some(Link::Side(quarters)) => {
                let other = self.things(rest, &|_| true)?.one()?;
                let way = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]][usize::from(quarters)];
                // "On the left of the table" is a part of it, and "left of the bowl" a side.
                let is_beyond = |node: &&Node| {
                    let [at, from] = [node.center, other.center].map(|place| self.viewer().to_local(place));
                    way[0] * (at.x - from.x) + way[1] * (at.y - from.y) > 0.0
                };
                nodes.retain(|node| is_beyond(node) && (!other.blocks_floor() || self.rests_on(node, other)));
                extremes.extend(other.blocks_floor().then_some(Extreme::Place(way)));
                Ok(None)
            }
            _ => Err(Puzzle::Unclear(spoken(&[std::slice::from_ref(link), rest].concat()))),
        }
    }

    fn traits(&self, nodes: &[&Node], said: &[&str], place: Option<&Node>) -> Option<Traits> {
        let (scene, first) = (self.setting.scene, nodes.first()?);
        let color = said.iter().find_map(|word| Hue::named(word));
        let nouns = Vec::from_iter(
            said.iter().filter(|word| Hue::named(word).is_none() && !is_among(word, ANYTHING)),
        );
        let base = Traits { color, place: place.map(|place| place.id.clone()), ..Traits::default() };
        let traits = match nouns[..] {
            [] => base,
            [noun] if first.class == state::UNREAD && NOUNS.iter().any(|it| is_among(noun, it.0)) => {
                Traits { shape: first.shape, ..base }
            }
            [noun]
                if stems(noun).any(|stem| stem == first.class)
                    || NOUNS.iter().any(|it| is_among(noun, it.0)) =>
            {
                Traits { class: Some(first.class.clone()), ..base }
            }
            _ => return None,
        };
        let is_meant = |node: &&Node| {
            !node.missing && traits.fit(node) && place.is_none_or(|place| scene.rests_on(&node.id, &place.id))
        };
        scene.nodes.iter().filter(is_meant).eq(nodes.iter().copied()).then_some(traits)
    }
}

impl<'a> Things<'a> {
    pub fn require_some(self) -> Result<Self, Puzzle> {
        if self.nodes.is_empty() { Err(Puzzle::Unseen(self.words)) } else { Ok(self) }
    }

    pub fn which(&self) -> Puzzle {
        let described = |node: &&Node| match node.hue {
            Some(hue) => format!("{} ({hue} {})", node.id, node.class),
            None => node.id.clone(),
        };
        let choices = Vec::from_iter(self.nodes.iter().take(super::MAX_NAMES).map(described)).join(" or ");
        Puzzle::Open(format!(
            "which do you mean by \"{}\": {choices}?",
            phy_workspaces::text::excerpt(&self.words)
        ))
    }

    pub fn one(self) -> Result<&'a Node, Puzzle> {
        let things = self.require_some()?;
        match (&things.nodes[..], things.quantity) {
            ([only], _) | ([only, ..], Quantity::Any) => Ok(only),
            _ => Err(things.which()),
        }
    }
}
