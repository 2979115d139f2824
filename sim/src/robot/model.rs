//! The built-in embodiments, as data.

use std::borrow::Cow;
use std::sync::Arc;

use phy_motion::fitting::FittedArm;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::{Approach, Camera, LengthUnit};

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub name: &'static str,
    pub description: Cow<'static, str>,
    pub build: Build,
    pub color: Rgb,
    pub radius_m: f64,
    /// A robot with none is bolted down.
    pub top_speed_m_s: Option<f64>,
    /// The collider of its trunk: length, width and top.
    pub trunk_m: [f64; 3],
    pub camera: Camera,
    /// How far ahead of the base's centre the camera sits, and how far to the left.
    pub camera_offset_m: [f64; 2],
    pub arms: Cow<'static, [ArmSpec]>,
    pub payload_kg: f64,
    pub skills: SkillSet,
    pub length_unit: LengthUnit,
}

/// How the trunk and legs are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Build {
    FourLegs,
    TwoLegs,
    Wheels,
    Pedestal,
    /// Under the root link of a fitted arm. The camera's mast stands at `foot_m`.
    Stand {
        foot_m: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SkillSet {
    /// Picks, places and hands over.
    Carrier,
    /// The same, and works a pipette and a probe.
    Laboratory,
    /// The seven actions of the original's simulated arm.
    Desktop,
}

#[derive(Clone, Debug)]
pub(crate) struct ArmSpec {
    pub name: &'static str,
    pub shoulder: Point,
    /// Half the length from the shoulder to the wrist.
    pub link_m: f64,
    pub mechanism: Mechanism,
    pub approach: Approach,
    pub height_m: [f64; 2],
}

#[derive(Clone, Debug)]
pub(crate) enum Mechanism {
    /// Yaw and pitch at the shoulder, the elbow halfway, pitch and roll at the wrist.
    FiveJoints {
        is_elbow_up: bool,
        /// Where the fingers rest: their bearing and radius from the shoulder, and their height.
        stowed: [f64; 3],
    },
    Fitted(Arc<FittedArm>),
}

pub(crate) static MODELS: [&Model; 5] = [&QUADRUPED, &HUMANOID, &DUAL_ARM, &BENCH_ARM, &MOBILE_MANIPULATOR];

static QUADRUPED: Model = Model {
    name: "quadruped",
    description: Cow::Borrowed("Quadruped with one arm (simulation)"),
    build: Build::FourLegs,
    color: [236, 190, 40],
    radius_m: 0.45,
    top_speed_m_s: Some(1.2),
    trunk_m: [0.7, 0.3, 0.52],
    camera: Camera { height_m: 0.78, range_m: 2.5, reading_range_m: 1.5 },
    camera_offset_m: [0.2, 0.12],
    arms: Cow::Borrowed(&[ArmSpec {
        name: "arm",
        shoulder: Point::new(0.05, 0.0, 0.6),
        link_m: 0.45,
        mechanism: Mechanism::FiveJoints { is_elbow_up: true, stowed: [0.0, 0.34, 0.78] },
        approach: Approach::Level,
        height_m: [0.25, 1.0],
    }]),
    payload_kg: 1.0,
    skills: SkillSet::Carrier,
    length_unit: LengthUnit::Metres,
};

const fn humanoid_arm(name: &'static str, side: f64) -> ArmSpec {
    ArmSpec {
        name,
        shoulder: Point::new(0.0, side * 0.2, 1.38),
        link_m: 0.45,
        mechanism: Mechanism::FiveJoints { is_elbow_up: false, stowed: [side * -0.25, 0.28, 1.14] },
        approach: Approach::Level,
        height_m: [0.75, 1.6],
    }
}

static HUMANOID: Model = Model {
    name: "humanoid",
    description: Cow::Borrowed("Humanoid with two arms (simulation)"),
    build: Build::TwoLegs,
    color: [228, 230, 234],
    radius_m: 0.33,
    top_speed_m_s: Some(0.6),
    trunk_m: [0.22, 0.34, 1.45],
    camera: Camera { height_m: 1.6, range_m: 2.5, reading_range_m: 1.5 },
    camera_offset_m: [0.1, 0.0],
    arms: Cow::Borrowed(&[humanoid_arm("left", 1.0), humanoid_arm("right", -1.0)]),
    payload_kg: 2.0,
    skills: SkillSet::Carrier,
    length_unit: LengthUnit::Metres,
};

const fn station_arm(name: &'static str, side: f64) -> ArmSpec {
    ArmSpec {
        name,
        shoulder: Point::new(0.0, side * 0.22, 1.3),
        link_m: 0.45,
        // Out to the side, so that the other arm can reach across.
        mechanism: Mechanism::FiveJoints { is_elbow_up: true, stowed: [side * 1.4, 0.36, 1.4] },
        approach: Approach::Level,
        height_m: [0.88, 1.55],
    }
}

static DUAL_ARM: Model = Model {
    name: "dual_arm",
    description: Cow::Borrowed("Dual-arm laboratory station (simulation)"),
    build: Build::Pedestal,
    color: [84, 132, 196],
    radius_m: 0.28,
    top_speed_m_s: None,
    trunk_m: [0.2, 0.2, 1.35],
    camera: Camera { height_m: 1.55, range_m: 2.0, reading_range_m: 1.5 },
    camera_offset_m: [0.05, 0.0],
    arms: Cow::Borrowed(&[station_arm("left", 1.0), station_arm("right", -1.0)]),
    payload_kg: 1.0,
    skills: SkillSet::Laboratory,
    length_unit: LengthUnit::Metres,
};

pub(crate) static DESK_ARM: Model = Model {
    name: "desk_arm",
    description: Cow::Borrowed("Desk arm with a gripper (simulation)"),
    build: Build::Pedestal,
    color: [220, 222, 226],
    radius_m: 0.0,
    top_speed_m_s: None,
    trunk_m: [0.12, 0.12, 0.3],
    camera: Camera { height_m: 1.1, range_m: 2.0, reading_range_m: 2.0 },
    camera_offset_m: [0.7, 0.3],
    arms: Cow::Borrowed(&[ArmSpec {
        name: "arm",
        shoulder: Point::new(0.0, 0.0, 0.4),
        link_m: 0.8,
        mechanism: Mechanism::FiveJoints { is_elbow_up: true, stowed: [0.0, 0.6, 0.25] },
        approach: Approach::Down,
        height_m: [0.0, 0.3],
    }]),
    payload_kg: 2.0,
    skills: SkillSet::Desktop,
    length_unit: LengthUnit::Centimetres,
};

static BENCH_ARM: Model = Model {
    name: "bench_arm",
    description: Cow::Borrowed("Arm on a pedestal that grips from above (simulation)"),
    build: Build::Pedestal,
    color: [232, 128, 48],
    radius_m: 0.15,
    top_speed_m_s: None,
    trunk_m: [0.14, 0.14, 0.9],
    // Low enough to see the sides of a stack.
    camera: Camera { height_m: 1.3, range_m: 2.0, reading_range_m: 1.5 },
    camera_offset_m: [-0.1, 0.15],
    arms: Cow::Borrowed(&[ArmSpec {
        name: "arm",
        shoulder: Point::new(0.0, 0.0, 1.0),
        link_m: 0.45,
        mechanism: Mechanism::FiveJoints { is_elbow_up: true, stowed: [0.0, 0.35, 1.08] },
        approach: Approach::Down,
        height_m: [0.6, 1.2],
    }]),
    payload_kg: 1.0,
    skills: SkillSet::Carrier,
    length_unit: LengthUnit::Metres,
};

static MOBILE_MANIPULATOR: Model = Model {
    name: "mobile_manipulator",
    description: Cow::Borrowed("Wheeled base with one arm (simulation)"),
    build: Build::Wheels,
    color: [70, 170, 150],
    radius_m: 0.35,
    top_speed_m_s: Some(1.0),
    trunk_m: [0.36, 0.36, 0.65],
    camera: Camera { height_m: 1.35, range_m: 2.5, reading_range_m: 1.5 },
    camera_offset_m: [-0.05, 0.14],
    arms: Cow::Borrowed(&[ArmSpec {
        name: "arm",
        shoulder: Point::new(0.0, 0.0, 0.75),
        link_m: 0.45,
        mechanism: Mechanism::FiveJoints { is_elbow_up: true, stowed: [0.0, 0.32, 0.95] },
        approach: Approach::Level,
        height_m: [0.4, 1.35],
    }]),
    payload_kg: 1.5,
    skills: SkillSet::Carrier,
    length_unit: LengthUnit::Metres,
};
