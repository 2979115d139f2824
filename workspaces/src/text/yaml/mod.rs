//! A Markdown file whose data is one YAML mapping, as the session runtime's files are.

mod splice;
mod write;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::MAX_DEPTH;
use super::fence::{self, Prose};
use crate::Problem;

/// More than fit into a file of the greatest size as the original writes it.
const MAX_NODES: usize = 3_000_000;

#[derive(Clone, Debug)]
pub(crate) struct YamlFile {
    pub prose: Prose,
    pub body: Map<String, Value>,
    /// Where the data begins, if the file has any.
    pub first_line: Option<usize>,
    /// The data as it was written, and as it was read.
    original: (String, Map<String, Value>),
}

impl YamlFile {
    pub fn parse(text: &str, heading: &str, version: Option<&str>) -> Result<Self, Problem> {
        let Some(block) =
            fence::blocks(text).into_iter().find(|block| ["yaml", "yml"].contains(&&*block.tag))
        else {
            let body = Map::from_iter(version.map(|version| ("version".to_owned(), version.into())));
            return Ok(Self {
                prose: Prose::before(text, heading),
                body,
                first_line: None,
                original: Default::default(),
            });
        };
        block.require_closed()?;
        let body: Map<String, Value> = read(&block.body, block.first_line, true)?;
        if let Some(version) = version
            && body.get("version").is_some_and(|found| found != version)
        {
            return Err(Problem::new(format!("the version is not `{version}`")).at_line(block.first_line));
        }
        let (prose, original) = (Prose::around(text, &block), (block.body, body.clone()));
        Ok(Self { prose, body, first_line: Some(block.first_line), original })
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

    /// The data as it was written, as a type.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let first_line = self.first_line.ok_or_else(|| Problem::new("there is no yaml block").at_line(1))?;
        read(&self.original.0, first_line, false)
    }

    pub fn is_changed(&self) -> bool {
        self.first_line.is_some() && self.body != self.original.1
            || self.first_line.is_none() && self.body.len() > 1
    }

    /// Only what has changed is written anew, so that comments and layout stay.
    pub fn render(&self) -> String {
        let (written, old) = &self.original;
        let reads_back =
            |text: &String| read::<Map<String, Value>>(text, 1, true).is_ok_and(|body| body == self.body);
        // The original ends the block at any three backticks, even in a string.
        let spliced = splice::changed(written, old, &self.body)
            .filter(|text| !text.contains("```") && reads_back(text));
        let text =
            spliced.unwrap_or_else(|| splice::comments(written.lines(), 0) + &write::to_string(&self.body));
        self.prose.with_block("yaml", &text)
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

/// The text as a type, with the line of whatever does not fit. With `is_strict`, `no` and `off` are words.
pub(crate) fn read<T: DeserializeOwned>(
    text: &str,
    first_line: usize,
    is_strict: bool,
) -> Result<T, Problem> {
    let options = serde_saphyr::options! {
        strict_booleans: is_strict,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_nodes: MAX_NODES, max_events: 2 * MAX_NODES },
    };
    serde_saphyr::from_str_with_options(&with_1_1_strings_quoted(text), options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line().max(1) as usize);
        let message = error.without_snippet().to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Problem::new(format!("bad YAML: {cause}")).at_line(first_line + line - 1)
    })
}

/// The line of the dash that begins each entry of a block's first list.
pub(crate) fn entry_lines(text: &str, first_line: usize) -> Vec<usize> {
    let lines = text.lines().zip(1..).skip(first_line - 1);
    let dashes =
        lines.filter_map(|(line, number)| Some((splice::dash_at(line)?, number))).collect::<Vec<_>>();
    let indent = dashes.first().map(|(indent, _)| *indent);
    dashes.into_iter().filter(|(at, _)| Some(*at) == indent).map(|(_, number)| number).collect()
}
