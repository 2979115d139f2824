//! pH goals: fetch the stocks and tools, dose, mix and measure.

use phy_workspaces::chemistry::Solution;
use phy_workspaces::geometry::round;
use phy_workspaces::goal::Selector;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Instrument, Node, Scene, Vessel};
use phy_workspaces::state::REFERENCE;
use phy_workspaces::task::{Check, Finding};
use serde_json::json;

use super::draft::Draft;
use super::recipe::{self, Order, Recipe, Stock};
use super::stance::all_arms_reach;
use super::{Obstacle, Situation, Sought};

const NEEDED_ACTIONS: [&str; 3] = ["dispense", "mix", "measure_ph"];

/// A vessel that still needs work.
struct Job<'a> {
    object: &'a str,
    /// `None` if it only has to be measured.
    order: Option<Order>,
    /// The reading that showed it to be off.
    reading: Option<f64>,
}

struct Tools {
    pipette: String,
    capacity_ml: f64,
    step_ml: f64,
    probe: String,
    accuracy: f64,
}

impl<'a> Draft<'a> {
    pub fn prepare_solutions(&mut self, situation: &Situation<'a>) -> Result<(), Obstacle> {
        let vessels = goal_vessels(situation);
        if vessels.is_empty() {
            return Ok(());
        }
        let chemist = self.chemist(&vessels)?;
        let tools = self.tools(chemist)?;
        let mut jobs = Vec::new();
        for goal in situation.goals {
            if let Some((object, ph)) = goal.condition.ph() {
                let checks = situation
                    .verdicts
                    .iter()
                    .flat_map(|verdict| &verdict.checks)
                    .filter(|check| check.goal == goal.id);
                jobs.extend(self.job(
                    object,
                    (ph.target, ph.tolerance),
                    &checks.collect::<Vec<_>>(),
                    situation,
                    &tools,
                )?);
            }
        }
        let stocks = stocks(&self.scene, &vessels);
        let recipes = self.recipes(&mut jobs, &stocks, chemist)?;
        self.fetch_stocks(&recipes, &stocks, chemist)?;
        for (job, recipe) in jobs.iter().zip(&recipes) {
            self.dose(job, recipe, &stocks, chemist, &tools)?;
        }
        for job in &jobs {
            self.equip(chemist, &tools.probe, &tools)?;
            self.add(chemist, "measure_ph", json!({"target": job.object}), &format!("check {}", job.object))?;
        }
        Ok(())
    }

    /// `false` if it would have to be fetched, and may not be.
    pub fn measure_reference(
        &mut self,
        situation: &Situation<'a>,
        reference: &str,
        may_fetch: bool,
    ) -> Result<bool, Obstacle> {
        let chemist = self.chemist(&goal_vessels(situation))?;
        let tools = self.tools(chemist)?;
        // One hand holds the probe, so it is enough that the liquid stands where the vessels may.
        let stands_near = self.scene.holders(reference).is_empty()
            && chemist
                .may_reach(self.pose(chemist), self.located(reference)?.center, None, reference)
                .is_ok();
        if !stands_near {
            if !may_fetch {
                return Ok(false);
            }
            self.bring(reference, chemist)?;
            self.put_aside(chemist, reference)?;
        }
        self.equip(chemist, &tools.probe, &tools)?;
        self.add(chemist, "measure_ph", json!({"target": reference}), "check the probe")?;
        Ok(true)
    }

