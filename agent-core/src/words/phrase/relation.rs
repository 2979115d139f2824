//! What follows a noun and says which thing it is by another: `in the tray`, `nearest to the bowl`, `except the red one`.

use phy_workspaces::scene::Node;

use super::extreme::{Extreme, Scale};
use super::head::{Head, Quantity, is_adjective};
use super::{Apt, Reader, Slot, Things, bears};
use crate::words::Puzzle;
use crate::words::lexicon::{Link, Role};
use crate::words::token::{Token, has, spoken, without};

const NEAR_M: f64 = 0.2;
/// Of two things that are near, one is the one beside it if the other is twice as far and this much more.
const CLEARLY_M: f64 = 0.03;

/// "The tray the puck is in" and "the tray with the puck in it" are "the tray that has the puck".
pub(super) fn in_plain_order(tokens: &[Token]) -> Vec<Token> {
    if let Some(at) =
        tokens.array_windows().position(|[contents, of]| contents.is_any("contents") && of.is_any("of"))
    {
        return [&tokens[..=at], &[Token::new(Role::Link(Link::In), "in")], &tokens[at + 2..]].concat();
    }
    // "The tin with salt on its label".
    match tokens {
        [rest @ .., on, it] | [rest @ .., on, _, it]
            if on.is_any("on")
                && (it.is_any("label") || it.is_any("it") && has(rest, "says|written|printed|label")) =>
        {
            return without(rest, "with|has");
        }
        _ => {}
    }
    let is_place = |token: &Token| matches!(token.link(), Some(Link::In | Link::On));
    let has_owner = tokens.iter().any(|it| matches!(it.link(), Some(Link::Having | Link::With)));
    let second_article = tokens.iter().skip(1).position(|it| it.is_any("the")).map(|at| at + 1);
    match (tokens, second_article) {
        ([rest @ .., link, it], _) if has_owner && is_place(link) && it.is_any("it|them") => rest.to_vec(),
        ([rest @ .., link], _) if has_owner && is_place(link) => rest.to_vec(),
        ([rest @ .., is, link], Some(at)) if is.is_any("is|are") && is_place(link) && at < rest.len() => {
            [&rest[..at], &[Token::new(Role::Link(Link::Having), "has")], &rest[at..]].concat()
        }
        ([rest @ .., top], _) if top.is_any("on top") => [rest, &[Token::word("top")]].concat(),
        _ => tokens.to_vec(),
    }
}

