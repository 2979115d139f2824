use std::cell::Cell;

use phy_workspaces::chemistry::{Solution, indicator_color};
use phy_workspaces::geometry::Point;
use rapier3d::prelude::*;

use super::{Liquid, Part, point, upright};
use crate::noise::{Noise, Stream};
use crate::scenario::{Fault, Kind, ObjectSpec, TIP_LENGTH_M};

pub(crate) const USUAL_FRICTION: f64 = 0.8;
/// How far the seed turns a labelled item.
const ASKEW_RAD: f64 = 0.15;
const CLEAR_LIQUID: [f64; 3] = [188.0, 214.0, 226.0];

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
    /// The last pH that was solved, and of what. Each recorded frame and each tick of a probe asks for it.
    solved: Cell<(Solution, Option<f64>)>,
}

impl Object {
    pub fn build(
        index: usize,
        spec: &ObjectSpec,
        faults: &[Fault],
        seed: u64,
        physics: &mut PhysicsWorld,
    ) -> Self {
        let mut calibration = Noise::new(seed, Stream::Calibration, index, 0);
        let contents = Solution::from_label(&spec.label, spec.volume_ml);
        let mut object = Self {
            spec: spec.clone(),
            body: RigidBodyHandle::invalid(),
            friction: USUAL_FRICTION,
            liquid: Liquid { lower: contents, upper: Solution::default(), has_indicator: spec.has_indicator },
            counted_ml: 0.0,
            shown_ph: 7.0,
            bias: calibration.within(if spec.kind == Kind::PhProbe { 0.02 } else { 0.004 }),
            shortfall: 0.0,
            solved: Cell::default(),
        };
        for fault in faults {
            match *fault {
                Fault::Residue { vessel, solution } if vessel == index => {
                    object.liquid.lower = object.liquid.lower.plus(solution)
                }
                Fault::ProbeDrift { offset } if spec.kind == Kind::PhProbe => object.bias += offset,
                Fault::ShortDose { stock, fraction } if stock == index => object.shortfall = fraction,
                Fault::Slippery { object: slippery, friction } if slippery == index => {
                    object.friction = friction
                }
                _ => {}
            }
        }
        let mut scatter = Noise::new(seed, Stream::Placement, index, 0);
        let place = Point::new(scatter.within(spec.scatter_m), scatter.within(spec.scatter_m), spec.z);
        let askew = if spec.printed.is_some() { scatter.within(ASKEW_RAD) } else { 0.0 };
        let builder = match spec.kind {
            // A counterweighted sash in its guides: it stays at whatever height it is left.
            Kind::Door => RigidBodyBuilder::dynamic()
                .enabled_translations(false, false, true)
                .lock_rotations()
                .gravity_scale(0.0)
                .linear_damping(20.0),
            kind if kind.is_fixed() => RigidBodyBuilder::fixed(),
            _ => RigidBodyBuilder::dynamic(),
        };
        let mut body = builder
            .pose(upright(spec.pose.to_map(place), spec.pose.yaw + askew))
            .angular_damping(0.5)
            .build();
        // With the default threshold, a bottle that has only begun to tip would fall asleep.
        body.activation_mut().normalized_linear_threshold = 0.01;
        body.activation_mut().time_until_sleep = 0.2;
        object.body = physics.insert_body(body);
        for part in spec.parts() {
            let collider = part.collider(object.friction).mass(spec.mass_kg as f32);
            physics.insert_collider(collider, Some(object.body));
        }
        object
    }

    pub fn pose(&self, physics: &PhysicsWorld) -> Pose {
        *physics.bodies[self.body].position()
    }

    pub fn center(&self, physics: &PhysicsWorld) -> Point {
        point(self.pose(physics) * (Vector::Z * self.spec.outer_size().z as f32 / 2.0))
    }

    /// The cosine of its tilt: 1 when it is upright.
    pub fn uprightness(&self, physics: &PhysicsWorld) -> f64 {
        (self.pose(physics).rotation * Vector::Z).z.into()
    }

    /// How damage looks in a picture.
    pub fn crack(&self, physics: &PhysicsWorld) -> Part {
        let Point { x: across, z: height, .. } = self.spec.size;
        Part::cylinder(across / 2.0 + 0.002, 0.08 * height, [0.0, 0.0, 0.82 * height], [20, 16, 14])
            .placed(&self.pose(physics))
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
        let is_inside =
            local.x.hypot(local.y) < self.spec.mouth_radius() && (0.0..self.spec.size.z).contains(&local.z);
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

    pub fn draw(&self, physics: &PhysicsWorld, parts: &mut Vec<Part>) {
        let (pose, spec) = (self.pose(physics), &self.spec);
        let mut own = spec.parts();
        if spec.printed.is_some() {
            let Point { x: across, z: height, .. } = spec.size;
            own.push(Part::cuboid(
                [0.01, 0.6 * across, 0.5 * height],
                [across / 2.0 - 0.004, 0.0, height / 2.0],
                [244, 242, 232],
            ));
        } else if spec.kind.instrument().is_some() {
            own.push(Part::rod(Vector::ZERO, Self::tip(), 0.004, [214, 218, 222]));
        } else if self.liquid.ml() > 0.3 {
            let depth = spec.depth_m(self.liquid.ml());
            let color = self.indicator_color().unwrap_or(CLEAR_LIQUID).map(|channel| channel as u8);
            own.push(Part::cylinder(spec.size.x / 2.0 + 0.0005, depth, [0.0, 0.0, depth / 2.0], color));
        }
        parts.extend(own.into_iter().map(|part| part.placed(&pose)));
    }
}
