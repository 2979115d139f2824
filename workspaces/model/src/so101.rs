//! The SO-101, for its driver, its emulator and the simulator alike.
//!
//! The lengths and masses are those of its makers' URDF, in the frame of `base_link`: x is ahead, z is up, and every
//! joint is at zero in the middle of its range. The shapes are our own.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use crate::chemistry::Rgb;
use crate::geometry::Point;
use crate::mesh::Mesh;
use crate::profile::Approach;
use crate::robot::{ArmModel, Chain, FingerLink, Gripper, Inertial, Joint, Lead, Link, Linkage, Rest, Stop};
use crate::spatial::{Geom, Mat3, Pose3, Quat, Vec3};

/// As LeRobot names them, from the base outward.
pub const MOTORS: [&str; 6] =
    ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"];
pub const DESIGN_RANGES: [[f64; 2]; 5] =
    [[-1.91986, 1.91986], [-1.74533, 1.74533], [-1.69, 1.69], [-1.65806, 1.65806], [-2.74385, 2.84121]];
/// On the pan axis, at the height of the lift axis.
pub const SHOULDER: Point = Point::new(0.038_835_3, 0.0, 0.1166);
pub const OPENING_M: f64 = 0.07;
/// From the wrist's roll joint to the tool.
pub const HAND_M: f64 = 0.098_127_4;
/// Folded, with the fingertip just above the table, where a limp arm stays.
pub const PARKED: [f64; 5] = [0.0, -1.68, 1.58, 1.0, 0.0];
/// Each joint's place on the link before, its axis, and the mass of the link after it: pan (to the right), lift, elbow
/// and wrist (all downward), roll, and the jaw, which is closed at zero.
const JOINTS: [(Vec3, Vec3, f64); 6] = [
    (Vec3::new(SHOULDER.x, 0.0, 0.0624), Vec3::NEG_Z, 0.1),
    (Vec3::new(0.030_399_2, 0.0, 0.0542), Vec3::Y, 0.103),
    (Vec3::new(0.028, 0.0, 0.11257), Vec3::Y, 0.104),
    (Vec3::new(0.1349, 0.0, 0.0052), Vec3::Y, 0.079),
    (Vec3::new(0.0611, 0.0, 0.0), Vec3::NEG_X, 0.087),
    (Vec3::new(0.0234, 0.0, 0.0202), Vec3::NEG_Y, 0.012),
];
/// On the inner face of the fixed jaw.
const FINGERTIP: Vec3 = Vec3::new(HAND_M, 0.0, -0.0079);
/// From the moving jaw's hinge to the fingertip: along the hand, and across it.
const JAW: [f64; 2] = [0.074_727_4, -0.0281];
const LINK_RADIUS_M: f64 = 0.022;
/// At the servo's stall.
const TORQUE_N_M: f64 = 1.9;
/// That of a servo's rotor, through its gears.
const ROTOR_KG_M2: f64 = 0.028;
const HOME: [f64; 5] = [0.0, 0.0, 0.2, FRAC_PI_2 - 0.2, 0.0];
const SHELL: Rgb = [244, 200, 44];
const SERVO: Rgb = [44, 44, 48];
const BOARD: Rgb = [36, 84, 150];

