//! What the operator does only with real robots: the stop test, teaching, answering, torque off and parking.

use phy_workspaces::action::{Action, Status};
use phy_workspaces::control::{Request, Steer, Tending};
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::{PARK, STOP_TEST};
use phy_workspaces::text::fresh_id;

use super::link::console_name;
use super::{Dialog, Model, Question};
use crate::dashboard::message::{Effect, ExitReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum Procedure {
    StopTest,
    /// The console quits once every arm is parked.
    Parking,
}

/// A stop test that has ended.
pub(in crate::dashboard) struct StopTest {
    pub robot: String,
    pub result: String,
    /// How many telemetries must have come before one is sure to say whether it has passed.
    judged_at: Option<u64>,
}

impl StopTest {
    pub fn is_judged(&self) -> bool {
        self.judged_at.is_none()
    }
}

#[derive(Default)]
pub(in crate::dashboard) struct Hardware {
    /// What the console has taken control for, with the robot and the id of its action.
    pub procedure: Option<(Procedure, String, String)>,
    pub test_result: Option<StopTest>,
    /// Its robot had passed none before.
    pub is_first_test: bool,
    /// The terminal has said that it has lost the focus.
    pub is_deaf: bool,
    parked: Vec<String>,
    parking_failure: Option<String>,
}

impl Model {
    pub fn is_real(&self) -> bool {
        self.link.has_watchdog()
            && !self.link.is_simulated()
            && !self.link.telemetry.is_simulated
            && self.cursor.is_none()
    }

    /// Only its server knows where a remote robot is.
    pub fn is_located(&self, robot: &str) -> bool {
        self.files.profiles.get(robot).is_none_or(|profile| profile.driver != "remote")
    }

    /// Only a question that has been on the screen can be answered.
    pub(super) fn testify(&mut self, is_yes: bool) {
        if let Some((robot, question)) =
            self.link.robots_question().filter(|open| self.layout.drawn.question.as_ref() == Some(open))
        {
            self.effects.push(Effect::Steer(Steer::Tend {
                robot,
                tending: Tending::Answer { question, is_yes: Some(is_yes) },
            }));
            self.link.polls.telemetry.outdate_if(true);
        }
    }

    /// The shoulder and the fingertip of an arm that takes up no floor. Such a robot is drawn to the scale of a desk.
    pub fn desk_arm(&self, id: &str) -> Option<[Point; 2]> {
        let profile = self.files.profiles.get(id).filter(|profile| profile.radius_m == 0.0)?;
        Some([
            self.pose_of(id)?.to_map(profile.arms.first()?.shoulder),
            *self.link.posture(id)?.tools.first()?,
        ])
    }

    /// The robot that was last jogged or at work.
    pub(super) fn active_robot(&self) -> String {
        self.files
            .queues
            .get(self.layout.viewpoint.active)
            .map(|(robot, _)| robot.clone())
            .unwrap_or_default()
    }

    pub(super) fn reduce_speed(&mut self, is_on: bool) {
        self.effects.push(Effect::Steer(Steer::ReducedSpeed { is_on }));
        self.link.polls.telemetry.outdate_if(true);
    }

    pub(super) fn ask_for_full_speed(&mut self) {
        match self.link.telemetry.untested.first() {
            Some(robot) => self.notify(format!("{robot} has not passed its stop test")),
            None => self.ask_to(Question::FullSpeed),
        }
    }

    pub(super) fn begin_stop_test(&mut self) {
        let robot = self.link.telemetry.untested.first().cloned().unwrap_or_else(|| self.active_robot());
        self.hardware.is_first_test = !self.link.telemetry.untested.is_empty();
        match self.files.profiles.get(&robot).is_some_and(|profile| profile.can(STOP_TEST)) {
            true => self.begin_procedure(Procedure::StopTest, robot),
            false => self.notify(format!("{robot} has no stop test")),
        }
    }

    pub fn robots_to_park(&self) -> Vec<String> {
        let can_park = |id: &String| {
            self.files.profiles.get(id).is_some_and(|profile| profile.can(PARK))
                && !self.hardware.parked.contains(id)
        };
        let powered = self
            .link
            .robots()
            .iter()
            .zip(&self.link.telemetry.postures)
            .filter(|(_, posture)| posture.has_torque);
        powered.map(|(robot, _)| robot.id.clone()).filter(can_park).collect()
    }

    /// Parking is offered only once the watchdog has found nothing against it.
    pub(super) fn ask_to_park(&mut self) {
        if let Some(why) = self.parking_objection().or(self.hardware.parking_failure.take()) {
            return self.ask_to(Question::QuitHolding(why));
        }
        let id = fresh_id();
        self.effects.push(Effect::Steer(Steer::RehearseParking { id: id.clone() }));
        self.ask_to(Question::CheckingPark(id));
    }

    /// What this console knows by itself.
    fn parking_objection(&self) -> Option<String> {
        let status = self.link.status.as_ref()?;
        let holds = |id: &String| {
            self.files.scene.value.robots.get(id).is_some_and(|robot| !robot.holding.is_empty())
        };
        Some(match (&status.control, self.robots_to_park().into_iter().find(holds)) {
            _ if status.estop => "the e-stop is latched".to_owned(),
            _ if !self.link.has_watchdog() || self.link.silent_s > 0 => {
                "the watchdog does not answer".to_owned()
            }
            (Some(other), _) if !self.link.has_control() => format!("{other} has control"),
            _ if self.hardware.procedure.is_some() => "it is busy".to_owned(),
            (_, Some(robot)) => format!("{robot} holds something"),
            _ => return None,
        })
    }

    fn review_parking_check(&mut self) {
        let Some(Dialog::Confirm(question @ (Question::CheckingPark(_) | Question::Park))) =
            &self.input.dialog
        else {
            return;
        };
        let (robots, answer) = (self.robots_to_park(), self.link.telemetry.parking.as_ref());
        let next = match (self.parking_objection(), question, answer) {
            (Some(why), ..) => Question::QuitHolding(why),
            (None, Question::CheckingPark(asked), Some((id, objections))) if asked == id => {
                let objection = objections.iter().find(|(robot, _)| robots.contains(robot));
                objection
                    .map_or(Question::Park, |(robot, why)| Question::QuitHolding(format!("{robot}: {why}")))
            }
            _ => return self.link.polls.telemetry.outdate_if(*question != Question::Park),
        };
        self.ask_to(next);
    }

    /// One at a time, since their ways are not planned together.
    pub(super) fn park_next(&mut self) {
        match self.robots_to_park().into_iter().next() {
            Some(robot) => self.begin_procedure(Procedure::Parking, robot),
            None => self.effects.push(Effect::Leave(ExitReason::Quit)),
        }
    }

    /// With control, the robots can be resumed for one action while the agent stays held.
    fn begin_procedure(&mut self, procedure: Procedure, robot: String) {
        match self.link.status.as_ref().map(|status| (status.estop, status.control.clone())) {
            Some((true, _)) => return self.notify("the e-stop is latched; reset it first"),
            Some((_, Some(other))) if !self.link.has_control() => {
                return self.notify(format!("{other} has control"));
            }
            _ => self.end_jog(),
        }
        let action_type = if procedure == Procedure::StopTest { STOP_TEST } else { PARK }.to_owned();
        let action = Action { id: fresh_id(), action_type, ..Action::default() };
        (self.hardware.procedure, self.hardware.test_result) =
            (Some((procedure, robot.clone(), action.id.clone())), None);
        self.send(Request::TakeControl { name: console_name() });
        self.send(Request::Resume);
        self.send(Request::Submit { robot, action: Box::new(action) });
    }

    pub(super) fn review_procedure(&mut self) {
        self.review_parking_check();
        if let Some(test) = self.hardware.test_result.as_mut().filter(|test| !test.is_judged()) {
            self.is_changed |=
                test.judged_at.take_if(|due| *due <= self.link.polls.telemetry.answers).is_some();
            self.link.polls.telemetry.outdate_if(true);
        }
        let Some((procedure, robot, id)) = self.hardware.procedure.clone() else { return };
        let mut entries =
            self.files.queues.iter().filter(|(owner, _)| *owner == robot).flat_map(|(_, queue)| &queue.value);
        let ended = entries.find(|entry| entry.action.id == id && entry.status.is_some_and(Status::is_final));
        let (status, result) = match ended {
            Some(entry) => (entry.status, entry.result().to_owned()),
            None if self.link.has_watchdog() => return,
            None => (None, "the watchdog was lost".to_owned()),
        };
        (self.hardware.procedure, self.is_changed) = (None, true);
        self.link.polls.telemetry.outdate_if(true);
        if procedure == Procedure::Parking && status == Some(Status::Completed) {
            self.hardware.parked.push(robot);
            return self.park_next();
        }
        self.send(Request::Pause);
        self.send(Request::GiveBack);
        if procedure == Procedure::StopTest {
            // The next answer may have been on its way already.
            let judged_at = Some(self.link.polls.telemetry.answers + 2);
            self.hardware.test_result = Some(StopTest { robot, result, judged_at });
        } else {
            self.notify(format!("{robot} is not parked: {result}"));
            (self.hardware.parking_failure, self.hardware.parked) = (Some(result), Vec::new());
        }
    }
}
