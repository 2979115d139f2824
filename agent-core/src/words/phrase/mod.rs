//! From a noun phrase, such as `the small red cube in the left tray`, to the things that it means.

mod extreme;
mod head;
mod list;
mod name;
mod numeral;
mod relation;

use phy_workspaces::geometry::Pose;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::selection::Traits;
use phy_workspaces::state;
use phy_workspaces::text::excerpt;

use self::head::Head;
pub(super) use self::head::{Quantity, is_adjective};
pub(super) use self::name::{is_in, is_quality};
pub(super) use self::numeral::number;
use super::lexicon::{Link, Role};
use super::nouns::PACKS;
use super::token::{Token, find_link, has, spoken};
use super::{Puzzle, Setting};

/// The ways to attach them grow fast.
const MAX_LINKS: usize = 4;

/// What could be meant at all by a phrase in its place in the sentence.
pub(super) type Apt<'f> = &'f dyn Fn(&Node) -> bool;

/// All that fits a phrase.
pub(super) struct Things<'a> {
    pub nodes: Vec<&'a Node>,
    pub quantity: Quantity,
    /// What picks out just these, if a selection can say it.
    pub traits: Option<Traits>,
    pub words: String,
}

/// Where a stage leaves a thing.
#[derive(Clone, PartialEq)]
pub(super) struct Move {
    pub stage: u32,
    pub id: String,
    pub to: String,
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    pub setting: Setting<'a>,
    pub stage: u32,
    pub moves: Vec<Move>,
    /// What has been spoken of, the latest last.
    pub mentioned: Vec<&'a Node>,
    /// Those of them that were spoken of alone, and so can be `it`.
    pub referents: Vec<&'a Node>,
    /// For `there`.
    pub last_place: Option<&'a Node>,
    /// What a phrase with no noun chooses from, as after "sort the cubes:".
    pub topic: Vec<&'a Node>,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Thing,
    Place,
}

pub(super) fn bears(node: &Node) -> bool {
    node.surface.is_some() || node.is_hollow()
}

/// Whether a noun phrase may begin so.
pub(super) fn may_begin(token: &Token, scene: &Scene) -> bool {
    head::is_known(&token.lower)
        || token.lower.contains('_')
        || name::is_known(&token.lower)
        || name::is_in(scene, &token.lower)
}

