//! The cases that run a driver under a real watchdog.

use std::path::Path;
use std::sync::mpsc::Receiver;

use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Outcome, Status};
use phy_workspaces::control::{self, Reply, Request, Speed};
use phy_workspaces::journal::Journal;
use phy_workspaces::text::fresh_id;
use serde_json::json;

use super::{Bench, Checked, Step, await_some, await_that, require};
use crate::{Connection, Ingress, Settings, Watchdog};

type Case = fn(&mut Rig, &mut dyn Bench) -> Checked;

/// Each leaves the robot where the second motion ends.
pub(super) const CASES: [(&str, Case); 6] = [
    ("refusals", Rig::refuses),
    ("success", Rig::succeeds),
    ("cancel", Rig::cancels),
    ("stop in mid-motion", Rig::stops),
    ("timeout", Rig::gives_up),
    ("disconnect", Rig::survives_a_cut),
];

pub(super) struct Rig {
    watchdog: Watchdog,
    connection: Connection,
    replies: Receiver<Reply>,
    journal: Journal,
    robot: String,
}

impl Rig {
    pub fn start(bench: &mut dyn Bench, folder: &Path) -> Checked<Self> {
        let driver = bench.open()?;
        let ids: Vec<String> = driver.profiles().into_iter().map(|profile| profile.id).collect();
        let robot = ids.get(bench.robot()).ok_or("the driver has no such robot")?.clone();
        let started = Workspace::create(folder, &ids).and_then(|workspace| {
            let watchdog = Watchdog::start(
                &workspace,
                vec![driver],
                &Settings::new(Ingress::InProcess, Speed::Times(4.0)),
            )?;
            Ok((watchdog, Journal::open(&workspace.journal_file())?))
        });
        let (watchdog, journal) = started.map_err(|problem| problem.to_string())?;
        let (connection, replies) = watchdog.connect();
        Ok(Self { watchdog, connection, replies, journal, robot })
    }

    fn call(&self, request: Request) -> Checked<Reply> {
        self.connection.send(request);
        match self.connection.next_reply(&self.replies).ok_or("the watchdog has ended")? {
            Reply::Refused { reason } => Err(reason),
            reply => Ok(reply),
        }
    }

    fn status(&self) -> control::Status {
        if let Ok(Reply::Status(status)) = self.call(Request::Status) {
            *status
        } else {
            control::Status::default()
        }
    }

    fn is_moving(&self) -> bool {
        self.status().robots.iter().any(|robot| robot.id == self.robot && robot.moving)
    }

    fn submit(&self, (action_type, parameters): Step) -> Checked<String> {
        let parameters = parameters.as_object().cloned().unwrap_or_default();
        let action =
            Action { id: fresh_id(), action_type: action_type.to_owned(), parameters, ..Action::default() };
        self.call(Request::Submit { robot: self.robot.clone(), action: Box::new(action.clone()) })
            .map(|_| action.id)
    }

    fn ended(&self, id: &str) -> Option<Outcome> {
        Some(self.journal.action(&self.robot, id).ok()??.outcome).filter(|outcome| outcome.status.is_final())
    }

    fn expect(&self, id: &str, statuses: &[Status]) -> Checked {
        let Outcome { status, result, .. } = await_some("an action to end", || self.ended(id))?;
        require(
            statuses.contains(&status),
            &format!("an action should be {}, but is {}: {result}", statuses[0].as_str(), status.as_str()),
        )
    }

    fn perform(&self, step: Step, statuses: &[Status]) -> Checked {
        self.expect(&self.submit(step)?, statuses)
    }

    /// Returns the id of a motion that is under way.
    fn set_off(&self, bench: &dyn Bench) -> Checked<String> {
        await_that("a standstill", || !self.is_moving())?;
        let ([there, _], began_s) = (bench.motions(), self.status().seconds);
        let id = self.submit(there)?;
        await_that("the robot to move", || {
            self.ended(&id).is_some() || (self.status().seconds > began_s + 0.5 && self.is_moving())
        })?;
        self.ended(&id)
            .map_or(Ok(id), |outcome| Err(format!("the motion has ended already: {}", outcome.result)))
    }

