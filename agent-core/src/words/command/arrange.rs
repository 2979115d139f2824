//! Stacking, swapping and sorting, which give each of several things its own place.

use std::cmp::Reverse;

use phy_workspaces::scene::Node;

use super::carry::Manner;
use super::{Reading, is_loose, resting};
use crate::words::Puzzle;
use crate::words::lexicon::{Joint, Link, Role};
use crate::words::phrase::bears;
use crate::words::token::{Token, ends, has, spoken, without};

const ORDERS: &str = "bottom-up|top-down|by-size|small-first";
const LEVELS: [&str; 3] = ["bottom", "middle", "top|on top"];

/// With `and` in place of each of these words.
fn listed(tokens: &[Token], words: &str) -> Vec<Token> {
    tokens
        .iter()
        .map(|it| if it.is_any(words) { Token::new(Role::Joint(Joint::And), "and") } else { it.clone() })
        .collect()
}

impl<'a> Reading<'a> {
    pub fn stack_anywhere(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        // As in "a tower of the cubes".
        let tokens = &tokens[tokens
            .iter()
            .take_while(|it| it.is_any("of|with|from|out of|using") || it.joint().is_some())
            .count()..];
        let has_levels = tokens.len() > 1
            && tokens.iter().any(|it| it.joint().is_some() || it.is_any("with"))
            && has(tokens, "on top");
        let tokens = &Vec::from_iter(
            tokens
                .iter()
                .map(|it| if has_levels && it.is_any("on top") { Token::word("top") } else { it.clone() }),
        );
        let tried = self.carry(tokens, Manner::Stacked, |reading, rest| match &reading.tower(rest)?[..] {
            [] | [_] => Err(Puzzle::Open(format!("on what should \"{}\" be stacked?", spoken(rest)))),
            tower => {
                reading.build(tower);
                Ok(())
            }
        });
        // "Stack a on b on c."
        let chain: Option<Vec<&Node>> = tokens
            .rsplit(|it| it.link() == Some(Link::On))
            .map(|it| self.reader.things(it, &is_loose).ok()?.one().ok())
            .collect();
        match chain.filter(|it| it.len() > 2 && tried.is_err()) {
            Some(tower) => {
                self.build(&tower);
                Ok(())
            }
            None => tried,
        }
    }

    pub fn build(&mut self, tower: &[&'a Node]) {
        tower.array_windows().for_each(|[under, node]| self.want_of(node, resting(under)));
    }

    /// From the bottom up. With no order given, the widest is lowest.
    pub fn tower(&mut self, tokens: &[Token]) -> Result<Vec<&'a Node>, Puzzle> {
        let level =
            |item: &[Token]| LEVELS.iter().position(|it| item.len() > 1 && item[item.len() - 1].is_any(it));
        let words = without(tokens, ORDERS);
        let words = if has(&words, "bottom|top") { listed(&words, "with") } else { words };
        let items = Vec::from_iter(words.split(|it| it.joint().is_some()).filter(|it| !it.is_empty()));
        let levels = Vec::from_iter(items.iter().filter_map(|it| level(it)).filter(|_| items.len() > 1));
        let plain =
            Vec::from_iter(items.iter().copied().filter(|it| levels.is_empty() || level(it).is_none()));
        // The first may say what kind the others are.
        if let Some([first @ .., _]) = items.first().filter(|it| !levels.is_empty() && level(it).is_some()) {
            let first = self.reader.things(first, &is_loose)?.one()?;
            self.reader.mention(&[first]);
        }
        let mut nodes = if plain.is_empty() {
            Vec::new()
        } else {
            self.group(&plain.join(&Token::new(Role::Joint(Joint::And), "and")))?
        };
        // "Red at the bottom, then green and blue" has its order.
        let first_level = items.first().and_then(|it| level(it)).filter(|_| !levels.is_empty());
        if has(tokens, "top-down") && !has(tokens, "by-size|small-first") || first_level == Some(2) {
            nodes.reverse();
        } else if first_level.is_none() && (!has(tokens, "bottom-up") || has(tokens, "by-size|small-first")) {
            nodes.sort_by_key(|node| Reverse((node.own_size().x * 200.0).round() as i64));
            if has(tokens, "small-first") != has(tokens, "top-down") {
                nodes.reverse();
            }
        }
        let mut placed: [Vec<&Node>; 3] = Default::default();
        let topic = std::mem::replace(
            &mut self.reader.topic,
            if first_level.is_none() { nodes.clone() } else { Vec::new() },
        );
        for (item, level) in items.iter().filter(|it| level(it).is_some()).zip(levels) {
            let among = self.reader.topic.clone();
            let node = self
                .reader
                .things(&item[..item.len() - 1], &|it| {
                    is_loose(it) && (among.is_empty() || among.contains(&it))
                })?
                .one()?;
            self.reader.mention(&[node]);
            placed[level].push(node);
        }
        self.reader.topic = topic;
        nodes.retain(|node| !placed.concat().contains(node));
        let [bottom, middle, top] = placed;
        let tower = [&bottom[..], &middle, &nodes, &top].concat();
        let has_twice = tower.iter().enumerate().any(|(at, node)| tower[..at].contains(node));
        if bottom.len() > 1
            || top.len() > 1
            || has_twice
            || !middle.is_empty() && (bottom.is_empty() || !nodes.is_empty() && !top.is_empty())
        {
            return Err(Puzzle::Open(format!("in what order should \"{}\" be stacked?", spoken(tokens))));
        }
        Ok(tower)
    }

