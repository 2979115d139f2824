//! A task from a remote caller: into the agent's inbox, looked after while it is open, and called off when it has lapsed.

use std::time::Duration;

use jiff::Timestamp;
use phy_agent_core::Agent;
use phy_agent_core::request::{CancelReason, Origin, TaskRequest, Timers};
use phy_workspaces::Problem;
use phy_workspaces::action::{Parameters, Record};
use phy_workspaces::control::{Halt, Status, means_stop};
use phy_workspaces::files::sessions;
use phy_workspaces::goal::Goal;
use phy_workspaces::task::{Priority, Task, TaskState};
use phy_workspaces::text::json::inline;
use phy_workspaces::time::Moment;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, Invocation, Phase, WORKSPACE, WorkspaceApi, parse, queries};
use crate::locked;

const MAX_OPEN: usize = 64;
const MAX_INSTRUCTION_CHARS: usize = 4000;
/// A request is on record a moment before its session is.
const POSTING_TIME: Duration = Duration::from_secs(10);

pub(crate) struct NewTask {
    pub id: String,
    pub instruction: String,
    pub goals: Vec<Goal>,
    pub within: Option<Duration>,
    pub origin: Origin,
}

impl NewTask {
    pub fn in_words(id: String, instruction: &str, origin: Origin) -> Self {
        Self { id, instruction: instruction.trim().to_owned(), goals: Vec::new(), within: None, origin }
    }

    /// Whether these arguments of the tool `ask` say "stop", whatever else they hold.
    pub fn is_stop(arguments: &Parameters) -> bool {
        arguments.get("instruction").and_then(Value::as_str).is_some_and(means_stop)
    }

    /// From the arguments of the tool `ask`.
    pub fn read(id: String, arguments: Parameters, origin: Origin) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Words {
            instruction: String,
        }
        Ok(Self::in_words(id, &parse::<Words>(arguments)?.instruction, origin))
    }

    pub fn of_goals(id: String, goals: Vec<Goal>, origin: Origin) -> Self {
        let spoken: Vec<String> = goals.iter().map(Goal::to_string).collect();
        Self { goals, ..Self::in_words(id, &spoken.join("; "), Origin { is_for_planner: true, ..origin }) }
    }
}

impl WorkspaceApi {
    /// A request whose id is on record gets that record, and starts nothing.
    pub fn post(&self, new: NewTask) -> Result<Invocation, ApiError> {
        let NewTask { id, instruction, goals, within, origin } = new;
        if goals.is_empty() && means_stop(&instruction) {
            return Ok(Invocation::of_confirmation(
                &Halt::tell(&self.workspace(), "an instruction").finish(),
            ));
        }
        if !(1..=MAX_INSTRUCTION_CHARS).contains(&instruction.chars().count()) {
            return Err(ApiError::Malformed(format!(
                "an instruction has 1 to {MAX_INSTRUCTION_CHARS} characters"
            )));
        }
        let _admitting = locked(&self.admitting);
        let known = TaskRequest::read(&self.reader(), &id)?;
        match known {
            Some(request) if request.instruction == instruction => return self.standing(&request),
            None if self.action(&id)?.is_none() => {}
            _ => return Err(ApiError::Conflict),
        }
        let status = self.status();
        self.require_ready(&status)?;
        origin.robot.iter().try_for_each(|robot| self.require_served(robot))?;
        if TaskRequest::open(&self.reader())?.len() >= MAX_OPEN {
            return Err(ApiError::Busy(format!("{MAX_OPEN} tasks are open already")));
        }
        let task = Task::new(&id, &instruction, goals, Priority::Normal);
        let (created, lifetime) = (Timestamp::now(), origin.requester.lifetime());
        let mut request = TaskRequest {
            id,
            instruction,
            has_goals: !task.goals.is_empty(),
            created,
            deadline: within.and_then(|within| created.checked_add(within).ok()),
            good_until: created + lifetime,
            timers: Some(Timers {
                posted: Moment::now(),
                deadline: within.map(Moment::after),
                good_until: Moment::after(lifetime),
            }),
            origin,
            cancel_reason: None,
            first_remark: None,
            last_remark: None,
            told_remark: 0,
            is_end_told: false,
        };
        self.restore_lease();
        Agent::install_files(self.home(), status.speed.is_some())?;
        // A file that is being edited is found out before the id is used up.
        sessions::read(&self.home().sessions_file())?;
        request.add(&self.writer())?;
        if let Err(problem) =
            sessions::post(&self.home().sessions_file(), &task, request.origin.robot.as_deref())
        {
            request.update(&self.writer(), |request| {
                (request.cancel_reason, request.is_end_told) = (Some(CancelReason::Cancel), true)
            })?;
            return Err(problem.into());
        }
        self.standing(&request)
    }

    pub fn task(&self, id: &str) -> Result<Option<Task>, Problem> {
        self.reader().task(id)
    }

    fn unfinished_actions(&self, request: &TaskRequest) -> Result<Vec<Record>, Problem> {
        request.unfinished_actions(&self.workspace(), &self.reader())
    }

