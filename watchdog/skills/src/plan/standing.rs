//! Standing a fallen thing upright. If no one grasp will do, it is first put down another way and grasped again.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::spatial::Vec3;
use phy_motion::Grasp;

use super::builder::Builder;
use super::placing::Heading;

/// A thing that leans less than this stands.
const STANDING_RAD: f64 = 0.05;
/// The sine of the most by which a hand may point upward, or close upward, once it has turned its load.
const UPWARD: f64 = 0.05;
const SLANTED: f64 = 0.3;
/// How far from where it lay a thing may be put, in steps of this length and of a sixth of a turn.
const STEP_M: f64 = 0.04;
const STEPS: u32 = 3;
const MAX_SPOTS: usize = 3;

impl Builder<'_> {
    pub fn stand_up(&mut self, id: &str) -> Result<String, String> {
        let (arm, track) = self.within_reach(id, None)?;
        if track.node.tilt() < STANDING_RAD {
            return Ok(format!("{id} stands upright already"));
        }
        let is_upside_down = track.node.tilt() > 0.75 * PI;
        if is_upside_down {
            let sides = [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y];
            let mut tries = sides.map(|side| {
                move |plan: &mut Self| plan.turn_up(arm, id, side, None).and_then(|()| plan.raise(arm, id))
            });
            self.first_of(&mut tries)?;
        } else {
            self.raise(arm, id)?;
        }
        self.withdraw(arm)?;
        Ok(format!("Stood {id} upright"))
    }

    /// From its side. A hand gets a better grip on a thing that lies in line with the arm.
    fn raise(&mut self, arm: usize, id: &str) -> Result<(), String> {
        let node = self.tracker.require(id)?.node.clone();
        let (bearing, up) =
            (self.shoulder(arm).bearing_to(node.center), node.pose().rotation.conjugate() * Vec3::Z);
        let lying_up = node.shape.map_or(up, |shape| shape.stable_up(up));
        let mut tries = [None, Some(PI), Some(0.0), Some(FRAC_PI_2)].map(|turn| {
            move |plan: &mut Self| {
                let heading = turn.map(|turn| Heading { yaw: bearing + turn, period: TAU });
                heading.map_or(Ok(()), |_| plan.turn_up(arm, id, lying_up, heading))?;
                plan.turn_up(arm, id, Vec3::Z, None)
            }
        });
        self.first_of(&mut tries)
    }

    fn first_of(&mut self, tries: &mut [impl FnMut(&mut Self) -> Result<(), String>]) -> Result<(), String> {
        let mut first = None;
        for handling in tries {
            match self.attempt_handling(handling) {
                Ok(()) => return Ok(()),
                Err(why) => first = first.or(Some(why)),
            }
        }
        Err(first.unwrap_or_default())
    }

    /// Lifts a thing, and puts it down nearby with one of its own directions up.
    fn turn_up(&mut self, arm: usize, id: &str, up: Vec3, heading: Option<Heading>) -> Result<(), String> {
        let mut track = self.tracker.require(id)?.clone();
        track.node.move_to(self.tracker.resting_center(&track));
        let (axis, foot) = (track.node.pose().rotation * up, track.node.center.with_z(track.node.bottom_z()));
        let suits = |grasp: &Grasp| {
            let [approach, closing] = [Vec3::X, Vec3::Y].map(|own| (grasp.pose.rotation * own).dot(axis));
            approach < UPWARD && closing.abs() < SLANTED
        };
        self.with_best_grip(arm, &track, Some(Approach::Down), suits, |plan| {
            plan.tracker.lay(id, up);
            plan.carry(arm);
            let mut tries: Vec<_> = (plan.free_spots(arm, foot).into_iter())
                .map(|spot| move |plan: &mut Self| plan.set_down(arm, spot, heading))
                .collect();
            plan.first_of(&mut tries).map_err(|why| {
                if why.is_empty() { format!("there is no room to stand {id} up") } else { why }
            })
        })
    }

    /// Where the middle of the load may go, on the surface that `foot` is on. The nearest come first.
    fn free_spots(&self, arm: usize, foot: Point) -> Vec<Point> {
        let Some(load) = self.load(arm).map(|load| &load.node) else { return Vec::new() };
        let (radius_m, outward) = (load.footprint().reach_m(), self.shoulder(arm).bearing_to(foot));
        let under = self.tracker.surface_at(foot, foot.z + 0.02);
        let foot = foot.with_z(under.map_or(self.robot.model.ground.z, |(_, surface)| surface.z));
        let around = (1..=STEPS).flat_map(|step| {
            (0..6)
                .map(move |side| foot.along(outward + TAU * f64::from(side) / 6.0, STEP_M * f64::from(step)))
        });
        let things: Vec<_> = self.surroundings(arm).things(&self.tracker).map(|track| &track.node).collect();
        let is_free = |spot: &Point| {
            let mut beside = things
                .iter()
                .filter(|other| other.bottom_z() > foot.z - 0.005 && other.bottom_z() < foot.z + 0.1);
            under.is_none_or(|(under, _)| under.usable_area().distance(*spot) < -radius_m)
                && beside.all(|other| other.footprint().distance(*spot) > radius_m + 0.005)
        };
        let spots = [foot].into_iter().chain(around).filter(is_free).take(MAX_SPOTS);
        spots.map(|spot| spot.with_z(foot.z + load.size.z / 2.0)).collect()
    }
}
