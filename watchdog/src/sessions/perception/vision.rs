//! Patches of an image, by their colour or their height, and where they are in space.

use phy_workspaces::geometry::{Footprint, Point, Pose, round};

use crate::finder::Corners;
use phy_hal::target::{Array, Frame};

/// Smaller patches are noise.
const LEAST_PIXELS: usize = 6;
const LEAST_SATURATION: f64 = 0.45;
/// Points this near the highest belong to an object's top.
const TOP_M: f64 = 0.006;
/// What is less far above the ground round its box is that ground.
const GROUND_M: f64 = 0.003;
/// Neighbouring pixels whose depths differ by more of their widths than this are on different surfaces.
const STEEPEST: f64 = 5.0;
/// How much of a surface must be inside a box to belong to its thing, and how much of the box that thing must fill.
const OWN_SHARE: f64 = 0.8;
const LEAST_FILL: f64 = 0.15;
/// For the errors of a depth camera and of its place. It is assumed, not measured.
const CAMERA_M: f64 = 0.005;
/// The share of its width by which a thing seems nearer, since its far side is not seen.
const UNSEEN_SIDE: f64 = 0.1;

#[derive(Clone, Copy)]
pub(in crate::sessions) struct Color {
    pub name: &'static str,
    /// The middle of its hues, and how far they reach to either side, in degrees.
    hue: (f64, f64),
}

impl Color {
    const ALL: [Self; 6] = [
        Self { name: "red", hue: (0.0, 15.0) },
        Self { name: "orange", hue: (28.0, 12.0) },
        Self { name: "yellow", hue: (55.0, 14.0) },
        Self { name: "green", hue: (125.0, 45.0) },
        Self { name: "blue", hue: (220.0, 35.0) },
        Self { name: "purple", hue: (290.0, 30.0) },
    ];

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|color| color.name.eq_ignore_ascii_case(word))
    }

    pub fn names() -> String {
        Self::ALL.map(|color| color.name).join(", ")
    }

    fn covers(self, pixel: &[u8; 3]) -> bool {
        let [red, green, blue] = pixel.map(f64::from);
        let (most, least) = (red.max(green).max(blue), red.min(green).min(blue));
        let hue = || (3f64.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees();
        most > 30.0
            && most - least > LEAST_SATURATION * most
            && ((hue() - self.hue.0 + 180.0).rem_euclid(360.0) - 180.0).abs() <= self.hue.1
    }
}

pub(in crate::sessions) fn array<'a>(frame: &'a Frame, key: &str) -> Result<&'a Array, String> {
    frame.get(key).ok_or_else(|| format!("the observation has no `{key}`"))
}

/// An image's bytes, with its width and height.
pub(in crate::sessions) fn colors(image: &Array) -> Result<(&[u8], [usize; 2]), String> {
    match (image.bytes(), image.shape()) {
        (Some(bytes), &[height, width, 3]) => Ok((bytes, [width, height])),
        _ => Err("the image must be uint8, of the shape [height, width, 3]".to_owned()),
    }
}

/// The pixels of each connected patch, counted row by row.
pub(in crate::sessions) fn segments(image: &Array, color: Color) -> Result<Vec<Vec<usize>>, String> {
    let (bytes, [width, _]) = colors(image)?;
    Ok(patches(bytes.as_chunks().0.iter().map(|pixel| color.covers(pixel)).collect(), width, |_, _| true))
}

fn patches(mut is_open: Vec<bool>, width: usize, joins: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut patches = Vec::new();
    for seed in 0..is_open.len() {
        let (mut patch, mut edge) = (Vec::new(), Vec::from_iter(is_open[seed].then_some(seed)));
        while let Some(at) = edge.pop() {
            if is_open.get_mut(at).is_some_and(std::mem::take) {
                patch.push(at);
                let beside = [
                    (at % width > 0).then(|| at - 1),
                    (at % width + 1 < width).then_some(at + 1),
                    at.checked_sub(width),
                    Some(at + width),
                ];
                edge.extend(
                    beside.into_iter().flatten().filter(|next| *next < is_open.len() && joins(at, *next)),
                );
            }
        }
        patches.extend((patch.len() >= LEAST_PIXELS).then_some(patch));
    }
    patches
}

/// A pinhole camera with its depth image. Its axes are right, down and ahead.
pub(in crate::sessions) struct Lens {
    width: usize,
    depths: Vec<f64>,
    intrinsics: Vec<f64>,
    pose: Vec<f64>,
}

impl Lens {
    pub fn of(frame: &Frame) -> Result<Self, String> {
        let array = |key| array(frame, key);
        Self::new(array("image")?, array("depth")?, array("camera_intrinsics")?, array("camera_pose")?)
    }

    pub fn new(image: &Array, depth: &Array, intrinsics: &Array, pose: &Array) -> Result<Self, String> {
        let numbers = |array: &Array, name: &str, shape: &[usize]| {
            let fits = array.shape() == shape && array.dtype().starts_with("float");
            array
                .numbers()
                .filter(|_| fits)
                .ok_or_else(|| format!("the {name} must be floats of the shape {shape:?}"))
        };
        let &[height, width, _] = image.shape() else {
            return Err("the image must have three dimensions".to_owned());
        };
        Ok(Self {
            width,
            depths: numbers(depth, "depth in metres", &[height, width])?,
            intrinsics: numbers(intrinsics, "camera's intrinsics", &[3, 3])?,
            pose: numbers(pose, "camera's pose", &[4, 4])?,
        })
    }

