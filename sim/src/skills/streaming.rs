//! Following a policy: the first arm moves by a chunk's rows, and its fingers take whatever they close on.

use std::collections::VecDeque;

use phy_hal::DriverFault;
use phy_hal::target::{ActionSpace, Chunk, Feedback, Promise};
use phy_workspaces::action::Outcome;
use phy_workspaces::geometry::Point;

use super::phase::{FIRM_TICKS, WEAK_GRIP_N, guard};
use crate::robot::{Aim, OPENING_M, Robot};
use crate::world::World;
use crate::{TICK_S, ticks};

const CONTROL_HZ: f64 = 25.0;
/// What lies this near the middle of closing fingers is what they mean to touch.
const GRASP_M: f64 = 0.08;

pub(crate) fn action_space(robot: &Robot) -> ActionSpace {
    let step_m = (robot.profile.limits.tool_speed_m_s.unwrap_or(1.0) / 2.0).min(0.5) / CONTROL_HZ;
    let space = ActionSpace::new("delta_eef_position_gripper", CONTROL_HZ);
    let mut space = ActionSpace::TRANSLATION
        .iter()
        .fold(space, |space, name| space.with(name, -step_m, step_m))
        .with("gripper", -1.0, 1.0);
    space.max_translation_m = Some(step_m);
    space
}

#[derive(Default)]
pub(crate) struct Stream {
    /// Where the fingers are to go, and whether they close (above 0) or open (below) meanwhile.
    rows: VecDeque<(Aim, f64)>,
    ticks_left: u64,
    elapsed: u64,
    done: Option<Promise<Feedback>>,
    is_closing: bool,
    firm_ticks: u64,
    /// What to report once the robot stands still, and the tick at which that was decided.
    ending: Option<(Outcome, u64)>,
}

impl Stream {
    pub fn is_starved(&self) -> bool {
        self.done.is_none() && self.ending.is_none()
    }

    /// A chunk that leaves the arm's reach or its limits at any row is refused whole.
    pub fn feed(&mut self, world: &World, robot: usize, chunk: &Chunk, done: Promise<Feedback>) {
        let robot = &world.robots[robot];
        let (model, pose) = (&robot.arms[0].model, robot.pose(&world.physics));
        let mut at = model.point_of(robot.arms[0].aim);
        let rows = chunk.rows().iter().map(|row| {
            let &[dx, dy, dz, gripper] = &row[..] else { return Err("a row has four numbers".to_owned()) };
            at = Point::new(at.x + dx, at.y + dy, at.z + dz);
            let (aim, place) = (model.aim_at(at), pose.to_map(at));
            model.inverse(aim).ok_or_else(|| format!("the chunk leads to {place}, out of reach"))?;
            robot
                .profile
                .limits
                .allows_tool(place, 0.0)
                .map_err(|why| format!("the chunk leads to {place}, {why}"))?;
            Ok((aim, gripper))
        });
        match rows.collect() {
            Ok(rows) if self.is_starved() => (self.rows, self.done) = (rows, Some(done)),
            Ok(_) => {}
            Err(why) => done.fail(DriverFault(why)),
        }
    }

    pub fn finish(&mut self) {
        self.ending.get_or_insert((Outcome::completed("Followed the policy"), self.elapsed));
    }

    /// Sets the motors for the coming tick.
    pub fn steer(&mut self, world: &mut World, robot: usize) {
        let (arm, physics) = (&mut world.robots[robot].arms[0], &mut world.physics);
        let Some((aim, gripper)) = self.rows.pop_front_if(|_| self.ticks_left == 0) else { return };
        self.ticks_left = arm.glide_to(aim, ticks(1.0 / CONTROL_HZ));
        self.is_closing = gripper > 0.0 || (gripper == 0.0 && self.is_closing);
        if gripper < 0.0 {
            arm.gripper.open(physics, OPENING_M);
        } else if gripper > 0.0 && arm.gripper.held().is_none() {
            arm.gripper.close();
        }
    }

    /// Takes in what the tick did, and returns the outcome once there is one.
    pub fn advance(&mut self, world: &mut World, robot: usize) -> Option<Outcome> {
        (self.elapsed, self.ticks_left) = (self.elapsed + 1, self.ticks_left.saturating_sub(1));
        if let Some((outcome, since)) = &self.ending {
            let is_still = !world.robots[robot].is_moving(&world.physics)
                || (self.elapsed - since) as f64 * TICK_S > 2.0;
            return is_still.then(|| outcome.clone());
        }
        self.feel(world, robot);
        if let Err(why) = guard(&mut world.robots[robot].arms[0], &mut world.physics, self.elapsed - 1) {
            world.robots[robot].brake();
            (self.rows, self.done, self.ending) =
                (VecDeque::new(), None, Some((super::failure(why), self.elapsed)));
        }
        self.done
            .take_if(|_| self.rows.is_empty() && self.ticks_left == 0)
            .into_iter()
            .for_each(|done| done.keep(Feedback::default()));
        None
    }

    fn feel(&mut self, world: &mut World, index: usize) {
        let arm = &world.robots[index].arms[0];
        if arm.gripper.held().is_some() || !self.is_closing {
            let touching = arm.touching.filter(|_| self.is_closing || arm.gripper.is_busy());
            return world.robots[index].arms[0].touching = touching;
        }
        let fingers = arm.tool_point(&world.physics);
        let loose = world.objects.iter().enumerate().filter(|(_, object)| !object.spec.kind.is_fixed());
        let near = loose
            .map(|(number, object)| (object.center(&world.physics).distance(fingers), number, object.body));
        let Some((_, object, body)) =
            near.filter(|(distance, ..)| *distance < GRASP_M).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return;
        };
        let (robot, physics) = (&mut world.robots[index], &mut world.physics);
        let force_n = robot.arms[0].gripper.grip_on(physics, body);
        (robot.arms[0].touching, self.firm_ticks) = (Some(body), force_n.map_or(0, |_| self.firm_ticks + 1));
        if let Some(force_n) = force_n.filter(|_| self.firm_ticks >= FIRM_TICKS) {
            let force_n = if std::mem::take(&mut robot.is_weakened) { WEAK_GRIP_N } else { force_n };
            robot.arms[0].grasp(physics, (object, body), force_n);
        }
    }
}
