//! What is known of a pH probe's offset. No source is trusted outright: each one votes for a range of offsets.
//!
//! An offset stays possible unless it has two votes fewer than the best. So one source settles nothing, two
//! settle it only if no other disagrees, and a dissenter is outvoted by three.

use std::ops::RangeInclusive;

use phy_workspaces::chemistry::ph_from_color;
use phy_workspaces::goal::Goal;
use phy_workspaces::scene::{Scene, riders};

use super::{Fresh, Reference};

/// The part of a colour's error that is the same in every tube, in pH, and so does not average out.
const COLOR_BIAS: f64 = 0.012;
/// With this many sources in agreement and none against, no more liquids are measured.
const AMPLE_VOTES: usize = 3;
const MAX_LIQUIDS: usize = 6;
/// Offsets that span no more than this many tolerances leave enough of the range to aim for.
const HARMLESS_SPAN: f64 = 1.5;

/// A value with its standard deviation.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub value: f64,
    pub deviation: f64,
}

pub(super) fn ph_by_color(fresh: &Fresh, object: &str) -> Option<Estimate> {
    let (rgb, noise) = fresh.color(object)?;
    ph_from_color(rgb).map(|chart| Estimate { value: chart.ph, deviation: noise / chart.levels_per_ph })
}

#[derive(Clone, Copy, PartialEq)]
enum Source<'a> {
    /// It says that the probe is within its rated accuracy.
    DataSheet,
    /// Of all tubes together, since one camera and one indicator are behind them.
    Colors,
    Liquid(&'a str),
}

/// By how much the probe reads too high, if this source is right.
#[derive(Clone, Copy)]
struct Vote<'a> {
    source: Source<'a>,
    offset: f64,
    error: f64,
}

impl Vote<'_> {
    fn range(&self) -> RangeInclusive<f64> {
        self.offset - self.error..=self.offset + self.error
    }
}

pub(crate) struct ProbeCheck<'a> {
    votes: Vec<Vote<'a>>,
    accuracy: f64,
    /// The liquids of known pH that have not been measured, the best first.
    pub unmeasured: Vec<Reference<'a>>,
    /// The offset that most sources agree on, and how many they are.
    best: (f64, usize),
    /// For each vessel, the offset at which it would hold just what its recipe says.
    by_recipe: Vec<(&'a str, f64)>,
}

impl<'a> ProbeCheck<'a> {
    /// `None` until a goal's vessel has been measured.
    pub fn of(goals: &'a [Goal], scene: &'a Scene, fresh: &Fresh) -> Option<Self> {
        let vessels = goals.iter().filter_map(|goal| Some(goal.condition.ph()?.0));
        let readings: Vec<(&str, (f64, f64))> = vessels.filter_map(|id| Some((id, fresh.ph(id)?))).collect();
        let (_, (_, accuracy)) = *readings.first()?;

        let mut votes = vec![Vote { source: Source::DataSheet, offset: 0.0, error: accuracy }];
        let by_color = readings.iter().filter_map(|(id, (reading, _))| {
            ph_by_color(fresh, id).map(|color| Estimate { value: reading - color.value, ..color })
        });
        votes.extend(pooled(by_color.collect(), accuracy).map(|offset| Vote {
            source: Source::Colors,
            offset: offset.value,
            error: accuracy.max(2.0 * offset.deviation),
        }));
        let mut unmeasured = Vec::new();
        for liquid in Reference::all(goals, scene) {
            match fresh.ph(liquid.id) {
                Some((reading, error)) => {
                    votes.push(Vote { source: Source::Liquid(liquid.id), offset: reading - liquid.ph, error })
                }
                None => unmeasured.push(liquid),
            }
        }
        let by_recipe = readings.iter().filter_map(|(id, (reading, _))| {
            let contents = scene.nominal_contents(scene.node(id)?.vessel.as_ref()?)?;
            // No label foretells the pH at an end point.
            Some((*id, reading - contents.ph()?)).filter(|_| !contents.is_steep_at(*reading))
        });
        let mut check = Self { votes, accuracy, unmeasured, best: (0.0, 0), by_recipe: by_recipe.collect() };
        // The count changes only at the end of a range. Of equals, the smallest offset is the likeliest.
        let counted = check.ends().map(|offset| (offset, check.agreeing(offset).count()));
        let best = counted.max_by(|a, b| a.1.cmp(&b.1).then(b.0.abs().total_cmp(&a.0.abs())))?;
        check.best = best;
        // A recipe rests on its stocks' labels. It adds nothing to a stock whose dissent still stands.
        let stands = |vote: &&Vote<'a>| !check.is_outvoted(check.agreeing(vote.offset).count());
        let dissent = Vec::from_iter(check.dissenters().filter(stands).map(|vote| vote.source));
        check
            .by_recipe
            .retain(|(id, _)| origins(id, scene).iter().all(|it| !dissent.contains(&Source::Liquid(it))));
        Some(check)
    }

