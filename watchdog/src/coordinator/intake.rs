//! How actions reach the gate: from the queues, and at the start from the journal.

use phy_workspaces::Problem;
use phy_workspaces::action::{Action, Outcome, Record, Status};
use phy_workspaces::profile::STOP;

use super::{Coordinator, Fact};
use crate::ingress::Intake;

impl Coordinator {
    /// Takes up what the last watchdog left. Nothing that is found here moves a robot before `resume`.
    pub fn recover(&mut self) -> Result<(), Problem> {
        for lane in 0..self.robots.len() {
            for record in self.recorder.journal.unfinished_actions(&self.robots[lane])? {
                self.recover_action(lane, record);
            }
        }
        self.read_queues_now();
        let is_unread =
            self.files.as_ref().is_some_and(|files| files.queues.iter().any(|queue| !queue.is_open()));
        if is_unread || (0..self.robots.len()).any(|lane| self.gate.waiting(lane) > 0) {
            self.shared.interlock.pause("actions were found in the queue at start");
        }
        self.turn();
        self.storage_problem().cloned().map_or(Ok(()), Err)
    }

    fn recover_action(&mut self, lane: usize, record: Record) {
        if let Some(files) = &mut self.files {
            files.queues[lane].add(record.action.clone());
        }
        if record.was_claimed {
            let result = "Outcome unknown: the watchdog ended while this ran. It is not run again";
            self.record_end(lane, record.action.id, Outcome::new(Status::Unknown, result));
        } else {
            let seen_s = self.drivers.of(lane).clock.seconds(record.seen_tick).min(self.now().1);
            self.gate.offer(lane, record.action, None, seen_s);
        }
    }

    pub(super) fn read_queues_now(&mut self) {
        self.files.iter_mut().for_each(|files| files.is_hinted = true);
        self.read_queues();
    }

    pub(super) fn read_queues(&mut self) {
        let intake = self.files.as_mut().map(|files| files.read(&self.recorder.journal));
        self.take_in(intake.unwrap_or_default());
        // An entry that is not in a readable file by now has been overwritten, and the agent must hear of it.
        let (files, recorder, robots) = (&self.files, &self.recorder, &self.robots);
        let mut is_any_lost = false;
        self.lockstep.expected.retain(|(lane, id)| {
            let is_seen = recorder.has_seen(&robots[*lane], id).unwrap_or(false);
            let may_come = files.as_ref().is_some_and(|files| !files.queues[*lane].is_open());
            is_any_lost |= !is_seen && !may_come;
            !is_seen && may_come
        });
        if is_any_lost {
            self.lockstep.note_news();
        }
    }

    pub(super) fn take_in(&mut self, intake: Vec<(usize, Intake)>) {
        for (lane, found) in intake {
            match found {
                Intake::New(action) => self.offer(lane, action, None),
                Intake::Withdrawn { id, cause } => self.gate.cancel(lane, &id, cause),
                Intake::History(action, outcome) => {
                    let (robot, id, tick) = (self.robots[lane].clone(), action.id.clone(), self.now().0);
                    self.recorder.note(Fact::Seen { robot: robot.clone(), action, tick });
                    self.recorder.note(Fact::Ended { robot, id, outcome, tick });
                }
            }
        }
    }

    pub(super) fn offer(&mut self, lane: usize, action: Action, sender: Option<u64>) {
        if action.action_type == STOP && self.lockstep.has_agent() {
            // Otherwise the agent would plan anew and send the robot straight off again.
            self.shared.interlock.pause(&format!("a stop action for {}", self.robots[lane]));
        }
        let (tick, now_s) = self.now();
        self.recorder.note(Fact::Seen { robot: self.robots[lane].clone(), action: action.clone(), tick });
        self.gate.offer(lane, action, sender, now_s);
    }
}
