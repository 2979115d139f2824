//! Questions, answered from what the robots believe.

mod whether;

use phy_workspaces::scene::Node;

use super::lexicon::{Link, Role};
use super::phrase::{Reader, Things};
use super::token::{Token, find_link, has, spoken, without};
use super::{Puzzle, Setting, wish};

const OPENERS: &str =
    "where|what|what-color|which|how-many|how-much|is|are|do|does|did|has|whether|see|in-hand|any|anything";

pub(super) fn is_one(tokens: &[Token]) -> bool {
    let is_command = |it: &Token| {
        it.verb().is_some() && !it.is_any("open|close|shut|empty|stand|hold|have|stack|rest|sit|store|keep")
    };
    let has_more =
        tokens.array_windows().any(|[joint, next]| joint.joint().is_some() && next.verb().is_some());
    let is_barred = |it: &Token| it.role == Role::Should || it.role == Role::Barred && !it.is_any("or");
    tokens[0].is_any(OPENERS)
        && !has_more
        && !tokens.iter().any(|it| is_barred(it) || is_command(it) && it.text == it.lower)
}

fn listed(nodes: &[&Node]) -> String {
    if nodes.is_empty() {
        "nothing".to_owned()
    } else {
        Vec::from_iter(nodes.iter().map(|it| it.id.as_str())).join(", ")
    }
}

fn color(node: &Node) -> String {
    node.hue.map_or(format!("the colour of {} is not known", node.id), |hue| format!("{} is {hue}", node.id))
}

fn level(node: &Node) -> String {
    match node.vessel.as_ref().filter(|vessel| vessel.label.is_some()) {
        Some(vessel) => format!("{} holds {:.0} mL", node.id, vessel.volume_ml),
        None => format!("no level of {} has been read", node.id),
    }
}

pub(super) fn answer(tokens: &[Token], setting: Setting<'_>) -> Result<String, Puzzle> {
    let as_word = |it: &Token| match it.role {
        Role::Upright => Token::word("upright"),
        Role::Particle if it.is_any("round") => Token::word("round"),
        _ => it.as_word(),
    };
    let mut rest = without(
        &Vec::from_iter(tokens[1..].iter().map(as_word)),
        "do|does|did|still|currently|here|up|too|located",
    );
    if matches!(&rest[..], [.., or, not] if or.is_any("or") && not.is_any("not")) {
        rest.truncate(rest.len() - 2);
    }
    // "How many cubes does the tray have?"
    let does = tokens
        .iter()
        .position(|it| it.is_any("do|does"))
        .filter(|at| *at > 1 && tokens[0].is_any("how-many"));
    if let Some((at, end)) =
        does.zip(rest.iter().position(|it| it.link() == Some(Link::Having) || it.is_any("hold")))
        && let Some((things, place)) = rest[..end].split_at_checked(at - 1)
        && rest[end + 1..].iter().all(|it| it.is_any("in|on|it"))
    {
        rest = [things, &[Token::new(Role::Link(Link::In), "in")], place].concat();
    }
    // What has not been seen is an answer here, and no cause for a search.
    Asked { reader: Reader::new(setting) }.answer(&tokens[0], &rest).map_err(|puzzle| match puzzle {
        Puzzle::Unseen(_) => Puzzle::Open(puzzle.explain(setting.scene)),
        Puzzle::Unclear(_) => Puzzle::Unclear(spoken(tokens)),
        open => open,
    })
}

struct Asked<'a> {
    reader: Reader<'a>,
}