    fn ends(&self) -> impl Iterator<Item = f64> {
        self.votes.iter().flat_map(|vote| [*vote.range().start(), *vote.range().end()])
    }

    fn agreeing(&self, offset: f64) -> impl Iterator<Item = &Vote<'a>> {
        self.votes.iter().filter(move |vote| vote.range().contains(&offset))
    }

    fn is_outvoted(&self, votes: usize) -> bool {
        votes + 2 <= self.best.1
    }

    fn majority(&self) -> impl Iterator<Item = &Vote<'a>> {
        self.agreeing(self.best.0)
    }

    fn dissenters(&self) -> impl Iterator<Item = &Vote<'a>> {
        self.votes.iter().filter(|vote| !vote.range().contains(&self.best.0))
    }

    fn is_with_majority(&self, offset: f64) -> bool {
        self.majority().any(|vote| vote.range().contains(&offset))
    }

    /// Nothing but the probe itself speaks for the probe.
    pub fn is_unchecked(&self) -> bool {
        self.votes.len() == 1
    }

    fn possible_ends(&self) -> impl Iterator<Item = f64> {
        self.ends().filter(|&offset| !self.is_outvoted(self.agreeing(offset).count()))
    }

    /// A recipe is what the reading is to test, so it never speaks for the probe. It can speak against it.
    fn contrary_recipe(&self, vessel: &str) -> Option<f64> {
        let (_, offset) = *self.by_recipe.iter().find(|(id, _)| *id == vessel)?;
        let is_contrary =
            !self.is_with_majority(offset) && !self.is_outvoted(self.agreeing(offset).count() + 1);
        is_contrary.then_some(offset)
    }

    fn is_disputed(&self) -> bool {
        let is_far =
            |offset: f64| self.majority().all(|vote| (vote.offset - offset).abs() > 2.0 * vote.error);
        self.best.1 < 2 || self.possible_ends().any(is_far)
    }

    pub fn has_doubt(&self) -> bool {
        self.is_disputed() || self.by_recipe.iter().any(|(vessel, _)| self.contrary_recipe(vessel).is_some())
    }

    /// The offsets that a vessel's goal must hold for. `None` if its reading could be far from the truth.
    pub(super) fn offsets_to_judge_by(&self, vessel: &str, tolerance: f64) -> Option<RangeInclusive<f64>> {
        self.offsets(self.contrary_recipe(vessel), tolerance)
    }

    /// On the way to an end point no recipe is heard, since a titration is there to find what the labels get wrong.
    pub fn offsets_to_dose_by(&self, tolerance: f64) -> Option<RangeInclusive<f64>> {
        self.offsets(None, tolerance)
            .filter(|offsets| !self.is_unchecked() && offsets.end() - offsets.start() < 2.0 * tolerance)
    }

    /// What the colours say is always among them. A dispute need not be settled if the tolerance has room for all its sides.
    fn offsets(&self, by_recipe: Option<f64>, tolerance: f64) -> Option<RangeInclusive<f64>> {
        let colors = self.votes.iter().filter(|vote| vote.source == Source::Colors).map(Vote::range);
        let others = colors.chain(by_recipe.map(|offset| offset - self.accuracy..=offset + self.accuracy));
        let ends = self.possible_ends().chain(others.flat_map(|range| [*range.start(), *range.end()]));
        let (low, high) = ends.fold((f64::MAX, f64::MIN), |(low, high), end| (low.min(end), high.max(end)));
        let is_settled = !self.is_disputed() && by_recipe.is_none();
        (is_settled || high - low <= HARMLESS_SPAN * tolerance).then_some(low..=high)
    }

    /// Whether one more liquid is worth measuring.
    pub fn wants_more(&self) -> bool {
        let liquids = self.votes.iter().filter(|vote| matches!(vote.source, Source::Liquid(_))).count();
        let is_ample = self.best.1 >= AMPLE_VOTES && self.dissenters().next().is_none();
        liquids < MAX_LIQUIDS && (!is_ample || self.has_doubt())
    }

    /// The likeliest offset: the mean of the sources that agree.
    pub(super) fn offset(&self) -> f64 {
        let weight = |vote: &Vote<'_>| vote.error.powi(-2);
        self.majority().map(|vote| vote.offset * weight(vote)).sum::<f64>()
            / self.majority().map(weight).sum::<f64>()
    }

    /// Who disagrees with whom, for a verdict that has been reached all the same.
    pub(super) fn outvoted(&self) -> Option<String> {
        let names = |votes: Vec<&Vote<'a>>| Vec::from_iter(votes.iter().map(|vote| name(vote.source)));
        let (most, others) = (names(self.majority().collect()), names(self.dissenters().collect()));
        let is_drifting = self.dissenters().any(|vote| vote.source == Source::DataSheet);
        match is_drifting {
            true => Some(format!("corrected by {:+.2} after {}", -self.offset(), most.join(", "))),
            false if others.is_empty() => None,
            false => Some(format!("{} set aside, as {} agree", others.join(", "), most.join(", "))),
        }
    }

    /// What each source says of the probe.
    pub(super) fn disagreement(&self, vessel: &str) -> String {
        let checks = self.votes.iter().filter(|vote| vote.source != Source::DataSheet);
        let mut gaps: Vec<String> =
            checks.map(|vote| format!("{:+.2} against {}", vote.offset, name(vote.source))).collect();
        let recipe = self.by_recipe.iter().filter(|(id, _)| *id == vessel);
        gaps.extend(recipe.map(|(_, offset)| format!("{offset:+.2} against the labels of what it holds")));
        gaps.join(", ")
    }
}

