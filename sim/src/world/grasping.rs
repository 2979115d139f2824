//! What fingers close on.

use phy_hal::GripperGoal;

use super::World;

/// What lies this near the middle of closing fingers is what they mean to touch.
const GRASP_M: f64 = 0.06;
const WEAK_GRIP_N: f64 = 0.01;

impl World {
    /// One tick of the fingers' motion. `true` once they have got there, or grip something.
    pub fn move_fingers(&mut self, robot: usize, index: usize, goal: GripperGoal) -> bool {
        let is_closing = matches!(goal, GripperGoal::Close | GripperGoal::Inch { is_opening: false });
        let nearest =
            self.between_fingers(robot, index).filter(|_| is_closing).map(|object| self.objects[object].body);
        let (arm, physics) = (&mut self.robots[robot].arms[index], &mut self.physics);
        let is_reached = match goal {
            GripperGoal::Hold => true,
            GripperGoal::Close | GripperGoal::Inch { is_opening: false } if arm.gripper.held().is_some() => {
                return true;
            }
            GripperGoal::Close => arm.gripper.close(),
            GripperGoal::Width(width_m) => arm.gripper.open(physics, width_m),
            GripperGoal::Travel(share) => arm.gripper.open(physics, share * arm.model.gripper.opening_m),
            GripperGoal::Inch { is_opening } => arm.gripper.inch(physics, is_opening),
        };
        arm.touching = if is_closing { nearest } else { arm.touching.filter(|_| !is_reached) };
        is_reached
    }

    /// The thing whose upright axis is nearest to a tool.
    fn between_fingers(&self, robot: usize, arm: usize) -> Option<usize> {
        let tool = self.robots[robot].arms[arm].tool_point(&self.physics);
        let movable = self.objects.iter().enumerate().filter(|(_, object)| !object.spec.kind.is_fixed());
        let distances = movable.map(|(index, object)| {
            let (center, half_m) = (object.center(&self.physics), object.spec.size.z / 2.0);
            (index, tool.distance(center.with_z(tool.z.clamp(center.z - half_m, center.z + half_m))))
        });
        distances
            .filter(|(_, metres)| *metres < GRASP_M)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(index, _)| index)
    }

    /// Keeps the loose thing that the fingers press on. A door's handle is held by friction alone.
    pub fn keep_grip(&mut self, robot: usize, arm: usize) {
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
        let force_n = if is_weak { WEAK_GRIP_N } else { force_n };
        self.robots[robot].arms[arm].grasp(&mut self.physics, (object, self.objects[object].body), force_n);
    }
}
