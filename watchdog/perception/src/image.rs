//! A picture, and the camera that took it.

use glamx::{Mat3, Quat, Vec2, Vec3, Vec4};
use phy_model::chemistry::Rgb;
use phy_model::figure::Lens;
use phy_model::scene::Node;
use phy_model::spatial;

use crate::corners::box_corners;

/// A camera with no distortion, in the map frame. The middle of its first pixel is at 0.5, 0.5.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pinhole {
    pub eye: Vec3,
    /// Its columns are right, down and ahead.
    pub axes: Mat3,
    /// In pixels.
    pub focal: f32,
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub camera: Pinhole,
    /// Row by row.
    pub pixels: Vec<Rgb>,
    /// Along the camera's axis, in metres, and 0 where nothing answers. A plain camera has none.
    pub depths: Vec<f32>,
}

impl Image {
    /// To draw in. Of its camera only the size is known.
    pub fn unplaced(pixels: Vec<Rgb>, size: [usize; 2]) -> Self {
        Self { camera: Pinhole::aimed(Vec3::ZERO, Vec3::X, 1.0, size), pixels, depths: Vec::new() }
    }
}

impl From<Lens> for Pinhole {
    fn from(Lens { eye, rotation, focal, size: [width, height] }: Lens) -> Self {
        let rotation = Quat::from_vec4(Vec4::from(rotation.map(|it| it as f32)).normalize_or(Vec4::W));
        Self {
            eye: eye.map(|it| it as f32).into(),
            axes: Mat3::from_quat(rotation),
            focal: focal as f32,
            width,
            height,
        }
    }
}

impl Pinhole {
    /// With its rows level.
    pub fn aimed(eye: Vec3, target: Vec3, focal: f32, [width, height]: [usize; 2]) -> Self {
        let ahead = (target - eye).normalize_or(Vec3::X);
        let right = ahead.cross(Vec3::Z).normalize_or(Vec3::NEG_Y);
        Self { eye, axes: Mat3::from_cols(right, ahead.cross(right), ahead), focal, width, height }
    }

    #[inline]
    fn middle(&self) -> Vec2 {
        Vec2::new(self.width as f32, self.height as f32) / 2.0
    }

    /// The line of sight through a place in the picture, one metre deep.
    #[inline]
    pub fn ray(&self, at: Vec2) -> Vec3 {
        self.axes * ((at - self.middle()) / self.focal).extend(1.0)
    }

    /// Right, down and ahead of the lens.
    pub fn to_local(&self, point: Vec3) -> Vec3 {
        self.axes.transpose() * (point - self.eye)
    }

    /// Where a point that is before the lens appears, which may be outside the picture.
    pub fn project(&self, point: Vec3) -> Option<Vec2> {
        let local = self.to_local(point);
        (local.z > 1e-3).then(|| self.middle() + local.truncate() * self.focal / local.z)
    }

    /// The middle of the pixel with this index.
    #[inline]
    pub fn middle_of(&self, pixel: usize) -> Vec2 {
        Vec2::new((pixel % self.width) as f32, (pixel / self.width) as f32) + 0.5
    }

    /// The index of the pixel at a place in the picture.
    #[inline]
    pub(crate) fn pixel_at(&self, at: Vec2) -> Option<usize> {
        let (column, row) = (at.x as usize, at.y as usize);
        (at.min_element() >= 0.0 && column < self.width && row < self.height)
            .then(|| row * self.width + column)
    }

    /// The index of the pixel that shows a point.
    pub fn pixel_of(&self, point: Vec3) -> Option<usize> {
        self.pixel_at(self.project(point)?)
    }

    /// The upper left and the lower right corner of what a thing covers, if any of it is in the picture.
    pub fn frame_of(&self, node: &Node) -> Option<[Vec2; 2]> {
        let (half, mut ends) = (spatial::Vec3::from(node.size) / 2.0, [Vec2::MAX, Vec2::MIN]);
        for signs in box_corners(Vec3::ONE) {
            let at = self.project((node.frame() * (signs.as_dvec3() * half)).as_vec3())?;
            ends = [ends[0].min(at), ends[1].max(at)];
        }
        let size = self.middle() * 2.0;
        (ends[1].min_element() > 0.0 && ends[0].cmplt(size).all())
            .then(|| ends.map(|end| end.clamp(Vec2::NEG_ONE, size)))
    }

    /// Whether any of a ball may be in the picture.
    pub fn may_show(&self, center: Vec3, radius: f32) -> bool {
        let (local, slopes) = (self.to_local(center), self.middle() / self.focal);
        let beyond = local.truncate().abs() - slopes * local.z - radius * (slopes + 1.0);
        local.z + radius > 0.0 && beyond.max_element() <= 0.0
    }
}
