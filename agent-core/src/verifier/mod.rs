//! The verifier: only it says whether a goal is met, and only from evidence newer than the last action on its object.

mod perceived;
mod ph;
#[cfg(test)]
mod place_tests;
mod probe;
#[cfg(test)]
mod probe_tests;
mod reference;
pub(crate) mod session;
pub(crate) mod staleness;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::Problem;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::journal::Journal;
use phy_workspaces::predicate::{Judgement, Measurements, Sighting};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Decision, Finding, Verdict};

pub(crate) use self::ph::UNCHECKED;
pub(crate) use self::probe::ProbeCheck;
pub(crate) use self::reference::Reference;
use crate::binding::bind;
use crate::coverage;
use crate::tour::Tour;

/// The plan revisions that one task may have.
pub(crate) const MAX_REVISIONS: u32 = 4;

/// The measurements of all that the goals name, since the last action on it, oldest first.
#[derive(Default)]
pub(crate) struct Fresh(pub Measurements);

impl Fresh {
    pub fn read(journal: &Journal, goals: &[Goal], scene: &Scene) -> Result<Self, Problem> {
        let (bound, references) = (bind(goals, scene), Reference::all(goals, scene));
        let subjects = bound
            .iter()
            .flat_map(|goal| goal.condition.objects().into_iter().chain(goal.condition.subject.id()))
            .chain(references.iter().map(|liquid| liquid.id));
        Self::read_each(journal, subjects)
    }

    fn read_each<'s>(journal: &Journal, subjects: impl Iterator<Item = &'s str>) -> Result<Self, Problem> {
        let of_subject = |subject: &str| {
            let readings = journal.fresh_readings(subject)?;
            Ok((subject.to_owned(), readings.into_iter().map(|reading| reading.value).collect()))
        };
        BTreeSet::from_iter(subjects).into_iter().map(of_subject).collect::<Result<_, _>>().map(Self)
    }

    fn of(&self, subject: &str) -> &[Measurement] {
        self.0.get(subject).map_or(&[], Vec::as_slice)
    }

    /// The last colour that a camera has read, and its noise.
    fn color(&self, subject: &str) -> Option<([u8; 3], f64)> {
        self.of(subject).iter().rev().find_map(|measurement| match measurement {
            Measurement::Color { rgb, noise } => Some((*rgb, *noise)),
            _ => None,
        })
    }

    /// The probe's last reading and its accuracy.
    pub fn ph(&self, subject: &str) -> Option<(f64, f64)> {
        self.of(subject).iter().rev().find_map(|measurement| match measurement {
            Measurement::Ph { value, accuracy } => Some((*value, *accuracy)),
            _ => None,
        })
    }
}

/// `earlier` is the task's last verdict, and `revisions` how many it has had.
pub(crate) fn judge(
    goals: &[Goal],
    scene: &Scene,
    fresh: &Fresh,
    tour: &Tour,
    earlier: Option<&Verdict>,
    revisions: u32,
) -> Verdict {
    let probe = ProbeCheck::of(goals, scene, fresh);
    let bound = bind(goals, scene);
    let check = |goal: &Goal| match goal.condition.ph() {
        Some((vessel, ph)) => {
            ph::check((&goal.id, vessel), (ph.target, ph.tolerance), probe.as_ref(), scene, fresh)
        }
        None => check_described(goal, &bound, scene, fresh),
    };
    let unless_stale = |check: Check| {
        let own = staleness::watchers(goals, &bound)
            .filter(|one| one.id == check.goal && check.finding == Finding::Met);
        let stale = own.flat_map(|one| staleness::stale(&one.condition, scene, fresh)).next();
        match stale {
            Some(node) => {
                let note = format!("{} may have been disturbed since it was last seen; scan it", node.id);
                Check { finding: Finding::NoEvidence, measured: None, note, ..check }
            }
            None => check,
        }
    };
    let unless_untoured = |(goal, check): (&Goal, Check)| {
        if check.finding != Finding::Met || !tour.is_needed_by(goal, scene) {
            return check;
        }
        let note = format!(
            "{} must look around first, and only a task of the agent looks over the floor; \
             give the goal to its planner, or select by `on` or `in`",
            tour.names()
        );
        Check::noted(&goal.id, Finding::NoEvidence, note)
    };
    let checks = goals.iter().map(|goal| (goal, unless_stale(check(goal))));
    let checks: Vec<Check> = checks.map(unless_untoured).collect();
    let has_conflict = |checks: &[Check]| checks.iter().any(|check| check.finding == Finding::Conflict);
    // Sensors that still disagree after a second look cannot be settled by a third.
    let is_hopeless = has_conflict(&checks) && earlier.is_some_and(|verdict| has_conflict(&verdict.checks));
    let decision = match checks.iter().all(|check| check.finding == Finding::Met) {
        true => Decision::Success,
        false if is_hopeless || revisions >= MAX_REVISIONS => Decision::Failure,
        false => Decision::ReplanRequired,
    };
    Verdict { decision, checks }
}

