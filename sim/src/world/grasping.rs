//! What fingers close on.

use phy_hal::GripperGoal;
use phy_workspaces::geometry::Point;

use super::{Object, World};
use crate::part::vector;

/// What lies this near the middle of closing fingers is what they mean to touch.
const GRASP_M: f64 = 0.035;
/// How many times harder than usual the simulator's own gripper can press.
const FIRM_GRIP: f64 = 3.0;
const WEAK_GRIP_N: f64 = 0.01;
/// Fingers that are this much wider than their goal close as for a grasp, which is when their force is felt.
const FOLLOWED_M: f64 = 0.002;

impl World {
    /// One tick of the fingers' motion. `true` once they have got there, or grip something.
    pub fn move_fingers(&mut self, robot: usize, index: usize, goal: GripperGoal) -> bool {
        let gripper = &self.robots[robot].arms[index].gripper;
        let width_m = gripper.positions(&self.physics).iter().sum::<f64>();
        let goal = match goal {
            GripperGoal::Follow(share) if gripper.width_at(share) < width_m - FOLLOWED_M => {
                GripperGoal::Close
            }
            goal => goal,
        };
        let is_closing = matches!(goal, GripperGoal::Close | GripperGoal::Inch { is_opening: false });
        let nearest =
            self.between_fingers(robot, index).filter(|_| is_closing).map(|object| self.objects[object].body);
        let (arm, physics) = (&mut self.robots[robot].arms[index], &mut self.physics);
        let is_reached = match goal {
            GripperGoal::Hold | GripperGoal::HoldFirmly => true,
            GripperGoal::Close | GripperGoal::Inch { is_opening: false } if arm.gripper.held().is_some() => {
                return true;
            }
            GripperGoal::Close => arm.gripper.close(),
            GripperGoal::Width(width_m) => arm.gripper.open(physics, width_m),
            GripperGoal::Travel(share) | GripperGoal::Follow(share) => {
                arm.gripper.open(physics, arm.gripper.width_at(share))
            }
            GripperGoal::Inch { is_opening } => arm.gripper.inch(physics, is_opening),
        };
        arm.touching = if is_closing { nearest } else { arm.touching.filter(|_| !is_reached) };
        is_reached
    }

    /// The thing that is nearest to a tool, or deepest round it.
    fn between_fingers(&self, robot: usize, arm: usize) -> Option<usize> {
        let (physics, tool) = (&self.physics, self.robots[robot].arms[arm].tool_point(&self.physics));
        let is_near = |object: &Object| {
            let Point { x, y, z } = object.spec.size;
            !object.spec.kind.is_fixed() && object.center(physics).distance(tool) < x + y + z + GRASP_M
        };
        let distances = self.objects.iter().enumerate().filter(|(_, object)| is_near(object)).flat_map(
            |(index, object)| {
                physics.bodies[object.body].colliders().iter().map(move |collider| {
                    let collider = &physics.colliders[*collider];
                    (
                        index,
                        f64::from(collider.shape().distance_to_point(
                            collider.position(),
                            vector(tool),
                            false,
                        )),
                    )
                })
            },
        );
        distances
            .filter(|(_, metres)| *metres < GRASP_M)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(index, _)| index)
    }

    /// Keeps the loose thing that the fingers press on. A door's handle is held by friction alone.
    pub fn keep_grip(&mut self, robot: usize, arm: usize, is_firm: bool) {
        let (touching, gripper) =
            (self.robots[robot].arms[arm].touching, &self.robots[robot].arms[arm].gripper);
        let object = self
            .objects
            .iter()
            .position(|object| Some(object.body) == touching && object.spec.kind.is_loose());
        let Some((object, force_n)) = object.zip(gripper.grip_n()).filter(|_| gripper.held().is_none())
        else {
            return;
        };
        let is_weak =
            self.holders(object).next().is_none() && std::mem::take(&mut self.robots[robot].is_weakened);
        let force_n = if is_weak { WEAK_GRIP_N } else { force_n * if is_firm { FIRM_GRIP } else { 1.0 } };
        self.robots[robot].arms[arm].grasp(&mut self.physics, (object, self.objects[object].body), force_n);
    }
}
