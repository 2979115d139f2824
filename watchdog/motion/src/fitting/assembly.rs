//! From a description's tree to the chain that ends in one hand.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;
use std::sync::Arc;

use phy_model::Problem;
use phy_model::robot::{self, Chain, Inertial};
use phy_model::spatial::{Geom, Pose3, Shape, Vec3};
use phy_model::text::excerpt;

use crate::description::{Description, Drive, Joint, JointKind, Link};
use crate::mesh::{hull, slabs};

/// A jog's axes other than the joints.
const OTHER_AXES: [&str; 4] = ["forward", "left", "up", "gripper"];
const JOINT_COUNT: RangeInclusive<usize> = 3..=12;
/// For a joint that states none, in N m or N and in rad/s or m/s. A slide may have to lift the whole arm.
const USUAL_TORQUE: f64 = 100.0;
const USUAL_FORCE: f64 = 1000.0;
const USUAL_VELOCITY: f64 = 2.0;
/// Three turns. A wider range is most likely in degrees.
const WIDEST_RAD: f64 = 19.0;
const LONGEST_SLIDE_M: f64 = 10.0;
const NARROWEST_RANGE: f64 = 0.02;
/// The radius of the rod that stands in for a mesh, as a share of all the chain's offsets.
const ROD_SHARE: f64 = 0.03;
const HULL_POINTS: usize = 48;

/// All that one moving joint carries, in its frame.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub geoms: Vec<Geom>,
    pub visuals: Vec<Geom>,
    pub masses: Vec<Inertial>,
}

impl Parts {
    /// Each mesh collides as its hull, or as slabs across an axis.
    pub fn add(&mut self, description: &Description, link: usize, frame: &Pose3, slab_axis: Option<Vec3>) {
        for geom in description.colliders(link).iter().map(|geom| geom.placed(frame)) {
            let Shape::Mesh(mesh) = &geom.shape else {
                self.geoms.push(geom);
                continue;
            };
            let hulls = match slab_axis {
                Some(axis) => slabs(mesh, geom.pose.rotation.conjugate() * axis),
                None => vec![hull(mesh, HULL_POINTS)],
            };
            self.geoms
                .extend(hulls.into_iter().map(|hull| Geom { shape: Shape::Mesh(Arc::new(hull)), ..geom }));
        }
        self.show(description, link, frame);
        self.masses.extend(description.masses(link).iter().map(|mass| mass.placed(frame)));
    }

    fn show(&mut self, description: &Description, link: usize, frame: &Pose3) {
        self.visuals.extend(description.visuals(link).iter().map(|geom| geom.placed(frame)));
    }

    pub fn add_geom(&mut self, geom: Geom) {
        self.visuals.push(geom.clone());
        self.geoms.push(geom);
    }

    pub fn put_on(self, link: &mut robot::Link) {
        link.geoms.extend(self.geoms);
        link.visuals.extend(self.visuals);
        link.masses.extend(self.masses);
    }

    /// What hangs beside the way that `onward` takes. A part that moves, such as a head, is only drawn.
    fn add_fixtures(&mut self, description: &Description, onward: &Joint, frame: &Pose3) {
        let is_beside = |joint: &Joint| joint.child != onward.child;
        let fixed = description.branch(onward.parent, |joint| is_beside(joint) && !joint.moves());
        let is_shown = |joint: &Joint| is_beside(joint) && !(joint.moves() && description.begins_limb(joint));
        for (link, pose) in description.branch(onward.parent, is_shown) {
            match fixed.iter().any(|(other, _)| *other == link) {
                true => self.add(description, link, &(*frame * pose), None),
                false => self.show(description, link, &(*frame * pose)),
            }
        }
    }
}

