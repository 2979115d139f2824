//! One round of a titration in the lab: dose, dilute where need be, mix and measure. The next round starts from that reading.

use std::collections::BTreeMap;

use phy_workspaces::chemistry::Solution;
use phy_workspaces::geometry::round;
use phy_workspaces::scene::{Node, Vessel};
use phy_workspaces::state::REFERENCE;
use phy_workspaces::task::Finding;

use super::draft::Draft;
use super::laboratory::{Bench, Wish, want_of_stocks};
use super::recipe::{Stock, working_ml};
use super::titration::{Impasse, Means, Next, Titration};
use super::{Obstacle, Plan, Situation, check_probe};
use crate::verifier::ProbeCheck;

/// The rounds that one task may have. The steepest end point takes half of them with a stock of half its strength.
pub(crate) const MAX_ROUNDS: usize = 80;
/// The share of the verifiable range in which a titration ends; and that for one which the verifier has sent back.
const CONTENT_WITHIN: [f64; 2] = [0.8, 0.25];
/// Over what a tip cannot get at: what covers a probe well, and what a dilution has to give.
const COVER_ML: f64 = 0.5;
const DILUTION_ML: f64 = 8.0;
/// More water than this is a stock, and nothing is diluted in it.
const PORTION_ML: f64 = 25.0;

/// The round that follows from the last readings. `None` once they are for the verifier, or the probe is to be checked first.
pub(crate) fn next_round(situation: &Situation<'_>) -> Option<Plan> {
    let mut draft = Draft::new(situation);
    let bench = draft.bench(situation).ok()??;
    let titrated: Vec<&Wish<'_>> =
        bench.wishes.iter().filter(|wish| draft.is_titrated(wish, &bench)).collect();
    let is_in_doubt = || {
        let probe = ProbeCheck::of(situation.goals, situation.scene, situation.fresh);
        probe.is_some_and(|probe| probe.has_doubt()) && check_probe(situation).is_some()
    };
    if titrated.is_empty() || is_in_doubt() {
        return None;
    }
    draft.notes.clear();
    let mut unmeasured = draft.titrate(&titrated, &bench, situation, Occasion::NextRound).ok()?;
    if unmeasured.is_empty() {
        // A finished vessel that was drawn from has lost its evidence.
        let is_unproven = |object: &&str| {
            let vessel = situation.scene.node(object).and_then(|node| node.vessel.as_ref());
            vessel.is_some_and(|vessel| vessel.ph.is_some()) && situation.fresh.ph(object).is_none()
        };
        unmeasured.extend(bench.wishes.iter().map(|wish| wish.object).filter(is_unproven));
    }
    draft.measure(&unmeasured, &bench).ok()?;
    (draft.len() > 0).then(|| draft.into_plan(false))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// The task begins, or is taken up after a verdict or a break.
    NewPlan,
    NextRound,
}

/// What a vessel still needs in this round.
enum Progress {
    Reading,
    /// It is at its target, or its reading is none to dose by.
    Verdict,
    /// Another vessel may yet become the weak stock that it needs.
    WeakerStock(Obstacle),
}

/// A vessel to dilute in, and the water that it must be given first.
struct Spare {
    id: String,
    water: Option<(String, f64)>,
    ml: f64,
}

impl<'a> Draft<'a> {
    /// Doses each vessel once, and returns those that are to be measured.
    pub fn titrate(
        &mut self,
        wishes: &[&Wish<'a>],
        bench: &Bench<'a>,
        situation: &Situation<'_>,
        occasion: Occasion,
    ) -> Result<Vec<&'a str>, Obstacle> {
        let (mut unmeasured, mut waiting) = (Vec::new(), None);
        for wish in wishes {
            match self.advance(wish, bench, situation)? {
                Progress::Reading => unmeasured.push(wish.object),
                Progress::Verdict if occasion == Occasion::NewPlan && !wish.was(Finding::Met) => {
                    unmeasured.push(wish.object)
                }
                Progress::Verdict => {}
                Progress::WeakerStock(obstacle) => waiting = waiting.or(Some(obstacle)),
            }
        }
        let is_any_awaited =
            bench.wishes.iter().any(|wish| self.has_touched(wish.object)) || !unmeasured.is_empty();
        waiting.filter(|_| !is_any_awaited).map_or(Ok(unmeasured), Err)
    }

