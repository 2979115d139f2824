//! From commands, joined by `and` and `then`, to goals.

use phy_workspaces::geometry::round;
use phy_workspaces::goal::{Condition, Goal, MAX_STAGE, Selector};
use phy_workspaces::predicate::{Held, In, Inspected, Near, On, Predicate, Upright};
use phy_workspaces::scene::Node;
use phy_workspaces::selection::Selection;
use phy_workspaces::state::State;

use super::phrase::{Quantity, Reader, Things, has_noun};
use super::token::{Link, Role, Token, Verb, spoken};
use super::{Puzzle, Setting, exact};

const WITHIN_M: f64 = 0.15;

/// A verb with all that belongs to it.
struct Clause {
    verb: Option<Verb>,
    tokens: Vec<Token>,
}

/// What a verb asks beside a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Plain,
    Upright,
    Stacked,
    /// In "pick up the cube by the bowl", the link says where it is. Only one like `into` says where it goes.
    Taking,
}

/// What a command is about.
#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub selector: Selector,
    pub nodes: Vec<&'a Node>,
}

#[derive(Clone)]
pub(super) struct Reading<'a> {
    pub reader: Reader<'a>,
    stage: u32,
    pub goals: Vec<Goal>,
    /// For `them`.
    last: Vec<Subject<'a>>,
    /// Where this stage leaves things.
    moves: Vec<(String, String)>,
}

pub(super) fn goals(tokens: &[Token], setting: Setting<'_>) -> Result<Vec<Goal>, Puzzle> {
    let stages: Vec<Vec<Clause>> =
        tokens.split(|it| it.role == Role::Then).map(clauses).filter(|it| !it.is_empty()).collect();
    let is_odd =
        |clause: &&Clause| clause.verb.is_none() || clause.tokens.iter().any(|it| it.role == Role::Barred);
    if let Some(odd) =
        stages.iter().flatten().find(is_odd).or(stages.get(MAX_STAGE as usize).and_then(|it| it.first()))
    {
        return Err(Puzzle::Unclear(spoken(&odd.tokens)));
    }
    let mut reading = Reading {
        reader: Reader::new(setting),
        stage: 0,
        goals: Vec::new(),
        last: Vec::new(),
        moves: Vec::new(),
    };
    for stage in stages {
        reading.stage += 1;
        reading.reader.moved.append(&mut reading.moves);
        stage.iter().try_for_each(|clause| reading.follow(clause))?;
    }
    let numbered = reading
        .goals
        .into_iter()
        .zip(1..)
        .map(|(goal, number)| Goal { id: format!("goal_{number}"), ..goal });
    Ok(numbered.collect())
}

/// An `and` joins two clauses, or two things in one. In "put a on b and c on d" the verb holds for both.
fn clauses(tokens: &[Token]) -> Vec<Clause> {
    let has_link = |tokens: &[Token]| tokens.iter().any(|token| token.link().is_some());
    let segments: Vec<&[Token]> =
        tokens.split(|token| token.role == Role::And).filter(|it| !it.is_empty()).collect();
    let mut clauses: Vec<Clause> = Vec::new();
    for segment in segments {
        let goes_on = |last: &Clause| {
            let links = || last.tokens.iter().filter_map(Token::link);
            match last.verb {
                Some(Verb::Put | Verb::Stack | Verb::Sort | Verb::Fetch | Verb::Pour | Verb::Fill) => {
                    links().all(|link| matches!(link, Link::From | Link::OutOf))
                        || segment[0].lower.parse::<f64>().is_ok() && !has_link(segment)
                }
                _ => true,
            }
        };
        match (segment[0].role, clauses.last_mut()) {
            (Role::Verb(verb), _) => clauses.push(Clause { verb: Some(verb), tokens: segment.to_vec() }),
            (_, Some(last)) if goes_on(last) => {
                last.tokens.push(Token { role: Role::And, ..Token::word(",") });
                last.tokens.extend_from_slice(segment);
            }
            (_, Some(last)) => {
                let (verb, tokens) = (last.verb, [&last.tokens[..1], segment].concat());
                clauses.push(Clause { verb, tokens });
            }
            (_, None) => clauses.push(Clause { verb: None, tokens: segment.to_vec() }),
        }
    }
    clauses
}

