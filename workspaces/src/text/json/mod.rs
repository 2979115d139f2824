//! JSON as people write it (trailing commas) and as people like to read it (short values on one line).

use serde::Serialize;
use serde_json::Value;

use super::fence::{self, Block};
use super::{MAX_DEPTH, data, excerpt, keys};
use crate::Problem;
pub use phy_model::text::json::{inline, pretty, to_value};
pub(crate) use phy_model::text::json::{pretty_value, tight_value};

pub(crate) struct Parsed {
    pub value: Value,
    /// The depth, the last top-level key and the line of each object near the top.
    objects: Vec<(usize, String, usize)>,
}

impl Parsed {
    /// The lines where the objects at a depth begin; the outermost value has depth 0.
    pub fn object_lines(&self, depth: usize, under_key: &str) -> Vec<usize> {
        let at_place =
            self.objects.iter().filter(|(at, key, _)| *at == depth && keys::is_same(key, under_key));
        at_place.map(|(_, _, line)| *line).collect()
    }
}

/// Parses one value, allowing trailing commas and refusing repeated keys and deep nesting.
pub fn parse(text: &str) -> Result<Value, Problem> {
    parse_from_line(text, 1).map(|parsed| parsed.value)
}

pub(crate) fn parse_from_line(text: &str, first_line: usize) -> Result<Parsed, Problem> {
    let mut bytes = text.as_bytes().to_vec();
    let objects = scan(text, &mut bytes, first_line)?;
    let value = serde_json::from_slice(&bytes).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let remedy = if error.is_eof() {
            "the data ends too early, so the file may be cut short".to_owned()
        } else if line.contains("NaN") || line.contains("Infinity") {
            "NaN and Infinity are not numbers in JSON".to_owned()
        } else if line.trim_start().starts_with(['/', '#']) {
            "JSON has no comments".to_owned()
        } else {
            format!("correct `{}`", excerpt(line.trim()))
        };
        Problem::new(format!("bad JSON: {cause}"))
            .at_line(first_line + error.line().max(1) - 1)
            .remedy(remedy)
    })?;
    Ok(Parsed { value, objects })
}

/// Blanks trailing commas in `bytes`, and checks what `serde_json` would let pass.
fn scan(text: &str, bytes: &mut [u8], mut line: usize) -> Result<Vec<(usize, String, usize)>, Problem> {
    // The keys of all open values, each with its line, and where those of each value begin.
    let (mut keys, mut open): (Vec<(&str, usize)>, Vec<usize>) = Default::default();
    let mut objects = Vec::new();
    let (mut last_string, mut top_key) = ("", "");
    let (mut comma, mut previous) = (None, b' ');
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at] == b' ' {
            at += 1;
            continue;
        }
        // Text copied from a web page or a chat is indented with no-break spaces.
        if bytes[at..].starts_with("\u{a0}".as_bytes()) {
            bytes[at..at + 2].fill(b' ');
        }
        let byte = bytes[at];
        match byte {
            b'"' => {
                let start = at + 1;
                at = start;
                while bytes.get(at).is_some_and(|&inner| inner != b'"' && inner != b'\n') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                last_string = text.get(start..at).unwrap_or_default();
            }
            b':' if previous == b'"' => {
                if open.len() == 1 {
                    top_key = last_string;
                }
                keys.push((last_string, line));
            }
            b'{' | b'[' => {
                if byte == b'{' && open.len() <= 2 {
                    objects.push((open.len(), top_key.to_owned(), line));
                }
                open.push(keys.len());
                if open.len() > MAX_DEPTH {
                    return Err(Problem::new(format!("nested deeper than {MAX_DEPTH} levels")).at_line(line));
                }
            }
            b'}' | b']' => {
                let first = open.pop().unwrap_or(keys.len());
                keys[first..].sort_unstable();
                if let Some([_, (key, line)]) = keys[first..].array_windows().find(|[a, b]| a.0 == b.0) {
                    let cause = format!("the key `{}` appears twice", excerpt(key));
                    return Err(Problem::new(cause).at_line(*line).remedy("keep one of them"));
                }
                keys.truncate(first);
                if let Some(trailing) = comma {
                    bytes[trailing] = b' ';
                }
            }
            b'\n' => line += 1,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            comma = (byte == b',' && !b",[{:".contains(&previous)).then_some(at);
            previous = byte;
        }
        at += 1;
    }
    Ok(objects)
}

/// The blocks of a file that hold JSON: tagged so, untagged, or the whole of a file with no fence.
pub(crate) fn blocks(text: &str) -> Vec<Block> {
    let looks_like_json = |body: &str| {
        let body = body.trim_start();
        body.starts_with('{')
            || body.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
    };
    let mut found = fence::blocks(text);
    if found.is_empty() && looks_like_json(text) {
        return vec![Block::whole(text)];
    }
    found.retain(|block| {
        block.tag.starts_with("json")
            || block.require_closed().is_err()
            || (block.tag.is_empty() && looks_like_json(&block.body))
    });
    found
}

/// A file whose data is one JSON value, bare or in a fence with prose around it.
pub struct Document {
    parsed: Parsed,
    prose: Option<fence::Prose>,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let (whole, blocks) = (Block::whole(text), blocks(text));
        let block = match &blocks[..] {
            [] => &whole,
            [only] => only,
            [_, second, ..] => {
                return Err(Problem::new("a second json block")
                    .at_line(second.first_line)
                    .remedy("keep one"));
            }
        };
        block.require_closed()?;
        data::require_none_outside(text, block, "json")?;
        let prose = (block.body != text).then(|| fence::Prose::around(text, block));
        Ok(Self { parsed: parse_from_line(&block.body, block.first_line)?, prose })
    }

    pub fn value(&self) -> &Value {
        &self.parsed.value
    }

    /// Where each object of a top-level list begins.
    pub fn item_lines(&self, key: &str) -> Vec<usize> {
        self.parsed.object_lines(2, key)
    }

    /// The file with other data, and the same prose.
    pub fn with(&self, data: &impl Serialize) -> String {
        self.prose
            .as_ref()
            .map_or_else(|| pretty(data) + "\n", |prose| prose.with_block("json", &pretty(data)))
    }
}

/// How many lists and objects lie around the innermost value.
pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
