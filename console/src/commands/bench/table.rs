//! A campaign's figures as text.

use std::collections::BTreeSet;

use phy_sim::Perception;
use phy_workspaces::text::printable;
use unicode_width::UnicodeWidthStr;

use super::episode::{Episode, Score, is_truly_met};
use super::summary::{Rate, Row, Summary};

type Column = (&'static str, fn(&Row<'_>) -> String);

const PERCEPTION: Column = ("perception", |row| row.perception.map_or("both", Perception::as_str).to_owned());

const OUTCOMES: [Column; 7] = [
    ("episodes", |row| row.episodes.to_string()),
    ("first try", |row| row.first_try.to_string()),
    ("recovered", |row| row.recovered.to_string()),
    ("failed", |row| row.failed.to_string()),
    ("false", |row| row.false_successes.to_string()),
    ("success %", |row| percent(row.success_rate)),
    ("recovery %", |row| percent(row.recovery_rate)),
];

const COSTS: [Column; 4] = [
    ("actions", |row| format!("{:.1}", row.mean_actions)),
    ("revisions", |row| format!("{:.2}", row.mean_revisions)),
    ("refusals", |row| row.refusals.to_string()),
    ("tokens", |row| row.tokens.to_string()),
];

const SETBACKS: [Column; 2] = [
    ("failed actions", |row| row.failed_actions.to_string()),
    ("missed verdicts", |row| row.missed_verdicts.to_string()),
];

const UNVERIFIED: [Column; 3] = [
    ("no verifier: claimed", |row| row.no_verifier.claimed.to_string()),
    ("achieved", |row| row.no_verifier.achieved.to_string()),
    ("false", |row| row.no_verifier.false_successes.to_string()),
];

const STEPS: [Column; 2] = [
    ("mean steps", |row| row.policy.as_ref().map_or("-".to_owned(), |it| format!("{:.1}", it.mean_steps))),
    ("most steps", |row| row.policy.as_ref().map_or("-".to_owned(), |it| it.most_steps.to_string())),
];

const FLAGS: [Column; 2] = [
    ("truth at the end %", |row| percent(row.environment.as_ref().and_then(|flags| flags.at_end))),
    ("at any step %", |row| percent(row.environment.as_ref().and_then(|flags| flags.at_any_step))),
];

pub(super) fn tables(summary: &Summary<'_>) -> Vec<String> {
    let (names_agents, is_served) = (summary.campaign.agents.len() > 1, summary.campaign.is_served);
    let table = |title, rows: &[&Row<'_>], columns: &[Column]| {
        let columns = columns.iter().chain([&PERCEPTION].into_iter().filter(|_| !is_served));
        let head = columns.clone().map(|(name, _)| (*name).to_owned()).collect();
        table(title, rows, names_agents, head, |row| columns.clone().map(|(_, cell)| cell(row)).collect())
    };
    let totals = summary.totals.iter().filter(|_| summary.campaign.scenarios.len() > 1);
    let scenarios: Vec<&Row<'_>> = summary.scenarios.iter().chain(totals).collect();
    let mut tables = vec![table("scenario", &scenarios, &OUTCOMES)];
    if is_served {
        tables.push(table("scenario", &scenarios, &[FLAGS, STEPS].concat()));
    } else {
        tables.push(table("scenario", &scenarios, &[&COSTS[..], &UNVERIFIED].concat()));
        let steps = STEPS.iter().filter(|_| scenarios.iter().any(|row| row.policy.is_some()));
        tables.push(table("scenario", &scenarios, &Vec::from_iter(SETBACKS.iter().chain(steps).copied())));
    }
    tables.extend(reasons(&scenarios, names_agents));
    if summary.episodes.iter().any(|episode| !episode.faults.is_empty()) {
        let faults: Vec<&Row<'_>> = summary.faults.iter().collect();
        tables.push(table("fault", &faults, &OUTCOMES));
        tables.push(table("fault", &faults, &[&COSTS[..2], &UNVERIFIED].concat()));
    }
    let total = |row: &Row<'_>| {
        let (first_try, lies) = (percent(row.first_try_rate), percent(row.false_success_rate));
        format!("{}: first try % {first_try}, false successes % {lies}", row.agent)
    };
    let legend = "In brackets, Wilson 95% intervals. Recovery is among the episodes whose first try failed.";
    tables.push(summary.totals.iter().map(total).chain([legend.to_owned()]).collect());
    tables.join(&String::new())
}

/// What went wrong in each, and the command that plays it again.
pub(super) fn failures(summary: &Summary<'_>) -> Vec<String> {
    let lines = |episode: &&Episode| {
        let report = &episode.report;
        let unmet: Vec<&str> =
            report.goals.iter().filter(|goal| !goal.truly_met).map(|goal| goal.id.as_str()).collect();
        let what = match episode.score {
            Score::FalseSuccess => format!("FALSE SUCCESS, in truth not met: {}", unmet.join(", ")),
            _ if is_truly_met(report) => format!("failed, though in truth all is met: {}", report.reason),
            _ => format!("failed: {}", report.reason),
        };
        let setting = match &episode.faults[..] {
            [] if summary.campaign.is_served => episode.agent.clone(),
            [] => "no fault".to_owned(),
            faults => faults.join(", "),
        };
        [
            format!("{} seed {} ({setting}) {what}", report.scenario, report.seed),
            format!("  {}", episode.replay),
        ]
    };
    let failed = summary.episodes.iter().filter(|episode| !episode.score.is_success());
    let mut all: Vec<String> = failed.flat_map(lines).collect();
    all.extend((!all.is_empty()).then(String::new));
    all
}

/// How many attempts of a policy failed for each reason, if any did.
fn reasons(rows: &[&Row<'_>], names_agents: bool) -> Option<Vec<String>> {
    let all: BTreeSet<&String> =
        rows.iter().flat_map(|row| &row.policy).flat_map(|it| it.failures.keys()).collect();
    let cells = |row: &Row<'_>| {
        let count = |reason: &&String| row.policy.as_ref().and_then(|it| it.failures.get(*reason).copied());
        all.iter().map(|reason| count(reason).unwrap_or(0).to_string()).collect()
    };
    let head = all.iter().map(|reason| printable(&reason.replace('_', " "))).collect();
    (!all.is_empty()).then(|| table("failed attempts", rows, names_agents, head, cells))
}

fn table(
    title: &str,
    rows: &[&Row<'_>],
    names_agents: bool,
    head: Vec<String>,
    cells: impl Fn(&Row<'_>) -> Vec<String>,
) -> Vec<String> {
    let labels = 1 + usize::from(names_agents);
    let line = |names: [&str; 2], rest| names.map(printable).into_iter().take(labels).chain(rest).collect();
    let body =
        rows.iter().map(|row| line([row.scenario.or(row.fault).unwrap_or("all"), row.agent], cells(row)));
    let grid: Vec<Vec<String>> = [line([title, "agent"], head)].into_iter().chain(body).collect();
    let pad = |(column, cell): (usize, &String)| {
        let width = grid.iter().map(|line| line[column].width()).max().unwrap_or(0);
        let gap = " ".repeat(width - cell.width());
        if column < labels { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
    };
    grid.iter().map(|line| line.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ")).collect()
}

fn percent(rate: Option<Rate>) -> String {
    rate.map_or("-".to_owned(), |Rate { share, low, high }| {
        format!("{:.1} ({:.1}-{:.1})", 100.0 * share, 100.0 * low, 100.0 * high)
    })
}
