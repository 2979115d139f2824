//! Questions that are answered with yes or no, and the fact behind it.

use phy_workspaces::hue::Hue;
use phy_workspaces::scene::Node;
use phy_workspaces::state::{self, State};

use super::{Asked, color, level, listed};
use crate::words::Puzzle;
use crate::words::lexicon::{Link, Role};
use crate::words::phrase::{Quantity, Things, is_adjective, is_quality};
use crate::words::token::{Token, find_link, has, without};

fn verdict(is_so: bool, because: &str) -> String {
    format!("{}: {because}", if is_so { "yes" } else { "no" })
}

impl Asked<'_> {
    pub fn exists(&self, tokens: &[Token]) -> Result<String, Puzzle> {
        if let [water, link, vessel @ ..] = &without(tokens, "any|that")[..]
            && water.is_any("water|liquid")
            && link.link() == Some(Link::In)
            && let Ok(node) = self.reader.things(vessel, &|it| it.vessel.is_some()).and_then(Things::one)
        {
            let is_so = node.vessel.as_ref().filter(|it| it.label.is_some()).map(|it| it.volume_ml > 0.0);
            return Ok(is_so.map_or(level(node), |is_so| verdict(is_so, &level(node))));
        }
        let has_enough = |it: &Things<'_>| match it.quantity {
            Quantity::AtLeast(count) | Quantity::Exactly(count) => it.nodes.len() == count,
            _ => !it.nodes.is_empty(),
        };
        Ok(verdict(self.things(tokens)?.iter().all(has_enough), &self.found(&self.all(tokens)?)))
    }

    /// Finds where the thing ends and what is asked of it begins.
    pub fn whether(&self, tokens: &[Token]) -> Result<String, Puzzle> {
        let is_asked = |it: &&Token| is_adjective(&it.lower) || it.is_any("or|all|the");
        let adjectives = tokens.len() - tokens.iter().rev().take_while(is_asked).count();
        let links = (1..tokens.len())
            .filter(|at| tokens[*at].link().is_some())
            .map(|at| at - usize::from(tokens[at].link() == Some(Link::Than)));
        let starts = if adjectives < tokens.len() { vec![adjectives] } else { links.collect() };
        let answers = Vec::from_iter(starts.into_iter().map(|at| self.is_so(&tokens[..at], &tokens[at..])));
        answers
            .iter()
            .find(|it| it.is_ok())
            .or(answers.first())
            .cloned()
            .unwrap_or(Err(Puzzle::Unclear(String::new())))
    }

    pub fn is_so(&self, thing: &[Token], asked: &[Token]) -> Result<String, Puzzle> {
        let (scene, nodes, asked) = (
            self.reader.setting.scene,
            self.reader.each_of(thing, &|_| true)?,
            &asked[asked.iter().take_while(|it| it.is_any("all|the")).count()..],
        );
        let door = |node: &Node| {
            [State::Open, State::Closed].into_iter().find(|it| it.holds(scene, &state::door_id(&node.id)))
        };
        let is_of_door = has(asked.get(..1).unwrap_or_default(), "open|opened|closed|shut");
        let fact = |node: &Node| match asked
            .first()
            .filter(|it| it.role == Role::Word)
            .map(|it| it.lower.as_str())
        {
            _ if is_of_door => door(node)
                .map_or(format!("it is not known whether {} is open", node.id), |it| {
                    format!("{} is {it}", node.id)
                }),
            Some("upright" | "standing" | "fallen") => {
                format!("{} {}", node.id, if node.is_upright() { "stands" } else { "has fallen over" })
            }
            Some("empty" | "full") if node.vessel.as_ref().is_some_and(|it| it.volume_ml > 0.0) => {
                level(node)
            }
            Some("empty" | "full") => format!(
                "{} has {}",
                node.id,
                self.found(&Vec::from_iter(scene.nodes.iter().filter(|it| scene.rests_on(&it.id, &node.id))))
            ),
            Some(word) if Hue::named(word).is_some() => color(node),
            _ if asked.first().is_some_and(|it| it.link() == Some(Link::Having)) => format!(
                "{} has {}",
                node.id,
                listed(&Vec::from_iter(scene.nodes.iter().filter(|it| scene.rests_on(&it.id, &node.id))))
            ),
            _ if find_link(asked, Link::Than).is_some() => {
                format!("{} measures {} m", node.id, node.own_size())
            }
            _ => self.whereabouts(node),
        };
        let facts = Vec::from_iter(nodes.iter().map(|node| fact(node))).join("; ");
        if has(asked, "or|full") || is_of_door && nodes.iter().any(|node| door(node).is_none()) {
            return Ok(facts);
        }
        // "Is it the biggest?" compares it with its kind.
        if matches!(asked, [only] if only.role == Role::Word && !is_quality(&only.lower)) {
            let kind = Vec::from_iter(
                scene
                    .nodes
                    .iter()
                    .filter(|it| !it.missing && nodes.iter().any(|node| node.class == it.class)),
            );
            let most = self.reader.among(&kind).things(asked, &|_| true)?.nodes;
            let because = format!("of {}, that is {}", listed(&kind), listed(&most));
            return (kind.len() > 1)
                .then(|| verdict(most == nodes, &because))
                .ok_or(Puzzle::Open(format!("compared with what is {}?", listed(&nodes))));
        }
        let such =
            self.reader.among(&nodes).things(&[&[Token::word("ones")], asked].concat(), &|_| true)?.nodes;
        Ok(verdict(such.len() == nodes.len(), &facts))
    }
}
