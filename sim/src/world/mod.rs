//! The true state of the simulated world.

mod displacing;
mod disturbing;
mod doors;
mod grasping;
mod injection;
mod instruments;
mod liquid;
mod look_alike;
mod mishaps;
mod object;
mod optics;
mod pouring;
mod roadblock;
mod stepping;
pub(crate) mod truth;
mod views;

use std::time::{Duration, Instant};

use phy_motion::Floor;
use phy_workspaces::figure::Solid;
use phy_workspaces::geometry::{Bounds, Footprint};
use phy_workspaces::goal::Goal;
use rapier3d::prelude::{PhysicsWorld, RigidBodyBuilder, SpringCoefficients, Vector};

pub(crate) use self::liquid::Liquid;
pub(crate) use self::mishaps::{Mishaps, Moment, Trigger};
pub(crate) use self::object::Object;
pub(crate) use self::optics::Optics;
pub(crate) use self::pouring::Puddle;
pub(crate) use self::roadblock::Roadblock;
pub(crate) use self::views::Views;
use crate::TICK_S;
use crate::part::{Part, USUAL_FRICTION};
use crate::robot::Robot;
use crate::scenario::Scenario;

pub(crate) const GRAVITY: f64 = 9.81;

pub(crate) struct World {
    pub physics: PhysicsWorld,
    pub objects: Vec<Object>,
    pub robots: Vec<Robot>,
    pub room: Bounds,
    pub furniture: Vec<Footprint>,
    /// What the world was built from: places and calibrations.
    pub seed: u64,
    /// For the noise that is drawn as it runs. A fork may change it.
    pub noise_seed: u64,
    pub tick: u64,
    pub mishaps: Mishaps,
    pub views: Views,
    /// The scenario's, by which a fault tells finished work.
    goals: Vec<Goal>,
    /// Of the scenario's goals. It is noted when an action ends or a stream waits, and never for the last stage.
    pub stage_reached: u32,
    /// The wall time spent inside rapier's step.
    pub stepping: Duration,
}

impl World {
    pub fn build(scenario: &Scenario, seed: u64) -> Self {
        let mut physics = empty_physics();
        let building = physics.insert_body(RigidBodyBuilder::fixed());
        for part in room_parts(scenario.room) {
            physics.insert_collider(part.collider(USUAL_FRICTION), Some(building));
        }
        let spares = roadblock::spares(scenario).into_iter().chain(look_alike::spares(scenario));
        let specs = scenario.layout(seed).into_iter().chain(spares).enumerate();
        let objects = specs
            .map(|(index, spec)| Object::build(index, spec, &scenario.faults, seed, &mut physics))
            .collect();
        let robots = scenario
            .robots
            .iter()
            .map(|spec| Robot::build(&spec.model, &spec.profile, spec.pose, &mut physics))
            .collect();
        let furniture =
            scenario.objects.iter().filter(|spec| spec.kind.is_furniture()).map(|spec| spec.footprint());
        let mut world = Self {
            physics,
            objects,
            robots,
            room: scenario.room,
            furniture: furniture.collect(),
            seed,
            noise_seed: seed,
            tick: 0,
            mishaps: Mishaps::default(),
            views: Views::default(),
            goals: scenario.goals().to_vec(),
            stage_reached: 0,
            stepping: Duration::ZERO,
        };
        world.store_look_alikes();
        world.block_places(&scenario.faults);
        world.prepare();
        world
    }

    /// Rays find no collider, and nothing counts as awake, before a first step.
    pub fn prepare(&mut self) {
        self.physics.step();
    }

    pub fn is_asleep(&self) -> bool {
        self.physics.islands.num_active_bodies() == 0
    }

    /// Advances one tick.
    pub fn step(&mut self) {
        self.tick += 1;
        for robot in &mut self.robots {
            robot.actuate(&mut self.physics);
        }
        if self.is_asleep() {
            return;
        }
        let began = Instant::now();
        stepping::step(&mut self.physics);
        self.stepping += began.elapsed();
        for index in 0..self.objects.len() {
            let object = &self.objects[index];
            if object.spec.kind.is_loose() && !self.physics.bodies[object.body].is_sleeping() {
                object.resist_rolling(&mut self.physics);
                if object.liquid.ml() > 0.0 || object.stream.is_some() {
                    self.run_over(index);
                }
            }
        }
        for robot in 0..self.robots.len() {
            for arm in 0..self.robots[robot].arms.len() {
                let held = self.robots[robot].arms[arm].gripper.held();
                // Two grips on one object share its weight.
                let alone = held.filter(|&object| self.holders(object).count() == 1);
                let friction = alone.map(|object| self.objects[object].friction);
                self.robots[robot].arms[arm].feel(&mut self.physics, friction);
            }
        }
    }

    /// What the furniture leaves a robot.
    pub fn floor(&self, robot: usize) -> Floor {
        Floor::new(&self.robots[robot].profile, Some(self.room), self.furniture.iter().copied())
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.objects.iter().position(|object| object.spec.id == id)
    }

    /// The robots and arms that hold an object.
    pub fn holders(&self, object: usize) -> impl Iterator<Item = (usize, usize)> {
        self.robots
            .iter()
            .enumerate()
            .filter_map(move |(index, robot)| Some((index, robot.arm_holding(object)?)))
    }

    /// Everything to draw. `camera_owner` does not see its own head and trunk.
    pub fn solids(&self, camera_owner: Option<usize>) -> Vec<Solid> {
        let mut parts = self.surroundings(camera_owner);
        for (index, object) in
            self.objects.iter().enumerate().filter(|(_, object)| !object.spec.is_in_store())
        {
            object.draw(&self.physics, &mut parts);
            parts.extend(self.is_damaged(index).then(|| object.crack(&self.physics)));
        }
        parts.iter().map(Part::solid).collect()
    }

    /// All of that but the objects.
    pub fn surroundings(&self, camera_owner: Option<usize>) -> Vec<Part> {
        let mut parts = room_parts(self.room);
        for (index, robot) in self.robots.iter().enumerate() {
            robot.draw(&self.physics, camera_owner != Some(index), &mut parts);
        }
        parts.extend(self.mishaps.puddles.iter().map(Puddle::part));
        parts
    }
}

pub(crate) fn empty_physics() -> PhysicsWorld {
    let mut physics = PhysicsWorld::new();
    physics.gravity = Vector::Z * -GRAVITY as f32;
    // With rapier's defaults, fingers sink into what they grip and it spins or creeps.
    let parameters = &mut physics.integration_parameters;
    parameters.dt = TICK_S as f32;
    parameters.contact_recycling = false;
    parameters.friction_in_bias_pass = true;
    parameters.contact_softness = SpringCoefficients::new(120.0, 10.0);
    parameters.static_contact_softness = SpringCoefficients::new(120.0, 10.0);

    physics
}

/// The floor and four walls. The floor lies a hair low, so that a mat at height zero shows.
fn room_parts(room: Bounds) -> Vec<Part> {
    const WALL: [u8; 3] = [226, 222, 212];
    let (x, y, height) = (room.max.x, room.max.y, 1.2);
    let mut parts = vec![Part::cuboid([2.0 * x, 2.0 * y, 0.2], [0.0, 0.0, -0.1005], [72, 80, 92])];
    for side in [-1.0, 1.0] {
        parts.push(Part::cuboid([0.1, 2.0 * y, height], [side * (x + 0.05), 0.0, height / 2.0], WALL));
        parts.push(Part::cuboid([2.0 * x, 0.1, height], [0.0, side * (y + 0.05), height / 2.0], WALL));
    }
    parts
}