/// `ranges` are the angles that a motion may aim for, at up to `rad_s`.
pub fn arm(ranges: [[f64; 2]; 5], rad_s: f64) -> ArmModel {
    let link = |index: usize, limits: [f64; 2]| {
        let ((origin, axis, kg), name) = (JOINTS[index], MOTORS[index].to_owned());
        let joint =
            Joint { name, slides: false, axis, limits, margin: 0.0, speed: rad_s, effort: TORQUE_N_M };
        let center = JOINTS.get(index + 1).map_or(Vec3::ZERO, |next| next.0 / 2.0);
        let masses = vec![Inertial { kg, center, tensor: Mat3::IDENTITY * kg * 1e-3 }];
        Link {
            visuals: visuals(index),
            masses,
            armature: ROTOR_KG_M2,
            ..Link::hinged(joint, origin, geoms(index))
        }
    };
    let chain = Chain {
        root: vec![Geom::cuboid([0.09, 0.08, 0.06], [0.02, 0.0, 0.03], SHELL)],
        root_visuals: base(),
        links: ranges.into_iter().enumerate().map(|(index, limits)| link(index, limits)).collect(),
        tool: Pose3::from_parts(FINGERTIP, Quat::from_rotation_x(FRAC_PI_2)),
    };
    let mut jaw = link(5, [0.0, 1.92]);
    jaw.origin = chain.tool.inv_mul(&jaw.origin);
    let stop = |step: u32| {
        let width_m = OPENING_M * f64::from(step) / 14.0;
        Stop { faces_m: [width_m, 0.0], positions: vec![jaw_angle(width_m)] }
    };
    let lever = JAW[0].hypot(JAW[1]);
    let linkage = Linkage {
        links: vec![FingerLink { link: jaw, parent: None, side: 0, hull: None }],
        leads: [Some(Lead { link: 0, lever }), None],
        stops: (0..=14).map(stop).collect(),
        force_n: TORQUE_N_M / lever,
    };
    ArmModel {
        name: "arm".to_owned(),
        chain,
        gripper: Gripper {
            has_fixed_jaw: true,
            opening_m: OPENING_M,
            finger_m: [0.068, 0.008, 0.018],
            overhang_m: 0.0,
            // The moving jaw swings a little below the fingertip.
            lowest_grip_m: 0.011,
        },
        linkage: Some(Arc::new(linkage)),
        shoulder: SHOULDER,
        approach: Approach::Down,
        max_tilt: PI,
        home: HOME.to_vec(),
        rest: Rest::Parked(PARKED.to_vec()),
    }
}

/// The gap at the fingertips, for an angle of the jaw from closed.
pub fn width_m(jaw: f64) -> f64 {
    JAW[1] * jaw.cos() + JAW[0] * jaw.sin() - JAW[1]
}

pub fn jaw_angle(width_m: f64) -> f64 {
    ((width_m + JAW[1]) / JAW[0].hypot(JAW[1])).min(1.0).asin() - JAW[1].atan2(JAW[0])
}

/// What a link collides with.
fn geoms(link: usize) -> Vec<Geom> {
    match link {
        4 => vec![
            Geom::cuboid([0.03, 0.04, 0.045], [0.015, 0.0, 0.003], SHELL),
            Geom::cuboid([0.068, 0.018, 0.008], [0.0641, 0.0, -0.0119], SHELL),
        ],
        5 => {
            let (bend, pad) = (Vec3::new(0.045, 0.0, 0.004), Vec3::new(JAW[0], 0.0, JAW[1] + 0.004));
            vec![
                Geom::rod(Vec3::ZERO, bend, 0.003, SHELL),
                Geom::rod(bend, pad.lerp(bend, 0.2), 0.003, SHELL),
                Geom::rod(pad - Vec3::Y * 0.008, pad + Vec3::Y * 0.008, 0.004, SHELL),
            ]
        }
        _ => vec![Geom::rod(Vec3::ZERO, JOINTS[link + 1].0, LINK_RADIUS_M, SHELL)],
    }
}

/// Between two values of x and of z, and so far to either side. In millimetres, as are the helpers below.
fn block([x0, x1]: [f64; 2], side: f64, [z0, z1]: [f64; 2], color: Rgb) -> Geom {
    let metres = |all: [f64; 3]| all.map(|mm| mm / 1000.0);
    Geom::cuboid(
        metres([x1 - x0, 2.0 * side, z1 - z0]),
        metres([(x0 + x1) / 2.0, 0.0, (z0 + z1) / 2.0]),
        color,
    )
}

/// The two plates that hold the servo before by its horn, round at the joint.
fn fork(x: [f64; 2], z: [f64; 2]) -> Vec<Geom> {
    let end = Geom::rod(Vec3::Y * -0.0045, Vec3::Y * 0.0045, 0.012, SHELL);
    let sides = [-0.0265, 0.0265].map(|y| Pose3::from_translation(Vec3::Y * y));
    sides.iter().flat_map(|side| [block(x, 4.5, z, SHELL).placed(side), end.placed(side)]).collect()
}

