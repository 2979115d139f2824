//! The plan for all pH goals: each vessel is made by a recipe or titrated, and then measured.

use phy_workspaces::task::Finding;

use super::draft::Draft;
use super::laboratory::{Tools, Wish, want_of_stocks};
use super::recipe::{self, Order};
use super::titrating::Occasion;
use super::{Obstacle, Situation};

/// A vessel that is made by a recipe, and still needs work.
struct Job<'w, 'a> {
    wish: &'w Wish<'a>,
    /// `None` if it only has to be measured.
    order: Option<Order>,
}

impl<'a> Draft<'a> {
    pub fn prepare_solutions(&mut self, situation: &Situation<'a>) -> Result<(), Obstacle> {
        let Some(bench) = self.bench(situation)? else { return Ok(()) };
        let (mut titrated, by_recipe): (Vec<&Wish<'a>>, Vec<_>) =
            bench.wishes.iter().partition(|wish| self.is_titrated(wish, &bench));
        // What could be made by a recipe is titrated only once there is nowhere left to look for better stocks.
        let lacking = titrated.iter().find(|wish| !self.holds_a_sample(wish) && !wish.was(Finding::Met));
        if let Some(wish) = lacking.filter(|_| self.can_find_stocks()) {
            return Err(want_of_stocks(format!("no stocks were found for {}", wish.object)));
        }
        let jobs =
            by_recipe.into_iter().filter_map(|wish| self.job(wish, situation, &bench.tools).transpose());
        let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
        let stocks = self.stocks(&bench);
        let recipes = recipe::choose(&Vec::from_iter(jobs.iter().map(|job| job.order.as_ref())), &stocks);
        let doses = recipes.iter().flatten().flat_map(|recipe| &recipe.doses);
        self.fetch(&Vec::from_iter(doses.map(|(stock, ml)| (stocks[*stock].id.as_str(), *ml))), &bench)?;
        let mut unmeasured = Vec::new();
        for (Job { wish, order }, recipe) in jobs.iter().zip(&recipes) {
            if order.is_some() && recipe.is_none() {
                titrated.push(wish);
                continue;
            }
            let doses = recipe.iter().flat_map(|recipe| &recipe.doses);
            let doses = Vec::from_iter(doses.map(|(stock, ml)| (stocks[*stock].id.as_str(), *ml)));
            self.note_recipe(wish, &doses);
            self.dose(wish.object, &doses, &bench)?;
            unmeasured.push(wish.object);
        }
        unmeasured.extend(self.titrate(&titrated, &bench, situation, Occasion::NewPlan)?);
        self.measure(&unmeasured, &bench)
    }

    fn job<'w>(
        &self,
        wish: &'w Wish<'a>,
        situation: &Situation<'_>,
        tools: &Tools,
    ) -> Result<Option<Job<'w, 'a>>, Obstacle> {
        let node = self.located(wish.object)?;
        let vessel = wish.vessel(&node)?;
        let by_labels = self.scene.nominal_contents(vessel).ok_or_else(|| Obstacle::unseen(wish.object))?;
        let has_reading =
            situation.fresh.ph(wish.object).is_some() && !vessel.needs_mixing && vessel.volume_ml > 0.0;
        if has_reading && wish.was(Finding::Met) {
            return Ok(None);
        }
        let contents = self.as_last_missed(wish, vessel).map_or(by_labels, |(then, since)| then.plus(since));
        let order = wish.order(contents, vessel, tools);
        let is_on_target = contents.ph().is_some_and(|ph| (ph - wish.target).abs() <= wish.tolerance / 4.0);
        let is_unchanged = wish.checks.last().is_some_and(|check| check.added_ml == vessel.added_ml);
        // Nothing is added on a reading that the verifier doubts or has yet to weigh, nor against one.
        let awaits_verdict = vessel.ph.is_some() && !(is_unchanged && wish.was(Finding::Missed));
        let is_dosed = awaits_verdict || order.is_filled() && is_on_target;
        let needs_reading = !is_dosed || !has_reading || is_unchanged;
        Ok(needs_reading.then_some(Job { wish, order: (!is_dosed).then_some(order) }))
    }

    fn note_recipe(&mut self, wish: &Wish<'_>, doses: &[(&str, f64)]) {
        let (object, parts) = (wish.object, doses.iter().map(|(stock, ml)| format!("{ml:.3} mL {stock}")));
        let parts = Vec::from_iter(parts).join(" + ");
        self.notes.extend((!doses.is_empty()).then(|| match wish.last_miss() {
            Some((ph, _)) => format!("{object} read pH {ph:.2}, so it needs {parts} more"),
            None => format!("{object}: {parts}"),
        }));
    }
}
