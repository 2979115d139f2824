//! The keys of SESSIONS.md, and the entries whose writer may have meant something else.

use serde_json::Value;

use super::Stage;
use crate::Problem;
use crate::predicate::{Predicate, Signature, Slot};
use crate::spelling::{GOAL_KEYS, LABEL_KEY, SELECT, check_goal_key};
use crate::text::data::{Kind, mentions};
use crate::text::keys::{self, EntryKeys};
use crate::text::yaml::{Content, Format, Node};
use crate::text::{excerpt, suggestion};

pub(super) const FORMAT: Format = Format {
    kind: Kind {
        name: "list of sessions",
        entry: "a session",
        tag: "yaml",
        top_keys: &["sessions"],
        entry_keys: &["session_id", "task_description"],
        lone_word: None,
    },
    heading: "# Runtime Sessions",
    version: "runtime_sessions_v1",
    list: &["sessions"],
    tidy,
};

#[rustfmt::skip]
const KEYS: EntryKeys = EntryKeys {
    known: &[
        "session_id", "task_description", "target_ref", "skillruntime_ref", "skill_ref", "status", "priority",
        "depends_on", "claimed_by", "claim_token", "created_at", "updated_at", "parent_session_id", "goal_id",
        "parent_goal_id", "horizon", "replan_attempt", "timeouts", "retry", "routing", "execution",
        "runtime_hints", "safety_profile", "verification_profile", "verification", "benchmark", "result",
        "goals", "expect", "supervision",
    ],
    weighty: &[
        "status", "target_ref", "priority", "depends_on", "timeouts", "retry", "routing", "execution",
        "safety_profile", "verification_profile", "goals", "expect", "supervision",
    ],
    holds_back: |word| !matches!(Stage::from_word(word), Stage::Pending | Stage::Held),
};
#[rustfmt::skip]
const TEXT_KEYS: [&str; 11] = [
    "session_id", "task_description", "target_ref", "skillruntime_ref", "skill_ref", "depends_on", "claimed_by",
    "claim_token", "parent_session_id", "goal_id", "parent_goal_id",
];

fn tidy(entry: &mut Node) -> Result<(), Problem> {
    entry.respell(KEYS.known)?;
    entry.keep_as_text(&TEXT_KEYS);
    entry.get_mut("retry").map(|retry| retry.respell(&["attempted"])).transpose()?;
    tidy_goals(entry)?;
    super::additions::queries_mut(entry).try_for_each(tidy_goals)
}

fn goal_keys(is_wanted: fn(&Slot) -> bool) -> Vec<&'static str> {
    let slots = Predicate::SIGNATURES.iter().flat_map(Signature::slots).filter(|slot| is_wanted(slot));
    ["id", "kind"].into_iter().chain(slots.map(|slot| slot.key)).collect()
}

fn tidy_goals(holder: &mut Node) -> Result<(), Problem> {
    holder.respell(&["goals", "expect", "supervision"])?;
    for goal in holder.get_mut("goals").into_iter().flat_map(Node::items_mut) {
        goal.respell(&[goal_keys(|_| true), GOAL_KEYS.into(), vec![LABEL_KEY]].concat())?;
        goal.keep_as_text(&[goal_keys(Slot::is_ref), vec![LABEL_KEY]].concat());
        goal.get_mut(SELECT)
            .into_iter()
            .for_each(|select| select.keep_as_text(&["class", "label", "on", "in"]));
        if let Some(Node { content: Content::Scalar(kind, _), .. }) = goal.get_mut("kind") {
            *kind = kind.trim().to_lowercase();
        }
    }
    Ok(())
}

fn unknown_goal_key(entry: &Node) -> Option<Problem> {
    let mut members = super::additions::find(entry, "goals")?.items().iter().flat_map(Node::members);
    members.find_map(|(key, value)| check_goal_key(key).err().map(|why| value.problem(why)))
}

/// Why a session is held back: its status, or a key, is not quite one of ours.
pub(super) fn doubt(id: &str, status: &str, node: &Node, written: &Value) -> Option<Problem> {
    let (stage, members) = (Stage::from_word(status), written.as_object()?);
    let doubt = match stage {
        Stage::Held => Problem::new(format!("its status is `{}`", excerpt(status)))
            .at_line(node.get("status")?.line)
            .remedy(suggestion(status, ["pending", "cancelled"])),
        _ if stage.is_final() => return None,
        Stage::Pending if let Some(problem) = unknown_goal_key(node) => problem,
        _ => {
            let slip = KEYS.mistaken_status(members);
            let (key, meant) =
                slip.or_else(|| KEYS.mistaken_key(members).filter(|_| stage == Stage::Pending))?;
            keys::mistaken(key, meant).at_line(node.get(key)?.line)
        }
    };
    Some(Problem {
        cause: format!("the session `{}` is held back, as {}", excerpt(id), doubt.cause),
        ..doubt
    })
}

/// Whether a status that cancels stands between this session's id and the next one.
pub(super) fn is_cancelled_in_unclear(text: &str, id: &str) -> bool {
    let mut is_inside = false;
    mentions(text, &["session_id", "status"]).any(|mention| {
        if keys::is_same(mention.key, "session_id") {
            is_inside = mention.word() == id;
            return false;
        }
        is_inside && matches!(Stage::from_word(mention.word()), Stage::Cancelled | Stage::Cancelling)
    })
}
