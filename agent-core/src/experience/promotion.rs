//! From episodes to what they support: skills, lessons, places to look first, and diagnostics.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::action::Status;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::spelling::write_selector;
use phy_workspaces::text;
use serde::Serialize;

use super::episode::{Cause, Episode, Find, Quirk, Setback, workflow_of};
use super::insight::{Insight, Kind, MIN_SUPPORT, Standing, slug};
use super::quirk;

const MAX_ADVICE: usize = 8;
/// Actions that any task has, and that say nothing of its workflow.
const IDLE_ACTIONS: [&str; 2] = ["observe", "wait"];

#[derive(Debug, Default, Serialize)]
pub struct Experience {
    pub episodes: usize,
    pub successes: usize,
    pub insights: Vec<Insight>,
}

impl Experience {
    pub(super) fn derive(episodes: &[Episode], retired: &BTreeSet<String>) -> Self {
        let settle = |insight: Insight| insight.settled(retired);
        let setbacks: Vec<Insight> = setbacks(episodes).map(settle).collect();
        let skills = skills(episodes).map(|skill| skill.unless_warned_of(&setbacks));
        let mut insights: Vec<Insight> =
            skills.chain(places(episodes)).chain(quirk::insights(episodes)).map(settle).collect();
        insights.extend(setbacks);
        let successes = episodes.iter().filter(|episode| episode.is_success()).count();
        Self { episodes: episodes.len(), successes, insights }
    }

    fn promoted(&self) -> impl Iterator<Item = &Insight> {
        self.insights.iter().filter(|insight| insight.standing == Standing::Promoted)
    }

    /// In how many tasks `wanted` was found at a piece of furniture, if that is promoted; else 0.
    pub(crate) fn finds(&self, wanted: &Selector, place: &str) -> usize {
        let is_it = |insight: &&Insight| matches!(&insight.kind, Kind::Place(find) if find.wanted == *wanted && find.place == place);
        self.promoted().find(is_it).map_or(0, |insight| insight.support)
    }

    /// Those that are promoted, each with its name.
    pub(super) fn quirks(&self) -> impl Iterator<Item = (&str, &Quirk)> {
        self.promoted().filter_map(|insight| match &insight.kind {
            Kind::Quirk(quirk) => Some((insight.name.as_str(), quirk)),
            _ => None,
        })
    }

