//! The options of `bench`.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use phy_agent_core::Aid;
use phy_sim::{Faults, Perception};

pub(crate) const MAX_EPISODES: u64 = 1_000_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  phy-console bench ph_rainbow --seeds 100 --faults\n  \
    phy-console bench ph_rainbow --seeds 20 --planner --model ollama/qwen3\n  \
    phy-console bench ph_rainbow --seeds 1000 --faults --shard 3/10 --out part3.jsonl\n  \
    phy-console bench --merge part*.jsonl")]
pub(crate) struct Bench {
    /// Files, the names of built-in scenarios, or folders with sessions on served environments
    #[arg(value_name = "SCENARIO", required_unless_present = "merge")]
    pub scenarios: Vec<PathBuf>,
    /// How many seeds each agent plays of each scenario
    #[arg(long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u64).range(1..=MAX_EPISODES))]
    pub seeds: u64,
    /// The seeds count up from this one
    #[arg(long, value_name = "S", default_value = "1")]
    pub first_seed: u64,
    /// Play only this seed
    #[arg(long, value_name = "S", conflicts_with_all = ["seeds", "first_seed"])]
    pub seed: Option<u64>,
    /// Draw the faults from each seed [default: those written in the scenario]
    #[arg(long)]
    faults: bool,
    /// Play with no faults at all
    #[arg(long, conflicts_with = "faults")]
    no_faults: bool,
    /// See by rendered pictures, or by sensors that read the truth [default: each scenario's]
    #[arg(long, value_name = "pixels|ideal")]
    pub perception: Option<Perception>,
    /// Print the counts and every episode as JSON
    #[arg(long)]
    pub json: bool,
    /// Episodes at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// Add each episode to this JSON Lines file, and skip those that it has already
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Play only the I-th of N equal parts, counted from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    /// Report on the files that --out wrote, and play nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = [
        "scenarios", "seeds", "first_seed", "seed", "faults", "no_faults", "shard", "keep", "planner", "model",
        "session", "agent", "without", "learn", "experience", "perception",
    ])]
    pub merge: Vec<PathBuf>,
    /// Keep the workspace here for `replay` and `export`; of several episodes, each in a folder of its own
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Keep each step of every motion for a dataset, and not only those of policies and teleoperation
    #[arg(long, requires = "keep")]
    pub record: bool,
    /// An episode that takes longer, in real seconds, has failed
    #[arg(long, value_name = "S", default_value_t = DEFAULT_TIME_LIMIT_S, value_parser = clap::value_parser!(u32).range(1..))]
    pub time_limit: u32,

    /// The built-in planner; the default when no other agent is named
    #[arg(long, help_heading = "Agents")]
    pub planner: bool,
    /// A language model; repeat it to compare several
    #[arg(long, value_name = "PROVIDER/NAME", help_heading = "Agents")]
    pub model: Vec<String>,
    /// The models' settings [default: ~/.config/phy-console/settings.toml]
    #[arg(long, value_name = "FILE", requires = "model", help_heading = "Agents")]
    pub settings: Option<PathBuf>,
    /// The sessions of this folder's SESSIONS.md, such as a policy's
    #[arg(long, value_name = "DIR", help_heading = "Agents")]
    pub session: Vec<PathBuf>,
    /// A shell command that works in $PHY_WORKSPACE, and claims success by exit code 0
    #[arg(long, value_name = "CMD", help_heading = "Agents")]
    pub agent: Vec<String>,
    /// Take this away from the agents
    #[arg(long, value_name = "achieve|critic|experience", value_delimiter = ',', help_heading = "Agents")]
    pub without: Vec<Aid>,
    /// Pool what the episodes learn in this folder
    #[arg(long, value_name = "DIR", help_heading = "Agents")]
    pub learn: Option<PathBuf>,
    /// Start each episode with what --learn has pooled in this folder
    #[arg(long, value_name = "DIR", help_heading = "Agents")]
    pub experience: Option<PathBuf>,
}

pub(crate) const DEFAULT_TIME_LIMIT_S: u32 = 600;

impl Bench {
    /// One that was given, and means nothing on a served environment.
    pub fn option_for_scenarios(&self) -> Option<&'static str> {
        let options = [
            ("--faults", self.faults),
            ("--perception", self.perception.is_some()),
            ("--planner", self.planner),
            ("--model", !self.model.is_empty()),
            ("--session", !self.session.is_empty()),
            ("--agent", !self.agent.is_empty()),
            ("--without", !self.without.is_empty()),
            ("--learn", self.learn.is_some()),
            ("--experience", self.experience.is_some()),
        ];
        options.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    pub fn faults(&self) -> Faults {
        match (self.faults, self.no_faults) {
            (true, _) => Faults::Drawn,
            (_, true) => Faults::None,
            _ => Faults::AsWritten,
        }
    }
}

/// Episodes are dealt out in turn, so that each shard gets its share of the slow scenarios.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub fn has(self, episode: usize) -> bool {
        episode % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(number, count): (&str, &str)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        text.split_once('/')
            .and_then(read)
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("write I/N with I from 1 to N, such as 3/10")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_episode_is_in_exactly_one_shard() {
        for count in 1..8 {
            let shards: Vec<Shard> = (1..=count).map(|i| format!("{i}/{count}").parse().unwrap()).collect();
            assert!((0..50).all(|episode| shards.iter().filter(|shard| shard.has(episode)).count() == 1));
        }
        let bad = ["", "1", "0/4", "5/4", "1/0", "-1/4", "1/2/3", "a/b", "1/99999999999999999999999"];
        assert_eq!(bad.into_iter().find(|text| text.parse::<Shard>().is_ok()), None);
    }
}