    fn advance(
        &mut self,
        wish: &Wish<'a>,
        bench: &Bench<'a>,
        situation: &Situation<'_>,
    ) -> Result<Progress, Obstacle> {
        let (object, node) = (wish.object, self.located(wish.object)?);
        let vessel = wish.vessel(&node)?;
        let mut titration = self.on_paper(wish, vessel, bench)?;
        if vessel.needs_mixing {
            return self.mix(object, bench).map(|()| Progress::Reading);
        }
        if let Some((reading, _)) = situation.fresh.ph(object).filter(|_| vessel.volume_ml > 0.0) {
            let probe = ProbeCheck::of(situation.goals, situation.scene, situation.fresh);
            let offsets = probe.and_then(|probe| probe.offsets_to_dose_by(wish.tolerance));
            let is_judged = wish.checks.last().is_some_and(|check| check.added_ml == vessel.added_ml);
            let Some(offsets) = offsets.filter(|_| !is_judged || !wish.was(Finding::Met)) else {
                return Ok(Progress::Verdict);
            };
            titration.reading = Some(reading - offsets.start().midpoint(*offsets.end()));
            titration.doubt = (offsets.end() - offsets.start()) / 2.0;
            titration.content_within = CONTENT_WITHIN[usize::from(is_judged && wish.was(Finding::Missed))];
        } else if node.usable_ml() > 0.0 {
            // A label may be wrong, so no stock is blamed before a reading. It is reason enough to look for more.
            let (stocks, means) = self.supplies(object, bench);
            let is_short = vessel.added_ml.is_empty() && titration.next(&stocks, means).is_err();
            return match is_short && self.can_find_stocks() {
                true => Err(want_of_stocks(format!("no stock was found for {object}"))),
                false => Ok(Progress::Reading),
            };
        } else if vessel.volume_ml > 0.0
            && let Some(water) = self.water(COVER_ML + node.dead_ml(), object, bench)
        {
            self.notes.push(format!("{object} is given {water}, so that it covers the probe"));
            self.dose(
                object,
                &[(&water, bench.tools.rounded(COVER_ML + node.dead_ml() - vessel.volume_ml))],
                bench,
            )?;
            return Ok(Progress::Reading);
        }
        self.dose_toward(wish, &titration, &node, bench)
    }

    fn dose_toward(
        &mut self,
        wish: &Wish<'a>,
        titration: &Titration,
        node: &Node,
        bench: &Bench<'a>,
    ) -> Result<Progress, Obstacle> {
        let (object, (stocks, means)) = (wish.object, self.supplies(wish.object, bench));
        let next = match titration.by_labels().ml > 0.0 {
            true => titration.next(&stocks, means),
            false => {
                titration.first_fill(working_ml(titration.capacity_ml), &stocks, means).map(|(stock, ml)| {
                    Next::Dose { stock, ml: bench.tools.rounded(ml.max(node.dead_ml() + COVER_ML)) }
                })
            }
        };
        match next {
            Ok(Next::Done) if titration.reading.is_some() => Ok(Progress::Verdict),
            Ok(Next::Done) => Ok(Progress::Reading),
            Ok(Next::Dose { stock, ml }) => {
                let (source, amount) = (&stocks[stock].id, amount(ml));
                self.notes.push(match titration.reading {
                    Some(ph) => format!("{object} is at pH {ph:.2}, and gets {amount} of {source}"),
                    None => format!("{object} begins with {amount} of {source}"),
                });
                self.dose(object, &[(source, ml)], bench).map(|()| Progress::Reading)
            }
            // Each dilution uses up a spare vessel, which ends the recursion.
            Ok(Next::Dilute { stock, factor }) => {
                self.dilute(&stocks[stock].id, factor, bench)?;
                self.dose_toward(wish, titration, node, bench)
            }
            Err(impasse) => {
                let obstacle = want_of_stocks(why(impasse, object, titration, &stocks, means));
                if impasse == Impasse::OutOfRange {
                    Err(obstacle)
                } else {
                    Ok(Progress::WeakerStock(obstacle))
                }
            }
        }
    }

