//! Which episodes a campaign has. Two files of results belong together if these agree.

use std::ops::Range;

use phy_agent_core::Aid;
use phy_sim::{Faults, Perception};
use serde::{Deserialize, Serialize};

use super::episode::Episode;
use crate::cli::{Bench, MAX_EPISODES};
use crate::exit::Failure;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Campaign {
    pub scenarios: Vec<Fixture>,
    pub agents: Vec<String>,
    pub first_seed: u64,
    pub seeds: u64,
    pub faults: Faults,
    pub without: Vec<Aid>,
    pub has_experience: bool,
    pub time_limit_s: u32,
    /// Its scenarios are served environments.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_served: bool,
}

/// A scenario by its content, since its path differs from machine to machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fixture {
    pub name: String,
    pub sha256: String,
    #[serde(default)]
    pub perception: Perception,
}

/// One episode. Seeds sort first, so that a campaign that is cut short has played every scenario and agent alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub seed: u64,
    pub scenario: usize,
    pub agent: usize,
}

impl Campaign {
    /// What the options alone say, with no scenario and no agent yet.
    pub fn of_options(options: &Bench) -> Self {
        Self {
            scenarios: Vec::new(),
            agents: Vec::new(),
            first_seed: options.seed.unwrap_or(options.first_seed),
            seeds: options.seed.map_or(options.seeds, |_| 1),
            faults: options.faults(),
            without: Aid::ALL.into_iter().filter(|aid| options.without.contains(aid)).collect(),
            has_experience: options.experience.is_some() && !options.without.contains(&Aid::Experience),
            time_limit_s: options.time_limit,
            is_served: false,
        }
    }

    /// How many episodes it has, if it can be played.
    pub fn size(&self) -> Result<u64, String> {
        self.first_seed.checked_add(self.seeds).ok_or("the seeds pass the largest there is")?;
        let size = self.seeds.saturating_mul((self.scenarios.len() * self.agents.len()) as u64);
        let range = || format!("a campaign has from 1 to {MAX_EPISODES} episodes, and this has {size}");
        (1..=MAX_EPISODES).contains(&size).then_some(size).ok_or_else(range)
    }

    fn seed_range(&self) -> Range<u64> {
        self.first_seed..self.first_seed.saturating_add(self.seeds)
    }

    /// Each scenario with each agent.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.scenarios.len())
            .flat_map(|scenario| (0..self.agents.len()).map(move |agent| (scenario, agent)))
    }

    /// In the order of play. Each round is turned by one more, or shards would each get a single scenario.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let pairs: Vec<(usize, usize)> = self.pairs().collect();
        self.seed_range().enumerate().flat_map(move |(round, seed)| {
            let turned = pairs.iter().cycle().skip(round % pairs.len().max(1)).take(pairs.len());
            turned.map(|&(scenario, agent)| Slot { seed, scenario, agent }).collect::<Vec<_>>()
        })
    }

    pub fn slot_of(&self, episode: &Episode) -> Option<Slot> {
        Some(Slot {
            seed: Some(episode.report.seed).filter(|seed| self.seed_range().contains(seed))?,
            scenario: self.scenarios.iter().position(|fixture| fixture.name == episode.report.scenario)?,
            agent: self.agents.iter().position(|agent| *agent == episode.agent)?,
        })
    }

    /// Of one scenario or of all. `None` if they differ in it, or are served.
    pub fn perception(&self, scenario: Option<&str>) -> Option<Perception> {
        let meant = self.scenarios.iter().filter(|it| scenario.is_none_or(|name| it.name == name));
        let mut all = meant.map(|fixture| fixture.perception);
        all.next().filter(|first| !self.is_served && all.all(|other| other == *first))
    }

    /// The first thing in which another campaign differs.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let names = |campaign: &Self| -> Vec<String> {
            campaign.scenarios.iter().map(|fixture| fixture.name.clone()).collect()
        };
        let pairs = || self.scenarios.iter().zip(&other.scenarios);
        let differences = [
            (names(self) != names(other), "other scenarios"),
            (pairs().any(|(own, other)| own.sha256 != other.sha256), "another text of a scenario"),
            (pairs().any(|(own, other)| own.perception != other.perception), "another perception"),
            (self.seed_range() != other.seed_range(), "other seeds"),
            (self.faults != other.faults, "other faults"),
            (self.agents != other.agents, "other agents"),
            (self != other, "another --without, --experience or --time-limit"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    /// A line for each scenario and agent that lacks some seeds.
    pub fn gaps(&self, has: impl Fn(&Slot) -> bool) -> Vec<String> {
        const MAX_SPANS: usize = 20;
        let gap = |(scenario, agent): (usize, usize)| {
            let seeds: Vec<u64> =
                self.seed_range().filter(|&seed| !has(&Slot { seed, scenario, agent })).collect();
            let mut spans = seeds.chunk_by(|a, b| a + 1 == *b).map(|span| match span {
                [first, .., last] => format!("{first}-{last}"),
                _ => span.iter().map(u64::to_string).collect(),
            });
            let mut shown: Vec<String> = spans.by_ref().take(MAX_SPANS).collect();
            shown.extend(spans.next().map(|_| format!("… ({} in all)", seeds.len())));
            let (name, agent) = (&self.scenarios[scenario].name, &self.agents[agent]);
            (!seeds.is_empty()).then(|| format!("{name} by {agent}, seeds {}", shown.join(", ")))
        };
        self.pairs().filter_map(gap).collect()
    }
}

pub(super) fn require_distinct(what: &str, mut names: impl Iterator<Item = String>) -> Result<(), Failure> {
    let mut seen = std::collections::HashSet::new();
    names.find(|name| !seen.insert(name.clone())).map_or(Ok(()), |name| {
        Err(Failure::bad_input(format!("the {what} `{name}` is there twice; each needs a name of its own")))
    })
}