    fn come_back(&self, bench: &mut dyn Bench) -> Checked {
        let mending = bench.mend();
        await_that("a reset to be accepted", || self.call(Request::Reset).is_ok())?;
        self.call(Request::Resume)?;
        let [_, back] = bench.motions();
        mending.into_iter().chain([back]).try_for_each(|step| self.perform(step, &[Status::Completed]))
    }

    fn refuses(&mut self, bench: &mut dyn Bench) -> Checked {
        let [(action_type, parameters), _] = bench.motions();
        let changed = |value: serde_json::Value| {
            parameters
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| (name.clone(), value.clone()))
                .collect()
        };
        let wrong = [
            ("no_such_action", json!({})),
            ("wait", json!({"seconds": -1})),
            (action_type, changed(json!(1e12))),
            (action_type, changed(json!([]))),
        ];
        for step in wrong {
            let id = self.submit(step)?;
            self.expect(&id, &[Status::Failed])?;
            let was_claimed =
                self.journal.action(&self.robot, &id).ok().flatten().is_none_or(|record| record.was_claimed);
            require(!was_claimed, "the profile lets a wrong action through to the driver")?;
        }
        Ok(())
    }

    fn succeeds(&mut self, bench: &mut dyn Bench) -> Checked {
        self.expect(&self.set_off(bench)?, &[Status::Completed])?;
        let [_, back] = bench.motions();
        self.perform(back, &[Status::Completed])
    }

    fn cancels(&mut self, bench: &mut dyn Bench) -> Checked {
        let id = self.set_off(bench)?;
        self.call(Request::Cancel { robot: self.robot.clone(), id: id.clone() })?;
        self.expect(&id, &[Status::Cancelled])?;
        require(!self.status().estop, "a cancel has latched the stop")?;
        self.come_back(bench)
    }

    fn stops(&mut self, bench: &mut dyn Bench) -> Checked {
        let (id, [there, _]) = (self.set_off(bench)?, bench.motions());
        self.call(Request::Stop { source: "the conformance suite".to_owned() })?;
        self.expect(&id, &[Status::Cancelled])?;
        await_that("the stop to be confirmed", || self.status().stop.is_some_and(|stop| stop.confirmed))?;
        self.perform(there, &[Status::Failed])?;
        self.come_back(bench)
    }

    fn gives_up(&mut self, bench: &mut dyn Bench) -> Checked {
        let [there, _] = bench.motions();
        self.perform(bench.obstruct().unwrap_or(there), &[Status::Failed])?;
        await_that("a standstill", || !self.is_moving())?;
        self.come_back(bench)
    }

    fn survives_a_cut(&mut self, bench: &mut dyn Bench) -> Checked {
        let (id, [there, _]) = (self.set_off(bench)?, bench.motions());
        if let Some(cut) = bench.disconnect() {
            self.call(Request::Cancel { robot: self.robot.clone(), id })?;
            self.perform(cut, &[Status::Completed])?;
        } else {
            self.expect(&id, &[Status::Unknown, Status::Failed])?;
            await_that("a protective stop", || self.status().estop)?;
            require(self.call(Request::Reset).is_err(), "the stop can be reset with the link still cut")?;
        }
        self.perform(there, &[Status::Failed])?;
        self.come_back(bench)
    }

    /// In mid-motion.
    pub fn close_twice(self, bench: &dyn Bench) -> Checked {
        let id = self.set_off(bench)?;
        self.connection.send(Request::Shutdown);
        self.connection.send(Request::Shutdown);
        self.expect(&id, &[Status::Cancelled])?;
        self.watchdog.wait();
        Ok(())
    }
}
