//! Draws an episode's faults from its seed, among the kinds that can touch the scenario's goals.

use phy_workspaces::goal::Condition;
use phy_workspaces::state::State;
use serde::{Deserialize, Serialize};

use super::{Fault, Mishap, Scenario};
use crate::noise::{Noise, Stream};

/// The share of episodes that get a second fault, of another kind.
const DOUBLE_SHARE: f64 = 0.25;

/// Which faults an episode has.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Faults {
    #[default]
    AsWritten,
    Drawn,
    None,
}

impl Scenario {
    #[doc(hidden)]
    #[must_use]
    pub fn with_faults(self, faults: Faults, seed: u64) -> Self {
        match faults {
            Faults::AsWritten => self,
            Faults::None => Self { faults: Vec::new(), ..self },
            Faults::Drawn => {
                // Scenarios differ in their draws, so that equal seeds do not repeat one fault across them.
                let own = self.name.bytes().map(usize::from).sum();
                let mut dice = Noise::new(seed, Stream::Faults, own, 0);
                let mut possible = self.possible_faults(&mut dice);
                let count = if dice.between(0.0, 1.0) < DOUBLE_SHARE { 2 } else { 1 };
                let faults = (0..count).map(|_| possible.swap_remove(dice.below(possible.len()))).collect();
                Self { faults, ..self }
            }
        }
    }

    #[doc(hidden)]
    pub fn fault_kinds(&self) -> Vec<&'static str> {
        self.faults.iter().map(Fault::kind).collect()
    }

    /// One fault of each kind that applies. Two always do.
    fn possible_faults(&self, dice: &mut Noise) -> Vec<Fault> {
        let conditions = || self.goals.iter().map(|goal| &goal.condition);
        let place_of = |id: &str| self.objects.iter().position(|object| object.id == id);
        let wanting = |state| conditions().filter(|condition| condition.state() == Some(state)).count();
        let vessels: Vec<usize> = conditions()
            .filter(|condition| matches!(condition, Condition::Ph { .. }))
            .filter_map(|condition| place_of(condition.subject()))
            .collect();
        let sure = || conditions().filter(|condition| State::parse(condition.subject()).is_none());
        let supports: Vec<usize> = sure().filter_map(|condition| place_of(condition.support()?)).collect();
        let held = conditions().filter(|condition| matches!(condition, Condition::Held { .. })).count();
        let picks = supports.len() + held + vessels.len().min(2);
        let perches = supports.iter().filter(|&&support| !self.objects[support].kind.is_furniture()).count();
        let inspections = wanting(State::Sound) + wanting(State::Judged);
        let walks = if self.robots.iter().any(|robot| robot.profile.cruise_m_s.is_some()) { 2 } else { 0 };
        let motions = (2 * picks + inspections + walks).max(1);

        let occasions = [
            (Mishap::WeakGrip, picks),
            (Mishap::Moved, picks),
            (Mishap::Missing, picks.min(walks)),
            (Mishap::Knocked, perches),
            (Mishap::Turned, wanting(State::Facing)),
            (Mishap::BlockedPath, walks),
            (Mishap::ShortStroke { fraction: dice.between(0.15, 0.4) }, 2 * vessels.len()),
            (Mishap::SpoiledStock { fraction: dice.between(0.08, 0.2) }, vessels.len().min(2)),
            (Mishap::MissedDetection, picks + inspections),
            (Mishap::Dropout, motions),
            (Mishap::LostReply, motions),
            (Mishap::Glare, inspections),
            (Mishap::Damaged, wanting(State::Sound)),
        ];
        let mut possible: Vec<Fault> = (occasions.into_iter().filter(|(_, count)| *count > 0))
            .map(|(mishap, count)| Fault::Waiting { mishap, object: None, nth: 1 + dice.below(count) as u32 })
            .collect();
        if !vessels.is_empty() {
            possible.push(Fault::residue(vessels[dice.below(vessels.len())], None, dice.between(0.05, 0.12)));
            possible.push(Fault::ProbeDrift { offset: dice.between(0.2, 0.6) * dice.within(1.0).signum() });
        }
        possible
    }
}
