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
fn crossing(end: f64, function: impl Fn(f64) -> f64) -> Option<f64> {
    let starts_positive = function(0.0) > 0.0;
    if end <= 0.0 || starts_positive == (function(end) > 0.0) {
        return None;
    }
    let (mut low, mut high) = (0.0, end);
    for _ in 0..22 {
        let middle = (low + high) / 2.0;
        if (function(middle) > 0.0) == starts_positive { low = middle } else { high = middle }
    }
    Some((low + high) / 2.0)
}

impl Order {
    /// Enough to cover a probe, and little enough to leave room for corrections.
    fn working_ml(&self) -> f64 {
        (self.capacity_ml / 3.0).min((self.capacity_ml / 10.0).max(5.0))
    }

    pub fn is_filled(&self) -> bool {
        self.contents.ml >= 0.75 * self.working_ml()
    }

    fn rounded(&self, ml: f64) -> f64 {
        round((ml / self.step_ml).round() * self.step_ml, 6)
    }

    /// A recipe that uses only these two stocks, if there is one. They may be the same.
    pub fn recipe(&self, stocks: &[Stock], pair: [usize; 2]) -> Option<Recipe> {
        let mut options = Vec::new();
        for [first, second] in [pair, [pair[1], pair[0]]] {
            let fill_ml = if self.is_filled() { 0.0 } else { self.working_ml() - self.contents.ml };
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
        if miss(made) > self.tolerance / 2.0 || made.ml < 0.75 * self.working_ml() {
            return None;
        }
        let slips =
            doses.iter().map(|(stock, ml)| stocks[*stock].unit.portion(ml * DOSE_ERROR.0 + DOSE_ERROR.1));
        let stray = Solution::from_label(&Label::from([(Solute::HydrochloricAcid, 1.0)]), STRAY_ACID_MMOL);
        let risk = slips.chain([stray]).map(|slip| miss(made.plus(slip))).fold(0.0, f64::max);
        Some(Recipe { doses, risk })
    }
}

/// A recipe for each order, from as few stocks as will do: each must be fetched. An order that has none is
/// returned by its index. With `must_be_safe`, a recipe that small errors would spoil counts as none.
pub(super) fn choose(
    orders: &[Order],
    stocks: &[Stock],
    at_hand: &[usize],
    must_be_safe: bool,
) -> Result<Vec<Recipe>, usize> {
    let pairs = (0..stocks.len()).flat_map(|first| (first..stocks.len()).map(move |second| [first, second]));
    let is_safe = |order: &Order, recipe: &Recipe| recipe.risk <= order.tolerance / 2.0;
    let usable = |order: &Order, pair| {
        order.recipe(stocks, pair).filter(|recipe| !must_be_safe || is_safe(order, recipe))
    };
    let mut table: Vec<([usize; 2], Vec<Option<Recipe>>)> =
        pairs.map(|pair| (pair, orders.iter().map(|order| usable(order, pair)).collect())).collect();
    let mut chosen: Vec<Option<Recipe>> = orders.iter().map(|_| None).collect();
    let mut fetched = at_hand.to_vec();
    while let Some(open) = chosen.iter().position(Option::is_none) {
        let merit = |(pair, recipes): &([usize; 2], Vec<Option<Recipe>>)| {
            let served = (0..orders.len())
                .filter(|&order| chosen[order].is_none())
                .filter_map(|order| Some((order, recipes[order].as_ref()?)));
            let (count, safe, risk) = served.fold((0, 0, 0.0), |(count, safe, risk), (order, recipe)| {
                (count + 1, safe + usize::from(is_safe(&orders[order], recipe)), recipe.risk.max(risk))
            });
            let to_fetch = pair.iter().filter(|stock| !fetched.contains(stock)).count();
            (safe, count, std::cmp::Reverse((to_fetch, (risk * 1000.0) as u32)))
        };
        let best = (0..table.len())
            .filter(|&row| table[row].1[open].is_some())
            .max_by_key(|&row| merit(&table[row]))
            .ok_or(open)?;
        let (_, recipes) = table.swap_remove(best);
        for (slot, recipe) in chosen.iter_mut().zip(recipes).filter(|(slot, _)| slot.is_none()) {
            fetched.extend(recipe.iter().flat_map(|recipe| &recipe.doses).map(|(stock, _)| *stock));
            *slot = recipe;
        }
    }
    Ok(chosen.into_iter().flatten().collect())
}
