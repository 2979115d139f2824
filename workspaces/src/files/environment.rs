//! ENVIRONMENT.md. Both dialects are read, and a file keeps the one that it has.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::environment_text::{self, V1, V2, Written};
use crate::geometry::Point;
use crate::profile::LengthUnit;
use crate::scene::{Edge, Node, Relation, RobotView, Scene};
use crate::text::fence::Prose;
use crate::text::{self, excerpt, json};
use crate::{Problem, spelling, store, time};

const TEMPLATE: &str = "# Environment State

What the robots' sensors have reported so far, kept current by the watchdog. The scene graph is in metres
and radians, with Z up. `seen_s` is the value that `clock_s` had at the last sighting.";

#[derive(Clone, Debug)]
pub struct Environment {
    prose: Prose,
    /// Always an object.
    body: Value,
    first_line: usize,
    warnings: Vec<Problem>,
}

/// An entry of the `objects` map of the first dialect, in the unit that the robot's profile declares.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ListedObject {
    #[serde(rename = "type")]
    pub class: Option<String>,
    pub color: Option<String>,
    pub location: Option<String>,
    pub position: Option<Point>,
}

impl Environment {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(&text::read(path)?.unwrap_or_default()).map_err(|problem| problem.in_file(path))
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let Written { prose, body, first_line, warnings } = environment_text::parse(text, TEMPLATE)?;
        Ok(Self { prose, body: body.into(), first_line, warnings })
    }

    /// What may have been meant as part of the scene, and is not read.
    pub fn warnings(&self) -> Vec<Problem> {
        fn misfit<T: DeserializeOwned>(item: &Value) -> Option<String> {
            T::deserialize(item).err().map(|error| excerpt(&error.to_string()))
        }
        let nodes = items(&self.part("scene_graph")["nodes"]).zip(1..);
        let nodes =
            nodes.filter_map(|(node, number)| Some((format!("node {number}"), misfit::<Node>(node)?)));
        let robots = members(self.part("robots")).filter_map(|(id, robot)| {
            Some((format!("the robot `{}`", excerpt(id)), misfit::<RobotView>(robot)?))
        });
        let unread = nodes
            .chain(robots)
            .map(|(what, why)| Problem::new(format!("{what} is not read: {why}")).at_line(self.first_line));
        unread.chain(self.warnings.iter().cloned()).collect()
    }

    fn is_v2(&self) -> bool {
        self.body.get("schema_version").is_some_and(|version| version == V2)
    }

    fn part(&self, key: &str) -> &Value {
        self.body.get(key).unwrap_or(&Value::Null)
    }

    /// The original validates nothing here, so an entry of another shape is passed over.
    pub fn scene(&self) -> Scene {
        let graph = self.part("scene_graph");
        let (nodes, edges) = if self.is_v2() {
            let nodes = members(self.part("objects")).map(|(id, object)| node_from_v2(id, object));
            (nodes.collect(), items(&graph["relations"]).filter_map(edge_from_v2).collect())
        } else {
            (
                items(&graph["nodes"]).filter_map(typed).collect(),
                items(&graph["edges"]).filter_map(typed).collect(),
            )
        };
        let (edges, states) = spelling::read_edges(edges);
        let robots = members(self.part(if self.is_v2() { "targets" } else { "robots" }));
        Scene {
            seconds: self.part("clock_s").as_f64().unwrap_or_default(),
            floor: typed(&self.part("map")["bounds"]),
            nodes,
            edges,
            states,
            robots: robots.filter_map(|(id, robot)| Some((id.clone(), typed(robot)?))).collect(),
        }
    }

    pub fn listed_objects(&self) -> Result<Vec<(String, ListedObject)>, Problem> {
        let objects = members(self.part("objects")).filter(|_| !self.is_v2());
        let listed = objects.map(|(name, object)| match ListedObject::deserialize(object) {
            Ok(object) => Ok((name.clone(), object)),
            Err(error) => {
                Err(Problem::new(format!("object `{}`: {error}", excerpt(name))).at_line(self.first_line))
            }
        });
        listed.collect()
    }

    /// Replaces what the scene speaks of, and keeps everything else.
    pub fn show(&mut self, scene: &Scene, unit: LengthUnit) {
        let is_v2 = self.is_v2();
        let mut body = json!({"schema_version": V1, "updated_at": null, "clock_s": null});
        merge(&mut body, self.body.take());
        merge(&mut body, json!({"updated_at": time::stamp(), "clock_s": scene.seconds}));
        for (id, robot) in &scene.robots {
            let mut robot = json::to_value(robot);
            merge(&mut robot, json!({"robot_pose": {"frame": "map", "z": 0.0, "stamp": time::stamp()}}));
            let robots = if is_v2 { "targets" } else { "robots" };
            if let Some(Value::Object(old)) =
                body.get_mut(robots).and_then(|all| all.get_mut(id)?.get_mut("holding"))
            {
                old.clear();
            }
            merge(&mut body, json!({robots: {id: robot}}));
        }
        if is_v2 {
            show_v2(&mut body, scene)
        } else {
            show_v1(&mut body, scene, unit)
        }
        if let Some(floor) = scene.floor {
            merge(&mut body, json!({"map": {"frame": "map", "bounds": floor}}));
        }
        self.body = body;
    }

    /// Hands over the part that has the second dialect's shape. A file of the first keeps that under `perceived`.
    pub(crate) fn change_perceived(&mut self, change: impl FnOnce(&mut Value)) {
        let is_v2 = self.is_v2();
        change(if is_v2 { &mut self.body } else { &mut self.body["perceived"] });
    }

    /// An empty file of the second dialect, which the session runtime uses.
    pub fn template_v2() -> String {
        let body = json!({
            "schema_version": V2, "updated_at": time::stamp(), "targets": {}, "objects": {},
            "scene_graph": {"relations": []}, "perception": {"runs": {}}, "map": {}, "tf": {},
        });
        Prose::before("", TEMPLATE).with_block("json", &json::pretty(&body))
    }

    /// Indented, unless that would take it past the size that is read.
    pub fn render(&self) -> String {
        text::within_limit(self.prose.with_block("json", &json::pretty_value(&self.body)))
            .unwrap_or_else(|_| self.prose.with_block("json", &json::tight_value(&self.body)))
    }
}

