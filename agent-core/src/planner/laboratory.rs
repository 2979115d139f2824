//! The work at the bench: fetch the stocks and tools, dose, mix and measure.

use phy_workspaces::chemistry::Solution;
use phy_workspaces::geometry::round;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::profile::Profile;
use phy_workspaces::profile::standard::{DAB, DAB_ML};
use phy_workspaces::scene::{Instrument, Node, Vessel};
use phy_workspaces::state::REFERENCE;
use phy_workspaces::task::{Check, Finding};
use serde_json::json;

use super::draft::Draft;
use super::recipe::{self, Order, Stock};
use super::stance::all_arms_reach;
use super::{Obstacle, Situation, Sought};

const NEEDED_ACTIONS: [&str; 3] = ["dispense", "mix", "measure_ph"];
const REAGENTS: &str = "reagents";

/// Who works on the pH goals, with what, and on what.
pub(super) struct Bench<'a> {
    pub chemist: &'a Profile,
    pub tools: Tools,
    pub wishes: Vec<Wish<'a>>,
    /// All that any goal is about.
    pub named: Vec<&'a str>,
}

/// A pH goal.
pub(super) struct Wish<'a> {
    pub object: &'a str,
    pub target: f64,
    pub tolerance: f64,
    /// The verifier's earlier ones, oldest first.
    pub checks: Vec<&'a Check>,
}

pub(super) struct Tools {
    pipette: String,
    capacity_ml: f64,
    pub step_ml: f64,
    pub dab_ml: Option<f64>,
    probe: String,
    pub accuracy: f64,
}

impl<'a> Bench<'a> {
    pub fn wish(&self, object: &str) -> Option<&Wish<'a>> {
        self.wishes.iter().find(|wish| wish.object == object)
    }
}

impl Wish<'_> {
    /// What the last verdict said.
    pub fn was(&self, finding: Finding) -> bool {
        self.checks.last().is_some_and(|check| check.finding == finding)
    }

    pub fn vessel<'n>(&self, node: &'n Node) -> Result<&'n Vessel, String> {
        node.vessel.as_ref().ok_or_else(|| format!("{} is not a vessel", self.object))
    }

    /// The last reading that showed it to be off, with its check.
    pub fn last_miss(&self) -> Option<(f64, &Check)> {
        let mut missed = self.checks.iter().rev().filter(|check| check.finding == Finding::Missed);
        missed.find_map(|check| Some((check.measured?, *check)))
    }

    pub fn order(&self, contents: Solution, vessel: &Vessel, tools: &Tools) -> Order {
        let Self { target, tolerance, .. } = *self;
        Order { contents, target, tolerance, capacity_ml: vessel.capacity_ml, step_ml: tools.step_ml }
    }
}

impl Tools {
    pub fn rounded(&self, ml: f64) -> f64 {
        recipe::in_steps(ml, self.step_ml)
    }
}

/// A search for more stocks, and what to say if there is nowhere left to look.
pub(super) fn want_of_stocks(otherwise: String) -> Obstacle {
    Obstacle::Unseen { sought: Sought::Thing(Selector::named(REAGENTS)), otherwise }
}

impl<'a> Draft<'a> {
    /// `None` if no goal is about a pH. From here on, the draft takes each stock to be as strong as experience says.
    pub fn bench(&mut self, situation: &Situation<'a>) -> Result<Option<Bench<'a>>, Obstacle> {
        let wish = |goal: &'a Goal| {
            let (object, ph) = goal.condition.ph()?;
            let checks = situation.verdicts.iter().flat_map(|verdict| &verdict.checks);
            let checks = checks.filter(|check| check.goal == goal.id).collect();
            Some(Wish { object, target: ph.target, tolerance: ph.tolerance, checks })
        };
        let wishes: Vec<Wish<'a>> = situation.goals.iter().filter_map(wish).collect();
        if wishes.is_empty() {
            return Ok(None);
        }
        let chemist = self.chemist(&Vec::from_iter(wishes.iter().map(|wish| wish.object)))?;
        let tools = self.tools(chemist)?;
        let Tools { probe, accuracy, .. } = &tools;
        if let Some(Wish { object, tolerance, .. }) = wishes.iter().find(|wish| wish.tolerance <= *accuracy) {
            let why =
                format!("{probe} is accurate to ± {accuracy}, so it cannot verify {object} to ± {tolerance}");
            return Err(why.into());
        }
        self.notes.extend(self.experience.relabel(&mut self.scene));
        let named = situation.goals.iter().filter_map(|goal| goal.condition.subject.id()).collect();
        Ok(Some(Bench { chemist, tools, wishes, named }))
    }

    /// A sample is titrated, since it cannot be made again, and so is what small errors would spoil. The answer rests on how the
    /// vessel began or was last judged, and so stays the same from round to round.
    pub fn is_titrated(&self, wish: &Wish<'_>, bench: &Bench<'_>) -> bool {
        let Some(vessel) = self.scene.node(wish.object).and_then(|node| node.vessel.as_ref()) else {
            return false;
        };
        let contents = self.as_last_missed(wish, vessel).map_or(Solution::default(), |(then, _)| then);
        self.holds_a_sample(wish)
            || !wish.order(contents, vessel, &bench.tools).has_recipe(&self.stocks(bench))
    }

    pub fn holds_a_sample(&self, wish: &Wish<'_>) -> bool {
        let vessel = self.scene.node(wish.object).and_then(|node| node.vessel.as_ref());
        vessel.is_some_and(|vessel| vessel.own_ml() > 0.0)
    }

    pub fn can_find_stocks(&self) -> bool {
        self.clone().search_for(&Selector::named(REAGENTS)).unwrap_or(false)
    }

