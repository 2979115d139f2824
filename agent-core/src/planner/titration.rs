//! The next dose of a titration, on paper: as much as cannot pass the end point, even if the stock is stronger than
//! its label. So the doses shrink, down to a dab, and then call for a diluted stock.

use phy_workspaces::chemistry::Solution;
use phy_workspaces::geometry::round;

use super::recipe::{Stock, crossing};

/// How much stronger than thought a stock may be: before any reading has shown its effect, and after.
const UNTRIED: f64 = 2.5;
const TRIED: f64 = 1.35;
/// A reading that only a stock stronger than this would explain has another cause.
const STRONGEST: f64 = 3.0;
/// Three deviations of one stroke or dab, as a share of the least one.
const SCATTER: f64 = 0.6;
/// A dilution is made so that this many of the least doses fit between the limits.
const AMPLE_DOSES: f64 = 40.0;
const ENOUGH_DOSES: f64 = 4.0;
/// By how much one vessel dilutes: at least, with a well measured portion, and with the least stroke.
const DILUTIONS: [f64; 3] = [10.0, 200.0, 1500.0];

/// What the robot can dose with.
#[derive(Clone, Copy)]
pub(super) struct Means {
    pub step_ml: f64,
    /// What a wet tip carries, if the robot can dab.
    pub dab_ml: Option<f64>,
    /// In how many vessels a stock can be diluted.
    pub spare_vessels: usize,
}

#[derive(Clone)]
pub(super) struct Titration {
    /// By the labels: what the vessel held at first, and what each source has added.
    pub sample: Solution,
    pub doses: Vec<Solution>,
    /// With none, the labels are believed.
    pub reading: Option<f64>,
    /// How far the reading may be from the truth.
    pub doubt: f64,
    pub target: f64,
    pub tolerance: f64,
    pub capacity_ml: f64,
    /// The share of the verifiable range, about the target, in which it ends.
    pub content_within: f64,
}

