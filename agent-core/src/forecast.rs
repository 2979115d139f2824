//! The scene as it should be after an action, for planning ahead and for checking queued actions.

use phy_workspaces::geometry::Pose;
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{Edge, Scene};

pub(crate) fn apply(scene: &mut Scene, profile: &Profile, command: &Command) {
    let Some(robot) = scene.robots.get_mut(&profile.id) else { return };
    let object = command.word("object").unwrap_or_default();
    match (command.action_type(), command.point()) {
        ("navigate_to", Some(goal)) => {
            robot.pose = Pose::new(goal.x, goal.y, command.number("yaw").unwrap_or(robot.pose.yaw))
        }
        ("pick" | "receive", _) => {
            let free = profile.arms.iter().find(|arm| !robot.holding.contains_key(&arm.name));
            robot.holding.extend(free.map(|arm| (arm.name.clone(), object.to_owned())));
            scene.edges.retain(|edge| edge.source != object);
        }
        ("release", _) => robot.holding.retain(|_, held| held != object),
        ("offer", Some(point)) => scene.node_mut(object).into_iter().for_each(|node| node.center = point),
        ("place", Some(point)) => {
            robot.holding.retain(|_, held| held != object);
            scene.node_mut(object).into_iter().for_each(|node| node.center = point);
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
        ("mix", _) => {
            vessel(scene, command.word("target")).into_iter().for_each(|vessel| vessel.needs_mixing = false)
        }
        _ => {}
    }
}

fn vessel<'a>(scene: &'a mut Scene, id: Option<&str>) -> Option<&'a mut phy_workspaces::scene::Vessel> {
    scene.node_mut(id?)?.vessel.as_mut()
}