/// A vessel, and all whose liquid has come into it, through any series of dilutions.
fn origins(vessel: &str, scene: &Scene) -> Vec<String> {
    let sources = scene.nodes.iter().flat_map(|node| {
        let added = node.vessel.iter().flat_map(|vessel| vessel.added_ml.keys());
        added.map(|source| (source.as_str(), node.id.as_str()))
    });
    [vec![vessel.to_owned()], riders(vessel, sources)].concat()
}

fn name(source: Source<'_>) -> &str {
    match source {
        Source::DataSheet => "the probe's rating",
        Source::Colors => "the colours",
        Source::Liquid(id) => id,
    }
}

/// One tube's colour is too rough to expose a small drift; all of them together are not. A tube that is far from
/// the others has changed since it was measured, and is left out.
fn pooled(mut offsets: Vec<Estimate>, accuracy: f64) -> Option<Estimate> {
    offsets.sort_by(|a, b| a.value.total_cmp(&b.value));
    let median = offsets.get(offsets.len() / 2)?.value;
    offsets.retain(|offset| (offset.value - median).abs() <= accuracy + 5.0 * offset.deviation);
    let weights: f64 = offsets.iter().map(|offset| offset.deviation.powi(-2)).sum();
    let sum: f64 = offsets.iter().map(|offset| offset.value * offset.deviation.powi(-2)).sum();
    Some(Estimate { value: sum / weights, deviation: weights.powf(-0.5).hypot(COLOR_BIAS) })
}
