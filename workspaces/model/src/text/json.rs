//! JSON as people like to read it, with short values on one line.

use serde::Serialize;
use serde_json::Value;

const WIDTH: usize = 100;

/// Indents by two, keeps what fits on one line, and escapes what would end a fence or steer a terminal.
pub fn pretty(value: &impl Serialize) -> String {
    pretty_value(&to_value(value))
}

/// Without the copy that `pretty` makes.
pub fn pretty_value(value: &Value) -> String {
    let mut text = Vec::new();
    write_indented(value, 0, 0, &mut text);
    harmless(text)
}

/// On a single line, with no spaces: for a file that would not fit otherwise.
pub fn tight_value(value: &Value) -> String {
    harmless(serde_json::to_vec(value).unwrap_or_default())
}

/// Like `pretty`, on a single line.
pub fn inline(value: &impl Serialize) -> String {
    let mut text = Vec::new();
    write_inline(&to_value(value), usize::MAX, &mut text);
    harmless(text)
}

/// Our own types always convert: their maps have text keys.
pub fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

fn harmless(json: Vec<u8>) -> String {
    let json = String::from_utf8(json).unwrap_or_default();
    if json.is_ascii() && !json.contains('`') && !json.contains('\u{7f}') {
        return json;
    }
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '`' | '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                text.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            c => text.push(c),
        }
    }
    text
}

fn brackets(value: &Value) -> Option<&'static [u8; 2]> {
    match value {
        Value::Array(items) if !items.is_empty() => Some(b"[]"),
        Value::Object(map) if !map.is_empty() => Some(b"{}"),
        _ => None,
    }
}

fn members(value: &Value) -> impl Iterator<Item = (Option<&String>, &Value)> {
    let items = value.as_array().into_iter().flatten().map(|item| (None, item));
    items.chain(value.as_object().into_iter().flatten().map(|(key, item)| (Some(key), item)))
}

fn write_key(key: Option<&String>, out: &mut Vec<u8>) {
    if let Some(key) = key {
        let _ = serde_json::to_writer(&mut *out, key);
        out.extend(b": ");
    }
}

/// Gives up, with `false`, once `out` is longer than `limit`.
fn write_inline(value: &Value, limit: usize, out: &mut Vec<u8>) -> bool {
    let Some(&[open, close]) = brackets(value) else {
        let _ = serde_json::to_writer(&mut *out, value);
        return value.is_array() || value.is_object() || out.len() <= limit;
    };
    out.push(open);
    for (index, (key, item)) in members(value).enumerate() {
        out.extend(if index == 0 { "" } else { ", " }.as_bytes());
        write_key(key, out);
        if !write_inline(item, limit, out) {
            return false;
        }
    }
    out.push(close);
    true
}

fn write_indented(value: &Value, depth: usize, line_start: usize, out: &mut Vec<u8>) {
    let start = out.len();
    let Some(&[open, close]) = brackets(value) else {
        write_inline(value, usize::MAX, out);
        return;
    };
    if depth > 1 && write_inline(value, line_start + WIDTH, out) {
        return;
    }
    out.truncate(start);
    out.push(open);
    for (index, (key, item)) in members(value).enumerate() {
        out.extend(if index == 0 { "\n" } else { ",\n" }.as_bytes());
        let line_start = out.len();
        out.resize(line_start + 2 * (depth + 1), b' ');
        write_key(key, out);
        write_indented(item, depth + 1, line_start, out);
    }
    out.push(b'\n');
    out.resize(out.len() + 2 * depth, b' ');
    out.push(close);
}
