//! A robot's body: an optional walking base, and arms with grippers.

mod arm;
mod base;
mod figure;
mod fingers;
mod fitted;
mod gripper;
pub(crate) mod linkage;
mod mechanism;
mod model;
mod profile;

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::Profile;
use phy_workspaces::robot::{Ground, RobotModel};
use phy_workspaces::spatial::Geom;
use rapier3d::prelude::{PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};

pub(crate) use self::arm::Arm;
pub(crate) use self::base::Base;
pub(crate) use self::fitted::{Footing, HandKeys, SO101};
pub(crate) use self::model::{DESK_ARM, MODELS, Model};
use self::profile::HEADROOM;
use crate::part::{Part, USUAL_FRICTION, upright};

const JOG_M_S: f64 = 0.1;
const CAMERAS_APART_M: f64 = 0.12;

pub(crate) struct Robot {
    pub model: Model,
    pub profile: Profile,
    pub base: Option<Base>,
    pub arms: Vec<Arm>,
    /// Its cameras, in the frame of the base.
    pub eyes: Vec<Point>,
    /// Its next grasp of something that stands free will be too weak to lift it.
    pub is_weakened: bool,
    trunk: RigidBodyHandle,
    bolted_at: Pose,
}

impl Robot {
    pub fn build(model: &Model, profile: &Profile, pose: Pose, physics: &mut PhysicsWorld) -> Self {
        let [length, width, top] = model.trunk_m;
        // It floats a little above the floor, since its legs are only drawn.
        let hull = Geom::cuboid([length, width, top - 0.05], [0.0, 0.0, (top + 0.05) / 2.0], model.color);
        let mount = |physics: &mut PhysicsWorld| {
            physics.insert_body(RigidBodyBuilder::fixed().pose(upright(pose.point(), pose.yaw)))
        };
        let pace = profile.cruise_m_s.zip(profile.limits.base_acceleration_m_s2);
        let mut base = pace.map(|(cruise, acceleration)| {
            Base::build(physics, hull.clone().into(), cruise, acceleration * HEADROOM * HEADROOM)
        });
        let trunk = base.as_ref().map(|base| base.link.body).unwrap_or_else(|| {
            let trunk = mount(physics);
            let root = model.root().into_iter().flat_map(|chain| &chain.root);
            for geom in (top > 0.05).then_some(&hull).into_iter().chain(root) {
                physics.insert_collider(Part::from(geom.clone()).collider(USUAL_FRICTION), Some(trunk));
            }
            trunk
        });
        let arms = model.arms.iter().map(|arm| {
            // On a bolted robot each arm is a multibody of its own, so that one can sleep while the other works.
            // A chain's first link may overlap its root, so those two must be of one multibody.
            let is_apart = base.is_none() && arm.fitted().is_none();
            let parent = if is_apart { mount(physics) } else { trunk };
            let mut built = arm.model(model.color, (top > 0.05).then(|| hull.clone()));
            // Its upper arm can then press on the trunk. With a shape between the two, paths keep them apart.
            for shoulder in built.chain.links.first_mut().into_iter().filter(|_| is_apart) {
                shoulder.geoms.push(Geom::sphere(0.01, [0.0; 3], model.color));
            }
            Arm::build(physics, parent, arm, built)
        });
        let mut arms: Vec<Arm> = arms.collect();
        base.iter_mut().for_each(|base| base.set_pose(physics, pose));
        for arm in &mut arms {
            arm.set_joints(physics, arm.model.home.clone());
            arm.gripper.set_positions(physics, [arm.model.gripper.opening_m / 2.0; 2]);
        }
        Self {
            model: model.clone(),
            profile: profile.clone(),
            base,
            arms,
            eyes: vec![Point::new(model.camera_offset_m[0], model.camera_offset_m[1], model.camera.height_m)],
            is_weakened: false,
            trunk,
            bolted_at: pose,
        }
    }

    pub fn id(&self) -> &str {
        &self.profile.id
    }

    pub fn robot_model(&self) -> RobotModel {
        let limit_m_s = self.profile.limits.tool_speed_m_s.unwrap_or(1.0);
        RobotModel {
            arms: self.arms.iter().map(|arm| arm.model.clone()).collect(),
            eyes: self.eyes.clone(),
            ground: Ground { name: "the floor", z: 0.0, clearance_m: 0.0 },
            tool_m_s: limit_m_s * HEADROOM,
            jog_m_s: JOG_M_S.min(limit_m_s / 2.0),
            stream_pace: 1.0,
            braking_s: arm::BRAKING_S,
            has_trajectory_controller: false,
        }
    }

    pub fn pose(&self, physics: &PhysicsWorld) -> Pose {
        self.base.as_ref().map_or(self.bolted_at, |base| base.pose(physics))
    }

    pub fn footprint(&self, physics: &PhysicsWorld) -> Footprint {
        Footprint::circle(self.pose(physics).point(), self.model.radius_m)
    }

    pub fn eye(&self, physics: &PhysicsWorld) -> Point {
        self.pose(physics).to_map(self.eyes[0])
    }

    /// One on the other side, which sees past an arm that is before the first.
    pub fn add_camera(&mut self) {
        let first = self.eyes[0];
        self.eyes.push(Point { y: if first.y == 0.0 { CAMERAS_APART_M } else { -first.y }, ..first });
    }

    pub fn arm_holding(&self, object: usize) -> Option<usize> {
        self.arms.iter().position(|arm| arm.gripper.held() == Some(object))
    }

    pub fn owns(&self, body: RigidBodyHandle) -> bool {
        body == self.trunk || self.arms.iter().any(|arm| arm.owns(body))
    }

    pub fn actuate(&mut self, physics: &mut PhysicsWorld) {
        self.base.iter_mut().for_each(|base| base.actuate(physics));
        self.arms.iter_mut().for_each(|arm| arm.actuate(physics));
    }

    pub fn brake(&mut self) {
        self.base.iter_mut().for_each(Base::brake);
        self.arms.iter_mut().for_each(Arm::brake);
    }

    pub fn is_asleep(&self, physics: &PhysicsWorld) -> bool {
        self.arms.iter().all(|arm| arm.is_asleep(physics))
    }

    pub fn is_moving(&self, physics: &PhysicsWorld) -> bool {
        let is_walking =
            |base: &Base| base.is_busy() || base.measured_velocity(physics).distance(Point::default()) > 0.01;
        self.base.as_ref().is_some_and(is_walking) || self.arms.iter().any(|arm| arm.is_moving(physics))
    }

    pub fn draw(&self, physics: &PhysicsWorld, with_trunk: bool, parts: &mut Vec<Part>) {
        if with_trunk {
            let stride_m = self.base.as_ref().filter(|base| base.is_busy()).map(|base| base.stride_m);
            let pose = physics.bodies[self.trunk].position();
            parts.extend(self.model.figure(stride_m).into_iter().map(|part| part.placed(pose)));
        }
        self.arms.iter().for_each(|arm| arm.draw(physics, parts));
    }
}