    fn on_paper(&self, wish: &Wish<'_>, vessel: &Vessel, bench: &Bench<'_>) -> Result<Titration, Obstacle> {
        let dose = |(source, ml): (&String, &f64)| {
            let only = Vessel { added_ml: [(source.clone(), *ml)].into(), ..Vessel::default() };
            self.scene.added_since(&only, &BTreeMap::new())
        };
        let doses = vessel.added_ml.iter().map(dose).collect::<Option<Vec<_>>>();
        let (label, doses) = vessel.label.as_ref().zip(doses).ok_or_else(|| Obstacle::unseen(wish.object))?;
        Ok(Titration {
            sample: Solution::from_label(label, vessel.own_ml()),
            doses,
            reading: None,
            doubt: bench.tools.accuracy,
            target: wish.target,
            tolerance: wish.tolerance,
            capacity_ml: vessel.capacity_ml,
            content_within: CONTENT_WITHIN[0],
        })
    }

    /// The stocks and the dilutions made of them. With no spare vessel, a finished goal's vessel is a dilution too.
    fn supplies(&self, object: &str, bench: &Bench<'_>) -> (Vec<Stock>, Means) {
        let spare_vessels = self.spares(bench).len();
        let made = |node: &Node| {
            let vessel = node.vessel.as_ref().filter(|vessel| !vessel.added_ml.is_empty())?;
            let mut unit = self.scene.nominal_contents(vessel)?.portion(1.0);
            if let Some(wish) = bench.wish(&node.id) {
                let ph = vessel.ph.filter(|ph| (ph - wish.target).abs() <= wish.tolerance)?;
                unit = Some(unit.explaining(ph)).filter(|_| spare_vessels == 0 && !vessel.needs_mixing)?;
            }
            let usable_ml = node.usable_ml() - COVER_ML;
            let is_usable = usable_ml > 0.0 && node.id != object && self.stands_near(bench.chemist, node);
            is_usable.then(|| Stock { id: node.id.clone(), unit, usable_ml, is_at_hand: true })
        };
        let stocks = self.stocks(bench).into_iter().chain(self.scene.nodes.iter().filter_map(made));
        (stocks.collect(), Means { step_ml: bench.tools.step_ml, dab_ml: bench.tools.dab_ml, spare_vessels })
    }

    /// The largest stock that changes no pH, if it has this much to give.
    fn water(&self, ml: f64, into: &str, bench: &Bench<'_>) -> Option<String> {
        let is_fit = |stock: &Stock| stock.unit.is_plain() && stock.usable_ml >= ml && stock.id != into;
        let fit = self.stocks(bench).into_iter().filter(is_fit);
        fit.max_by(|a, b| a.usable_ml.total_cmp(&b.usable_ml)).map(|stock| stock.id)
    }

