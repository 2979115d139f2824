//! Takes a robot's command from tick to tick: a first look, its plan, a last look, and its outcome.

use phy_model::action::{Effect, Outcome, Status};
use phy_model::geometry::round;
use phy_perception::Gaze;

use super::{BodyDriver, Work};
use crate::Platform;

impl<B: Platform> BodyDriver<B> {
    /// One tick of a robot's work, after the body has been measured.
    pub(super) fn advance(&mut self, robot: usize) -> Option<Outcome> {
        let (mut cx, work) = self.context(robot);
        let lost = cx.feel();
        cx.witness.question = None;
        let mut outcome = match work {
            // Under an alarm no more setpoints go out, and the stop follows.
            Work::Running(_) | Work::Streaming(_) if cx.state().robot.alarm.is_some() => None,
            Work::Running(skill) => {
                lost.iter().for_each(|id| skill.note_loss(&mut cx, id));
                skill.advance(&mut cx)
            }
            Work::Streaming(stream) => stream.advance(&mut cx),
            // With no picture it is planned all the same, and refused if it needs one.
            Work::SizingUp(command) => {
                if cx.look(Gaze::Known) != Ok(false) {
                    *work = Work::Requested(command.clone(), cx.body.now());
                }
                None
            }
            // It has waited for another robot, which may have moved things.
            Work::Requested(command, due) if *due == cx.body.now() => {
                if cx.look(Gaze::Known) == Ok(false) {
                    *work = Work::SizingUp(command.clone());
                }
                None
            }
            Work::Showing(outcome, gaze) => (cx.look(gaze.clone()) != Ok(false)).then(|| outcome.clone()),
            Work::Over(outcome) => Some(outcome.clone()),
            Work::Idle | Work::Requested(..) => None,
        }?;
        let has_run = matches!(std::mem::take(work), Work::Running(_));
        if let Some(gaze) = self.slots[robot].last_gaze.take().filter(|_| has_run) {
            self.slots[robot].work = Work::Showing(outcome, gaze);
            return self.advance(robot);
        }
        if self.robots[robot].is_taught() {
            outcome.effect.extend(self.felt(robot));
        }
        self.slots[robot].fresh_ph = outcome.effect.get("ph").copied();
        match outcome.status {
            Status::Completed => self.end_navigation(robot, "arrived", None),
            _ => self.end_navigation(robot, "blocked", Some(outcome.result.clone())),
        }
        Some(outcome)
    }

    /// What the grippers hold, with their readings if the force is known only by those.
    pub(super) fn felt(&self, robot: usize) -> Effect {
        let mut effect = Effect::new();
        for (index, arm) in self.body.read(robot).arms.iter().enumerate() {
            if let Some(load) = arm.gripper.load {
                effect.insert("gripper_width_m".to_owned(), round(arm.gripper.width_m, 4));
                effect.insert("gripper_load".to_owned(), round(load, 2));
            }
            effect.extend(
                self.tracker
                    .hold(self.robots[robot].id(), index)
                    .map(|hold| (format!("holds_{}", hold.object), 1.0)),
            );
        }
        effect
    }

    pub(super) fn end_navigation(&mut self, robot: usize, status: &str, error: Option<String>) {
        let navigation = &mut self.slots[robot].navigation;
        if navigation.mode == "navigating" {
            (navigation.mode, navigation.status, navigation.last_error) =
                ("idle".into(), status.into(), error);
        }
    }
}
