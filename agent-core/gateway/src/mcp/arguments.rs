//! Arguments as real clients send them, brought to what a tool's schema says.

use phy_workspaces::action::Parameters;
use serde_json::Value;

/// What clients such as n8n add to every call, and which says nothing of a motion.
const CLIENT_KEYS: [&str; 6] = ["toolCallId", "tool_call_id", "sessionId", "chatInput", "action", "tool"];

/// A key that the schema lacks is dropped, unless the tool moves robots: there it may be meant to change the motion.
pub(super) fn fitted(mut arguments: Parameters, schema: &Value, moves: bool) -> Parameters {
    arguments.retain(|key, value| match schema["properties"].get(key) {
        Some(_) => !value.is_null() && (*value != "" || is_required(schema, key)),
        None => moves && !CLIENT_KEYS.contains(&key.as_str()) && !key.starts_with('_'),
    });
    typed(&mut arguments, schema);
    arguments
}

fn is_required(schema: &Value, key: &str) -> bool {
    schema["required"].as_array().is_some_and(|keys| keys.iter().any(|required| required == key))
}

/// Reads a value that came as a string of JSON, and makes a list of one that came alone.
pub(super) fn typed(arguments: &mut Parameters, schema: &Value) {
    for (key, value) in arguments {
        let wanted = schema["properties"][key]["type"].as_str().unwrap_or("string");
        if let Some(inner) =
            value.as_str().filter(|_| wanted != "string").and_then(|text| serde_json::from_str(text).ok())
        {
            *value = inner;
        }
        if wanted == "array" && !value.is_array() {
            *value = vec![value.take()].into();
        }
    }
}
