//! The world as it is stored with each result.
//!
//! It names positions and contents rather than rapier's own structures, so that it outlives an upgrade of
//! rapier. Robots come back at a standstill. The scenario and the seed supply all that never changes.

mod format1;

use phy_perception::Track;
use phy_skills::Memory;
use phy_workspaces::geometry::Pose;
use phy_workspaces::robot::Joints;
use rapier3d::prelude::{Pose as BodyPose, Rotation, Vector};
use serde::{Deserialize, Serialize};

use crate::world::{Liquid, Mishaps, Views, World};

const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    format: u32,
    tick: u64,
    objects: Vec<LooseObject>,
    robots: Vec<RobotBody>,
    memory: Option<Memory>,
    /// In place of `memory`, in format 1.
    #[serde(skip_serializing)]
    belief: Option<format1::Belief>,
    #[serde(default)]
    noise_seed: Option<u64>,
    #[serde(default)]
    mishaps: Mishaps,
    #[serde(default)]
    views: Option<Views>,
    #[serde(default)]
    stage_reached: u32,
}

#[derive(Serialize, Deserialize)]
struct LooseObject {
    id: String,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    spin: [f32; 3],
    liquid: Liquid,
    #[serde(default)]
    counted_ml: f64,
    /// In place of `counted_ml`, in format 1.
    #[serde(skip_serializing)]
    load: Option<format1::Load>,
}

#[derive(Serialize, Deserialize)]
struct RobotBody {
    pose: Pose,
    arms: Vec<ArmBody>,
    #[serde(default)]
    is_weakened: bool,
}

#[derive(Serialize, Deserialize)]
struct ArmBody {
    joints: Joints,
    fingers: [f64; 2],
    /// The object held, and the force of the grip.
    grip: Option<(String, f64)>,
}

impl Snapshot {
    pub fn read(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Head { format: 1..=FORMAT } => serde_json::from_str(text).map_err(|error| error.to_string()),
            Head { format } => Err(format!("its snapshot has format {format}, from a newer phy-console")),
        }
    }

    pub fn take(world: &World, memory: Memory) -> Self {
        let physics = &world.physics;
        let objects = world.objects.iter().filter(|object| !object.spec.kind.is_fixed()).map(|object| {
            let body = &physics.bodies[object.body];
            LooseObject {
                id: object.spec.id.clone(),
                position: body.translation().to_array(),
                rotation: body.rotation().to_array(),
                velocity: body.linvel().to_array(),
                spin: body.angvel().to_array(),
                liquid: object.liquid.clone(),
                counted_ml: object.counted_ml,
                load: None,
            }
        });
        let robots = world.robots.iter().map(|robot| {
            let arms = robot.arms.iter().map(|arm| ArmBody {
                joints: arm.joints(physics),
                fingers: arm.gripper.positions(physics),
                grip: arm
                    .gripper
                    .hold
                    .as_ref()
                    .map(|hold| (world.objects[hold.object].spec.id.clone(), hold.force_n)),
            });
            RobotBody { pose: robot.pose(physics), arms: arms.collect(), is_weakened: robot.is_weakened }
        });
        Self {
            format: FORMAT,
            tick: world.tick,
            objects: objects.collect(),
            robots: robots.collect(),
            memory: Some(memory),
            belief: None,
            noise_seed: Some(world.noise_seed),
            mishaps: world.mishaps.clone(),
            views: Some(world.views.clone()),
            stage_reached: world.stage_reached,
        }
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Whether a world has the same loose objects, and those that are in no hand at the same places.
    pub fn agrees_with(&self, world: &World) -> bool {
        let is_held = |id: &str| {
            self.robots
                .iter()
                .flat_map(|robot| &robot.arms)
                .any(|arm| arm.grip.as_ref().is_some_and(|grip| grip.0 == id))
        };
        let loose: Vec<_> = world.objects.iter().filter(|object| !object.spec.kind.is_fixed()).collect();
        loose.len() == self.objects.len()
            && loose.iter().zip(&self.objects).all(|(object, stored)| {
                let gap = object.pose(&world.physics).translation.distance(stored.position.into());
                object.spec.id == stored.id && (gap < 0.005 || is_held(&stored.id))
            })
    }

    /// Applies the snapshot to a world that has just been built, and returns what was believed.
    pub fn restore(self, world: &mut World) -> Result<Memory, String> {
        let misfit = || "its snapshot is of another scenario".to_owned();
        if self.robots.len() != world.robots.len() {
            return Err(misfit());
        }
        let mut held = Vec::new();
        for (index, stored) in self.robots.into_iter().enumerate() {
            let (robot, physics) = (&mut world.robots[index], &mut world.physics);
            robot.is_weakened = stored.is_weakened;
            robot.base.iter_mut().for_each(|base| base.set_pose(physics, stored.pose));
            for (number, (arm, stored)) in robot.arms.iter_mut().zip(stored.arms).enumerate() {
                if stored.joints.len() != arm.targets.len() {
                    return Err(misfit());
                }
                arm.set_joints(physics, stored.joints);
                arm.gripper.set_positions(physics, stored.fingers);
                held.extend(stored.grip.map(|(id, force_n)| (index, number, id, force_n)));
            }
        }
        let mut sources = Vec::new();
        for stored in self.objects {
            let index = world.index_of(&stored.id).ok_or_else(misfit)?;
            sources.extend(stored.load.as_ref().map(|load| (index, load.source)));
            let object = &mut world.objects[index];
            let body = &mut world.physics.bodies[object.body];
            body.set_position(
                BodyPose::from_parts(stored.position.into(), Rotation::from_array(stored.rotation)),
                true,
            );
            let is_held = held.iter().any(|(_, _, id, _)| *id == stored.id);
            body.set_linvel(if is_held { Vector::ZERO } else { stored.velocity.into() }, true);
            body.set_angvel(if is_held { Vector::ZERO } else { stored.spin.into() }, true);
            object.liquid = stored.liquid;
            object.counted_ml = stored.load.map_or(stored.counted_ml, |load| load.counted_ml);
        }
        for (robot, arm, id, force_n) in held {
            let object = world.index_of(&id).ok_or_else(misfit)?;
            world.robots[robot].arms[arm].grasp(
                &mut world.physics,
                (object, world.objects[object].body),
                force_n,
            );
        }
        world.mishaps = self.mishaps;
        world.stage_reached = self.stage_reached;
        world.views =
            self.views.or(self.belief.as_ref().map(format1::Belief::past_views)).unwrap_or_default();
        for roadblock in std::mem::take(&mut world.mishaps.roadblocks) {
            world.set_up(roadblock).ok_or_else(misfit)?;
        }
        for (copy, spot) in std::mem::take(&mut world.mishaps.look_alikes) {
            world.take_from_store(copy, spot).ok_or_else(misfit)?;
        }
        (world.tick, world.noise_seed) = (self.tick, self.noise_seed.unwrap_or(world.seed));
        world.prepare();
        let memory = self.memory.or_else(|| self.belief?.migrate(world, &sources));
        // A stranger's ref is the tracker's own.
        let fits = |track: &Track| track.stranger.is_some() || world.index_of(&track.node.id).is_some();
        memory.filter(|memory| memory.tracker.tracks().iter().all(fits)).ok_or_else(misfit)
    }
}