    fn point(&self, pixel: usize) -> Option<Point> {
        let (depth, lens) = (*self.depths.get(pixel).filter(|depth| **depth > 0.0)?, &self.intrinsics);
        let [column, row] = [pixel % self.width, pixel / self.width].map(|index| index as f64);
        let seen = [(column - lens[2]) / lens[0] * depth, (row - lens[5]) / lens[4] * depth, depth, 1.0];
        let [x, y, z] = [0, 4, 8].map(|at| {
            self.pose[at..at + 4].iter().zip(seen).map(|(weight, part)| weight * part).sum::<f64>()
        });
        (x + y + z).is_finite().then(|| Point::new(x, y, z))
    }

    /// How wide a pixel is at its depth.
    fn pixel_m(&self, pixel: usize) -> Option<f64> {
        self.point(pixel).map(|_| self.depths[pixel] / self.intrinsics[0].abs())
    }

    /// What stands above the ground round a box. A surface that goes on outside the box belongs to something else.
    pub fn standing_in(&self, [left, top, right, bottom]: Corners) -> Vec<usize> {
        let is_within = |pixel: usize, margin: usize| {
            let spans = |from: usize, to: usize, at| {
                (from.saturating_sub(margin)..to.saturating_add(margin)).contains(&at)
            };
            spans(left, right, pixel % self.width) && spans(top, bottom, pixel / self.width)
        };
        let (all, height) = (0..self.depths.len(), |pixel| self.point(pixel).map(|at| at.z));
        let rim = all.clone().filter(|pixel| is_within(*pixel, 1) && !is_within(*pixel, 0));
        let mut heights: Vec<f64> = rim.filter_map(height).collect();
        heights.sort_by(f64::total_cmp);
        let Some(ground_z) = heights.get(heights.len() / 2) else { return Vec::new() };
        let [wide, tall] = [right.saturating_sub(left), bottom.saturating_sub(top)];
        let stands = all
            .map(|pixel| is_within(pixel, wide.max(tall) / 2) && height(pixel) > Some(ground_z + GROUND_M));
        let is_smooth = |a: usize, b: usize| {
            self.pixel_m(a).is_some_and(|wide_m| (self.depths[a] - self.depths[b]).abs() < STEEPEST * wide_m)
        };
        let is_own = |patch: &Vec<usize>| {
            patch.iter().filter(|pixel| is_within(**pixel, 0)).count() as f64
                >= OWN_SHARE * patch.len() as f64
        };
        let own: Vec<usize> =
            patches(stands.collect(), self.width, is_smooth).into_iter().filter(is_own).flatten().collect();
        if own.len() as f64 >= LEAST_FILL * wide as f64 * tall as f64 { own } else { Vec::new() }
    }
}

/// What a camera above sees of an upright object.
pub(in crate::sessions) struct Cloud {
    /// The middle of its top, which unlike its sides is seen whole.
    pub top: Point,
    pub size: Point,
    pub accuracy_m: f64,
    points: Vec<Point>,
}

impl Cloud {
    pub fn of(lens: &Lens, pixels: &[usize]) -> Option<Self> {
        let points: Vec<Point> = pixels.iter().filter_map(|pixel| lens.point(*pixel)).collect();
        let extent = |axis: fn(&Point) -> f64| {
            Some((points.iter().map(axis).reduce(f64::min)?, points.iter().map(axis).reduce(f64::max)?))
        };
        let (x, y, z) = (extent(|at| at.x)?, extent(|at| at.y)?, extent(|at| at.z)?);
        let upper: Vec<&Point> = points.iter().filter(|at| at.z > z.1 - TOP_M).collect();
        let mean =
            |axis: fn(&Point) -> f64| upper.iter().map(|at| axis(at)).sum::<f64>() / upper.len() as f64;
        let pixel_m = pixels.iter().filter_map(|pixel| lens.pixel_m(*pixel)).fold(0.0, f64::max);
        Some(Self {
            top: Point::new(mean(|at| at.x), mean(|at| at.y), z.1),
            size: Point::new(x.1 - x.0, y.1 - y.0, z.1 - z.0),
            accuracy_m: round(pixel_m + CAMERA_M + UNSEEN_SIDE * (x.1 - x.0).min(y.1 - y.0), 4),
            points,
        })
    }

    /// The smallest rectangle round it, to five degrees.
    pub fn footprint(&self) -> Footprint {
        let round_it = |degrees: i32| {
            let (turned, mut ends) =
                (Pose::new(0.0, 0.0, f64::from(degrees).to_radians()), [[f64::MAX, f64::MIN]; 2]);
            for at in self.points.iter().map(|at| turned.to_local(*at)) {
                ends =
                    [(ends[0], at.x), (ends[1], at.y)].map(|([low, high], at)| [low.min(at), high.max(at)]);
            }
            let [x, y] = ends.map(|[low, high]| low.midpoint(high));
            let middle = turned.to_map(Point::new(x, y, 0.0));
            let half = ends.map(|[low, high]| (high - low) / 2.0);
            Footprint { pose: Pose::new(middle.x, middle.y, turned.yaw), half, radius: 0.0 }
        };
        let area = |it: &Footprint| it.half[0] * it.half[1];
        (5..90)
            .step_by(5)
            .map(round_it)
            .fold(round_it(0), |best, it| if area(&it) < area(&best) { it } else { best })
    }
}
