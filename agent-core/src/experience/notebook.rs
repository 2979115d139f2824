//! What is noted while a task runs, and made into an episode once the verifier has judged it.

use std::collections::BTreeSet;

use phy_workspaces::action::{self, Record, Status};
use phy_workspaces::evidence::Phase;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::CONFIRM;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::task::{Check, Decision, Finding, Step, Task, TaskState, Verdict};
use phy_workspaces::text::{self, json};
use phy_workspaces::{Problem, Workspace};

use super::episode::{Call, Cause, Episode, FORMAT, Find, Setback, kind_of, workflow_of};
use super::precautions::Precautions;
use super::store::Store;
use super::strength::strengths;
use super::{publish, safety};

/// How far back in the journal a task's actions are looked for.
const RECENT_ACTIONS: u64 = 5000;
const MAX_CALLS: usize = 400;
const FINGERPRINT_DIGITS: usize = 16;
const MAX_STACK: usize = 16;
/// The journal's note of the last task that gave an episode, so that one resumed at its very end gives no second.
const LEARNED_SETTING: &str = "experience_of";
/// These change nothing about what they name.
const LOOKS: [&str; 3] = ["observe", "scan", "wait"];
/// Stands for a value or a name that has been taken out.
const GAP: &str = "…";

/// A thing's id, and what it was taken for. A closer look may show it to be something else.
type Acquaintance = (String, String);

#[derive(Default)]
pub(crate) struct Notebook {
    refusals: Vec<(String, String)>,
    /// What the last plan looked for, and the things that were known before it.
    search: Option<(Selector, BTreeSet<Acquaintance>)>,
    /// What searches have turned up, by the id of the thing.
    sightings: Vec<(String, Find)>,
    pub precautions: Precautions,
}

/// The piece of furniture that a thing is on or in, however it is stacked.
pub(crate) fn furniture_of<'s>(scene: &'s Scene, node: &'s Node) -> Option<&'s Node> {
    std::iter::successors(Some(node), |node| scene.support(&node.id))
        .take(MAX_STACK)
        .find(|node| node.blocks_floor())
}

fn known(scene: &Scene) -> impl Iterator<Item = &Node> {
    let is_read = |node: &Node| node.vessel.as_ref().is_none_or(|vessel| vessel.label.is_some());
    scene.nodes.iter().filter(move |node| !node.fixed && !node.missing && is_read(node))
}

fn acquaintance(node: &Node) -> Acquaintance {
    (node.id.clone(), node.class.clone())
}

/// A task at its end, with the world as it left it.
pub(crate) struct EndedTask<'a> {
    pub task: &'a Task,
    pub workspace: &'a Workspace,
    pub journal: &'a Journal,
    pub scene: &'a Scene,
    pub profiles: &'a [Profile],
}

impl Notebook {
    pub fn note_refusal(&mut self, step: &Step, reason: &str) {
        self.refusals.push((step.action_type.clone(), reason.to_owned()));
    }

    /// Called before each plan is carried out, with what it looks for.
    pub fn note_plan(&mut self, scene: &Scene, sought: Option<&Selector>) {
        self.precautions.note_map(scene);
        if let Some((wanted, before)) = self.search.take() {
            let new = known(scene).filter(|node| !before.contains(&acquaintance(node)));
            self.sightings.extend(new.filter_map(|node| {
                let place = furniture_of(scene, node)?.id.clone();
                Some((node.id.clone(), Find { wanted: wanted.clone(), place }))
            }));
        }
        self.search = sought.map(|wanted| (wanted.clone(), known(scene).map(acquaintance).collect()));
    }

    /// Keeps the episode of a task that ends on a verdict. Any other task leaves nothing.
    pub fn close(&self, run: &EndedTask<'_>, verdicts: &[Verdict]) -> Result<(), Problem> {
        let verdict = match (run.task.state, verdicts.last().map(|verdict| verdict.decision)) {
            (TaskState::Succeeded, Some(Decision::Success)) => Decision::Success,
            (TaskState::Failed, Some(Decision::Failure)) => Decision::Failure,
            _ => return Ok(()),
        };
        if run.journal.setting::<String>(LEARNED_SETTING)?.as_ref() == Some(&run.task.id) {
            return Ok(());
        }
        let (task, workspace) = (run.task, run.workspace);
        let mut records =
            run.journal.actions_after(run.journal.action_count()?.saturating_sub(RECENT_ACTIONS))?;
        records.retain(|record| record.action.terms.task.as_ref() == Some(&task.id));
        let fingerprint = |record: &Record| {
            let evidence =
                run.journal.evidence(&record.robot, &record.action.id, Phase::After)?.unwrap_or_default();
            Ok(text::digest(json::inline(&evidence.readings).as_bytes())[..FINGERPRINT_DIGITS].to_owned())
        };
        let evidence =
            records.iter().take(MAX_CALLS).map(fingerprint).collect::<Result<Vec<_>, Problem>>()?;
        let strengths = verdicts.last().into_iter().flat_map(|last| strengths(&task.goals, last, run.scene));
        let episode = Episode {
            format: FORMAT,
            id: text::digest(json::inline(&(&task.id, &evidence)).as_bytes()),
            task: task.id.clone(),
            workflow: workflow_of(&task.goals),
            goals: task.goals.iter().map(|goal| goal.condition.to_string()).collect(),
            revisions: task.revisions,
            trace: records.iter().take(MAX_CALLS).map(call).collect(),
            evidence,
            verdict,
            setbacks: self.setbacks(run, &records, verdicts),
            finds: self.finds(run, &records),
            quirks: self.precautions.met(run.scene).chain(strengths).collect(),
            heeded: self.precautions.heeded.clone(),
        };
        Store::of(workspace).append(&[episode])?;
        run.journal.set_setting(LEARNED_SETTING, &task.id)?;
        publish(workspace)
    }

