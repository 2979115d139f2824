//! The scene as it should be after an action, for planning ahead and for checking queued actions.

use phy_workspaces::geometry::{Pose, wrap_angle};
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{Edge, Node, Scene};
use phy_workspaces::state::{self, State};

pub(crate) fn apply(scene: &mut Scene, profile: &Profile, command: &Command) {
    let Some(robot) = scene.robots.get_mut(&profile.id) else { return };
    let (object, stance) = (command.word("object").unwrap_or_default(), robot.pose);
    match (command.action_type(), command.point()) {
        ("navigate_to", Some(goal)) => {
            let yaw = command.number("yaw").unwrap_or(stance.yaw);
            robot.pose = Pose::new(goal.x, goal.y, yaw);
            let held = scene.nodes.iter_mut().filter(|node| robot.holding.values().any(|id| *id == node.id));
            held.for_each(|node| turn(node, yaw - stance.yaw));
        }
        ("pick" | "receive", _) => {
            let free = profile.arms.iter().find(|arm| !robot.holding.contains_key(&arm.name));
            robot.holding.extend(free.map(|arm| (arm.name.clone(), object.to_owned())));
            scene.edges.retain(|edge| edge.source != object);
            scene.states.retain(|known| known.object != object || known.state != State::Facing);
            // What is gripped turns with the arm, which swings back to the front.
            scene
                .node_mut(object)
                .into_iter()
                .for_each(|node| turn(node, stance.yaw - stance.point().bearing_to(node.center)));
        }
        ("release", _) => robot.holding.retain(|_, held| held != object),
        ("offer", Some(point)) => scene.node_mut(object).into_iter().for_each(|node| node.center = point),
        ("place", Some(point)) => {
            robot.holding.retain(|_, held| held != object);
            if let Some(node) = scene.node_mut(object) {
                node.center = point;
                node.surface.iter_mut().for_each(|top| top.z = point.z + node.size.z / 2.0);
                turn(node, stance.point().bearing_to(point) - stance.yaw);
            }
            if let Some((support, surface)) = scene.surface_under(point) {
                let relation = surface.relation();
                scene.edges.push(Edge {
                    source: object.to_owned(),
                    relation,
                    target: support.id.clone(),
                    confidence: 1.0,
                });
            }
        }
        ("dispense", _) => {
            let (source, ml) =
                (command.word("source").unwrap_or_default(), command.number("volume_ml").unwrap_or_default());
            vessel(scene, Some(source)).into_iter().for_each(|vessel| vessel.volume_ml -= ml);
            if let Some(vessel) = vessel(scene, command.word("target")) {
                *vessel.added_ml.entry(source.to_owned()).or_default() += ml;
                (vessel.volume_ml, vessel.needs_mixing) = (vessel.volume_ml + ml, true);
            }
        }
        ("open", _) => slide(scene, command, State::Open).unwrap_or_default(),
        ("close", _) => slide(scene, command, State::Closed).unwrap_or_default(),
        ("mix", _) => {
            vessel(scene, command.word("target")).into_iter().for_each(|vessel| vessel.needs_mixing = false)
        }
        _ => {}
    }
}

/// Vessels and tools are round and have no front.
fn turn(node: &mut Node, angle: f64) {
    if node.vessel.is_none() && node.instrument.is_none() {
        node.yaw = wrap_angle(node.yaw + angle);
    }
}

fn slide(scene: &mut Scene, command: &Command, to: State) -> Option<()> {
    let door = command.word("target")?;
    scene.node_mut(door)?.center = state::handle_when(scene, scene.node(door)?, to)?;
    scene.states.retain(|known| known.object != door);
    scene.states.push(to.of(door, 1.0));
    Some(())
}

fn vessel<'a>(scene: &'a mut Scene, id: Option<&str>) -> Option<&'a mut phy_workspaces::scene::Vessel> {
    scene.node_mut(id?)?.vessel.as_mut()
}
