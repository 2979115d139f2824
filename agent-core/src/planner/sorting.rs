//! Goals about every item in some state: look everywhere, judge each item, and keep sound ones out of the rejects.

use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::state::State;

use super::draft::Draft;
use super::{Obstacle, Situation, Sought};
use crate::coverage::{self, Unseen};

impl Draft<'_> {
    /// Asks for the looks on which the plan depends. They are a search, and so cost no revision.
    pub fn require_coverage(&mut self, situation: &Situation<'_>) -> Result<(), Obstacle> {
        let conditions = || situation.goals.iter().map(|goal| &goal.condition);
        // Where the task has inspections of its own, all items are judged along with those.
        let has_inspections =
            conditions().any(|goal| matches!(goal.state(), Some(State::Sound | State::Judged)));
        let sought = |unseen: Unseen<'_>| match unseen {
            Unseen::Place(place) => Some(Sought::CloseView(place.id.clone())),
            Unseen::BlindSpot(place, at) => Some(Sought::BlindSpot(place.id.clone(), at)),
            Unseen::Lost(item) => Some(Sought::Thing(Selector::named(&item.id))),
            Unseen::Item(item) if item.missing => Some(Sought::Thing(Selector::named(&item.id))),
            Unseen::Item(item) if has_inspections || State::Doubtful.holds(&self.scene, &item.id) => None,
            Unseen::Item(item) | Unseen::Label(item) => Some(Sought::CloseView(item.id.clone())),
        };
        let first = situation.goals.iter().find_map(|goal| {
            coverage::unseen(&goal.condition, situation.scene).find_map(|it| Some((goal, sought(it)?, it)))
        });
        let Some((goal, sought, unseen)) = first else { return Ok(()) };
        self.serving = Some(goal.id.clone());
        Err(Obstacle::Unseen { sought, otherwise: unseen.to_string() })
    }

    /// Takes sound items out of the rejects, which also makes room there.
    pub fn take_back_sound_items(
        &mut self,
        situation: &Situation<'_>,
        bound: &[Goal],
    ) -> Result<(), Obstacle> {
        for goal in situation.goals {
            for item in coverage::wrongly_rejected(&goal.condition, bound, situation.scene) {
                self.move_aside(&item.id)?;
            }
        }
        Ok(())
    }
}

/// A `judged` goal for each item that a goal about every item waits for, and that no goal in `bound` inspects.
pub(super) fn inspections(situation: &Situation<'_>, bound: &[Goal]) -> Vec<Goal> {
    let grades = |goal: &&Goal| {
        matches!(goal.condition.subject, Selector::Every(_)) && coverage::needs_search(&goal.condition)
    };
    let Some(goal) = situation.goals.iter().find(grades) else {
        return Vec::new();
    };
    let is_inspected = |id: &str| {
        let mut own = bound.iter().filter(|goal| goal.condition.subject.is(id));
        own.any(|goal| matches!(goal.condition.state(), Some(State::Sound | State::Judged)))
    };
    let judged = |unseen| match unseen {
        Unseen::Item(item) if !is_inspected(&item.id) => {
            Some(Goal::new(&goal.id, Condition::new(&item.id, State::Judged)))
        }
        _ => None,
    };
    coverage::unseen(&goal.condition, situation.scene).filter_map(judged).collect()
}
