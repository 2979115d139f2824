//! The verdict on a session that a skill has run. Nothing that its target or its policy claims comes into it.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::files::sessions::Expectation;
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
    verdict.checks.extend(case.expectations.iter().map(|(expected, seen)| check(expected, seen.as_deref())));
    let is_met = verdict.checks.iter().all(|check| check.finding == Finding::Met);
    verdict.decision = if is_met { Decision::Success } else { Decision::ReplanRequired };
    Ok(verdict)
}

fn check(Expectation { key, near, within }: &Expectation, seen: Option<&[f64]>) -> Check {
    let seen = seen.filter(|seen| seen.len() == near.len() && seen.iter().all(|number| number.is_finite()));
    let distance =
        seen.map(|seen| seen.iter().zip(near).fold(0.0, |length, (at, wanted)| (at - wanted).hypot(length)));
    let (finding, note) = match distance {
        None => (
            Finding::NoEvidence,
            format!("the last observation does not have {} finite numbers there", near.len()),
        ),
        Some(distance) if distance <= *within => {
            (Finding::Met, format!("{distance:.4} from {near:?}, within {within}"))
        }
        Some(distance) => (Finding::Missed, format!("{distance:.4} from {near:?}, over {within}")),
    };
    Check {
        goal: key.clone(),
        finding,
        measured: distance.map(|distance| round(distance, 6)),
        note,
        added_ml: BTreeMap::new(),
    }
}
