//! What a message means, and which agent and conversation get it.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use phy_agent_core::chat::Address;
use phy_agent_core::remote;
use phy_agent_core::request::{CancelReason, Origin, Requester, TaskRequest};
use phy_workspaces::text::excerpt;

use super::bus::Heard;
use super::{Bus, Outbox, Questions};
use crate::schedule::{self, Schedule};
use crate::workspace_api::{ApiError, NewTask, WorkspaceApi};

const HELP: &str = "Send an instruction, such as “put cube in bowl” or “inspect shelf every morning”.
/stop latches the e-stop
/status shows the robots
/photo NAME shows an object, or a robot's view
/cancel calls off this chat's tasks
/approve CODE and /reject CODE answer for a motion
/answer TEXT answers the model's question
/cron lists the schedule, and /cron remove ID takes a job off it";

/// The first that fits a chat decides. With none, a chat has the whole fleet and a conversation of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Route {
    pub channel: String,
    pub chat: Option<String>,
    pub is_for_planner: bool,
    pub robot: Option<String>,
    pub conversation: Option<String>,
}

impl Route {
    pub fn origin(routes: &[Self], requester: Requester, chat: Option<Address>) -> Origin {
        let fits = |route: &&Self| {
            chat.as_ref().is_some_and(|from| {
                route.channel == from.channel && route.chat.iter().all(|chat| *chat == from.chat)
            })
        };
        let route = routes.iter().find(fits).cloned().unwrap_or_default();
        let conversation = route.conversation.or(chat.as_ref().map(|from| format!("chat {from}")));
        Origin { requester, chat, conversation, is_for_planner: route.is_for_planner, robot: route.robot }
    }
}

pub(crate) struct Router {
    pub api: Arc<WorkspaceApi>,
    pub outbox: Arc<Outbox>,
    pub routes: Vec<Route>,
    /// A message that is older moves nothing.
    pub max_age: Duration,
    pub has_model: bool,
    /// The date at which the gateway started, and that moment on the monotonic clock.
    pub started: (SystemTime, Instant),
}

/// A platform gives only a date. If that lies ahead of ours, then ours may have been set back, and `steady` is what
/// it would be otherwise. `None` if the message lies too far ahead of both for its age to be known.
fn age(sent: SystemTime, now: SystemTime, steady: SystemTime, tolerance: Duration) -> Option<Duration> {
    match now.duration_since(sent).or_else(|_| now.max(steady).duration_since(sent)) {
        Ok(age) => Some(age),
        Err(ahead) => (ahead.duration() <= tolerance).then_some(Duration::ZERO),
    }
}

impl Router {
    pub fn serve(&self, bus: &Bus, queue: &Receiver<Heard>) {
        for heard in queue {
            let answer = bus.remember(&heard.key).map_err(ApiError::from).and_then(|()| self.obey(&heard));
            self.outbox.say(&heard.from, &answer.unwrap_or_else(|error| format!("Not done: {error}")));
        }
    }

    fn obey(&self, Heard { from, key, message, received }: &Heard) -> Result<String, ApiError> {
        let text = self.outbox.without_secrets(message.text.trim());
        let (command, rest) = match text.strip_prefix(['/', '!']) {
            Some(line) => line.split_once(char::is_whitespace).unwrap_or((line, "")),
            None => ("", text.as_str()),
        };
        let (command, rest) = (command.split('@').next().unwrap_or_default().to_lowercase(), rest.trim());
        let age =
            age(message.sent, SystemTime::now(), self.started.0 + self.started.1.elapsed(), self.max_age);
        let (is_dated_ahead, age) = (age.is_none(), age.unwrap_or_default().max(received.elapsed()));
        let who = format!("{} on {}", message.sender, from.channel);
        match command.as_str() {
            "help" | "start" => Ok(HELP.to_owned()),
            "status" => self.status(),
            "reset" | "resume" => {
                Err(ApiError::Refused("only somebody at the machine can do that".to_owned()))
            }
            "photo" => {
                let image = self.api.image(rest)?;
                self.outbox.show(from, &image);
                Ok(image.caption)
            }
            _ if is_dated_ahead && command != "cancel" => Err(ApiError::Refused(
                "the machine's date is behind the chat's, so this message may be old; set the date right"
                    .to_owned(),
            )),
            _ if age > self.max_age => Err(ApiError::Refused(format!(
                "“{}” was sent {} s ago; send it again if you still want it",
                excerpt(&text),
                age.as_secs()
            ))),
            "cancel" => self.cancel(from),
            "approve" | "reject" => Questions::settle(&self.api, rest, command == "approve", &who),
            "answer" => Questions::answer_model(&self.api, rest),
            "cron" => self.cron(rest),
            "" => self.instruct(from, key, rest),
            other => Err(ApiError::Unknown(format!("there is no command /{}; see /help", excerpt(other)))),
        }
    }

