use std::fmt;

use super::{
    Bearing, Behind, Definition, Held, In, InFrontOf, Judgement, LeftOf, Near, On, Predicate, RightOf,
    Sighting, Signature, Subgoal,
};
use crate::geometry::Footprint;
use crate::scene::Scene;
use crate::state::State;

/// What a plan adds to a distance, for the errors of the hand and of two sightings.
const SPARE_M: f64 = 0.03;

/// An object is not in some place. It must be seen to rest elsewhere: that it was not seen there is too little.
#[derive(Clone, Debug, PartialEq)]
pub struct Not(pub(super) Box<Predicate>);

impl Not {
    pub fn denied(&self) -> &Predicate {
        &self.0
    }
}

impl Signature {
    /// Whether it says where a thing is, which `not` may deny.
    pub fn takes_negation(&self) -> bool {
        let places = [On::SIGNATURE, In::SIGNATURE, Held::SIGNATURE, Near::SIGNATURE];
        let sides = [LeftOf::SIGNATURE, RightOf::SIGNATURE, InFrontOf::SIGNATURE, Behind::SIGNATURE];
        places.iter().chain(&sides).any(|deniable| deniable.kind == self.kind)
    }
}

impl Predicate {
    pub fn negated(self) -> Result<Self, String> {
        match self {
            Self::Is(State::Open) => Ok(State::Closed.into()),
            Self::Is(State::Closed) => Ok(State::Open.into()),
            Self::Not(_) => Err("a goal can be denied only once".to_owned()),
            _ if Signature::of(self.kind()).is_some_and(Signature::takes_negation) => {
                Ok(Self::Not(Not(self.into())))
            }
            _ => Err(format!(
                "`not` is for where a thing is and for doors, and does not go with `{}`",
                self.kind()
            )),
        }
    }
}

impl Definition for Not {
    fn objects(&self) -> Vec<&str> {
        self.0.definition().objects()
    }

    fn landmarks(&self) -> Vec<&str> {
        self.0.definition().landmarks()
    }

    fn robot(&self) -> Option<&str> {
        self.0.definition().robot()
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let is_clear_of = |other: &str, spare_m: &dyn Fn(&Sighting<'_>) -> f64| {
            seen.beside(other, |other| {
                Judgement::of(seen.rests() && spare_m(other) > seen.accuracy_m + other.accuracy_m)
            })
        };
        match (&*self.0, self.0.bearing()) {
            (Predicate::On(On { support }) | Predicate::In(In { container: support }), _) => {
                Judgement::of(seen.rests() && !seen.scene.rests_on(seen.id, support))
            }
            (Predicate::Near(Near { other, within_m }), _) => {
                is_clear_of(other, &|other| seen.at.ground_distance(other.at) - within_m)
            }
            (_, Some(side)) => is_clear_of(side.other, &|other| -side.depth_m(seen.at, other.at, seen.scene)),
            _ => Judgement::of(seen.rests()),
        }
    }

    fn subgoal(&self, subject: &str, scene: &Scene) -> Subgoal {
        match (&*self.0, self.0.bearing()) {
            (Predicate::On(On { support }) | Predicate::In(In { container: support }), _) => {
                Subgoal::Remove { from: Some(support.clone()), zone: None }
            }
            (Predicate::Near(Near { other, within_m }), _) => {
                match scene.node(other).filter(|it| !it.missing) {
                    Some(node) => Subgoal::Remove {
                        from: None,
                        zone: Some(Footprint::circle(node.center, within_m + SPARE_M)),
                    },
                    None => Subgoal::Find { object: other.clone() },
                }
            }
            (_, Some(side)) => Bearing { quarters: side.quarters + 2, ..side }.subgoal(subject, scene),
            _ => Subgoal::Remove { from: None, zone: None },
        }
    }
}

impl fmt::Display for Not {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not {}", self.0.definition())
    }
}
