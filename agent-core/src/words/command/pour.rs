//! Pouring, which adds to a level, and filling, which reaches one.

use phy_workspaces::predicate::{Predicate, Volume};
use phy_workspaces::scene::Node;

use super::carry::Manner;
use super::{Reading, unclear};
use crate::words::Puzzle;
use crate::words::lexicon::{Link, Role, Verb};
use crate::words::phrase::number;
use crate::words::token::{Token, has, without};

const TOLERANCE_ML: f64 = 10.0;
const MAX_ML: f64 = 10_000.0;

/// Where the words of the amount begin and end, and how many mL it is.
fn amount(tokens: &[Token]) -> Option<(usize, usize, f64)> {
    let unit = tokens.iter().position(|it| it.is_any("ml|l|litre|litres|liter|liters"))?;
    let scale = if tokens[unit].is_any("ml") { 1.0 } else { 1000.0 };
    let last = tokens[..unit].last()?;
    if let Ok(figure) = last.lower.parse::<f64>() {
        // "1,000" has been read as two numbers.
        let is_split =
            matches!(&tokens[..unit], [.., figure, comma, _] if figure.is_number() && comma.is_any(","));
        return (!is_split).then_some((unit - 1, unit + 1, figure * scale));
    }
    let is_part = |at: &usize| {
        !tokens[*at].is_number() && number(&tokens[*at].lower).is_some()
            || tokens[*at].is_any("and") && has(&tokens[at.saturating_sub(1)..*at], "hundred")
    };
    let start = (0..unit).rev().take_while(is_part).last()?;
    let parts = tokens[start..unit].iter().filter_map(|it| number(&it.lower)).map(|it| it as f64);
    let figure =
        parts.fold(0.0, |sum: f64, part| if part == 100.0 { sum.max(1.0) * part } else { sum + part });
    Some((start, unit + 1, figure * scale))
}

impl<'a> Reading<'a> {
    pub fn pour(&mut self, clause: &[Token], tokens: &[Token]) -> Result<(), Puzzle> {
        let how_much = || Puzzle::Open("how many mL should it be?".to_owned());
        let is_added = has(tokens, "another|more|extra|additional") || clause[0].is_any("top up|top off");
        let tokens = &without(tokens, "another|more|extra|additional")[..];
        let Some((start, end, ml)) = amount(tokens) else {
            // "Add the cube to the tray."
            let is_thing = clause[0].is_any("add") && !has(tokens, "water|ml");
            let mut reading = self.clone();
            let is_dry =
                |reading: &Self| reading.last.iter().flat_map(|it| &it.nodes).all(|it| it.vessel.is_none());
            if !is_thing
                || reading.carry(tokens, Manner::Plain, |_, _| Err(unclear())).is_err()
                || !is_dry(&reading)
            {
                return Err(how_much());
            }
            *self = reading;
            return Ok(());
        };
        if !(0.0..=MAX_ML).contains(&ml) {
            return Err(Puzzle::Open(format!("a volume is from 0 to {MAX_ML} mL")));
        }
        let filler = "of|about|around|roughly|approximately|the|a|an|some|mark|line|level|total|,";
        let is_to = without(&tokens[..start], filler).last().is_some_and(|it| it.link() == Some(Link::To));
        let is_filling = clause[0].verb() == Some(Verb::Fill);
        let is_level = is_to || is_filling && !is_added;
        let (before, after) = (without(&tokens[..start], filler), without(&tokens[end..], filler));
        // "Give the cup 50 mL of water."
        let is_given = !before.is_empty() && !tokens.iter().any(|it| it.link().is_some());
        let with = is_given.then(|| Token::new(Role::Link(Link::With), "with"));
        let rest = Vec::from_iter(before.into_iter().chain(with).chain(after));
        let (targets, sources) =
            self.vessels(&rest, is_filling || is_given || is_to && !has(&rest, "into|in"))?;
        // A goal cannot name its source, so there must be no other that the planner could take.
        let is_source = |node: &Node| {
            !targets.contains(&node) && node.vessel.as_ref().is_some_and(|it| it.volume_ml > 0.0)
        };
        for words in sources {
            // Any water is water, though one vessel may have that ref.
            let any_water = matches!(words, [only] if only.is_any("water")).then(|| Token::word("all"));
            let words = Vec::from_iter(any_water.into_iter().chain(words.iter().cloned()));
            let meant = self.reader.things(&words, &is_source)?.require_some()?.nodes;
            if let Some(other) =
                self.reader.setting.scene.nodes.iter().find(|it| is_source(it) && !meant.contains(it))
            {
                return Err(Puzzle::Open(format!(
                    "the planner chooses what to pour from, and might take {}; say `fill … to … mL`",
                    other.id
                )));
            }
        }
        if targets.len() > 1 && !is_level && !has(tokens, "each|both|every|all") {
            return Err(Puzzle::Open(format!("should each get {ml} mL?")));
        }
        for target in &targets {
            if is_level && !is_to && has(&rest, "with") && self.level(target).is_ok_and(|ml| ml > 0.0) {
                return Err(Puzzle::Open(format!(
                    "{} is not empty; should it get {ml} mL more, or be filled to {ml} mL?",
                    target.id
                )));
            }
            let target_ml = if is_level { ml } else { self.level(target)? + ml };
            if let Some(most) =
                target.vessel.as_ref().map(|it| it.capacity_ml).filter(|most| (1.0..target_ml).contains(most))
            {
                return Err(Puzzle::Open(format!("{} takes {most} mL at most", target.id)));
            }
            self.want_of(
                target,
                Volume { target_ml, tolerance_ml: TOLERANCE_ML.min(ml / 2.0).max(2.0) }.into(),
            );
        }
        self.recall(targets.into_iter().map(super::Subject::of).collect());
        Ok(())
    }

