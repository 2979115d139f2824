//! How things really stand. Only the final report asks.

use phy_workspaces::control::Audit;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::goal::{Condition, Goal, Truth};
use phy_workspaces::text;

use crate::TICK_S;
use crate::sensors::Belief;
use crate::world::World;

pub(crate) fn audit(world: &World, belief: &Belief, goals: &[Goal]) -> Audit {
    let truth = |goal: &Goal| {
        let (value, is_met) = judge(world, belief, &goal.condition).unwrap_or((None, false));
        Truth { id: goal.id.clone(), value: value.map(|value| round(value, 3)), is_met }
    };
    Audit {
        seconds: round(world.tick as f64 * TICK_S, 3),
        state_hash: state_hash(world),
        goals: goals.iter().map(truth).collect(),
    }
}

fn judge(world: &World, belief: &Belief, condition: &Condition) -> Option<(Option<f64>, bool)> {
    let robot = |id: &str| world.robots.iter().find(|robot| robot.id() == id);
    Some(match condition {
        Condition::Ph { object, target, tolerance } => {
            let ph = world.objects[world.index_of(object)?].liquid.whole().ph()?;
            (Some(ph), (ph - target).abs() <= *tolerance)
        }
        Condition::On { object, support } | Condition::In { object, container: support } => {
            let (index, support) = (world.index_of(object)?, &world.objects[world.index_of(support)?].spec);
            let underside = crate::world::point(world.objects[index].pose(&world.physics).translation);
            let rests = (underside.z - support.surface()?.z).abs() < 0.005
                && support.footprint().distance(underside) < 0.0;
            (None, rests && world.holders(index).next().is_none())
        }
        Condition::Held { object, robot: id } => {
            (None, robot(id)?.arm_holding(world.index_of(object)?).is_some())
        }
        Condition::At { robot: id, x, y, tolerance } => {
            let distance = robot(id)?.pose(&world.physics).point().ground_distance(Point::new(*x, *y, 0.0));
            (Some(distance), distance <= *tolerance)
        }
        // Having been looked at is a fact about the cameras.
        Condition::Inspected { object } => (None, belief.node(world.index_of(object)?)?.seen_s.is_some()),
    })
}

/// Covers the tick and every body's pose, velocity and contents.
fn state_hash(world: &World) -> String {
    let mut bytes = world.tick.to_le_bytes().to_vec();
    for (_, body) in world.physics.bodies.iter() {
        let motion = [body.translation(), body.linvel(), body.angvel()]
            .into_iter()
            .flat_map(|vector| vector.to_array());
        bytes.extend(motion.chain(body.rotation().to_array()).flat_map(f32::to_le_bytes));
    }
    for object in &world.objects {
        bytes.extend(serde_json::to_vec(&object.liquid).unwrap_or_default());
    }
    text::digest(&bytes)
}
