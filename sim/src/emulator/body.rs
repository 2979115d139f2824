//! The SO-101 as a rapier multibody under gravity, on its table.

use std::f32::consts::PI;

use phy_workspaces::figure::Solid;
use phy_workspaces::geometry::Point;
use phy_workspaces::robot::{self, ArmModel, Chain, Inertial};
use phy_workspaces::scene::Node;
use phy_workspaces::shape::WALL_M;
use phy_workspaces::so101;
use phy_workspaces::spatial::Pose3;
use rapier3d::prelude::*;

use super::Rig;
use crate::part::{Part, USUAL_FRICTION, point, upright, vector};
use crate::robot::linkage::{Gains, Link, LinkPlan, mass};
use crate::world::empty_physics;

pub(super) const JAW: usize = 5;
const HAND: usize = 4;
/// The jaw's angle as the arm lies when it is switched on.
const RESTING_JAW: f64 = 0.05;
/// That of a servo's rotor, through its gears.
const ROTOR_KG_M2: f32 = 0.006;
/// Both jaws press this hard on an object that is held. Friction alone would creep, so a joint then keeps it.
const GRASP_N: f64 = 1.5;

/// What a servo, its gears or a hand does to a joint.
#[derive(Clone, Copy)]
pub(super) struct Pull {
    pub toward: f64,
    pub gains: Gains,
}

struct Thing {
    id: String,
    body: RigidBodyHandle,
    parts: Vec<Part>,
}

struct Grasp {
    thing: usize,
    joint: ImpulseJointHandle,
    jaw: f64,
}

pub(super) struct Body {
    physics: PhysicsWorld,
    links: Vec<Link>,
    things: Vec<Thing>,
    grasp: Option<Grasp>,
    stand: Pose,
    chain: Chain,
}

fn parts_of_thing(node: &Node) -> Vec<Part> {
    let (Point { x, y, z }, color) = (node.size, node.rgb.unwrap_or([150, 160, 170]));
    let Some(floor) = node.surface.filter(|surface| surface.contains) else {
        return vec![Part::cuboid([x, y, z], [0.0; 3], color)];
    };
    let thickness = floor.z - node.bottom_z();
    let walls = [-1.0, 1.0].into_iter().flat_map(|side| {
        [
            Part::cuboid([WALL_M, y, z], [side * (x - WALL_M) / 2.0, 0.0, 0.0], color),
            Part::cuboid([x, WALL_M, z], [0.0, side * (y - WALL_M) / 2.0, 0.0], color),
        ]
    });
    walls.chain([Part::cuboid([x, y, thickness], [0.0, 0.0, (thickness - z) / 2.0], color)]).collect()
}

impl Body {
    pub fn build(rig: &Rig) -> Self {
        let (mut physics, base, table_z) = (empty_physics(), rig.base, rig.table_z);
        let stand = upright(base.point(), base.yaw);
        let mut parent = physics.insert_body(RigidBodyBuilder::fixed().pose(stand));
        physics.insert_collider(
            Part::cuboid([4.0, 4.0, 0.1], [0.0, 0.0, table_z - 0.0505], [0; 3]).collider(USUAL_FRICTION),
            Some(parent),
        );
        let ArmModel { chain, linkage, .. } = so101::arm(so101::DESIGN_RANGES, 0.0);
        let jaw = linkage.iter().flat_map(|linkage| &linkage.links).map(|finger| (&finger.link, chain.tool));
        let link = |(joint, (link, on_parent)): (usize, (&robot::Link, Pose3))| {
            let motor = rig.motors[joint];
            let travel = (motor.range_max - motor.range_min) as f32 * 2.0 * PI / 4095.0;
            let stops = if joint == JAW {
                [0.0, travel.min(3.0)]
            } else {
                [-0.5, 0.5].map(|end| end * travel.min(6.0))
            };
            let (limp, own) =
                (Gains { stiffness: 0.0, damping: 0.0, max_force: 0.0 }, Inertial::sum(&link.masses));
            let mass = mass(own.kg as f32, own.center.as_vec3(), ROTOR_KG_M2);
            let mut plan = LinkPlan::of(link, [on_parent, Pose3::IDENTITY], limp, mass);
            plan.joint.set_limits(JointAxis::AngX, stops);
            let link = Link::attach(&mut physics, parent, plan).drawn_as(&link.visuals, &Pose3::IDENTITY);
            let body = &mut physics.bodies[link.body];
            body.set_gravity_scale(1.0, true);
            *body.activation_mut() = RigidBodyActivation::cannot_sleep();
            parent = link.body;
            link
        };
        let arm = chain.links.iter().map(|link| (link, Pose3::IDENTITY));
        let links: Vec<Link> = arm.chain(jaw).enumerate().map(link).collect();
        links
            .iter()
            .zip(so101::PARKED.into_iter().chain([RESTING_JAW]))
            .for_each(|(link, angle)| link.set(&mut physics, &[angle]));
        let thing = |node: &Node| {
            let builder = if node.fixed { RigidBodyBuilder::fixed() } else { RigidBodyBuilder::dynamic() };
            let (body, parts) = (
                physics.insert_body(builder.pose(upright(node.center, node.yaw)).can_sleep(false)),
                parts_of_thing(node),
            );
            for part in &parts {
                physics.insert_collider(
                    part.collider(USUAL_FRICTION).mass(node.mass_kg.unwrap_or(0.02) as f32),
                    Some(body),
                );
            }
            Thing { id: node.id.clone(), body, parts }
        };
        let things = rig.nodes.iter().map(thing).collect();
        Self { physics, links, things, grasp: None, stand, chain }
    }

