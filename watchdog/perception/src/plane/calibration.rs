//! Finds a camera's pose and focal length from the places in which it has seen an arm's jaw.
//!
//! The middles of the changed pixels give a rough camera. That tells where to look for the jaw's tip, which gives
//! the exact one. How far a real jaw's tip is from the model's is found with it.

use std::f32::consts::TAU;

use glamx::{Mat3, Quat, Vec2, Vec3};
use phy_model::figure::Lens;
use phy_model::geometry::round;
use serde::{Deserialize, Serialize};

use super::least_squares::minimise;
use super::solid::on_level;
use super::wave::Wave;
use crate::color::median;
use crate::image::Pinhole;

const LEAST_POSTURES: usize = 8;
/// The postures are held out in so many groups.
const FOLDS: usize = 5;
/// How far from its expected place a tip is looked for, in each round.
const REACHES_M: [f32; 4] = [0.03, 0.022, 0.016, 0.016];
/// How far a real jaw's tip may be from the model's.
const TIP_M: f64 = 0.005;
/// A calibration that is worse is of no use.
const WORST_M: f64 = 0.012;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub eye: [f64; 3],
    /// From right, down and ahead to the map frame, as a quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    /// In pixels.
    pub focal: f64,
    pub size: [usize; 2],
    /// The median distance of a tip from where a calibration without its posture expects it.
    pub error_px: f64,
    /// The same between the places on the table that those two pixels show.
    pub error_m: f64,
    /// In how many the jaw's tip was seen.
    pub postures: usize,
}

impl Calibration {
    pub fn exact(camera: &Pinhole) -> Self {
        Self {
            eye: camera.eye.to_array().map(|it| round(it.into(), 5)),
            rotation: Quat::from_mat3(&camera.axes).to_array().map(|it| round(it.into(), 6)),
            focal: round(camera.focal.into(), 2),
            size: [camera.width, camera.height],
            error_px: 0.0,
            error_m: 0.0,
            postures: 0,
        }
    }

    pub fn lens(&self) -> Lens {
        Lens { eye: self.eye, rotation: self.rotation, focal: self.focal, size: self.size }
    }

    pub fn pinhole(&self) -> Pinhole {
        self.lens().into()
    }
}

#[derive(Clone, Copy)]
struct Estimate {
    camera: Pinhole,
    /// Of the real tip from the model's: along the jaw, and toward where it opens.
    offset: Vec2,
}

/// A point of the model, and where it was seen.
#[derive(Clone, Copy)]
struct Mark {
    posture: usize,
    point: Vec3,
    /// The two directions of the offset.
    axes: [Vec3; 2],
    seen: Vec2,
}

/// About twenty postures should spread the jaw over the arm's reach, 4 to 15 cm up, with the wrist turned many ways.
pub fn calibrate(waves: &[Wave], table_z: f64) -> Result<Calibration, String> {
    let too_few = |count: usize| {
        format!(
            "the camera saw the jaw move in {count} postures, and {LEAST_POSTURES} are needed; aim it at the table before the arm"
        )
    };
    let size =
        waves.first().filter(|_| waves.len() >= LEAST_POSTURES).ok_or_else(|| too_few(waves.len()))?.size;
    if waves.iter().any(|wave| wave.size != size) {
        return Err("the camera's pictures changed their size".to_owned());
    }
    let (mut estimate, mut marks) = (rough(waves, size), Vec::new());
    for reach_m in REACHES_M {
        marks = estimate.tips(waves, reach_m);
        estimate = estimate.refined(&marks, estimate.pixels(reach_m / 8.0, &marks), 1.0).0;
    }
    let postures = marks.chunk_by(|a, b| a.posture == b.posture).count();
    if postures < LEAST_POSTURES {
        return Err(too_few(postures));
    }
    let (mut errors_px, mut errors_m) = (Vec::new(), Vec::new());
    for fold in 0..FOLDS {
        let (held_out, kept): (Vec<Mark>, Vec<Mark>) =
            marks.iter().partition(|it| it.posture % FOLDS == fold);
        let other = estimate.refined(&kept, estimate.pixels(0.002, &kept), 1.0).0;
        for mark in &held_out {
            let miss = other.miss(mark);
            let [seen, expected] =
                [mark.seen, mark.seen + miss].map(|at| on_level(&other.camera, at, table_z as f32));
            errors_px.push(miss.length());
            errors_m.push(seen.zip(expected).map_or(1.0, |(seen, expected)| seen.distance(expected)));
        }
    }
    let [error_px, error_m] = [errors_px, errors_m].map(|all| median(all).map_or(f64::MAX, f64::from));
    // Among enough changed pixels, a wrong camera too finds some tips.
    if error_m > WORST_M || error_m.is_nan() || 2 * postures < waves.len() {
        return Err(format!(
            "no camera fits what was seen: the jaw was found in {postures} of {} postures, {:.0} mm off. Keep all else still, and let the camera look down on the table",
            waves.len(),
            error_m * 1000.0
        ));
    }
    let (error_px, error_m) = (round(error_px, 2), round(error_m, 4));
    Ok(Calibration { error_px, error_m, postures, ..Calibration::exact(&estimate.camera) })
}