    fn instruct(&self, from: &Address, key: &str, text: &str) -> Result<String, ApiError> {
        let origin = Route::origin(&self.routes, Requester::Chat, Some(from.clone()));
        let is_for_planner = origin.is_for_planner || !self.has_model;
        if let Some((instruction, when)) = schedule::recurring(text).filter(|_| is_for_planner) {
            remote::check_wording(instruction, &self.api.profiles()).map_err(ApiError::Refused)?;
            let job =
                Schedule::of(self.api.home()).add(instruction, when, Some(from.clone()), Timestamp::now())?;
            return Ok(format!("Scheduled {job}"));
        }
        let ahead = self.open_requests()?.len();
        self.api.post(NewTask::in_words(format!("chat_{key}"), text, origin))?;
        Ok(if ahead == 0 { "Taken.".to_owned() } else { format!("Taken, behind {ahead} more.") })
    }

    fn open_requests(&self) -> Result<Vec<TaskRequest>, ApiError> {
        let open = TaskRequest::open(&self.api.reader())?;
        Ok(open.into_iter().filter(|request| !request.is_end_told).collect())
    }

    fn cancel(&self, from: &Address) -> Result<String, ApiError> {
        let mut own = self.open_requests()?;
        own.retain(|request| request.origin.chat.as_ref() == Some(from));
        // The last first, so that none begins as the one before it ends.
        own.iter()
            .rev()
            .try_for_each(|request| self.api.cancel(&request.id, CancelReason::Cancel).map(drop))?;
        Ok(if own.is_empty() {
            "This chat has no open task.".to_owned()
        } else {
            format!("Calling off {}.", own.len())
        })
    }

    fn cron(&self, words: &str) -> Result<String, ApiError> {
        let schedule = Schedule::of(self.api.home());
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["list"] => {
                let jobs = schedule.describe(Timestamp::now())?;
                Ok(if jobs.is_empty() { "Nothing is scheduled.".to_owned() } else { jobs.join("\n") })
            }
            ["remove", id] => Ok(schedule.remove(id).map(|()| format!("Removed {id}."))?),
            _ => Err(ApiError::Malformed("use /cron or /cron remove ID".to_owned())),
        }
    }

    fn status(&self) -> Result<String, ApiError> {
        let status = self.api.status();
        let head = self
            .api
            .unavailable_reason(&status)
            .map_or("Ready.".to_owned(), |why| format!("Not ready: {why}."));
        let robots = status.robots.iter().map(|robot| {
            let motion = robot.motion();
            format!("{} at ({:.2}, {:.2}), {motion}", robot.id, robot.pose[0], robot.pose[1])
        });
        let tasks = self
            .open_requests()?
            .into_iter()
            .map(|request| format!("open: {}", excerpt(&request.instruction)));
        Ok([head].into_iter().chain(robots).chain(tasks).collect::<Vec<_>>().join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_set_back_makes_no_old_message_fresh() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let age_s = |sent, now, steady| {
            age(at(sent), at(now), at(steady), Duration::from_secs(60)).map(|age| age.as_secs())
        };
        assert_eq!([age_s(9000, 9005, 9005), age_s(9010, 9005, 9005)], [Some(5), Some(0)]);
        assert_eq!([age_s(9000, 1000, 9005), age_s(5000, 1000, 9005)], [Some(5), Some(4005)]);
        assert_eq!(age_s(9000, 1000, 1000), None);
    }
}
