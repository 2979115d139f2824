//! PDDL's names are ASCII, ignore letter case, and share one space in some readers. Refs do none of that.

use std::collections::{BTreeMap, BTreeSet};

pub(super) const PREDICATES: &str = "    (can ?robot - robot ?skill - skill)
    (stands ?robot - robot ?stance - stance)
    (reaches ?robot - robot ?stance - stance ?target - target)
    (hand_of ?hand - hand ?robot - robot)
    (free ?hand - hand)
    (grips ?hand - hand ?thing - thing)
    (holds ?robot - robot ?thing - thing)
    (lifts ?robot - robot ?thing - thing)
    (solid ?thing - thing)
    (upright ?thing - thing)
    (on ?thing - thing ?support - thing)
    (lies_at ?thing - thing ?spot - spot)
    (spot_on ?spot - spot ?support - thing)
    (behind ?spot - spot ?door - door)
    (is_open ?door - thing)
    (is_closed ?door - thing)
    (flagged ?thing - thing ?flag - flag)
    (is_pipette ?thing - thing)
    (is_probe ?thing - thing)
    (unmixed ?thing - thing)
    (passed ?stage - stage)";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    Robot,
    Hand,
    Stance,
    Thing,
    Door,
    Spot,
    Flag,
    Amount,
    Stage,
    Skill,
    /// The name of an action, which is no object.
    Action,
}

impl Sort {
    pub const ALL: [Self; 10] = [
        Self::Robot,
        Self::Hand,
        Self::Stance,
        Self::Thing,
        Self::Door,
        Self::Spot,
        Self::Flag,
        Self::Amount,
        Self::Stage,
        Self::Skill,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Robot => "robot",
            Self::Hand => "hand",
            Self::Stance => "stance",
            Self::Thing => "thing",
            Self::Door => "door",
            Self::Spot => "spot",
            Self::Flag => "flag",
            Self::Amount => "amount",
            Self::Stage => "stage",
            Self::Skill => "skill",
            Self::Action => "action",
        }
    }
}

const KEYWORDS: &str = "and or not imply forall exists when either object number target define domain problem \
                        increase decrease assign at over start end all always sometime volume capacity ml";

pub(super) struct Names {
    given: BTreeMap<(Sort, String), String>,
    taken: BTreeSet<String>,
}

impl Default for Names {
    fn default() -> Self {
        let predicates =
            PREDICATES.lines().filter_map(|line| line.split(['(', ' ']).find(|it| !it.is_empty()));
        let reserved = KEYWORDS.split_whitespace().chain(Sort::ALL.map(Sort::word)).chain(predicates);
        let taken = reserved.map(str::to_owned).collect();
        Self { given: BTreeMap::new(), taken }
    }
}

impl Names {
    /// The same for the same `key`, and as like `wish` as it can be.
    pub fn of(&mut self, sort: Sort, key: &str, wish: &str) -> String {
        let name = self.given.entry((sort, key.to_owned())).or_insert_with(|| {
            let plain = |it: char| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '_' };
            let mut stem: String = wish.chars().map(plain).collect();
            if !stem.starts_with(|it: char| it.is_ascii_lowercase()) {
                stem = format!("{}_{stem}", sort.word());
            }
            let numbered = (2..).map(|number| format!("{stem}_{number}"));
            std::iter::once(stem.clone())
                .chain(numbered)
                .find(|name| self.taken.insert(name.clone()))
                .unwrap_or_default()
        });
        name.clone()
    }

    pub fn plain(&mut self, sort: Sort, id: &str) -> String {
        self.of(sort, id, id)
    }

    /// The line that declares the objects of a sort, if there are any.
    pub fn declaration(&self, sort: Sort) -> String {
        let names = self.given.iter().filter(|((own, _), _)| *own == sort).map(|(_, name)| name.as_str());
        let names = Vec::from_iter(names).join(" ");
        if names.is_empty() { names } else { format!("\n    {names} - {}", sort.word()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refs_that_pddl_would_confuse_or_refuse_get_names_of_their_own() {
        let mut names = Names::default();
        let ids = ["Cup", "cup", "cup", "on", "robot", "7up", "杯", "碗", "a.door", "a_door"];
        assert_eq!(
            ids.map(|id| names.plain(Sort::Thing, id)),
            [
                "cup",
                "cup_2",
                "cup_2",
                "on_2",
                "robot_2",
                "thing_7up",
                "thing__",
                "thing___2",
                "a_door",
                "a_door_2"
            ]
        );
    }
}