/// Stocks are named by their index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Next {
    Done,
    Dose { stock: usize, ml: f64 },
    Dilute { stock: usize, factor: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Impasse {
    /// No stock gets there, with what it has to give and the room that is left.
    OutOfRange,
    /// This much of the weakest stock crosses all of the range, and no dose is as small.
    TooCoarse { stock: usize, window_ml: f64 },
}

impl Means {
    pub fn least_ml(self) -> f64 {
        self.dab_ml.unwrap_or(self.step_ml)
    }

    /// The dose nearest to `aim_ml` whose scatter keeps it under `limit_ml`.
    fn dose(self, aim_ml: f64, limit_ml: f64) -> Option<f64> {
        let strokes = |wanted: f64| {
            let steps = wanted.min((limit_ml / self.step_ml - SCATTER).floor());
            (steps >= 1.0).then_some(steps * self.step_ml)
        };
        let dabs = |dab_ml: f64| {
            let most = (aim_ml / dab_ml).round().min((self.step_ml / dab_ml).round() - 1.0).max(1.0);
            let mut counts = (1..=most as u32).rev().map(f64::from);
            let count = counts.find(|count| (count + SCATTER * count.sqrt()) * dab_ml <= limit_ml)?;
            Some(count * dab_ml)
        };
        let ml = strokes((aim_ml / self.step_ml).round()).or_else(|| dabs(self.dab_ml?));
        ml.or_else(|| strokes(1.0)).map(|ml| round(ml, 6))
    }

    fn most_dilution(self) -> f64 {
        let [_, usual, most] = DILUTIONS;
        self.spare_vessels.checked_sub(1).map_or(1.0, |others| most * usual.powi(others.min(9) as i32))
    }

    /// The last vessel has to do all that is left.
    fn dilution_for(self, window_ml: f64) -> f64 {
        let ([least, usual, most], for_one_dose) = (DILUTIONS, self.least_ml() / window_ml);
        let cap =
            if self.spare_vessels > 1 { usual } else { (ENOUGH_DOSES * for_one_dose).clamp(usual, most) };
        (AMPLE_DOSES * for_one_dose).clamp(least, cap)
    }
}

impl Titration {
    pub fn by_labels(&self) -> Solution {
        self.doses.iter().fold(self.sample, |sum, dose| sum.plus(*dose))
    }

    /// How far from the target a reading can be verified.
    fn margin(&self) -> f64 {
        self.tolerance - self.doubt
    }

    pub fn next(&self, stocks: &[Stock], means: Means) -> Result<Next, Impasse> {
        let ph = self.reading.or_else(|| self.by_labels().ph()).ok_or(Impasse::OutOfRange)?;
        let miss = (ph - self.target).abs();
        if miss <= self.content_within * self.margin() {
            return Ok(Next::Done);
        }
        match Approach::new(self, ph).next(stocks, means) {
            Err(_) if miss <= self.margin() => Ok(Next::Done),
            next => next,
        }
    }

    /// What an empty vessel begins with: the larger part of the blend that forgives the most, as a stock and its volume.
    pub fn first_fill(&self, ml: f64, stocks: &[Stock], means: Means) -> Result<(usize, f64), Impasse> {
        let filled = |stock: &Stock, ml| Self { sample: stock.unit.portion(ml), ..self.clone() };
        let mut options = Vec::new();
        for (index, base) in stocks.iter().enumerate().filter(|(_, base)| base.usable_ml >= ml) {
            let Some(ph) = base.unit.ph() else { continue };
            if (ph - self.target).abs() <= self.content_within * self.margin() {
                return Ok((index, ml));
            }
            options.extend(stocks.iter().filter_map(|titrant| {
                let blend = |part: f64| base.unit.portion(part).plus(titrant.unit.portion(ml - part));
                let part = crossing(ml, |part| blend(part).excess_base_mmol(self.target))?;
                let begun = filled(base, part);
                let leeway = Approach::new(&begun, ph).window_ml(blend(part), titrant) / (ml - part);
                (part >= ml / 2.0).then_some((leeway, index, part))
            }));
        }
        options.sort_by(|a, b| b.0.total_cmp(&a.0));
        let tried = options
            .into_iter()
            .map(|(_, index, ml)| filled(&stocks[index], ml).next(stocks, means).map(|_| (index, ml)));
        tried
            .reduce(|best, other| best.or_else(|why| other.map_err(|_| why)))
            .unwrap_or(Err(Impasse::OutOfRange))
    }
}

/// The way from a vessel's pH to its target.
struct Approach<'t> {
    titration: &'t Titration,
    ph: f64,
    /// 1 if the pH is to rise, and −1 if it is to fall.
    sign: f64,
    room_ml: f64,
}

impl<'t> Approach<'t> {
    fn new(titration: &'t Titration, ph: f64) -> Self {
        let room_ml = 0.95 * titration.capacity_ml - titration.by_labels().ml;
        Self { titration, ph, sign: (titration.target - ph).signum(), room_ml }
    }

    /// The pH that is this share of the margin beyond the target.
    fn beyond(&self, share: f64) -> f64 {
        self.titration.target + self.sign * share * self.titration.margin()
    }

    fn pushes(&self, liquid: &Solution) -> bool {
        liquid.excess_base_mmol(self.beyond(-0.6)) * self.sign > 0.0
    }

    /// What the vessel holds if the truth is this much over the reading.
    fn contents(&self, error: f64) -> Solution {
        self.titration.by_labels().explaining(self.ph + error)
    }

    fn ml_to(&self, ph: f64, contents: Solution, stock: &Stock) -> Option<f64> {
        crossing(self.room_ml, |ml| contents.plus(stock.unit.portion(ml)).excess_base_mmol(ph))
    }

    /// To the target, or else to the near side of the range.
    fn aim_ml(&self, stock: &Stock) -> Option<f64> {
        let to = |share| self.ml_to(self.beyond(share), self.contents(0.0), stock);
        [0.0, -0.6].into_iter().filter_map(to).find(|ml| *ml <= stock.usable_ml)
    }

