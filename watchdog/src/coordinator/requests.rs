//! The requests that need the gate, the journal or the files.

use std::sync::atomic::Ordering;

use phy_workspaces::action::Action;
use phy_workspaces::chronicle::Act;
use phy_workspaces::control::{Reply, Request, Speed};
use phy_workspaces::text::{excerpt, suggestion};

use super::actions::Lease;
use super::{Coordinator, Fact};
use crate::locked;
use crate::shared::{Order, Outbox};

impl Coordinator {
    pub(super) fn serve(&mut self, sender: u64, request: Request, outbox: Outbox) {
        let is_act =
            matches!(request, Request::Submit { .. } | Request::Cancel { .. } | Request::Speed { .. });
        let act = (is_act && !self.lockstep.is_agent(sender)).then(|| Act::Request(request.clone()));
        let answer = match request {
            Request::Reset => self.reset(),
            Request::Resume => self.resume(),
            Request::Speed { speed } => self.set_speed(speed),
            Request::GiveBack => {
                // What was written while the operator had control is refused, however late it is read.
                self.read_queues_now();
                self.shared.interlock.give_back(sender);
                Ok(())
            }
            Request::Submit { robot, action } => self.submit(sender, &robot, *action),
            Request::Cancel { robot, id } => self.lane_of(&robot).map(|lane| {
                let cause = if self.lockstep.is_agent(sender) { "the agent" } else { "the operator" };
                self.gate.cancel(lane, &id, cause);
            }),
            Request::Attach => match self.lockstep.attach(sender, outbox.clone()) {
                Ok(()) => return,
                refused => refused,
            },
            Request::Continue { tick, ids } => match self.take_answer(sender, tick, ids) {
                Ok(()) => return,
                refused => refused,
            },
            Request::Detach => {
                // An agent that finds nothing to do lets time begin without ever attaching.
                if self.lockstep.is_agent(sender) || !self.lockstep.has_agent() {
                    self.lockstep.detach();
                }
                Ok(())
            }
            Request::Audit { .. } | Request::Truth | Request::Figure if self.lockstep.is_agent(sender) => {
                Err("the agent is blind to truth".into())
            }
            Request::Audit { goals } => {
                return self.ask_driver(Order::Audit { goals, outbox: outbox.clone() }, &outbox);
            }
            Request::Truth => return self.ask_driver(Order::Truth(outbox.clone()), &outbox),
            Request::Figure => return self.ask_driver(Order::Figure(outbox.clone()), &outbox),
            Request::Stop { .. }
            | Request::Status
            | Request::Beat
            | Request::Supervise { .. }
            | Request::Pause
            | Request::TakeControl { .. }
            | Request::Shutdown => return outbox.send(Reply::Done),
        };
        act.filter(|_| answer.is_ok()).into_iter().for_each(|act| self.note_act(act));
        outbox.answer(answer);
    }

    /// The driver's own thread answers.
    pub(super) fn ask_driver(&self, order: Order, outbox: &Outbox) {
        if !self.drivers.links().first().is_some_and(|driver| driver.order(order)) {
            outbox.answer(Err("the driver has ended".into()));
        }
    }

    fn reset(&mut self) -> Result<(), String> {
        let state = self.shared.interlock.state();
        let Some(latch) = state.latch else { return self.shared.keeper.reset(state.epoch) };
        // What was written while the stop was latched must fail, however late it is read.
        self.read_queues_now();
        self.recorder.note(Fact::Epoch(state.epoch));
        self.commit(true);
        if let Some(problem) = self.storage_problem() {
            return Err(format!("the cause is still there: {problem}"));
        }
        let board = locked(&self.shared.board);
        if let Some(fault) = board.drivers.iter().find_map(|driver| driver.fault.clone()) {
            return Err(format!("the cause is still there: {fault}"));
        }
        if !board.is_still_since(latch.epoch) {
            return Err("the robots have not confirmed the stop".to_owned());
        }
        drop(board);
        self.require_supervisor_awake()?;
        self.shared.resets.fetch_add(1, Ordering::SeqCst);
        self.shared.keeper.reset(state.epoch)
    }

    fn resume(&self) -> Result<(), String> {
        self.require_supervisor_awake()?;
        self.shared.interlock.resume()
    }

    fn require_supervisor_awake(&self) -> Result<(), String> {
        if self.shared.is_guarding() {
            return Err("this watchdog only guards an arm's heat; start the robot again first".to_owned());
        }
        match locked(&self.shared.supervisor).as_ref() {
            Some(heartbeat) if heartbeat.is_late() => {
                Err("the supervising console is still silent".to_owned())
            }
            _ => Ok(()),
        }
    }

    fn set_speed(&self, speed: Speed) -> Result<(), String> {
        *locked(&self.shared.board).speed.as_mut().ok_or("these robots run on the wall clock")? = speed;
        self.drivers.order_all(|| Order::Speed(speed));
        Ok(())
    }

    pub(super) fn submit(&mut self, sender: u64, robot: &str, action: Action) -> Result<(), String> {
        let lane = self.lane_of(robot)?;
        self.require_new(robot, &action)?;
        self.files.iter_mut().for_each(|files| files.queues[lane].add(action.clone()));
        self.offer(lane, action, Some(sender));
        Ok(())
    }

    /// `caller` is answered once the journal has the action.
    pub(super) fn submit_leased(
        &mut self,
        robot: &str,
        mut action: Action,
        lease: Lease,
        caller: &Outbox,
    ) -> Result<(), String> {
        let (lane, id) = (self.lane_of(robot)?, action.id.clone());
        // So that the next watchdog, which knows of no lease, refuses it.
        action.terms.epoch.get_or_insert(self.shared.interlock.glance().0);
        self.submit(lease.connection, robot, action)?;
        let record = self.actions.record(lane, &id);
        (record.lease, record.unanswered) = (Some(lease), Some(caller.clone()));
        Ok(())
    }

    pub(super) fn require_new(&self, robot: &str, action: &Action) -> Result<(), String> {
        if action.id.is_empty() || action.action_type.is_empty() {
            return Err("an action needs an id and an action_type".to_owned());
        }
        if self.recorder.has_seen(robot, &action.id).map_err(|problem| problem.to_string())? {
            return Err(format!("the id `{}` was used before", excerpt(&action.id)));
        }
        Ok(())
    }

    fn take_answer(&mut self, sender: u64, tick: u64, ids: Vec<(String, String)>) -> Result<(), String> {
        if !self.lockstep.is_agent(sender) {
            return Err("attach first".to_owned());
        }
        let expected = ids.into_iter().map(|(robot, id)| Ok((self.lane_of(&robot)?, id)));
        self.lockstep.answer(tick, expected.collect::<Result<_, String>>()?)?;
        self.read_queues_now();
        Ok(())
    }

    pub(super) fn lane_of(&self, robot: &str) -> Result<usize, String> {
        self.robots.iter().position(|id| id == robot).ok_or_else(|| {
            let advice = suggestion(robot, self.robots.iter().map(String::as_str));
            format!("this watchdog has no robot `{}`; {advice}", excerpt(robot))
        })
    }
}
