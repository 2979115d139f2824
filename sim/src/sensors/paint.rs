//! What a close-up shows on a thing's surface: its tag or collar, its label, its liquid, a crack, and glare.

use phy_perception::color::levels;
use phy_perception::depth::Marking;
use phy_workspaces::geometry::Point;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::Vec3;
use rapier3d::prelude::{Pose, Vector};

use crate::part::Part;
use crate::world::{Object, World};

const LABEL: Vector = Vector::new(244.0, 242.0, 232.0);
const CRACK: Vector = Vector::new(20.0, 16.0, 14.0);
/// Brighter than any exposure.
const GLARE: Vector = Vector::splat(5000.0);
/// As shares of the height, from the middle.
const FLAW: f32 = 0.04;
const GLARING: f32 = 0.2;
const DENT_M: f64 = 0.005;

pub(super) struct Paint {
    /// Of the thing's middle.
    pose: Pose,
    half: Vector,
    shape: ShapeKind,
    marking: Marking,
    has_label: bool,
    /// The height of its surface from the middle, and its colour.
    liquid: Option<(f32, Vector)>,
    is_cracked: bool,
    glares: bool,
}

/// A crack would not show on a dark thing.
fn is_dented(world: &World, index: usize) -> bool {
    let spec = &world.objects[index].spec;
    let is_dark = spec.color.iter().all(|level| *level < 110);
    world.is_damaged(index)
        && matches!(spec.shape, ShapeKind::Box | ShapeKind::Cylinder)
        && (is_dark || (world.seed ^ index as u64) & 1 == 1)
}

/// The parts that a loose thing's paint is on.
pub(super) fn body_of(world: &World, index: usize) -> Vec<Part> {
    let object = &world.objects[index];
    if !is_dented(world, index) {
        return object.body_parts(&world.physics).collect();
    }
    let (spec, flaw) = (&object.spec, f64::from(FLAW));
    let slice = |(middle, height, inset_m): (f64, f64, f64)| {
        let size = Point::new(spec.size.x - 2.0 * inset_m, spec.size.y - 2.0 * inset_m, height * spec.size.z);
        let pose = object.middle(&world.physics).prepend_translation(Vec3::Z * middle * spec.size.z);
        Part::from(spec.shape.outline(size, spec.color).placed(&pose))
    };
    let end = |side: f64| (side * (0.25 + flaw / 2.0), 0.5 - flaw, 0.0);
    [end(1.0), (0.0, 2.0 * flaw, DENT_M.min(spec.size.x.min(spec.size.y) / 4.0)), end(-1.0)].map(slice).into()
}

impl Paint {
    pub fn of(world: &World, index: usize, marking: Marking, eye: Point) -> Self {
        let object: &Object = &world.objects[index];
        let (spec, half) = (&object.spec, crate::part::vector(object.spec.size) / 2.0);
        let level = |ml: f64| {
            (spec.level_m(ml) as f32 - half.z, Vector::from(object.liquid_color().map(|it| it as f32)))
        };
        Self {
            pose: object.middle(&world.physics).into(),
            half,
            shape: spec.shape,
            marking,
            has_label: spec.printed.is_some(),
            liquid: (spec.capacity_ml().is_some() && object.liquid.ml() > 0.01)
                .then(|| level(object.liquid.ml())),
            is_cracked: world.is_damaged(index) && !is_dented(world, index),
            glares: world.glares(index, eye),
        }
    }

    /// At a point of the map that is on the thing.
    pub fn color_at(&self, point: Vector, plain: [u8; 3]) -> Vector {
        let own = self.pose.inverse_transform_point(point);
        let height = own.z / (2.0 * self.half.z);
        let is_on_label =
            self.has_label && height.abs() < 0.2 && own.x > 0.0 && own.y.abs() < 0.5 * self.half.y;
        match self.marking.color_at(own) {
            _ if self.shape != ShapeKind::Sphere && own.z > self.half.z - 2e-5 => levels(plain),
            Some(printed) => printed,
            None if self.glares && height.abs() < GLARING => GLARE,
            None if self.is_cracked && height.abs() < FLAW => CRACK,
            None if is_on_label => LABEL,
            None => self
                .liquid
                .filter(|(level, _)| own.z < *level && self.shape != ShapeKind::Bowl)
                .map_or(levels(plain), |it| it.1),
        }
    }
}
