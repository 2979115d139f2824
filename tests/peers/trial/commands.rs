//! Commands as a careless agent might give them: from the believed scene, and often close to things or to an edge.

use std::f64::consts::PI;

use phy_sim::Simulator;
use phy_watchdog::Driver;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;
use serde_json::{Value, json};

use super::Draw;

pub fn propose(simulator: &Simulator, draw: &mut Draw) -> Option<(&'static str, Value)> {
    let (scene, profile) = (simulator.scene(), simulator.profiles().remove(0));
    let view = &scene.robots[&profile.id];
    let held: Vec<&Node> = view.holding.values().filter_map(|id| scene.node(id)).collect();
    let loose: Vec<&Node> = scene.nodes.iter().filter(|node| !node.fixed && !held.contains(node)).collect();
    let stand = scene.node("stand").or(scene.node("table"))?;
    let (thing, other, surface_z) = (draw.one_of(&loose)?, draw.one_of(&loose)?, stand.surface?.z);
    let [depth, width] = stand.footprint().half;
    let on_stand = |x, y| stand.footprint().pose.to_map(Point::new(x, y, 0.0));
    let spots = [
        on_stand(draw.between(-depth, depth), draw.between(-width, width)),
        on_stand(depth - draw.between(0.0, 0.04), draw.between(-width, width)),
        thing.center.along(draw.between(-PI, PI), draw.between(0.0, 0.12)),
        thing.center.along(draw.between(-PI, PI), draw.between(0.0, 0.12)),
    ];
    let spot = draw.one_of(&spots)?;
    let written = |point: Point| {
        let Point { x, y, z } = point.scaled(profile.length_unit.per_metre()).rounded(3);
        json!({"x": x, "y": y, "z": z})
    };
    let at = |z: f64| written(spot.with_z(surface_z + z));
    let mut choices = vec![
        ("move_to", at(draw.between(0.0, 0.1))),
        ("move_to", at(draw.between(0.0, 0.35))),
        ("pick", json!({"object": thing.id})),
        ("pick", json!({"object": scene.node("pipette").unwrap_or(other).id})),
        ("pick_up", json!({"target": thing.id})),
        (
            "push",
            json!({"target": thing.id, "direction": draw.one_of(&["forward", "backward", "left", "right"])}),
        ),
        ("point_to", json!({"target": thing.id})),
        ("stow", json!({})),
        ("dispense", json!({"source": thing.id, "target": other.id, "volume_ml": 1.0})),
        ("mix", json!({"target": thing.id})),
    ];
    if view.pose.point().ground_distance(Point::default()) > 0.3 {
        choices.push(("navigate_to", json!({"x": 0.0, "y": 0.0, "yaw": 0.0})));
    } else {
        let (x, y, yaw) = (draw.between(-0.6, 0.05), draw.between(-0.4, 0.4), draw.between(-0.5, 0.5));
        choices.push(("navigate_to", json!({"x": x, "y": y, "yaw": yaw})));
    }
    if let Some(load) = draw.one_of(&held) {
        let carrying = |mut parameters: Value| {
            parameters["object"] = json!(load.id);
            parameters
        };
        choices.extend([(); 3].map(|()| ("place", carrying(at(load.size.z / 2.0)))));
        // On top of another thing, and seldom in its middle.
        let top = other.center.along(draw.between(-PI, PI), draw.between(0.0, other.size.x * 0.7));
        let onto = written(top.with_z(top.z + (other.size.z + load.size.z) / 2.0));
        choices.extend([(); 3].map(|()| ("place", carrying(onto.clone()))));
        choices.push(("offer", carrying(at(draw.between(0.02, 0.35)))));
        choices.push(("put_down", json!({"target": load.id})));
    }
    draw.one_of(&choices)
}
