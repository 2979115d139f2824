//! How a robot is built: links, joints, shapes and grippers. A profile says what it may be asked to do.

mod linkage;

use std::sync::Arc;

pub use self::linkage::{FingerLink, Lead, Linkage, Stop};
use crate::geometry::Point;
use crate::profile::Approach;
use crate::spatial::{Geom, Mat3, Pose3, Quat, Vec3, outer};

/// A position for each joint of an arm, from the shoulder outward: radians, or metres if it slides.
pub type Joints = Vec<f64>;

#[derive(Clone, Debug)]
pub struct RobotModel {
    pub arms: Vec<ArmModel>,
    /// Where its cameras are, in the frame of the base. A robot with none knows only what it is taught or feels.
    pub eyes: Vec<Point>,
    pub ground: Ground,
    /// How fast a tool travels, and how fast it is jogged.
    pub tool_m_s: f64,
    pub jog_m_s: f64,
    /// How many times as fast as in a planned motion a joint may follow a stream.
    pub stream_pace: f64,
    /// How long an arm goes on after a stop.
    pub braking_s: f64,
    /// Its own controller takes a whole trajectory, in place of a setpoint each tick.
    pub has_trajectory_controller: bool,
}

/// The plane that nothing goes below.
#[derive(Clone, Copy, Debug)]
pub struct Ground {
    /// As a message names it: "the floor".
    pub name: &'static str,
    pub z: f64,
    /// How far above it a tool stays.
    pub clearance_m: f64,
}

#[derive(Clone, Debug)]
pub struct ArmModel {
    pub name: String,
    pub chain: Chain,
    pub gripper: Gripper,
    /// Fingers of its own, which `gripper` sums up as two boxes. With none, they are those boxes, and slide.
    pub linkage: Option<Arc<Linkage>>,
    /// In the frame of the base. Tool targets are in cylinder coordinates about it.
    pub shoulder: Point,
    pub approach: Approach,
    /// How far the tool may pitch away from its approach to get to a point.
    pub max_tilt: f64,
    /// A posture with the tool along its approach, from which inverse kinematics starts.
    pub home: Joints,
    pub rest: Rest,
}

/// Where an arm is left.
#[derive(Clone, Debug, PartialEq)]
pub enum Rest {
    /// At home, after each action that handles something.
    Stowed,
    /// Where its last action ended, until it is parked in this posture.
    Parked(Joints),
}

/// A serial chain from the base to the tool.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// What never moves, in the frame of the base.
    pub root: Vec<Geom>,
    pub root_visuals: Vec<Geom>,
    pub links: Vec<Link>,
    /// In the frame of the last link. The tool points along its X, and the jaws open along its Y.
    pub tool: Pose3,
}

/// A moving joint with all that is fixed after it.
#[derive(Clone, Debug)]
pub struct Link {
    pub joint: Joint,
    /// In the frame of the link before, with the joint at zero.
    pub origin: Pose3,
    pub geoms: Vec<Geom>,
    /// How it is drawn. With none, its geoms are.
    pub visuals: Vec<Geom>,
    pub masses: Vec<Inertial>,
    /// The inertia of its motor's rotor, through the gears.
    pub armature: f64,
}