/// The chain up to a link, without that link itself, and that link's frame in the chain's last. The root link is at the
/// origin. The first `shared` joints of the way are held at rest.
pub(super) fn assemble(
    description: &Description,
    end: usize,
    shared: usize,
) -> Result<(Chain, Pose3), Problem> {
    let way = description.joints_to(end);
    way.iter().skip(shared).try_for_each(|joint| require_supported(joint))?;
    let count = way.iter().skip(shared).filter(|joint| joint.moves()).count();
    if !JOINT_COUNT.contains(&count) {
        let Link { name, place, .. } = &description.links[end];
        let (least, most) = JOINT_COUNT.into_inner();
        let problem = place.problem(format!("{count} moving joints lead to `{}`", excerpt(name)));
        return Err(
            problem.remedy(format!("an arm has {least} to {most}; the scenario's `tip` names its last link"))
        );
    }
    let rod_m = ROD_SHARE * way.iter().map(|joint| joint.origin.translation.length()).sum::<f64>();
    let (mut chain, mut frame) = (Chain::default(), Pose3::IDENTITY);
    for (index, joint) in way.into_iter().enumerate() {
        let mut parts = Parts::default();
        parts.add_fixtures(description, joint, &frame);
        stand_in(description, frame, joint, rod_m).into_iter().for_each(|rod| parts.add_geom(rod));
        match chain.links.last_mut() {
            Some(link) => parts.put_on(link),
            None => {
                chain.root.extend(parts.geoms);
                chain.root_visuals.extend(parts.visuals);
            }
        }
        if joint.moves() && index >= shared {
            let mut link = link_of(joint, frame * joint.origin);
            link.joint.name = distinct(&chain, &joint.name);
            chain.links.push(link);
            frame = Pose3::IDENTITY;
        } else {
            frame *= joint.pose(joint.rest());
        }
    }
    Ok((chain, frame))
}

/// With nothing on it yet.
pub(super) fn link_of(joint: &Joint, origin: Pose3) -> robot::Link {
    let slides = joint.kind == JointKind::Prismatic;
    let own = robot::Joint {
        name: plain(&joint.name),
        slides,
        axis: joint.axis,
        limits: if joint.kind == JointKind::Continuous { [-TAU, TAU] } else { joint.range },
        margin: if slides { 0.002 } else { 0.01 },
        speed: joint.velocity.unwrap_or(USUAL_VELOCITY),
        effort: joint.effort.unwrap_or(if slides { USUAL_FORCE } else { USUAL_TORQUE }).min(1e6),
    };
    robot::Link { origin, armature: joint.armature, ..robot::Link::hinged(own, Vec3::ZERO, Vec::new()) }
}

fn distinct(chain: &Chain, name: &str) -> String {
    let (mut name, taken) = (plain(name), || chain.joints().map(|other| &*other.name).chain(OTHER_AXES));
    while taken().any(|other| other.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

/// A name from the file as it can stand in a table, a prompt or a command.
pub(super) fn plain(name: &str) -> String {
    name.chars().take(48).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn require_supported(joint: &Joint) -> Result<(), Problem> {
    let refuse = |why: &str, remedy: &str| {
        Err(joint.place.problem(format!("the joint `{}` {why}", excerpt(&joint.name))).remedy(remedy))
    };
    let [lower, upper] = joint.range;
    let farthest = lower.abs().max(upper.abs());
    match joint.kind {
        JointKind::Fixed => Ok(()),
        JointKind::Floating | JointKind::Planar => {
            refuse("is floating, planar or a ball, and an arm is bolted down", "make it fixed")
        }
        _ if matches!(joint.drive, Drive::Mimic { .. }) => refuse(
            "mimics another, which is simulated only in a gripper",
            "if it is a finger, name a link before it as the scenario's `tip`",
        ),
        _ if joint.axis == Vec3::ZERO => refuse("has an axis with no direction", "write one such as 0 0 1"),
        _ if joint.velocity.is_some_and(|velocity| velocity < 0.01) => {
            refuse("has a velocity under 0.01", "write it in rad/s or m/s")
        }
        JointKind::Continuous => Ok(()),
        _ if upper - lower < NARROWEST_RANGE => refuse(
            &format!("has no room to move between {lower} and {upper}"),
            "set its lower limit below its upper, or make it fixed",
        ),
        JointKind::Revolute if farthest > WIDEST_RAD => {
            refuse("turns more than three times round", "write its limits in radians, or make it continuous")
        }
        JointKind::Prismatic if farthest > LONGEST_SLIDE_M => {
            refuse("slides more than 10 m", "write its limits in metres")
        }
        JointKind::Revolute | JointKind::Prismatic => Ok(()),
    }
}

/// A rod from a link's origin to the next joint. Among meshes, a link with no shape is only a frame.
fn stand_in(description: &Description, frame: Pose3, onward: &Joint, radius_m: f64) -> Option<Geom> {
    let (link, from, to) = (onward.parent, frame.translation, frame * onward.origin.translation);
    let is_bare = !description.has_shapes(link) && !description.has_meshes();
    ((is_bare || description.lacks_meshes(link)) && from.distance(to) > 0.005)
        .then(|| Geom::rod(from, to, radius_m, description.color(link)))
}
