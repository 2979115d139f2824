//! Reading ENVIRONMENT.md. What is not understood is refused, since the watchdog would write over it.

use serde_json::{Map, Value};

use crate::Problem;
use crate::text::data::{self, Kind};
use crate::text::fence::{Block, Prose};
use crate::text::yaml::Node;
use crate::text::{MAX_DEPTH, excerpt, json, keys, line_at};

pub(super) const V1: &str = "PhyAgentOS.environment.v1";
pub(super) const V2: &str = "PhyAgentOS.environment.v2";
const KIND: Kind = Kind {
    name: "environment",
    entry: "part of the scene",
    tag: "json",
    top_keys: &["objects", "schema_version", "updated_at", "scene_graph", "robots", "map", "tf", "nav_state"],
    entry_keys: &["position"],
    lone_word: None,
};
/// The parts that are mappings in either dialect.
const MAPPINGS: [&str; 7] = ["objects", "scene_graph", "robots", "targets", "map", "tf", "perception"];
const GRAPH_LISTS: [&str; 3] = ["nodes", "edges", "relations"];
const OBJECT_KEYS: [&str; 4] = ["type", "color", "location", "position"];
const NODE_KEYS: [&str; 8] = ["id", "class", "center", "size", "confidence", "source", "relation", "target"];

pub(super) struct Written {
    pub prose: Prose,
    pub body: Map<String, Value>,
    pub first_line: usize,
    pub warnings: Vec<Problem>,
}

pub(super) fn parse(text: &str, template: &str) -> Result<Written, Problem> {
    let data::Found { block, warnings } = KIND.find(text)?;
    let Some(block) = block else {
        return Ok(Written {
            prose: Prose::before(text, template),
            body: Map::new(),
            first_line: 1,
            warnings,
        });
    };
    let mut prose = Prose::around(text, &block);
    let value = if block.body.trim().is_empty() {
        Value::Null
    } else if data::is_json(&block) {
        json::parse_from_line(&block.body, block.first_line)?.value
    } else {
        prose = prose.keeping_comments(&block.body);
        yaml_value(Node::parse(&block.body, block.first_line)?)
    };
    let body = match value {
        Value::Null => Map::new(),
        Value::Object(body) => tidied(body, &block)?,
        _ => return Err(Problem::new("the block must hold an object").at_line(block.first_line)),
    };
    Ok(Written { prose, body, first_line: block.first_line, warnings })
}

fn yaml_value(mut root: Node) -> Value {
    let graph = root.get_mut("scene_graph").into_iter().flat_map(Node::members_mut);
    graph.flat_map(Node::items_mut).for_each(|item| item.keep_as_text(&["id", "class", "source", "target"]));
    let objects = root.get_mut("objects").into_iter().flat_map(Node::members_mut);
    objects.for_each(|object| object.keep_as_text(&["type", "color", "location", "label"]));
    root.value()
}

fn tidied(mut body: Map<String, Value>, block: &Block) -> Result<Map<String, Value>, Problem> {
    let at = |key: &str, problem: Problem| {
        let offset = data::mentions(&block.body, &[key]).next().map_or(0, |mention| mention.start);
        problem.at_line(block.first_line + line_at(&block.body, offset) - 1)
    };
    let respell = |map: &mut Map<String, Value>, known: &[&str]| {
        keys::respell(map, known).map_err(|problem| problem.at_line(block.first_line))?;
        keys::find_slip(map, known).map_or(Ok(()), |(key, meant)| Err(at(key, keys::mistaken(key, meant))))
    };
    if body.get("paos").is_some_and(|wrapper| wrapper.get("protocol").is_some()) {
        let problem =
            Problem::new("this is a `paos` state file, which is a view of a scene and cannot be written");
        return Err(at("paos", problem.remedy("keep only what stands under `data`")));
    }
    let is_object = |value: &Value| {
        value
            .as_object()
            .is_some_and(|object| object.keys().any(|key| keys::spelling(key, &OBJECT_KEYS).is_some()))
    };
    let has_known_key = body.keys().any(|key| keys::spelling(key, KIND.top_keys).is_some());
    if !has_known_key && body.values().any(is_object) && body.values().all(Value::is_object) {
        // The oldest form: the whole body is the object map.
        body = Map::from_iter([("objects".to_owned(), Value::Object(body))]);
    }
    respell(&mut body, &[KIND.top_keys, &["targets"]].concat())?;
    if let Some(key) = body.keys().next().filter(|_| !has_known_key && !body.contains_key("objects")) {
        return Err(at(key, Problem::new(format!("this block has `{}`, and no `objects`", excerpt(key)))));
    }
    if body.values().any(|part| json::depth(part) >= MAX_DEPTH) {
        return Err(Problem::new(format!("nested deeper than {MAX_DEPTH} levels")).at_line(block.first_line));
    }
    if let Some(version) = body.get_mut("schema_version").filter(|version| !version.is_null()) {
        let typed = version.as_str().unwrap_or_default().trim();
        // Forks have the same dialects under their own names.
        let known =
            [V1, V2].into_iter().find(|known| typed.to_lowercase().ends_with(&known["PhyAgentOS".len()..]));
        let unknown =
            || at("schema_version", Problem::new(format!("the version is neither `{V1}` nor `{V2}`")));
        *version = known.ok_or_else(unknown)?.into();
    }
    let is_nothing = |part: &Value| part.is_null() || part.as_array().is_some_and(Vec::is_empty);
    if let Some(key) =
        MAPPINGS.iter().find(|key| body.get(**key).is_some_and(|part| !part.is_object() && !is_nothing(part)))
    {
        return Err(at(key, Problem::new(format!("`{key}` must be an object with a member for each name"))));
    }
    if let Some(Value::Object(graph)) = body.get_mut("scene_graph") {
        respell(graph, &GRAPH_LISTS)?;
        for (key, list) in
            graph.iter_mut().filter(|(key, list)| GRAPH_LISTS.contains(&key.as_str()) && !list.is_null())
        {
            let items = list
                .as_array_mut()
                .ok_or_else(|| at(key, Problem::new(format!("`{key}` must be a list"))))?;
            // Most items have the keys of the one before, and looking for slips is slow.
            let mut passed: Vec<String> = Vec::new();
            for item in items.iter_mut().filter_map(Value::as_object_mut) {
                if !item.keys().eq(&passed) {
                    respell(item, &NODE_KEYS)?;
                    passed = item.keys().cloned().collect();
                }
            }
        }
    }
    for (name, object) in body.get_mut("objects").and_then(Value::as_object_mut).into_iter().flatten() {
        let misfit = || {
            at(
                name,
                Problem::new(format!("the object `{}` must have keys such as `position`", excerpt(name))),
            )
        };
        let object = object.as_object_mut().ok_or_else(misfit)?;
        respell(object, &OBJECT_KEYS)?;
        object
            .get_mut("position")
            .and_then(Value::as_object_mut)
            .map(|at| respell(at, &["x", "y", "z"]))
            .transpose()?;
    }
    Ok(body)
}
