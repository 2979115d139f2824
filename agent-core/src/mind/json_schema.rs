//! The parts of which tool schemas are built.

use serde_json::{Map, Value, json};

type Field<'a> = (&'a str, Value);

/// An object with these fields and no others.
pub fn object<'a>(
    required: impl IntoIterator<Item = Field<'a>>,
    optional: impl IntoIterator<Item = Field<'a>>,
) -> Value {
    let owned = |(name, schema): Field<'_>| (name.to_owned(), schema);
    let mut properties: Map<String, Value> = required.into_iter().map(owned).collect();
    let names: Vec<String> = properties.keys().cloned().collect();
    properties.extend(optional.into_iter().map(owned));
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// A string.
pub fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}
