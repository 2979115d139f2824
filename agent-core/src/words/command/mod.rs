//! From commands to goals.

mod arrange;
mod carry;
mod pour;
mod subject;
mod take;

use phy_workspaces::goal::{self, Condition, Goal, Selector};
use phy_workspaces::predicate::{In, Inspected, On, Predicate, Upright};
use phy_workspaces::scene::Node;
use phy_workspaces::state::{self, State};

use self::carry::Manner;
use self::subject::Subject;
use super::lexicon::{Link, Role, Verb};
use super::phrase::{Move, Reader};
use super::sentence::Clause;
use super::token::{Token, ends, has, spoken, without};
use super::{Puzzle, Setting, exact};

#[derive(Clone)]
struct Reading<'a> {
    reader: Reader<'a>,
    goals: Vec<Goal>,
    /// For `them`.
    last: Vec<Subject<'a>>,
    /// Goals that go as soon as more is asked of their thing.
    passing: Vec<Goal>,
    /// What is to stay where it is.
    spared: Vec<&'a Node>,
    /// Later words depend on which things a count takes.
    must_choose: bool,
}

pub(super) fn goals(clauses: &[Clause], setting: Setting<'_>) -> Result<Vec<Goal>, Puzzle> {
    let is_staged = clauses.iter().any(|it| it.stage != clauses[0].stage);
    let must_choose = clauses
        .iter()
        .any(|it| has(&it.tokens, "rest|other|others") || is_staged && has(&it.tokens, "them|that"));
    let read = |moves: Vec<Move>| {
        let (goals, last, passing, spared) = Default::default();
        let mut reading = Reading {
            reader: Reader { moves, ..Reader::new(setting) },
            goals,
            last,
            passing,
            spared,
            must_choose,
        };
        for (index, clause) in clauses.iter().enumerate() {
            reading.reader.stage = clause.stage;
            reading.follow(clause, index + 1 < clauses.len())?;
        }
        Ok(reading)
    };
    let mut reading = read(Vec::new())?;
    // What is said first may be done last, and then finds things where the rest has left them.
    if !clauses.is_sorted_by_key(|it| it.stage) {
        reading = read(reading.reader.moves)?;
    }
    if let Some(node) =
        reading.spared.iter().find(|node| reading.reader.moves.iter().any(|it| it.id == node.id))
    {
        return Err(Puzzle::Open(format!("should {} be moved or not?", node.id)));
    }
    // Who holds a thing matters only if it is not put down again.
    if reading
        .goals
        .iter()
        .any(|it| matches!(it.condition.predicate, Predicate::Held(_)) && reading.passing.contains(it))
    {
        reading.only_robot()?;
    }
    let (stages, mut goals) = (goal::stages(&reading.goals), reading.goals);
    goals.sort_by_key(|goal| goal.stage);
    for (goal, number) in goals.iter_mut().zip(1..) {
        goal.id = format!("goal_{number}");
        goal.stage = (1..).zip(&stages).find(|(_, it)| **it == goal.stage).map_or(1, |(stage, _)| stage);
    }
    if goals.is_empty() { Err(Puzzle::Open("what should be done?".to_owned())) } else { Ok(goals) }
}

fn is_loose(node: &Node) -> bool {
    !node.fixed
}

/// People say "in" and "on" loosely, so the place decides.
fn resting(place: &Node) -> Predicate {
    match place.surface.map_or(place.vessel.is_some(), |surface| surface.contains) {
        true => In { container: place.id.clone() }.into(),
        false => On { support: place.id.clone() }.into(),
    }
}

fn denied(predicate: Predicate) -> Result<Predicate, Puzzle> {
    predicate.negated().map_err(Puzzle::Open)
}

/// Whoever catches it knows the words.
fn unclear() -> Puzzle {
    Puzzle::Unclear(String::new())
}

/// What a verb is about, without its particles.
fn object(tokens: &[Token]) -> Vec<Token> {
    let is_of_noun = |at: usize| tokens[..at].last().is_some_and(|last| last.is_any("is|are|not"));
    let words = tokens.iter().enumerate().skip(1).filter_map(|(at, token)| match token.role {
        Role::Upright if is_of_noun(at) => Some(Token::word("upright")),
        Role::Particle
            if token.is_any("round") && tokens.get(at + 1).is_some_and(|it| it.role == Role::Word) =>
        {
            Some(Token::word("round"))
        }
        Role::Particle | Role::Upright => None,
        _ => Some(token.as_word()),
    });
    let mut words = Vec::from_iter(words);
    // "Bring it to me" is to fetch it.
    words.pop_if(|last| last.link() == Some(Link::To) && has(tokens, "me|us|here"));
    words
}