    /// Lessons, quirks and places for a model: first those of the task's own workflow, then the best supported.
    pub(crate) fn advice(&self, goals: &[Goal]) -> Vec<&str> {
        let own = workflow_of(goals);
        let (mut lessons, mut places) = (Vec::new(), Vec::new());
        for insight in self.promoted() {
            let rank = |is_own: bool| (!is_own, Reverse(insight.support), insight.text.as_str());
            match &insight.kind {
                Kind::Lesson { workflow } => lessons.push(rank(*workflow == own)),
                Kind::Quirk(_) => lessons.push(rank(false)),
                Kind::Place(find) => {
                    places.push(rank(goals.iter().any(|goal| goal.condition.subject == find.wanted)))
                }
                Kind::Skill { .. } | Kind::Diagnostic { .. } => {}
            }
        }
        let best = [lessons, places].into_iter().flat_map(|mut ranked| {
            ranked.sort_unstable();
            ranked.into_iter().take(MAX_ADVICE)
        });
        best.map(|(.., text)| text).collect()
    }
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups: BTreeMap<K, Vec<V>> = BTreeMap::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// One for each workflow: the order of actions that has succeeded most often.
fn skills(episodes: &[Episode]) -> impl Iterator<Item = Insight> {
    let successes = episodes.iter().filter(|episode| episode.is_success());
    let by_workflow = grouped(successes.map(|episode| (&episode.workflow, episode)));
    by_workflow.into_iter().filter_map(|(workflow, episodes)| {
        let ways = grouped(episodes.into_iter().map(|episode| (outline(episode), episode)));
        let (outline, alike) =
            ways.into_iter().max_by_key(|(steps, alike)| (alike.len(), Reverse(steps.len())))?;
        let step = |name: &&str| {
            let calls = alike.iter().flat_map(|episode| &episode.trace);
            let calls = calls.filter(|call| call.name == *name && call.status == Status::Completed);
            let arguments: BTreeSet<&str> =
                calls.flat_map(|call| &call.arguments).map(String::as_str).collect();
            format!("{name}({})", arguments.into_iter().collect::<Vec<_>>().join(", "))
        };
        let kind = Kind::Skill { workflow: workflow.clone(), steps: outline.iter().map(step).collect() };
        let text = format!("How goals of the kind {workflow} were met before, by {}", outline.join(", "));
        Some(Insight::new(slug(&["learned", workflow]), kind, alike.len(), text))
    })
}

/// The actions in the order of their first use, which a longer search or a retry does not change.
fn outline(episode: &Episode) -> Vec<&str> {
    let mut seen = BTreeSet::from(IDLE_ACTIONS);
    let done = episode.trace.iter().filter(|call| call.status == Status::Completed);
    done.map(|call| call.name.as_str()).filter(|name| seen.insert(name)).collect()
}

fn places(episodes: &[Episode]) -> impl Iterator<Item = Insight> {
    let finds = episodes.iter().filter(|episode| episode.is_success()).flat_map(|episode| &episode.finds);
    grouped(finds.map(|find| (find, ()))).into_iter().map(|(find, tasks)| {
        let Find { wanted, place } = find;
        let name = slug(&["where", &write_selector(wanted), place]).chars().take(64).collect();
        Insight::new(
            name,
            Kind::Place(find.clone()),
            tasks.len(),
            format!("Look for {wanted} at {place} first."),
        )
    })
}

fn setbacks(episodes: &[Episode]) -> impl Iterator<Item = Insight> {
    let all = episodes.iter().enumerate().flat_map(|(place, episode)| {
        episode.setbacks.iter().map(move |setback| ((&episode.workflow, setback), place))
    });
    grouped(all).into_iter().map(|((workflow, setback), places)| {
        let later = episodes.iter().skip(places.last().map_or(0, |last| last + 1));
        let clean = later.filter(|episode| episode.workflow == *workflow && episode.is_success()).count();
        let (is_own_fault, text) = blame(setback);
        let mark = &text::digest(format!("{workflow}\n{text}").as_bytes())[..6];
        let (workflow, subject) = (workflow.clone(), text::excerpt(&setback.subject));
        if !is_own_fault {
            let noted = Insight::new(
                slug(&["mishap", &subject, mark]),
                Kind::Diagnostic { workflow },
                places.len(),
                text,
            );
            return Insight { standing: Standing::Noted, ..noted };
        }
        let lesson =
            Insight::new(slug(&["lesson", &subject, mark]), Kind::Lesson { workflow }, places.len(), text);
        match clean >= MIN_SUPPORT {
            true => {
                lesson.held_back(Standing::Outgrown, format!("{clean} tasks have succeeded without it since"))
            }
            false => lesson,
        }
    })
}

/// Whether it is the workflow's fault, and what to say of it.
fn blame(Setback { cause, subject, reason }: &Setback) -> (bool, String) {
    let why = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
    match cause {
        Cause::Refused => {
            (true, format!("{subject} was refused{why}. Bring about what it needs before asking for it."))
        }
        Cause::Neglected => (
            true,
            format!("A goal of the kind {subject} was left untouched. Work on every goal before finishing."),
        ),
        Cause::Unobserved => (
            true,
            format!(
                "A goal of the kind {subject} had no evidence. Look at the object after the last action on it."
            ),
        ),
        Cause::ActionFailed => (false, format!("{subject} failed.")),
        Cause::Missed => (false, format!("The work on a goal of the kind {subject} fell short.")),
        Cause::Unsettled => (false, format!("The evidence could not settle a goal of the kind {subject}.")),
    }
}