fn is_loose(node: &Node) -> bool {
    !node.fixed
}

pub(super) fn bears(node: &Node) -> bool {
    node.surface.is_some() || node.is_hollow()
}

/// People say "in" and "on" loosely, so the place decides.
pub(super) fn resting(place: &Node) -> Predicate {
    match place.surface.map_or(place.vessel.is_some(), |surface| surface.contains) {
        true => In { container: place.id.clone() }.into(),
        false => On { support: place.id.clone() }.into(),
    }
}

fn denied(predicate: Predicate) -> Result<Predicate, Puzzle> {
    predicate.negated().map_err(Puzzle::Open)
}

impl<'a> Reading<'a> {
    fn follow(&mut self, clause: &Clause) -> Result<(), Puzzle> {
        let Setting { scene, profiles, .. } = self.reader.setting;
        let (before, words) = (self.clone(), spoken(&clause.tokens));
        let Err(puzzle) = self.follow_verb(clause) else { return Ok(()) };
        *self = before;
        let is_known = |goals: &Vec<Goal>| exact::names_only_known(goals, scene);
        let stated = exact::goals(&words, profiles).ok().filter(is_known).ok_or(match puzzle {
            Puzzle::Unclear(_) => Puzzle::Unclear(words),
            other => other,
        })?;
        self.goals.extend(stated.into_iter().map(|goal| Goal { stage: self.stage, ..goal }));
        Ok(())
    }

    fn follow_verb(&mut self, Clause { verb, tokens }: &Clause) -> Result<(), Puzzle> {
        let has = |words: &str| tokens.iter().any(|token| token.is_any(words));
        let is_upright = *verb == Some(Verb::Stand) || tokens.iter().any(|token| token.role == Role::Upright);
        let belongs = |token: &&Token| {
            !matches!(token.role, Role::Particle | Role::Upright) && !token.is_any("me|here|by-color")
        };
        let mut rest: Vec<Token> = tokens.iter().skip(1).filter(belongs).cloned().collect();
        // "Bring it to me" is to fetch it.
        rest.pop_if(|last| last.link() == Some(Link::To) && has("me"));
        let manner = match verb {
            _ if is_upright => Manner::Upright,
            Some(Verb::Stack) => Manner::Stacked,
            Some(Verb::Fetch | Verb::Remove) => Manner::Taking,
            _ => Manner::Plain,
        };
        match verb.ok_or_else(|| Puzzle::Unclear(String::new()))? {
            _ if has("turn") && !is_upright => Err(Puzzle::Unclear(String::new())),
            Verb::Sort | Verb::Put if has("by-color|matching") => self.sort_by_color(&rest),
            Verb::Open => self.slide(&rest, State::Open),
            Verb::Close => self.slide(&rest, State::Closed),
            Verb::Inspect => {
                let subjects = self.subjects(&rest, &|_| true, None)?;
                self.want(&subjects, Inspected {}.into());
                Ok(())
            }
            Verb::Swap => self.swap(&rest),
            verb @ (Verb::Pour | Verb::Fill) => self.pour(&rest, verb == Verb::Fill),
            Verb::Clear => self.clear(&rest, has("empty|unload|clear")),
            Verb::Other => Err(Puzzle::Unclear(String::new())),
            verb => self.carry(&rest, manner, |reading, rest| match verb {
                _ if is_upright => reading
                    .subjects(rest, &is_loose, None)
                    .map(|subjects| reading.want(&subjects, Upright {}.into())),
                Verb::Stack => reading.stack(rest).map(drop),
                Verb::Remove => reading.take_out(rest),
                Verb::Fetch if has("out|away") || rest.iter().any(|it| it.link() == Some(Link::OutOf)) => {
                    reading.take_out(rest)
                }
                Verb::Fetch => reading.hold(rest),
                Verb::Put if has("me") => reading.hold(rest),
                Verb::Put if has("down") => reading.put_down(rest),
                Verb::Put if rest.iter().any(|it| it.link() == Some(Link::OutOf)) => reading.take_out(rest),
                _ => reading
                    .subjects(rest, &is_loose, None)
                    .and(Err(Puzzle::Open(format!("where should \"{}\" go?", spoken(rest))))),
            }),
        }
    }