    /// What is wanted by description, such as `a pipette`, is whatever the search turned up and the task then used.
    fn finds(&self, run: &EndedTask<'_>, records: &[Record]) -> BTreeSet<Find> {
        let is_used = |id: &str| {
            run.task.goals.iter().any(|goal| goal.condition.subject.is(id))
                || records.iter().any(|record| acts_on(record, id))
        };
        let is_it = |(id, find): &&(String, Find)| match &find.wanted {
            Selector::Named(wanted) if run.scene.node(wanted).is_some() => wanted == id,
            Selector::Labelled(label) => {
                run.scene.node(id).is_some_and(|node| node.class.eq_ignore_ascii_case(label))
            }
            _ => is_used(id),
        };
        self.sightings.iter().filter(is_it).map(|(_, find)| find.clone()).collect()
    }

    fn setbacks(&self, run: &EndedTask<'_>, records: &[Record], verdicts: &[Verdict]) -> BTreeSet<Setback> {
        let refused = |action: &str, reason: &str| Setback {
            cause: Cause::Refused,
            // A model can make up any name.
            subject: if run.profiles.iter().any(|robot| robot.can(action)) {
                action
            } else {
                "an unknown action"
            }
            .to_owned(),
            reason: generalised(reason, run.scene),
        };
        let plain = |cause, subject| Setback { cause, subject, reason: String::new() };
        let of_action = |record: &Record| match record.outcome.cause {
            Some(action::Cause::Harmful) => refused(&record.action.action_type, record.outcome.reason()),
            // The critic has passed the action, so any other refusal by the gate is down to a stop, a pause or the operator.
            _ => plain(Cause::ActionFailed, record.action.action_type.clone()),
        };
        let of_check = |check: &Check| {
            let goal = run.task.goals.iter().find(|goal| goal.id == check.goal)?;
            Some(plain(cause_of(check, goal, records, run.scene)?, kind_of(goal)))
        };
        let by_critic = self.refusals.iter().map(|(action, reason)| refused(action, reason));
        let failed = records.iter().filter(|record| record.outcome.status == Status::Failed).map(of_action);
        let unmet = verdicts.iter().flat_map(|verdict| &verdict.checks).filter_map(of_check);
        by_critic.chain(failed).chain(unmet).collect()
    }
}

fn call(record: &Record) -> Call {
    let Record { action, outcome, .. } = record;
    Call {
        name: action.action_type.clone(),
        arguments: action.parameters.keys().cloned().collect(),
        status: outcome.status,
    }
}

fn acts_on(record: &Record, id: &str) -> bool {
    !LOOKS.contains(&record.action.action_type.as_str())
        && (record.robot == id || record.action.parameters.values().any(|value| value == id))
}

fn cause_of(check: &Check, goal: &Goal, records: &[Record], scene: &Scene) -> Option<Cause> {
    let has_asked = records.iter().any(|record| record.action.action_type == CONFIRM);
    // Of a thing that is only described, nobody can say that no action was about it.
    let named =
        goal.condition.subject.id().filter(|id| scene.node(id).is_some() || scene.robots.contains_key(*id));
    let was_worked_on = named.is_none_or(|id| records.iter().any(|record| acts_on(record, id)));
    match check.finding {
        Finding::Met => None,
        Finding::Conflict => Some(Cause::Unsettled),
        Finding::NoEvidence if has_asked => Some(Cause::Unsettled),
        Finding::NoEvidence => Some(Cause::Unobserved),
        Finding::Missed if was_worked_on => Some(Cause::Missed),
        Finding::Missed => Some(Cause::Neglected),
    }
}

/// A refusal without its numbers, refs and quotations, so that it reads the same in every task.
/// What the safety filter would still object to is not kept at all.
pub(super) fn generalised(reason: &str, scene: &Scene) -> String {
    let unquoted: Vec<&str> = reason.split(['`', '"']).step_by(2).collect();
    let unquoted = unquoted.join(GAP);
    let general = |word| {
        let bare = str::trim_matches(word, |c: char| c.is_ascii_punctuation());
        let is_ref = scene.node(bare).is_some() || scene.robots.contains_key(bare);
        if is_ref || bare.contains(char::is_numeric) { GAP } else { word }
    };
    // What follows a semicolon is a suggestion, which varies.
    let mut words: Vec<&str> =
        unquoted.split(';').next().unwrap_or_default().split_whitespace().map(general).collect();
    words.dedup();
    let reason = text::excerpt(&words.join(" "));
    if safety::objection(&reason).is_none() { reason } else { String::new() }
}
