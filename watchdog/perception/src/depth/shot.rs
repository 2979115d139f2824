//! Aims the cameras, and turns their pictures into points that are sorted by what they belong to.

use glamx::{Mat3, Pose3, Vec2, Vec3};
use phy_model::geometry::Bounds;

use super::card::Balance;
use super::solid::{Body, Solid};
use super::{Head, Mast};
use crate::color::levels;
use crate::detection::CameraFault;
use crate::image::{Image, Pinhole};

/// The longest zoom, in pixels, and the widest field, as the slope of its edge.
const MAX_FOCAL: f32 = 6000.0;
const MAX_SLOPE: f32 = 1.4;
const MAX_SIDE: f32 = 480.0;
/// Round a robot's parts.
const ROBOT_M: f32 = 0.003;

/// The standard deviation of a depth, by the camera's data sheet.
pub fn depth_noise_m(depth_m: f32) -> f32 {
    0.00015 * (1.0 + depth_m * depth_m)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    /// No depth came back.
    Nothing,
    Open,
    /// The map, another robot, or a thing that has been found.
    Known,
    Own,
}

pub(super) struct Shot {
    pub image: Image,
    pub points: Vec<Vec3>,
    pub owners: Vec<Owner>,
    /// The pixels that are `Open`.
    pub open: Vec<usize>,
    pub noise: f32,
    /// Of a depth at what it was aimed at.
    pub deviation_m: f32,
    gains: Vec3,
}

/// What a shot is to show.
pub(super) enum Detail {
    Pixels(f32),
    /// The width of a pixel there.
    Metres(f32),
}

/// One robot's cameras, for one look.
pub(super) struct Cameras<'a> {
    pub head: &'a mut dyn Head,
    pub mast: &'a Mast,
    pub balances: Vec<Option<Balance>>,
    pub room: Option<Bounds>,
    pub known: Vec<Solid>,
    pub own: Vec<Solid>,
}

impl Cameras<'_> {
    pub fn balance(&mut self, camera: usize) -> Result<Balance, CameraFault> {
        let measure = || Balance::measure(self.head, camera, self.mast.eyes[camera], self.mast.yaw);
        self.balances[camera]
            .map_or_else(measure, Ok)
            .inspect(|balance| self.balances[camera] = Some(*balance))
    }

    /// A picture that has all these points in it.
    pub fn shoot(&mut self, camera: usize, points: &[Vec3], detail: Detail) -> Option<Shot> {
        let (eye, balance) = (self.mast.eyes[camera], self.balance(camera).ok()?);
        let ahead = points.iter().map(|point| (*point - eye).normalize_or_zero()).sum::<Vec3>();
        let (aimed, away_m) = (Pinhole::aimed(eye, eye + ahead, 1.0, [0; 2]), eye.distance(middle(points)));
        let slopes =
            points.iter().map(|point| aimed.to_local(*point)).map(|it| it.truncate().abs() / it.z.max(1e-3));
        let field = 2.0 * slopes.fold(Vec2::splat(1e-3), Vec2::max).min(Vec2::splat(MAX_SLOPE));
        let focal = match detail {
            Detail::Pixels(count) => (count / field.element_product()).sqrt(),
            Detail::Metres(metres) => away_m / metres,
        };
        let focal = focal.min(MAX_FOCAL).min(MAX_SIDE / field.max_element());
        let [width, height] = (field * focal).ceil().to_array().map(|pixels| pixels as usize);
        let wanted = Pinhole { focal, width, height, ..aimed };
        let told = Pinhole { axes: Mat3::from_quat(balance.slip.conjugate()) * wanted.axes, ..wanted };
        let image = Image { camera: wanted, ..self.head.shoot(camera, &told) };
        if image.depths.len() != width * height || image.pixels.len() != width * height {
            return None;
        }
        let mut shot = Shot::new(image, balance, away_m);
        let margin_m = shot.margin_m();
        let inside = self.room.map(|room| [room.min, room.max].map(|it| Vec2::new(it.x as f32, it.y as f32)));
        shot.claim(Owner::Known, |point| {
            let is_wall = |[least, most]: [Vec2; 2]| {
                (point.truncate() - least).min(most - point.truncate()).min_element() < 0.01
            };
            point.z < margin_m + 0.001 || inside.is_some_and(is_wall)
        });
        for (solids, owner, margin_m) in
            [(&self.known, Owner::Known, margin_m), (&self.own, Owner::Own, ROBOT_M)]
        {
            for solid in solids.iter().filter(|solid| wanted.may_show(solid.center, solid.radius)) {
                shot.claim(owner, |point| solid.is_within(margin_m, point));
            }
        }
        Some(shot)
    }
}

