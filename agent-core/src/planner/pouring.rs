//! Bringing a vessel to a volume, by pouring into it or out of it.

use phy_workspaces::geometry::round;
use phy_workspaces::goal::Selector;
use phy_workspaces::predicate::Volume;
use phy_workspaces::scene::{Node, Vessel};
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;

/// No mouth that is narrower can be poured into, and no smaller amount poured.
const NARROWEST_M: f64 = 0.015;
const LEAST_ML: f64 = 1.0;

impl Draft<'_> {
    pub fn fill(&mut self, id: &str, wanted: Volume) -> Result<(), Obstacle> {
        self.stand(id)?;
        loop {
            let node = self.located(id)?;
            let vessel = node.vessel.as_ref().ok_or_else(|| format!("{id} is not a vessel"))?;
            if vessel.label.is_none() {
                return Err(Obstacle::unread(id));
            }
            if node.cavity().radius_m < NARROWEST_M || wanted.target_ml > vessel.capacity_ml {
                let why = format!(
                    "{id} takes {} mL at most, and only from a pipette if it is narrow",
                    vessel.capacity_ml
                );
                return Err(why.into());
            }
            let lack_ml = wanted.target_ml - vessel.volume_ml;
            if lack_ml.abs() < (wanted.tolerance_ml / 3.0).max(LEAST_ML) {
                return Ok(());
            }
            let (other, spare_ml) = self.partner(&node, vessel, lack_ml)?;
            let ml = (10.0 * lack_ml.abs().min(spare_ml)).floor() / 10.0;
            let (source, target) = if lack_ml > 0.0 { (other.as_str(), id) } else { (id, other.as_str()) };
            self.pour(source, target, ml)?;
        }
    }

    /// The vessel to take from or to give to, and how much it can give or take. Liquids are mixed only with water.
    fn partner(&self, node: &Node, own: &Vessel, lack_ml: f64) -> Result<(String, f64), Obstacle> {
        let is_dry = |vessel: &Vessel| vessel.volume_ml < LEAST_ML;
        let option = |other: &Node| {
            let vessel = other
                .vessel
                .as_ref()
                .filter(|_| other.id != node.id && !other.missing && other.attitude.is_none())?;
            let (label, goal_ml) = (vessel.label.as_ref()?, self.wishes.volume_ml(&other.id));
            let is_alike = own.label.as_ref() == Some(label) && own.added_ml.is_empty()
                || own.added_ml.contains_key(&other.id);
            let (spare_ml, suits) = match lack_ml > 0.0 {
                true => {
                    (vessel.volume_ml - goal_ml.unwrap_or(0.0), is_alike || is_dry(own) || label.is_empty())
                }
                false => {
                    let is_wide = other.cavity().radius_m >= NARROWEST_M;
                    (
                        goal_ml.unwrap_or(vessel.capacity_ml) - vessel.volume_ml,
                        is_wide && (is_alike || is_dry(vessel)),
                    )
                }
            };
            let is_in_hand = !self.scene.holders(&other.id).is_empty();
            let rank = (
                !is_alike,
                spare_ml < lack_ml.abs(),
                !is_in_hand,
                (other.center.distance(node.center) * 100.0) as u32,
            );
            let is_spare = suits && spare_ml >= LEAST_ML && !self.wishes.is_titrated(&other.id);
            is_spare.then(|| (rank, other.id.clone(), spare_ml))
        };
        let best = self.scene.nodes.iter().filter_map(option).min_by_key(|(rank, ..)| *rank);
        best.map(|(_, id, spare_ml)| (id, spare_ml)).ok_or_else(|| {
            let what = if lack_ml > 0.0 { "to spare" } else { "of room" };
            Obstacle::unmatched(Selector::Named(format!(
                "a vessel with {} mL {what} for {}",
                round(lack_ml.abs(), 0),
                node.id
            )))
        })
    }

    fn pour(&mut self, source: &str, target: &str, ml: f64) -> Result<(), Obstacle> {
        let purpose = format!("pour {source} into {target}");
        self.put_down_if_held(target)?;
        self.open_up(self.located(target)?.center)?;
        self.wishes.poured.push(source.to_owned());
        let (snapshot, mouth) = (self.clone(), self.located(target)?.center);
        let stance = |draft: &Self, profile: &_| draft.stance_to_reach(profile, mouth, target);
        let robot = self.bring_to_any(source, target, |profile| {
            profile.does("pour") && stance(&snapshot, profile).is_some()
        })?;
        let pose = stance(self, robot)
            .ok_or_else(|| format!("{} finds no place from which to {purpose}", robot.id))?;
        self.walk(robot, pose, &purpose)?;
        self.add(robot, "pour", json!({"source": source, "target": target, "volume_ml": ml}), &purpose)?;
        Ok(())
    }

    /// Puts down what is in a hand only because it was poured from.
    pub fn put_vessels_back(&mut self) -> Result<(), Obstacle> {
        for profile in self.profiles {
            for held in self.held_by(profile) {
                if self.wishes.poured.contains(&held) && !self.wishes.is_kept_in_hand(&held) {
                    self.put_aside(profile, &held)?;
                }
            }
        }
        Ok(())
    }
}
