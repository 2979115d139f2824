//! The verifier: only it says whether a goal is met, and only from evidence newer than the last action on its object.

mod ph;
mod probe;
#[cfg(test)]
mod probe_tests;
mod reference;
pub(crate) mod session;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::Scene;
use phy_workspaces::state::State;
use phy_workspaces::task::{Check, Decision, Finding, Verdict};

pub(crate) use self::ph::UNCHECKED;
pub(crate) use self::probe::ProbeCheck;
pub(crate) use self::reference::Reference;
use crate::binding::bind;
use crate::coverage;

/// The plan revisions that one task may have.
pub(crate) const MAX_REVISIONS: u32 = 4;

/// The measurements of each goal's subject since the last action on it, oldest first.
#[derive(Default)]
pub(crate) struct Fresh(BTreeMap<String, Vec<Measurement>>);

impl Fresh {
    pub fn read(journal: &Journal, goals: &[Goal], scene: &Scene) -> Result<Self, Problem> {
        let (bound, references) = (bind(goals, scene), Reference::all(goals, scene));
        let subjects = bound
            .iter()
            .map(|goal| goal.condition.subject())
            .chain(references.iter().map(|liquid| liquid.id));
        let of_subject = |subject: &str| {
            let readings = journal.fresh_readings(subject)?;
            Ok((subject.to_owned(), readings.into_iter().map(|reading| reading.value).collect()))
        };
        subjects.map(of_subject).collect::<Result<_, _>>().map(Self)
    }

    fn of(&self, subject: &str) -> &[Measurement] {
        self.0.get(subject).map_or(&[], Vec::as_slice)
    }

    /// The probe's last reading and its accuracy.
    pub fn ph(&self, subject: &str) -> Option<(f64, f64)> {
        self.of(subject).iter().rev().find_map(|measurement| match measurement {
            Measurement::Ph { value, accuracy } => Some((*value, *accuracy)),
            _ => None,
        })
    }

    /// What the last sighting showed: a position, and all that was noted with it.
    fn last_sighting(&self, subject: &str) -> &[Measurement] {
        let all = self.of(subject);
        &all[all
            .iter()
            .rposition(|measurement| matches!(measurement, Measurement::Position { .. }))
            .unwrap_or(all.len())..]
    }
}

