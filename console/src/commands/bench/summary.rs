//! A campaign in figures; also the output of `bench --json`.

use std::collections::BTreeSet;

use phy_sim::Perception;
use phy_workspaces::action::Status;
use phy_workspaces::geometry::round;
use serde::Serialize;

use super::campaign::Campaign;
use super::episode::{Episode, Score};
use super::policy_figures::PolicyFigures;
use super::results_file::{FORMAT, Results};

/// The row of the episodes that had no fault.
const NO_FAULT: &str = "none";

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    format: u64,
    pub campaign: &'a Campaign,
    /// `None` if the scenarios differ in it, here and in a row.
    perception: Option<Perception>,
    pub scenarios: Vec<Row<'a>>,
    /// An episode with faults of two kinds is in both rows.
    pub faults: Vec<Row<'a>>,
    /// One for each agent.
    pub totals: Vec<Row<'a>>,
    pub episodes: Vec<&'a Episode>,
}

/// The four counts add up to `episodes`.
#[derive(Serialize)]
pub(super) struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<&'a str>,
    pub agent: &'a str,
    pub perception: Option<Perception>,
    pub episodes: usize,
    pub first_try: usize,
    pub recovered: usize,
    pub failed: usize,
    pub false_successes: usize,
    pub first_try_rate: Option<Rate>,
    pub success_rate: Option<Rate>,
    pub false_success_rate: Option<Rate>,
    /// Among the episodes whose first try failed.
    pub recovery_rate: Option<Rate>,
    pub mean_actions: f64,
    pub mean_revisions: f64,
    pub failed_actions: u64,
    pub missed_verdicts: u64,
    pub tokens: u64,
    pub refusals: u64,
    pub no_verifier: Unverified,
    /// Where a policy ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<PolicyFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<Flags>,
}

/// How often a served environment's flag was up, whatever was claimed.
#[derive(Serialize)]
pub(super) struct Flags {
    pub at_end: Option<Rate>,
    pub at_any_step: Option<Rate>,
}

#[derive(Serialize)]
pub(super) struct Unverified {
    pub claimed: usize,
    pub achieved: usize,
    pub false_successes: usize,
}

/// A share, and its Wilson 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Rate {
    pub share: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    fn of(count: usize, among: usize) -> Option<Self> {
        const Z: f64 = 1.959_964;
        let (k, n) = (count as f64, among as f64);
        let (centre, spread) = (k + Z * Z / 2.0, Z * (k * (n - k) / n + Z * Z / 4.0).sqrt());
        let [low, high] = [centre - spread, centre + spread].map(|end| round(end / (n + Z * Z), 6).abs());
        (among > 0).then_some(Self { share: round(k / n, 6), low, high })
    }
}

impl<'a> Summary<'a> {
    pub fn of(campaign: &'a Campaign, results: &'a Results) -> Self {
        let mut episodes: Vec<_> = results.iter().collect();
        episodes.sort_by_key(|(slot, _)| (slot.scenario, slot.agent, slot.seed));
        let episodes: Vec<&Episode> = episodes.into_iter().map(|(_, episode)| episode).collect();
        let rows = |scenario: Option<&'a str>, fault: Option<&'a str>| -> Vec<Row<'a>> {
            let fits = |episode: &&Episode| {
                scenario.is_none_or(|name| episode.report.scenario == name)
                    && fault.is_none_or(|kind| kinds(episode).any(|own| own == kind))
            };
            let row = |agent: &'a String| {
                let own = episodes.iter().copied().filter(fits).filter(|episode| episode.agent == *agent);
                Row {
                    scenario,
                    fault,
                    perception: campaign.perception(scenario),
                    ..Row::of(agent, &own.collect::<Vec<_>>())
                }
            };
            campaign.agents.iter().map(row).collect()
        };
        let all_kinds: BTreeSet<&str> = results.values().flat_map(kinds).collect();
        Self {
            format: FORMAT,
            campaign,
            perception: campaign.perception(None),
            scenarios: campaign.scenarios.iter().flat_map(|one| rows(Some(&one.name), None)).collect(),
            faults: all_kinds.into_iter().flat_map(|kind| rows(None, Some(kind))).collect(),
            totals: rows(None, None),
            episodes,
        }
    }
}

fn kinds(episode: &Episode) -> impl Iterator<Item = &str> {
    episode.faults.iter().map(String::as_str).chain(episode.faults.is_empty().then_some(NO_FAULT))
}

impl<'a> Row<'a> {
    fn of(agent: &'a str, episodes: &[&Episode]) -> Self {
        let count = |holds: &dyn Fn(&Episode) -> bool| episodes.iter().filter(|one| holds(one)).count();
        let sum = |of: fn(&Episode) -> u64| episodes.iter().map(|one| of(one)).fold(0, u64::saturating_add);
        let all = episodes.len();
        let audits = || episodes.iter().filter_map(|episode| episode.environment.as_ref());
        let mean = |of| round(sum(of) as f64 / all.max(1) as f64, 3);
        let [first_try, recovered, failed, false_successes] =
            [Score::FirstTry, Score::Recovered, Score::Failed, Score::FalseSuccess]
                .map(|score| count(&|episode| episode.score == score));
        Self {
            scenario: None,
            fault: None,
            agent,
            perception: None,
            episodes: all,
            first_try,
            recovered,
            failed,
            false_successes,
            first_try_rate: Rate::of(first_try, all),
            success_rate: Rate::of(first_try + recovered, all),
            false_success_rate: Rate::of(false_successes, all),
            recovery_rate: Rate::of(recovered, all - first_try),
            mean_actions: mean(|episode| episode.report.actions.len() as u64),
            mean_revisions: mean(|episode| episode.report.revisions.into()),
            failed_actions: sum(|episode| {
                episode.report.actions.iter().filter(|action| action.status == Status::Failed).count() as u64
            }),
            missed_verdicts: sum(|episode| episode.missed_verdicts),
            tokens: sum(|episode| episode.tokens),
            refusals: sum(|episode| episode.refusals),
            no_verifier: Unverified {
                claimed: count(&|episode| episode.no_verifier.claimed),
                achieved: count(&|episode| episode.no_verifier.achieved),
                false_successes: count(&|episode| {
                    episode.no_verifier.claimed && !episode.no_verifier.achieved
                }),
            },
            policy: episodes
                .iter()
                .any(|episode| !episode.supervision.is_empty())
                .then(|| PolicyFigures::of(episodes)),
            environment: (audits().count() > 0).then(|| Flags {
                at_end: Rate::of(audits().filter(|audit| audit.success == Some(true)).count(), all),
                at_any_step: Rate::of(
                    audits().filter(|audit| audit.first_success_step.is_some()).count(),
                    all,
                ),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        let ends =
            |count, among| Rate::of(count, among).map(|rate| [rate.low, rate.high].map(|x| round(x, 4)));
        assert_eq!(ends(81, 263), Some([0.2553, 0.3662]));
        assert_eq!(ends(0, 20), Some([0.0, 0.1611]));
        assert_eq!(ends(29, 29), Some([0.883, 1.0]));
        assert_eq!(ends(0, 0), None);
    }
}
