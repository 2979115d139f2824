use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Form, Solid};
use phy_workspaces::geometry::Point;
use rapier3d::prelude::{CoefficientCombineRule, ColliderBuilder, Pose, Rotation, Vector};

/// A coloured solid, for colliding and for drawing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub shape: Shape,
    pub pose: Pose,
    pub color: Rgb,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Cuboid {
        half: Vector,
    },
    /// Along its own Z.
    Cylinder {
        radius: f32,
        half_height: f32,
    },
}

pub(crate) fn vector(point: Point) -> Vector {
    Vector::new(point.x as f32, point.y as f32, point.z as f32)
}

pub(crate) fn point(vector: Vector) -> Point {
    Point::new(vector.x.into(), vector.y.into(), vector.z.into())
}

/// Upright at a place, turned by `yaw`.
pub(crate) fn upright(place: Point, yaw: f64) -> Pose {
    Pose::from_parts(vector(place), Rotation::from_rotation_z(yaw as f32))
}

impl Part {
    pub fn cuboid([x, y, z]: [f64; 3], center: [f64; 3], color: Rgb) -> Self {
        Self::at(Shape::Cuboid { half: vector(Point::new(x, y, z)) / 2.0 }, center, color)
    }

    pub fn cylinder(radius: f64, height: f64, center: [f64; 3], color: Rgb) -> Self {
        Self::at(Shape::Cylinder { radius: radius as f32, half_height: height as f32 / 2.0 }, center, color)
    }

    /// A cylinder between two points.
    pub fn rod(from: Vector, to: Vector, radius: f32, color: Rgb) -> Self {
        let rotation = Rotation::from_rotation_arc(Vector::Z, (to - from).normalize_or(Vector::Z));
        let shape = Shape::Cylinder { radius, half_height: from.distance(to) / 2.0 };
        Self { shape, pose: Pose::from_parts((from + to) / 2.0, rotation), color }
    }

    fn at(shape: Shape, [x, y, z]: [f64; 3], color: Rgb) -> Self {
        Self { shape, pose: Pose::from_translation(vector(Point::new(x, y, z))), color }
    }

    /// The same part, on a body at `pose`.
    pub fn placed(self, pose: &Pose) -> Self {
        Self { pose: *pose * self.pose, ..self }
    }

    pub fn solid(&self) -> Solid {
        let (form, half) = match self.shape {
            Shape::Cuboid { half } => (Form::Cuboid, half.to_array()),
            Shape::Cylinder { radius, half_height } => (Form::Cylinder, [radius, radius, half_height]),
        };
        Solid {
            form,
            half,
            center: self.pose.translation.to_array(),
            rotation: self.pose.rotation.to_array(),
            color: self.color,
        }
    }

    /// Massless. The more slippery of two surfaces decides their friction.
    pub fn collider(&self, friction: f64) -> ColliderBuilder {
        let builder = match self.shape {
            Shape::Cuboid { half } => ColliderBuilder::cuboid(half.x, half.y, half.z).position(self.pose),
            Shape::Cylinder { radius, half_height } => {
                // Rapier's cylinders lie along Y.
                let stood_up = Pose::from_rotation(Rotation::from_rotation_x(std::f32::consts::FRAC_PI_2));
                ColliderBuilder::cylinder(half_height, radius).position(self.pose * stood_up)
            }
        };
        builder.density(0.0).friction(friction as f32).friction_combine_rule(CoefficientCombineRule::Min)
    }
}
