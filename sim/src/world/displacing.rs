//! Moves loose objects as a passer-by would: to somewhere free, lying as they did and with all that is in them.

use std::f64::consts::TAU;

use phy_workspaces::geometry::Point;
use rapier3d::prelude::{Rotation, Vector};

use super::World;
use crate::noise::Noise;
use crate::part::vector;
use crate::scenario::{Kind, ObjectSpec};

/// The longest that has room is taken.
const NUDGES_M: [f64; 3] = [0.12, 0.08, 0.05];
/// The shortest that has room is taken.
const KNOCKS_M: [f64; 4] = [0.12, 0.18, 0.24, 0.3];
const BERTH_M: f64 = 0.04;
/// A thing is carried off only to furniture of about the same height.
const LIKE_HEIGHT_M: f64 = 0.16;

fn around(here: Point, yaw: f64, metres: f64) -> [Point; 8] {
    [2.0, 6.0, 1.0, 7.0, 0.0, 3.0, 5.0, 4.0].map(|eighths| here.along(yaw + eighths * TAU / 8.0, metres))
}

impl World {
    /// Slides it aside on the furniture where it stands.
    pub fn nudge(&mut self, index: usize) -> Result<(), String> {
        let (id, here) = (&self.objects[index].spec.id, self.underside(index));
        if self.holders(index).next().is_some() {
            return Err(format!("{id} is in a robot's hand"));
        }
        let spot =
            self.furniture_under(here).filter(|(_, z)| (z - here.z).abs() < 0.01).and_then(|(support, _)| {
                let mut spots =
                    NUDGES_M.into_iter().flat_map(|metres| around(here, support.pose.yaw, metres));
                spots.find(|&spot| self.has_room(index, support, spot))
            });
        let spot = spot.ok_or_else(|| format!("{id} has no room to be moved"))?;
        self.set_down(index, spot);
        Ok(())
    }

    /// Pushes it out of its tray or off its stack, onto the furniture below.
    pub fn knock_off(&mut self, index: usize, robot: usize) -> Option<()> {
        let here = self.underside(index);
        self.furniture_under(here).filter(|(_, z)| here.z - z > 0.005)?;
        let spot = self.spots_near(index, here, robot).next()?;
        self.set_down(index, spot);
        Some(())
    }

    /// Where it has room on the furniture under a place: the nearest first, and of those the ones that are as far from
    /// the robot as the place is.
    pub(super) fn spots_near(&self, index: usize, place: Point, robot: usize) -> impl Iterator<Item = Point> {
        let stand = self.robots[robot].pose(&self.physics).point();
        let change = move |spot: &Point| (spot.ground_distance(stand) - place.ground_distance(stand)).abs();
        self.furniture_under(place).into_iter().flat_map(move |(support, z)| {
            let ring = move |metres| {
                let mut spots = around(place.with_z(z), support.pose.yaw, metres);
                spots.sort_by(|a, b| change(a).total_cmp(&change(b)));
                spots
            };
            KNOCKS_M.into_iter().flat_map(ring).filter(move |&spot| self.has_room(index, support, spot))
        })
    }

    /// Takes it to the front edge of other furniture.
    pub fn carry_off(&mut self, index: usize, dice: &mut Noise) -> Option<()> {
        let spots = self.spots_elsewhere(index);
        let spot = *spots.get(dice.below(spots.len()))?;
        self.set_down(index, spot);
        Some(())
    }

    pub(super) fn spots_elsewhere(&self, index: usize) -> Vec<Point> {
        let here = self.underside(index);
        let mut spots = Vec::new();
        for (other, z) in self.surfaces() {
            if !other.kind.has_door()
                && (z - here.z).abs() < LIKE_HEIGHT_M
                && other.footprint().distance(here) > 0.0
            {
                let front =
                    [0.0, 0.2, -0.2].map(|y| other.pose.to_map(Point::new(other.size.x / 2.0 - 0.12, y, z)));
                spots.extend(front.into_iter().find(|&spot| self.has_room(index, other, spot)));
            }
        }
        spots
    }

    pub fn turn(&mut self, index: usize, angle: f64) {
        let body = &mut self.physics.bodies[self.objects[index].body];
        body.set_rotation(Rotation::from_rotation_z(angle as f32) * *body.rotation(), true);
        self.prepare();
    }

    /// Under its middle, as low as its lowest point.
    pub fn underside(&self, index: usize) -> Point {
        let (object, physics) = (&self.objects[index], &self.physics);
        let colliders =
            physics.bodies[object.body].colliders().iter().map(|collider| &physics.colliders[*collider]);
        let lowest = colliders.filter_map(|collider| {
            let in_body = collider.position_wrt_parent()?;
            Some(
                collider
                    .shape()
                    .as_support_map()?
                    .support_point(&(object.pose(physics) * *in_body), Vector::NEG_Z)
                    .z,
            )
        });
        object.center(physics).with_z(lowest.fold(f32::MAX, f32::min).into())
    }

    fn surfaces(&self) -> impl Iterator<Item = (&ObjectSpec, f64)> {
        let furniture = self
            .objects
            .iter()
            .map(|object| &object.spec)
            .filter(|spec| spec.kind.is_furniture() && spec.kind != Kind::Drawer);
        furniture.filter_map(|spec| Some((spec, spec.surface()?.z)))
    }

    fn furniture_under(&self, place: Point) -> Option<(&ObjectSpec, f64)> {
        self.surfaces().find(|(spec, _)| spec.footprint().distance(place) < 0.0)
    }

    fn has_room(&self, index: usize, support: &ObjectSpec, spot: Point) -> bool {
        let (physics, radius) =
            (&self.physics, self.objects[index].node(&self.physics).footprint().reach_m());
        let others = self
            .objects
            .iter()
            .enumerate()
            .filter(|(other, object)| *other != index && !object.spec.kind.is_furniture());
        let contents = self.contents(index);
        let others = others.filter(|(other, object)| !contents.contains(other) && !object.spec.is_in_store());
        let stands = self.robots.iter().map(|robot| robot.footprint(physics));
        let footprints = others.map(|(_, other)| other.node(physics).footprint()).chain(stands);
        let mut gaps = footprints.map(|footprint| footprint.distance(spot));
        let mut hands = self.robots.iter().flat_map(|robot| &robot.arms).map(|arm| arm.tool_point(physics));
        support.footprint().distance(spot) < -radius - 0.03
            && gaps.all(|gap| gap > radius + BERTH_M)
            && hands.all(|hand| hand.ground_distance(spot) > radius + 0.07 || hand.z > spot.z + 0.3)
    }

    /// What is in a bowl or a cup, or on a plate.
    fn contents(&self, index: usize) -> Vec<usize> {
        let node = self.objects[index].node(&self.physics);
        let is_inside = |other: &usize| {
            let foot = self.underside(*other);
            node.covers(foot) && (node.bottom_z() + 0.002..node.top_z() + 0.1).contains(&foot.z)
        };
        let loose = (0..self.objects.len())
            .filter(|other| node.is_hollow() && self.objects[*other].spec.kind.is_loose());
        loose.filter(is_inside).collect()
    }

    pub(super) fn set_down(&mut self, index: usize, spot: Point) {
        let shift = vector(spot) - vector(self.underside(index));
        for moved in self.contents(index).into_iter().chain([index]) {
            let body = &mut self.physics.bodies[self.objects[moved].body];
            body.set_translation(body.translation() + shift, true);
        }
        self.prepare();
    }
}