/// From one upright rectangle to another, each as its x, its reach to either side, its bottom and its top.
fn taper(ends: [[f32; 4]; 2]) -> Geom {
    let corners = ends.iter().flat_map(|&[x, side, low, high]| {
        [[x, -side, low], [x, side, low], [x, side, high], [x, -side, high]]
    });
    let quads = [[3, 2, 1, 0], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]];
    let triangles = quads.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    Geom::mesh(
        Arc::new(Mesh::new(corners.map(|corner| corner.map(|mm| mm / 1000.0)).collect(), triangles)),
        SHELL,
    )
}

fn base() -> Vec<Geom> {
    vec![
        taper([[-22.0, 36.0, 0.0, 15.0], [64.0, 55.0, 0.0, 8.0]]),
        taper([[-22.0, 36.0, 0.0, 69.0], [14.0, 26.0, 0.0, 69.0]]),
        block([4.0, 49.0], 12.4, [24.0, 64.0], SERVO),
        block([4.0, 34.0], 22.0, [36.0, 58.0], SHELL),
        block([-28.0, -22.0], 22.0, [28.0, 66.0], BOARD),
    ]
}

/// Printed parts around black servos.
fn visuals(link: usize) -> Vec<Geom> {
    match link {
        0 => vec![
            block([-12.0, 47.0], 23.0, [2.0, 11.0], SHELL),
            block([-12.0, 47.0], 18.0, [-46.0, -39.0], SHELL),
            block([26.0, 47.5], 22.0, [-46.0, 10.0], SHELL),
            block([12.5, 50.0], 26.0, [10.0, 36.0], SHELL),
            block([18.0, 43.0], 20.0, [19.0, 64.0], SERVO),
        ],
        1 => {
            let (web, seat) = (
                block([-11.0, 11.0], 24.0, [38.0, 100.0], SHELL),
                block([-11.5, 12.5], 25.0, [98.0, 130.0], SHELL),
            );
            [
                fork([-12.0, 12.0], [0.0, 96.0]),
                vec![web, seat, block([-7.0, 38.0], 20.0, [100.0, 125.0], SERVO)],
            ]
            .concat()
        }
        2 => {
            let (web, seat) = (
                block([36.0, 95.0], 24.0, [-11.0, 11.0], SHELL),
                block([91.0, 118.0], 27.0, [-15.0, 22.0], SHELL),
            );
            [
                fork([0.0, 88.0], [-12.0, 12.0]),
                vec![web, seat, block([100.0, 145.0], 20.0, [-7.0, 17.5], SERVO)],
            ]
            .concat()
        }
        3 => {
            let servo = block([26.0, 62.0], 22.5, [-12.4, 12.4], SERVO)
                .placed(&Pose3::from_translation(Vec3::Y * 0.0123));
            [fork([0.0, 24.0], [-12.0, 12.0]), vec![block([16.0, 52.0], 27.0, [-16.0, 19.0], SHELL), servo]]
                .concat()
        }
        4 => vec![
            block([1.0, 10.0], 24.0, [-35.0, 28.0], SHELL),
            block([10.0, 38.0], 24.0, [-35.0, 6.0], SHELL),
            block([11.0, 36.0], 19.0, [-15.0, 30.0], SERVO),
            taper([[38.0, 14.0, -35.0, -12.0], [99.0, 5.0, -15.0, -7.9]]),
        ],
        _ => vec![
            Geom::rod(Vec3::Y * -0.0235, Vec3::Y * 0.0235, 0.009, SHELL),
            taper([[0.0, 23.0, -9.0, 9.0], [24.0, 13.0, -12.0, 6.0]]),
            taper([[24.0, 11.0, -12.0, 6.0], [77.0, 5.0, -28.1, -20.0]]),
        ],
    }
}
