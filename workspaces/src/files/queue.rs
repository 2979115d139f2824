//! The format of ACTION.md.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::Problem;
use crate::action::{Action, Outcome, Status, Terms};
use crate::text::fence::Prose;
use crate::text::{excerpt, json, line_at, suggestion};

const SCHEMA: &str = "PhyAgentOS.action_queue.v1";
const MAX_ID_CHARS: usize = 128;
const KEYS: [&str; 7] = ["schema_version", "actions", "id", "action_type", "parameters", "status", "result"];
const TEMPLATE: &str = "# Action Queue

Add an entry to `actions`, and the watchdog runs it in its turn. EMBODIED.md lists what this robot can do.
An entry needs only `action_type` and `parameters`. Set `status` to `cancelled` to take it back.";

#[derive(Clone, Debug)]
pub struct Queue {
    prose: Prose,
    envelope: Map<String, Value>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its `id` is empty until one is given.
    pub action: Action,
    /// `None` for a word that we do not know: such an entry is kept and skipped.
    pub status: Option<Status>,
    pub line: usize,
    written: Map<String, Value>,
}

impl Default for Queue {
    fn default() -> Self {
        Self::after_prose("")
    }
}

impl Queue {
    fn after_prose(text: &str) -> Self {
        Self { prose: Prose::before(text, TEMPLATE), envelope: Map::new(), entries: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let blocks = json::blocks(text);
        let mentions_action = |text: &str| {
            let text = text.to_ascii_lowercase();
            text.find("\"actions\"").or_else(|| text.find("\"action_type\""))
        };
        let mut queues = blocks.iter().filter(|block| mentions_action(&block.body).is_some());
        let block = match (queues.next(), queues.next()) {
            (Some(first), Some(second)) => {
                let cause = format!("a second action queue; the first is at line {}", first.first_line);
                return Err(Problem::new(cause).at_line(second.first_line).remedy("keep one"));
            }
            (found, _) => found.or(blocks.first()),
        };
        let Some(block) = block else {
            return match mentions_action(text) {
                Some(offset) => Err(Problem::new("an action outside any json block")
                    .at_line(line_at(text, offset))
                    .remedy("put a line of ```json above the data and a line of ``` below it")),
                None => Ok(Self::after_prose(text)),
            };
        };
        block.require_closed()?;
        let body = if block.body.trim().is_empty() { "[]" } else { &block.body };
        let mut parsed = json::parse_from_line(body, block.first_line)?;
        let bad = |cause: &str| Problem::new(cause).at_line(block.first_line);
        let (envelope, items, lines) = match parsed.value.take() {
            Value::Array(items) => (Map::new(), items, parsed.object_lines(1, "")),
            Value::Object(body) => {
                let mut body = with_known_keys(body).map_err(|cause| bad(&cause))?;
                match (body.get_mut("actions").map(Value::take), body.contains_key("action_type")) {
                    (Some(_), true) => return Err(bad("both `actions` and a bare `action_type`")),
                    (Some(Value::Array(items)), _) => (body, items, parsed.object_lines(2, "actions")),
                    (Some(Value::Null), _) => (body, Vec::new(), Vec::new()),
                    (Some(_), _) => return Err(bad("`actions` must be a list")),
                    (None, true) => (Map::new(), vec![Value::Object(body)], Vec::new()),
                    (None, false) if body.keys().all(|key| key == "schema_version") => Default::default(),
                    (None, false) => return Err(bad("this block has neither `actions` nor `action_type`")),
                }
            }
            _ => return Err(bad("the block must hold an object with `actions`")),
        };
        let line_of = |index: usize| lines.get(index).copied().unwrap_or(block.first_line);
        let entries = items.into_iter().enumerate().map(|(index, item)| {
            Entry::parse(item, line_of(index)).map_err(|cause| Problem::new(cause).at_line(line_of(index)))
        });
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        require_unique_ids(&entries)?;
        Ok(Self { prose: Prose::around(text, block), envelope, entries })
    }

    pub fn render(&self) -> String {
        let mut body = Map::from_iter([("schema_version".to_owned(), SCHEMA.into())]);
        body.extend(self.envelope.clone());
        body.insert("actions".into(), self.entries.iter().map(Entry::to_value).collect());
        self.prose.with_block("json", &json::pretty_value(&body.into()))
    }

    /// Entries that will never run, because their status is a word that nobody acts on.
    pub fn skipped(&self) -> impl Iterator<Item = Problem> {
        self.entries.iter().filter(|entry| entry.status.is_none()).map(|entry| {
            let word = entry.status_word();
            Problem::new(format!("this entry is skipped, as its status is `{}`", excerpt(word)))
                .at_line(entry.line)
                .remedy(suggestion(word, Status::ALL.map(Status::as_str)))
        })
    }
}

impl Entry {
    pub fn pending(action: Action) -> Self {
        let mut written = Map::new();
        if let Value::Object(terms) = json::to_value(&action.terms) {
            written = terms;
        }
        Self { action, status: Some(Status::Pending), line: 0, written }
    }

