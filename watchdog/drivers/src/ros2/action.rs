//! One action server, with at most one goal of ours.

use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use ros2_client::action_msgs::{GoalId, GoalStatusArray, GoalStatusEnum};
use serde::Serialize;

use super::graph::Graph;
use super::messages::{Acceptance, Time};
use super::service::{CallId, Client, Framing};
use super::topic::Subscription;

const ANSWER_PATIENCE: Duration = Duration::from_secs(3);
const CANCEL_PERIOD: Duration = Duration::from_millis(100);
/// How long the answer to a cancel may take before it counts as lost, and another is asked for.
const REPLY_PATIENCE: Duration = Duration::from_millis(500);
/// A server that has died never says that its goal is over.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);

struct Goal {
    id: GoalId,
    /// `None` if it could not be sent.
    request: Option<CallId>,
    sent: Instant,
    status: GoalStatusEnum,
    is_rejected: bool,
}

/// Results and feedback differ between releases of ROS 2, so only a goal's status is read.
pub(super) struct Action<G: Serialize> {
    name: String,
    pub framing: Framing,
    goals: Client<(GoalId, G), Acceptance>,
    cancels: Client<(GoalId, Time), ()>,
    statuses: Subscription<GoalStatusArray>,
    goal: Option<Goal>,
    /// Our last cancel, until it is answered. It would end a goal that overtook it.
    unanswered: Option<(CallId, Instant)>,
    /// A goal that waits for that answer, and since when.
    waiting: Option<(G, Instant)>,
    /// Whoever has sent it, such as a watchdog that was killed.
    has_live_goal: bool,
    /// When cancelling began, and when it was last asked for.
    cancelled: Option<(Instant, Instant)>,
}

fn is_live(status: GoalStatusEnum) -> bool {
    !matches!(status, GoalStatusEnum::Succeeded | GoalStatusEnum::Canceled | GoalStatusEnum::Aborted)
}

impl<G: Serialize> Action<G> {
    pub fn open(graph: &mut Graph, name: &str, kind: &str) -> Result<Self, Problem> {
        let (goals, cancels) = (format!("{name}/_action/send_goal"), format!("{name}/_action/cancel_goal"));
        let goal_kind = format!("{}_SendGoal", kind.replace('/', "/action/"));
        let cancel_kind = "action_msgs/srv/CancelGoal";
        let (framing, _) = graph
            .find_server(&goals, &goal_kind)
            .zip(graph.find_server(&cancels, cancel_kind))
            .ok_or_else(|| {
                Problem::new(format!("nobody serves the action {name} of the type {kind}"))
                    .remedy("start its server, or correct the robot file")
            })?;
        Ok(Self {
            name: name.to_owned(),
            framing,
            goals: graph.client(&goals, &goal_kind, framing)?,
            cancels: graph.client(&cancels, cancel_kind, framing)?,
            statuses: graph
                .subscribe_latched(&format!("{name}/_action/status"), "action_msgs/GoalStatusArray")?,
            goal: None,
            unanswered: None,
            waiting: None,
            has_live_goal: false,
            cancelled: None,
        })
    }

    pub fn send(&mut self, goal: G) {
        (self.waiting, self.goal, self.cancelled) = (Some((goal, Instant::now())), None, None);
        self.send_if_due();
    }

    fn send_if_due(&mut self) {
        let is_due =
            |(_, since): &mut (G, Instant)| self.unanswered.is_none() || since.elapsed() > ANSWER_PATIENCE;
        if let Some((goal, _)) = self.waiting.take_if(is_due) {
            let (id, status) = (GoalId::new_random(), GoalStatusEnum::Unknown);
            let request = self.goals.call((id, goal));
            self.goal = Some(Goal { id, request, sent: Instant::now(), status, is_rejected: false });
        } else if self.waiting.is_some()
            && self.unanswered.is_some_and(|(_, at)| at.elapsed() > REPLY_PATIENCE)
        {
            self.call_cancel();
        }
    }

    fn call_cancel(&mut self) {
        self.unanswered = self.cancels.call((GoalId::ZERO, Time::default())).map(|id| (id, Instant::now()));
    }

    /// Called once a tick.
    pub fn listen(&mut self) {
        for (request, response) in self.goals.replies() {
            if let Some(goal) = self
                .goal
                .as_mut()
                .filter(|goal| goal.request == Some(request) && goal.status == GoalStatusEnum::Unknown)
            {
                (goal.status, goal.is_rejected) = (
                    if response.is_accepted { GoalStatusEnum::Accepted } else { GoalStatusEnum::Aborted },
                    !response.is_accepted,
                );
            }
        }
        for all in self.statuses.messages() {
            self.has_live_goal = all.status_list.iter().any(|goal| is_live(goal.status));
            if let Some(goal) = &mut self.goal {
                goal.status = all
                    .status_list
                    .iter()
                    .find(|listed| listed.goal_info.goal_id == goal.id)
                    .map_or(goal.status, |listed| listed.status);
            }
        }
        for (request, ()) in self.cancels.replies() {
            self.unanswered.take_if(|(last, _)| *last == request);
        }
        self.send_if_due();
        // A cancel can overtake its goal, or be lost, so it is repeated until no goal is left.
        if self.is_unsettled() && self.cancelled.is_some_and(|(_, last)| last.elapsed() > CANCEL_PERIOD) {
            self.cancel();
        }
    }

    fn is_unsettled(&self) -> bool {
        self.has_live_goal
            || self.goal.as_ref().is_some_and(|goal| goal.request.is_some() && is_live(goal.status))
    }

    /// Whether the goal has succeeded by the server's word, or why it never will.
    pub fn has_succeeded(&self) -> Result<bool, String> {
        let (name, Some(goal)) = (&self.name, &self.goal) else { return Ok(false) };
        match goal.status {
            _ if goal.request.is_none() => Err(format!("the goal could not be sent to {name}")),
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
        self.waiting = None;
        if self.is_unsettled() {
            self.cancel();
        }
    }

    /// Cancels every goal of the server, and any that it takes before our next.
    pub fn cancel(&mut self) {
        self.waiting = None;
        self.call_cancel();
        self.cancelled = Some((self.cancelled.map_or_else(Instant::now, |(began, _)| began), Instant::now()));
    }

    /// A robot whose goal is not over yet may drive on at any moment.
    pub fn is_cancelling(&self) -> bool {
        self.is_unsettled() && self.cancelled.is_some_and(|(began, _)| began.elapsed() < CANCEL_PATIENCE)
    }
}
