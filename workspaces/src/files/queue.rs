//! The format of ACTION.md.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::Problem;
use crate::action::{Action, Outcome, Status, Terms};
use crate::profile::STOP;
use crate::text::data::{self, Kind};
use crate::text::fence::{Block, Prose};
use crate::text::keys::{self, EntryKeys};
use crate::text::yaml::Node;
use crate::text::{MAX_DEPTH, MAX_FILE_BYTES, excerpt, json, suggestion};

const SCHEMA: &str = "PhyAgentOS.action_queue.v1";
const MAX_ID_CHARS: usize = 128;
/// What the unfinished entries may come to as we write them. The rest of the file's limit is for outcomes.
pub(super) const MAX_WAITING_BYTES: usize = MAX_FILE_BYTES as usize / 4 * 3;
/// JSON of this length cannot grow to that by being written as we write it.
const SHORT_BYTES: usize = MAX_WAITING_BYTES / 12;
/// A longer queue has one line to an entry.
const MAX_INDENTED_ENTRIES: usize = 10_000;
const KIND: Kind = Kind {
    name: "action queue",
    entry: "an action",
    tag: "json",
    top_keys: &["actions"],
    entry_keys: &["action_type"],
    lone_word: Some(STOP),
};
const TOP_KEYS: [&str; 3] = ["schema_version", "actions", "action_type"];
const KEYS: EntryKeys = EntryKeys {
    known: &["id", "action_type", "parameters", "status", "result", "after", "expires_in_s", "epoch"],
    weighty: &["status", "parameters", "after", "expires_in_s", "epoch"],
    holds_back: |word| Status::from_word(word).is_some_and(|status| status != Status::Pending),
};
const TEMPLATE: &str = "# Action Queue

Add an entry to `actions`, and the watchdog runs it in its turn. EMBODIED.md lists what this robot can do.
An entry needs only `action_type` and `parameters`. Set `status` to `cancelled` to take it back.";

#[derive(Clone, Debug)]
pub struct Queue {
    prose: Prose,
    envelope: Map<String, Value>,
    pub entries: Vec<Entry>,
    warnings: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its `id` is empty until one is given.
    pub action: Action,
    /// `None` for a word that we do not know, or beside a mistyped key: such an entry is kept and skipped.
    pub status: Option<Status>,
    pub line: usize,
    written: Map<String, Value>,
    /// Why it is skipped. `written` then has all of it but the id, so that a write does not settle the doubt.
    doubt: Option<Box<Problem>>,
}

impl Default for Queue {
    fn default() -> Self {
        Self::after_prose("")
    }
}

