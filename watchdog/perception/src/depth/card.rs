//! The cards on a camera's bracket: white, with a black dot. They show the light, and whether the camera has slipped.

use glamx::{Mat3, Quat, Vec2, Vec3};
use phy_model::chemistry::Rgb;
use phy_model::spatial::{self, Geom};

use super::Head;
use super::marking::{INK, PAPER};
use crate::color::levels;
use crate::detection::CameraFault;
use crate::image::{Image, Pinhole};

/// From the lens, in the frame of the base. They are above and behind it, where nothing else is looked for.
const WAYS: [Vec3; 2] = [Vec3::new(-0.36, 0.48, 0.8), Vec3::new(-0.36, -0.48, 0.8)];
const AWAY_M: f32 = 0.07;
const DOT_RAD: f32 = 0.04;
const SIDE: usize = 48;
const FOCAL: f32 = 200.0;
/// What a card is made to show. It faces down, and so is in the shade.
const WHITE: f32 = 120.0;
const DARKEST: f32 = 8.0;
/// A smaller turn is within what the cards can tell.
const SLIPPED_RAD: f32 = 0.003;

/// What the cards say of one camera.
#[derive(Clone, Copy)]
pub(super) struct Balance {
    /// For each channel.
    pub gains: Vec3,
    /// The standard deviation of a channel, after those.
    pub noise: f32,
    /// From where it is told to look to where it does.
    pub slip: Quat,
}

/// The cards of a camera at `eye`, on a base that is turned by `yaw`.
pub fn cards(eye: Vec3, yaw: f32) -> Vec<Geom> {
    let disc = |way: Vec3, away_m: f32, radius_rad: f32, color: Rgb| {
        let [near, far] = [away_m, away_m + 0.001].map(|metres| (eye + way * metres).as_dvec3());
        Geom::rod(near, far, f64::from(radius_rad * away_m), color)
    };
    let ways = WAYS.map(|way| spatial::Quat::from_rotation_z(yaw.into()).as_quat() * way);
    ways.into_iter()
        .flat_map(|way| [disc(way, AWAY_M, DOT_RAD, INK), disc(way, AWAY_M + 0.001, 0.3, PAPER)])
        .collect()
}

impl Balance {
    pub fn measure(head: &mut dyn Head, camera: usize, eye: Vec3, yaw: f32) -> Result<Self, CameraFault> {
        let ways = WAYS.map(|way| Quat::from_rotation_z(yaw) * way);
        let shots = ways.map(|way| head.shoot(camera, &Pinhole::aimed(eye, eye + way, FOCAL, [SIDE; 2])));
        // No two frames of a live camera have the same noise.
        if shots[0].pixels == shots[1].pixels {
            return Err(CameraFault::passing("the camera's picture is frozen"));
        }
        let unreadable = || CameraFault::passing("the camera does not see its reference cards");
        let [first, second] = shots.each_ref().map(read);
        let ((first, white, noise), (second, other_white, _)) = first.zip(second).ok_or_else(unreadable)?;
        let (gains, slip) = (
            WHITE / white.max(other_white),
            Quat::from_mat3(&(frame(ways) * frame([first, second]).transpose())),
        );
        let slip = if slip.xyz().length() > SLIPPED_RAD / 2.0 { slip.normalize() } else { Quat::IDENTITY };
        Ok(Self { gains, noise: noise * gains.max_element(), slip })
    }
}

fn frame([a, b]: [Vec3; 2]) -> Mat3 {
    let (middle, across) = ((a + b).normalize(), (a - b).normalize());
    Mat3::from_cols(middle, across, middle.cross(across))
}

/// The way to the dot, the colour of the paper, and its noise.
fn read(shot: &Image) -> Option<(Vec3, Vec3, f32)> {
    let colors: Vec<Vec3> = shot.pixels.iter().copied().map(levels).collect();
    let mean = colors.iter().sum::<Vec3>().element_sum() / colors.len() as f32;
    let paper: Vec<Vec3> = colors.iter().copied().filter(|color| color.element_sum() > mean).collect();
    let white = paper.iter().sum::<Vec3>() / paper.len() as f32;
    let variance =
        paper.iter().map(|color| color.distance_squared(white)).sum::<f32>() / (3 * paper.len()) as f32;
    let (mut sum, mut area) = (Vec2::ZERO, 0.0);
    for (index, color) in colors.iter().enumerate() {
        let ink =
            Some(1.0 - color.element_sum() / white.element_sum()).filter(|ink| *ink > 0.25).unwrap_or(0.0);
        sum += ink * shot.camera.middle_of(index);
        area += ink;
    }
    let is_dot = (0.7..1.3).contains(&(area / (std::f32::consts::PI * (DOT_RAD * FOCAL).powi(2))));
    (is_dot && white.min_element() > DARKEST)
        .then(|| (shot.camera.ray(sum / area).normalize(), white, variance.sqrt()))
}