/// `earlier` is the task's last verdict, and `revisions` how many it has had.
pub(crate) fn judge(
    goals: &[Goal],
    scene: &Scene,
    fresh: &Fresh,
    earlier: Option<&Verdict>,
    revisions: u32,
) -> Verdict {
    let probe = ProbeCheck::of(goals, scene, fresh);
    let bound = bind(goals, scene);
    let check = |goal: &Goal| match &goal.condition {
        Condition::Ph { object, target, tolerance } => {
            ph::check((&goal.id, object), (*target, *tolerance), probe.as_ref(), scene, fresh)
        }
        _ => check_described(goal, &bound, scene, fresh),
    };
    let checks: Vec<Check> = goals.iter().map(check).collect();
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

/// Checks a goal on each object that it is about, and reports the first that falls short.
fn check_described(goal: &Goal, bound: &[Goal], scene: &Scene, fresh: &Fresh) -> Check {
    let described = goal.condition.subject();
    let check = |one: &Goal| {
        let (check, id) = (check_place(one, scene, fresh), one.condition.subject());
        match id == described || check.note.contains(id) {
            true => check,
            false => Check { note: format!("{id}: {}", check.note), ..check },
        }
    };
    let checks: Vec<Check> = bound.iter().filter(|one| one.id == goal.id).map(check).collect();
    if let Some(short) = checks.iter().find(|check| check.finding != Finding::Met) {
        return short.clone();
    }
    let strays = coverage::wrongly_rejected(&goal.condition, bound, scene);
    let unseen = coverage::needs_search(&goal.condition).then(|| coverage::unseen(scene).next()).flatten();
    let (finding, note) = match (strays.first(), unseen) {
        (Some(stray), _) => (Finding::Missed, format!("{} is sound, and lies among the rejects", stray.id)),
        (_, Some(unseen)) => (Finding::NoEvidence, unseen.to_string()),
        _ if checks.is_empty() => (Finding::Met, "everything was looked at, and there is none".to_owned()),
        _ => (Finding::Met, Vec::from_iter(checks.iter().map(|check| check.note.as_str())).join("; ")),
    };
    Check { goal: goal.id.clone(), finding, measured: None, note, added_ml: BTreeMap::new() }
}

/// Any goal but a pH.
pub(crate) fn check_place(goal: &Goal, scene: &Scene, fresh: &Fresh) -> Check {
    let subject = goal.condition.subject();
    let sighting = fresh.last_sighting(subject);
    let checked = |finding, measured, note| Check {
        goal: goal.id.clone(),
        finding,
        measured,
        note,
        added_ml: BTreeMap::new(),
    };
    let Some(Measurement::Position { at, accuracy_m, .. }) = sighting.first() else {
        return checked(
            Finding::NoEvidence,
            None,
            "no evidence of it since the last action on it".to_owned(),
        );
    };
    let shows = |is_it: fn(&Measurement) -> bool| sighting.iter().any(is_it);
    let known = match () {
        () if shows(|it| matches!(it, Measurement::Camera { .. })) => "seen",
        () if scene.robots.contains_key(subject) => "measured",
        () if shows(|it| matches!(it, Measurement::Grip { .. })) => "felt in the gripper",
        () => "reported by its driver",
    };
    if let Some(wanted) = goal.condition.state() {
        let seen = sighting.iter().filter_map(|seen| match seen {
            Measurement::Relation { target, .. } => State::parse(target),
            _ => None,
        });
        let states: Vec<State> = seen
            .filter(|state| {
                (*state == State::Facing) == (wanted == State::Facing) && state.holds(scene, subject)
            })
            .collect();
        let words: Vec<&str> = states.iter().map(|state| state.word()).collect();
        return match states.iter().find(|state| state.satisfies(wanted)) {
            Some(state) => checked(Finding::Met, None, format!("{}, {known} at {at}", state.word())),
            None if words.is_empty() => checked(
                Finding::Missed,
                None,
                format!("{known} at {at}, but not found to be {}", wanted.word()),
            ),
            None => checked(
                Finding::Missed,
                None,
                format!("want it {}, but it looks {}", wanted.word(), words.join(" and ")),
            ),
        };
    }
    let (is_met, measured) = match &goal.condition {
        Condition::On { support, .. } | Condition::In { container: support, .. } => {
            let is_seen_there = sighting
                .iter()
                .any(|seen| matches!(seen, Measurement::Relation { target, .. } if target == support));
            // A robot is at a named pose, and rests on nothing in the scene.
            let rests_there = scene.robots.contains_key(subject)
                || scene.support(subject).is_some_and(|node| node.id == *support);
            (is_seen_there && rests_there, None)
        }
        Condition::Held { robot: wanted, .. } => {
            let is_gripped = sighting
                .iter()
                .any(|seen| matches!(seen, Measurement::Grip { robot, .. } if robot == wanted));
            (is_gripped && scene.holders(subject) == [wanted], None)
        }
        Condition::At { x, y, tolerance, .. } => {
            let distance = at.ground_distance(Point::new(*x, *y, 0.0));
            (distance + accuracy_m <= *tolerance, Some(round(distance, 3)))
        }
        Condition::Inspected { .. } | Condition::Ph { .. } => (
            fresh.of(subject).iter().any(|seen| matches!(seen, Measurement::Position { close: true, .. })),
            None,
        ),
    };
    match is_met {
        true => checked(Finding::Met, measured, format!("{known} at {at}")),
        false => {
            checked(Finding::Missed, measured, format!("want {}, but it was {known} at {at}", goal.condition))
        }
    }
}
