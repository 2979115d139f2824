//! What the goals want of each object in the end, which bears on how it is handled before.

use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::state::State;

#[derive(Clone, Default)]
pub(super) struct Wishes {
    /// With ids for subjects.
    goals: Vec<Goal>,
    /// The vessels that the plan pours from.
    pub poured: Vec<String>,
    /// What goes where only a hand from above has room.
    pub lowered: Vec<String>,
}

impl Wishes {
    pub fn new(bound: Vec<Goal>) -> Self {
        Self { goals: bound, ..Self::default() }
    }

    fn of(&self, id: &str) -> impl Iterator<Item = &Condition> {
        self.conditions().filter(move |condition| condition.subject.is(id))
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.goals.iter().map(|goal| &goal.condition)
    }

    /// The id of the first goal that is about it, or else that names it.
    pub fn goal_of(&self, id: &str) -> Option<String> {
        let about = self.goals.iter().find(|goal| goal.condition.subject.is(id));
        let naming = || self.goals.iter().find(|goal| goal.condition.objects().contains(&id));
        about.or_else(naming).map(|goal| goal.id.clone())
    }

    /// It is not put down to make room.
    pub fn is_kept_in_hand(&self, id: &str) -> bool {
        self.of(id).any(|it| matches!(it.predicate, Predicate::Held(_)))
    }

    /// Its label must end up to the front.
    pub fn must_face(&self, id: &str) -> bool {
        self.of(id).any(|it| it.state() == Some(State::Facing))
    }

    pub fn is_titrated(&self, id: &str) -> bool {
        self.of(id).any(|it| it.ph().is_some())
    }

    pub fn volume_ml(&self, id: &str) -> Option<f64> {
        self.of(id).find_map(|it| {
            if let Predicate::Volume(volume) = it.predicate { Some(volume.target_ml) } else { None }
        })
    }

    /// What it must end up on or in.
    pub fn destination(&self, id: &str) -> Option<&str> {
        self.of(id).find_map(Condition::support)
    }

    /// It must not end up on or in this.
    pub fn forbids(&self, id: &str, support: &str) -> bool {
        self.of(id).any(|it| match &it.predicate {
            Predicate::Not(not) => Condition::new(id, not.denied().clone()).support() == Some(support),
            _ => false,
        })
    }

    /// All that must end up on or in this.
    pub fn bound_for(&self, support: &str) -> impl Iterator<Item = &str> {
        self.conditions().filter(move |it| it.support() == Some(support)).filter_map(|it| it.subject.id())
    }
}
