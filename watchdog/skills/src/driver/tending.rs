//! What an operator asks of a real robot, other than to move.

use phy_model::tending::Tending;
use phy_perception::Touch;

use super::{BodyDriver, Work};
use crate::Platform;

impl<B: Platform> BodyDriver<B> {
    pub(super) fn obey(&mut self, robot: usize, request: &Tending) -> Result<(), String> {
        self.call_off_jobs();
        let (slot, state) = (&mut self.slots[robot], self.body.read(robot));
        match request {
            Tending::TorqueOff => {
                slot.work = Work::Idle;
                slot.sight.call_off();
                self.body
                    .release(robot)
                    .map_err(|why| format!("the torque is not confirmed off: {why}; cut the arm's power"))
            }
            Tending::Teach(_) if state.is_offline => Err("the arm does not answer".to_owned()),
            Tending::Teach(teaching) => {
                let (robot, arm) = (&self.robots[robot], state.arms.first().ok_or("it has no arm")?);
                let touch = Touch {
                    robot: robot.id(),
                    tool: arm.tool,
                    joints: &arm.joints,
                    ground_z: robot.model.ground.z,
                    is_watched: !robot.is_blind(),
                };
                self.tracker.teach(teaching, &touch)
            }
            Tending::Forget { name } => self.tracker.forget(name, &self.declared),
            Tending::Answer { question, is_yes } => {
                slot.witness
                    .question
                    .take_if(|open| open == question)
                    .ok_or("that question no longer waits for an answer")?;
                slot.witness.answer = Some(*is_yes);
                Ok(())
            }
            _ => Err("the arm does not do that".to_owned()),
        }
    }
}
