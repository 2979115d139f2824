//! The way that the hand would take, for a rehearsal.

use phy_workspaces::profile::Command;

use super::kinematics::{Joints, width_m};
use super::script::{Planner, Step};
use super::{GRIPPER, So101};
use phy_hal::{Intent, Stroke};

/// Jaws that open by less still hold what they have.
const SLACK_M: f64 = 0.001;

impl So101 {
    pub(super) fn planner(&self) -> Planner<'_> {
        let (joints, has_torque, is_clamped) = (self.joints(), self.state.has_torque, self.is_clamped());
        Planner { setup: &self.setup, beliefs: &self.beliefs, joints, has_torque, is_clamped }
    }

    pub(super) fn intend(&self, command: &Command) -> Intent {
        let script = match self.planner().plan(command) {
            Ok(script) => script,
            Err(why) => return Intent::Refusal(why),
        };
        let hand = |joints: &Joints| {
            let [_, wrist, fingertip] = self.setup.chain.points(*joints, 0.0);
            Stroke::Hand { wrist, fingertip }
        };
        let gap_m = width_m(self.servos.angle(GRIPPER));
        let mut strokes = vec![hand(&self.joints())];
        for step in &script.steps {
            match step {
                Step::Follow(path, _) => strokes.extend(path.iter().map(hand)),
                Step::Grasp(held) => strokes.push(Stroke::Grasp(held.id.clone())),
                Step::Jaw(angle) if width_m(*angle) > gap_m + SLACK_M => {
                    if self.is_clamped() && self.beliefs.held.is_none() {
                        return Intent::Unknown("the gripper lets go of something unknown".to_owned());
                    }
                    strokes.push(Stroke::Release);
                }
                _ => {}
            }
        }
        Intent::Reach { table_z: self.setup.table_z, strokes }
    }
}
