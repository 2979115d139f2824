//! The verdict on a session that a skill has run. Nothing that its target or its policy claims comes into it.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::files::sessions::{Expectation, Numbers};
use phy_workspaces::geometry::round;
use phy_workspaces::runtime::Case;
use phy_workspaces::task::{Check, Decision, Finding, Verdict};

use super::perceived::Joined;
use super::{judge_at_once, viewed};

pub fn judge_session(case: &Case<'_>) -> Result<Verdict, Problem> {
    let mut verdict = judge_at_once(case.journal, case.goals, case.scene, case.profiles)?;
    if let Some(testimony) = case.testimony {
        let joined = Joined::new(testimony, case.scene, case.journal)?;
        let last_stage = case.goals.iter().map(|goal| goal.stage).max();
        for (goal, own) in viewed(case.goals, case.scene, case.profiles).iter().zip(&mut verdict.checks) {
            if let Some(check) = joined.review(goal, own).filter(|_| Some(goal.stage) == last_stage) {
                *own = check;
            }
        }
    }
    verdict.checks.extend(case.expect.iter().map(|expected| check(expected, case.observations)));
    let is_met = verdict.checks.iter().all(|check| check.finding == Finding::Met);
    verdict.decision = if is_met { Decision::Success } else { Decision::ReplanRequired };
    Ok(verdict)
}

/// By the observation that is farthest off.
fn check(expected: &Expectation, observations: &[Numbers]) -> Check {
    let Expectation { key, near, within, .. } = expected;
    let distances: Result<Vec<f64>, String> =
        observations.iter().map(|seen| expected.distance(seen)).collect();
    let distance = distances
        .and_then(|all| all.into_iter().reduce(f64::max).ok_or_else(|| "nothing was observed".to_owned()));
    let (finding, note) = match &distance {
        Err(why) => (Finding::NoEvidence, why.clone()),
        Ok(distance) if distance <= within => {
            (Finding::Met, format!("{distance:.4} from {near}, within {within}"))
        }
        Ok(distance) => (Finding::Missed, format!("{distance:.4} from {near}, over {within}")),
    };
    Check {
        goal: key.clone(),
        finding,
        measured: distance.ok().map(|distance| round(distance, 6)),
        note,
        added_ml: BTreeMap::new(),
    }
}
