use std::collections::HashMap;

use serde_json::Value;

use super::tree::{Content, Form, Node};

/// Block-style YAML that reads the same as YAML 1.1, which the original uses, and as 1.2.
///
/// General writers leave timestamps and words like `no` bare, or fold text so that a line can end the fence.
pub(super) fn to_string(body: &Value, was: &Node) -> String {
    let mut out = String::new();
    write_mapping(body.as_object().into_iter().flatten(), Some(was), 0, false, &mut out);
    out
}

/// `was` is what stood in its place, whose unchanged values are written as they were typed.
pub(super) fn write_mapping<'a>(
    members: impl IntoIterator<Item = (&'a String, &'a Value)>,
    was: Option<&Node>,
    indent: usize,
    follows_dash: bool,
    out: &mut String,
) {
    let old = was.map(by_key).unwrap_or_default();
    for (index, (key, value)) in members.into_iter().enumerate() {
        let was = old.get(key.as_str()).copied();
        if index > 0 || !follows_dash {
            out.push_str(&" ".repeat(indent));
        }
        out.push_str(&scalar(&key.as_str().into()));
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                out.push_str(":\n");
                write_mapping(inner, was, indent + 2, false, out);
            }
            Value::Array(items) if !items.is_empty() => {
                out.push_str(":\n");
                for (place, item) in items.iter().enumerate() {
                    write_item(item, was.and_then(|was| was.items().get(place)), indent, out);
                }
            }
            _ => out.push_str(&format!(": {}\n", on_one_line(value, was))),
        }
    }
}

pub(super) fn by_key(node: &Node) -> HashMap<&str, &Node> {
    node.members().iter().map(|(key, member)| (key.as_str(), member)).collect()
}

pub(super) fn write_item(item: &Value, was: Option<&Node>, indent: usize, out: &mut String) {
    out.push_str(&format!("{}- ", " ".repeat(indent)));
    match item {
        Value::Object(inner) if !inner.is_empty() => write_mapping(inner, was, indent + 2, true, out),
        _ => out.push_str(&format!("{}\n", on_one_line(item, was))),
    }
}

fn on_one_line(value: &Value, was: Option<&Node>) -> String {
    let is_simple = |text: &str| {
        text.ends_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.:".contains(c))
    };
    match (value, was.map(|was| (was, &was.content))) {
        (_, Some((was, Content::Scalar(text, Form::Bare)))) if is_simple(text) && was.is(value) => {
            text.clone()
        }
        (Value::Array(items), _) => {
            let was = |place: usize| was?.items().get(place);
            let items = items.iter().enumerate().map(|(place, item)| on_one_line(item, was(place)));
            format!("[{}]", items.collect::<Vec<_>>().join(", "))
        }
        (Value::Object(members), _) => {
            let members = members.iter().map(|(key, member)| {
                format!(
                    "{}: {}",
                    scalar(&key.as_str().into()),
                    on_one_line(member, was.and_then(|was| was.get(key)))
                )
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        _ => scalar(value),
    }
}

fn scalar(value: &Value) -> String {
    const KEYWORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    match value {
        Value::String(text)
            if text.starts_with(|c: char| c.is_ascii_alphabetic())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
                && !KEYWORDS.contains(&text.to_lowercase().as_str()) =>
        {
            text.clone()
        }
        // YAML 1.1 reads an exponent only after a decimal point, and `Display` writes none.
        Value::Number(number) if number.to_string().contains('e') => {
            let text = number.as_f64().unwrap_or_default().to_string();
            if text.contains('.') { text } else { format!("{text}.0") }
        }
        _ => ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}']
            .iter()
            .fold(crate::text::json::inline(value), |text, &c| {
                text.replace(c, &format!("\\u{:04x}", u32::from(c)))
            }),
    }
}