pub(super) fn middle(points: &[Vec3]) -> Vec3 {
    points.iter().sum::<Vec3>() / points.len().max(1) as f32
}

impl Shot {
    fn new(image: Image, Balance { gains, noise, .. }: Balance, away_m: f32) -> Self {
        let (camera, mut points) = (image.camera, Vec::with_capacity(image.depths.len()));
        let step = camera.axes.x_axis / camera.focal;
        for (row, depths) in image.depths.chunks(camera.width).enumerate() {
            let first = camera.ray(Vec2::new(0.5, row as f32 + 0.5));
            points.extend(
                depths
                    .iter()
                    .enumerate()
                    .map(|(column, depth)| camera.eye + (first + step * column as f32) * *depth),
            );
        }
        let owners = image
            .depths
            .iter()
            .map(|depth| if *depth > 0.0 { Owner::Open } else { Owner::Nothing })
            .collect();
        let open = (0..points.len()).filter(|pixel| image.depths[*pixel] > 0.0).collect();
        Self { points, owners, open, noise, gains, deviation_m: depth_noise_m(away_m), image }
    }

    /// How far from a mapped surface its points may seem to be.
    pub fn margin_m(&self) -> f32 {
        0.001 + 4.5 * self.deviation_m
    }

    /// As it would be under white light.
    pub fn color(&self, pixel: usize) -> Vec3 {
        levels(self.image.pixels[pixel]) * self.gains
    }

    /// Of length one.
    pub fn ray(&self, pixel: usize) -> Vec3 {
        let camera = &self.image.camera;
        camera.ray(camera.middle_of(pixel)).normalize()
    }

    pub fn range_m(&self, pixel: usize) -> f32 {
        if self.owners[pixel] == Owner::Nothing {
            f32::MAX
        } else {
            self.points[pixel].distance(self.image.camera.eye)
        }
    }

    /// Whether nothing stands between the camera and a point.
    pub fn sees(&self, point: Vec3) -> bool {
        let camera = &self.image.camera;
        camera.pixel_of(point).is_some_and(|pixel| self.range_m(pixel) > camera.eye.distance(point))
    }

    pub fn claim(&mut self, owner: Owner, is_its: impl Fn(Vec3) -> bool) {
        self.open.retain(|pixel| {
            let is_its = is_its(self.points[*pixel]);
            if is_its {
                self.owners[*pixel] = owner;
            }
            !is_its
        });
    }

    pub fn claim_for(&mut self, owner: Owner, body: &Body, pose: &Pose3) {
        let margin_m = self.margin_m() + body.slack_m;
        let reach_m = body.half.length() + margin_m;
        if self.image.camera.may_show(pose.translation, reach_m) {
            let is_near = |point: Vec3| point.distance_squared(pose.translation) < reach_m * reach_m;
            self.claim(owner, |point| {
                is_near(point) && body.distance(pose.inverse_transform_point(point)) < margin_m
            });
        }
    }

    /// The groups of open pixels whose points hang together, the largest first.
    pub fn clusters(&self) -> Vec<Vec<usize>> {
        let (camera, mut is_taken, mut clusters) =
            (self.image.camera, vec![false; self.points.len()], Vec::new());
        for &first in &self.open {
            if std::mem::replace(&mut is_taken[first], true) {
                continue;
            }
            let (mut cluster, mut next) = (vec![first], 0);
            while let Some(&pixel) = cluster.get(next) {
                let gap_m = 5.0 * self.image.depths[pixel] / camera.focal + self.margin_m();
                for other in
                    [pixel.wrapping_sub(1), pixel + 1, pixel.wrapping_sub(camera.width), pixel + camera.width]
                {
                    if self.owners.get(other) == Some(&Owner::Open)
                        && self.points[other].distance(self.points[pixel]) < gap_m
                        && !std::mem::replace(&mut is_taken[other], true)
                    {
                        cluster.push(other);
                    }
                }
                next += 1;
            }
            clusters.push(cluster);
        }
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.len()));
        clusters
    }
}
