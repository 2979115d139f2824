//! What a chat hears of a task: its progress, and then its verdict with the evidence.

use phy_workspaces::task::{Remark, TaskState, Tone};
use phy_workspaces::text::{excerpt, printable};

use super::{Address, Outbox};
use crate::errand::{Door, Errand};
use crate::front::{Denial, Front, Invocation, Phase};
use crate::shot::Shot;

const MAX_PICTURES: usize = 3;

/// A line for each action and for each call of a model would drown the rest, so of those only the bad ones are told.
fn line(remark: &Remark, robots: &[String]) -> Option<String> {
    let is_call = remark.text.starts_with("calls ")
        || (remark.text.contains(" tokens in, ") && !remark.text.starts_with('“'));
    let is_routine = remark.tone != Tone::Bad && (is_call || robots.contains(&remark.speaker));
    let hint = if remark.text.starts_with("asks you:") { " (reply with /answer TEXT)" } else { "" };
    (!is_routine && !["you", "operator", "gateway"].contains(&remark.speaker.as_str()))
        .then(|| format!("{}: {}{hint}", remark.speaker, remark.text))
}

fn untold(front: &Front, errand: &Errand) -> Result<(Vec<String>, u64), Denial> {
    let Some(first) = errand.first_remark else { return Ok((Vec::new(), 0)) };
    let from = first.max(errand.told_remark);
    let mut remarks = front.reader().remarks_after(from)?;
    // Read afterwards, since the end is noted before the next task says anything.
    let last = Errand::read(&front.reader(), &errand.id)?.and_then(|errand| errand.last_remark);
    remarks.truncate(last.map_or(usize::MAX, |last| last.saturating_sub(from) as usize));
    let robots: Vec<String> = front.profiles().into_iter().map(|profile| profile.id).collect();
    Ok((remarks.iter().filter_map(|remark| line(remark, &robots)).collect(), from + remarks.len() as u64))
}

fn evidence(front: &Front, errand: &Errand) -> Result<Vec<Shot>, Denial> {
    let goals = front.task(&errand.id)?.map(|task| task.goals).unwrap_or_default();
    let mut shots: Vec<Shot> = Vec::new();
    for shot in goals.iter().flat_map(|goal| front.shot(goal.condition.subject())) {
        if shots.len() < MAX_PICTURES && shots.iter().all(|other| other.name != shot.name) {
            shots.push(shot);
        }
    }
    Ok(shots)
}

/// A chat that asked just now gets progress. One that set a schedule gets it all at the end.
pub(crate) fn report(
    front: &Front,
    outbox: &Outbox,
    errand: &mut Errand,
    standing: &Invocation,
) -> Result<(), Denial> {
    let is_over = standing.phase.is_final();
    let chats: Vec<Address> = match (&errand.origin.chat, &errand.origin.door) {
        (_, door) if !is_over && *door != Door::Chat => return Ok(()),
        (Some(chat), _) => vec![chat.clone()],
        (None, Door::Schedule { .. } | Door::Heartbeat) => outbox.notified.clone(),
        (None, _) => return Ok(()),
    };
    let (mut lines, told) = untold(front, errand)?;
    let mut shots = Vec::new();
    if is_over {
        let word = match standing.phase {
            Phase::Completed => "Success",
            Phase::Failed
                if front.task(&errand.id)?.is_some_and(|task| task.state == TaskState::Rejected) =>
            {
                "Nothing moved"
            }
            Phase::Failed => "Failure",
            Phase::Unknown => "Outcome unknown",
            _ => "Cancelled",
        };
        lines.push(format!("{word}: “{}”: {}", excerpt(&errand.instruction), standing.reason));
        if !front.reader().verdicts(&errand.id)?.is_empty() {
            shots = evidence(front, errand)?;
        }
        lines.extend(shots.iter().map(|shot| format!("Picture: {}", shot.caption)));
    }
    if lines.is_empty() {
        return Ok(());
    }
    // So that no robot's or model's words can begin a line that passes for a verdict.
    let lines: Vec<String> = lines.iter().map(|line| printable(line)).collect();
    for chat in &chats {
        outbox.say(chat, &lines.join("\n"));
        shots.iter().for_each(|shot| outbox.show(chat, shot));
    }
    Ok(errand.update(&front.writer(), |errand| errand.told_remark = told)?)
}
