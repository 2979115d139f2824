//! The verbs that need no place to go: they take things into the hand, or out of where they are.

use phy_workspaces::goal::Selector;
use phy_workspaces::predicate::{Held, Predicate};
use phy_workspaces::scene::Node;

use super::carry::Manner;
use super::{Reading, Subject, denied, is_loose, resting};
use crate::words::Puzzle;
use crate::words::lexicon::{Link, Role, Verb};
use crate::words::phrase::{Things, bears};
use crate::words::token::{Token, ends, find_link, has, spoken};

impl Reading<'_> {
    /// The verbs that bring things to a place, or else into the hand or out of where they are.
    pub fn take(&mut self, verb: Verb, tokens: &[Token], mut rest: Vec<Token>) -> Result<(), Puzzle> {
        let is_verb = |words: &str| tokens[0].is_any(words);
        if matches!(&rest[..], [.., out, there] if out.link() == Some(Link::OutOf) && there.is_any("there")) {
            rest.pop();
        }
        if verb == Verb::Put
            && ends(&rest).next().is_none()
            && let Some(closer) = rest.iter_mut().find(|it| it.is_any("closer to|nearer to"))
        {
            closer.role = Role::Link(Link::Near);
        }
        let is_off = rest.pop_if(|last| last.link() == Some(Link::OutOf)).is_some();
        let is_out = is_off
            || has(tokens, "out|away")
            || find_link(&rest, Link::OutOf).is_some()
            || is_verb("take") && has(tokens, "down");
        let is_for_me = has(tokens, "me|us") || is_verb("hand|pass") && has(tokens, "over");
        let is_grasp = is_verb("pick|pickup|pick out|grab|hold|grasp|grip");
        let manner = match verb {
            _ if is_grasp => Manner::Grasping,
            // "Bring the ball next to the cup", when no ball is.
            Verb::Fetch if is_verb("bring") && !is_for_me && self.is_beside_in_vain(&rest) => Manner::Plain,
            Verb::Fetch | Verb::Remove => Manner::Taking,
            _ if is_for_me => Manner::Taking,
            _ => Manner::Plain,
        };
        if let [.., link, it] = &mut rest[..]
            && link.link().is_some()
            && it.is_any("it")
            && has(tokens, "too")
        {
            *it = Token::word("there");
        }
        // "Put it there", "put it where the jam is".
        if verb == Verb::Put
            && ends(&rest).next().is_none()
            && let Some(at) = rest.iter().position(|it| it.is_any("there|where"))
        {
            rest.insert(at, Token::new(Role::Link(Link::To), "to"));
        }
        self.carry(&rest, manner, |reading, rest| match verb {
            _ if is_for_me || is_grasp || is_verb("fetch|bring|retrieve") => reading.hold(rest),
            Verb::Remove => reading.take_out(rest),
            _ if is_out && !is_verb("put|throw|toss|chuck|store|stow|pack|set|lay") => reading.take_out(rest),
            Verb::Put if find_link(rest, Link::OutOf).is_some() => reading.take_out(rest),
            Verb::Fetch | Verb::Want => reading.hold(rest),
            _ if has(tokens, "down") || is_verb("drop|release|let go of") => reading.put_down(rest),
            _ => reading
                .subjects(rest, &is_loose, None)
                .and(Err(Puzzle::Open(format!("where should \"{}\" go?", spoken(rest))))),
        })
    }

    fn is_beside_in_vain(&self, tokens: &[Token]) -> bool {
        self.reader.setting.is_searched
            && ends(tokens).all(|(_, link)| link.is_beside())
            && self.reader.things(tokens, &is_loose).is_ok_and(|it| it.nodes.is_empty())
    }

    pub fn stands_already(&self, tokens: &[Token]) -> bool {
        let thing =
            ends(tokens).next().and_then(|(at, _)| self.reader.each_of(&tokens[..at], &is_loose).ok());
        thing.is_some_and(|nodes| nodes.iter().all(|it| it.is_upright()))
    }

    pub fn only_robot(&self) -> Result<String, Puzzle> {
        let able = self.reader.setting.profiles.iter().filter(|it| it.can("pick") || it.can("pick_up"));
        match &Vec::from_iter(able.map(|it| it.id.clone()))[..] {
            [only] => Ok(only.clone()),
            [] => Err(Puzzle::Open("no robot here can pick things up".to_owned())),
            able => Err(Puzzle::Open(format!(
                "which robot should hold it: {}? Say `give … to …`",
                able.join(" or ")
            ))),
        }
    }

    pub fn hold(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let subjects = self.subjects(tokens, &is_loose, None)?;
        // In "take the cup from the cabinet and close it", `it` is the cabinet.
        let place = subjects.iter().flat_map(|it| &it.nodes).find_map(|it| self.reader.support(it));
        self.reader.referents.splice(..0, place.filter(|_| tokens.iter().any(|it| it.link().is_some())));
        let robot = self.only_robot().ok();
        self.want(&subjects, Held { robot: robot.clone().unwrap_or_default() }.into());
        self.passing
            .extend(self.goals.iter().rev().take(subjects.len()).filter(|_| robot.is_none()).cloned());
        Ok(())
    }

    pub fn put_down(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let scene = self.reader.setting.scene;
        let held = Vec::from_iter(scene.nodes.iter().filter(|node| !scene.holders(&node.id).is_empty()));
        self.reader.referents.splice(..0, held.iter().copied());
        let subjects = self.subjects(tokens, &is_loose, None)?;
        let is_taken = |selector: &Selector| {
            self.goals.iter().any(|it| {
                it.condition.subject == *selector && matches!(it.condition.predicate, Predicate::Held(_))
            })
        };
        if !subjects
            .iter()
            .all(|it| is_taken(&it.selector) || it.nodes.iter().any(|node| held.contains(node)))
        {
            return Err(Puzzle::Open(format!("where should \"{}\" go?", spoken(tokens))));
        }
        self.want(&subjects, denied(Held { robot: self.only_robot()? }.into())?);
        Ok(())
    }

    pub fn take_out(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let scene = self.reader.setting.scene;
        let named = tokens.iter().rposition(|it| matches!(it.link(), Some(Link::OutOf | Link::From)));
        let named =
            named.and_then(|at| self.reader.places(&tokens[at + 1..], &bears).and_then(Things::one).ok());
        for subject in self.subjects(tokens, &is_loose, None)? {
            let selected = if let Selector::Matching(it) = &subject.selector {
                it.traits.place.as_deref()
            } else {
                None
            };
            let mut places = Vec::from_iter(subject.nodes.iter().filter_map(|it| self.reader.support(it)));
            places.dedup();
            let is_from = |place: &&Node| subject.nodes.iter().all(|it| self.reader.rests_on(it, place));
            let place = selected
                .and_then(|id| scene.node(id))
                .or(named.filter(is_from))
                .or(places.first().copied().filter(|_| places.len() == 1));
            let place = place.ok_or_else(|| {
                Puzzle::Open(format!("out of what should \"{}\" be taken?", spoken(tokens)))
            })?;
            self.reader.referents.insert(0, place);
            self.reader.last_place = Some(place);
            self.want(&[subject], denied(resting(place))?);
        }
        Ok(())
    }

    /// Of a place, it is about what is there.
    pub fn clear(&mut self, tokens: &[Token], may_go_anywhere: bool) -> Result<(), Puzzle> {
        let from = Token::new(Role::Link(Link::From), "from");
        let tokens = &tokens[usize::from(find_link(tokens, Link::OutOf) == Some(0))..];
        let tokens = &tokens[..tokens.len() - usize::from(tokens.last().is_some_and(|it| it.is_any("off")))];
        // "Clear the table of cubes."
        let of = tokens
            .iter()
            .position(|it| it.is_any("of"))
            .filter(|at| self.reader.things(&tokens[..*at], &|it| it.fixed).and_then(Things::one).is_ok());
        let head = &tokens[..tokens.iter().take_while(|it| it.role == Role::Word).count()];
        let is_place = |node: &&Node| {
            node.fixed
                || may_go_anywhere
                    && node.is_hollow()
                    && find_link(tokens, Link::OutOf).is_none()
                    && find_link(tokens, Link::From).is_none()
        };
        let found = self.reader.things(head, &|_| true).map_or(Vec::new(), |it| it.nodes);
        if let Some(wet) = found.iter().find(|it| {
            may_go_anywhere && found.len() == 1 && it.vessel.as_ref().is_some_and(|it| it.volume_ml > 0.0)
        }) {
            return Err(Puzzle::Open(format!(
                "{} holds liquid; say how much to pour, and into what",
                wet.id
            )));
        }
        let mut emptied = Vec::new();
        let tokens = match of {
            Some(at) => [&tokens[at + 1..], &[from], &tokens[..at]].concat(),
            None if !found.is_empty()
                && found.iter().all(is_place)
                && !has(head, "everything|things|all") =>
            {
                emptied = self.reader.each_of(head, &|_| true)?;
                [&[Token::word("everything"), from], tokens].concat()
            }
            None => tokens.to_vec(),
        };
        let is_from = tokens.iter().any(|it| it.link().is_some());
        self.carry(&tokens, Manner::Plain, |reading, rest| match may_go_anywhere && is_from {
            true => reading.take_out(rest),
            false => Err(Puzzle::Open(format!("where should \"{}\" go?", spoken(rest)))),
        })?;
        if let [place] = emptied[..] {
            self.reader.last_place = Some(place);
            self.recall(vec![Subject::of(place)]);
        }
        Ok(())
    }
}
