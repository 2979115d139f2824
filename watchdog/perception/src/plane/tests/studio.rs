//! Draws geoms on a wooden table, with shade, shadows, a colour cast and noise.

use phy_model::chemistry::Rgb;
use phy_model::geometry::Point;
use phy_model::spatial::{Geom, Shape, Vec3};
use phy_model::tending::Taught;

use crate::{Beliefs, Declared, Image, Pinhole, Track, Tracker};

pub const RED: Rgb = [214, 64, 52];
pub const BLUE: Rgb = [70, 120, 200];
pub const YELLOW: Rgb = [244, 200, 44];

pub struct Dice(pub u64);

impl Dice {
    /// By SplitMix64.
    pub fn within(&mut self, least: f64, most: f64) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        least + (most - least) * ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[derive(Clone)]
pub struct Studio {
    pub camera: Pinhole,
    pub sun: Vec3,
    pub gains: Vec3,
    pub seed: u64,
}

impl Studio {
    /// It shows 30 cm of the table, as finely as the middle of a webcam's picture does from half a metre.
    pub fn random(dice: &mut Dice) -> Self {
        let (around, up, target) = (dice.within(-3.1, 3.1), dice.within(0.6, 1.4), Vec3::new(0.22, 0.0, 0.0));
        let eye = target + Vec3::new(around.cos() * up.cos(), around.sin() * up.cos(), up.sin()) * 0.5;
        Self::at(Pinhole::aimed(eye.as_vec3(), target.as_vec3(), 600.0, [360, 300]), dice)
    }

    pub fn at(camera: Pinhole, dice: &mut Dice) -> Self {
        let sun = Vec3::new(dice.within(-0.8, 0.8), dice.within(-0.8, 0.8), 1.0).normalize();
        let gains = Vec3::new(dice.within(0.88, 1.12), 1.0, dice.within(0.88, 1.12)) * dice.within(0.6, 1.1);
        Self { camera, sun, gains, seed: dice.0 }
    }

    pub fn draw(&self, geoms: &[Geom]) -> Image {
        let (camera, eye, mut dice) = (self.camera, self.camera.eye.as_dvec3(), Dice(self.seed));
        let balls = Vec::from_iter(
            geoms.iter().map(Geom::bounds).map(|[a, b]| (a.midpoint(b), a.distance_squared(b) / 4.0)),
        );
        let first = |from: Vec3, along: Vec3| {
            let near = geoms
                .iter()
                .zip(&balls)
                .filter(|(_, (at, squared))| (at - from).cross(along).length_squared() < *squared);
            near.filter_map(|(geom, _)| Some((hit(geom, from, along)?, geom.color)))
                .min_by(|a, b| a.0.0.total_cmp(&b.0.0))
        };
        let shade = |x: f32, y: f32| {
            let ray = camera.ray([x, y].into()).as_dvec3().normalize();
            let ((depth, normal), color) =
                first(eye, ray).unwrap_or(((-eye.z / ray.z, Vec3::Z), [190, 150, 105]));
            let place = eye + ray * depth + normal * 1e-5;
            let lit = if first(place, self.sun).is_some() { 0.0 } else { normal.dot(self.sun).max(0.0) };
            Vec3::from(color.map(f64::from)) * (0.5 + 0.55 * lit)
        };
        let pixel = |index: usize| {
            let (x, y) = ((index % camera.width) as f32, (index / camera.width) as f32);
            let color = shade(x + 0.25, y + 0.25).midpoint(shade(x + 0.75, y + 0.75)) * self.gains;
            color.to_array().map(|level| (level + dice.within(-6.0, 6.0)) as u8)
        };
        Image { camera, pixels: (0..camera.width * camera.height).map(pixel).collect(), depths: Vec::new() }
    }
}

/// How far, and the normal there.
fn hit(geom: &Geom, from: Vec3, along: Vec3) -> Option<(f64, Vec3)> {
    let back = geom.pose.rotation.inverse();
    let (from, along) = (back * (from - geom.pose.translation), back * along);
    let slab = |axis: Vec3, half: f64| {
        let [a, b] = [-half, half].map(|side| (side - from.dot(axis)) / along.dot(axis));
        Some((a.min(b), a.max(b), axis * -along.dot(axis).signum()))
    };
    let round = |axes: Vec3, radius: f64| {
        let (from, along) = (from * axes, along * axes);
        let (a, b) = (along.length_squared(), from.dot(along));
        let root = Some(b * b - a * (from.length_squared() - radius * radius)).filter(|it| *it > 0.0)?.sqrt();
        Some(((-b - root) / a, (root - b) / a, (from + along * (-b - root) / a) / radius))
    };
    let spans = match geom.shape {
        Shape::Cuboid { half } => [slab(Vec3::X, half.x)?, slab(Vec3::Y, half.y)?, slab(Vec3::Z, half.z)?],
        Shape::Cylinder { radius, half_height } => {
            let ends = slab(Vec3::Z, half_height)?;
            [round(Vec3::new(1.0, 1.0, 0.0), radius)?, ends, ends]
        }
        Shape::Sphere { radius } => [round(Vec3::ONE, radius)?; 3],
        Shape::Mesh(_) => return None,
    };
    let (enters, _, normal) = spans.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    (enters > 0.0 && spans.iter().all(|span| enters <= span.1)).then(|| (enters, geom.pose.rotation * normal))
}

pub fn thing(id: &str, kind: Taught, size: [f64; 3], color: Rgb) -> Declared {
    let track = Track::taught(id, kind, Point::default(), Vec3::from(size).into());
    Declared { track, color, tag: None, printed: None, contents: None }
}

/// With the middle of its underside at `foot`.
pub fn put(thing: &Declared, foot: Vec3, yaw: f64) -> Declared {
    let mut put = thing.clone();
    put.track.node.move_to((foot + Vec3::Z * thing.track.node.size.z / 2.0).into());
    put.track.node.yaw = yaw;
    put
}

pub fn geoms(things: &[&Declared]) -> Vec<Geom> {
    let of = |it: &&Declared| {
        Tracker::default()
            .geoms(&it.track)
            .into_iter()
            .map(|geom| Geom { color: it.color, ..geom })
            .collect::<Vec<_>>()
    };
    things.iter().flat_map(of).collect()
}

pub fn believing(things: &[&Declared]) -> Beliefs {
    Beliefs {
        tracker: Tracker::new(None, things.iter().map(|it| it.track.clone())),
        own: Vec::new(),
        others: Vec::new(),
    }
}