    fn parse(item: Value, line: usize) -> Result<Self, String> {
        let Value::Object(written) = item else { return Err("each action must be an object".into()) };
        let mut written = with_known_keys(written)?;
        let mut take = |key: &str| written.shift_remove(key).unwrap_or_default();
        let id = match take("id") {
            Value::Null => String::new(),
            Value::String(id) if id.chars().count() <= MAX_ID_CHARS => id.trim().to_owned(),
            Value::Number(id) => id.to_string(),
            _ => return Err(format!("`id` must be text of at most {MAX_ID_CHARS} characters")),
        };
        let action_type = take("action_type").as_str().unwrap_or_default().trim().to_lowercase();
        if action_type.is_empty() {
            return Err("this action has no `action_type`".into());
        }
        let parameters = match take("parameters") {
            Value::Null => Map::new(),
            Value::Object(parameters) => parameters,
            _ => return Err("`parameters` must be an object".into()),
        };
        let status = match written.get("status").unwrap_or(&Value::Null) {
            Value::Null => Some(Status::Pending),
            Value::String(word) if word.trim().is_empty() => Some(Status::Pending),
            Value::String(word) => Status::from_word(word),
            _ => return Err("`status` must be text".into()),
        };
        let terms: Terms = serde::Deserialize::deserialize(&written).map_err(|error| {
            format!("bad `epoch`, `after`, `expires_in_s`, `task` or `revision`: {error}")
        })?;
        Ok(Self { action: Action { id, action_type, parameters, terms }, status, line, written })
    }

    pub fn status_word(&self) -> &str {
        let written = || self.written.get("status").and_then(Value::as_str).unwrap_or_default();
        self.status.map_or_else(written, |status| status.as_str())
    }

    pub fn result(&self) -> &str {
        self.written.get("result").and_then(Value::as_str).unwrap_or_default()
    }

    /// Shows an outcome, and says whether that changed the entry.
    pub fn show(&mut self, outcome: &Outcome) -> bool {
        // A backtick would have to be escaped, which reads badly.
        let (is_final, result) = (outcome.status.is_final(), outcome.result.replace('`', "'"));
        if self.status == Some(outcome.status) && (!is_final || self.result() == result) {
            return false;
        }
        self.status = Some(outcome.status);
        if is_final {
            self.written.insert("result".into(), result.into());
        }
        if !outcome.effect.is_empty() {
            self.written.insert("effect".into(), json::to_value(&outcome.effect));
        }
        true
    }

    fn to_value(&self) -> Value {
        let Action { id, action_type, parameters, .. } = &self.action;
        let mut map = Map::with_capacity(4 + self.written.len());
        map.extend((!id.is_empty()).then(|| ("id".to_owned(), id.as_str().into())));
        map.insert("action_type".to_owned(), action_type.as_str().into());
        map.insert("parameters".to_owned(), parameters.clone().into());
        map.insert("status".to_owned(), self.status_word().into());
        let rest = self.written.iter().filter(|(key, _)| *key != "status");
        map.extend(rest.map(|(key, value)| (key.clone(), value.clone())));
        map.into()
    }
}

/// Spells the format's own keys in lower case, and leaves all others alone.
fn with_known_keys(map: Map<String, Value>) -> Result<Map<String, Value>, String> {
    let respelled =
        |key: &str| KEYS.into_iter().find(|known| key != *known && key.trim().eq_ignore_ascii_case(known));
    if map.keys().all(|key| respelled(key).is_none()) {
        return Ok(map);
    }
    let mut spelled = Map::new();
    for (key, value) in map {
        let key = respelled(&key).map_or(key, str::to_owned);
        if spelled.insert(key.clone(), value).is_some() {
            return Err(format!("the key `{key}` appears twice"));
        }
    }
    Ok(spelled)
}

fn require_unique_ids(entries: &[Entry]) -> Result<(), Problem> {
    let mut lines = HashMap::new();
    for entry in entries.iter().filter(|entry| !entry.action.id.is_empty()) {
        if let Some(first) = lines.insert(&entry.action.id, entry.line) {
            let cause =
                format!("duplicate id `{}`; its first use is at line {first}", excerpt(&entry.action.id));
            return Err(Problem::new(cause)
                .at_line(entry.line)
                .remedy("give each action its own id, or none"));
        }
    }
    Ok(())
}
