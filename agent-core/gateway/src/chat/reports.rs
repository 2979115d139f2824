//! What a chat hears of a task: its progress, and then its verdict with the evidence.

use phy_agent_core::EvidenceImage;
use phy_agent_core::chat::Address;
use phy_agent_core::request::{Requester, TaskRequest};
use phy_workspaces::task::{Remark, TaskState, Tone};
use phy_workspaces::text::{excerpt, printable};

use super::Outbox;
use crate::workspace_api::{ApiError, Invocation, Phase, WorkspaceApi};

const MAX_PICTURES: usize = 3;

/// A line for each action and for each call of a model would drown the rest, so of those only the bad ones are told.
fn line(remark: &Remark, robots: &[String]) -> Option<String> {
    let is_routine =
        remark.tone == Tone::Detail || remark.tone != Tone::Bad && robots.contains(&remark.speaker);
    let hint = if remark.tone == Tone::Question { " (reply with /answer TEXT)" } else { "" };
    (!is_routine && !["you", "operator", "gateway"].contains(&remark.speaker.as_str()))
        .then(|| format!("{}: {}{hint}", remark.speaker, remark.text))
}

fn untold(api: &WorkspaceApi, request: &TaskRequest) -> Result<(Vec<String>, u64), ApiError> {
    let Some(first) = request.first_remark else { return Ok((Vec::new(), 0)) };
    let from = first.max(request.told_remark);
    let mut remarks = api.reader().remarks_after(from)?;
    // Read afterwards, since the end is noted before the next task says anything.
    let last = TaskRequest::read(&api.reader(), &request.id)?.and_then(|request| request.last_remark);
    remarks.truncate(last.map_or(usize::MAX, |last| last.saturating_sub(from) as usize));
    let robots: Vec<String> = api.profiles().into_iter().map(|profile| profile.id).collect();
    Ok((remarks.iter().filter_map(|remark| line(remark, &robots)).collect(), from + remarks.len() as u64))
}

fn evidence(api: &WorkspaceApi, request: &TaskRequest) -> Result<Vec<EvidenceImage>, ApiError> {
    let goals = api.task(&request.id)?.map(|task| task.goals).unwrap_or_default();
    let mut images: Vec<EvidenceImage> = Vec::new();
    for image in goals.iter().filter_map(|goal| api.image(goal.condition.subject.id()?).ok()) {
        if images.len() < MAX_PICTURES && images.iter().all(|other| other.name != image.name) {
            images.push(image);
        }
    }
    Ok(images)
}

/// A chat that asked just now gets progress. One that set a schedule gets it all at the end.
pub(crate) fn report(
    api: &WorkspaceApi,
    outbox: &Outbox,
    request: &mut TaskRequest,
    standing: &Invocation,
) -> Result<(), ApiError> {
    let is_over = standing.phase.is_final();
    let chats: Vec<Address> = match (&request.origin.chat, &request.origin.requester) {
        (_, requester) if !is_over && *requester != Requester::Chat => return Ok(()),
        (Some(chat), _) => vec![chat.clone()],
        (None, Requester::Schedule { .. } | Requester::Heartbeat) => outbox.notified.clone(),
        (None, _) => return Ok(()),
    };
    let (mut lines, told) = untold(api, request)?;
    let mut images = Vec::new();
    if is_over {
        let task = api.task(&request.id)?;
        let word = match standing.phase {
            Phase::Completed => "Success",
            Phase::Failed if task.as_ref().is_some_and(|task| task.state == TaskState::Rejected) => {
                "Nothing moved"
            }
            Phase::Failed => "Failure",
            Phase::Unknown => "Outcome unknown",
            _ => "Cancelled",
        };
        // Its entry may have been edited while it waited, and the verdict is on what was carried out.
        let instruction = task.as_ref().map_or(&request.instruction, |task| &task.instruction);
        lines.push(format!("{word}: “{}”: {}", excerpt(instruction), standing.reason));
        if !api.reader().verdicts(&request.id)?.is_empty() {
            images = evidence(api, request)?;
        }
        lines.extend(images.iter().map(|image| format!("Picture: {}", image.caption)));
    }
    if lines.is_empty() {
        return Ok(());
    }
    // So that no robot's or model's words can begin a line that passes for a verdict.
    let lines: Vec<String> = lines.iter().map(|line| printable(line)).collect();
    for chat in &chats {
        outbox.say(chat, &lines.join("\n"));
        images.iter().for_each(|image| outbox.show(chat, image));
    }
    Ok(request.update(&api.writer(), |request| request.told_remark = told)?)
}