    /// What would take it out of the far side of the range, at the worst error of the reading.
    fn limit_ml(&self, stock: &Stock) -> f64 {
        let errors = [-self.titration.doubt, self.titration.doubt].into_iter();
        let to_far_side = |error: f64| self.ml_to(self.beyond(1.0) + error, self.contents(error), stock);
        errors.filter_map(to_far_side).fold(f64::INFINITY, f64::min)
    }

    /// How much of a stock crosses the range, in a vessel that is at about its end point.
    fn window_ml(&self, at_end: Solution, stock: &Stock) -> f64 {
        self.ml_to(self.beyond(1.0), at_end.explaining(self.beyond(-1.0)), stock).unwrap_or(self.room_ml)
    }

    /// How much stronger than its label the next dose may turn out, by what the earlier ones have done.
    fn most_strength(&self) -> f64 {
        let Titration { sample, doses, reading, .. } = self.titration;
        let with_strength = |factor: f64| {
            let as_found = |dose: &Solution| if self.pushes(dose) { dose.stronger(factor) } else { *dose };
            doses.iter().map(as_found).fold(*sample, Solution::plus)
        };
        let found = reading.and_then(|ph| crossing(STRONGEST, |it| with_strength(it).excess_base_mmol(ph)));
        // A sample that is stronger than its label looks like a weak stock, so no stock is trusted to be weak.
        found.map_or(UNTRIED, |found| found.max(1.0) * TRIED)
    }

    fn next(&self, stocks: &[Stock], means: Means) -> Result<Next, Impasse> {
        let pushing = || stocks.iter().enumerate().filter(|(_, stock)| self.pushes(&stock.unit));
        let mut able: Vec<(usize, f64)> =
            pushing().filter_map(|(index, stock)| Some((index, self.aim_ml(stock)?))).collect();
        // The strongest leaves the most room.
        able.sort_by(|a, b| stocks[b.0].is_at_hand.cmp(&stocks[a.0].is_at_hand).then(a.1.total_cmp(&b.1)));
        let &(first, first_ml) = able.first().ok_or(Impasse::OutOfRange)?;
        let at_end = self.contents(0.0).plus(stocks[first].unit.portion(first_ml));
        // One that cannot get there from here may yet do for the last doses, unless it is too weak to cross the range.
        let windows = pushing().map(|(index, stock)| (index, self.window_ml(at_end, stock)));
        let windows =
            windows.filter(|(index, ml)| *ml < self.room_ml || able.iter().any(|it| it.0 == *index));
        let (stock, window_ml) = windows.max_by(|a, b| a.1.total_cmp(&b.1)).ok_or(Impasse::OutOfRange)?;
        // Nothing is begun that cannot be ended.
        if window_ml * means.most_dilution() < means.least_ml() {
            return Err(Impasse::TooCoarse { stock, window_ml });
        }
        let strength = self.most_strength();
        let safe = able.iter().find_map(|&(stock, aim_ml)| {
            let most_ml = (self.limit_ml(&stocks[stock]) / strength).min(stocks[stock].usable_ml);
            Some(Next::Dose { stock, ml: means.dose(aim_ml, most_ml)? })
        });
        let (stock, _) = able.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).ok_or(Impasse::OutOfRange)?;
        let window_ml = self.window_ml(at_end, &stocks[stock]);
        match safe {
            Some(dose) => Ok(dose),
            None if means.spare_vessels > 0 => {
                Ok(Next::Dilute { stock, factor: means.dilution_for(window_ml) })
            }
            // It is more likely to land in the range than not, and nothing finer is left.
            None if means.least_ml() <= self.limit_ml(&stocks[stock]) => {
                Ok(Next::Dose { stock, ml: means.least_ml() })
            }
            None => Err(Impasse::TooCoarse { stock, window_ml }),
        }
    }
}
