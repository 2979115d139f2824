//! From a URDF's tree to the one chain that ends in the hand.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::robot::{self, Chain, Inertial};
use phy_model::spatial::{Geom, Pose3, Quat, Vec3, along};
use phy_model::text::excerpt;

use super::{Geometry, Joint, JointKind, Link, Mounting, Urdf};

/// A jog's axes other than the joints.
const OTHER_AXES: [&str; 4] = ["forward", "left", "up", "gripper"];
const JOINT_COUNT: RangeInclusive<usize> = 3..=12;
/// For a joint that states none, in N m or N and in rad/s or m/s.
const USUAL_EFFORT: f64 = 100.0;
const USUAL_VELOCITY: f64 = 2.0;
/// Three turns. A wider range is most likely in degrees.
const WIDEST_RAD: f64 = 19.0;
const LONGEST_SLIDE_M: f64 = 10.0;
const NARROWEST_RANGE: f64 = 0.02;
const GREY: Rgb = [190, 194, 200];
/// The radius of the rod that stands in for a mesh, as a share of all the chain's offsets.
const ROD_SHARE: f64 = 0.03;
/// What is thinner is only a marker, and would make a degenerate collider.
const THINNEST_M: f64 = 1e-4;

/// `turn` is the angle about its own axis at which the hand is bolted on.
pub(super) fn assemble(urdf: &Urdf, tip: usize, mounting: &Mounting, turn: f64) -> Result<Chain, Problem> {
    let way = urdf.joints_to(tip);
    way.iter().try_for_each(|joint| require_supported(joint))?;
    let count = way.iter().filter(|joint| joint.kind != JointKind::Fixed).count();
    if !JOINT_COUNT.contains(&count) {
        let Link { name, line, .. } = &urdf.links[tip];
        let (least, most) = JOINT_COUNT.into_inner();
        return Err(Problem::new(format!("{count} moving joints lead to `{}`", excerpt(name)))
            .at_line(*line)
            .remedy(format!("an arm has {least} to {most}; the scenario's `tip` names its last link")));
    }
    let rod_m = ROD_SHARE * way.iter().map(|joint| joint.origin.translation.length()).sum::<f64>();
    let mut chain = Chain::default();
    // The file's link in hand, in the frame of the chain's link that it belongs to.
    let mut frame = Pose3::from_translation(Vec3::Z * mounting.height_m);
    for joint in way {
        let link = &urdf.links[joint.parent];
        add(&mut chain, link, frame);
        geoms(&mut chain).extend(stand_in(link, frame, joint, rod_m));
        add_fixtures(&mut chain, urdf, joint, frame);
        frame *= joint.origin;
        if joint.kind != JointKind::Fixed {
            let joint = moving(&chain, joint);
            chain.links.push(robot::Link { joint, origin: frame, geoms: Vec::new(), masses: Vec::new() });
            frame = Pose3::IDENTITY;
        }
    }
    add(&mut chain, &urdf.links[tip], frame);
    let hand = frame * along(mounting.tip_axis) * Pose3::from_rotation(Quat::from_rotation_x(turn));
    geoms(&mut chain).extend(mounting.palm.iter().map(|geom| geom.placed(&hand)));
    chain.tool = hand.prepend_translation(Vec3::X * mounting.hand_m);
    Ok(chain)
}

fn geoms(chain: &mut Chain) -> &mut Vec<Geom> {
    chain.links.last_mut().map_or(&mut chain.root, |link| &mut link.geoms)
}

fn add(chain: &mut Chain, link: &Link, frame: Pose3) {
    let color = link.color.unwrap_or(GREY);
    let shapes = link.shapes.iter();
    geoms(chain).extend(
        shapes.filter_map(|&(origin, geometry)| Some(geom(geometry, color)?.placed(&(frame * origin)))),
    );
    if let Some((last, mass)) = chain.links.last_mut().zip(link.inertial) {
        last.masses.push(Inertial { center: frame * mass.center, ..mass });
    }
}

