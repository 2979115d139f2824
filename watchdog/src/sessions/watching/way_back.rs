//! The way from a failed attempt to a posture from which the policy may do better.

use phy_workspaces::geometry::Point;

use super::grasp::Load;
use super::senses::Posture;

/// The hand rises this far before it travels.
const LIFT_M: f64 = 0.08;
/// From an object's middle to a hand that waits over it.
const HOVER_M: f64 = 0.12;
const ASIDE_M: f64 = 0.04;
/// Steps of this never come round to the same direction.
const GOLDEN_ANGLE: f64 = 2.399_963;
/// The trail keeps a posture this far from the one before, and this many.
const STRIDE_M: f64 = 0.015;
const MAX_POSTURES: usize = 4000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Leg {
    Travel(Posture),
    /// To where the load was picked up. Unless the hand gets there, the fingers stay closed.
    SetDown(Posture),
    Open,
    /// It also turns the hand back.
    Return(Posture),
}

/// Where the hand has been, from the start of the episode.
#[derive(Debug, Default)]
pub(super) struct Trail(Vec<Posture>);

impl Trail {
    pub fn note(&mut self, now: &Posture) {
        if self.0.last().is_none_or(|last| last.hand.distance(now.hand) >= STRIDE_M) {
            self.0.push(now.clone());
        }
        if self.0.len() > MAX_POSTURES {
            self.0.drain(1..MAX_POSTURES / 2);
        }
    }

    /// A session has no kinematics, so an arm that takes joint positions gets those with which it came nearest.
    fn at(&self, hand: Point, least_z: f64) -> Posture {
        let high = self.0.iter().filter(|it| it.hand.z >= least_z);
        let nearest = high.min_by(|a, b| a.hand.distance(hand).total_cmp(&b.hand.distance(hand)));
        Posture { hand, joints: nearest.or(self.0.first()).map(|it| it.joints.clone()).unwrap_or_default() }
    }

    fn above(&self, place: Point, by_m: f64) -> Posture {
        self.at(place.with_z(place.z + by_m), place.z + by_m / 2.0)
    }

    /// A policy that meets the same world from the same posture fails in the same way, so each `round` ends somewhere
    /// else: at the start, over the object, and then a little aside of one or the other.
    pub fn way_back(&self, now: &Posture, load: &Load, object: Option<Point>, round: usize) -> Vec<Leg> {
        let Some(start) = self.0.first() else { return Vec::new() };
        let (mut legs, from, object) = match load {
            Load::Unclosed | Load::Air => (Vec::new(), now.hand, object),
            Load::Nothing => (vec![Leg::Open], now.hand, object),
            Load::Taken(None) => (Vec::new(), now.hand, None),
            Load::Taken(Some(taken)) => {
                let over = self.above(taken.hand, (now.hand.z - taken.hand.z).max(LIFT_M / 2.0));
                let carried = |it: Point| {
                    let [from, to] = [now.hand, taken.hand];
                    Point::new(it.x + to.x - from.x, it.y + to.y - from.y, it.z + to.z - from.z)
                };
                (
                    vec![Leg::Travel(over), Leg::SetDown(taken.clone()), Leg::Open],
                    taken.hand,
                    object.map(carried),
                )
            }
        };
        // A hand that is as high as it began is clear of things already.
        if from.z < start.hand.z.max(object.map_or(f64::MIN, |it| it.z + LIFT_M)) {
            legs.push(Leg::Travel(self.above(from, LIFT_M)));
        }
        // Only up here, since the table may be in a jaw's way.
        legs.extend((*load == Load::Air).then_some(Leg::Open));
        let aside = |place: Point| place.along(GOLDEN_ANGLE * round as f64, ASIDE_M);
        let end = match (round, object) {
            (0, _) => start.clone(),
            (1, Some(object)) => self.above(object, HOVER_M),
            (_, Some(object)) if !round.is_multiple_of(3) => self.above(aside(object), HOVER_M),
            _ => Posture { hand: aside(start.hand), ..start.clone() },
        };
        legs.push(Leg::Return(end));
        legs
    }
}