#[derive(Clone, Debug)]
pub struct Joint {
    pub name: String,
    pub slides: bool,
    /// Of length one, in the frame of its link.
    pub axis: Vec3,
    pub limits: [f64; 2],
    /// What a motion keeps from each limit, for tracking error.
    pub margin: f64,
    /// The fastest that a motion moves it.
    pub speed: f64,
    /// In N m, or in N if it slides.
    pub effort: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inertial {
    pub kg: f64,
    pub center: Vec3,
    /// About the centre.
    pub tensor: Mat3,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Gripper {
    /// One jaw is fixed, with its inner face at the tool's origin. Otherwise both close on the origin.
    pub has_fixed_jaw: bool,
    pub opening_m: f64,
    /// A finger's length, thickness and width.
    pub finger_m: [f64; 3],
    /// How far the fingers reach past the tool's origin.
    pub overhang_m: f64,
    /// The least height above an object's underside at which it is gripped.
    pub lowest_grip_m: f64,
}

impl ArmModel {
    /// How it looks in a posture, in the frame of the base.
    pub fn visuals(&self, joints: &[f64], width_m: f64) -> Vec<Geom> {
        let Chain { root, root_visuals, links, .. } = &self.chain;
        let tool = self.chain.tool_pose(joints);
        let fingers = self.linkage.iter().flat_map(|linkage| linkage.frames(width_m));
        let links = links
            .iter()
            .zip(self.chain.frames(joints))
            .chain(fingers.map(|(finger, frame)| (&finger.link, tool * frame)));
        let parts = links.map(|(link, frame)| (&link.visuals, &link.geoms, frame)).chain([(
            root_visuals,
            root,
            Pose3::IDENTITY,
        )]);
        let drawn = parts.flat_map(|(visuals, geoms, frame)| {
            if visuals.is_empty() { geoms } else { visuals }.iter().map(move |geom| geom.placed(&frame))
        });
        let has_plain_fingers = self.linkage.is_none() && self.gripper.opening_m > 0.0;
        let plain = has_plain_fingers.then(|| self.gripper.fingers(width_m)).into_iter().flatten();
        drawn.chain(plain.map(|finger| finger.placed(&tool))).collect()
    }
}

impl Link {
    /// A link with no mass stated, on a hinge.
    pub fn hinged(joint: Joint, origin: Vec3, geoms: Vec<Geom>) -> Self {
        let (visuals, masses) = Default::default();
        Self { joint, origin: Pose3::from_translation(origin), geoms, visuals, masses, armature: 0.0 }
    }

    pub(crate) fn pose(&self, position: f64) -> Pose3 {
        self.origin * motion(self.joint.slides, self.joint.axis, position)
    }
}

/// What a joint at a position does to its link.
pub fn motion(slides: bool, axis: Vec3, position: f64) -> Pose3 {
    match slides {
        _ if position == 0.0 => Pose3::IDENTITY,
        true => Pose3::from_translation(axis * position),
        false => Pose3::from_rotation(Quat::from_axis_angle(axis, position)),
    }
}

impl Inertial {
    /// About the origin, from the tensor's xx, yy, zz, xy, xz and yz.
    pub fn of_entries(kg: f64, [xx, yy, zz, xy, xz, yz]: [f64; 6]) -> Self {
        Self { kg, center: Vec3::ZERO, tensor: Mat3::from_cols_array(&[xx, xy, xz, xy, yy, yz, xz, yz, zz]) }
    }

    #[must_use]
    pub fn placed(&self, pose: &Pose3) -> Self {
        let turn = Mat3::from_quat(pose.rotation);
        Self { kg: self.kg, center: pose * self.center, tensor: turn * self.tensor * turn.transpose() }
    }

    pub fn sum(all: &[Self]) -> Self {
        let kg: f64 = all.iter().map(|mass| mass.kg).sum();
        let center = all.iter().map(|mass| mass.center * mass.kg).sum::<Vec3>() / kg.max(1e-9);
        let about_center = |mass: &Self| {
            let offset = mass.center - center;
            mass.tensor + (Mat3::IDENTITY * offset.length_squared() - outer(offset)) * mass.kg
        };
        Self { kg, center, tensor: all.iter().map(about_center).sum() }
    }
}

impl Joint {
    /// The positions that a motion may aim for.
    pub fn range(&self) -> [f64; 2] {
        [self.limits[0] + self.margin, self.limits[1] - self.margin]
    }

    /// How far a position is outside the range; not above zero inside it.
    pub fn excess(&self, position: f64) -> f64 {
        let [least, most] = self.range();
        (least - position).max(position - most)
    }

    pub fn middle(&self) -> f64 {
        (self.limits[0] + self.limits[1]) / 2.0
    }
}

impl Chain {
    /// The same chain, with its base at `pose`.
    #[must_use]
    pub fn placed(&self, pose: &Pose3) -> Self {
        let mut chain = self.clone();
        chain.root.iter_mut().chain(&mut chain.root_visuals).for_each(|geom| geom.pose = pose * geom.pose);
        chain.links.iter_mut().take(1).for_each(|first| first.origin = pose * first.origin);
        chain
    }

    pub fn joints(&self) -> impl Iterator<Item = &Joint> {
        self.links.iter().map(|link| &link.joint)
    }

    /// Forward kinematics: the pose of each link, in the frame of the base.
    pub fn frames(&self, joints: &[f64]) -> impl Iterator<Item = Pose3> {
        self.links.iter().zip(joints).scan(Pose3::IDENTITY, |frame, (link, position)| {
            *frame *= link.pose(*position);
            Some(*frame)
        })
    }

    /// In the frame of the base.
    pub fn tool_pose(&self, joints: &[f64]) -> Pose3 {
        self.frames(joints).last().unwrap_or_default() * self.tool
    }

    /// The velocity of a point, and the spin, that a joint gives at unit speed with its link at `frame`.
    pub fn twist(&self, joint: usize, frame: &Pose3, point: Vec3) -> (Vec3, Vec3) {
        let joint = &self.links[joint].joint;
        let axis = frame.rotation * joint.axis;
        if joint.slides { (axis, Vec3::ZERO) } else { (axis.cross(point - frame.translation), axis) }
    }

    pub fn allows(&self, joints: &[f64]) -> bool {
        self.joints().zip(joints).all(|(joint, position)| joint.excess(*position) <= 0.0)
    }

    pub fn within_ranges(&self, joints: &[f64]) -> Joints {
        let within = |(joint, position): (&Joint, &f64)| position.max(joint.range()[0]).min(joint.range()[1]);
        self.joints().zip(joints).map(within).collect()
    }

    /// The time that the slowest joint needs between two postures.
    pub fn least_s(&self, from: &[f64], to: &[f64]) -> f64 {
        let times = self.joints().zip(from.iter().zip(to));
        times.map(|(joint, (from, to))| (to - from).abs() / joint.speed).fold(0.0, f64::max)
    }

    /// No less than the distance from a joint to the tool, however the arm is stretched.
    pub fn length_after(&self, joint: usize) -> f64 {
        let offsets = self.links.iter().skip(joint + 1).map(|link| link.origin.translation.length());
        let slides = self.joints().skip(joint).filter(|joint| joint.slides);
        let travels = slides.map(|joint| joint.limits[0].abs().max(joint.limits[1].abs()));
        offsets.chain(travels).sum::<f64>() + self.tool.translation.length()
    }

    /// No less than how far the tool goes as a joint moves by one unit.
    pub fn lever_m(&self, joint: usize) -> f64 {
        if self.links[joint].joint.slides { 1.0 } else { self.length_after(joint) }
    }
}

impl Gripper {
    /// Where the middle between the jaws is along the tool's Y, at an opening.
    pub fn center_m(&self, width_m: f64) -> f64 {
        if self.has_fixed_jaw { width_m / 2.0 } else { 0.0 }
    }

    /// In the frame of the tool.
    pub fn fingers(&self, width_m: f64) -> [Geom; 2] {
        let (width_m, [length, thickness, _]) = (width_m.clamp(0.0, self.opening_m), self.finger_m);
        [1.0, -1.0].map(|side| {
            let y = self.center_m(width_m) + side * (width_m + thickness) / 2.0;
            Geom::cuboid(self.finger_m, [self.overhang_m - length / 2.0, y, 0.0], [52, 56, 62])
        })
    }
}

/// Each joint the same share of the way from one posture to another.
pub fn between(from: &[f64], to: &[f64], share: f64) -> Joints {
    from.iter().zip(to).map(|(from, to)| from + (to - from) * share).collect()
}

/// The most by which any joint differs.
pub fn widest_change(from: &[f64], to: &[f64]) -> f64 {
    from.iter().zip(to).map(|(from, to)| (to - from).abs()).fold(0.0, f64::max)
}
