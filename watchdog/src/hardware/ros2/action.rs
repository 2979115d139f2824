//! One action server, with at most one goal of ours.

use std::time::{Duration, Instant};

use ros2_client::action_msgs::{GoalId, GoalStatusEnum};
use ros2_client::{ActionClient, Message, RmwRequestId};

use super::graph::drain;

const ANSWER_PATIENCE: Duration = Duration::from_secs(3);
const CANCEL_PERIOD: Duration = Duration::from_millis(100);
/// A server that has died never says that its goal is over.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);

struct Goal {
    id: GoalId,
    request: RmwRequestId,
    sent: Instant,
    status: GoalStatusEnum,
    is_rejected: bool,
}

pub(super) struct Action<G: Message + Clone> {
    name: String,
    client: ActionClient<G, (), ()>,
    goal: Option<Goal>,
    /// Whoever has sent it, such as a watchdog that was killed.
    has_live_goal: bool,
    /// When cancelling began, and when it was last asked for.
    cancelled: Option<(Instant, Instant)>,
}

fn is_live(status: GoalStatusEnum) -> bool {
    !matches!(status, GoalStatusEnum::Succeeded | GoalStatusEnum::Canceled | GoalStatusEnum::Aborted)
}

impl<G: Message + Clone + 'static> Action<G> {
    pub fn new(name: &str, client: ActionClient<G, (), ()>) -> Self {
        Self { name: name.to_owned(), client, goal: None, has_live_goal: false, cancelled: None }
    }

    pub fn send(&mut self, goal: G) -> Result<(), String> {
        let (request, id) = self
            .client
            .send_goal(goal)
            .map_err(|_| format!("the goal could not be sent to {}", self.name))?;
        let goal =
            Goal { id, request, sent: Instant::now(), status: GoalStatusEnum::Unknown, is_rejected: false };
        (self.goal, self.cancelled) = (Some(goal), None);
        Ok(())
    }

    /// Called once a tick.
    pub fn listen(&mut self) {
        for (request, response) in drain(|| self.client.goal_client().receive_response()) {
            if let Some(goal) = self
                .goal
                .as_mut()
                .filter(|goal| goal.request == request && goal.status == GoalStatusEnum::Unknown)
            {
                (goal.status, goal.is_rejected) = (
                    if response.accepted { GoalStatusEnum::Accepted } else { GoalStatusEnum::Aborted },
                    !response.accepted,
                );
            }
        }
        for all in drain(|| self.client.receive_status()) {
            self.has_live_goal = all.status_list.iter().any(|goal| is_live(goal.status));
            if let Some(goal) = &mut self.goal {
                goal.status = all
                    .status_list
                    .iter()
                    .find(|listed| listed.goal_info.goal_id == goal.id)
                    .map_or(goal.status, |listed| listed.status);
            }
        }
        drain(|| self.client.cancel_client().receive_response()).for_each(drop);
        drain(|| self.client.feedback_subscription().take()).for_each(drop);
        // A cancel can overtake its goal, or be lost, so it is repeated until no goal is left.
        if self.is_unsettled() && self.cancelled.is_some_and(|(_, last)| last.elapsed() > CANCEL_PERIOD) {
            self.cancel();
        }
    }

    fn is_unsettled(&self) -> bool {
        self.has_live_goal || self.goal.as_ref().is_some_and(|goal| is_live(goal.status))
    }

    /// Whether the goal has succeeded by the server's word, or why it never will.
    pub fn has_succeeded(&self) -> Result<bool, String> {
        let (name, Some(goal)) = (&self.name, &self.goal) else { return Ok(false) };
        match goal.status {
            _ if goal.is_rejected => Err(format!("{name} rejected the goal")),
            GoalStatusEnum::Unknown if goal.sent.elapsed() > ANSWER_PATIENCE => {
                Err(format!("{name} does not answer"))
            }
            GoalStatusEnum::Aborted => Err(format!("{name} gave up")),
            GoalStatusEnum::Canceled => Err(format!("somebody else cancelled the goal of {name}")),
            status => Ok(status == GoalStatusEnum::Succeeded),
        }
    }

    /// With no goal left it sends nothing, since a cancel that came late would end the next one.
    pub fn wind_up(&mut self) {
        if self.is_unsettled() {
            self.cancel();
        }
    }

    /// Cancels every goal of the server, and any that it takes before our next.
    pub fn cancel(&mut self) {
        let _ = self.client.cancel_all_goals();
        self.cancelled = Some((self.cancelled.map_or_else(Instant::now, |(began, _)| began), Instant::now()));
    }

    /// A robot whose goal is not over yet may drive on at any moment.
    pub fn is_cancelling(&self) -> bool {
        self.is_unsettled() && self.cancelled.is_some_and(|(began, _)| began.elapsed() < CANCEL_PATIENCE)
    }
}
