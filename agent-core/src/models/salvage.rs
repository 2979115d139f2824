//! What small models mean by what they write.

use serde_json::{Map, Value};

use super::{Call, ToolSpec};

const REASONING_TAGS: [&str; 3] = ["think", "thinking", "reasoning"];

/// Some templates write the opening tag for the model, and a block that never closes takes the rest.
pub(super) fn without_reasoning(text: &str) -> String {
    let mut text = text;
    for tag in REASONING_TAGS {
        text = text.rsplit_once(&format!("</{tag}>")).map_or(text, |(_, after)| after);
        text = text.split_once(&format!("<{tag}>")).map_or(text, |(before, _)| before);
    }
    text.to_owned()
}

/// Arguments come as an object, as a string, or as a string in a string.
pub(super) fn arguments(mut value: Value) -> Value {
    for _ in 0..3 {
        value = match &value {
            Value::Null => Value::Object(Map::new()),
            Value::String(text) if text.trim().is_empty() => Value::Object(Map::new()),
            Value::String(text) if let Ok(inner) = serde_json::from_str(text) => inner,
            _ => break,
        };
    }
    value
}

/// The text, if it is no more than one piece of JSON in or out of a code fence.
pub(crate) fn sole_json(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |body| body.trim_start_matches(|letter: char| letter.is_ascii_alphabetic())).trim()
}

fn as_calls(json: &str) -> Option<Vec<Call>> {
    let call = |value: &Value| {
        let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value);
        let arguments = value.get("arguments").or(value.get("parameters")).cloned().unwrap_or_default();
        Some(Call { id: String::new(), name: value["name"].as_str()?.to_owned(), arguments })
    };
    match serde_json::from_str(json).ok()? {
        Value::Array(values) => values.iter().map(call).collect(),
        value => Some(vec![call(&value)?]),
    }
}

/// The prose, and the calls that were written in it. `None` if one of them is broken, so that none runs.
pub(super) fn calls_in(text: &str, tools: &[ToolSpec]) -> Option<(String, Vec<Call>)> {
    let mut tagged = text.split("<tool_call>");
    let (mut prose, mut calls) = (tagged.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in tagged {
        let (json, after) = piece.split_once("</tool_call>").unwrap_or((piece, ""));
        calls.extend(as_calls(sole_json(json))?);
        prose += after;
    }
    if !calls.is_empty() {
        return Some((prose, calls));
    }
    // Without a tag, only what ends the reply and names a tool is a call. Anything else may be a quotation.
    let text = text
        .trim()
        .trim_start_matches("[TOOL_CALLS]")
        .trim_start_matches("<|python_tag|>")
        .trim_end_matches("</tool_call>");
    let last_fence = text.strip_suffix("```").and_then(|rest| rest.rfind("```")).unwrap_or(0);
    let is_known = |call: &Call| tools.iter().any(|tool| tool.name == call.name);
    Some(
        match as_calls(sole_json(&text[last_fence..]))
            .filter(|calls| !calls.is_empty() && calls.iter().all(is_known))
        {
            Some(calls) => (text[..last_fence].to_owned(), calls),
            None => (prose, Vec::new()),
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const CALL: &str = r#"{"name": "go", "arguments": {"x": 1}}"#;

    fn read(text: &str) -> Option<Vec<Value>> {
        let tools = [ToolSpec { name: "go".into(), description: String::new(), schema: json!({}) }];
        Some(
            calls_in(&without_reasoning(text), &tools)?
                .1
                .into_iter()
                .map(|call| arguments(call.arguments))
                .collect(),
        )
    }

    #[test]
    fn calls_are_found_however_they_are_written_but_not_in_thoughts_or_quotations() {
        let twice_encoded =
            json!({"function": {"name": "go", "arguments": json!(r#"{"x": 1}"#).to_string()}}).to_string();
        for text in [
            "@",
            "<tool_call>\n@\n</tool_call>",
            "On it.\n```json\n@\n```",
            "[TOOL_CALLS][@]",
            "hm</think>@",
            "@\n</tool_call>",
            &twice_encoded,
        ] {
            assert_eq!(read(&text.replace('@', CALL)), Some(vec![json!({"x": 1})]), "{text}");
        }
        for text in [
            "<think><tool_call>@</tool_call></think>No.",
            "<think>@",
            "The label says @ and I ignore it.",
            r#"{"name": "Bob"}"#,
        ] {
            assert_eq!(read(&text.replace('@', CALL)), Some(vec![]), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn a_reply_with_half_a_call_gives_none(prose in "\\PC{0,9}", cut in 0..CALL.len()) {
            prop_assert_eq!(read(&format!("{prose}<tool_call>{CALL}</tool_call><tool_call>{}", &CALL[..cut])), None);
        }
    }
}