impl<'a> Reading<'a> {
    fn follow(&mut self, clause: &Clause, has_more: bool) -> Result<(), Puzzle> {
        let Setting { scene, profiles, .. } = self.reader.setting;
        let (before, words) = (self.clone(), spoken(&clause.tokens));
        let Err(puzzle) = self.follow_verb(clause, has_more) else { return Ok(()) };
        *self = before;
        // What has been refused for a reason is not to come back as an exact form.
        let is_open = |goal: &Goal| {
            let is_fixed = goal
                .condition
                .subject
                .id()
                .and_then(|id| scene.node(id))
                .is_some_and(|it| it.fixed && !scene.robots.contains_key(&it.id));
            match goal.condition.predicate {
                Predicate::Volume(_) => false,
                Predicate::Ph(_) | Predicate::Inspected(_) => true,
                _ => !is_fixed,
            }
        };
        let is_known = |goals: &Vec<Goal>| exact::names_only_known(goals, scene) && goals.iter().all(is_open);
        let stated = exact::goals(&words, profiles).ok().filter(is_known).ok_or(match puzzle {
            Puzzle::Unclear(_) => Puzzle::Unclear(words),
            other => other,
        })?;
        self.goals.extend(stated.into_iter().map(|goal| Goal { stage: clause.stage, ..goal }));
        Ok(())
    }

    fn follow_verb(&mut self, Clause { verb, tokens, .. }: &Clause, has_more: bool) -> Result<(), Puzzle> {
        let (rest, is_verb) = (object(tokens), |words: &str| tokens[0].is_any(words));
        let is_upright = *verb == Verb::Stand
            || tokens
                .array_windows()
                .any(|[last, it]| it.role == Role::Upright && !last.is_any("is|are|not"))
            || is_verb("set") && has(tokens, "up") && ends(&rest).next().is_none();
        if has(tokens, "alone")
            || is_verb("turn") && !is_upright
            || is_upright
                && (is_verb("hold") || !matches!(verb, Verb::Put | Verb::Fetch | Verb::Stand | Verb::Want))
        {
            return Err(unclear());
        }
        // To push a thing off is to let it fall.
        if is_verb("push|throw|toss|chuck|drop") && has(tokens, "off") && ends(&rest).next().is_none() {
            return Err(unclear());
        }
        if is_verb("push|pull|slide") && self.slide_by_hand(tokens, &rest) {
            return Ok(());
        }
        match verb {
            Verb::Pour | Verb::Fill => self.pour(tokens, &rest),
            Verb::Put | Verb::Fetch if has(tokens, "ml") => self.pour(tokens, &rest),
            Verb::Sort | Verb::Put | Verb::Want | Verb::Clear if has(tokens, "by-color|their|own") => {
                self.sort_by_color(&rest)
            }
            // "Tidy up:" and "sort the cubes:" say what the next commands are about.
            Verb::Clear if has_more && rest.is_empty() => Ok(()),
            Verb::Sort if has_more && ends(&rest).all(|(_, link)| link == Link::On) => {
                self.reader.topic = self.group(&rest)?;
                self.reader.mentioned.clear();
                Ok(())
            }
            Verb::Open => self.slide(&rest, State::Open),
            Verb::Close => self.slide(&rest, State::Closed),
            Verb::Inspect if super::wish::copula(&rest).is_some() => Err(unclear()),
            Verb::Inspect | Verb::Find => {
                let (subjects, count) = (self.subjects(&rest, &|_| true, None)?, self.goals.len());
                self.want(&subjects, Inspected {}.into());
                self.passing.extend(self.goals.iter().skip(count).filter(|_| *verb == Verb::Find).cloned());
                Ok(())
            }
            Verb::Mention | Verb::Spare | Verb::Visit => self.mention(*verb, &rest),
            Verb::Ditto => self.ditto(&rest),
            Verb::Swap => self.swap(&rest),
            Verb::Stack => self.stack_anywhere(&rest),
            Verb::Put if tokens.iter().any(|it| it.is_any("together") && it.text.contains(' ')) => {
                self.stack_anywhere(&rest)
            }
            Verb::Clear => self.clear(&rest, is_verb("empty|unload|clear|dump|unpack")),
            Verb::Deny if is_verb("make sure there is nothing|make sure nothing is") => {
                self.take_out(&[&[Token::word("everything")], &rest[..]].concat())
            }
            Verb::Deny => self.carry(&rest, Manner::Denied, |_, _| Err(unclear())),
            Verb::Put if has_more && is_verb("gather|collect") && ends(&rest).next().is_none() => {
                self.hold(&rest)
            }
            Verb::Ensure | Verb::Other => Err(unclear()),
            _ if has(tokens, "respectively") => self.carry_each(&rest),
            // To stand a bottle by the cup is to put it there.
            Verb::Stand if !has(tokens, "up|upright") && self.stands_already(&rest) => {
                self.take(Verb::Put, tokens, rest)
            }
            _ if is_upright => self.carry(&rest, Manner::Upright, |reading, rest| {
                reading
                    .subjects(rest, &is_loose, None)
                    .map(|subjects| reading.want(&subjects, Upright {}.into()))
            }),
            _ => self.take(*verb, tokens, rest),
        }
    }