    /// A later word on the same thing replaces what was only on the way to it.
    pub fn want(&mut self, subjects: &[Subject<'a>], predicate: Predicate) {
        for Subject { selector, nodes } in subjects {
            let condition = Condition { subject: selector.clone(), predicate: predicate.clone() };
            let is_on_the_way = |old: &Goal| {
                old.stage == self.stage
                    && old.condition.subject == *selector
                    && matches!(
                        old.condition.predicate,
                        Predicate::Held(_) | Predicate::Not(_) | Predicate::Is(_)
                    )
                    && !matches!(predicate, Predicate::Inspected(_))
            };
            self.goals.retain(|old| !is_on_the_way(old));
            self.moves.extend(
                condition
                    .support()
                    .iter()
                    .flat_map(|to| nodes.iter().map(|node| (node.id.clone(), (*to).to_owned()))),
            );
            self.goals.push(Goal { id: String::new(), condition, stage: self.stage });
        }
    }

    /// The things of a list. `end` is where they go, if that is known.
    pub fn subjects(
        &mut self,
        tokens: &[Token],
        is_apt: &dyn Fn(&Node) -> bool,
        end: Option<&Node>,
    ) -> Result<Vec<Subject<'a>>, Puzzle> {
        if matches!(tokens, [only] | [only, _] if only.is_any("them")) && !self.last.is_empty() {
            return Ok(self.last.clone());
        }
        let items: Vec<&[Token]> = tokens.split(|token| token.role == Role::And).collect();
        // In "the red and the blue cube", the noun holds for both.
        let noun = items.last().and_then(|last| last.iter().take_while(|it| it.role == Role::Word).last());
        let mut subjects = Vec::new();
        for item in &items {
            let is_id = matches!(item, [.., last] if self.reader.setting.scene.node(&last.text).is_some());
            let shared = noun.filter(|_| !has_noun(item) && !is_id && items.len() > 1);
            let item: Vec<Token> = item.iter().chain(shared).cloned().collect();
            let things = self.reader.things(&item, is_apt)?.require_some()?;
            subjects.extend(self.chosen(things, end)?);
        }
        self.reader.mentioned.extend(subjects.iter().flat_map(|subject| &subject.nodes));
        self.last.clone_from(&subjects);
        Ok(subjects)
    }

    fn chosen(&self, mut things: Things<'a>, end: Option<&Node>) -> Result<Vec<Subject<'a>>, Puzzle> {
        let Setting { scene, is_searched, .. } = self.reader.setting;
        things.nodes.retain(|node| end.is_none_or(|end| end.id != node.id));
        let mut things = things.require_some()?;
        let each = |nodes: &[&'a Node]| {
            Ok(nodes
                .iter()
                .map(|it| Subject { selector: Selector::named(&it.id), nodes: vec![it] })
                .collect())
        };
        let selection = |things: &Things<'a>, at_least| {
            let selector = Selector::Matching(Selection::new(things.traits.clone()?, at_least).into());
            Some(Ok(vec![Subject {
                selector,
                nodes: if at_least.is_some() { Vec::new() } else { things.nodes.clone() },
            }]))
        };
        let may_be_more = !is_searched
            && scene.nodes.iter().any(|it| it.blocks_floor() && it.surface.is_some() && !it.surveyed);
        things.nodes.sort_by_key(|node| end.is_some_and(|end| self.reader.rests_on(node, end)));
        match things.quantity {
            Quantity::One if things.nodes.len() > 1 => Err(things.which()),
            Quantity::One | Quantity::Any => each(&things.nodes[..1]),
            Quantity::Exactly(count) | Quantity::AtLeast(count)
                if things.nodes.len() < count || count == 0 =>
            {
                Err(Puzzle::Unseen(things.words))
            }
            Quantity::Exactly(count) if things.nodes.len() > count => Err(things.which()),
            Quantity::Exactly(_) => each(&things.nodes),
            Quantity::AtLeast(count) => {
                selection(&things, Some(count)).unwrap_or_else(|| each(&things.nodes[..count]))
            }
            Quantity::All => selection(&things, None).unwrap_or_else(|| {
                match may_be_more && things.nodes.iter().any(|it| !it.fixed) {
                    true => Err(Puzzle::Unseen(things.words.clone())),
                    false => each(&things.nodes),
                }
            }),
        }
    }