impl<'a> Reader<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        let (mentioned, referents, topic) = Default::default();
        Self { setting, stage: 1, moves: Vec::new(), mentioned, referents, last_place: None, topic }
    }

    /// For phrases that choose among these.
    pub fn among(&self, nodes: &[&'a Node]) -> Self {
        Self { topic: nodes.to_vec(), ..self.clone() }
    }

    pub fn mention(&mut self, nodes: &[&'a Node]) {
        self.mentioned.extend(nodes);
        self.referents.extend(nodes.iter().filter(|_| nodes.len() == 1));
    }

    pub fn mention_place(&mut self, place: &'a Node) {
        self.mention(&[place]);
        self.last_place = Some(place);
    }

    fn viewer(&self) -> Pose {
        let Setting { scene, profiles, .. } = self.setting;
        profiles
            .first()
            .and_then(|first| scene.robots.get(&first.id))
            .map(|robot| robot.pose)
            .unwrap_or_default()
    }

    fn moved_to(&self, node: &Node) -> Option<&str> {
        let earlier = self.moves.iter().filter(|it| it.id == node.id && it.stage < self.stage);
        earlier.max_by_key(|it| it.stage).map(|it| it.to.as_str())
    }

    /// As the earlier stages leave it.
    pub fn support(&self, node: &Node) -> Option<&'a Node> {
        let scene = self.setting.scene;
        self.moved_to(node).map_or(scene.support(&node.id), |id| scene.node(id))
    }

    pub fn rests_on(&self, node: &Node, place: &Node) -> bool {
        match self.moved_to(node) {
            Some(to) => to == place.id,
            None if node.fixed => node.id != place.id && place.blocks_floor() && place.covers(node.center),
            None => self.setting.scene.rests_on(&node.id, &place.id),
        }
    }

    fn all(&self, is_apt: Apt<'_>) -> Vec<&'a Node> {
        self.setting
            .scene
            .nodes
            .iter()
            .filter(|it| !it.missing && !state::is_door(it) && is_apt(it))
            .collect()
    }

    pub fn things(&self, tokens: &[Token], is_apt: Apt<'_>) -> Result<Things<'a>, Puzzle> {
        self.find(tokens, is_apt, Slot::Thing)
    }

    pub fn places(&self, tokens: &[Token], is_apt: Apt<'_>) -> Result<Things<'a>, Puzzle> {
        self.find(tokens, is_apt, Slot::Place)
    }

    fn find(&self, tokens: &[Token], is_apt: Apt<'_>, slot: Slot) -> Result<Things<'a>, Puzzle> {
        let (words, tokens) = (spoken(tokens), &relation::in_plain_order(tokens)[..]);
        let (head, tail) = tokens.split_at(tokens.iter().take_while(|it| it.role == Role::Word).count());
        let is_bare_link = tail.first().is_some_and(|first| first.link().is_none() || tail.len() == 1);
        if head.is_empty() || is_bare_link || tail.iter().filter_map(Token::link).count() > MAX_LINKS {
            return Err(Puzzle::Unclear(words));
        }
        if let Some(at) = find_link(tokens, Link::Except) {
            return self
                .except(&tokens[..at], &tokens[at + 1..], is_apt, slot)
                .map(|it| Things { words, ..it });
        }
        if let Some(labelled) = self.by_contents(head, tail, is_apt) {
            return Ok(Things { words, ..labelled });
        }
        if let Some(at) = head::partitive(head) {
            let whole = self.find(&tokens[at + 1..], is_apt, slot)?.require_some()?.nodes;
            // "The middle of the table" is no choice among tables.
            if whole.len() < 2 {
                return Err(Puzzle::Open(format!("no goal can say \"{words}\"")));
            }
            return self.among(&whole).things(&head[..at], is_apt).map(|it| Things { words, ..it });
        }
        let mut nodes = self.all(is_apt);
        let mut head = match self.by_ref(head, &nodes, slot)? {
            Some(named) => {
                nodes = vec![named];
                Head::default()
            }
            None => self
                .keep_described(&mut nodes, head, !tail.is_empty(), slot)
                .map_err(|it| it(words.clone()))?,
        };
        let place = if tail.is_empty() { None } else { self.keep_related(&mut nodes, &mut head, tail)? };
        let is_plain = head.is_plain() && tail.is_empty() == place.is_none();
        let is_clear = self.keep_extremes(&mut nodes, &head, slot);
        let traits = name::traits(self.setting.scene, &nodes, &head.said, place).filter(|_| is_plain);
        let things = Things { nodes, quantity: head.quantity, traits, words };
        if is_clear { Ok(things) } else { Err(things.which()) }
    }

    /// "The jar with jam in it" may be the jar of jam.
    fn by_contents(&self, head: &[Token], tail: &[Token], is_apt: Apt<'_>) -> Option<Things<'a>> {
        let (link, label) = tail.split_first().filter(|_| has(head, PACKS))?;
        let is_label = matches!(link.link(), Some(Link::With | Link::Having))
            && label.iter().all(|it| it.role == Role::Word);
        is_label.then(|| self.things(&[head, label].concat(), is_apt).and_then(Things::require_some).ok())?
    }

    /// The thing whose ref the words are, or for which they stand.
    fn by_ref(&self, head: &[Token], apt: &[&'a Node], slot: Slot) -> Result<Option<&'a Node>, Puzzle> {
        let bare = Vec::from_iter(head.iter().map(|it| it.lower.as_str()).filter(|word| *word != "the"));
        let mut referents = self.referents.iter().rev().copied();
        let meant = match bare[..] {
            ["there"] if slot == Slot::Place => self
                .last_place
                .filter(|it| apt.contains(it))
                .or_else(|| referents.find(|it| apt.contains(it))),
            ["it"] | ["it", "is", ..] if bare.len() < 3 => referents.find(|it| apt.contains(it)),
            ["that" | "this"] | ["that" | "this", "one"] => referents.find(|it| apt.contains(it)),
            _ => return Ok(apt.iter().copied().find(|node| name::is_ref(node, &bare))),
        };
        meant.map(Some).ok_or_else(|| Puzzle::Open(format!("what do you mean by \"{}\"?", spoken(head))))
    }

    /// By the words before any link. The error takes the words of the whole phrase.
    fn keep_described(
        &self,
        nodes: &mut Vec<&'a Node>,
        tokens: &[Token],
        has_tail: bool,
        slot: Slot,
    ) -> Result<Head, fn(String) -> Puzzle> {
        let vague: fn(String) -> Puzzle =
            |words| Puzzle::Open(format!("what do you mean by \"{}\"?", excerpt(&words)));
        let mut head = Head::of(tokens, nodes, self.setting.scene).ok_or(vague)?;
        if head.is_other {
            let is_spoken_of = |node: &Node| {
                self.mentioned
                    .iter()
                    .any(|it| *it == node || slot == Slot::Place && self.support(it) == Some(node))
            };
            (!self.mentioned.is_empty() || !self.topic.is_empty() || head.quantity == Quantity::Any)
                .then_some(())
                .ok_or(vague)?;
            nodes.retain(|node| !is_spoken_of(node));
        }
        if !head.has_noun
            && !self.keep_kind_at_hand(nodes, &mut head, slot)
            && (head.said.is_empty() && !has_tail || head.is_other)
        {
            return Err(vague);
        }
        if !self.keep_named(nodes, &head.said, head.is_singular, slot) {
            return Err(Puzzle::Unseen);
        }
        let is_recalled = |node: &&Node| self.mentioned.contains(node);
        if has(&tokens[..1], "that") | has(tokens, "same|door|its")
            && head.quantity == Quantity::One
            && nodes.iter().any(is_recalled)
        {
            nodes.retain(is_recalled);
        }
        Ok(head)
    }

    /// After "the red cube", "the blue one" is a cube. Returns whether there is such a kind.
    fn keep_kind_at_hand(&self, nodes: &mut Vec<&'a Node>, head: &mut Head, slot: Slot) -> bool {
        if slot == Slot::Thing && !self.topic.is_empty() {
            nodes.retain(|node| self.topic.contains(node));
            if head.quantity == Quantity::One && head.extremes.is_empty() && !head.is_singular {
                head.quantity = Quantity::All;
            }
            return true;
        }
        let is_apt_kind = |kind: &&Node| nodes.iter().any(|node| node.class == kind.class);
        let place = self.last_place.filter(|it| slot == Slot::Place && is_apt_kind(it));
        let thing = self.mentioned.last().copied().filter(|it| {
            (slot == Slot::Thing || place.is_none() && head.is_singular || !head.said.is_empty())
                && (slot == Slot::Thing || is_apt_kind(it))
        });
        let kinds = Vec::from_iter(
            place.into_iter().chain(thing).filter(|it| slot == Slot::Place || !it.fixed || is_apt_kind(it)),
        );
        if !kinds.is_empty() {
            nodes.retain(|node| kinds.iter().any(|kind| kind.class == node.class));
        }
        !kinds.is_empty()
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
        Puzzle::Open(format!("which do you mean by \"{}\": {choices}?", excerpt(&self.words)))
    }

    pub fn one(self) -> Result<&'a Node, Puzzle> {
        let things = self.require_some()?;
        match (&things.nodes[..], things.quantity) {
            ([only], _) | ([only, ..], Quantity::Any) => Ok(only),
            _ => Err(things.which()),
        }
    }

    /// All of them, unless the words were about one or about another number.
    pub fn each(self) -> Result<Vec<&'a Node>, Puzzle> {
        let things = self.require_some()?;
        match things.quantity {
            Quantity::All => Ok(things.nodes),
            Quantity::Exactly(count) | Quantity::AtLeast(count) if count == things.nodes.len() => {
                Ok(things.nodes)
            }
            Quantity::Exactly(count) | Quantity::AtLeast(count) if count > things.nodes.len() => {
                Err(Puzzle::Unseen(things.words))
            }
            _ => things.one().map(|one| vec![one]),
        }
    }
}