/// Adds what is fixed to the link that `onward` leaves, beside the way to the hand.
fn add_fixtures(chain: &mut Chain, urdf: &Urdf, onward: &Joint, frame: Pose3) {
    let mut open = vec![(onward.parent, frame)];
    while let Some((link, frame)) = open.pop() {
        let is_fixture = |joint: &&Joint| joint.kind == JointKind::Fixed && joint.child != onward.child;
        for joint in urdf.joints_below(link).filter(is_fixture) {
            add(chain, &urdf.links[joint.child], frame * joint.origin);
            open.push((joint.child, frame * joint.origin));
        }
    }
}

fn moving(chain: &Chain, joint: &Joint) -> robot::Joint {
    let mut name = plain(&joint.name);
    let is_taken = |name: &str| {
        chain
            .joints()
            .map(|other| &*other.name)
            .chain(OTHER_AXES)
            .any(|other| other.eq_ignore_ascii_case(name))
    };
    while is_taken(&name) {
        name.push('_');
    }
    let slides = joint.kind == JointKind::Prismatic;
    robot::Joint {
        name,
        slides,
        axis: joint.axis,
        limits: if joint.kind == JointKind::Continuous { [-TAU, TAU] } else { joint.range },
        margin: if slides { 0.002 } else { 0.01 },
        speed: joint.velocity.unwrap_or(USUAL_VELOCITY),
        effort: joint.effort.unwrap_or(USUAL_EFFORT).min(1e6),
    }
}

/// A name from the file as it can stand in a table, a prompt or a command.
pub(super) fn plain(name: &str) -> String {
    name.chars().take(48).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn require_supported(joint: &Joint) -> Result<(), Problem> {
    let refuse = |why: &str, remedy: &str| {
        Err(Problem::new(format!("the joint `{}` {why}", excerpt(&joint.name)))
            .at_line(joint.line)
            .remedy(remedy))
    };
    let [lower, upper] = joint.range;
    let farthest = lower.abs().max(upper.abs());
    match joint.kind {
        JointKind::Fixed => Ok(()),
        JointKind::Floating | JointKind::Planar => {
            refuse("is floating or planar, and a URDF's robot is bolted down", "make it fixed")
        }
        _ if joint.is_mimic => refuse(
            "mimics another, which is not simulated in an arm",
            "if it is a finger, name a link before it as the scenario's `tip`",
        ),
        _ if joint.axis == Vec3::ZERO => refuse("has an axis with no direction", "write one such as 0 0 1"),
        _ if joint.velocity.is_some_and(|velocity| velocity < 0.01) => {
            refuse("has a velocity under 0.01", "write it in rad/s or m/s")
        }
        JointKind::Continuous => Ok(()),
        _ if upper - lower < NARROWEST_RANGE => refuse(
            &format!("has no room to move between {lower} and {upper}"),
            "set `lower` below `upper`, or make it fixed",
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

fn geom(geometry: Geometry, color: Rgb) -> Option<Geom> {
    let cylinder = |radius: f64, length: f64| {
        (radius.min(length) >= THINNEST_M).then(|| Geom::cylinder(radius, length, [0.0; 3], color))
    };
    match geometry {
        Geometry::Box(size) => {
            size.iter().all(|side| *side >= THINNEST_M).then(|| Geom::cuboid(size, [0.0; 3], color))
        }
        Geometry::Cylinder { radius, length } => cylinder(radius, length),
        Geometry::Sphere { radius } => cylinder(radius, 2.0 * radius),
        Geometry::Mesh => None,
    }
}

/// For a link with a mesh or with no shape: a rod from its own origin to the next joint.
fn stand_in(link: &Link, frame: Pose3, onward: &Joint, radius_m: f64) -> Option<Geom> {
    let has_mesh = link.shapes.iter().any(|(_, geometry)| *geometry == Geometry::Mesh);
    let (from, to) = (frame.translation, frame * onward.origin.translation);
    ((has_mesh || link.shapes.is_empty()) && from.distance(to) > 0.005)
        .then(|| Geom::rod(from, to, radius_m, link.color.unwrap_or(GREY)))
}
