//! What a runner does only for real robots: alarms, the operator's tending, and timing a stop test.

use phy_workspaces::action::Outcome;
use phy_workspaces::control::Tending;
use phy_workspaces::geometry::round;
use phy_workspaces::profile::STOP_TEST;

use super::{Runner, Running};
use crate::shared::Report;

/// The effect of a stop test that was stopped while it counted: the seconds from the brake to the standstill.
pub(crate) const STOPPING_S: &str = "stopping_s";

impl Runner {
    pub(super) fn tend(&mut self, robot: usize, tending: Tending) -> Result<(), String> {
        if self.robots[robot].running.is_some()
            && matches!(tending, Tending::Teach(_) | Tending::Forget { .. })
        {
            return Err(format!("{} is busy; wait until it stands still", self.robots[robot].profile.id));
        }
        let had_torque = self.driver.state(robot).has_torque;
        let tended = self.driver.tend(robot, &tending).map_err(|fault| fault.0);
        if tending == Tending::TorqueOff && (had_torque || tended.is_ok()) {
            // Otherwise the next action in the queue would switch it on again, with a hand in the arm.
            self.shared.interlock.stop("torque off");
            self.obey_interlock();
        }
        tended?;
        self.report(Report::Tended { lane: self.lanes.start + robot, tending });
        self.history.note_news();
        self.settle();
        Ok(())
    }

    pub(super) fn heed_alarms(&mut self) {
        let of_robot = |robot: usize| Some((robot, self.driver.state(robot).alarm.clone()?));
        let alarms: Vec<(usize, String)> = (0..self.robots.len()).filter_map(of_robot).collect();
        let was_alarmed = self.alarm.is_some();
        self.alarm =
            alarms.first().map(|(robot, alarm)| format!("{}: {alarm}", self.robots[*robot].profile.id));
        for (robot, alarm) in alarms {
            self.brake(robot, Outcome::failed(format!("Protective stop: {alarm}")));
        }
        if let Some(alarm) = self.alarm.as_ref().filter(|_| !was_alarmed) {
            self.post(false);
            self.shared.interlock.stop(alarm);
        }
    }

    /// Called as a command is braked.
    pub(super) fn is_fair_stop_test(&self, robot: usize, running: &Running) -> bool {
        let state = self.driver.state(robot);
        running.command.action_type() == STOP_TEST && state.is_moving && state.progress.is_some()
    }
}

/// Called as a braked command ends.
pub(super) fn note_stopping_time(outcome: &mut Outcome, seconds: f64) {
    if let Some(effect) = outcome.effect.get_mut(STOPPING_S) {
        *effect = round(seconds, 2);
        outcome.result += &format!("; a standstill was measured {seconds:.2} s later");
    }
}
