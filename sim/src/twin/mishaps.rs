//! What counts as harm in a twin: pressing on what is not meant to be touched, and what becomes of loose things.

use phy_workspaces::control::{Harm, Prospect};
use phy_workspaces::geometry::Point;
use rapier3d::prelude::{ColliderHandle, PhysicsWorld, RigidBodyHandle, Vector};

use crate::TICK_S;
use crate::part::{point, vector};
use crate::scenario::Kind;
use crate::world::{Object, World};

const PRESSING_N: f64 = 4.0;
/// What is carried also meets the surface that it is lifted from or set on.
const LOAD_PRESSING_N: f64 = 25.0;
/// The share of a new force that is taken in each tick, so that a graze is no blow.
const SMOOTHING: f64 = 0.05;
const SHOVED_M: f64 = 0.004;
const FALLEN_M: f64 = 0.03;
const SPILLED_ML: f64 = 0.1;
/// The cosine of a tilt that nothing comes back from.
const TOPPLED: f64 = 0.7;

pub(super) struct Mishap {
    pub harm: Harm,
    pub object: String,
    pub at: Point,
}

impl Mishap {
    pub fn prospect(&self) -> Prospect {
        Prospect::Harmful { harm: self.harm, object: self.object.clone(), at: self.at.rounded(3) }
    }
}

pub(super) struct Lookout {
    robot: usize,
    colliders: Vec<ColliderHandle>,
    things: Vec<Thing>,
    /// With which the robot presses on something, and with which its load does.
    forces_n: [f64; 2],
    /// The first of the worst kind.
    mishap: Option<Mishap>,
}

/// One for each object of the world.
struct Thing {
    /// Where it stood at first, or was last held.
    place: Point,
    /// Which of its own directions was up then, unless it may roll.
    up: Option<Vector>,
    /// What it rides on, and where on that.
    carrier: Option<(usize, Vector)>,
    is_handled: bool,
    was_held: bool,
    /// It is a door that the robot has not touched yet. A drawer gives a little as it takes up its load.
    is_settling: bool,
}

impl Lookout {
    /// `handled` are the objects that the robot means to touch and move.
    pub fn new(world: &World, robot: usize, handled: impl Iterator<Item = usize>) -> Self {
        let physics = &world.physics;
        let own = physics.bodies.iter().filter(|(handle, _)| world.robots[robot].owns(*handle));
        let things = world.objects.iter().map(|object| Thing {
            place: object.center(physics),
            up: own_up(object, physics),
            carrier: None,
            is_handled: false,
            was_held: false,
            is_settling: object.spec.kind == Kind::Door,
        });
        let mut things: Vec<Thing> = things.collect();
        handled.for_each(|object| things[object].is_handled = !world.objects[object].spec.kind.is_fixed());
        let colliders = own.flat_map(|(_, body)| body.colliders().iter().copied()).collect();
        Self { robot, colliders, things, forces_n: [0.0; 2], mishap: None }
    }

    /// It is meant to go along with another thing.
    pub fn note_rider(&mut self, world: &World, rider: usize, carrier: usize) {
        let (thing, frame) = (&mut self.things[rider], world.objects[carrier].pose(&world.physics));
        (thing.is_handled, thing.carrier) = (true, Some((carrier, frame.inverse() * vector(thing.place))));
    }

    pub fn mishap(&self) -> Option<&Mishap> {
        self.mishap.as_ref()
    }

    /// Takes in the last tick.
    pub fn watch(&mut self, world: &World) {
        if !world.is_asleep() {
            self.watch_things(world);
            self.watch_contacts(world);
        }
    }

    /// What the fingers have lost when a command fails was dropped, however short its fall.
    pub fn note_losses(&mut self, world: &World) {
        for (index, object) in world.objects.iter().enumerate() {
            let Thing { was_held, place, .. } = self.things[index];
            if was_held && object.spec.kind != Kind::Door && world.holders(index).next().is_none() {
                self.note(Harm::Drop, &object.spec.id, place);
            }
        }
    }

    fn note(&mut self, harm: Harm, object: &str, at: Point) {
        if self.mishap.as_ref().is_none_or(|known| known.harm < harm) {
            self.mishap = Some(Mishap { harm, object: object.to_owned(), at });
        }
    }

