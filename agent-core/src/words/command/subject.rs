//! What a command is about: the things themselves, or a selection that also has those not seen yet.

use phy_workspaces::goal::Selector;
use phy_workspaces::scene::Node;
use phy_workspaces::selection::Selection;

use super::{Reading, is_loose};
use crate::words::phrase::{Apt, Quantity, Things};
use crate::words::token::{Token, has, spoken, without};
use crate::words::{Puzzle, Setting};

#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub selector: Selector,
    /// A count has none.
    pub nodes: Vec<&'a Node>,
}

impl<'a> Subject<'a> {
    pub fn of(node: &'a Node) -> Self {
        Self { selector: Selector::named(&node.id), nodes: vec![node] }
    }
}

fn nodes_of<'a>(subjects: &[Subject<'a>]) -> Vec<&'a Node> {
    subjects.iter().flat_map(|it| it.nodes.iter().copied()).collect()
}

impl<'a> Reading<'a> {
    /// The things of a list. `end` is where they go, if that is known.
    pub fn subjects(
        &mut self,
        tokens: &[Token],
        is_apt: Apt<'_>,
        end: Option<&Node>,
    ) -> Result<Vec<Subject<'a>>, Puzzle> {
        let mut subjects = Vec::new();
        let items = self.reader.items(tokens);
        self.reader.check_scope(&items, is_apt)?;
        for item in items {
            let found = match self.recalled(&item, is_apt) {
                Some(last) => last?,
                None => self.chosen(self.reader.things(&item, is_apt)?, end, has(&item, "more|another"))?,
            };
            self.reader.mentioned.extend(nodes_of(&found));
            subjects.extend(found);
        }
        self.recall(subjects.clone());
        Ok(subjects)
    }

    /// Makes them what `it` or `them` will mean.
    pub fn recall(&mut self, subjects: Vec<Subject<'a>>) {
        self.reader.mention(&nodes_of(&subjects));
        self.last = subjects;
    }

    /// What `them` stands for. `That` may be one thing or several.
    fn recalled(&self, tokens: &[Token], is_apt: Apt<'_>) -> Option<Result<Vec<Subject<'a>>, Puzzle>> {
        let nodes = nodes_of(&self.last);
        let fits = !self.last.is_empty() && nodes.iter().all(|node| is_apt(node));
        let is_meant = match &without(tokens, "all|both|of|each")[..] {
            [] if !tokens.is_empty() => nodes.len() != 1,
            [word] if word.is_any("them|they|those|these") => {
                nodes.len() != 1 || self.last[0].selector.id().is_none()
            }
            [word] if word.is_any("that") && fits => true,
            [word]
                if word.is_any("it") && fits && nodes.len() < 2 && self.last[0].selector.id().is_none() =>
            {
                nodes.len() == 1
            }
            _ => return None,
        };
        Some(match fits && is_meant {
            true => Ok(self.last.clone()),
            false => Err(Puzzle::Open(format!("what do you mean by \"{}\"?", spoken(tokens)))),
        })
    }

    /// With `is_more`, what is at the end already does not count.
    fn chosen(
        &self,
        mut things: Things<'a>,
        end: Option<&Node>,
        is_more: bool,
    ) -> Result<Vec<Subject<'a>>, Puzzle> {
        let Setting { scene, is_searched, .. } = self.reader.setting;
        let is_there = |node: &Node| end.is_some_and(|end| self.reader.rests_on(node, end));
        things.nodes.retain(|node| end.is_none_or(|end| end.id != node.id) && !(is_more && is_there(node)));
        let mut things = things.require_some()?;
        let each = |nodes: &[&'a Node]| Ok(nodes.iter().copied().map(Subject::of).collect());
        let selection = |things: &Things<'a>, at_least| {
            let selector = Selector::Matching(Selection::new(things.traits.clone()?, at_least).into());
            Some(Ok(vec![Subject {
                selector,
                nodes: if at_least.is_some() { Vec::new() } else { things.nodes.clone() },
            }]))
        };
        let may_be_more = !is_searched && scene.nodes.iter().any(|it| it.is_furniture() && !it.surveyed);
        // Of any that will do, those that have no goal yet and are not there.
        let has_goal = |node: &Node| self.reader.moves.iter().any(|it| it.id == node.id);
        if matches!(things.quantity, Quantity::Any | Quantity::AtLeast(_)) {
            things.nodes.sort_by_key(|node| (has_goal(node), is_there(node)));
        }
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
            Quantity::AtLeast(count) if self.must_choose => each(&things.nodes[..count]),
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
        let must_choose = std::mem::replace(&mut self.must_choose, true);
        let subjects = self.subjects(tokens, &is_loose, None);
        self.must_choose = must_choose;
        let nodes = nodes_of(&subjects?);
        if nodes.is_empty() {
            Err(Puzzle::Open(format!("which do you mean by \"{}\"?", spoken(tokens))))
        } else {
            Ok(nodes)
        }
    }

    /// For a verb that takes several things, and so makes a plural of a Chinese noun, which has no number.
    pub fn group(&mut self, tokens: &[Token]) -> Result<Vec<&'a Node>, Puzzle> {
        let is_bare = self.reader.items(tokens).len() == 1
            && !tokens.first().is_some_and(|it| it.is_any("the|a|that|it|them"));
        let is_singular =
            is_bare && self.reader.things(tokens, &is_loose).is_ok_and(|it| it.quantity == Quantity::One);
        self.nodes(&Vec::from_iter(
            is_singular.then(|| Token::word("all")).into_iter().chain(tokens.iter().cloned()),
        ))
    }
}
