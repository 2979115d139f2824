//! An operator's hold on one robot, through the gate: questions, the stop test, and one action at a time.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use phy_watchdog::Connection;
use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::control::{Reply, Request, Status, Supervision};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::STOP_TEST;
use phy_workspaces::text::fresh_id;
use serde_json::{Value, json};

use super::keys::Keys;
use crate::commands::guarding::HeatWatch;
use crate::exit::{Exit, Failure};
use crate::output;

const PERIOD: Duration = Duration::from_millis(20);
/// A stop counts for the test only while the wrist turns, by at least this.
const TURNING_RAD: f64 = 0.03;
/// The test is judged just after its outcome has been written.
const JUDGING_TIME: Duration = Duration::from_secs(2);

pub(super) struct Operator<'a> {
    connection: &'a Connection,
    replies: &'a Receiver<Reply>,
    keys: &'a Keys,
    heat: HeatWatch<'a>,
    journal: Journal,
    robot: &'a str,
}

impl<'a> Operator<'a> {
    pub fn take_control(
        (connection, replies): &'a (Connection, Receiver<Reply>),
        keys: &'a Keys,
        workspace: &'a Workspace,
        robot: &'a str,
    ) -> Result<Self, Failure> {
        let (heat, journal) =
            (HeatWatch::new(connection, replies, workspace), Journal::open(&workspace.journal_file())?);
        let operator = Self { connection, replies, keys, heat, journal, robot };
        operator.call(Request::Supervise { supervision: Supervision::OpenSocket })?;
        operator
            .call(Request::TakeControl { name: format!("calibrate (process {})", std::process::id()) })?;
        Ok(operator)
    }

    fn call(&self, request: Request) -> Result<Reply, Failure> {
        self.connection.send(request);
        match self.connection.next_reply(self.replies) {
            Some(Reply::Refused { reason }) => Err(Failure::failed(reason)),
            reply => reply.ok_or_else(|| Failure::failed("the watchdog has ended")),
        }
    }

    fn status(&self) -> Result<Box<Status>, Failure> {
        match self.call(Request::Status)? {
            Reply::Status(status) => Ok(status),
            _ => Err(Failure::failed("the watchdog gives no status")),
        }
    }

    fn wait(&mut self) {
        self.heat.look();
        std::thread::sleep(PERIOD);
    }

    pub fn joints(&self) -> Vec<f64> {
        self.connection.telemetry().postures.into_iter().next().map(|it| it.joints).unwrap_or_default()
    }

    /// A yes resumes. It also resets a stop that was latched before the question, which then says so.
    pub fn get_leave(&mut self, question: &str) -> Result<(), Failure> {
        let is_latched = self.status()?.estop;
        // An earlier yes answers nothing.
        let mut answer = self.keys.answers.try_iter().find(|is_yes| !is_yes);
        output::warn(&format!(
            "{question} {}? [y/n]",
            if is_latched { "Reset the stop, and go on" } else { "Go on" }
        ));
        while answer.is_none() {
            self.wait();
            answer = self.keys.answers.try_recv().ok();
        }
        if answer != Some(true) {
            return Err(Failure::failed("nothing has been calibrated"));
        }
        if is_latched {
            self.call(Request::Reset)?;
        }
        self.call(Request::Resume).map(drop)
    }

    pub fn pass_stop_test(&mut self) -> Result<(), Failure> {
        let is_untested = |it: &Self| !it.connection.telemetry().untested.is_empty();
        if !is_untested(self) {
            return Ok(());
        }
        self.get_leave(&format!(
            "First the stop test: {} will turn its wrist until you press Space.",
            self.robot
        ))?;
        let mut roll = self.joints().pop();
        let outcome = self.follow(STOP_TEST, &json!({}), |it| {
            let now = it.joints().pop().unwrap_or_default();
            roll.take_if(|from| (now - *from).abs() > TURNING_RAD)
                .inspect(|_| output::warn("Press Space now."));
        })?;
        let deadline = Instant::now() + JUDGING_TIME;
        while is_untested(self) {
            if Instant::now() > deadline {
                return Err(Failure::failed(format!("the stop test is not passed: {}", outcome.result)));
            }
            self.wait();
        }
        output::say(&format!("the stop test is passed: {}", outcome.result));
        Ok(())
    }

    /// It is an error if the robot is stopped or paused, before the action or after it.
    pub fn act(&mut self, action_type: &str, parameters: &Value) -> Result<Outcome, Failure> {
        self.require_going()?;
        let outcome = self.follow(action_type, parameters, |_| {})?;
        self.require_going().map(|()| outcome)
    }

    fn require_going(&self) -> Result<(), Failure> {
        let status = self.status()?;
        let Some(why) = status.stop.filter(|_| status.estop).map(|stop| stop.source).or(status.pause_reason)
        else {
            return Ok(());
        };
        Err(Failure { exit: Exit::Stopped, ..Failure::failed(format!("{} is stopped ({why})", self.robot)) })
    }

    fn follow(
        &mut self,
        action_type: &str,
        parameters: &Value,
        mut watch: impl FnMut(&Self),
    ) -> Result<Outcome, Failure> {
        let (id, parameters) = (fresh_id(), parameters.as_object().cloned().unwrap_or_default());
        let action =
            Action { id: id.clone(), action_type: action_type.to_owned(), parameters, ..Action::default() };
        self.call(Request::Submit { robot: self.robot.to_owned(), action: Box::new(action) })?;
        loop {
            let outcome = self.journal.action(self.robot, &id)?.map(|record| record.outcome);
            if let Some(outcome) = outcome.filter(|outcome| outcome.status.is_final()) {
                return Ok(outcome);
            }
            // After a pause, or with a journal that cannot be written, no outcome would come.
            let status = self.status()?;
            if !status.estop || status.problems.iter().any(|problem| problem.is_storage) {
                self.require_going()?;
            }
            watch(self);
            self.wait();
        }
    }
}