    fn watch_things(&mut self, world: &World) {
        let (physics, arms) = (&world.physics, &world.robots[self.robot].arms);
        for (index, object) in world.objects.iter().enumerate() {
            if object.spec.kind.is_fixed() || physics.bodies[object.body].is_sleeping() {
                continue;
            }
            let (thing, here) = (&mut self.things[index], object.center(physics));
            thing.was_held |= arms.iter().any(|arm| arm.gripper.held() == Some(index));
            thing.is_handled |= thing.was_held;
            thing.is_settling = thing.is_settling && !is_touched(world, self.robot, object);
            if thing.is_settling || world.holders(index).next().is_some() {
                (thing.place, thing.up) = (here, own_up(object, physics));
            } else if let Some((carrier, seat)) = thing.carrier {
                thing.place = point(world.objects[carrier].pose(physics) * seat);
            }
            let is_toppled =
                thing.up.is_some_and(|up| f64::from((object.pose(physics).rotation * up).z) < TOPPLED);
            let puddles = world.mishaps.puddles.iter().filter(|puddle| puddle.source == index);
            // Its middle sinks as it tips over, and that is no fall.
            let fall_m = thing.place.z - here.z - if is_toppled { object.spec.size.z / 2.0 } else { 0.0 };
            let harms = [
                (Harm::Spill, puddles.map(|puddle| puddle.ml).sum::<f64>() > SPILLED_ML),
                (Harm::Drop, fall_m > FALLEN_M && object.spec.kind != Kind::Door),
                (Harm::Topple, is_toppled),
                (Harm::Collide, !thing.is_handled && here.distance(thing.place) > SHOVED_M),
            ];
            if let Some((harm, _)) = harms.into_iter().find(|(_, is_done)| *is_done) {
                let at = thing.place;
                self.note(harm, &object.spec.id, at);
            }
        }
    }

    fn watch_contacts(&mut self, world: &World) {
        let physics = &world.physics;
        let loads = world.robots[self.robot].arms.iter().filter_map(|arm| arm.gripper.held());
        let loads = loads.flat_map(|object| physics.bodies[world.objects[object].body].colliders());
        let pressures = [self.pressure(world, self.colliders.iter()), self.pressure(world, loads)];
        for (kind, ((force_n, hardest), most_n)) in
            pressures.into_iter().zip([PRESSING_N, LOAD_PRESSING_N]).enumerate()
        {
            self.forces_n[kind] += (force_n - self.forces_n[kind]) * SMOOTHING;
            if let Some((own, other)) = hardest.filter(|_| self.forces_n[kind] > most_n) {
                self.note(Harm::Collide, name(world, other), point(physics.colliders[own].translation()));
            }
        }
    }

    /// The force of some colliders on all that is not handled, and the collider and the body that bear most of it.
    fn pressure<'a>(
        &self,
        world: &World,
        colliders: impl Iterator<Item = &'a ColliderHandle>,
    ) -> (f64, Option<(ColliderHandle, RigidBodyHandle)>) {
        let is_handled = |body: RigidBodyHandle| {
            world
                .objects
                .iter()
                .zip(&self.things)
                .any(|(object, thing)| thing.is_handled && object.body == body)
        };
        let (mut total, mut most, mut hardest) = (0.0, 0.0, None);
        for &own in colliders {
            for pair in world.physics.contact_pairs_with(own) {
                let impulse = pair.total_impulse_magnitude();
                let other = if pair.collider1 == own { pair.collider2 } else { pair.collider1 };
                let body = world.physics.colliders[other].parent();
                let Some(body) = body.filter(|body| impulse > 0.0 && !is_handled(*body)) else { continue };
                total += impulse;
                if impulse > most {
                    (most, hardest) = (impulse, Some((own, body)));
                }
            }
        }
        (f64::from(total) / TICK_S, hardest)
    }
}

/// By a robot or its load.
fn is_touched(world: &World, robot: usize, object: &Object) -> bool {
    let (physics, robot) = (&world.physics, &world.robots[robot]);
    let is_own = |collider: ColliderHandle| {
        let mut loads = robot.arms.iter().filter_map(|arm| arm.gripper.held());
        physics.colliders[collider]
            .parent()
            .is_some_and(|body| robot.owns(body) || loads.any(|it| world.objects[it].body == body))
    };
    let mut pairs =
        physics.bodies[object.body].colliders().iter().flat_map(|own| physics.contact_pairs_with(*own));
    pairs.any(|pair| {
        pair.total_impulse_magnitude() > 0.0 && (is_own(pair.collider1) || is_own(pair.collider2))
    })
}

fn own_up(object: &Object, physics: &PhysicsWorld) -> Option<Vector> {
    let may_roll = object.can_roll(physics) && object.spec.mesh.is_none();
    (!may_roll).then(|| object.pose(physics).rotation.conjugate() * Vector::Z)
}

fn name(world: &World, body: RigidBodyHandle) -> &str {
    let object =
        world.objects.iter().find(|object| object.body == body).map(|object| object.spec.id.as_str());
    let robot = || world.robots.iter().find(|robot| robot.owns(body)).map(|robot| robot.id());
    object.or_else(robot).unwrap_or("a wall or the floor")
}
