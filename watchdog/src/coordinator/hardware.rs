//! Caution with real robots: the stop test, reduced speed, and what an operator tells their drivers.

use phy_workspaces::Problem;
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::chronicle::Act;
use phy_workspaces::control::{Prospect, Steer, Tending};
use phy_workspaces::profile::{PARK, Profile, STOP_TEST};

use super::Coordinator;
use super::recorder::{Fact, stop_test_setting};
use crate::locked;
use crate::runner::STOPPING_S;
use crate::settings::Attendance;
use crate::shared::{Order, Outbox};

impl Coordinator {
    pub fn meet_robots(&mut self, attendance: Attendance) -> Result<(), Problem> {
        let mut untested = Vec::new();
        for (lane, profile) in
            self.shared.profiles.iter().enumerate().filter(|(_, profile)| profile.can(STOP_TEST))
        {
            if self.recorder.journal.setting(&stop_test_setting(&profile.id))? != Some(true) {
                untested.push(lane);
            }
        }
        self.reduce_speed(attendance == Attendance::Supervised || !untested.is_empty());
        if attendance == Attendance::Supervised {
            (self.gate.untested, self.gate.needs_approval) = (untested, true);
            self.shared.interlock.pause("just started");
        }
        Ok(())
    }

    pub(super) fn choose_speed(&mut self, is_reduced: bool) -> Result<(), String> {
        if locked(&self.shared.board).speed.is_some() {
            return Err("that is for real robots".to_owned());
        }
        match self.gate.untested.first() {
            Some(lane) if !is_reduced => Err(format!("{} has not passed its stop test", self.robots[*lane])),
            _ => {
                self.reduce_speed(is_reduced);
                self.gate.forget_rehearsals();
                Ok(())
            }
        }
    }

    fn reduce_speed(&self, is_on: bool) {
        locked(&self.shared.board).telemetry.is_speed_reduced = is_on;
        self.drivers.order_all(|| Order::ReducedSpeed(is_on));
    }

    /// A protective stop proves nothing about the operator's key.
    pub(super) fn judge_stop_test(&mut self, lane: usize, outcome: &Outcome) {
        if outcome.status != Status::Cancelled || !outcome.effect.contains_key(STOPPING_S) {
            return;
        }
        let source = self.shared.interlock.state().latch.map(|latch| latch.stop.source);
        if source.is_some() && source == *locked(&self.shared.last_stop_request) {
            self.gate.untested.retain(|untested| *untested != lane);
            // A console looks for this as soon as ACTION.md shows the end of the test.
            locked(&self.shared.board).telemetry.untested.retain(|robot| *robot != self.robots[lane]);
            self.recorder.note(Fact::StopTested { robot: self.robots[lane].clone() });
        }
    }

    pub(super) fn rehearse_parking(&self, id: &str) {
        let objection = |(lane, profile): (usize, &Profile)| {
            let why = self.parking_objection(lane, profile)?;
            Some((profile.id.clone(), why))
        };
        let arms = self.shared.profiles.iter().enumerate().filter(|(_, profile)| profile.can(PARK));
        let objections = arms.filter_map(objection).collect();
        locked(&self.shared.board).telemetry.parking = Some((id.to_owned(), objections));
    }

    /// What the gate or the driver would refuse it for.
    fn parking_objection(&self, lane: usize, profile: &Profile) -> Option<String> {
        let pose = self.drivers.scene().robots.get(&profile.id).map(|robot| robot.pose).unwrap_or_default();
        let command = match profile.admit(PARK, &Default::default(), pose, self.drivers.scene()) {
            Ok(command) => command,
            Err(refusal) => return Some(refusal.to_string()),
        };
        match self.rehearsing.rehearse(&self.shared, &self.drivers, lane, &command).prospect {
            Prospect::Futile { why } => Some(why),
            harmful @ Prospect::Harmful { .. } if self.gate.refuses_harm => Some(harmful.to_string()),
            _ => None,
        }
    }

    pub(super) fn tend(&self, robot: &str, tending: Tending, outbox: &Outbox) {
        if matches!(tending, Tending::Answer { is_yes: None, .. })
            && locked(&self.shared.supervisor).is_some()
        {
            return outbox.answer(Err("a console is there to answer".to_owned()));
        }
        match self.lane_of(robot) {
            Ok(lane) => self.shared.tend(lane, tending, outbox),
            Err(unknown) => outbox.answer(Err(unknown)),
        }
    }

    pub(super) fn note_tended(&mut self, lane: usize, tending: Tending) {
        match &tending {
            Tending::Teach(teaching) => self.recorder.note_disturbed([teaching.name.clone()]),
            Tending::Forget { name } => self.recorder.note_disturbed([name.clone()]),
            _ => {}
        }
        self.note_act(Act::Steer(Steer::Tend { robot: self.robots[lane].clone(), tending }));
    }
}