/// From cameras all round, since nothing is known of its place.
fn rough(waves: &[Wave], size: [usize; 2]) -> Estimate {
    let mark = |(posture, wave): (usize, &Wave)| {
        let (seen, point) = wave.middle();
        Mark { posture, point: point.as_vec3(), axes: [Vec3::ZERO; 2], seen }
    };
    let marks: Vec<Mark> = waves.iter().enumerate().map(mark).collect();
    let target = marks.iter().map(|it| it.point).sum::<Vec3>() / marks.len() as f32;
    let width = size[0].max(size[1]) as f32;
    let from = |step: u8| {
        let around = Vec2::from_angle(TAU * f32::from(step) / 8.0) * if step < 8 { 0.5 } else { 0.15 };
        let camera = Pinhole::aimed(target + around.extend(0.45), target, width, size);
        let first = Estimate { camera, offset: Vec2::ZERO }.refined(&marks, width / 10.0, 200.0).0;
        first.refined(&marks, width / 80.0, 30.0)
    };
    (1..16).map(from).fold(from(0), |best, it| if it.1 < best.1 { it } else { best }).0
}

impl Estimate {
    fn place(&self, mark: &Mark) -> Vec3 {
        mark.point + mark.axes[0] * self.offset.x + mark.axes[1] * self.offset.y
    }

    fn miss(&self, mark: &Mark) -> Vec2 {
        self.camera.project(self.place(mark)).map_or(Vec2::splat(1e4), |at| at - mark.seen)
    }

    /// A length at the marks' distance.
    fn pixels(&self, metres: f32, marks: &[Mark]) -> f32 {
        let depth = median(marks.iter().map(|it| self.camera.to_local(it.point).z).collect());
        metres * self.camera.focal / depth.unwrap_or(1.0).max(0.05)
    }

    /// With its cost. A mark that is much further off than `scale_px` hardly counts. `stiffness` holds the focal
    /// length near a webcam's usual one, which is the picture's width.
    fn refined(&self, marks: &[Mark], scale_px: f32, stiffness: f64) -> (Self, f64) {
        let Pinhole { eye, axes, focal, width, height } = self.camera;
        // It turns about what it looks at and keeps that at its size, so that the unknowns hardly depend on each other.
        let depth = focal / self.pixels(1.0, marks);
        let changed = |at: &[f64; 9]| {
            let [x, y, z, pitch, yaw, roll, zoom, along, across] = at.map(|it| it as f32);
            let turned = axes * Mat3::from_quat(Quat::from_scaled_axis(Vec3::new(pitch, yaw, roll)));
            let eye = eye + axes * Vec3::new(x, y, z + depth) - turned.z_axis * depth * zoom.exp();
            let camera = Pinhole { eye, axes: turned, focal: focal * zoom.exp(), width, height };
            Self { camera, offset: self.offset + Vec2::new(along, across) }
        };
        let best =
            minimise([0.0; 9], [1e-4, 1e-4, 2e-4, 1e-3, 1e-3, 1e-3, 2e-3, 1e-4, 1e-4], 60, |at, into| {
                let estimate = changed(at);
                for miss in marks.iter().map(|mark| estimate.miss(mark).as_dvec2()) {
                    // Cauchy's loss.
                    let squared = (miss / f64::from(scale_px)).length_squared().max(1e-12);
                    into.extend((miss * (squared.ln_1p() / squared).sqrt()).to_array());
                }
                into.push(stiffness * f64::from(estimate.camera.focal / width.max(height) as f32).ln());
                into.extend(estimate.offset.to_array().map(|it| f64::from(it) / TIP_M));
            });
        (changed(&best.at), best.cost)
    }

    fn tips(&self, waves: &[Wave], reach_m: f32) -> Vec<Mark> {
        let tip = |posture: usize, wave: &Wave, jaw: usize| {
            let [first, second] = wave.jaws.map(|jaw| (jaw.tip - jaw.hinge).as_vec3().normalize());
            let along = [first, second][jaw];
            let axes = [along, first.cross(second).normalize().cross(along)];
            let mark = Mark { posture, point: wave.jaws[jaw].tip.as_vec3(), axes, seen: Vec2::ZERO };
            let place = self.place(&mark);
            let expected = self.camera.project(place)?;
            let out = (expected - self.camera.project(place - along * 0.01)?).try_normalize()?;
            // A jaw that points at the camera, or away, shows its side and not its tip.
            let is_across = along.dot((place - self.camera.eye).normalize()).abs() < 0.85;
            let seen = wave.tip_near(expected, out, self.pixels(reach_m, &[mark])).filter(|_| is_across)?;
            let size = Vec2::from(wave.size.map(|it| it as f32));
            (seen.min(size - seen).min_element() > 4.0).then_some(Mark { seen, ..mark })
        };
        let both =
            waves.iter().enumerate().flat_map(|(posture, wave)| [0, 1].map(|jaw| tip(posture, wave, jaw)));
        both.flatten().collect()
    }
}
