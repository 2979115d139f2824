//! Puts a gripper on a chain: the description's own, or else the simulator's.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_model::Problem;
use phy_model::robot::{Chain, Gripper, Linkage};
use phy_model::spatial::{Pose3, Quat, Vec3, along};

use super::Mounting;
use super::assembly::{Parts, assemble};
use super::fingers::Fingers;
use super::jaws::{self, Jaws};
use crate::description::{Camera, Description, Joint, JointKind};

/// A shorter offset says nothing of a direction, since a flange may be recessed.
const LEAST_OFFSET_M: f64 = 0.04;
const ON_AXIS_M: f64 = 0.005;
/// The angles at which the simulator's gripper may be bolted on. A wrong one leaves the last joint at the end of its range.
const TURNS: [f64; 4] = [0.0, PI, FRAC_PI_2, -FRAC_PI_2];
/// Its palm has room for this much of the link that it is on. On a longer link it moves out to the end.
const PALM_ROOM_M: f64 = 0.05;

/// A chain with a gripper, turned one way about the tool's axis.
#[derive(Clone)]
pub(super) struct Handed {
    pub chain: Chain,
    pub gripper: Gripper,
    pub linkage: Option<Linkage>,
    /// From the link that carries the gripper to the tool.
    pub hand_m: f64,
}

pub(super) struct Hand {
    /// The link that carries the gripper, and where that points in the link's frame.
    pub tip: usize,
    pub axis: Vec3,
    /// In the frame of the chain's last link.
    pub camera: Option<Camera>,
    pub choices: Vec<Handed>,
}

impl Hand {
    /// The first `shared` joints on the way to `tip` are held at rest.
    pub fn on(
        description: &Description,
        tip: usize,
        shared: usize,
        mounting: &Mounting,
    ) -> Result<Self, Problem> {
        let last = description.joints_to(tip).into_iter().rfind(|joint| joint.moves());
        let rigid = description.branch(last.map_or(tip, |last| last.child), |joint| !joint.moves());
        let frame_of = |link: usize| rigid.iter().find(|(own, _)| *own == link).map(|(_, frame)| *frame);
        let camera = |camera: &Camera| Some(Camera { pose: frame_of(camera.link)? * camera.pose, ..*camera });
        let (camera, frame) =
            (description.cameras.iter().find_map(camera), frame_of(tip).unwrap_or_default());
        let stated = mounting.tip_axis.map(|axis| frame.rotation * axis);
        let own = last
            .filter(|_| mounting.keeps_own_gripper)
            .and_then(|last| Some((last.child, own(description, last, stated)?)));
        let Some((wrist, (palm, jaws))) = own else {
            let axis = mounting.tip_axis.unwrap_or_else(|| likely_axis(description, tip, last, &frame));
            return Ok(Self {
                tip,
                axis,
                camera,
                choices: with_ours(description, tip, axis, shared, mounting)?,
            });
        };
        let Jaws { tool, gripper, linkage } = jaws;
        let (mut chain, _) = assemble(description, wrist, shared)?;
        chain.links.last_mut().into_iter().for_each(|link| palm.clone().put_on(link));
        chain.tool = tool;
        let ahead = tool.rotation * Vec3::X;
        let hand_m = (tool.translation - frame.translation)
            .dot(ahead)
            .max(gripper.finger_m[0])
            .min(tool.translation.length());
        let flipped = (!gripper.has_fixed_jaw).then(|| Handed {
            chain: Chain { tool: tool * rolled(PI), ..chain.clone() },
            gripper,
            linkage: Some(flipped(linkage.clone())),
            hand_m,
        });
        let choices =
            [Handed { chain, gripper, linkage: Some(linkage), hand_m }].into_iter().chain(flipped).collect();
        Ok(Self { tip, axis: frame.rotation.conjugate() * ahead, camera, choices })
    }
}

fn rolled(angle: f64) -> Pose3 {
    Pose3::from_rotation(Quat::from_rotation_x(angle))
}

/// The same fingers, for a tool's frame that is half a turn round.
fn flipped(mut linkage: Linkage) -> Linkage {
    for finger in &mut linkage.links {
        finger.side = 1 - finger.side;
        if finger.parent.is_none() {
            finger.link.origin = rolled(PI) * finger.link.origin;
        }
    }
    linkage.leads.reverse();
    linkage.stops.iter_mut().for_each(|stop| stop.faces_m.reverse());
    linkage
}

