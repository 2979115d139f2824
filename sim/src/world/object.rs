use std::cell::Cell;

use phy_workspaces::chemistry::{Solution, indicator_color};
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::{Pose3, Vec3};
use rapier3d::prelude::*;

use super::{Liquid, doors};
use crate::noise::{Noise, Stream};
use crate::part::{Part, USUAL_FRICTION, point};
use crate::scenario::{Fault, Kind, ObjectSpec, TIP_LENGTH_M};

/// Of a thing's spin, and of one that rolls.
const AIR_DAMPING: f32 = 0.5;
const ROLLING_DAMPING: f32 = 12.0;
/// Rolling friction, without which a round thing would creep on the solver's errors.
const ROLLING_M_S2: f32 = 0.2;
const CLEAR_LIQUID: [f64; 3] = [120.0, 176.0, 220.0];

pub(crate) struct Object {
    pub spec: ObjectSpec,
    pub body: RigidBodyHandle,
    pub friction: f64,
    pub liquid: Liquid,
    /// What a pipette's own counter says that it holds.
    pub counted_ml: f64,
    /// What a probe's meter shows while it settles.
    pub shown_ph: f64,
    /// An instrument's own error: a probe's offset in pH, a pipette's as a share of the volume.
    pub bias: f64,
    /// The share by which a dose from this vessel falls short.
    pub shortfall: f64,
    /// From the lip that liquid runs over to where it lands.
    pub stream: Option<[Vector; 2]>,
    looks: Vec<Part>,
    /// The last pH that was solved, and of what. Each recorded frame and each tick of a probe asks for it.
    solved: Cell<(Solution, Option<f64>)>,
}

impl Object {
    pub fn build(
        index: usize,
        spec: ObjectSpec,
        faults: &[Fault],
        seed: u64,
        physics: &mut PhysicsWorld,
    ) -> Self {
        let mut calibration = Noise::new(seed, Stream::Calibration, index, 0);
        let contents = Solution::from_label(&spec.label, spec.volume_ml);
        let kind = spec.kind;
        let mut object = Self {
            looks: spec.looks().into_iter().map(Part::from).collect(),
            stream: None,
            body: RigidBodyHandle::invalid(),
            friction: USUAL_FRICTION,
            liquid: Liquid { lower: contents, upper: Solution::default(), has_indicator: spec.has_indicator },
            counted_ml: 0.0,
            shown_ph: 7.0,
            bias: calibration.within(if kind == Kind::PhProbe { 0.02 } else { 0.004 }),
            shortfall: 0.0,
            solved: Cell::default(),
            spec,
        };
        for fault in faults {
            match *fault {
                Fault::Residue { vessel, solution } if vessel == index => {
                    object.liquid.lower = object.liquid.lower.plus(solution)
                }
                Fault::ProbeDrift { offset } if kind == Kind::PhProbe => object.bias += offset,
                Fault::ShortDose { stock, fraction } if stock == index => object.shortfall = fraction,
                Fault::Slippery { object: slippery, friction } if slippery == index => {
                    object.friction = friction
                }
                _ => {}
            }
        }
        let door = object.spec.door.filter(|_| kind == Kind::Door);
        let builder = match &door {
            Some(door) => doors::body(door),
            None if kind.is_fixed() => RigidBodyBuilder::fixed(),
            None => RigidBodyBuilder::dynamic().angular_damping(AIR_DAMPING),
        };
        let mut body = builder.pose(object.spec.body_pose().into()).build();
        // With the default threshold, a bottle that has only begun to tip would fall asleep.
        body.activation_mut().normalized_linear_threshold = 0.01;
        body.activation_mut().time_until_sleep = 0.2;
        object.body = physics.insert_body(body);
        let colliders: Vec<ColliderBuilder> =
            object.spec.parts().into_iter().map(|geom| Part::from(geom).collider(object.friction)).collect();
        let volume: f32 = colliders.iter().map(|collider| collider.shape.mass_properties(1.0).mass()).sum();
        for collider in colliders {
            physics.insert_collider(collider.density(object.spec.mass_kg as f32 / volume), Some(object.body));
        }
        door.inspect(|door| doors::hang(door, object.body, object.spec.size.z / 2.0, physics));
        object
    }

    pub fn pose(&self, physics: &PhysicsWorld) -> Pose {
        *physics.bodies[self.body].position()
    }

    pub fn center(&self, physics: &PhysicsWorld) -> Point {
        point(self.pose(physics) * (Vector::Z * self.spec.outer_size().z as f32 / 2.0))
    }

    /// Its own middle and axes.
    pub fn middle(&self, physics: &PhysicsWorld) -> Pose3 {
        let pose = Pose3::from(self.pose(physics));
        Pose3 { rotation: pose.rotation.normalize(), ..pose }
            .prepend_translation(Vec3::Z * self.spec.outer_size().z / 2.0)
    }

    /// What an exact map would say of it now.
    pub fn node(&self, physics: &PhysicsWorld) -> Node {
        self.spec.node_at(self.middle(physics))
    }

    pub fn can_roll(&self, physics: &PhysicsWorld) -> bool {
        match self.spec.shape {
            ShapeKind::Sphere | ShapeKind::Mesh => true,
            ShapeKind::Cylinder | ShapeKind::Cup => self.uprightness(physics).abs() < 0.3,
            _ => false,
        }
    }