    /// The same things one by one, for what needs them in some order.
    pub fn nodes(&mut self, tokens: &[Token]) -> Result<Vec<&'a Node>, Puzzle> {
        let nodes = Vec::from_iter(
            self.subjects(tokens, &is_loose, None)?.into_iter().flat_map(|subject| subject.nodes),
        );
        if nodes.is_empty() {
            Err(Puzzle::Open(format!("which do you mean by \"{}\"?", spoken(tokens))))
        } else {
            Ok(nodes)
        }
    }

    pub fn want_of(&mut self, node: &'a Node, predicate: Predicate) {
        self.want(&[Subject { selector: Selector::named(&node.id), nodes: vec![node] }], predicate);
    }

    /// Tries each link as the one that says where things go, and then `unplaced`, with none that does.
    pub fn carry(
        &mut self,
        tokens: &[Token],
        manner: Manner,
        unplaced: impl FnOnce(&mut Self, &[Token]) -> Result<(), Puzzle>,
    ) -> Result<(), Puzzle> {
        let links = tokens.iter().enumerate().filter_map(|(at, token)| Some((at, token.link()?)));
        let mut links: Vec<(usize, Link)> =
            links.filter(|(_, link)| !matches!(link, Link::From | Link::OutOf | Link::With)).collect();
        let motion =
            links.iter().copied().find(|(_, link)| matches!(link, Link::Onto | Link::Into | Link::To));
        links.retain(|link| motion.map_or(manner != Manner::Taking, |motion| motion == *link));
        let read_at = |(at, link): (usize, Link)| {
            let mut reading = self.clone();
            reading.move_to(&tokens[..at], link, &tokens[at + 1..], manner).map(|()| reading)
        };
        let (mut readings, mut puzzles) = (Vec::new(), Vec::new());
        links.iter().map(|link| read_at(*link)).for_each(|tried| match tried {
            Ok(reading) => readings.push(reading),
            Err(puzzle) => puzzles.push(puzzle),
        });
        // "Fetch the jam on the shelf" says where it is.
        let is_in_vain = |reading: &Self| {
            let mut moves = reading.moves[self.moves.len()..].iter().peekable();
            moves.peek().is_some()
                && moves.all(|(id, to)| {
                    self.reader.setting.scene.node(id).is_some_and(|it| self.reader.support(it) == Some(to))
                })
        };
        readings.sort_by_key(is_in_vain);
        let mut plain = self.clone();
        let as_plain =
            if motion.is_none() { unplaced(&mut plain, tokens) } else { Err(Puzzle::Unclear(String::new())) };
        *self = match (&readings[..], as_plain) {
            ([one, two, ..], _) if !is_in_vain(two) && one.goals != two.goals => {
                return Err(Puzzle::Open(format!(
                    "\"{}\" can be read in two ways; say `into` or `onto` before the place to go",
                    spoken(tokens)
                )));
            }
            ([one, ..], Ok(())) if is_in_vain(one) || manner == Manner::Upright => plain,
            ([one, ..], _) => one.clone(),
            ([], Ok(())) => plain,
            ([], Err(puzzle)) => return Err(puzzles.into_iter().max().unwrap_or(puzzle)),
        };
        Ok(())
    }

    fn move_to(&mut self, what: &[Token], link: Link, place: &[Token], manner: Manner) -> Result<(), Puzzle> {
        let profiles = self.reader.setting.profiles;
        let is_robot =
            |id: &String| matches!(place, [.., last] if last.lower == id.to_lowercase()) && link == Link::To;
        if let Some(robot) = profiles.iter().map(|profile| &profile.id).find(|id| is_robot(id)) {
            let subjects = self.subjects(what, &is_loose, None)?;
            self.want(&subjects, Held { robot: robot.clone() }.into());
            return Ok(());
        }
        // The place may be `it` or `the other tray`, so the things are read first, and again once it is known.
        let mut trial = self.clone();
        let moved = trial.subjects(what, &is_loose, None)?;
        let is_moved = |node: &Node| matches!(&moved[..], [only] if only.selector.is(&node.id));
        let is_beside = matches!(link, Link::Near | Link::Side(_));
        let end = trial.reader.things(place, &|node| !is_moved(node) && (is_beside || bears(node)))?.one()?;
        let subjects = self.subjects(what, &is_loose, Some(end))?;
        let at = self.reader.mentioned.len().saturating_sub(subjects.iter().map(|it| it.nodes.len()).sum());
        self.reader.mentioned.insert(at, end);
        let predicate = match link {
            _ if is_beside && end.blocks_floor() => {
                return Err(Puzzle::Open(format!("name a thing on {} to put it beside", end.id)));
            }
            Link::Near if end.fixed => {
                return Err(Puzzle::Open(format!("say on which side of {} it should go", end.id)));
            }
            Link::Near => Near {
                other: end.id.clone(),
                within_m: round(WITHIN_M.max(end.footprint().reach_m() + 0.1), 2),
            }
            .into(),
            Link::Side(quarters) => Predicate::side(quarters, &end.id),
            _ => resting(end),
        };
        match manner {
            Manner::Stacked if !matches!(&subjects[..], [only] if only.nodes.len() == 1) => {
                let lowest = self.stack(what)?;
                self.want_of(lowest, predicate);
                return Ok(());
            }
            Manner::Upright => self.want(&subjects, Upright {}.into()),
            _ => {}
        }
        self.want(&subjects, predicate);
        Ok(())
    }

    fn only_robot(&self) -> Result<String, Puzzle> {
        let able = Vec::from_iter(
            self.reader
                .setting
                .profiles
                .iter()
                .filter(|it| it.can("pick") || it.can("pick_up"))
                .map(|it| it.id.clone()),
        );
        match &able[..] {
            [only] => Ok(only.clone()),
            [] => Err(Puzzle::Open("no robot here can pick things up".to_owned())),
            _ => Err(Puzzle::Open(format!(
                "which robot should hold it: {}? Say `give … to …`",
                able.join(" or ")
            ))),
        }
    }

    fn hold(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let subjects = self.subjects(tokens, &is_loose, None)?;
        self.want(&subjects, Held { robot: self.only_robot()? }.into());
        Ok(())
    }

    fn put_down(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let scene = self.reader.setting.scene;
        self.reader
            .mentioned
            .splice(..0, scene.nodes.iter().filter(|node| !scene.holders(&node.id).is_empty()));
        let subjects = self.subjects(tokens, &is_loose, None)?;
        self.want(&subjects, denied(Held { robot: self.only_robot()? }.into())?);
        Ok(())
    }

    pub fn take_out(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        for subject in self.subjects(tokens, &is_loose, None)? {
            let selected = if let Selector::Matching(it) = &subject.selector {
                it.traits.place.as_deref()
            } else {
                None
            };
            let mut places: Vec<&str> = selected
                .into_iter()
                .chain(subject.nodes.iter().filter_map(|it| self.reader.support(it)))
                .collect();
            places.dedup();
            let place =
                Some(places).filter(|it| it.len() == 1).and_then(|it| self.reader.setting.scene.node(it[0]));
            let place = place.ok_or_else(|| {
                Puzzle::Open(format!("out of what should \"{}\" be taken?", spoken(tokens)))
            })?;
            self.reader.mentioned.insert(0, place);
            self.want(&[subject], denied(resting(place))?);
        }
        Ok(())
    }
}
