//! What each command of the `:` line does.

use std::time::Instant;

use phy_workspaces::chronicle::Act;
use phy_workspaces::control::Steer;

use super::layout::Layout;
use super::{Dialog, Model, Question};
use crate::dashboard::command::Command;
use crate::dashboard::message::{Effect, ExitReason, Transport};
use crate::dashboard::{Opening, Role};

impl Model {
    pub(super) fn obey(&mut self, command: Command) {
        let is_replay = self.role == Role::Replay;
        self.notice = None;
        match command {
            Command::Approval(_)
            | Command::Jog(_)
            | Command::Fault(_)
            | Command::Lesson(_)
            | Command::Teleoperate(_)
                if is_replay =>
            {
                self.refuse_in_replay();
            }
            Command::Goto(_) | Command::Fork { .. } if !is_replay => {
                self.notify("that is for a finished run: quit, and run `phy-console replay` on its folder");
            }
            Command::StopTest | Command::Tend(_) | Command::TorqueOff(_) | Command::ReducedSpeed(_)
                if !self.is_real() =>
            {
                self.notify("that is for real robots");
            }
            Command::StopTest => self.begin_stop_test(),
            Command::Tend(tending) => {
                self.effects.push(Effect::Steer(Steer::Tend { robot: self.active_robot(), tending }))
            }
            Command::TorqueOff(robot) => {
                self.open(Dialog::Confirm(Question::TorqueOff(robot.unwrap_or_else(|| self.active_robot()))))
            }
            Command::ReducedSpeed(is_on) => self.reduce_speed(is_on),
            Command::Intent(intent) => self.act(intent, Instant::now()),
            Command::Speed(speed) => self.set_speed(speed),
            Command::Approval(is_needed) => self.set_approval(is_needed),
            Command::Teleoperate(words) => self.lead(Some(words)),
            Command::Jog(robot) => self.begin_jog_of(&robot),
            Command::Fault(injection) => self.effects.push(Effect::Steer(Steer::Inject { injection })),
            Command::Lesson(text) => self.effects.push(Effect::Act(Act::AddLesson { text })),
            Command::Language(language) => self.layout.language = language,
            Command::Goto(seconds) => self.effects.push(Effect::Transport(Transport::To(seconds))),
            Command::Fork { .. } if !self.link.is_simulated() => self.refuse_in_replay(),
            Command::Fork { .. }
                if self.cursor.as_ref().is_some_and(|cursor| cursor.seconds < cursor.first_fork) =>
            {
                self.notify("this run cannot be simulated again, so it forks only at its end");
            }
            Command::Fork { seed, fault } => {
                let Layout { is_presenting, language, graphics, .. } = self.layout;
                let opening = Opening { is_presenting, language, graphics, is_practice: false };
                let seconds = self.cursor.as_ref().map_or(0.0, |cursor| cursor.seconds);
                self.effects.push(Effect::Leave(ExitReason::Fork { seconds, seed, fault, opening }));
            }
            Command::ToggleMouse => {
                self.layout.captures_mouse = !self.layout.captures_mouse;
                if !self.layout.captures_mouse {
                    self.notify("the mouse selects text now, and a click on the banner does not stop; :mouse undoes that");
                }
            }
            Command::ToggleAscii => self.layout.is_ascii = !self.layout.is_ascii,
        }
    }
}
