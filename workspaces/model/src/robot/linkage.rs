//! The fingers of a gripper that has joints of its own.

use super::{Link, between};
use crate::spatial::{Geom, Pose3};

#[derive(Clone, Debug)]
pub struct Linkage {
    /// Each after its parent.
    pub links: Vec<FingerLink>,
    /// Of the side toward the tool's +Y, and of the other, which has none if its jaw is fixed.
    pub leads: [Option<Lead>; 2],
    /// At least two, from closed to open.
    pub stops: Vec<Stop>,
    /// How hard each side presses.
    pub force_n: f64,
}

#[derive(Clone, Debug)]
pub struct FingerLink {
    pub link: Link,
    /// With none, its origin is in the tool's frame.
    pub parent: Option<usize>,
    pub side: usize,
    /// What motions keep clear beside the gripper's two boxes, which stand for the fingertips alone.
    pub hull: Option<Geom>,
}

/// The joint that all others of its side follow.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    pub link: usize,
    /// How far the pad goes as it moves by one unit.
    pub lever: f64,
}

/// One posture of the fingers.
#[derive(Clone, Debug)]
pub struct Stop {
    /// How far out from the tool's origin each side's pad is.
    pub faces_m: [f64; 2],
    pub positions: Vec<f64>,
}

impl Stop {
    pub fn width_m(&self) -> f64 {
        self.faces_m[0] + self.faces_m[1]
    }

    #[must_use]
    pub fn toward(&self, other: &Self, share: f64) -> Self {
        let faces_m =
            [0, 1].map(|side| self.faces_m[side] + (other.faces_m[side] - self.faces_m[side]) * share);
        Self { faces_m, positions: between(&self.positions, &other.positions, share) }
    }
}

impl Linkage {
    /// For one jaw that swings, its share of its hinge's whole range at an opening. That is how a servo counts.
    pub fn travel_at(&self, width_m: f64) -> Option<f64> {
        let (lead, closed, range) = self.lone_jaw()?;
        Some((self.stop_at(Stop::width_m, width_m).positions[lead] - closed) / range)
    }

    /// The reverse of `travel_at`.
    pub fn width_at(&self, travel: f64) -> Option<f64> {
        let (lead, closed, range) = self.lone_jaw()?;
        Some(self.stop_at(|stop| stop.positions[lead], closed + travel * range).width_m())
    }

    /// Its link, its position when closed, and how far it is from there to its limit.
    fn lone_jaw(&self) -> Option<(usize, f64, f64)> {
        let ([Some(lead), None] | [None, Some(lead)]) = self.leads else { return None };
        let (closed, open) =
            (self.stops.first()?.positions[lead.link], self.stops.last()?.positions[lead.link]);
        Some((
            lead.link,
            closed,
            self.links[lead.link].link.joint.limits[usize::from(open > closed)] - closed,
        ))
    }

    /// The links' hulls at an opening, in the tool's frame.
    pub fn hulls(&self, width_m: f64) -> Vec<Geom> {
        self.frames(width_m)
            .filter_map(|(finger, frame)| Some(finger.hull.as_ref()?.placed(&frame)))
            .collect()
    }

    /// Each link with its pose at an opening, in the tool's frame.
    pub(super) fn frames(&self, width_m: f64) -> impl Iterator<Item = (&FingerLink, Pose3)> {
        let [closed, open] = [0, self.stops.len() - 1].map(|stop| self.stops[stop].width_m());
        let (stop, mut frames) =
            (self.stop_at(Stop::width_m, width_m.clamp(closed, open)), Vec::<Pose3>::new());
        for (finger, position) in self.links.iter().zip(stop.positions) {
            frames.push(
                finger.parent.map_or(Pose3::IDENTITY, |parent| frames[parent]) * finger.link.pose(position),
            );
        }
        self.links.iter().zip(frames)
    }

    /// The posture at which a measure that only rises or only falls has a value. It goes on straight past both ends.
    pub fn stop_at(&self, measure: impl Fn(&Stop) -> f64, value: f64) -> Stop {
        let last = self.stops.len() - 1;
        let sense = measure(&self.stops[last]) - measure(&self.stops[0]);
        let next = self.stops.partition_point(|stop| (measure(stop) - value) * sense < 0.0).clamp(1, last);
        let (from, to) = (&self.stops[next - 1], &self.stops[next]);
        from.toward(to, (value - measure(from)) / (measure(to) - measure(from)))
    }
}
