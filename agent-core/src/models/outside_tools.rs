//! Tools that others have described, made fit for every provider. One that is not would break each request.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::ToolSpec;

const MAX_NAME_CHARS: usize = 64;

impl ToolSpec {
    /// `taken` are the names given out so far, and gets this one.
    pub fn outside(
        name: &str,
        description: String,
        schema: &Map<String, Value>,
        taken: &mut HashSet<String>,
    ) -> Self {
        let plain: String =
            name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
        let numbered = |number: usize| {
            let suffix = if number == 1 { String::new() } else { format!("_{number}") };
            plain.chars().take(MAX_NAME_CHARS - suffix.len()).collect::<String>() + &suffix
        };
        let name = (1..=taken.len() + 1).map(numbered).find(|name| !taken.contains(name)).unwrap_or(plain);
        taken.insert(name.clone());
        Self { name, description, schema: as_one_object(schema.clone()) }
    }
}

/// Providers take no choice of shapes at the top. The server still checks the arguments by its own schema.
fn as_one_object(mut schema: Map<String, Value>) -> Value {
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    let shapes = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema.shift_remove(key));
    let mut shapes: Vec<Value> =
        shapes.flat_map(|shapes| shapes.as_array().cloned().unwrap_or_default()).collect();
    shapes.extend(schema.shift_remove("$ref").map(|target| json!({"$ref": target})));
    schema.retain(|key, _| !["not", "enum", "const", "$schema"].contains(&key.as_str()));
    let mut schema = Value::Object(schema);
    for shape in &shapes {
        let target = shape["$ref"].as_str().and_then(|pointer| schema.pointer(pointer.strip_prefix('#')?));
        for (name, field) in target.unwrap_or(shape)["properties"].as_object().into_iter().flatten() {
            let known = properties.entry(name).or_insert(field.clone());
            if known != field {
                *known = json!({"anyOf": [known.take(), field]});
            }
        }
    }
    (schema["type"], schema["properties"]) = (json!("object"), properties.into());
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_apart_and_a_choice_of_shapes_becomes_one_object() {
        let schema = json!({
            "anyOf": [{"properties": {"id": {"type": "integer"}}, "required": ["id"]}, {"$ref": "#/$defs/named"}],
            "$defs": {"named": {"properties": {"name": {"type": "string"}}}},
        });
        let (long, mut taken) = ("x".repeat(70), HashSet::new());
        let [first, second, third, fourth] = ["a.b", "a-b", &long, &long]
            .map(|name| ToolSpec::outside(name, String::new(), schema.as_object().unwrap(), &mut taken));
        assert_eq!([first.name, second.name], ["a_b", "a_b_2"]);
        assert!(third.name != fourth.name && fourth.name.len() == 64);
        assert_eq!(
            first.schema["properties"],
            json!({"id": {"type": "integer"}, "name": {"type": "string"}})
        );
        assert!(first.schema["type"] == "object" && first.schema.get("anyOf").is_none());
    }
}