    /// What is poured into, and the words for what it comes from. With `is_target_first`, the verb's object is the former.
    fn vessels<'t>(
        &self,
        tokens: &'t [Token],
        is_target_first: bool,
    ) -> Result<(Vec<&'a Node>, Vec<&'t [Token]>), Puzzle> {
        let (mut targets, mut sources) = (Vec::new(), Vec::new());
        let is_role = |it: &Token| {
            matches!(
                it.link(),
                Some(Link::In | Link::Into | Link::To | Link::From | Link::OutOf | Link::With)
            )
        };
        for part in tokens.chunk_by(|_, next| !is_role(next)) {
            let (link, words) = if is_role(&part[0]) { (part[0].link(), &part[1..]) } else { (None, part) };
            let is_target =
                matches!(link, Some(Link::In | Link::Into | Link::To)) || link.is_none() && is_target_first;
            match words {
                [] => {}
                [only] if only.is_any("it") && is_target && !targets.is_empty() => {}
                [only] if only.is_any("water") => sources.push(words),
                _ if is_target && targets.is_empty() => {
                    targets = self.reader.each_of(words, &|node| node.vessel.is_some())?
                }
                _ if !is_target => sources.push(words),
                _ => return Err(unclear()),
            }
        }
        // "Pour in another 20 mL."
        targets.extend(
            self.reader
                .referents
                .last()
                .filter(|it| targets.is_empty() && it.vessel.is_some() && self.planned_ml(it).is_some()),
        );
        if targets.is_empty() {
            Err(Puzzle::Open("into what should it be poured?".to_owned()))
        } else {
            Ok((targets, sources))
        }
    }

    fn planned_ml(&self, vessel: &Node) -> Option<f64> {
        self.goals.iter().rev().filter(|it| it.condition.subject.is(&vessel.id)).find_map(|it| {
            match it.condition.predicate {
                Predicate::Volume(volume) => Some(volume.target_ml),
                _ => None,
            }
        })
    }

    /// As the goals so far leave it.
    fn level(&self, node: &Node) -> Result<f64, Puzzle> {
        let read = node.vessel.as_ref().filter(|it| it.label.is_some()).map(|it| it.volume_ml);
        self.planned_ml(node).or(read).ok_or_else(|| Puzzle::Unseen(node.id.clone()))
    }
}
