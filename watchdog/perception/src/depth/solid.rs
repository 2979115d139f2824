//! Shapes as signed distances, which is what points are fitted to and masked by.

use glamx::{Mat3, Pose3, Vec2, Vec3, Vec4};
use phy_model::shape::ShapeKind;
use phy_model::spatial::{Geom, Shape};

use crate::corners::box_corners;
use crate::track::Track;

/// From the middle of a flat piece of a round wall to its mean distance from the axis.
const FACETS: f32 = 1.0064;
const LEAST_STEP_M: f32 = 0.0003;
const MAX_STEPS: usize = 40;

/// One convex shape at a pose.
pub(super) struct Solid {
    form: Form,
    to_own: Mat3,
    pub center: Vec3,
    /// Of a ball round it.
    pub radius: f32,
}

enum Form {
    Cuboid(Vec3),
    /// Its radius and half its height.
    Cylinder(Vec2),
    Sphere(f32),
    /// Each face's outward normal, and minus its distance.
    Hull(Vec<Vec4>),
}

impl From<&Geom> for Solid {
    fn from(geom: &Geom) -> Self {
        let (mut pose, form, radius);
        pose = geom.pose;
        match &geom.shape {
            Shape::Cuboid { half } => (form, radius) = (Form::Cuboid(half.as_vec3()), half.length()),
            Shape::Cylinder { radius: r, half_height: h } => {
                (form, radius) = (Form::Cylinder(Vec2::new(*r as f32, *h as f32)), r.hypot(*h));
            }
            Shape::Sphere { radius: r } => (form, radius) = (Form::Sphere(*r as f32), *r),
            Shape::Mesh(mesh) => {
                let middle = mesh.points().sum::<glamx::DVec3>() / mesh.vertices.len().max(1) as f64;
                let face = |[a, b, c]: [glamx::DVec3; 3]| {
                    let normal = (b - a).cross(c - a).try_normalize()?;
                    let distance = normal.dot(a - middle);
                    Some((normal * distance.signum()).as_vec3().extend(-distance.abs() as f32))
                };
                pose = pose.prepend_translation(middle);
                form = Form::Hull(mesh.faces().filter_map(face).collect());
                radius = mesh.points().map(|point| point.distance(middle)).fold(0.0, f64::max);
            }
        }
        let to_own = Mat3::from_quat(pose.rotation.as_quat().conjugate());
        Self { form, to_own, center: pose.translation.as_vec3(), radius: radius as f32 }
    }
}

impl Solid {
    /// Negative inside. Off a hull's edges it is less than the true distance.
    #[inline]
    pub fn distance(&self, point: Vec3) -> f32 {
        let own = self.to_own * (point - self.center);
        match &self.form {
            Form::Cuboid(half) => {
                let beyond = own.abs() - *half;
                beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
            }
            Form::Cylinder(half) => {
                let beyond = Vec2::new(own.truncate().length(), own.z.abs()) - *half;
                beyond.max(Vec2::ZERO).length() + beyond.max_element().min(0.0)
            }
            Form::Sphere(radius) => own.length() - radius,
            Form::Hull(faces) => {
                faces.iter().map(|face| face.dot(own.extend(1.0))).fold(-self.radius, f32::max)
            }
        }
    }

    #[inline]
    pub fn is_within(&self, margin: f32, point: Vec3) -> bool {
        point.distance_squared(self.center) < (self.radius + margin).powi(2) && self.distance(point) < margin
    }
}

/// The shape of a whole thing, about its own middle.
pub(super) struct Body {
    solids: Vec<Solid>,
    /// The solids are one slice of it, which is turned about its axis.
    is_turned: bool,
    pub half: Vec3,
    /// By how much the real surface may differ.
    pub slack_m: f32,
}

impl Body {
    pub fn of(track: &Track) -> Self {
        let (shape, size) = (track.shape(), track.node.own_size());
        let half = glamx::DVec3::from(size).as_vec3() / 2.0;
        let in_slice = |geom: &Geom| geom.pose.translation.y.abs() < 1e-6 && geom.pose.translation.x > -1e-6;
        let (geoms, slack_m) = match shape {
            _ if shape.is_hollow() => {
                (shape.parts(size, [0; 3]).into_iter().filter(in_slice).collect(), 0.012 * half.x)
            }
            ShapeKind::Mesh => (track.own_outline(), 0.04 * half.length()),
            _ => (track.own_outline(), 0.0),
        };
        Self { is_turned: shape.is_hollow(), slack_m, ..Self::of_geoms(&geoms, half) }
    }

    /// They lie within `half` of the origin.
    pub fn of_geoms(geoms: &[Geom], half: Vec3) -> Self {
        Self { solids: geoms.iter().map(Solid::from).collect(), is_turned: false, half, slack_m: 0.0 }
    }

    #[inline]
    pub fn distance(&self, mut own: Vec3) -> f32 {
        if self.is_turned {
            own = Vec3::new(own.truncate().length() / FACETS, 0.0, own.z);
        }
        self.solids.iter().map(|solid| solid.distance(own)).fold(f32::MAX, f32::min)
    }

    pub fn is_convex(&self) -> bool {
        self.solids.len() == 1
    }

    /// The way in which the distance grows, from a point that is at `distance`.
    pub fn slope(&self, own: Vec3, distance: f32) -> Vec3 {
        Vec3::from(Vec3::AXES.map(|axis| self.distance(own + axis * 1e-4) - distance)).normalize_or_zero()
    }

    /// How far along a ray it is first `depth_m` inside. The ray is in its own frame, and of length one.
    pub fn hit(&self, from: Vec3, way: Vec3, depth_m: f32) -> Option<f32> {
        let [a, b] = [-self.half, self.half].map(|corner| (corner - from) / way);
        let (mut along, out) = (a.min(b).max_element().max(0.0), a.max(b).min_element());
        for _ in 0..MAX_STEPS {
            if along > out {
                break;
            }
            match self.distance(from + way * along) + depth_m {
                gap if gap < LEAST_STEP_M / 2.0 => return Some(along),
                gap => along += gap.max(LEAST_STEP_M),
            }
        }
        None
    }

    pub fn corners(&self, pose: &Pose3, margin_m: f32) -> [Vec3; 8] {
        box_corners(self.half + margin_m).map(|corner| *pose * corner)
    }
}