    pub(super) fn standing(&self, request: &TaskRequest) -> Result<Invocation, ApiError> {
        let end_reason = request.end_reason(self.home());
        let called_off =
            || (Phase::after(end_reason), end_reason.unwrap_or(CancelReason::Cancel).cause().to_owned());
        let mut task = self.task(&request.id)?;
        let mut refusal = None;
        if task.is_none() {
            refusal = self.fate_in_inbox(request);
            // It may have been taken and finished meanwhile.
            task = self.task(&request.id)?;
        }
        let (phase, reason) = match &task {
            Some(task) if task.is_cancelled() => called_off(),
            Some(task) if task.state == TaskState::Succeeded => (Phase::Completed, task.reason.clone()),
            Some(task) if task.state.is_final() => (Phase::Failed, task.reason.clone()),
            Some(_) if end_reason.is_none() => (Phase::Running, String::new()),
            Some(_) => {
                // An agent that is paused or gone writes no ending, but it moves nothing more either.
                let (status, is_out) = (self.status(), !self.unfinished_actions(request)?.is_empty());
                match (is_out, status.robots.is_empty()) {
                    (true, true) => (Phase::Unknown, "the watchdog ended while this ran".to_owned()),
                    (false, _)
                        if status.paused || status.robots.is_empty() || !Agent::is_hosted(self.home()) =>
                    {
                        called_off()
                    }
                    _ => (Phase::Stopping, String::new()),
                }
            }
            None if end_reason.is_some() => called_off(),
            None => refusal.unwrap_or((Phase::Accepted, String::new())),
        };
        let verdict = self.reader().verdicts(&request.id)?.pop();
        let goals = task
            .iter()
            .zip(&verdict)
            .flat_map(|(task, verdict)| queries::findings(&task.goals, &verdict.checks));
        let word = match phase {
            Phase::Completed => "success",
            Phase::Failed => "failure",
            _ => "stopped",
        };
        let revisions = task.as_ref().map_or(0, |task| task.revisions);
        Ok(Invocation {
            id: request.id.clone(),
            endpoint: WORKSPACE.to_owned(),
            operation: if request.has_goals { "achieve" } else { "ask" }.to_owned(),
            phase,
            has_begun: task.is_some(),
            created: request.created,
            deadline: request.deadline,
            cancel_reason: end_reason
                .filter(|_| task.as_ref().is_none_or(|task| task.is_cancelled() || !task.state.is_final())),
            outputs: json!({"verdict": word, "reason": reason, "revisions": revisions, "goals": Value::from_iter(goals)}),
            reason,
        })
    }

    /// How a session ended that no agent took.
    fn fate_in_inbox(&self, request: &TaskRequest) -> Option<(Phase, String)> {
        let entries = sessions::read(&self.home().sessions_file()).ok()?;
        match entries.into_iter().find(|entry| entry.id == request.id) {
            Some(entry) if entry.is_withdrawn() => Some((Phase::Cancelled, Task::CANCELLED.to_owned())),
            Some(entry) => entry
                .stage
                .is_final()
                .then(|| (Phase::Failed, entry.error.unwrap_or_else(|| inline(&entry.stage)))),
            None => request
                .timers()
                .posted
                .elapsed()
                .is_none_or(|age| age > POSTING_TIME)
                .then(|| (Phase::Cancelled, "it was removed from SESSIONS.md".to_owned())),
        }
    }

    pub(super) fn call_off(&self, request: &mut TaskRequest, why: CancelReason) -> Result<(), ApiError> {
        if request.cancel_reason.is_none() {
            request.cancel(&self.writer(), why)?;
        }
        // The agent would see it only at its next turn, and the motion is not to go on until then.
        for record in self.unfinished_actions(request)?.into_iter().rev() {
            let _ = self.cancel_action(&record.robot, &record.action.id);
        }
        Ok(())
    }

    /// Keeps an open request alive, or sees to its end. Called every moment by whoever waits for it.
    pub fn supervise(
        &self,
        request: &mut TaskRequest,
        status: &Status,
        is_ours: bool,
    ) -> Result<Invocation, ApiError> {
        let renewal = request.origin.requester.lifetime() * 3 / 4;
        let is_due = request.timers.as_ref().is_none_or(|timers| timers.good_until.remaining() < renewal);
        let is_over = self.task(&request.id)?.is_some_and(|task| task.state.is_final());
        match request.end_reason(self.home()).or(status.estop.then_some(CancelReason::EStop)) {
            _ if is_over => {}
            Some(why) => self.call_off(request, why)?,
            None if is_ours && is_due => request.update(&self.writer(), TaskRequest::renew)?,
            None => {}
        }
        let standing = self.standing(request)?;
        if request.cancel_reason.is_none()
            && (standing.cancel_reason.is_some() || standing.phase == Phase::Cancelled)
        {
            // Otherwise the cause would change as time goes by.
            request.cancel(&self.writer(), standing.cancel_reason.unwrap_or(CancelReason::Cancel))?;
        }
        Ok(standing)
    }

    /// For a request whose end has been told.
    pub fn file_away(&self, request: &TaskRequest) -> Result<(), Problem> {
        let (path, task) = (self.home().sessions_file(), self.task(&request.id)?);
        if task.as_ref().is_some_and(|task| !task.state.is_final()) {
            return Ok(());
        }
        if task.is_none() {
            // Should this fail, the agent finds that the request has lapsed.
            let _ = sessions::cancel(&path, &request.id);
        }
        request.close(&self.writer())?;
        let _ = sessions::retire(&path, |entry| {
            TaskRequest::read(&self.reader(), &entry.id).is_ok_and(|request| request.is_some())
        });
        Ok(())
    }
}
