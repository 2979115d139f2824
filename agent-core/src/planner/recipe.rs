//! How much of which stocks brings a vessel to a pH, by the chemistry of their labels.

use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::geometry::round;

/// What a recipe should survive: a dose that is off by this share and volume, or this much stray acid.
const DOSE_ERROR: (f64, f64) = (0.003, 0.003);
const STRAY_ACID_MMOL: f64 = 0.001;

pub(super) struct Stock {
    pub id: String,
    /// One millilitre of it.
    pub unit: Solution,
    pub usable_ml: f64,
    /// It need not be fetched.
    pub is_at_hand: bool,
}

/// A vessel as it is believed to be, and what is wanted of it.
pub(super) struct Order {
    pub contents: Solution,
    pub target: f64,
    pub tolerance: f64,
    pub capacity_ml: f64,
    /// The pipette sets volumes in steps of this.
    pub step_ml: f64,
}

pub(super) struct Recipe {
    /// Millilitres, by the index of their stock.
    pub doses: Vec<(usize, f64)>,
    /// How far from its target the pH would be after the usual errors.
    pub risk: f64,
}

/// Where a function that has opposite signs at 0 and at `end` crosses zero.
pub(super) fn crossing(end: f64, function: impl Fn(f64) -> f64) -> Option<f64> {
    let starts_positive = function(0.0) > 0.0;
    if end <= 0.0 || starts_positive == (function(end) > 0.0) {
        return None;
    }
    let (mut low, mut high) = (0.0, end);
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        if (function(middle) > 0.0) == starts_positive { low = middle } else { high = middle }
    }
    Some((low + high) / 2.0)
}

/// Enough to cover a probe, and little enough to leave room for corrections.
pub(super) fn working_ml(capacity_ml: f64) -> f64 {
    (capacity_ml / 3.0).min((capacity_ml / 10.0).max(5.0))
}

pub(super) fn in_steps(ml: f64, step_ml: f64) -> f64 {
    round((ml / step_ml).round() * step_ml, 6)
}

/// Each two of the stocks, and each with itself.
fn pairs(stocks: &[Stock]) -> impl Iterator<Item = [usize; 2]> {
    (0..stocks.len()).flat_map(|first| (first..stocks.len()).map(move |second| [first, second]))
}

impl Order {
    pub fn is_filled(&self) -> bool {
        self.contents.ml >= 0.75 * working_ml(self.capacity_ml)
    }

    fn rounded(&self, ml: f64) -> f64 {
        in_steps(ml, self.step_ml)
    }

    pub fn has_recipe(&self, stocks: &[Stock]) -> bool {
        pairs(stocks).any(|pair| self.recipe(stocks, pair).is_some())
    }

    /// A recipe that uses only these two stocks, and that small errors would not spoil.
    fn recipe(&self, stocks: &[Stock], pair: [usize; 2]) -> Option<Recipe> {
        let mut options = Vec::new();
        for [first, second] in [pair, [pair[1], pair[0]]] {
            let fill_ml =
                if self.is_filled() { 0.0 } else { working_ml(self.capacity_ml) - self.contents.ml };
            let blend = |ml: f64| {
                self.contents
                    .plus(stocks[first].unit.portion(ml))
                    .plus(stocks[second].unit.portion(fill_ml - ml))
            };
            // The first dose is rounded to the pipette, and the second makes up for that.
            let first_ml = self
                .rounded(crossing(fill_ml, |ml| blend(ml).excess_base_mmol(self.target)).unwrap_or(fill_ml));
            let begun = self.contents.plus(stocks[first].unit.portion(first_ml));
            let titrated =
                |ml: f64| begun.plus(stocks[second].unit.portion(ml)).excess_base_mmol(self.target);
            let second_ml =
                self.rounded(crossing(0.95 * self.capacity_ml - begun.ml, titrated).unwrap_or(0.0));
            options.extend(self.assess(stocks, [(first, first_ml), (second, second_ml)]));
        }
        let mut best = options.into_iter().min_by(|a, b| a.risk.total_cmp(&b.risk))?;
        // The larger dose goes in first, so the smaller one falls into liquid.
        best.doses.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(best)
    }

    fn assess(&self, stocks: &[Stock], doses: [(usize, f64); 2]) -> Option<Recipe> {
        let doses: Vec<(usize, f64)> = doses.into_iter().filter(|(_, ml)| *ml > 0.0).collect();
        let made = doses
            .iter()
            .fold(self.contents, |mixed, (stock, ml)| mixed.plus(stocks[*stock].unit.portion(*ml)));
        let miss = |solution: Solution| solution.ph().map_or(f64::MAX, |ph| (ph - self.target).abs());
        if miss(made) > self.tolerance / 2.0 || made.ml < 0.75 * working_ml(self.capacity_ml) {
            return None;
        }
        let slips =
            doses.iter().map(|(stock, ml)| stocks[*stock].unit.portion(ml * DOSE_ERROR.0 + DOSE_ERROR.1));
        let stray = Solution::from_label(&Label::from([(Solute::HydrochloricAcid, 1.0)]), STRAY_ACID_MMOL);
        let risk = slips.chain([stray]).map(|slip| miss(made.plus(slip))).fold(0.0, f64::max);
        (risk <= self.tolerance / 2.0).then_some(Recipe { doses, risk })
    }
}

/// A recipe for each order that has one, from as few stocks as will do: each must be fetched.
pub(super) fn choose(orders: &[Option<&Order>], stocks: &[Stock]) -> Vec<Option<Recipe>> {
    let row = |pair| (pair, orders.iter().map(|order| (*order)?.recipe(stocks, pair)).collect());
    let mut table: Vec<([usize; 2], Vec<Option<Recipe>>)> = pairs(stocks).map(row).collect();
    let mut chosen: Vec<Option<Recipe>> = orders.iter().map(|_| None).collect();
    let mut fetched: Vec<usize> = (0..stocks.len()).filter(|&stock| stocks[stock].is_at_hand).collect();
    for open in 0..orders.len() {
        let merit = |(pair, recipes): &([usize; 2], Vec<Option<Recipe>>)| {
            let served = recipes.iter().zip(&chosen).filter(|(_, chosen)| chosen.is_none());
            let served = served.filter_map(|(recipe, _)| recipe.as_ref());
            let (count, risk) =
                served.fold((0, 0.0), |(count, risk), recipe| (count + 1, recipe.risk.max(risk)));
            let to_fetch = pair.iter().filter(|stock| !fetched.contains(stock)).count();
            (count, std::cmp::Reverse((to_fetch, (risk * 1000.0) as u32)))
        };
        let rows = (0..table.len()).filter(|&row| chosen[open].is_none() && table[row].1[open].is_some());
        let Some(best) = rows.max_by_key(|&row| merit(&table[row])) else { continue };
        let (_, recipes) = table.swap_remove(best);
        for (slot, recipe) in chosen.iter_mut().zip(recipes).filter(|(slot, _)| slot.is_none()) {
            fetched.extend(recipe.iter().flat_map(|recipe| &recipe.doses).map(|(stock, _)| *stock));
            *slot = recipe;
        }
    }
    chosen
}