/// Whether a program that takes no lease is rewriting the file, as the original's watchdog does each second.
/// It waits up to three seconds to find out, but only if the file is that new and has lost our prose.
pub fn is_kept_by_another(path: &Path) -> bool {
    const PATIENCE_US: i64 = 3_000_000;
    let written = || {
        let text = text::read(path).ok()?.filter(|text| !text.contains(TEMPLATE))?;
        time::microseconds(Environment::parse(&text).ok()?.part("updated_at").as_str()?)
    };
    let Some(first) = written() else { return false };
    while (0..PATIENCE_US).contains(&(jiff::Timestamp::now().as_microsecond() - first)) {
        std::thread::sleep(std::time::Duration::from_millis(50));
        if written().is_some_and(|later| later > first) {
            return true;
        }
    }
    false
}

/// Shows scenes in the file. It parses the file only if somebody else has changed it, since that is half of the work.
#[derive(Default)]
pub struct Publisher {
    /// What it last wrote, as text and as data.
    last: Option<(String, Environment)>,
}

impl Publisher {
    pub fn publish(&mut self, path: &Path, scene: &Scene, unit: LengthUnit) -> Result<(), Problem> {
        store::update(path, |text| {
            let mut environment = match self.last.take() {
                Some((written, environment)) if written == text => environment,
                _ => Environment::parse(text)?,
            };
            environment.show(scene, unit);
            let shown = text::within_limit(environment.render())?;
            self.last = Some((shown.clone(), environment));
            Ok(shown)
        })
    }
}

/// When a node was last seen, by the date.
const LAST_SEEN_AT: &str = "last_seen_at";

/// Whether a key would still say something of a node, if it stayed after the scene had ceased to write it.
fn speaks_of_node(key: &str, value: &Value) -> bool {
    key == LAST_SEEN_AT
        || Node::deserialize(json!({key: value})).ok().is_none_or(|read| read != Node::default())
}