/// With the sides of a thing as the first robot has them.
pub(crate) fn viewed(goals: &[Goal], scene: &Scene, profiles: &[Profile]) -> Vec<Goal> {
    let (mut goals, viewer) =
        (goals.to_vec(), profiles.first().and_then(|first| scene.robots.get(&first.id)));
    for Goal { condition, .. } in &mut goals {
        viewer.into_iter().for_each(|viewer| condition.predicate.view_from(viewer.pose.yaw));
    }
    goals
}

/// For one look from outside a task, which cannot show that an earlier stage came first, nor that the floor was toured.
pub(crate) fn judge_at_once(
    journal: &Journal,
    goals: &[Goal],
    scene: &Scene,
    profiles: &[Profile],
) -> Result<Verdict, Problem> {
    let goals = &viewed(goals, scene, profiles);
    let fresh = Fresh::read(journal, goals, scene)?;
    let mut verdict = judge(goals, scene, &fresh, &Tour::of(profiles), None, 0);
    for (goal, check) in goals.iter().zip(&mut verdict.checks) {
        if goals.iter().any(|later| later.stage > goal.stage) {
            let why = "only a task of the agent verifies stages";
            *check = Check::noted(&goal.id, Finding::NoEvidence, why.to_owned());
            verdict.decision = Decision::ReplanRequired;
        }
    }
    Ok(verdict)
}

/// Checks a goal on each object that it is about, and reports the first that falls short.
fn check_described(goal: &Goal, bound: &[Goal], scene: &Scene, fresh: &Fresh) -> Check {
    let check = |one: &Goal| check_one(one, one.condition.subject != goal.condition.subject, scene, fresh);
    let checks: Vec<Check> = bound.iter().filter(|one| one.id == goal.id).map(check).collect();
    if let Some(short) = checks.iter().find(|check| check.finding != Finding::Met) {
        return short.clone();
    }
    let strays = coverage::wrongly_rejected(&goal.condition, bound, scene);
    let unseen = coverage::unseen(&goal.condition, scene).next();
    let (finding, note) = match (strays.first(), unseen) {
        (Some(stray), _) => (Finding::Missed, format!("{} is sound, and lies among the rejects", stray.id)),
        (_, Some(unseen)) => (Finding::NoEvidence, unseen.to_string()),
        _ if checks.is_empty() && matches!(goal.condition.subject, Selector::Every(_)) => {
            (Finding::Met, "everything was looked at, and there is none".to_owned())
        }
        _ if checks.is_empty() => (Finding::Met, format!("it was verified in stage {}", goal.stage)),
        _ => (Finding::Met, Vec::from_iter(checks.iter().map(|check| check.note.as_str())).join("; ")),
    };
    Check::noted(&goal.id, finding, note)
}

/// Any goal but a pH, once its subject is bound.
pub(crate) fn check_place(goal: &Goal, scene: &Scene, fresh: &Fresh) -> Check {
    check_one(goal, false, scene, fresh)
}

/// `says_which` has the note name the subject, for a goal that only described it.
fn check_one(goal: &Goal, says_which: bool, scene: &Scene, fresh: &Fresh) -> Check {
    let condition = &goal.condition;
    let seen = condition.subject.id().and_then(|id| Sighting::of(id, scene, &fresh.0));
    let Judgement { finding, measured, note } = match &seen {
        Some(seen) => condition.predicate.definition().check(seen),
        None if matches!(condition.subject, Selector::Matching(_)) => {
            Judgement::no_evidence("too few are known")
        }
        None => Judgement::no_evidence("no evidence of it since the last action on it"),
    };
    let whereabouts = seen.map(|seen| seen.whereabouts()).unwrap_or_default();
    let which = if says_which { format!("{}: ", condition.subject) } else { String::new() };
    let note = match note {
        Some(note) => format!("{which}{note}"),
        None if finding == Finding::Met => format!("{which}{whereabouts}"),
        None => format!("want {condition}, but it was {whereabouts}"),
    };
    Check { goal: goal.id.clone(), finding, measured, note, added_ml: BTreeMap::new() }
}
