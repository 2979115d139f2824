//! The operator's own requests: jogging, answering, reordering and injecting.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::action::{Action, Outcome, Status, Terms};
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Reply, Steer};
use phy_workspaces::profile::STOP;
use phy_workspaces::profile::jog::{self, Jog};
use phy_workspaces::text::fresh_id;

use super::actions::Lease;
use super::{Coordinator, Fact};
use crate::shared::{Order, Outbox};

const JOG_LEASE: Duration = Duration::from_millis((jog::LEASE_S * 1000.0) as u64);
const LONGEST_LEASE: Duration = Duration::from_secs(86_400);

/// The last jog that was started.
pub(super) struct HeldKey {
    lane: usize,
    id: String,
    jog: Jog,
    repeated: Instant,
    /// A key that is held against an obstacle does not try again until it has been let go.
    failure: Option<String>,
}

impl HeldKey {
    pub fn note_end(&mut self, id: &str, outcome: &Outcome) {
        if id == self.id && outcome.status == Status::Failed {
            self.failure = Some(outcome.reason().to_owned());
        }
    }
}

impl Coordinator {
    pub(super) fn steer(&mut self, sender: u64, steer: Steer, sent: Instant, outbox: Outbox) {
        let answer = match &steer {
            _ if self.lockstep.is_agent(sender) => Err("only an operator may ask that".to_owned()),
            Steer::Inject { injection } => {
                return self.ask_driver(
                    Order::Inject { injection: injection.clone(), outbox: outbox.clone() },
                    &outbox,
                );
            }
            Steer::Tend { robot, tending } => return self.tend(robot, tending.clone(), &outbox),
            Steer::RehearseParking { id } => {
                self.rehearse_parking(id);
                return outbox.answer(Ok(()));
            }
            Steer::Scene => return outbox.send(Reply::Scene(Box::new(self.drivers.scene().clone()))),
            Steer::Frame { robot } => return self.ask_for_frame(robot, outbox),
            Steer::Tether { robot, action, within_ms, .. } => {
                let deadline = sent + Duration::from_millis(*within_ms).min(LONGEST_LEASE);
                match self.submit_leased(
                    robot,
                    *action.clone(),
                    Lease { connection: sender, deadline },
                    &outbox,
                ) {
                    Ok(()) => return self.note_act(Act::Steer(steer)),
                    refused => refused,
                }
            }
            Steer::ReducedSpeed { is_on } => self.choose_speed(*is_on),
            Steer::Jog { robot, jog } => return outbox.answer(self.jog(sender, robot, jog, sent)),
            Steer::EndJog { robot } => {
                return outbox.answer(self.lane_of(robot).map(|lane| self.renew_jog(lane, false)));
            }
            Steer::Lead { robot, instruction } => {
                match self.lead(sender, robot, instruction.clone(), outbox.clone()) {
                    Ok(()) => return self.note_act(Act::Steer(steer)),
                    refused => refused,
                }
            }
            Steer::EndLead => self.end_lead(),
            Steer::Approval { is_needed } => {
                self.gate.needs_approval = *is_needed;
                Ok(())
            }
            Steer::Rehearse => {
                self.gate.refuses_harm = true;
                Ok(())
            }
            Steer::Approve { robot, id } => self.lane_of(robot).and_then(|lane| self.gate.approve(lane, id)),
            Steer::Reject { robot, id } => self.lane_of(robot).and_then(|lane| self.gate.reject(lane, id)),
            Steer::Replace { robot, id, action } => self.replace(robot, id, action),
            Steer::Reorder { robot, id, is_sooner } => self.reorder(robot, id, *is_sooner),
            _ => Err("this watchdog does not take that request here".to_owned()),
        };
        if answer.is_ok() {
            self.note_act(Act::Steer(steer));
        }
        outbox.answer(answer);
    }

