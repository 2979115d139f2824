//! Several phrases with `and` between them, and the words that they share.

use phy_workspaces::scene::Node;

use super::head::{has_noun, is_adjective};
use super::{Apt, Reader, Slot, Things, name};
use crate::words::Puzzle;
use crate::words::lexicon::{Joint, Link, Role};
use crate::words::token::{Token, find_link, has};

impl<'a> Reader<'a> {
    /// Each item, in full.
    pub fn items(&self, tokens: &[Token]) -> Vec<Vec<Token>> {
        let mut items: Vec<Vec<Token>> = vec![Vec::new()];
        for (at, token) in tokens.iter().enumerate() {
            let Some(item) = items.last_mut() else { break };
            let rest = &tokens[at + 1..];
            let last_link = item.iter().rposition(|it| it.link().is_some());
            let is_inner = match last_link.and_then(|at| Some((at, item[at].link()?))) {
                _ if item.iter().any(|it| it.link() == Some(Link::Except)) => true,
                Some((_, Link::Between)) => !item.iter().any(|it| it.joint().is_some()),
                // "In the left and right trays".
                Some((at, _)) => !has_noun(&item[at + 1..]) && !has(&item[at..], "one|it"),
                None => false,
            };
            // "The cube, the red one" is one thing.
            let is_apposed = token.joint() == Some(Joint::Comma)
                && has_noun(item)
                && has(rest, "one|ones")
                && !rest.iter().any(|it| it.joint().is_some())
                && !has_noun(&rest[..rest.iter().take_while(|it| it.role == Role::Word).count()]);
            match token.joint() {
                Some(_) if is_apposed || item.is_empty() => {}
                Some(_) if !is_inner => items.push(Vec::new()),
                _ => item.push(token.clone()),
            }
        }
        // "Both the cup and the bowl".
        if let [first, _] = &mut items[..]
            && matches!(&first[..], [both, .., noun] if both.is_any("both") && !noun.lower.ends_with('s'))
        {
            first.remove(0);
        }
        let Some((last, earlier)) = items.split_last_mut() else { return items };
        let (head, tail) = last.split_at(last.iter().take_while(|it| it.role == Role::Word).count());
        for item in earlier.iter_mut().filter(|item| item.iter().all(|it| it.role == Role::Word)) {
            let words = Vec::from_iter(item.iter().map(|it| it.lower.as_str()).filter(|it| *it != "the"));
            let is_ref = self.setting.scene.nodes.iter().any(|node| name::is_ref(node, &words));
            let is_colored = item.iter().any(|it| name::hue(&it.lower).is_some());
            // In "the big and the small red cube", both are red cubes.
            if !has_noun(item) && has_noun(head) && !has(item, "one|ones|it|them") && (!is_ref || is_colored)
            {
                let is_shared = |it: &&Token| {
                    has_noun(std::slice::from_ref(it)) || !is_colored && name::hue(&it.lower).is_some()
                };
                let start = head.iter().position(|it| is_adjective(&it.lower)).map_or(0, |at| at + 1);
                item.extend(head[start..].iter().filter(is_shared).cloned());
            }
            // In "the cubes and pucks on the table", both are on the table.
            if head.first().is_some_and(|it| !it.is_any("the|a|an|all|every|that")) && !has(tokens, "plus") {
                item.extend_from_slice(tail);
            }
        }
        items
    }

    /// In "the red cubes and balls", the balls may be red too. In "the cubes and the balls but the red ones",
    /// red cubes may be left out too. It asks where that would make a difference.
    pub fn check_scope(&self, items: &[Vec<Token>], is_apt: Apt<'_>) -> Result<(), Puzzle> {
        if let Some((last, earlier)) = items.split_last()
            && let Some(at) = find_link(last, Link::Except)
        {
            for item in earlier {
                let things = self.things(item, is_apt)?;
                if self.things(&[item, &last[at..]].concat(), is_apt).is_ok_and(|it| it.nodes != things.nodes)
                {
                    return Err(things.which());
                }
            }
        }
        let color = |item: &[Token]| {
            item.iter().take_while(|it| it.role == Role::Word).find_map(|it| name::hue(&it.lower))
        };
        for [first, next] in items.array_windows() {
            let Some(hue) = color(first).filter(|_| color(next).is_none() && !has(next, "the|a|an|every"))
            else {
                continue;
            };
            let things = self.things(next, is_apt)?;
            if (1..things.nodes.len()).contains(&things.nodes.iter().filter(|it| it.hue == Some(hue)).count())
            {
                return Err(things.which());
            }
        }
        Ok(())
    }

    pub(super) fn list_in(
        &self,
        tokens: &[Token],
        is_apt: Apt<'_>,
        slot: Slot,
    ) -> Result<Vec<Things<'a>>, Puzzle> {
        let items = self.items(tokens);
        items.iter().map(|item| self.find(item, is_apt, slot)).collect()
    }

    pub fn list(&self, tokens: &[Token], is_apt: Apt<'_>) -> Result<Vec<Things<'a>>, Puzzle> {
        self.list_in(tokens, is_apt, Slot::Thing)
    }

    /// All the things of a list, none of which may be in doubt.
    pub fn each_of(&self, tokens: &[Token], is_apt: Apt<'_>) -> Result<Vec<&'a Node>, Puzzle> {
        let lists: Result<Vec<_>, _> = self.list(tokens, is_apt)?.into_iter().map(Things::each).collect();
        Ok(lists?.concat())
    }
}