    /// The vessels within reach that no goal names, and that are empty or hold a little water.
    fn spares(&self, bench: &Bench<'_>) -> Vec<Spare> {
        let spare = |node: &Node| {
            let vessel = node.vessel.as_ref().filter(|vessel| vessel.volume_ml <= PORTION_ML)?;
            let is_clean = vessel.volume_ml <= 0.0 && vessel.added_ml.is_empty()
                || self.scene.nominal_contents(vessel)?.is_plain() && !self.has_served_a_dilution(vessel);
            let is_free = !bench.named.contains(&node.id.as_str()) && node.class != REFERENCE;
            if !(is_clean && is_free && self.stands_near(bench.chemist, node)) {
                return None;
            }
            let (id, ml) = (node.id.clone(), (node.dead_ml() + DILUTION_ML).min(0.8 * vessel.capacity_ml));
            if node.usable_ml() >= DILUTION_ML / 4.0 {
                return (vessel.volume_ml <= 0.9 * vessel.capacity_ml).then_some(Spare {
                    id,
                    water: None,
                    ml: vessel.volume_ml,
                });
            }
            let wanted_ml = bench.tools.rounded(ml - vessel.volume_ml);
            let water = self.water(wanted_ml, &id, bench).filter(|_| ml > node.dead_ml() + 2.0 * COVER_ML)?;
            Some(Spare { id, water: Some((water, wanted_ml)), ml })
        };
        self.scene.nodes.iter().filter_map(spare).collect()
    }

    /// The last of a series is nearly water, and yet in use.
    fn has_served_a_dilution(&self, vessel: &Vessel) -> bool {
        let is_water = |source: &String| {
            let from = self.scene.node(source).and_then(|node| node.vessel.as_ref());
            let label = from.filter(|from| from.added_ml.is_empty()).and_then(|from| from.label.as_ref());
            label.is_some_and(|label| Solution::from_label(label, 1.0).is_plain())
        };
        !vessel.added_ml.keys().all(is_water)
    }

    fn dilute(&mut self, stock: &str, factor: f64, bench: &Bench<'a>) -> Result<(), Obstacle> {
        let Spare { id, water, ml } = self
            .spares(bench)
            .into_iter()
            .find(|spare| spare.id != stock)
            .ok_or_else(|| format!("there is no vessel to dilute {stock} in"))?;
        let portion_ml = bench.tools.rounded(ml / (factor - 1.0)).max(bench.tools.step_ml);
        self.notes.push(format!(
            "{stock} is too strong for the next dose, so {} of it is diluted to {} in {id}",
            amount(portion_ml),
            amount(ml + portion_ml)
        ));
        let water = water.iter().map(|(water, ml)| (water.as_str(), *ml));
        self.dose(&id, &Vec::from_iter(water.chain([(stock, portion_ml)])), bench)
    }
}

fn amount(ml: f64) -> String {
    match ml {
        0.1.. => format!("{} mL", round(ml, 3)),
        0.00001.. => format!("{} µL", round(ml * 1e3, 2)),
        _ => format!("{} nL", round(ml * 1e6, 3)),
    }
}

fn why(impasse: Impasse, object: &str, titration: &Titration, stocks: &[Stock], means: Means) -> String {
    let Titration { target, tolerance, capacity_ml, reading, .. } = titration;
    let lack = match impasse {
        _ if reading.is_some_and(|ph| (ph - target).abs() <= *tolerance) => {
            format!(
                "that is too near the limit of {target} ± {tolerance} to be sure, and no dose would mend it"
            )
        }
        Impasse::OutOfRange => {
            let described = |stock: &Stock| {
                format!("{} (pH {:.1}, {:.1} mL)", stock.id, stock.unit.ph().unwrap_or(7.0), stock.usable_ml)
            };
            let found = Vec::from_iter(stocks.iter().map(described)).join(", ");
            let found = if found.is_empty() { "none" } else { &found };
            format!(
                "the stocks cannot bring {object} to pH {target} within its {capacity_ml} mL; found: {found}"
            )
        }
        Impasse::TooCoarse { stock, window_ml } => format!(
            "{} of {} takes {object} through all of pH {target} ± {tolerance}, and the least dose is {}; \
             diluting it far enough takes water and more empty vessels",
            amount(window_ml),
            stocks[stock].id,
            amount(means.least_ml()),
        ),
    };
    reading.map_or(lack.clone(), |ph| format!("{object} is at pH {ph:.2}; {lack}"))
}
