//! An object is in a state, such as open or sound.

use super::{Definition, Judgement, Sighting, Subgoal};
use crate::evidence::Measurement;
use crate::scene::Scene;
use crate::state::State;

impl Definition for State {
    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let noted = seen.noted.iter().filter_map(|it| match it {
            Measurement::State { state } => Some(*state),
            _ => None,
        });
        // Which way an item faces says nothing of whether it is sound.
        let is_relevant = |state: &Self| (*state == Self::Facing) == (*self == Self::Facing);
        let states: Vec<Self> =
            noted.filter(|state| is_relevant(state) && state.holds(seen.scene, seen.id)).collect();
        let found = states.iter().find(|state| state.satisfies(*self));
        let words: Vec<&str> = states.iter().map(|state| state.word()).collect();
        Judgement::of(found.is_some()).noting(match found {
            Some(state) => format!("{state}, {}", seen.whereabouts()),
            None if words.is_empty() => format!("{}, but not found to be {self}", seen.whereabouts()),
            None => format!("want it {self}, but it looks {}", words.join(" and ")),
        })
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        match self {
            Self::Open | Self::Closed => Subgoal::Slide(*self),
            Self::Facing => Subgoal::Face,
            Self::Sound | Self::Defective | Self::Doubtful | Self::Judged => Subgoal::Grade(*self),
        }
    }
}
