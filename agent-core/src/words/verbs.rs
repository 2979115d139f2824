//! The verbs that mean more than to take things to one place.

use phy_workspaces::goal::Selector;
use phy_workspaces::predicate::{Predicate, Volume};
use phy_workspaces::scene::Node;
use phy_workspaces::state::{self, State};

use super::Puzzle;
use super::clause::{Manner, Reading, Subject, bears, resting};
use super::phrase::Things;
use super::token::{Link, Role, Token, spoken};

const TOLERANCE_ML: f64 = 10.0;

impl<'a> Reading<'a> {
    /// Of a place, it is about what is there.
    pub fn clear(&mut self, tokens: &[Token], may_go_anywhere: bool) -> Result<(), Puzzle> {
        let tokens = if tokens.first().is_some_and(|it| it.link() == Some(Link::OutOf)) {
            &tokens[1..]
        } else {
            tokens
        };
        let head = tokens.split(|token| token.role != Role::Word).next().unwrap_or_default();
        let is_place = |node: &&Node| node.fixed || may_go_anywhere && node.is_hollow();
        let place = self.reader.things(head, &bears).and_then(Things::one).ok().filter(is_place);
        if let Some(place) =
            place.filter(|it| it.vessel.as_ref().is_some_and(|vessel| vessel.volume_ml > 0.0))
        {
            return Err(Puzzle::Open(format!(
                "{} holds liquid; say how much to pour, and into what",
                place.id
            )));
        }
        let contents = place.map(|_| {
            [Token::word("everything"), Token { role: Role::Link(Link::From), ..Token::word("from") }]
        });
        let tokens: Vec<Token> = contents.into_iter().flatten().chain(tokens.iter().cloned()).collect();
        self.carry(&tokens, Manner::Plain, |reading, rest| match may_go_anywhere {
            true => reading.take_out(rest),
            false => Err(Puzzle::Open(format!("where should \"{}\" go?", spoken(rest)))),
        })
    }

    pub fn slide(&mut self, tokens: &[Token], state: State) -> Result<(), Puzzle> {
        let scene = self.reader.setting.scene;
        for subject in self.subjects(tokens, &|node| state::door_of(scene, &node.id).is_some(), None)? {
            let selector = Selector::Named(state::door_id(subject.selector.id().unwrap_or_default()));
            self.want(&[Subject { selector, ..subject }], state.into());
        }
        Ok(())
    }

