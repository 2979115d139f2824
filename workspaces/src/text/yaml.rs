//! A Markdown file whose data is one YAML mapping, as the session runtime's files are.

use serde_json::{Map, Value};

use super::MAX_DEPTH;
use super::fence::{self, Prose};
use crate::Problem;

#[derive(Clone, Debug)]
pub(crate) struct YamlFile {
    pub prose: Prose,
    pub body: Map<String, Value>,
    /// Where the data begins, if the file has any.
    pub first_line: Option<usize>,
}

impl YamlFile {
    pub fn parse(text: &str, heading: &str, version: Option<&str>) -> Result<Self, Problem> {
        let Some(block) =
            fence::blocks(text).into_iter().find(|block| ["yaml", "yml"].contains(&&*block.tag))
        else {
            let body = Map::from_iter(version.map(|version| ("version".to_owned(), version.into())));
            return Ok(Self { prose: Prose::before(text, heading), body, first_line: None });
        };
        block.require_closed()?;
        let options = serde_saphyr::options! {
            strict_booleans: true,
            budget: serde_saphyr::budget! { max_depth: MAX_DEPTH },
        };
        let body: Map<String, Value> =
            serde_saphyr::from_str_with_options(&with_1_1_strings_quoted(&block.body), options).map_err(
                |error| {
                    let line = error.location().map_or(1, |location| location.line().max(1) as usize);
                    let message = error.without_snippet().to_string();
                    let cause = message.split(" at line ").next().unwrap_or_default();
                    Problem::new(format!("bad YAML: {cause}")).at_line(block.first_line + line - 1)
                },
            )?;
        if let Some(version) = version
            && body.get("version").is_some_and(|found| found != version)
        {
            return Err(Problem::new(format!("the version is not `{version}`")).at_line(block.first_line));
        }
        Ok(Self { prose: Prose::around(text, &block), body, first_line: Some(block.first_line) })
    }

    pub fn list(&self, key: &str) -> Result<&[Value], Problem> {
        match self.body.get(key) {
            None | Some(Value::Null) => Ok(&[]),
            Some(Value::Array(items)) => Ok(items),
            Some(_) => {
                Err(Problem::new(format!("`{key}` must be a list")).at_line(self.first_line.unwrap_or(1)))
            }
        }
    }

    pub fn push(&mut self, key: &str, item: Value) {
        match self.body.get_mut(key) {
            Some(Value::Array(items)) => items.push(item),
            _ => drop(self.body.insert(key.to_owned(), Value::Array(vec![item]))),
        }
    }

    pub fn render(&self) -> String {
        self.prose.with_block("yaml", &to_string(&self.body))
    }
}

/// YAML 1.1 has no numbers like `12e34`, so the original leaves such a hex id bare, and we must not read a number.
fn with_1_1_strings_quoted(body: &str) -> String {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let quoted = |line: &str| {
        let (head, value) = line.rsplit_once(' ')?;
        let key = head.trim_start_matches([' ', '-']).strip_suffix(':');
        let is_value = head.trim() == "-" || key.is_some_and(|key| !key.contains([' ', '"', '\'']));
        let (mantissa, exponent) = value.split_once(['e', 'E'])?;
        (is_value && is_digits(mantissa) && is_digits(exponent)).then(|| format!("{head} \"{value}\""))
    };
    body.lines().map(|line| quoted(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Block-style YAML that reads the same as YAML 1.1, which the original uses, and as 1.2.
///
/// General writers leave timestamps and words like `no` bare, or fold text so that a line can end the fence.
pub(crate) fn to_string(body: &Map<String, Value>) -> String {
    let mut out = String::new();
    write_mapping(body, 0, false, &mut out);
    out
}

fn write_mapping(map: &Map<String, Value>, indent: usize, follows_dash: bool, out: &mut String) {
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
                for item in items {
                    out.push_str(&format!("{}- ", " ".repeat(indent)));
                    match item {
                        Value::Object(inner) if !inner.is_empty() => {
                            write_mapping(inner, indent + 2, true, out)
                        }
                        _ => out.push_str(&format!("{}\n", scalar(item))),
                    }
                }
            }
            _ => out.push_str(&format!(": {}\n", scalar(value))),
        }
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
            .fold(super::json::inline(value), |text, &c| {
                text.replace(c, &format!("\\u{:04x}", u32::from(c)))
            }),
    }
}