fn show_v1(body: &mut Value, scene: &Scene, unit: LengthUnit) {
    if let Some(graph) = body.get_mut("scene_graph") {
        super::environment_twins::follow(graph, scene);
    }
    let old = body.pointer_mut("/scene_graph/nodes").and_then(Value::as_array_mut);
    let mut nodes: Vec<Value> = old.map(std::mem::take).unwrap_or_default();
    let places: HashMap<String, usize> = nodes
        .iter()
        .enumerate()
        .filter_map(|(place, node)| Some((node["id"].as_str()?.to_owned(), place)))
        .collect();
    let (mut ours, always) = (Vec::new(), json::to_value(&Node::default()));
    for node in &scene.nodes {
        let mut shown = places.get(&node.id).map_or(Value::Null, |&place| nodes[place].take());
        if let Value::Object(old) = &mut shown {
            old.retain(|key, value| always.get(key).is_some() || !speaks_of_node(key, value));
        }
        merge(&mut shown, json::to_value(node));
        if let Some(seen) = node.seen_s {
            merge(&mut shown, json!({LAST_SEEN_AT: time::stamp_ago(scene.seconds - seen)}));
        }
        ours.push(shown);
    }
    ours.extend(nodes.into_iter().filter(|node| !node.is_null()));
    let edges = with_foreign(&body["scene_graph"]["edges"], "source", scene, json::to_value);
    merge(body, json!({"scene_graph": {"nodes": [], "edges": []}, "objects": {}}));
    (body["scene_graph"]["nodes"], body["scene_graph"]["edges"]) = (ours.into(), edges.into());
    let supports: HashMap<&str, &Edge> = scene
        .edges
        .iter()
        .rev()
        .filter(|edge| edge.is_support())
        .map(|edge| (edge.source.as_str(), edge))
        .collect();
    for node in scene.nodes.iter().filter(|node| !node.fixed) {
        let location = match supports.get(node.id.as_str()) {
            _ if !scene.holders(&node.id).is_empty() => "held",
            Some(edge) => &edge.target,
            None => "floor",
        };
        let position = node.center.with_z(node.bottom_z()).scaled(unit.per_metre()).rounded(3);
        merge(
            &mut body["objects"][&node.id],
            json!({"type": node.class, "location": location, "position": position}),
        );
    }
}

fn show_v2(body: &mut Value, scene: &Scene) {
    let observer = scene.robots.keys().next();
    for node in &scene.nodes {
        let object = json!({
            "label": node.class,
            "source": {"target_id": observer},
            "state": if node.missing { "stale" } else { "visible" },
            "confidence": node.confidence,
            "pose": {"frame_id": "map", "position_m": [node.center.x, node.center.y, node.center.z]},
            "identity": {},
        });
        merge(body, json!({"objects": {&node.id: object}}));
        body["objects"][&node.id]["identity"]["node"] = json::to_value(node);
    }
    let relation = |edge: &Edge| json!({"subject": edge.source, "relation": edge.relation, "object": edge.target, "confidence": edge.confidence});
    let relations = with_foreign(&body["scene_graph"]["relations"], "subject", scene, relation);
    merge(body, json!({"scene_graph": {"relations": relations}}));
}

/// The scene's edges, then the old ones that start at something that the scene does not know.
fn with_foreign(old: &Value, source_key: &str, scene: &Scene, show: impl Fn(&Edge) -> Value) -> Vec<Value> {
    let ours: HashSet<&str> = scene.nodes.iter().map(|node| node.id.as_str()).collect();
    let foreign = items(old).filter(|edge| edge[source_key].as_str().is_none_or(|id| !ours.contains(id)));
    spelling::write_edges(scene).iter().map(show).chain(foreign.cloned()).collect()
}

fn node_from_v2(id: &str, object: &Value) -> Node {
    typed(&object["identity"]["node"]).unwrap_or_else(|| {
        let [x, y, z] = typed(&object["pose"]["position_m"]).unwrap_or_default();
        Node {
            id: id.to_owned(),
            class: typed(&object["label"]).unwrap_or_default(),
            center: Point::new(x, y, z),
            confidence: typed(&object["confidence"]).unwrap_or_default(),
            missing: object["state"] == "stale",
            ..Node::default()
        }
    })
}

fn edge_from_v2(edge: &Value) -> Option<Edge> {
    let relation: Relation = typed(&edge["relation"]).or_else(|| typed(&edge["predicate"]))?;
    let confidence = typed(&edge["confidence"]).unwrap_or_default();
    Some(Edge { source: typed(&edge["subject"])?, relation, target: typed(&edge["object"])?, confidence })
}

pub(crate) fn merge(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.into_iter().for_each(|(key, value)| merge(old.entry(key).or_insert(Value::Null), value));
        }
        (old, new) => *old = new,
    }
}

fn typed<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
