//! Our additions to a session: `goals`, `expect`, `supervision` and `transient`.
//!
//! The original refuses an entry with a key of ours at its top, and drops one inside most of its parts when it
//! rewrites the file. It keeps the items of `perception_queries` as they are, so we write there.

use serde_json::{Value, json};

use crate::goal::Goal;
use crate::text::yaml::Node;

const HINTS: &str = "runtime_hints";
const QUERIES: &str = "perception_queries";

pub(super) const TRANSIENT: &str = "transient";

/// For a new entry.
pub fn write_goals(written: &mut Value, goals: &[Goal]) {
    if !goals.is_empty() {
        write(written, "goals", json!(goals));
    }
}

/// For a new entry.
pub(super) fn write(written: &mut Value, key: &str, value: Value) {
    match &mut written[HINTS][QUERIES] {
        Value::Array(queries) => queries.push(json!({key: value})),
        queries => *queries = json!([{key: value}]),
    }
}

/// People write them at the top of the entry, which counts first.
pub(super) fn find<'a>(entry: &'a Node, key: &str) -> Option<&'a Node> {
    let queries = entry.get(HINTS).and_then(|hints| hints.get(QUERIES)).into_iter().flat_map(Node::items);
    std::iter::once(entry).chain(queries).find_map(|holder| holder.get(key).filter(|value| !value.is_null()))
}

pub(super) fn queries_mut(entry: &mut Node) -> impl Iterator<Item = &mut Node> {
    entry.get_mut(HINTS).and_then(|hints| hints.get_mut(QUERIES)).into_iter().flat_map(Node::items_mut)
}
