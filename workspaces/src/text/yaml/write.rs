use serde_json::{Map, Value};

/// Block-style YAML that reads the same as YAML 1.1, which the original uses, and as 1.2.
///
/// General writers leave timestamps and words like `no` bare, or fold text so that a line can end the fence.
pub(super) fn to_string(body: &Map<String, Value>) -> String {
    let mut out = String::new();
    write_mapping(body, 0, false, &mut out);
    out
}

pub(super) fn write_mapping(map: &Map<String, Value>, indent: usize, follows_dash: bool, out: &mut String) {
    for (index, (key, value)) in map.iter().enumerate() {
        if index > 0 || !follows_dash {
            out.push_str(&" ".repeat(indent));
        }
        out.push_str(&scalar(&key.as_str().into()));
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                out.push_str(":\n");
                write_mapping(inner, indent + 2, false, out);
            }
            Value::Array(items) if !items.is_empty() => {
                out.push_str(":\n");
                items.iter().for_each(|item| write_item(item, indent, out));
            }
            _ => out.push_str(&format!(": {}\n", scalar(value))),
        }
    }
}

pub(super) fn write_item(item: &Value, indent: usize, out: &mut String) {
    out.push_str(&format!("{}- ", " ".repeat(indent)));
    match item {
        Value::Object(inner) if !inner.is_empty() => write_mapping(inner, indent + 2, true, out),
        _ => out.push_str(&format!("{}\n", scalar(item))),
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