    /// `false` if it would have to be fetched, and may not be.
    pub fn measure_reference(
        &mut self,
        situation: &Situation<'a>,
        reference: &str,
        may_fetch: bool,
    ) -> Result<bool, Obstacle> {
        let Some(Bench { chemist, tools, .. }) = self.bench(situation)? else { return Ok(false) };
        self.notes.clear();
        // One hand holds the probe, so it is enough that the liquid stands where the vessels may.
        if !self.stands_near(chemist, &self.located(reference)?) {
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
        let dab_ml = chemist.can(DAB).then_some(DAB_ML).filter(|ml| *ml < step_ml);
        Ok(Tools { pipette, capacity_ml, step_ml, dab_ml, probe, accuracy })
    }

    /// What a vessel held at the last reading that was off, and what it has been given since. Such a reading shows what the
    /// labels do not, so the strong acid or base that explains it is assumed.
    pub fn as_last_missed(&self, wish: &Wish<'_>, vessel: &Vessel) -> Option<(Solution, Solution)> {
        let (ph, check) = wish.last_miss().filter(|_| vessel.volume_ml > 0.0)?;
        let since = self.scene.added_since(vessel, &check.added_ml).unwrap_or_default();
        let then = Vessel {
            added_ml: check.added_ml.clone(),
            volume_ml: vessel.volume_ml - since.ml,
            ..vessel.clone()
        };
        Some((self.scene.nominal_contents(&then)?.explaining(ph), since))
    }

    fn is_at_hand(&self, chemist: &Profile, id: &str) -> bool {
        let is_within_reach = |node: &Node| all_arms_reach(chemist, self.pose(chemist), node.center);
        self.scene.holders(id).is_empty() && self.scene.node(id).is_some_and(is_within_reach)
    }

    /// Upright, where one of the chemist's hands gets to it.
    pub fn stands_near(&self, chemist: &Profile, node: &Node) -> bool {
        !node.missing
            && node.attitude.is_none()
            && self.scene.holders(&node.id).is_empty()
            && chemist.may_reach(self.pose(chemist), node.center, None, &node.id).is_ok()
    }

    /// The vessels whose labels have been read and that still hold just what they say.
    pub fn stocks(&self, bench: &Bench<'_>) -> Vec<Stock> {
        let stock = |node: &Node| {
            let label = node.vessel.as_ref().filter(|vessel| vessel.added_ml.is_empty())?.label.as_ref()?;
            let (id, usable_ml) = (node.id.clone(), node.usable_ml());
            let is_usable =
                !node.missing && node.class != REFERENCE && usable_ml > 0.0 && bench.wish(&id).is_none();
            // What is in a hand is on its way.
            let is_at_hand = self.is_at_hand(bench.chemist, &id) || !self.scene.holders(&id).is_empty();
            is_usable.then(|| Stock { id, unit: Solution::from_label(label, 1.0), usable_ml, is_at_hand })
        };
        self.scene.nodes.iter().filter_map(stock).collect()
    }

    /// Brings the sources of these doses that are not at hand.
    pub fn fetch(&mut self, doses: &[(&str, f64)], bench: &Bench<'a>) -> Result<(), Obstacle> {
        let (mut needed, chemist) = (Vec::new(), bench.chemist);
        for node in &self.scene.nodes {
            let (id, usable_ml) = (&node.id, node.usable_ml());
            let ml: f64 = doses.iter().filter(|(source, _)| source == id).map(|(_, ml)| ml).sum();
            if ml > usable_ml {
                return Err(format!(
                    "the recipes need {ml:.1} mL of {id}, and it can give {usable_ml:.1} mL"
                )
                .into());
            }
            // What was made here is used where it was made.
            let is_stock = node.vessel.as_ref().is_some_and(|vessel| vessel.added_ml.is_empty());
            needed.extend((ml > 0.0 && is_stock && !self.is_at_hand(chemist, id)).then(|| node.clone()));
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

    /// Adds millilitres from each source, and mixes.
    pub fn dose(&mut self, object: &str, doses: &[(&str, f64)], bench: &Bench<'a>) -> Result<(), Obstacle> {
        let Bench { chemist, tools, .. } = bench;
        self.fetch(doses, bench)?;
        for &(source, mut left_ml) in doses {
            self.mix(source, bench)?;
            self.equip(chemist, &tools.pipette, tools)?;
            while left_ml > 0.0 {
                let ml = left_ml.min(tools.capacity_ml);
                let parameters = json!({"source": source, "target": object, "volume_ml": ml});
                let action = if ml < tools.step_ml { DAB } else { "dispense" };
                self.add(chemist, action, parameters, &format!("prepare {object}"))?;
                left_ml = round(left_ml - ml, 6);
            }
        }
        self.mix(object, bench)
    }

    /// Does nothing to what is mixed.
    pub fn mix(&mut self, object: &str, bench: &Bench<'a>) -> Result<(), Obstacle> {
        if self.located(object)?.vessel.is_some_and(|vessel| vessel.needs_mixing) {
            self.equip(bench.chemist, &bench.tools.pipette, &bench.tools)?;
            self.add(bench.chemist, "mix", json!({"target": object}), &format!("prepare {object}"))?;
        }
        Ok(())
    }

    pub fn measure(&mut self, objects: &[&str], bench: &Bench<'a>) -> Result<(), Obstacle> {
        for object in objects {
            self.equip(bench.chemist, &bench.tools.probe, &bench.tools)?;
            self.add(bench.chemist, "measure_ph", json!({"target": object}), &format!("check {object}"))?;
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
