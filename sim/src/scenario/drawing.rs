//! Draws an episode's faults from its seed.

use phy_workspaces::chemistry::{Label, Solute};
use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::state::State;
use serde::{Deserialize, Serialize};

use super::{Fault, Kind, Mishap, ObjectSpec, Scenario};
use crate::noise::{Noise, Stream};

/// The shares of episodes that get at least a second fault, and a third.
const MORE_SHARES: [f64; 2] = [0.5, 0.2];

/// Which faults an episode has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Faults {
    #[default]
    AsWritten,
    #[serde(rename = "drawn_v3")]
    Drawn,
    /// Only in stored episodes: none of sight.
    #[serde(rename = "drawn_v2")]
    DrawnV2,
    /// Only in stored episodes, which keep a seed and not their faults: one or two, on no chosen object.
    #[serde(rename = "drawn")]
    DrawnV1,
    None,
}

/// How often the goals are sure to call for each kind of work.
struct Occasions {
    /// Those with a pH goal.
    vessels: Vec<usize>,
    picks: usize,
    /// Placings on or in something that is no furniture.
    perches: usize,
    facings: usize,
    /// Of items that must be sound.
    soundings: usize,
    inspections: usize,
    walks: usize,
    motions: usize,
}

impl Scenario {
    #[must_use]
    pub fn with_faults(self, faults: Faults, seed: u64) -> Self {
        // Scenarios differ in their draws, so that equal seeds do not repeat one fault across them.
        let own = self.name.bytes().map(usize::from).sum();
        let mut dice = Noise::new(seed, Stream::Faults, own, 0);
        let faults = match faults {
            Faults::AsWritten => return self,
            Faults::None => Vec::new(),
            Faults::Drawn => self.draw(&mut dice, true),
            Faults::DrawnV2 => self.draw(&mut dice, false),
            Faults::DrawnV1 => {
                let mut possible = self.faults_on_the_way(&mut dice);
                let count = if dice.between(0.0, 1.0) < 0.25 { 2 } else { 1 };
                (0..count).map(|_| possible.swap_remove(dice.below(possible.len()))).collect()
            }
        };
        Self { faults, ..self }
    }

    /// Each fault's kind, and the object that it is tied to.
    pub fn fault_list(&self) -> Vec<(&'static str, Option<&str>)> {
        let id = |object: usize| self.objects[object].id.as_str();
        self.faults.iter().map(|fault| (fault.kind(), fault.object().map(id))).collect()
    }

    /// A third may be faults of sight. Of the others the kind is drawn evenly: half the time it strikes on the task's
    /// way, and otherwise at any object.
    fn draw(&self, dice: &mut Noise, with_sight: bool) -> Vec<Fault> {
        let chance = dice.between(0.0, 1.0);
        let count = 1 + MORE_SHARES.iter().filter(|share| chance < **share).count();
        let mut drawn: Vec<Fault> = Vec::new();
        while drawn.len() < count {
            if with_sight && dice.below(3) == 0 {
                drawn.push(self.fault_of_sight(dice));
                continue;
            }
            let mut possible = self.faults_on_the_way(dice);
            if possible.iter().any(|fault| matches!(fault, Fault::Waiting { mishap: Mishap::WeakGrip, .. })) {
                let loose = self.any_object(dice, |spec| spec.kind.is_loose());
                possible.extend(loose.map(|object| Fault::Slippery { object, friction: 0.01 }));
            }
            let mut fault = possible.swap_remove(dice.below(possible.len()));
            if dice.below(2) == 0 {
                fault = self.tied_to_any_object(&fault, dice).unwrap_or(fault);
            }
            // A second drift would add to the first, and the two could cancel.
            let is_drift = |fault: &Fault| matches!(fault, Fault::ProbeDrift { .. });
            if !(is_drift(&fault) && drawn.iter().any(is_drift)) {
                drawn.push(fault);
            }
        }
        drawn
    }

    fn any_object(&self, dice: &mut Noise, can_bear: impl Fn(&ObjectSpec) -> bool) -> Option<usize> {
        let bearers: Vec<usize> = (0..self.objects.len()).filter(|&i| can_bear(&self.objects[i])).collect();
        bearers.get(dice.below(bearers.len())).copied()
    }

