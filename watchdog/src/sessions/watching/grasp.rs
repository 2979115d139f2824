//! What the fingers do with the object: close, hold, let go, or lose it.

use phy_workspaces::geometry::Point;

use super::senses::{Posture, Sample};

/// Fingers have closed, or opened, once they have moved by this share of their widest opening.
const STROKE: f64 = 0.15;
/// They were opening, and not closing on nothing, if they are this share wider than on the object.
const LOOSENED: f64 = 0.03;
/// In any unit of an opening, less than this is noise.
const LEAST_STROKE: f64 = 0.004;
/// Where no finger feels a grip, an object that has risen this far with the hand is held.
const LIFTED_M: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Event {
    Closed,
    Took,
    Parted,
}

/// What would fall if the fingers opened.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Load {
    /// The fingers have not closed, so they need not open either.
    Unclosed,
    /// They are felt to have closed on nothing.
    Air,
    /// They carry nothing, but may have hold of a handle.
    Nothing,
    /// With the posture in which it was picked up, if that was seen.
    Taken(Option<Posture>),
}

#[derive(Debug, Default)]
pub(super) struct Grasp {
    pub widest: f64,
    /// The opening at which the fingers last turned round.
    turn: Option<f64>,
    is_closed: bool,
    /// The lowest that the hand and the object have been since the fingers closed, until it was held.
    lowest: Option<Posture>,
    rest_z: Option<f64>,
    pub is_held: bool,
    /// While it was last held.
    held_opening: Option<f64>,
    is_felt: bool,
    can_tell: bool,
    was_empty: bool,
}

impl Grasp {
    pub fn note(&mut self, sample: &Sample, reach_m: f64) -> Option<Event> {
        let has_closed = sample.opening.is_some_and(|opening| self.follow_fingers(opening));
        let apart = sample.posture.as_ref().zip(sample.object).map(|(it, object)| it.hand.distance(object));
        let is_lifted = |object: Point| self.rest_z.is_some_and(|z| object.z > z + LIFTED_M);
        let is_held = sample.is_gripping.unwrap_or_else(|| {
            let is_in_hand = self.is_closed && apart.is_some_and(|apart| apart <= reach_m);
            is_in_hand && (self.is_held || sample.object.is_some_and(is_lifted))
        });
        self.is_felt = sample.is_gripping.is_some();
        self.can_tell = self.is_felt || apart.is_some();
        if !self.is_held && (self.was_empty || !is_held) {
            let is_anew = !self.is_closed || has_closed || apart.is_some_and(|apart| apart > reach_m);
            let is_lower = |now: &Posture| self.lowest.as_ref().is_none_or(|it| now.hand.z < it.hand.z);
            if let Some(now) = sample.posture.as_ref().filter(|now| is_anew || is_lower(now)) {
                self.lowest = Some(now.clone());
            }
            self.rest_z =
                sample.object.map(|it| self.rest_z.filter(|_| !is_anew).map_or(it.z, |z| z.min(it.z)));
            self.was_empty = true;
        }
        if is_held {
            // The narrowest, since fingers may be felt to grip while they already open.
            let before = self.held_opening.filter(|_| self.is_held);
            self.held_opening = sample.opening.map(|now| before.map_or(now, |it| it.min(now)));
        }
        match (std::mem::replace(&mut self.is_held, is_held), is_held) {
            (false, true) => Some(Event::Took),
            (true, false) => {
                (self.lowest, self.rest_z) = (None, None);
                Some(Event::Parted)
            }
            _ => has_closed.then_some(Event::Closed),
        }
    }

    /// `true` as they close.
    fn follow_fingers(&mut self, opening: f64) -> bool {
        self.widest = self.widest.max(opening);
        let turn = self.turn.unwrap_or(opening);
        let turn = if self.is_closed { turn.min(opening) } else { turn.max(opening) };
        let has_turned = (opening - turn).abs() > (STROKE * self.widest).max(LEAST_STROKE);
        self.turn = Some(if has_turned { opening } else { turn });
        self.is_closed ^= has_turned;
        has_turned && self.is_closed
    }

    /// Whether the fingers have opened since they last held something.
    pub fn has_let_go(&self, sample: &Sample) -> bool {
        sample.opening.zip(self.held_opening).is_some_and(|(now, then)| now > then + LOOSENED * self.widest)
    }

    /// Closed fingers may hold something, unless the observation says that they do not.
    pub fn load(&self) -> Load {
        match self.is_held || (self.is_closed && !self.can_tell) {
            true => Load::Taken(self.lowest.clone()),
            false if self.turn.is_none() && !self.can_tell => Load::Taken(None),
            false if self.turn.is_some() && !self.is_closed => Load::Unclosed,
            false if self.is_felt => Load::Air,
            false => Load::Nothing,
        }
    }
}
