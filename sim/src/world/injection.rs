//! Faults that are put into a running world.

use std::f64::consts::TAU;

use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::control::Injection;
use phy_workspaces::text::{excerpt, suggestion};

use super::{Object, World, point, vector};

/// The longest first.
const NUDGES_M: [f64; 3] = [0.12, 0.08, 0.05];
/// Room for fingers around the nudged object.
const BERTH_M: f64 = 0.04;
/// Of molar hydrochloric acid.
const SPOILING_ML: f64 = 0.07;

impl World {
    pub fn inject(&mut self, injection: &Injection) -> Result<(), String> {
        match injection {
            Injection::Nudge { object } => {
                self.nudge(self.find(object, "loose", |object| !object.spec.kind.is_fixed())?)
            }
            Injection::Spoil { object } => {
                let index =
                    self.find(object, "a vessel", |object| object.spec.kind.capacity_ml().is_some())?;
                let acid = Solution::from_label(&Label::from([(Solute::HydrochloricAcid, 1.0)]), SPOILING_ML);
                let liquid = &mut self.objects[index].liquid;
                liquid.lower = liquid.lower.plus(acid);
                Ok(())
            }
            Injection::Weaken { robot: id } => {
                let advice = suggestion(id, self.robots.iter().map(|robot| robot.id()));
                let robot = self.robots.iter_mut().find(|robot| robot.id() == id);
                robot.ok_or_else(|| format!("there is no robot `{}`; {advice}", excerpt(id)))?.is_weakened =
                    true;
                Ok(())
            }
            Injection::Reseed { seed } => {
                self.noise_seed = *seed;
                Ok(())
            }
            other => Err(format!("the simulator has no fault `{other}`")),
        }
    }

    fn find(&self, id: &str, kind: &str, is_fit: fn(&Object) -> bool) -> Result<usize, String> {
        self.index_of(id).filter(|&index| is_fit(&self.objects[index])).ok_or_else(|| {
            let fit =
                self.objects.iter().filter(|object| is_fit(object)).map(|object| object.spec.id.as_str());
            format!("`{}` is not {kind}; {}", excerpt(id), suggestion(id, fit))
        })
    }

    /// As a passer-by would: to a free spot on the same surface, where it still stands.
    fn nudge(&mut self, index: usize) -> Result<(), String> {
        let (object, physics) = (&self.objects[index], &self.physics);
        let (here, radius) = (point(object.pose(physics).translation), object.spec.size.x / 2.0);
        if self.holders(index).next().is_some() {
            return Err(format!("{} is in a robot's hand", object.spec.id));
        }
        let is_at_its_height =
            |other: &&Object| other.spec.surface().is_some_and(|surface| (surface.z - here.z).abs() < 0.01);
        let support = self
            .objects
            .iter()
            .filter(is_at_its_height)
            .find(|other| other.spec.footprint().distance(here) < 0.0 && other.spec.kind.is_furniture());
        let hands: Vec<_> =
            self.robots.iter().flat_map(|robot| &robot.arms).map(|arm| arm.tool_point(physics)).collect();
        let is_free = |spot| {
            let others = self
                .objects
                .iter()
                .filter(|other| !other.spec.kind.is_furniture() && other.spec.id != object.spec.id);
            let mut gaps = others.map(|other| match other.spec.kind.is_fixed() {
                true => other.spec.footprint().distance(spot),
                false => other.center(physics).ground_distance(spot) - other.spec.size.x / 2.0,
            });
            support.is_some_and(|support| support.spec.footprint().distance(spot) < -radius - 0.03)
                && gaps.all(|gap| gap > radius + BERTH_M)
                && hands
                    .iter()
                    .all(|hand| hand.ground_distance(spot) > radius + 0.07 || hand.z > spot.z + 0.3)
        };
        // Sideways first, so that it does not end up behind its neighbours on a shelf.
        let yaw = support.map_or(0.0, |support| support.spec.pose.yaw);
        let headings = [2.0, 6.0, 1.0, 7.0, 0.0, 3.0, 5.0, 4.0].map(|eighths| yaw + eighths * TAU / 8.0);
        let mut spots =
            NUDGES_M.into_iter().flat_map(|metres| headings.map(|heading| here.along(heading, metres)));
        let spot = spots
            .find(|&spot| is_free(spot))
            .ok_or_else(|| format!("{} has no room to be moved", object.spec.id))?;
        let body = object.body;
        self.physics.bodies[body].set_translation(vector(spot), true);
        self.prepare();
        Ok(())
    }
}