    /// The robot that can dose and measure, and that reaches all the vessels.
    pub fn chemist(&self, vessels: &[&str]) -> Result<&'a Profile, Obstacle> {
        let mut able = self
            .profiles
            .iter()
            .filter(|profile| NEEDED_ACTIONS.iter().all(|action| profile.can(action)))
            .peekable();
        if able.peek().is_none() {
            let names: Vec<&str> = self.profiles.iter().map(|profile| profile.id.as_str()).collect();
            let needed = NEEDED_ACTIONS.join(", ");
            return Err(format!(
                "a pH goal needs a robot that can {needed}, and none of {} declares these",
                names.join(", ")
            )
            .into());
        }
        let nodes = vessels.iter().map(|id| self.located(id)).collect::<Result<Vec<_>, _>>()?;
        let reaches = |profile: &'a Profile| {
            nodes
                .iter()
                .try_for_each(|node| profile.may_reach(self.pose(profile), node.center, None, &node.id))
                .map(|()| profile)
        };
        Ok(able.map(reaches).reduce(Result::or).unwrap_or_else(|| Err(String::new()))?)
    }

    fn tools(&self, chemist: &Profile) -> Result<Tools, Obstacle> {
        let mut known: Vec<&Node> =
            self.scene.nodes.iter().filter(|node| !node.missing && node.instrument.is_some()).collect();
        let here = self.pose(chemist).point();
        known.sort_by(|a, b| a.center.ground_distance(here).total_cmp(&b.center.ground_distance(here)));
        let pipette = known.iter().find_map(|node| match node.instrument? {
            Instrument::Pipette { capacity_ml, step_ml } => Some((node.id.clone(), capacity_ml, step_ml)),
            Instrument::PhProbe { .. } => None,
        });
        let probe = known.iter().find_map(|node| match node.instrument? {
            Instrument::PhProbe { accuracy } => Some((node.id.clone(), accuracy)),
            Instrument::Pipette { .. } => None,
        });
        let (pipette, capacity_ml, step_ml) = pipette.ok_or_else(|| Obstacle::unseen("a pipette"))?;
        let (probe, accuracy) = probe.ok_or_else(|| Obstacle::unseen("a pH probe"))?;
        Ok(Tools { pipette, capacity_ml, step_ml, probe, accuracy })
    }

    /// `checks` are the verifier's earlier ones of this goal, oldest first.
    fn job(
        &self,
        object: &'a str,
        (target, tolerance): (f64, f64),
        checks: &[&Check],
        situation: &Situation<'_>,
        tools: &Tools,
    ) -> Result<Option<Job<'a>>, Obstacle> {
        if tolerance <= tools.accuracy {
            let accuracy = tools.accuracy;
            return Err(format!(
                "{} is accurate to ± {accuracy}, so it cannot verify {object} to ± {tolerance}",
                tools.probe
            )
            .into());
        }
        let vessel = self.located(object)?.vessel.ok_or_else(|| format!("{object} is not a vessel"))?;
        let mut contents = self.scene.nominal_contents(&vessel).ok_or_else(|| Obstacle::unseen(object))?;
        let fresh_reading = situation
            .fresh
            .ph(object)
            .map(|(reading, _)| reading)
            .filter(|_| !vessel.needs_mixing && vessel.volume_ml > 0.0);
        let last_finding = checks.last().map(|check| check.finding);
        if fresh_reading.is_some() && last_finding == Some(Finding::Met) {
            return Ok(None);
        }
        // A reading that was off shows what the labels do not: assume the strong acid or base that explains it.
        let missed =
            checks.iter().rfind(|check| check.finding == Finding::Missed && check.measured.is_some());
        let mut reading = None;
        if let Some(check) = missed.filter(|_| vessel.volume_ml > 0.0) {
            let since = self.scene.added_since(&vessel, &check.added_ml).unwrap_or_default();
            let then = Vessel {
                added_ml: check.added_ml.clone(),
                volume_ml: vessel.volume_ml - since.ml,
                ..vessel.clone()
            };
            reading = check.measured;
            contents = self
                .scene
                .nominal_contents(&then)
                .zip(reading)
                .map_or(contents, |(then, ph)| then.explaining(ph).plus(since));
        }
        let order =
            Order { contents, target, tolerance, capacity_ml: vessel.capacity_ml, step_ml: tools.step_ml };
        // What came ready made is measured first, if its label could pass.
        let is_ready_made = vessel.added_ml.is_empty() && reading.is_none();
        let near = if is_ready_made { tolerance - tools.accuracy } else { tolerance / 4.0 };
        let is_on_target = contents.ph().is_some_and(|ph| (ph - target).abs() <= near);
        let is_unchanged = checks.last().is_some_and(|check| check.added_ml == vessel.added_ml);
        // Nothing is added on a reading that the verifier doubts or has yet to weigh, nor against one.
        let awaits_verdict = vessel.ph.is_some() && !(is_unchanged && last_finding == Some(Finding::Missed));
        let is_dosed = awaits_verdict || order.is_filled() && is_on_target;
        let needs_reading = !is_dosed || fresh_reading.is_none() || is_unchanged;
        Ok(needs_reading.then_some(Job { object, order: (!is_dosed).then_some(order), reading }))
    }

    fn is_at_hand(&self, chemist: &Profile, id: &str) -> bool {
        let is_within_reach = |node: &Node| all_arms_reach(chemist, self.pose(chemist), node.center);
        self.scene.holders(id).is_empty() && self.scene.node(id).is_some_and(is_within_reach)
    }

    /// One for each job; a job with no order gets an empty one.
    fn recipes(
        &self,
        jobs: &mut [Job<'_>],
        stocks: &[Stock],
        chemist: &Profile,
    ) -> Result<Vec<Recipe>, Obstacle> {
        let (places, orders): (Vec<usize>, Vec<Order>) =
            jobs.iter_mut().enumerate().filter_map(|(place, job)| Some((place, job.order.take()?))).unzip();
        let is_on_its_way = |id: &str| self.is_at_hand(chemist, id) || !self.scene.holders(id).is_empty();
        let at_hand: Vec<usize> =
            (0..stocks.len()).filter(|&stock| is_on_its_way(&stocks[stock].id)).collect();
        let chosen = recipe::choose(&orders, stocks, &at_hand, true).or_else(|open| {
            // A delicate recipe is the last resort, once there is nowhere left to look for better stocks.
            let can_search = self.clone().search_for(&Selector::named("reagents")).unwrap_or(false);
            if can_search { Err(open) } else { recipe::choose(&orders, stocks, &at_hand, false) }
        });
        let chosen = chosen.map_err(|open| {
            let (object, order) = (jobs[places[open]].object, &orders[open]);
            let described =
                stocks.iter().map(|stock| format!("{} (pH {:.1})", stock.id, stock.unit.ph().unwrap_or(7.0)));
            let found = Some(described.collect::<Vec<_>>().join(", ")).filter(|found| !found.is_empty());
            let otherwise = format!(
                "the stocks cannot bring {object} to pH {} within its {} mL; found: {}",
                order.target,
                order.capacity_ml,
                found.as_deref().unwrap_or("none"),
            );
            Obstacle::Unseen { sought: Sought::Thing(Selector::named("reagents")), otherwise }
        })?;
        let mut recipes: Vec<Recipe> = jobs.iter().map(|_| Recipe { doses: Vec::new(), risk: 0.0 }).collect();
        places.into_iter().zip(chosen).for_each(|(place, recipe)| recipes[place] = recipe);
        Ok(recipes)
    }

    fn fetch_stocks(
        &mut self,
        recipes: &[Recipe],
        stocks: &[Stock],
        chemist: &'a Profile,
    ) -> Result<(), Obstacle> {
        let mut needed = Vec::new();
        for (index, stock) in stocks.iter().enumerate() {
            let ml: f64 = recipes
                .iter()
                .flat_map(|recipe| &recipe.doses)
                .filter(|(from, _)| *from == index)
                .map(|(_, ml)| ml)
                .sum();
            let node = self.located(&stock.id)?;
            if ml > node.usable_ml() {
                return Err(format!(
                    "the recipes need {ml:.1} mL of {}, and it can give {:.1} mL",
                    stock.id,
                    node.usable_ml()
                )
                .into());
            }
            needed.extend((ml > 0.0 && !self.is_at_hand(chemist, &stock.id)).then_some(node));
        }
        // What is in a hand already goes on first, the furthest along before the others; then the nearest.
        let urgency = |node: &Node| match self.scene.holders(&node.id).is_empty() {
            true => (
                1,
                self.profiles
                    .iter()
                    .filter(|p| p.cruise_m_s.is_some())
                    .map(|p| self.travel_s(p, node.center))
                    .fold(f64::MAX, f64::min),
            ),
            false => (0, node.center.ground_distance(self.pose(chemist).point())),
        };
        needed.sort_by(|a, b| urgency(a).partial_cmp(&urgency(b)).unwrap_or(std::cmp::Ordering::Equal));
        for node in needed {
            self.bring(&node.id, chemist)?;
            self.put_aside(chemist, &node.id)?;
        }
        Ok(())
    }

    fn dose(
        &mut self,
        job: &Job<'_>,
        recipe: &Recipe,
        stocks: &[Stock],
        chemist: &'a Profile,
        tools: &Tools,
    ) -> Result<(), Obstacle> {
        let (object, purpose) = (job.object, format!("prepare {}", job.object));
        for &(stock, ml) in &recipe.doses {
            self.equip(chemist, &tools.pipette, tools)?;
            let mut left_ml = ml;
            while left_ml > 0.0 {
                let stroke_ml = left_ml.min(tools.capacity_ml);
                self.add(
                    chemist,
                    "dispense",
                    json!({"source": stocks[stock].id, "target": object, "volume_ml": stroke_ml}),
                    &purpose,
                )?;
                left_ml = round(left_ml - stroke_ml, 6);
            }
        }
        if !recipe.doses.is_empty() {
            let doses: Vec<String> =
                recipe.doses.iter().map(|(stock, ml)| format!("{ml:.3} mL {}", stocks[*stock].id)).collect();
            self.notes.push(match job.reading {
                Some(ph) => format!("{object} read pH {ph:.2}, so it needs {} more", doses.join(" + ")),
                None => format!("{object}: {}", doses.join(" + ")),
            });
        }
        if self.located(object)?.vessel.is_some_and(|vessel| vessel.needs_mixing) {
            self.equip(chemist, &tools.pipette, tools)?;
            self.add(chemist, "mix", json!({"target": object}), &purpose)?;
        }
        Ok(())
    }

    /// Gets a tool into the chemist's hand, after putting down whatever is not one of its tools.
    fn equip(&mut self, chemist: &'a Profile, tool: &str, tools: &Tools) -> Result<(), Obstacle> {
        for held in
            self.held_by(chemist).iter().filter(|held| **held != tools.pipette && **held != tools.probe)
        {
            self.bring(held, chemist)?;
            self.put_aside(chemist, held)?;
        }
        self.bring(tool, chemist)
    }
}

/// The vessels whose labels have been read and that still hold just what they say.
fn stocks(scene: &Scene, goal_vessels: &[&str]) -> Vec<Stock> {
    let stock = |node: &Node| {
        let label = node.vessel.as_ref().filter(|vessel| vessel.added_ml.is_empty())?.label.as_ref()?;
        let is_usable = !node.missing
            && node.class != REFERENCE
            && node.usable_ml() > 0.0
            && !goal_vessels.contains(&node.id.as_str());
        is_usable.then(|| Stock { id: node.id.clone(), unit: Solution::from_label(label, 1.0) })
    };
    scene.nodes.iter().filter_map(stock).collect()
}

fn goal_vessels<'a>(situation: &Situation<'a>) -> Vec<&'a str> {
    situation.goals.iter().filter_map(|goal| Some(goal.condition.ph()?.0)).collect()
}
