//! A gripper's fingers as links with motors: the simulator's two that slide, or a robot's own.
//!
//! Each side is one spring toward its goal, up to the grip's force. Its other joints follow the one that leads it.

use std::sync::Arc;

use phy_workspaces::robot::{self, ArmModel, Linkage, Stop};
use phy_workspaces::spatial::{Pose3, Vec3};
use rapier3d::prelude::*;

use super::linkage::{Gains, Link, LinkPlan, mass};
use super::mechanism::{HAND_M, lumped};
use crate::part::Part;

const GAINS: Gains = Gains { stiffness: 5000.0, damping: 100.0, max_force: 30.0 };
/// What a finger's motor weighs at its pad, which keeps the solver steady on links of a few grams.
const ROTOR_KG: f64 = 0.5;
/// A follower stands for a rigid bar, so it is this much stiffer and stronger than its lead.
const FOLLOWER: f32 = 8.0;
/// Of a jaw on one hinge. It meets a wide object at a slant, and with a pad's friction would wedge it against the table.
const JAW_FRICTION: f32 = 0.3;

pub(super) struct Fingers {
    pub links: Vec<Link>,
    linkage: Option<Arc<Linkage>>,
}

impl Fingers {
    pub fn build(physics: &mut PhysicsWorld, hand: RigidBodyHandle, model: &ArmModel) -> Self {
        let links = match &model.linkage {
            Some(linkage) => own(physics, hand, linkage),
            None => sliding(physics, hand, &model.gripper),
        };
        Self { links, linkage: model.linkage.clone() }
    }

    pub fn force_n(&self) -> f64 {
        self.linkage.as_ref().map_or(GAINS.max_force.into(), |linkage| linkage.force_n)
    }

    /// The links of one side. A fixed jaw has none.
    pub fn of_side(&self, side: usize) -> impl Iterator<Item = (usize, &Link)> {
        let side_of = |index: usize| self.linkage.as_ref().map_or(index, |linkage| linkage.links[index].side);
        self.links.iter().enumerate().filter(move |(index, _)| side_of(*index) == side)
    }

    /// A robot's own fingers as the lead of one side is measured.
    fn measured(&self, physics: &PhysicsWorld, side: usize) -> Option<Stop> {
        let (linkage, lead) =
            self.linkage.as_ref().and_then(|linkage| Some((linkage, linkage.leads[side]?.link)))?;
        Some(linkage.stop_at(|stop| stop.positions[lead], self.links[lead].measure_position(physics, 0)))
    }

    /// How far out from the tool's origin each side's pad is.
    pub fn faces_m(&self, physics: &PhysicsWorld) -> [f64; 2] {
        [0, 1].map(|side| match self.linkage {
            Some(_) => self.measured(physics, side).map_or(0.0, |stop| stop.faces_m[side]),
            None => self.links[side].measure_position(physics, 0),
        })
    }

    /// Where each link is with the pads at these places, and whether it leads its side.
    fn positions(&self, faces_m: [f64; 2]) -> Vec<(&Link, f64, bool)> {
        let Some(linkage) = &self.linkage else {
            return self.links.iter().zip(faces_m).map(|(link, face_m)| (link, face_m, true)).collect();
        };
        let faces_m = if linkage.leads[1].is_none() { [faces_m[0] + faces_m[1], 0.0] } else { faces_m };
        let leads =
            linkage.leads.iter().enumerate().filter_map(|(side, lead)| Some((side, lead.as_ref()?.link)));
        let of_side = |(side, lead): (usize, usize)| {
            let stop = linkage.stop_at(|stop| stop.faces_m[side], faces_m[side]);
            self.of_side(side).map(move |(index, link)| (link, stop.positions[index], index == lead))
        };
        leads.flat_map(of_side).collect()
    }