impl<'a> Asked<'a> {
    fn answer(&self, opener: &Token, tokens: &[Token]) -> Result<String, Puzzle> {
        let (rest, unclear) = (&without(tokens, "is|are|there|see")[..], || Puzzle::Unclear(String::new()));
        let copula = tokens.iter().position(|it| it.is_any("is|are"));
        let ends_in_link = rest
            .last()
            .is_some_and(|it| matches!(it.link(), Some(Link::In | Link::On)) && !it.is_any("on top"));
        match (opener.lower.as_str(), copula) {
            _ if has(rest, "each") => Err(unclear()),
            ("where", _) => self.each(rest, |node| self.whereabouts(node)),
            ("what-color", _) => self.each(rest, color),
            ("how-many", _) => self.all(rest).map(|nodes| format!("{}: {}", nodes.len(), self.found(&nodes))),
            ("how-much", _) => {
                let vessel = without(&rest[find_link(rest, Link::In).map_or(0, |at| at + 1)..], "has");
                let (what, is_vessel) =
                    (&rest[..find_link(rest, Link::In).unwrap_or(0)], |node: &Node| node.vessel.is_some());
                let vessel = if has(&vessel[..vessel.len().min(1)], "water|liquid") && vessel.len() > 2 {
                    &vessel[1..]
                } else {
                    &vessel
                };
                let nodes = self.reader.each_of(vessel, &is_vessel)?;
                let is_liquid = what.iter().all(|it| {
                    it.is_any("of|water|liquid") || nodes.iter().any(|node| node.id.contains(&it.lower))
                });
                is_liquid.then(|| Vec::from_iter(nodes.into_iter().map(level)).join("; ")).ok_or_else(unclear)
            }
            // "Which tray is the red puck in?"
            ("what" | "which", Some(at)) if ends_in_link && at + 2 < tokens.len() => {
                self.each(&tokens[at + 1..tokens.len() - 1], |node| self.whereabouts(node))
            }
            ("what" | "which", _) if has(rest, "or") => self.choice(rest),
            ("what", _) if has(rest, "label|say|written") => self
                .each(&without(rest, "the|label|say|written|on|of"), |node| {
                    format!("{} is {}", node.id, node.class)
                }),
            // "What does the tray contain?"
            ("what", _)
                if rest.last().is_some_and(|it| it.link() == Some(Link::Having) || it.is_any("hold")) =>
            {
                let inside = [&[Token::new(Role::Link(Link::In), "in")], &rest[..rest.len() - 1]].concat();
                self.all(&inside).map(|nodes| self.found(&nodes))
            }
            ("what", Some(0)) if rest.first().is_some_and(|it| it.is_any("the|that")) => {
                self.each(rest, |node| format!("{} ({})", node.id, node.class))
            }
            ("what" | "which", _) => self.all(rest).map(|nodes| self.found(&nodes)),
            ("in-hand", _) => self.exists(&[rest, std::slice::from_ref(opener)].concat()),
            ("any" | "anything", _) => self.exists(&[std::slice::from_ref(opener), rest].concat()),
            ("see", _) => self.exists(rest),
            _ if has(tokens, "there")
                || rest.first().is_some_and(|it| it.is_any("any|anything|something|a")) =>
            {
                self.exists(rest)
            }
            ("whether", _) => {
                let at = wish::copula(tokens).ok_or_else(unclear)?;
                self.is_so(&tokens[..at], &tokens[at + 1..])
            }
            _ => self.whether(tokens),
        }
    }

    fn things(&self, tokens: &[Token]) -> Result<Vec<Things<'a>>, Puzzle> {
        let is_bare = tokens.first().is_none_or(|first| first.link().is_some())
            || tokens.iter().all(|it| it.is_any("in-hand|fallen|open|closed|empty"));
        let tokens =
            Vec::from_iter(is_bare.then(|| Token::word("things")).into_iter().chain(tokens.iter().cloned()));
        // A door or a tray is no loose thing, and yet may be what is open, or what is beside one.
        let all = Vec::from_iter(self.reader.setting.scene.nodes.iter());
        match &tokens[..] {
            [_, state] if is_bare && state.is_any("open|closed") => {
                self.reader.among(&all).list(&tokens[1..], &|_| true)
            }
            _ => self.reader.list(&tokens, &|_| true),
        }
    }

    fn all(&self, tokens: &[Token]) -> Result<Vec<&'a Node>, Puzzle> {
        let lists = self.things(tokens)?;
        Ok(self
            .reader
            .setting
            .scene
            .nodes
            .iter()
            .filter(|node| lists.iter().any(|it| it.nodes.contains(node)))
            .collect())
    }

    fn each(&self, tokens: &[Token], say: impl Fn(&Node) -> String) -> Result<String, Puzzle> {
        let nodes = self.all(tokens)?;
        if nodes.is_empty() {
            Err(Puzzle::Unseen(spoken(tokens)))
        } else {
            Ok(Vec::from_iter(nodes.into_iter().map(say)).join("; "))
        }
    }

    /// With where there may be more.
    fn found(&self, nodes: &[&Node]) -> String {
        let nodes_here = self.reader.setting.scene.nodes.iter();
        match Vec::from_iter(nodes_here.filter(|it| it.is_furniture() && !it.surveyed))[..] {
            [] => listed(nodes),
            ref unlooked => format!("{} (not looked over closely: {})", listed(nodes), listed(unlooked)),
        }
    }

    fn whereabouts(&self, node: &Node) -> String {
        let scene = self.reader.setting.scene;
        match (scene.holders(&node.id).first(), scene.support(&node.id)) {
            (Some(robot), _) => format!("{} is held by {robot}", node.id),
            (_, Some(under)) if under.surface.is_some_and(|it| it.contains) => {
                format!("{} is in {}", node.id, under.id)
            }
            (_, Some(under)) => format!("{} is on {}", node.id, under.id),
            (None, None) => format!("{} is at {}", node.id, node.center),
        }
    }

    /// "Which is bigger, the cup or the bowl?"
    fn choice(&self, tokens: &[Token]) -> Result<String, Puzzle> {
        let at = tokens.iter().position(|it| it.joint().is_some()).ok_or(Puzzle::Unclear(String::new()))?;
        let choices: Result<Vec<&Node>, _> = tokens[at + 1..]
            .split(|it| it.is_any("or"))
            .map(|it| self.reader.things(it, &|_| true)?.one())
            .collect();
        let choices = choices?;
        Ok(listed(&self.reader.among(&choices).things(&tokens[..at], &|node| choices.contains(&node))?.nodes))
    }
}
