//! What waits for a person: a motion's approval, a driver's yes or no, and a model's question.

use std::collections::HashSet;

use phy_agent_core::request::TaskRequest;
use phy_workspaces::action::summary;
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Steer, Tending};
use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::text::digest;

use super::Outbox;
use crate::workspace_api::{ApiError, WorkspaceApi};

struct Question {
    /// Ties an answer to this one action, so that a late one approves no other.
    code: String,
    robot: String,
    task: Option<String>,
    text: String,
    /// For no, and for yes.
    answers: [Steer; 2],
}

fn code(robot: &str, action: &str) -> String {
    digest(format!("{robot} {action}").as_bytes())[..6].to_owned()
}

fn open(api: &WorkspaceApi) -> Vec<Question> {
    let mut open = Vec::new();
    for (robots, telemetry) in api.telemetry() {
        for (robot, action) in telemetry.asks {
            let rehearsal = telemetry.rehearsals.iter().filter(|(rehearsed, _)| *rehearsed == robot);
            let prospect: String =
                rehearsal.map(|(_, rehearsal)| format!(" ({})", rehearsal.prospect)).collect();
            let id = || action.id.clone();
            open.push(Question {
                code: code(&robot, &action.id),
                text: format!("May {robot} {}{prospect}?", summary(&action.action_type, &action.parameters)),
                answers: [
                    Steer::Reject { robot: robot.clone(), id: id() },
                    Steer::Approve { robot: robot.clone(), id: id() },
                ],
                task: action.terms.task,
                robot,
            });
        }
        for (robot, posture) in robots.into_iter().zip(telemetry.postures) {
            let Some(question) = posture.question else { continue };
            let unfinished = api.reader().unfinished_actions(&robot).unwrap_or_default();
            let Some(running) = unfinished.into_iter().find(|record| record.was_claimed) else { continue };
            let answer = |is_yes| Steer::Tend {
                robot: robot.clone(),
                tending: Tending::Answer { question: question.clone(), is_yes: Some(is_yes) },
            };
            open.push(Question {
                code: code(&robot, &running.action.id),
                text: format!("{robot} cannot see it, and your word is the evidence: {question}"),
                answers: [answer(false), answer(true)],
                task: running.action.terms.task,
                robot,
            });
        }
    }
    open
}

/// The codes of those that have been put to a chat.
#[derive(Default)]
pub(crate) struct Questions(HashSet<String>);

impl Questions {
    /// Each goes to the chat whose task it holds up, or else to those that are notified.
    pub fn put(&mut self, api: &WorkspaceApi, outbox: &Outbox) {
        let open = open(api);
        for Question { code, task, text, .. } in
            open.iter().filter(|question| !self.0.contains(&question.code))
        {
            let request = task.as_ref().and_then(|task| TaskRequest::read(&api.reader(), task).ok()?);
            let chats = request
                .and_then(|request| request.origin.chat)
                .map_or(outbox.notified.clone(), |chat| vec![chat]);
            chats
                .iter()
                .for_each(|chat| outbox.say(chat, &format!("{text}\n/approve {code} or /reject {code}")));
        }
        self.0 = open.into_iter().map(|question| question.code).collect();
    }

    pub(super) fn settle(
        api: &WorkspaceApi,
        code: &str,
        is_yes: bool,
        who: &str,
    ) -> Result<String, ApiError> {
        let question = open(api).into_iter().find(|question| question.code.eq_ignore_ascii_case(code));
        let question =
            question.ok_or_else(|| ApiError::Unknown("nothing waits under that code".to_owned()))?;
        api.answer(&question.robot, &question.answers[usize::from(is_yes)])?;
        let text = format!("{who} said {} to: {}", if is_yes { "yes" } else { "no" }, question.text);
        let remark =
            Remark { seconds: api.status().seconds, speaker: "gateway".to_owned(), text, tone: Tone::Plain };
        api.writer().add_remark(&remark)?;
        Ok(if is_yes { "Approved." } else { "Rejected." }.to_owned())
    }

    pub(super) fn answer_model(api: &WorkspaceApi, text: &str) -> Result<String, ApiError> {
        let journal = api.writer();
        let question =
            journal.open_question()?.ok_or_else(|| ApiError::Unknown("no question waits".to_owned()))?;
        journal.answer_question(&question, text)?;
        journal.add_entry(0.0, &Entry::Act { act: Act::Answer { question, text: text.to_owned() } })?;
        Ok("Passed on.".to_owned())
    }
}