    /// The picture is made on a thread of its own, so that no tick and no request waits for it.
    fn ask_for_frame(&self, robot: &str, outbox: Outbox) {
        let lane = match self.lane_of(robot) {
            Ok(lane) => lane,
            Err(unknown) => return outbox.answer(Err(unknown)),
        };
        let (answer, picture) = std::sync::mpsc::channel();
        self.drivers.order(lane, |robot| Order::Frame { robot, answer });
        std::thread::spawn(move || match picture.recv().ok().flatten().map(|picture| (picture.png)()) {
            Some(png) if png.is_empty() => outbox.answer(Err("the camera gives no picture".to_owned())),
            png => outbox.send(Reply::Frame { png_base64: png.map(|png| BASE64_STANDARD.encode(png)) }),
        });
    }

    pub(super) fn note_act(&mut self, act: Act) {
        self.recorder.note(Fact::Entry { seconds: self.now().1, entry: Entry::Act { act } });
    }

    fn jog(&mut self, sender: u64, robot: &str, jog: &Jog, sent: Instant) -> Result<(), String> {
        let lane = self.lane_of(robot)?;
        if !self.shared.interlock.has_control(sender) {
            return Err("take control before jogging".to_owned());
        }
        if self.shared.interlock.glance().1 {
            return Err("the robots are paused; resume to jog, and the agent stays held".to_owned());
        }
        if sent.elapsed() > JOG_LEASE {
            return Err("the jog arrived too late".to_owned());
        }
        let is_busy = self.gate.running(lane).is_some() || self.gate.waiting(lane) > 0;
        let same_key = self.held_key.as_mut().filter(|key| key.lane == lane && key.jog == *jog);
        let is_renewal = same_key.is_some();
        if let Some(key) = same_key
            && std::mem::replace(&mut key.repeated, sent).elapsed() < JOG_LEASE
            && let Some(failure) = &key.failure
        {
            return Err(failure.clone());
        }
        if is_busy {
            self.renew_jog(lane, is_renewal);
            return Ok(());
        }
        let (id, terms) = (fresh_id(), Terms { expires_in_s: Some(jog::LEASE_S), ..Terms::default() });
        self.held_key =
            Some(HeldKey { lane, id: id.clone(), jog: jog.clone(), repeated: sent, failure: None });
        self.note_act(Act::Steer(Steer::Jog { robot: robot.to_owned(), jog: jog.clone() }));
        self.submit(
            sender,
            robot,
            Action { id, action_type: jog::ACTION.to_owned(), parameters: jog.parameters(), terms },
        )
    }

    fn renew_jog(&self, lane: usize, goes_on: bool) {
        if let Some(key) = self.held_key.as_ref().filter(|key| key.lane == lane) {
            self.drivers.order(lane, |robot| Order::Renew { robot, id: key.id.clone(), goes_on });
        }
    }

    fn replace(&mut self, robot: &str, id: &str, action: &Action) -> Result<(), String> {
        let lane = self.lane_of(robot)?;
        self.require_new(robot, action)?;
        if action.action_type == STOP {
            return Err("reject it instead".to_owned());
        }
        self.gate.replace(lane, id, action.clone())?;
        self.files.iter_mut().for_each(|files| files.queues[lane].add(action.clone()));
        self.recorder.note(Fact::Seen {
            robot: robot.to_owned(),
            action: action.clone(),
            tick: self.now().0,
        });
        self.note_swap(lane, [id.to_owned(), action.id.clone()]);
        Ok(())
    }

    fn reorder(&mut self, robot: &str, id: &str, is_sooner: bool) -> Result<(), String> {
        let lane = self.lane_of(robot)?;
        let other = self.gate.reorder(lane, id, is_sooner)?;
        self.note_swap(lane, [id.to_owned(), other]);
        Ok(())
    }

    /// The next watchdog takes the order from the journal.
    fn note_swap(&mut self, lane: usize, ids: [String; 2]) {
        self.files.iter_mut().for_each(|files| files.queues[lane].swap(ids.clone()));
        self.recorder.note(Fact::Swapped { robot: self.robots[lane].clone(), ids });
    }
}