    fn tied_to_any_object(&self, fault: &Fault, dice: &mut Noise) -> Option<Fault> {
        let is_filled: fn(&ObjectSpec) -> bool = |spec| spec.volume_ml > 0.0;
        let can_bear: fn(&ObjectSpec) -> bool = match fault {
            Fault::Residue { .. } => |spec| spec.capacity_ml().is_some(),
            Fault::Waiting { mishap: Mishap::ShortStroke { .. } | Mishap::SpoiledStock { .. }, .. } => {
                is_filled
            }
            Fault::Waiting { mishap: Mishap::BlockedPath | Mishap::Dropout | Mishap::LostReply, .. } => {
                return None;
            }
            Fault::Waiting { .. } => |spec| spec.kind.is_loose(),
            Fault::ProbeDrift { .. }
            | Fault::ShortDose { .. }
            | Fault::Slippery { .. }
            | Fault::Roadblock { .. } => return None,
        };
        let object = self.any_object(dice, can_bear)?;
        Some(match *fault {
            Fault::Waiting { mishap: Mishap::ShortStroke { .. }, .. } if dice.below(2) == 0 => {
                Fault::ShortDose { stock: object, fraction: dice.between(0.02, 0.1) }
            }
            Fault::Waiting { mishap, .. } => Fault::Waiting { mishap, object: Some(object), nth: 1 },
            _ => {
                let solute = [Solute::HydrochloricAcid, Solute::SodiumHydroxide][dice.below(2)];
                // A drop would be lost in a bottle.
                let drops = if self.objects[object].kind == Kind::Bottle { 8.0 } else { 1.0 };
                Fault::residue(object, Some(Label::from([(solute, 1.0)])), drops * dice.between(0.05, 0.12))
            }
        })
    }

    /// Of a kind that the goals give an occasion for. Four always have one.
    fn fault_of_sight(&self, dice: &mut Noise) -> Fault {
        let Occasions { vessels, picks, inspections, motions, .. } = self.occasions();
        let is_meant = |spec: &ObjectSpec| {
            self.goals.iter().any(|goal| match &goal.condition.subject {
                Selector::Matching(selection) => selection.traits.fit(&spec.node()),
                other => other.is(&spec.id),
            })
        };
        let original =
            self.any_object(dice, |spec| spec.is_solid() && spec.printed.is_none() && is_meant(spec));
        // The first piece of work must be finished, and another must follow.
        let is_volume = |goal: &&Goal| matches!(goal.condition.predicate, Predicate::Volume(_));
        let pieces = picks + vessels.len() - self.goals.iter().filter(is_volume).count();
        let later_handlings = 2 * pieces.saturating_sub(1);
        let mut occasions = vec![
            (Mishap::DimLight, motions),
            (Mishap::ColouredLight, motions),
            (Mishap::BumpedCamera, motions),
            (Mishap::FrozenFrame, motions),
            (Mishap::Occluder, picks + inspections),
            (Mishap::LookAlike, usize::from(original.is_some())),
            (Mishap::Disturbed, if self.goals.len() > 1 { later_handlings } else { 0 }),
        ];
        occasions.retain(|(_, count)| *count > 0);
        let (mishap, count) = occasions[dice.below(occasions.len())];
        let object = original.filter(|_| mishap == Mishap::LookAlike);
        Fault::Waiting { mishap, object, nth: 1 + dice.below(count) as u32 }
    }

    fn occasions(&self) -> Occasions {
        let conditions = || self.goals.iter().map(|goal| &goal.condition);
        let place_of = |id: &str| self.objects.iter().position(|object| object.id == id);
        let wanting = |state| conditions().filter(|condition| condition.state() == Some(state)).count();
        let vessels: Vec<usize> = conditions().filter_map(|condition| place_of(condition.ph()?.0)).collect();
        let sure = || {
            conditions()
                .filter(|condition| !matches!(condition.subject, Selector::Every(_) | Selector::Matching(_)))
        };
        let supports: Vec<usize> = sure().filter_map(|condition| place_of(condition.support()?)).collect();
        let is_lifted = |it: &&Condition| {
            matches!(it.predicate, Predicate::Held(_) | Predicate::Upright(_) | Predicate::Volume(_))
        };
        let picks = supports.len() + conditions().filter(is_lifted).count() + vessels.len().min(2);
        let perches = supports.iter().filter(|&&support| !self.objects[support].kind.is_furniture()).count();
        let inspections = wanting(State::Sound) + wanting(State::Judged);
        let walks = if self.robots.iter().any(|robot| robot.profile.cruise_m_s.is_some()) { 2 } else { 0 };
        let motions = (2 * picks + inspections + walks).max(1);
        let (facings, soundings) = (wanting(State::Facing), wanting(State::Sound));
        Occasions { vessels, picks, perches, facings, soundings, inspections, walks, motions }
    }

    /// One fault of each kind that the goals give an occasion for. Two always have one.
    fn faults_on_the_way(&self, dice: &mut Noise) -> Vec<Fault> {
        let Occasions { vessels, picks, perches, facings, soundings, inspections, walks, motions } =
            self.occasions();
        let occasions = [
            (Mishap::WeakGrip, picks),
            (Mishap::Moved, picks),
            (Mishap::Missing, picks.min(walks)),
            (Mishap::Knocked, perches),
            (Mishap::Turned, facings),
            (Mishap::BlockedPath, walks),
            (Mishap::ShortStroke { fraction: dice.between(0.15, 0.4) }, 2 * vessels.len()),
            (Mishap::SpoiledStock { fraction: dice.between(0.08, 0.2) }, vessels.len().min(2)),
            (Mishap::MissedDetection, picks + inspections),
            (Mishap::Dropout, motions),
            (Mishap::LostReply, motions),
            (Mishap::Glare, inspections),
            (Mishap::Damaged, soundings),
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
