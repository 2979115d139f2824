//! Patches of one colour in an image, and where they are in space.

use phy_workspaces::geometry::Point;

use phy_hal::target::Array;

/// Smaller patches are noise.
const LEAST_PIXELS: usize = 6;
const LEAST_SATURATION: f64 = 0.45;
/// Points this near the highest belong to an object's top.
const TOP_M: f64 = 0.006;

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

/// The pixels of each connected patch, counted row by row.
pub(in crate::sessions) fn segments(image: &Array, color: Color) -> Result<Vec<Vec<usize>>, String> {
    let (Some(bytes), &[_, width, 3]) = (image.bytes(), image.shape()) else {
        return Err("the image must be uint8, of the shape [height, width, 3]".to_owned());
    };
    let mut is_open: Vec<bool> = bytes.as_chunks().0.iter().map(|pixel| color.covers(pixel)).collect();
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
                edge.extend(beside.into_iter().flatten());
            }
        }
        patches.extend((patch.len() >= LEAST_PIXELS).then_some(patch));
    }
    Ok(patches)
}

/// A pinhole camera with its depth image. Its axes are right, down and ahead.
pub(in crate::sessions) struct Lens {
    width: usize,
    depths: Vec<f64>,
    intrinsics: Vec<f64>,
    pose: Vec<f64>,
}

impl Lens {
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
}

/// What a camera above sees of an upright object.
pub(in crate::sessions) struct Cloud {
    /// The middle of its top, which unlike its sides is seen whole.
    pub top: Point,
    pub size: Point,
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
        Some(Self {
            top: Point::new(mean(|at| at.x), mean(|at| at.y), z.1),
            size: Point::new(x.1 - x.0, y.1 - y.0, z.1 - z.0),
        })
    }
}