fn nearest_axis(way: Vec3) -> Vec3 {
    let axes = Vec3::AXES.into_iter().flat_map(|axis| [axis, Vec3::ZERO - axis]);
    axes.max_by(|a, b| a.dot(way).total_cmp(&b.dot(way))).unwrap_or(Vec3::Z)
}

/// What the last link carries, and its jaws. They point along the last joint if they lie that way.
fn own(description: &Description, last: &Joint, stated: Option<Vec3>) -> Option<(Parts, Jaws)> {
    let fingers = Fingers::past(description, last.child)?;
    let frames = fingers.frames(&fingers.posture(&[]));
    let geoms = fingers
        .members
        .iter()
        .filter_map(|(link, carrier, frame)| Some((*link, frames[(*carrier)?] * *frame)));
    let middles = geoms.flat_map(|(link, frame)| {
        description.colliders(link).into_iter().map(move |geom| geom.placed(&frame))
    });
    let way = middles.flat_map(|geom| geom.bounds()).sum::<Vec3>().try_normalize()?;
    let roll = Some(last.axis * last.axis.dot(way).signum()).filter(|axis| axis.dot(way) > 0.7);
    let ahead = stated.or(roll).unwrap_or_else(|| nearest_axis(way));
    let palm = fingers.parts(None, ahead);
    jaws::measure(&fingers, &palm.geoms, ahead).map(|jaws| (palm, jaws))
}

fn with_ours(
    description: &Description,
    tip: usize,
    axis: Vec3,
    shared: usize,
    mounting: &Mounting,
) -> Result<Vec<Handed>, Problem> {
    let (mut chain, frame) = assemble(description, tip, shared)?;
    let mut parts = Parts::default();
    parts.add(description, tip, &frame, None);
    let mut flange = frame * along(axis);
    let mut front_m = f64::MIN;
    if let Some(link) = chain.links.last_mut() {
        parts.put_on(link);
        front_m = link
            .geoms
            .iter()
            .map(|geom| geom.placed(&flange.inverse()).bounds()[1].x)
            .fold(front_m, f64::max);
    }
    if front_m > PALM_ROOM_M {
        flange = flange.prepend_translation(Vec3::X * front_m);
    }
    let turned = |turn: f64| {
        let (mut chain, hand, mut palm) = (chain.clone(), flange * rolled(turn), Parts::default());
        mounting.palm.iter().for_each(|geom| palm.add_geom(geom.placed(&hand)));
        chain.links.last_mut().into_iter().for_each(|link| palm.clone().put_on(link));
        chain.tool = hand.prepend_translation(Vec3::X * mounting.hand_m);
        Handed { chain, gripper: mounting.gripper, linkage: None, hand_m: mounting.hand_m }
    };
    Ok(TURNS.map(turned).into())
}

/// One of the six directions along the tip's axes: toward what follows it, or else on from what comes before.
/// `frame` is the tip's in the last joint's.
fn likely_axis(description: &Description, tip: usize, last: Option<&Joint>, frame: &Pose3) -> Vec3 {
    let onward = description.branch(tip, |_| true).iter().map(|(_, frame)| frame.translation).sum();
    let inward = description.joints_to(tip).into_iter().rev().scan(Pose3::IDENTITY, |frame, joint| {
        *frame = joint.origin * *frame;
        Some(-frame.inverse().translation)
    });
    let way = [onward].into_iter().chain(inward).find(|way: &Vec3| way.length() > LEAST_OFFSET_M);
    let way = way.map_or(Vec3::Z, Vec3::normalize);
    // By custom a flange's Z points out, along its joint.
    let is_customary = last.is_some_and(|last| {
        (frame.rotation * Vec3::Z).dot(last.axis).abs() > 0.99
            && (way.z > -0.3 || last.kind == JointKind::Prismatic)
    });
    // A tip on the last joint's axis is rolled by it.
    let on_axis = last.filter(|last| last.axis.cross(frame.translation).length() < ON_AXIS_M);
    let roll =
        on_axis.map(|last| frame.rotation.conjugate() * last.axis).filter(|roll| roll.dot(way).abs() > 0.25);
    if is_customary { Vec3::Z } else { nearest_axis(roll.map_or(way, |roll| roll * roll.dot(way))) }
}
