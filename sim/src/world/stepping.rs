//! One step of the physics, as fine as it needs to be.

use rapier3d::prelude::PhysicsWorld;

/// Contacts are stiff and need substeps. Without any, motors settle in as many sweeps over one substep, which saves
/// building each robot's mass matrix anew for every sweep.
const SWEEPS: usize = 4;
/// More than a falling thing goes in a tick.
const NEAR_M: f32 = 0.01;

pub(super) fn step(physics: &mut PhysicsWorld) {
    let substeps = if is_near_contact(physics) { SWEEPS } else { 1 };
    let parameters = &mut physics.integration_parameters;
    (parameters.num_solver_iterations, parameters.num_internal_pgs_iterations) =
        (substeps, SWEEPS / substeps);
    physics.step();
}

fn is_near_contact(physics: &PhysicsWorld) -> bool {
    let colliders = physics.islands.active_bodies().flat_map(|body| physics.bodies[body].colliders());
    let pairs = colliders.flat_map(|collider| physics.contact_pairs_with(*collider));
    pairs.flat_map(|pair| pair.manifolds()).any(|manifold| {
        !manifold.data.solver_contacts.is_empty() && manifold.points.iter().any(|point| point.dist < NEAR_M)
    })
}