impl Queue {
    fn after_prose(text: &str) -> Self {
        Self {
            prose: Prose::before(text, TEMPLATE),
            envelope: Map::new(),
            entries: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let data::Found { block, mut warnings } = KIND.find(text)?;
        let Some(block) = block else { return Ok(Self { warnings, ..Self::after_prose(text) }) };
        let (value, lines) = read_block(&block)?;
        let bad = |cause: &str| Problem::new(cause).at_line(block.first_line);
        let (envelope, items) = match value {
            Value::Null => Default::default(),
            Value::Array(items) => (Map::new(), items),
            Value::Object(mut body) => {
                keys::respell(&mut body, &TOP_KEYS).map_err(|problem| problem.at_line(block.first_line))?;
                match (body.get_mut("actions").map(Value::take), body.contains_key("action_type")) {
                    (Some(_), true) => return Err(bad("both `actions` and a bare `action_type`")),
                    (Some(Value::Array(items)), _) => (body, items),
                    (Some(Value::Null), _) => (body, Vec::new()),
                    (Some(_), _) => return Err(bad("`actions` must be a list")),
                    (None, true) => (Map::new(), vec![Value::Object(body)]),
                    (None, false) if body.keys().all(|key| key == "schema_version") => Default::default(),
                    (None, false) => return Err(bad("this block has neither `actions` nor `action_type`")),
                }
            }
            _ => return Err(bad("the block must hold an object with `actions`")),
        };
        let holds_action =
            |part: &Value| data::mentions(&json::inline(part), KIND.entry_keys).next().is_some();
        let unread = envelope.iter().filter(|(_, part)| holds_action(part));
        warnings.extend(
            unread.map(|(key, _)| bad(&format!("the actions under `{}` are not read", excerpt(key)))),
        );
        let line_of = |index: usize| lines.get(index).copied().unwrap_or(block.first_line);
        let entries = items.into_iter().enumerate().map(|(index, item)| {
            Entry::parse(item, line_of(index)).map_err(|problem| problem.at_line(line_of(index)))
        });
        let (entries, prose) = (entries.collect::<Result<Vec<_>, _>>()?, Prose::around(text, &block));
        require_unique_ids(&entries)?;
        let is_json = data::is_json(&block);
        let prose = if is_json { prose } else { prose.keeping_comments(&block.body) };
        let queue = Self { prose, envelope, entries, warnings };
        if text.len() > SHORT_BYTES || !is_json {
            queue.require_room()?;
        }
        Ok(queue)
    }

    pub fn render(&self) -> String {
        let indented = (self.entries.len() <= MAX_INDENTED_ENTRIES).then(|| {
            let entries = self.entries.iter().map(Entry::to_value).collect();
            self.prose.with_block("json", &json::pretty_value(&self.body_with(entries)))
        });
        indented
            .filter(|text| text.len() <= MAX_WAITING_BYTES)
            .unwrap_or_else(|| self.in_lines(&self.entries))
    }

    fn body_with(&self, entries: Value) -> Value {
        let mut body = Map::from_iter([("schema_version".to_owned(), SCHEMA.into())]);
        body.extend(self.envelope.clone());
        body.shift_remove("actions");
        body.insert("actions".into(), entries);
        body.into()
    }

    fn in_lines(&self, entries: &[Entry]) -> String {
        let (empty, lines) = (json::inline(&self.body_with(Value::Null)), entries.iter().map(Entry::as_line));
        let head = empty.strip_suffix("null}").unwrap_or_default();
        self.prose.with_block("json", &format!("{head}[\n{}\n]}}", lines.collect::<Vec<_>>().join(",\n")))
    }

    /// Refuses a queue whose ids and outcomes could not be written back.
    pub(super) fn require_room(&self) -> Result<(), Problem> {
        let mut bytes = self.in_lines(&[]).len();
        let mut waiting = self.entries.iter().filter(|entry| !entry.is_finished());
        let surplus = waiting.find(|entry| {
            bytes += entry.bytes();
            bytes > MAX_WAITING_BYTES
        });
        surplus.map_or(Ok(()), |entry| {
            Err(Problem::new(
                "the waiting entries come to more than 12 MiB here, which leaves no room for their outcomes",
            )
            .at_line(entry.line.max(1))
            .remedy("queue the rest later"))
        })
    }

    /// Drops finished entries that `may_go`, oldest first, until this many bytes are saved.
    pub(super) fn shed(&mut self, mut bytes: usize, may_go: impl Fn(&Entry) -> bool) {
        self.entries.retain(|entry| {
            let goes = bytes > 0 && entry.is_finished() && may_go(entry);
            bytes = bytes.saturating_sub(if goes { entry.bytes() } else { 0 });
            !goes
        });
    }

    /// What will never run although it may be meant to: entries in doubt, and actions outside the list.
    pub fn skipped(&self) -> impl Iterator<Item = Problem> {
        let doubts = self.entries.iter().filter_map(|entry| {
            let doubt = entry.doubt.as_deref()?.clone().at_line(entry.line);
            Some(Problem { cause: format!("this entry is skipped, as {}", doubt.cause), ..doubt })
        });
        doubts.chain(self.warnings.iter().cloned())
    }
}

/// The data, and the line of each entry.
fn read_block(block: &Block) -> Result<(Value, Vec<usize>), Problem> {
    if data::is_json(block) && !block.body.trim().is_empty() {
        let parsed = json::parse_from_line(&block.body, block.first_line)?;
        let lines = if parsed.value.is_array() {
            parsed.object_lines(1, "")
        } else {
            parsed.object_lines(2, "actions")
        };
        return Ok((parsed.value, lines));
    }
    let mut root = Node::parse(&block.body, block.first_line)?;
    root.respell(&TOP_KEYS)?;
    let mut lines = Vec::new();
    let mut tidy = |entry: &mut Node| {
        lines.push(entry.line);
        entry.respell(KEYS.known).map(|()| entry.keep_as_text(&["id", "after", "result", "task"]))
    };
    if let Some(list) = root.get_mut("actions") {
        list.items_mut().iter_mut().try_for_each(tidy)?;
    } else if root.items().is_empty() {
        tidy(&mut root)?;
    } else {
        root.items_mut().iter_mut().try_for_each(tidy)?;
    }
    Ok((root.value(), lines))
}

impl Entry {
    pub fn pending(action: Action) -> Self {
        let mut written = Map::new();
        if let Value::Object(terms) = json::to_value(&action.terms) {
            written = terms;
        }
        Self { action, status: Some(Status::Pending), line: 0, written, doubt: None }
    }

