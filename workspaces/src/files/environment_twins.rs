//! The original's own nodes for the objects that we know, such as `obj_apple` for `apple`. Its tools read those.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::geometry::Point;
use crate::scene::Scene;
use crate::spelling::write_edges;
use crate::text::json::to_value;

const NOTICED_M: f64 = 0.005;

/// Brings the twins in a scene graph up to date. Our own nodes and edges in it are still as we last wrote them.
pub(super) fn follow(graph: &mut Value, scene: &Scene) {
    let Some(nodes) = graph["nodes"].as_array() else { return };
    let known: HashMap<&str, _> = scene.nodes.iter().map(|node| (node.id.as_str(), node)).collect();
    let twins = nodes.iter().enumerate().filter_map(|(place, twin)| {
        let id = twin["id"].as_str().filter(|id| !known.contains_key(id))?;
        let own = known.get(twin["object_key"].as_str().or(id.strip_prefix("obj_"))?)?;
        let center = Point::deserialize(&twin["center"]).ok()?;
        let last = nodes.iter().find(|node| node["id"] == own.id.as_str());
        let last_z = last.and_then(|last| last["center"]["z"].as_f64());
        // It has its own idea of how high the table is.
        let now = own.center.with_z(center.z + own.center.z - last_z.unwrap_or(own.center.z)).rounded(4);
        Some((place, id.to_owned(), *own, now, now.distance(center) > NOTICED_M, last.is_some()))
    });
    let written = write_edges(scene);
    for (place, id, own, now, has_moved, was_shown) in twins.collect::<Vec<_>>() {
        graph["nodes"][place]["center"] = to_value(&now);
        let Some(edges) = graph.get_mut("edges").and_then(Value::as_array_mut) else { continue };
        let current: Vec<Value> = written.iter().filter(|edge| edge.source == own.id).map(to_value).collect();
        let link = |edge: &Value| (edge["relation"].clone(), edge["target"].clone());
        let shown = edges.iter().filter(|edge| edge["source"] == own.id.as_str());
        if has_moved || (was_shown && !shown.map(link).eq(current.iter().map(link))) {
            let is_outdated = |edge: &Value| edge["source"] == id || (has_moved && edge["target"] == id);
            edges.retain(|edge| !is_outdated(edge));
            edges.extend(current.into_iter().map(|mut edge| {
                edge["source"] = json!(id);
                edge
            }));
        }
    }
}