    pub fn angle(&self, joint: usize) -> f64 {
        self.links[joint].measure_position(&self.physics, 0)
    }

    pub fn speed(&self, joint: usize) -> f64 {
        self.links[joint].measure(&self.physics, 0).1
    }

    pub fn step(&mut self, mut pulls: [Pull; 6]) {
        let Pull { toward, gains } = pulls[JAW];
        match self.grasp.as_ref().map(|grasp| grasp.jaw) {
            // The object is what stops the jaw, for as long as the jaw presses on it.
            Some(jaw) if gains.stiffness > 0.0 && toward < jaw - 0.002 => pulls[JAW].toward = jaw,
            Some(_) => self.let_go(),
            None if toward < self.angle(JAW) - 0.01 => self.try_grasp(),
            None => {}
        }
        for (link, pull) in self.links.iter_mut().zip(pulls) {
            link.set_gains(&mut self.physics, pull.gains);
            link.drive(&mut self.physics, 0, pull.toward, 0.0);
        }
        self.physics.step();
    }

    fn try_grasp(&mut self) {
        let is_pinched = |thing: &Thing| {
            let presses =
                |link: &Link| link.contact_force(&self.physics, |body| body == thing.body) > GRASP_N;
            self.physics.bodies[thing.body].is_dynamic() && self.links[HAND..].iter().all(presses)
        };
        let Some(thing) = self.things.iter().position(is_pinched) else { return };
        let (hand, body) = (&self.links[HAND], self.things[thing].body);
        let joint = FixedJointBuilder::new()
            .local_frame1(hand.pose(&self.physics).inverse() * *self.physics.bodies[body].position());
        self.grasp = Some(Grasp {
            thing,
            joint: self.physics.insert_impulse_joint(hand.body, body, joint),
            jaw: self.angle(JAW),
        });
        self.set_touching(InteractionGroups::none());
    }

    fn let_go(&mut self) {
        self.grasp.take().map(|grasp| self.physics.remove_impulse_joint(grasp.joint));
        self.set_touching(InteractionGroups::all());
    }

    fn set_touching(&mut self, groups: InteractionGroups) {
        for &collider in self.links[HAND..].iter().flat_map(|link| &link.colliders) {
            self.physics.colliders[collider].set_collision_groups(groups);
        }
    }

    /// Takes what is held out of the jaws, downward.
    pub fn snatch(&mut self) -> Result<(), String> {
        let id = self.held().ok_or("the gripper holds nothing")?.to_owned();
        let below = self.fingertip();
        self.put(&id, below.with_z(below.z - 0.03), None)
    }

    pub fn put(&mut self, id: &str, middle: Point, yaw: Option<f64>) -> Result<(), String> {
        let body = self.things.iter().find(|thing| thing.id == id).ok_or("there is no such object")?.body;
        if self.held() == Some(id) {
            self.let_go();
        }
        let body = &mut self.physics.bodies[body];
        match yaw {
            Some(yaw) => body.set_position(upright(middle, yaw), true),
            None => body.set_translation(vector(middle), true),
        }
        Ok(())
    }

    pub fn held(&self) -> Option<&str> {
        Some(&self.things[self.grasp.as_ref()?.thing].id)
    }

    pub fn fingertip(&self) -> Point {
        point(self.links[HAND].pose(&self.physics) * self.chain.tool.translation.as_vec3())
    }

    pub fn places(&self) -> impl Iterator<Item = (&str, Point)> {
        self.things
            .iter()
            .map(|thing| (thing.id.as_str(), point(self.physics.bodies[thing.body].position().translation)))
    }

    pub fn solids(&self) -> Vec<Solid> {
        let base = self.chain.root_visuals.iter().map(|geom| Part::from(geom.clone()).placed(&self.stand));
        let mut parts: Vec<Part> = base.collect();
        self.links.iter().for_each(|link| link.draw(&self.physics, &mut parts));
        for thing in &self.things {
            parts.extend(
                thing.parts.iter().map(|part| part.placed(self.physics.bodies[thing.body].position())),
            );
        }
        parts.iter().map(Part::solid).collect()
    }
}