    fn parse(item: Value, line: usize) -> Result<Self, Problem> {
        // It is written back inside the list, inside the file's object.
        if json::depth(&item) + 2 > MAX_DEPTH {
            return Err(Problem::new(format!("nested deeper than {MAX_DEPTH} levels")));
        }
        let Value::Object(mut written) = item else {
            return Err(Problem::new("each action must be an object"));
        };
        keys::respell(&mut written, KEYS.known)?;
        let id = match written.shift_remove("id").unwrap_or_default() {
            Value::Null => String::new(),
            Value::String(id) if id.chars().count() <= MAX_ID_CHARS => id.trim().to_owned(),
            Value::Number(id) => id.to_string(),
            _ => return Err(Problem::new(format!("`id` must be text of at most {MAX_ID_CHARS} characters"))),
        };
        let action_type =
            written.get("action_type").and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
        if action_type.is_empty() {
            return Err(Problem::new("this action has no `action_type`"));
        }
        let (status, doubt) = match status_of(&written)? {
            Ok(status) => (Some(status), None),
            // A needless stop does less harm than one that is skipped.
            Err(_) if action_type == STOP => (Some(Status::Pending), None),
            Err(doubt) => (None, Some(Box::new(doubt))),
        };
        let mut take =
            |key: &str| if doubt.is_some() { written.get(key).cloned() } else { written.shift_remove(key) };
        take("action_type");
        let parameters = match take("parameters").unwrap_or_default() {
            Value::Null => Map::new(),
            Value::Object(parameters) => parameters,
            _ => return Err(Problem::new("`parameters` must be an object")),
        };
        let terms: Terms = serde::Deserialize::deserialize(&written).map_err(|error| {
            Problem::new(format!("bad `epoch`, `after`, `expires_in_s`, `task` or `revision`: {error}"))
        })?;
        Ok(Self { action: Action { id, action_type, parameters, terms }, status, line, written, doubt })
    }

    /// Refuses an action that would not read back as itself.
    pub fn require_readable(&self) -> Result<(), Problem> {
        let is_same = Self::parse(self.to_value(), 0)?.action.id == self.action.id;
        is_same.then_some(()).ok_or_else(|| Problem::new("an `id` cannot begin or end with a space"))
    }

    fn is_finished(&self) -> bool {
        self.status.is_some_and(Status::is_final)
    }

    fn as_line(&self) -> String {
        json::inline(&self.to_value())
    }

    /// What it adds to a long file, once it has an id.
    fn bytes(&self) -> usize {
        let id = if self.action.id.is_empty() { r#""id": "0123456789ab", "#.len() } else { 0 };
        self.as_line().len() + id + ",\n".len()
    }

    pub fn status_word(&self) -> &str {
        let written = self.written.get("status").and_then(Value::as_str);
        let unknown = written.filter(|word| Status::from_word(word).is_none()).unwrap_or("skipped");
        self.status.map_or(unknown, |status| status.as_str())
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
        (self.status, self.doubt) = (Some(outcome.status), None);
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
        if self.doubt.is_some() {
            map.extend(self.written.clone());
            return map.into();
        }
        map.insert("action_type".to_owned(), action_type.as_str().into());
        map.insert("parameters".to_owned(), parameters.clone().into());
        map.insert("status".to_owned(), self.status_word().into());
        let rest = self.written.iter().filter(|(key, _)| *key != "status");
        map.extend(rest.map(|(key, value)| (key.clone(), value.clone())));
        map.into()
    }
}

/// An entry's status, or else why it is in doubt.
fn status_of(written: &Map<String, Value>) -> Result<Result<Status, Problem>, Problem> {
    let word = match written.get("status").unwrap_or(&Value::Null) {
        Value::Null => "",
        Value::String(word) => word.trim(),
        _ => return Err(Problem::new("`status` must be text")),
    };
    let Some(status) = Status::from_word(word).or(word.is_empty().then_some(Status::Pending)) else {
        let doubt = Problem::new(format!("its status is `{}`", excerpt(word)));
        return Ok(Err(doubt.remedy(suggestion(word, Status::ALL.map(Status::as_str)))));
    };
    let slip = KEYS.mistaken_status(written).filter(|_| !status.is_final());
    let slip = slip.or_else(|| KEYS.mistaken_key(written).filter(|_| status == Status::Pending));
    Ok(slip.map_or(Ok(status), |(key, meant)| Err(keys::mistaken(key, meant))))
}

pub(super) fn require_unique_ids(entries: &[Entry]) -> Result<(), Problem> {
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