impl<'a> Reader<'a> {
    /// Returns the place, if the things are simply those on or in one. A second link is about the thing
    /// before it if that can be, and else about the first.
    pub(super) fn keep_related(
        &self,
        nodes: &mut Vec<&'a Node>,
        head: &mut Head,
        tail: &[Token],
    ) -> Result<Option<&'a Node>, Puzzle> {
        let tried = |at: usize| {
            let (mut nodes, mut head) = (nodes.clone(), head.clone());
            let mut place = self.keep_by_link(&mut nodes, &mut head, &tail[0], &tail[1..at])?;
            if at < tail.len() {
                place = self.keep_related(&mut nodes, &mut head, &tail[at..]).map(|_| None)?;
            }
            Ok((nodes, head, place))
        };
        let whole = tried(tail.len());
        let mut splits = (2..tail.len()).filter(|at| tail[*at].link().is_some());
        let found = match whole {
            Err(Puzzle::Unseen(_) | Puzzle::Unclear(_)) => {
                splits.find_map(|at| tried(at).ok()).map_or(whole, Ok)
            }
            _ => whole,
        };
        let place;
        (*nodes, *head, place) = found?;
        Ok(place)
    }

    fn keep_by_link(
        &self,
        nodes: &mut Vec<&'a Node>,
        head: &mut Head,
        link: &Token,
        rest: &[Token],
    ) -> Result<Option<&'a Node>, Puzzle> {
        let unclear = || Puzzle::Unclear(spoken(&[std::slice::from_ref(link), rest].concat()));
        // In "the cube by the blue one", the blue one is a cube.
        let kind =
            nodes.first().map(|it| &it.class).filter(|class| nodes.iter().all(|it| it.class == **class));
        let among = self.among(&self.all(&|node| Some(&node.class) == kind));
        let other = || among.things(rest, &|_| true)?.one();
        let by_distance = head.extremes.iter().position(|it| it.scale == Scale::Distance(None));
        match (link.link().ok_or_else(unclear)?, by_distance) {
            // "The closest cube to the bowl".
            (link @ (Link::To | Link::From), Some(at))
                if (link == Link::To) == (head.extremes[at].sign < 0.0) =>
            {
                let other = other()?;
                nodes.retain(|node| *node != other);
                head.extremes[at].scale = Scale::Distance(Some(other.center));
            }
            (Link::On | Link::In | Link::From | Link::OutOf, _) => return self.keep_on(nodes, head, rest),
            (Link::With, _) if has(rest, "label") => {
                let labelled = self.things(rest, &|node| !node.fixed)?.nodes;
                nodes.retain(|node| labelled.contains(node));
            }
            (Link::With | Link::Having, _)
                if has(rest, "water") && rest.len() < 3 && nodes.iter().any(|it| it.vessel.is_some()) =>
            {
                let wet = self.things(&[Token::word("water")], &|_| true)?.nodes;
                nodes.retain(|node| wet.contains(node));
            }
            (Link::With | Link::Having | Link::Under, _) => {
                for held in self.list(rest, &|node| !node.fixed)? {
                    let least = if let Quantity::Exactly(count) | Quantity::AtLeast(count) = held.quantity {
                        count
                    } else {
                        1
                    };
                    nodes.retain(|node| {
                        held.nodes.iter().filter(|it| self.rests_on(it, node)).count() >= least
                    });
                }
            }
            (Link::Near, _) => self.keep_near(nodes, other()?, head.is_plural()),
            (Link::Side(quarters), _) => self.keep_at_side(nodes, head, other()?, quarters),
            (link @ (Link::Nearest | Link::Farthest), _) => {
                let (other, sign) = (other()?, if link == Link::Nearest { -1.0 } else { 1.0 });
                nodes.retain(|node| *node != other);
                head.extremes.push(Extreme {
                    scale: Scale::Distance(Some(other.center)),
                    sign,
                    is_superlative: true,
                });
            }
            (Link::Between, _) => {
                let ends = among.each_of(rest, &|_| true)?;
                let [one, two] = ends[..] else { return Err(unclear()) };
                let apart = |a: &Node, b: &Node| (a.center.x - b.center.x).hypot(a.center.y - b.center.y);
                // Within a slim ellipse round the two.
                nodes.retain(|node| {
                    !ends.contains(node)
                        && !node.blocks_floor()
                        && apart(node, one) + apart(node, two) < 1.15 * apart(one, two)
                });
            }
            (Link::Than, _) => {
                let (extreme, other) =
                    (head.extremes.pop().filter(|it| it.sign != 0.0).ok_or_else(unclear)?, other()?);
                let score = |node: &Node| extreme.score(node, self.viewer());
                let bar = score(other).filter(|_| nodes.iter().all(|it| score(it).is_some()));
                let bar = bar.ok_or_else(|| {
                    Puzzle::Open(format!("how they compare with {} is not known", other.id))
                })?;
                nodes.retain(|node| score(node).is_some_and(|it| it >= bar + 1.0));
            }
            (Link::Colored, _) => {
                let other = other()?;
                nodes.retain(|node| *node != other && node.hue.is_some() && node.hue == other.hue);
            }
            _ => return Err(unclear()),
        }
        Ok(None)
    }

    fn keep_on(
        &self,
        nodes: &mut Vec<&'a Node>,
        head: &Head,
        words: &[Token],
    ) -> Result<Option<&'a Node>, Puzzle> {
        let mut places = Vec::new();
        for found in self.list_in(words, &bears, Slot::Place)? {
            let found = found.require_some()?;
            // "The puck in the tray" may be clear although "the tray" is not. "Everything in the tray" is not.
            let used = found.nodes.iter().filter(|place| nodes.iter().any(|node| self.rests_on(node, place)));
            if found.quantity == Quantity::One && head.is_plural() && used.count() > 1 {
                return Err(found.which());
            }
            places.extend(found.nodes);
        }
        nodes.retain(|node| places.iter().any(|place| self.rests_on(node, place)));
        Ok((places.len() == 1).then(|| places[0]))
    }

    fn keep_near(&self, nodes: &mut Vec<&Node>, other: &Node, is_plural: bool) {
        let gap = |node: &Node| other.footprint().gap(&node.footprint()).max(0.0);
        let is_apart =
            |node: &Node| node != other && !self.rests_on(other, node) && !self.rests_on(node, other);
        // Where things stand far apart, a neighbour is further off.
        let nearest = self
            .all(&|node| is_apart(node) && !node.blocks_floor())
            .into_iter()
            .map(gap)
            .fold(f64::MAX, f64::min);
        let near_m = (nearest + CLEARLY_M).clamp(NEAR_M, 1.5 * NEAR_M);
        nodes.retain(|node| is_apart(node) && gap(node) < near_m);
        let least = nodes.iter().map(|node| gap(node)).fold(near_m, f64::min);
        nodes.retain(|node| is_plural || gap(node) < 2.0 * least + CLEARLY_M);
    }

    /// "On the left of the table" is a part of it, and "left of the bowl" a side.
    fn keep_at_side(&self, nodes: &mut Vec<&Node>, head: &mut Head, other: &Node, quarters: u8) {
        let scale = if quarters.is_multiple_of(2) { Scale::Depth } else { Scale::Across };
        let way = Extreme { scale, sign: if quarters < 2 { 1.0 } else { -1.0 }, is_superlative: false };
        let score = |node: &Node| way.score(node, self.viewer()).unwrap_or_default();
        let furniture = |node: &Node| self.setting.scene.supports(&node.id).last().map(|it| &it.id);
        let is_with = |node: &Node| match other.blocks_floor() {
            true => self.rests_on(node, other),
            false => {
                !node.blocks_floor() && (node.fixed || other.fixed || furniture(node) == furniture(other))
            }
        };
        nodes.retain(|node| score(node) >= score(other) + 1.0 && is_with(node));
        head.extremes.extend((other.blocks_floor() && !head.is_plural()).then_some(way));
    }

    pub(super) fn except(
        &self,
        kept: &[Token],
        left: &[Token],
        is_apt: Apt<'_>,
        slot: Slot,
    ) -> Result<Things<'a>, Puzzle> {
        let thing = left.first().is_some_and(|it| it.link().is_some()).then(|| Token::word("things"));
        let left = Vec::from_iter(thing.into_iter().chain(left.iter().cloned()));
        let is_quality = |it: &Token| is_adjective(&it.lower) && Extreme::of(&it.lower).is_none();
        // "The biggest that is not red" is the biggest of those that are not.
        if left.first().is_some_and(|it| it.is_any("things")) || left.iter().all(is_quality) {
            let all = self.all(is_apt);
            let such = self.among(&all).things(&left, is_apt)?.nodes;
            let things = self.find(kept, &|node| is_apt(node) && !such.contains(&node), slot)?;
            return Ok(Things { traits: None, ..things });
        }
        let mut things = self.find(kept, is_apt, slot)?.require_some()?;
        // In "everything but the cup from the shelf", the cup needs no shelf to be known, so all are from there.
        let link = left.iter().position(|it| it.link().is_some());
        if let Some((own, place)) = link.map(|at| left.split_at(at))
            && self.among(&things.nodes).each_of(own, is_apt).is_ok()
            && let Ok(there) = self.find(&[kept, place].concat(), is_apt, slot)
            && there.nodes.len() > 1
            && there.nodes != things.nodes
        {
            return match place[0].link() {
                Some(Link::From | Link::OutOf) => self.except(&[kept, place].concat(), own, is_apt, slot),
                _ => Err(Puzzle::Open(format!("are only those {} meant?", spoken(place)))),
            };
        }
        // It is one of these, or as in "the left tray, not the right one", of their kind.
        let kind = self.all(&|node| things.nodes.iter().any(|it| it.class == node.class));
        let remaining = |pool: &[&'a Node]| {
            let left = self.among(pool).each_of(&left, &|node| pool.contains(&node))?;
            let nodes = Vec::from_iter(things.nodes.iter().copied().filter(|node| !left.contains(node)));
            if nodes.is_empty() { Err(Puzzle::Unseen(things.words.clone())) } else { Ok(nodes) }
        };
        things.nodes = match remaining(&things.nodes) {
            Err(Puzzle::Unseen(_)) => remaining(&kind)?,
            nodes => nodes?,
        };
        Ok(Things { traits: None, ..things })
    }
}