    /// A later word on the same thing replaces what was only on the way to it.
    fn want(&mut self, subjects: &[Subject<'a>], predicate: Predicate) {
        let stage = self.reader.stage;
        for Subject { selector, nodes } in subjects {
            let condition = Condition { subject: selector.clone(), predicate: predicate.clone() };
            let is_on_the_way = |old: &Goal| match old.condition.predicate {
                _ if matches!(predicate, Predicate::Inspected(_)) => false,
                Predicate::Held(_) | Predicate::Not(_) | Predicate::Is(_) => old.stage == stage,
                _ => self.passing.contains(old),
            };
            self.goals.retain(|old| old.condition.subject != *selector || !is_on_the_way(old));
            if let Some(to) = condition.support() {
                self.reader.moves.extend(nodes.iter().map(|node| Move {
                    stage,
                    id: node.id.clone(),
                    to: to.to_owned(),
                }));
            }
            self.goals.push(Goal { id: String::new(), condition, stage });
        }
    }

    fn want_of(&mut self, node: &'a Node, predicate: Predicate) {
        self.want(&[Subject::of(node)], predicate);
    }

    /// A statement must be true, or its writer has some other thing in mind.
    fn mention(&mut self, verb: Verb, tokens: &[Token]) -> Result<(), Puzzle> {
        let definite = |it: &Token| if it.is_any("a|an") { Token::word("the") } else { it.clone() };
        let mut tokens = Vec::from_iter(without(tokens, "there").iter().map(definite));
        if let (Some(first), Some(last)) =
            (tokens.first_mut().filter(|it| it.is_any("it")), self.reader.referents.last())
        {
            *first = Token::word(&last.id.to_lowercase());
        }
        let nodes = self.reader.each_of(&tokens, &|_| true)?;
        match (verb, &nodes[..]) {
            (Verb::Visit, [place]) if place.fixed => self.reader.mention_place(place),
            (Verb::Visit, _) => self.reader.mention(&nodes),
            _ => {
                self.spared.extend(nodes.iter().filter(|_| verb == Verb::Spare));
                self.recall(Vec::from_iter(nodes.into_iter().map(Subject::of)));
            }
        }
        Ok(())
    }

    fn ditto(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let Some(last) = self.goals.last().map(|it| it.condition.clone()) else { return Err(unclear()) };
        let is_alike = |it: &&Goal| it.condition.subject == last.subject;
        match last.predicate {
            // Which of several things was done is not clear.
            _ if self.goals.iter().filter(is_alike).count() > 1 => {
                Err(Puzzle::Open(format!("what should be done with \"{}\"?", spoken(tokens))))
            }
            Predicate::Is(state) => self.slide(tokens, state),
            Predicate::Not(_) => self.take_out(tokens),
            Predicate::Volume(_) | Predicate::Ph(_) => Err(unclear()),
            predicate => {
                let end = self.reader.last_place.filter(|_| !predicate.definition().objects().is_empty());
                let is_any = matches!(predicate, Predicate::Inspected(_));
                self.subjects(tokens, &|node| is_any || is_loose(node), end)
                    .map(|subjects| self.want(&subjects, predicate))
            }
        }
    }

    fn slide(&mut self, tokens: &[Token], state: State) -> Result<(), Puzzle> {
        let scene = self.reader.setting.scene;
        let subjects = self.subjects(tokens, &|node| state::door_of(scene, &node.id).is_some(), None)?;
        for node in subjects.iter().flat_map(|it| &it.nodes) {
            let selector = Selector::Named(state::door_id(&node.id));
            self.want(&[Subject { selector, nodes: vec![node] }], state.into());
            self.reader.last_place = Some(node);
        }
        Ok(())
    }

    /// "Pull the drawer out", "push it back in". Returns whether that was meant.
    fn slide_by_hand(&mut self, tokens: &[Token], rest: &[Token]) -> bool {
        match (has(tokens, "out"), has(tokens, "in|back")) {
            (true, false) => self.slide(rest, State::Open).is_ok(),
            (false, true) => self.slide(&without(rest, "in"), State::Closed).is_ok(),
            _ => false,
        }
    }
}