    /// Only for building and restoring.
    pub fn set(&self, physics: &mut PhysicsWorld, faces_m: [f64; 2]) {
        self.positions(faces_m).into_iter().for_each(|(link, position, _)| link.set(physics, &[position]));
    }

    pub fn drive(&self, physics: &mut PhysicsWorld, faces_m: [f64; 2]) {
        let leads = self.positions(faces_m).into_iter().filter(|(_, _, leads)| *leads);
        leads.for_each(|(link, position, _)| link.drive(physics, 0, position, 0.0));
    }

    /// Called on each tick.
    pub fn follow(&self, physics: &mut PhysicsWorld) {
        let Some(linkage) = self.linkage.as_ref().filter(|_| !self.links[0].is_asleep(physics)) else {
            return;
        };
        for side in (0..2).filter(|side| self.of_side(*side).count() > 1) {
            let Some((stop, lead)) = self.measured(physics, side).zip(linkage.leads[side]) else { continue };
            let followers = self.of_side(side).filter(|(index, _)| *index != lead.link);
            followers.for_each(|(index, link)| link.drive(physics, 0, stop.positions[index], 0.0));
        }
    }
}

fn sliding(physics: &mut PhysicsWorld, hand: RigidBodyHandle, model: &robot::Gripper) -> Vec<Link> {
    let attach = |(side, finger): (f32, _)| {
        let joint = PrismaticJointBuilder::new(Vector::Y * side).local_anchor1(Vector::X * HAND_M as f32);
        let plan = LinkPlan {
            joint: joint.build().into(),
            axes: &[JointAxis::LinX],
            gains: GAINS,
            mass: mass(0.1, Vector::ZERO, 1e-4),
            parts: vec![Part::from(finger)],
        };
        Link::attach(physics, hand, plan)
    };
    [1.0, -1.0].into_iter().zip(model.fingers(0.0)).map(attach).collect()
}

fn own(physics: &mut PhysicsWorld, hand: RigidBodyHandle, linkage: &Linkage) -> Vec<Link> {
    let mut links: Vec<Link> = Vec::new();
    for (index, finger) in linkage.links.iter().enumerate() {
        let lead = linkage.leads[finger.side];
        let lever =
            if finger.link.joint.slides { 1.0 } else { lead.map_or(0.05, |lead| lead.lever.min(0.2)) };
        let leads = lead.is_some_and(|lead| lead.link == index);
        let (square, firmness) = (lever.powi(2) as f32, if leads { 1.0 } else { FOLLOWER });
        let gains = Gains {
            stiffness: GAINS.stiffness * square * firmness,
            damping: GAINS.damping * square,
            max_force: (linkage.force_n * lever) as f32 * firmness,
        };
        let (parent, on_parent) = match finger.parent {
            Some(parent) => (links[parent].body, Pose3::IDENTITY),
            None => (hand, Pose3::from_translation(Vec3::X * HAND_M)),
        };
        let mass = lumped(&finger.link.masses, &Pose3::IDENTITY, 0.01);
        let mut plan = LinkPlan::of(&finger.link, [on_parent, Pose3::IDENTITY], gains, mass);
        if leads {
            // The fingers do not collide with each other, so a stop keeps them from crossing.
            let [closed, open] =
                [0, linkage.stops.len() - 1].map(|stop| linkage.stops[stop].positions[index] as f32);
            let beyond = open + (open - closed) / 10.0;
            plan.joint.set_limits(plan.axes[0], [closed.min(beyond), closed.max(beyond)]);
        }
        let link = Link::attach(physics, parent, plan).drawn_as(&finger.link.visuals, &Pose3::IDENTITY);
        link.set_armature(physics, ROTOR_KG * lever.powi(2));
        if !finger.link.joint.slides
            && linkage.links.iter().filter(|other| other.side == finger.side).count() == 1
        {
            link.colliders
                .iter()
                .for_each(|collider| physics.colliders[*collider].set_friction(JAW_FRICTION));
        }
        links.push(link);
    }
    links
}