    /// With no order given, the widest is at the bottom. That one is returned.
    pub fn stack(&mut self, tokens: &[Token]) -> Result<&'a Node, Puzzle> {
        let mut nodes = self.nodes(tokens)?;
        if nodes.len() < 2 {
            return Err(Puzzle::Open(format!("on what should \"{}\" be stacked?", spoken(tokens))));
        }
        nodes.sort_by_key(|node| std::cmp::Reverse((node.own_size().x * 200.0).round() as i64));
        nodes.array_windows().for_each(|[under, node]| self.want_of(node, resting(under)));
        Ok(nodes[0])
    }

    pub fn swap(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let joined = |it: &Token| {
            if it.link() == Some(Link::With) || it.is_any("for") {
                Token { role: Role::And, ..it.clone() }
            } else {
                it.clone()
            }
        };
        let tokens: Vec<Token> = tokens.iter().map(joined).collect();
        let [one, two] = self.nodes(&tokens)?[..] else {
            return Err(Puzzle::Open("which two things should be swapped?".to_owned()));
        };
        let under = |node: &Node| self.reader.setting.scene.node(self.reader.support(node)?);
        match under(one).zip(under(two)) {
            Some((first, second)) if first != second && first != two && second != one => {
                self.want_of(one, resting(second));
                self.want_of(two, resting(first));
                Ok(())
            }
            _ => Err(Puzzle::Open(format!(
                "{} and {} are not in two different places; say where each should go",
                one.id, two.id
            ))),
        }
    }

    pub fn sort_by_color(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let at = tokens
            .iter()
            .rposition(|it| matches!(it.link(), Some(Link::In | Link::Into | Link::To | Link::Onto)));
        let is_container = |node: &Node| node.surface.is_some_and(|it| it.contains);
        let ends = match at {
            Some(at) => {
                let place = Vec::from_iter(
                    tokens[at + 1..].iter().filter(|it| !it.is_any("matching|its|their")).cloned(),
                );
                self.reader.things(&place, &bears)?.nodes
            }
            None => self.reader.setting.scene.nodes.iter().filter(|node| is_container(node)).collect(),
        };
        for node in self.nodes(&tokens[..at.unwrap_or(tokens.len())])? {
            let [end] =
                Vec::from_iter(ends.iter().filter(|end| end.hue.is_some() && end.hue == node.hue))[..]
            else {
                return Err(Puzzle::Open(format!(
                    "no one place has the colour of {}; where should it go?",
                    node.id
                )));
            };
            self.want_of(node, resting(end));
        }
        Ok(())
    }

    /// To fill is to reach a level, and to pour is to add to it.
    pub fn pour(&mut self, tokens: &[Token], is_filling: bool) -> Result<(), Puzzle> {
        let is_unit = |token: &Token| token.is_any("ml|millilitres|milliliters|millilitre|milliliter");
        let amount = tokens
            .array_windows()
            .position(|[number, unit]| is_unit(unit) && number.lower.parse::<f64>().is_ok());
        let at = amount.ok_or_else(|| Puzzle::Open("how many mL should it be?".to_owned()))?;
        let ml = tokens[at].lower.parse::<f64>().ok().filter(|ml| (0.0..=10_000.0).contains(ml));
        let ml = ml.ok_or_else(|| Puzzle::Open("a volume is from 0 to 10000 mL".to_owned()))?;
        let is_level = is_filling || at > 0 && tokens[at - 1].link() == Some(Link::To);
        let rest: Vec<Token> = [&tokens[..at], &tokens[at + 2..]]
            .concat()
            .into_iter()
            .filter(|it| !it.is_any("of|about|exactly"))
            .collect();
        let (mut target, mut sources) = (None, Vec::new());
        let is_vessel = |node: &Node| node.vessel.is_some();
        for part in rest.chunk_by(|_, next| next.link().is_none()) {
            let (link, words) = part[0].link().map_or((None, part), |link| (Some(link), &part[1..]));
            let is_target =
                matches!(link, Some(Link::In | Link::Into | Link::To)) || link.is_none() && is_level;
            match words {
                [] => {}
                [.., last] if last.is_any("water") && words.len() < 3 && (link.is_some() || !is_level) => {
                    sources.push(words)
                }
                _ if is_target && target.is_none() => {
                    target = Some(self.reader.things(words, &is_vessel)?.one()?)
                }
                _ if matches!(link, None | Some(Link::From | Link::With)) => sources.push(words),
                _ => return Err(Puzzle::Unclear(String::new())),
            }
        }
        let target = target.ok_or_else(|| Puzzle::Open("into what should it be poured?".to_owned()))?;
        // A goal cannot name its source, so there must be no other that the planner could take.
        let is_source =
            |node: &Node| node.id != target.id && node.vessel.as_ref().is_some_and(|it| it.volume_ml > 0.0);
        for words in sources {
            let meant = self.reader.things(words, &is_source)?.require_some()?.nodes;
            if let Some(other) =
                self.reader.setting.scene.nodes.iter().find(|it| is_source(it) && !meant.contains(it))
            {
                return Err(Puzzle::Open(format!(
                    "the planner chooses what to pour from, and might take {}; say `fill … to … mL`",
                    other.id
                )));
            }
        }
        let planned =
            self.goals.iter().rev().filter(|it| it.condition.subject.is(&target.id)).find_map(|it| match it
                .condition
                .predicate
            {
                Predicate::Volume(volume) => Some(volume.target_ml),
                _ => None,
            });
        let vessel = target
            .vessel
            .as_ref()
            .filter(|it| is_level || it.label.is_some())
            .ok_or_else(|| Puzzle::Unseen(target.id.clone()))?;
        let target_ml = if is_level { ml } else { planned.unwrap_or(vessel.volume_ml) + ml };
        self.reader.mentioned.push(target);
        self.want_of(target, Volume { target_ml, tolerance_ml: TOLERANCE_ML.min(ml / 2.0).max(2.0) }.into());
        Ok(())
    }
}