    pub(super) fn resist_rolling(&self, physics: &mut PhysicsWorld) {
        let can_roll = self.can_roll(physics);
        let damping = if can_roll { ROLLING_DAMPING } else { AIR_DAMPING };
        if physics.bodies[self.body].angular_damping() != damping {
            physics.bodies[self.body].set_angular_damping(damping);
        }
        if can_roll {
            let body = &mut physics.bodies[self.body];
            let (velocity, spin) = (body.linvel(), body.angvel());
            let speed = velocity.length().max(spin.length() * self.spec.size.x as f32 / 2.0);
            let kept = (1.0 - ROLLING_M_S2 * crate::TICK_S as f32 / speed).max(0.0);
            body.set_linvel(velocity * kept, false);
            body.set_angvel(spin * kept, false);
        }
    }

    /// The cosine of its tilt: 1 when it is upright.
    pub fn uprightness(&self, physics: &PhysicsWorld) -> f64 {
        (self.pose(physics).rotation * Vector::Z).z.into()
    }

    /// How damage looks in a picture.
    pub fn crack(&self, physics: &PhysicsWorld) -> Part {
        let (Point { x, y, z }, shape) = (self.spec.size, self.spec.shape);
        let band = if shape.is_round() { ShapeKind::Cylinder } else { ShapeKind::Box };
        let band = band.outline(Point::new(x + 0.004, y + 0.004, 0.08 * z), [20, 16, 14]);
        Part::from(band.placed(&self.middle(physics).prepend_translation(Vec3::Z * 0.32 * z)))
    }

    /// Where its front points.
    pub fn yaw(&self, physics: &PhysicsWorld) -> f64 {
        Point::default().bearing_to(point(self.pose(physics).rotation * Vector::X))
    }

    /// A tool's tip, in its own frame.
    pub fn tip() -> Vector {
        Vector::Z * -TIP_LENGTH_M as f32
    }

    /// The height of a point above this vessel's floor, if it is inside the vessel.
    pub fn height_inside(&self, place: Vector, physics: &PhysicsWorld) -> Option<f64> {
        let local = point(self.pose(physics).inverse() * place);
        let is_inside = local.x.hypot(local.y) < self.spec.cavity().radius_m
            && (0.0..self.spec.size.z).contains(&local.z);
        is_inside.then_some(local.z)
    }

    pub fn ph_at_bottom(&self) -> Option<f64> {
        let solution = self.liquid.at_bottom();
        if self.solved.get().0 != solution {
            self.solved.set((solution, solution.ph()));
        }
        self.solved.get().1
    }

    /// The colour of the indicator, if enough liquid shows it.
    pub fn indicator_color(&self) -> Option<[f64; 3]> {
        let is_visible = self.liquid.has_indicator && self.liquid.ml() > 0.3;
        is_visible.then(|| self.ph_at_bottom()).flatten().map(indicator_color)
    }

    pub fn liquid_color(&self) -> [f64; 3] {
        self.indicator_color().unwrap_or(CLEAR_LIQUID)
    }

    pub fn body_parts(&self, physics: &PhysicsWorld) -> impl Iterator<Item = Part> {
        let pose = self.pose(physics);
        self.looks.iter().map(move |part| part.placed(&pose))
    }

    /// A tool's tip, the surface of the liquid in an open vessel, and the stream that runs from one.
    pub fn attachments(&self, physics: &PhysicsWorld) -> impl Iterator<Item = Part> {
        let (spec, color) = (&self.spec, || self.liquid_color().map(|channel| channel as u8));
        let tip =
            spec.kind.instrument().map(|_| Part::rod(Vector::ZERO, Self::tip(), 0.004, [214, 218, 222]));
        let surface = self.level_m().filter(|_| spec.shape.is_hollow()).map(|level_m| {
            Part::cylinder(spec.shape.floor_radius(spec.size), 0.001, [0.0, 0.0, level_m - 0.0005], color())
        });
        let stream = self.stream.map(|[lip, end]| Part::rod(lip, end, 0.002, color()));
        tip.or(surface).map(|part| part.placed(&self.pose(physics))).into_iter().chain(stream)
    }

    fn level_m(&self) -> Option<f64> {
        (self.liquid.ml() > 0.3 && self.spec.kind.instrument().is_none())
            .then(|| self.spec.level_m(self.liquid.ml()))
    }

    /// With plain solids in place of what a close-up shows on its surface.
    pub fn draw(&self, physics: &PhysicsWorld, parts: &mut Vec<Part>) {
        let Point { x: deep, y: wide, z: high } = self.spec.size;
        let label = self.spec.printed.as_ref().map(|_| {
            Part::cuboid(
                [0.01, 0.6 * wide, 0.5 * high],
                [deep / 2.0 - 0.004, 0.0, high / 2.0],
                [244, 242, 232],
            )
        });
        let band = self.level_m().filter(|_| !self.spec.shape.is_hollow()).map(|level_m| {
            let color = self.liquid_color().map(|channel| channel as u8);
            Part::cylinder(deep / 2.0 + 0.0005, level_m, [0.0, 0.0, level_m / 2.0], color)
        });
        parts.extend(self.body_parts(physics).chain(self.attachments(physics)));
        parts.extend(label.or(band).map(|part| part.placed(&self.pose(physics))));
    }
}
