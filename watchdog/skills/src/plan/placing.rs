//! Putting a load down as it lay, with the hand turned so that the fingers have room to let go.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_8, PI};

use phy_model::geometry::{Point, wrap_angle};
use phy_model::scene::Node;
use phy_model::spatial::{Quat, Vec3, heading};
use phy_perception::Track;

use super::aiming::Aim;
use super::builder::Builder;
use super::picking::{BERTHS_M, RUN_UP_M, air_m, can_leave_upward};
use crate::primitive::Primitive;

/// A thing is let go this far above the surface, so that it is never pressed into it. The higher ones are for a
/// container that the hand cannot get right into.
const DROPS_M: [f64; 4] = [0.002, 0.005, 0.013, 0.024];
/// How else the hand may turn its load, in eighths of a half turn.
const TURNS: [f64; 13] = [2.0, -2.0, 4.0, -4.0, 1.0, -1.0, 3.0, -3.0, 6.0, -6.0, 5.0, -5.0, 8.0];
const MAX_PLANNED: usize = 4;

/// Where the X of the box round a load is to point. Each multiple of `period` further will do too.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    pub yaw: f64,
    pub period: f64,
}

impl Builder<'_> {
    pub fn place(&mut self, id: &str, center: Point, yaw: Option<f64>) -> Result<String, String> {
        let (arm, Track { node, .. }) = self.holding(id)?;
        self.require_room(arm, &node, center)?;
        let resting_z = self.resting_z(&node, center);
        if (resting_z - center.z).abs() > 0.03 {
            return Err(format!(
                "{id} would not rest at {center}: its middle would be {resting_z:.2} m high there"
            ));
        }
        let period = if (node.size.x - node.size.y).abs() < 0.002 { FRAC_PI_2 } else { PI };
        self.make_room_for(arm)?;
        self.set_down(arm, center, yaw.filter(|_| !node.is_round()).map(|yaw| Heading { yaw, period }))?;
        self.withdraw(arm)?;
        // An arm that is never stowed would stay over its work.
        if self.robot.is_taught() && !self.robot.is_blind() && self.is_behind_arm(center) {
            self.clear_view(center);
        }
        Ok(format!("Put {id} down at {center}"))
    }

    /// The height of its middle if it rested at a place.
    fn resting_z(&self, node: &Node, place: Point) -> f64 {
        let below = self.tracker.surface_at(place, place.z + node.size.z);
        below.map_or(self.robot.model.ground.z, |(_, surface)| surface.z) + node.size.z / 2.0
    }

    /// Ends with the open hand clear of it.
    pub(super) fn set_down(
        &mut self,
        arm: usize,
        place: Point,
        heading: Option<Heading>,
    ) -> Result<(), String> {
        let node = self.load(arm).ok_or("the hand is empty")?.node.clone();
        let resting = place.with_z(self.resting_z(&node, place));
        self.require_room(arm, &node, resting)?;
        let width_m = self.tracker.hold(self.robot.id(), arm).map_or(0.0, |hold| hold.width_m);
        let is_contained =
            |other: &Node| other.surface.is_some_and(|it| it.contains) && other.covers(resting);
        let drops = &DROPS_M[..if self.tracker.nodes().any(is_contained) { 4 } else { 2 }];
        let (rotations, in_hand) = (self.placing_rotations(arm, resting, heading), self.in_hand(arm));
        let (mut unfit, mut failed, mut planned) = (None, None, 0);
        let mut is_hopeless = vec![false; rotations.len()];
        let mut tries = Vec::from_iter(drops.iter().flat_map(|drop_m| BERTHS_M.map(|berth| (drop_m, berth))));
        // A short fall is better than a hand that grazes a wall.
        tries.sort_by_key(|(_, [_, spare_m])| *spare_m == 0.0);
        for (drop_m, [berth_m, spare_m]) in tries {
            let (middle, wide_m) =
                (Vec3::from(resting) + Vec3::Z * drop_m, width_m + 2.0 * (berth_m + spare_m));
            for (rotation, is_hopeless) in rotations.iter().zip(&mut is_hopeless).filter(|(_, it)| !**it) {
                let aim = self.aim(arm, *rotation, in_hand.translation, middle);
                let is_true = |aim: &Aim| match heading {
                    Some(_) => aim.tool.rotation.angle_between(*rotation) <= self.astray_rad(arm),
                    None => self.load_tilt(arm, aim.tool.rotation) <= self.astray_rad(arm),
                };
                let Some(aim) = aim.filter(is_true) else {
                    *is_hopeless = true;
                    continue;
                };
                if let Err(objection) = self.with_jaws(arm, wide_m, &node.id, |it| {
                    it.check_hand(&aim.tool, air_m(spare_m)).and_then(|()| it.check_posture(&aim.joints))
                }) {
                    unfit = unfit.or(Some(objection.to_string()));
                    continue;
                }
                match self.attempt_handling(|plan| plan.let_go_at(arm, &node, &aim, berth_m)) {
                    Ok(()) => return Ok(()),
                    Err(why) if planned == MAX_PLANNED => return Err(failed.unwrap_or(why)),
                    Err(why) => (failed, planned, *is_hopeless) = (failed.or(Some(why)), planned + 1, true),
                }
            }
        }
        Err(failed.or(unfit).unwrap_or_else(|| self.out_of_reach(arm, &place.to_string())))
    }

    fn require_room(&self, arm: usize, node: &Node, center: Point) -> Result<(), String> {
        let above_z = center.z - node.size.z / 2.0 + 0.025;
        let is_in_the_way = |other: &&Track| {
            let (other, gap_m) = (&other.node, other.node.footprint().distance(center));
            let is_around_it = other.surface.is_some_and(|surface| surface.contains) && other.covers(center);
            other.clearing_z() > above_z
                && other.bottom_z() < above_z
                && gap_m < node.size.x.min(node.size.y) / 2.0
                && !is_around_it
        };
        match self.surroundings(arm).things(&self.tracker).find(is_in_the_way) {
            Some(other) => Err(format!("{} is in the way at {center}", other.node.id)),
            None => Ok(()),
        }
    }

    /// The least turn of the wrist first.
    fn placing_rotations(&self, arm: usize, place: Point, wanted: Option<Heading>) -> Vec<Quat> {
        let mut rotations = self.level_rotations(arm, place);
        let natural = rotations[0];
        let turned = |turn: f64| Quat::from_rotation_z(turn) * natural;
        if let Some(Heading { yaw, period }) = wanted {
            let first = yaw - heading(natural * self.in_hand(arm).rotation * Vec3::X);
            let steps = 0..(2.0 * PI / period).round() as u32;
            let mut turns: Vec<f64> =
                steps.map(|step| wrap_angle(first + period * f64::from(step))).collect();
            turns.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            return turns.into_iter().map(turned).collect();
        }
        // An arm with few joints turns a load about the vertical only while it points down.
        if (natural * Vec3::X).z < -0.9 || !self.arm(arm).solver().turns_freely() {
            rotations.extend(TURNS.map(|eighths| turned(eighths * FRAC_PI_8)));
        }
        rotations
    }

    fn let_go_at(&mut self, arm: usize, node: &Node, down: &Aim, berth_m: f64) -> Result<(), String> {
        let width_m = self.tracker.hold(self.robot.id(), arm).map_or(0.0, |hold| hold.width_m);
        self.travel_above(arm, down.target)?;
        self.extend([Primitive::Settle]);
        self.line(arm, down.target, 0.5)?;
        let top_z = self.load(arm).map_or(0.0, |load| load.node.top_z());
        self.open(arm, width_m + 2.0 * berth_m);
        // A fixed jaw moves off the thing first, or it would drag it up.
        let gap_m = self.middle_m(arm, width_m, berth_m) - self.middle_m(arm, width_m, 0.0);
        let off = self.shifted(arm, down, Vec3::NEG_Y * gap_m)?;
        self.touching([node.id.clone()], |plan| {
            plan.line(arm, off.target, 0.5)?;
            let up = |plan: &mut Self| plan.line(arm, off.target.with_z(off.target.z.max(top_z + 0.05)), 0.7);
            let back = |plan: &mut Self| {
                plan.line(arm, plan.shifted(arm, &off, Vec3::NEG_X * RUN_UP_M)?.target, 0.7)
            };
            if can_leave_upward(&off) {
                up(plan).or_else(|why| back(plan).map_err(|_| why))
            } else {
                back(plan)
            }
        })
    }
}