    /// Two things, or all that is in two places.
    pub fn swap(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let is_filler = |it: &&Token| it.is_any("the|positions|places|locations|of");
        let start = Some(tokens.iter().take_while(is_filler).count())
            .filter(|at| has(&tokens[..*at], "of"))
            .unwrap_or(0);
        let in_places = |it: &Token| {
            if it.is_any("between") { Token::new(Role::Link(Link::In), "in") } else { it.clone() }
        };
        let tokens = Vec::from_iter(listed(&tokens[start..], "with|for").iter().map(in_places));
        let nodes = self.group(&tokens)?;
        let mut places: Vec<&Node> = Vec::new();
        for under in nodes.iter().filter_map(|node| self.reader.support(node)) {
            places.extend((!places.contains(&under)).then_some(under));
        }
        let is_all_there = |place: &&Node| {
            self.reader
                .setting
                .scene
                .nodes
                .iter()
                .all(|it| nodes.contains(&it) || self.reader.support(it) != Some(place))
        };
        match (&nodes[..], &places[..]) {
            (_, [one, two])
                if !places.iter().any(|it| nodes.contains(it))
                    && (nodes.len() == 2 || places.iter().all(is_all_there)) =>
            {
                for node in &nodes {
                    let end = if self.reader.support(node) == Some(one) { two } else { one };
                    self.want_of(node, resting(end));
                }
                Ok(())
            }
            ([one, two], _) => Err(Puzzle::Open(format!(
                "{} and {} are not in two different places; say where each should go",
                one.id, two.id
            ))),
            _ => Err(Puzzle::Open("which two things should be swapped?".to_owned())),
        }
    }

    pub fn sort_by_color(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let tokens = &without(tokens, "by-color|its|their|own");
        let at = ends(tokens).filter(|(_, link)| !link.is_beside()).last().map(|(at, _)| at);
        // In "sort the pucks on the table by colour", the table is where they are.
        let named = at.map(|at| self.reader.places(&tokens[at + 1..], &bears)).transpose()?;
        let named = named.filter(|it| !matches!(it.nodes[..], [only] if only.blocks_floor()));
        let is_container = |node: &&Node| node.surface.is_some_and(|it| it.contains) && !node.blocks_floor();
        let what = &tokens[..at.filter(|_| named.is_some()).unwrap_or(tokens.len())];
        let ends = named.map_or_else(
            || self.reader.setting.scene.nodes.iter().filter(is_container).collect(),
            |it| it.nodes,
        );
        for node in self.group(what)? {
            let [end] = Vec::from_iter(
                ends.iter().filter(|end| **end != node && end.hue.is_some() && end.hue == node.hue),
            )[..] else {
                return Err(Puzzle::Open(format!(
                    "no one place has the colour of {}; where should it go?",
                    node.id
                )));
            };
            self.want_of(node, resting(end));
        }
        Ok(())
    }
}
