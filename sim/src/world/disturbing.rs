//! Undoes a finished piece of work, while the robots are busy with another.

use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Goal;

use super::{World, truth};
use crate::noise::Noise;
use crate::part::vector;
use crate::robot::Robot;

/// Past its tolerance. It is more than one colour of the chart.
const SPOILED_PH: f64 = 1.5;
/// Of molar acid or base: the first amount that is tried, and the most.
const SPOILING_ML: [f64; 2] = [1e-7, 2.0];

impl World {
    /// `None` if no goal holds yet of a thing that `may_be_it`, or none of those can be got at.
    pub(super) fn disturb(
        &mut self,
        may_be_it: impl Fn(usize) -> bool,
        robot: usize,
        dice: &mut Noise,
    ) -> Option<()> {
        let mut finished: Vec<(Goal, usize)> = Vec::new();
        for goal in self.goals.iter().filter(|goal| truth::is_met(self, goal, &self.goals)) {
            let things = (0..self.objects.len())
                .filter(|&thing| may_be_it(thing) && truth::is_exposed_work(self, thing, &goal.condition));
            finished.extend(things.map(|thing| (goal.clone(), thing)));
        }
        let first = dice.below(finished.len());
        finished.rotate_left(first);
        finished.iter().find_map(|(goal, thing)| match goal.condition.ph() {
            Some((_, wanted)) => self.spoil(*thing, wanted.tolerance + SPOILED_PH),
            None => self.displace(*thing, goal, robot),
        })
    }

    /// With acid or base, whichever leads through the middle of the chart.
    fn spoil(&mut self, vessel: usize, by_ph: f64) -> Option<()> {
        self.objects[vessel].indicator_color()?;
        let liquid = &mut self.objects[vessel].liquid;
        let ph = liquid.whole().ph()?;
        let solute = if ph > 7.0 { Solute::HydrochloricAcid } else { Solute::SodiumHydroxide };
        let amounts = std::iter::successors(Some(SPOILING_ML[0]), |ml| Some(1.1 * ml));
        let drop = (amounts.take_while(|ml| *ml < SPOILING_ML[1]))
            .map(|ml| Solution::from_label(&Label::from([(solute, 1.0)]), ml))
            .find(|drop| liquid.whole().plus(*drop).ph().is_some_and(|now| (now - ph).abs() > by_ph))?;
        liquid.stir(1.0);
        liquid.lower = liquid.lower.plus(drop);
        Some(())
    }

    fn displace(&mut self, thing: usize, goal: &Goal, robot: usize) -> Option<()> {
        let mut spots: Vec<Point> = self.spots_near(thing, self.underside(thing), robot).collect();
        if self.robots.iter().any(|robot| robot.base.is_some()) {
            spots.extend(self.spots_elsewhere(thing));
        } else {
            // Out of every reach, nobody could mend it.
            let reaches = |robot: &Robot, spot| {
                robot.profile.may_reach(robot.pose(&self.physics), spot, None, "").is_ok()
            };
            let rise_m = self.objects[thing].node(&self.physics).size.z / 2.0;
            spots.retain(|spot| self.robots.iter().any(|robot| reaches(robot, spot.with_z(spot.z + rise_m))));
        }
        let spot = spots.into_iter().find(|spot| self.would_undo(thing, *spot, goal))?;
        self.set_down(thing, spot);
        Some(())
    }

    fn would_undo(&mut self, thing: usize, spot: Point, goal: &Goal) -> bool {
        let (body, shift) = (self.objects[thing].body, vector(spot) - vector(self.underside(thing)));
        let here = self.physics.bodies[body].translation();
        self.physics.bodies[body].set_translation(here + shift, false);
        let is_undone = !truth::is_met(self, goal, &self.goals);
        self.physics.bodies[body].set_translation(here, false);
        is_undone
    }
}
