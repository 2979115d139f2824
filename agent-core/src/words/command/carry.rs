//! Which words say where things go, and the goal of their being there.

use phy_workspaces::geometry::round;
use phy_workspaces::predicate::{Held, Near, Predicate, Upright};
use phy_workspaces::scene::Node;

use super::{Reading, denied, is_loose, resting, unclear};
use crate::words::Puzzle;
use crate::words::lexicon::Link;
use crate::words::phrase::{Things, bears};
use crate::words::token::{Token, ends, find_link, has, spoken};

const WITHIN_M: f64 = 0.15;

/// What a verb asks beside a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Plain,
    Upright,
    Stacked,
    /// The place is where they must not be.
    Denied,
    /// In "take the cube by the bowl", the link says where it is. Only one like `to` says where it goes.
    Taking,
    /// Nor does `to`.
    Grasping,
}

impl<'a> Reading<'a> {
    /// Tries each link as the one that says where things go, and then `unplaced`, with none that does.
    pub fn carry(
        &mut self,
        tokens: &[Token],
        manner: Manner,
        unplaced: impl FnOnce(&mut Self, &[Token]) -> Result<(), Puzzle>,
    ) -> Result<(), Puzzle> {
        let mut links =
            Vec::from_iter(ends(tokens).filter(|(_, link)| manner != Manner::Grasping || *link != Link::To));
        let has_motion = links.iter().any(|(_, link)| link.is_motion());
        // The `to` of "the closest cube to the bowl" may be no motion.
        let is_sure = has_motion && !has(tokens, "nearest|closest");
        links.retain(|(_, link)| {
            link.is_motion() || !is_sure && !matches!(manner, Manner::Taking | Manner::Grasping)
        });
        let (mut readings, mut puzzles) = (Vec::new(), Vec::new());
        for (at, link) in links {
            let (what, place) = (&tokens[..at], &tokens[at + 1..]);
            // What is excepted at the end is one of the things, or after `not`, may be another place.
            let except = find_link(place, Link::Except);
            let of_things = except.map(|at| ([what, &place[at..]].concat(), &place[..at]));
            let as_written = except
                .is_none_or(|at| place[at].is_any("not|but not|and not|rather than"))
                .then(|| (what.to_vec(), place));
            for (what, place) in of_things.into_iter().chain(as_written) {
                let mut reading = self.clone();
                match reading.move_to(&what, link, place, manner) {
                    Ok(()) => readings.push(reading),
                    Err(puzzle) => puzzles.push(puzzle),
                }
            }
        }
        // "I need the jam on the shelf" may say where it is.
        let is_in_vain = |reading: &Self| {
            let moves = &reading.reader.moves[self.reader.moves.len()..];
            let under = |id: &str| self.reader.support(self.reader.setting.scene.node(id)?);
            !moves.is_empty() && moves.iter().all(|it| under(&it.id).is_some_and(|under| under.id == it.to))
        };
        readings.sort_by_key(is_in_vain);
        let mut plain = self.clone();
        let as_plain = if has_motion { Err(unclear()) } else { unplaced(&mut plain, tokens) };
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

    /// "Put a and b on c and d respectively."
    pub fn carry_each(&mut self, tokens: &[Token]) -> Result<(), Puzzle> {
        let (at, link) = ends(tokens).next().ok_or_else(unclear)?;
        let [things, places] = [&tokens[..at], &tokens[at + 1..]].map(|it| self.reader.items(it));
        if things.len() != places.len() {
            return Err(Puzzle::Open(format!("which of \"{}\" goes where?", spoken(&tokens[..at]))));
        }
        things
            .iter()
            .zip(&places)
            .try_for_each(|(what, place)| self.move_to(what, link, place, Manner::Plain))
    }

    /// The thing that `place` names, for a reading that has just mentioned what goes there.
    fn end(&self, link: Link, place: &[Token]) -> Result<(Link, &'a Node), Puzzle> {
        let is_moved = |node: &Node| matches!(&self.last[..], [only] if only.selector.is(&node.id));
        let is_solid = |node: &Node| !node.fixed && !node.is_hollow() && node.vessel.is_none();
        let is_apt = |node: &Node| {
            !is_moved(node)
                && (link.is_beside() || bears(node))
                && !(matches!(link, Link::In | Link::Into) && is_solid(node))
        };
        // Nothing is in a table, and in "take the jam off the plate and put the cup on it", `it` is the plate.
        let is_flat = |node: &Node| node.surface.is_some_and(|it| !it.contains && it.open_yaw.is_none());
        let was_freed =
            self.goals.last().is_some_and(|it| matches!(it.condition.predicate, Predicate::Not(_)));
        let found = match place {
            [] | [_] if place.iter().all(|it| it.is_any("it")) => {
                let word = Token::word(if was_freed && !link.is_beside() { "there" } else { "it" });
                let is_inside = matches!(link, Link::In | Link::Into);
                let found = self.reader.places(std::slice::from_ref(&word), &|node| {
                    is_apt(node) && !(is_inside && is_flat(node) && node.fixed)
                });
                found.or_else(|_| self.reader.places(&[word], &is_apt))
            }
            // "Put it where the jam is", "in with the jam".
            [first, ..] if matches!(first.link(), Some(Link::With | Link::Having)) && !link.is_beside() => {
                let other = self.reader.things(&place[1..], &is_loose)?.one()?;
                let under = self.reader.support(other).filter(|it| !it.blocks_floor());
                let vague = || Puzzle::Open(format!("name the place of {}, or a side of it", other.id));
                return under.map(|under| (link, under)).ok_or_else(vague);
            }
            _ => self.reader.places(place, &is_apt),
        };
        found.and_then(Things::one).map(|end| (link, end)).or_else(|puzzle| {
            // "On the table next to the bowl" is next to the bowl.
            let (at, side) =
                ends(place).find(|(_, it)| it.is_beside() && !link.is_beside()).ok_or(puzzle.clone())?;
            let (under, (_, other)) =
                (self.reader.places(&place[..at], &bears)?.one()?, self.end(side, &place[at + 1..])?);
            if under.blocks_floor() && self.reader.rests_on(other, under) {
                Ok((side, other))
            } else {
                Err(puzzle)
            }
        })
    }

    fn move_to(&mut self, what: &[Token], link: Link, place: &[Token], manner: Manner) -> Result<(), Puzzle> {
        let is_robot = |id: &&String| {
            matches!(place, [last] | [_, last] if last.lower == id.to_lowercase()) && link == Link::To
        };
        if let Some(robot) = self.reader.setting.profiles.iter().map(|profile| &profile.id).find(is_robot) {
            let subjects = self.subjects(what, &is_loose, None)?;
            self.want(&subjects, Held { robot: robot.clone() }.into());
            return Ok(());
        }
        // To want no cube there is to want every cube elsewhere.
        let every = |it: &Token| {
            if manner == Manner::Denied && it.is_any("a|an|any") { Token::word("all") } else { it.clone() }
        };
        let what = &Vec::from_iter(what.iter().map(every));
        // The place may be `it` or `the other tray`, so the things are read first, and again once it is known.
        let mut trial = self.clone();
        let before = trial.reader.referents.clone();
        if manner == Manner::Stacked {
            trial.tower(what).map(drop)
        } else {
            trial.subjects(what, &is_loose, None).map(drop)
        }?;
        if trial.last.len() > 1 {
            trial.reader.referents = before;
        }
        // In "from the white plate to the green one", the green one is a plate.
        let source = trial.last.iter().flat_map(|it| &it.nodes).find_map(|it| self.reader.support(it));
        let is_named =
            what.iter().any(|it| matches!(it.link(), Some(Link::From | Link::OutOf | Link::In | Link::On)));
        trial.reader.last_place =
            source.filter(|_| is_named && !has(place, "there")).or(trial.reader.last_place);
        trial
            .reader
            .mentioned
            .extend(source.filter(|_| link == Link::To && find_link(what, Link::From).is_some()));
        let (link, end) = trial.end(link, place)?;
        let predicate = beside_or_on(link, end)?;
        if manner == Manner::Stacked && !matches!(&trial.last[..], [only] if only.nodes.len() == 1) {
            let tower = Vec::from_iter(self.tower(what)?.into_iter().filter(|it| *it != end));
            self.build(&tower);
            self.want_of(tower.first().ok_or_else(unclear)?, predicate);
            return Ok(());
        }
        let subjects = self.subjects(what, &is_loose, Some(end))?;
        self.reader.mention_place(end);
        self.recall(subjects.clone());
        match manner {
            Manner::Upright => self.want(&subjects, Upright {}.into()),
            Manner::Denied
                if link.is_beside()
                    || !subjects.iter().flat_map(|it| &it.nodes).any(|it| self.reader.rests_on(it, end)) =>
            {
                return Err(Puzzle::Open(format!(
                    "say where \"{}\" should go, not where it should not",
                    spoken(what)
                )));
            }
            _ => {}
        }
        self.want(&subjects, if manner == Manner::Denied { denied(predicate)? } else { predicate });
        Ok(())
    }
}

fn beside_or_on(link: Link, end: &Node) -> Result<Predicate, Puzzle> {
    let near = || {
        Near { other: end.id.clone(), within_m: round(WITHIN_M.max(end.footprint().reach_m() + 0.1), 2) }
            .into()
    };
    match link {
        _ if link.is_beside() && end.blocks_floor() => {
            Err(Puzzle::Open(format!("name a thing on {} to put it beside", end.id)))
        }
        Link::Near if end.fixed => Err(Puzzle::Open(format!("say on which side of {} it should go", end.id))),
        Link::Near => Ok(near()),
        Link::Away => denied(near()),
        Link::Side(quarters) => Ok(Predicate::side(quarters, &end.id)),
        _ => Ok(resting(end)),
    }
}
