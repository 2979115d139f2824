//! YAML as a tree that knows each value's line, and its text as it was typed.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::Problem;
use crate::text::data::with_plain_spaces;
use crate::text::{MAX_DEPTH, MAX_FILE_BYTES, keys};

/// What aliases may add to a file: as much again as the largest one holds.
const MAX_COPIED_BYTES: usize = MAX_FILE_BYTES as usize;
/// The least that a value adds to a file when it is written out.
const VALUE_BYTES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// In the file. A mapping's member has its key's.
    pub line: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Scalar(String, Form),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Quoted,
    /// Its look decides what it is.
    Bare,
    /// Without quotes, in a place that takes only text.
    BareText,
}

impl Node {
    /// One document, whose first line is this line of its file.
    pub fn parse(text: &str, first_line: usize) -> Result<Self, Problem> {
        let (text, mut builder) = (with_plain_spaces(text, ':'), Builder::default());
        for event in
            Parser::new_from_str_with_options(&text, granit_parser::options! { emit_comments: false })
        {
            let (event, span) = event.map_err(|error| {
                Problem::new(format!("bad YAML: {}", error.info()))
                    .at_line(first_line + error.marker().line().max(1) - 1)
            })?;
            builder.take(event, first_line + span.start.line().max(1) - 1)?;
        }
        Ok(builder
            .root
            .unwrap_or(Self { line: first_line, content: Content::Scalar(String::new(), Form::Bare) }))
    }

    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem::new(cause).at_line(self.line)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar(text, Form::Bare) if ["", "~", "null", "Null", "NULL"].contains(&&**text))
    }

    /// A scalar as it was typed.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub fn items_mut(&mut self) -> &mut [Self] {
        if let Content::List(items) = &mut self.content { items } else { &mut [] }
    }

    pub fn members(&self) -> &[(String, Self)] {
        if let Content::Map(members) = &self.content { members } else { &[] }
    }

    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let members = if let Content::Map(members) = &mut self.content { &mut members[..] } else { &mut [] };
        members.iter_mut().map(|(_, member)| member)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Content::Map(members) = &mut self.content else { return None };
        members.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Spells the format's own keys as it does, and leaves all others alone.
    pub fn respell(&mut self, known: &[&str]) -> Result<(), Problem> {
        let Content::Map(members) = &mut self.content else { return Ok(()) };
        for place in 0..members.len() {
            let key = &members[place].0;
            if let Some(spelled) = keys::spelling(key, known).filter(|spelled| spelled != key) {
                if let Some((_, other)) = members.iter().find(|(key, _)| key == spelled) {
                    return Err(keys::twice(spelled).at_line(other.line.max(members[place].1.line)));
                }
                spelled.clone_into(&mut members[place].0);
            }
        }
        Ok(())
    }

    /// The values of these keys, or their items, are text even if they look like numbers.
    pub fn keep_as_text(&mut self, keys: &[&str]) {
        let Content::Map(members) = &mut self.content else { return };
        let keep = |node: &mut Self| {
            if let (false, Content::Scalar(_, form @ Form::Bare)) = (node.is_null(), &mut node.content) {
                *form = Form::BareText;
            }
        };
        for (_, value) in members.iter_mut().filter(|(key, _)| keys.contains(&key.as_str())) {
            keep(value);
            value.items_mut().iter_mut().for_each(keep);
        }
    }

    pub fn value(&self) -> Value {
        match &self.content {
            _ if self.is_null() => Value::Null,
            Content::Scalar(text, Form::Bare) => match text.as_str() {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                _ => number(text).unwrap_or_else(|| text.as_str().into()),
            },
            Content::Scalar(text, _) => text.as_str().into(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(members) => {
                members.iter().map(|(key, member)| (key.clone(), member.value())).collect()
            }
        }
    }

    /// Whether `value()` would give this.
    pub fn is(&self, value: &Value) -> bool {
        match (&self.content, value) {
            (Content::List(own), Value::Array(items)) => {
                own.len() == items.len() && own.iter().zip(items).all(|(own, item)| own.is(item))
            }
            (Content::Map(own), Value::Object(members)) => {
                own.len() == members.len()
                    && own.iter().all(|(key, own)| members.get(key).is_some_and(|member| own.is(member)))
            }
            (Content::Scalar(..), _) => self.value() == *value,
            _ => false,
        }
    }

    /// How deep it is, and about how long it is when written out.
    fn extent(&self) -> (usize, usize) {
        let inner = self.items().iter().map(|item| (0, item));
        let inner = inner.chain(self.members().iter().map(|(key, member)| (key.len(), member)));
        match &self.content {
            Content::Scalar(text, _) => (0, VALUE_BYTES + text.len()),
            _ => inner.fold((1, VALUE_BYTES), |(depth, bytes), (key, node)| {
                let (own_depth, own_bytes) = node.extent();
                (depth.max(own_depth + 1), bytes + key + own_bytes)
            }),
        }
    }
}

/// What both YAML 1.1 and 1.2 may mean as this number. They differ on `010`, and `12e34` is how a hex id may look.
fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        || is_digits(unsigned) && unsigned.len() > 1 && unsigned.starts_with('0')
        || text
            .split_once(['e', 'E'])
            .is_some_and(|(mantissa, power)| is_digits(mantissa) && is_digits(power))
    {
        return None;
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(Value::from);
    }
    let text = if unsigned.starts_with('0') { text.to_owned() } else { text.replace('_', "") };
    let whole = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<u64>().map(Value::from));
    whole.ok().or_else(|| {
        serde_json::Number::from_f64(text.parse().ok().filter(|_| !is_digits(unsigned))?).map(Value::Number)
    })
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    copied_bytes: usize,
    root: Option<Node>,
}

struct Open {
    node: Node,
    anchor: usize,
    key: Option<Node>,
    /// What `<<` brings in.
    merged: Vec<Node>,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), Problem> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_bare = matches!(style, ScalarStyle::Plain { .. })
                    && tag.is_none_or(|tag| !tag.is_yaml_core_schema_tag("str"));
                let form = if is_bare { Form::Bare } else { Form::Quoted };
                self.add(Node { line, content: Content::Scalar(value.into_owned(), form) }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(Content::List(Vec::new()), line, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(Content::Map(Vec::new()), line, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let inside = || Problem::new("bad YAML: an alias inside what it names").at_line(line);
                let node = self.anchors.get(&anchor_id).ok_or_else(inside)?.clone();
                self.count_copy(&node, line)?;
                self.add(Node { line, ..node }, 0)
            }
            _ => Ok(()),
        }
    }

    fn count_copy(&mut self, node: &Node, line: usize) -> Result<(), Problem> {
        let (depth, bytes) = node.extent();
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(Problem::new("the anchors and aliases stand for more than 16 MiB").at_line(line));
        }
        self.require_room(depth, line)
    }

    fn require_room(&self, depth: usize, line: usize) -> Result<(), Problem> {
        if self.open.len() + depth > MAX_DEPTH {
            return Err(Problem::new(format!("nested deeper than {MAX_DEPTH} levels")).at_line(line));
        }
        Ok(())
    }

    fn begin(&mut self, content: Content, line: usize, anchor: usize) -> Result<(), Problem> {
        self.require_room(1, line)?;
        self.open.push(Open { node: Node { line, content }, anchor, key: None, merged: Vec::new() });
        Ok(())
    }

    fn end(&mut self) -> Result<(), Problem> {
        let Some(Open { mut node, anchor, merged, .. }) = self.open.pop() else { return Ok(()) };
        if let Content::Map(members) = &mut node.content {
            let mut seen = HashSet::new();
            if let Some((key, value)) = members.iter().find(|(key, _)| !seen.insert(key.as_str())) {
                return Err(keys::twice(key).at_line(value.line));
            }
            let is_own = |key: &String| {
                // `Status` overrides a merged `status`. A long mapping is no entry, and has no time for that.
                seen.contains(key.as_str())
                    || members.len() < 64 && members.iter().any(|(own, _)| keys::is_same(own, key))
            };
            let mut taken = HashSet::new();
            let more =
                merged.iter().flat_map(Node::members).filter(|(key, _)| !is_own(key) && taken.insert(key));
            let more: Vec<_> = more.cloned().collect();
            members.extend(more);
            members.shrink_to_fit();
        }
        self.add(node, anchor)
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.count_copy(&node, node.line)?;
            self.anchors.insert(anchor, node.clone());
        }
        let Some(open) = self.open.last_mut() else {
            return match &self.root {
                _ if node.is_null() => Ok(()),
                Some(_) => Err(node.problem("a second YAML document").remedy("join it to the first")),
                None => {
                    self.root = Some(node);
                    Ok(())
                }
            };
        };
        match (&mut open.node.content, open.key.take()) {
            (Content::List(items), _) => items.push(node),
            (_, None) => open.key = Some(node),
            (_, Some(Node { content: Content::Scalar(key, Form::Bare), line })) if key == "<<" => {
                let maps = if let Content::List(items) = node.content { items } else { vec![node] };
                if !maps.iter().all(|map| matches!(map.content, Content::Map(_))) {
                    return Err(Problem::new("bad YAML: `<<` takes mappings").at_line(line));
                }
                open.merged.extend(maps);
            }
            (Content::Map(members), Some(Node { content: Content::Scalar(key, _), line })) => {
                members.push((key, Node { line, ..node }));
            }
            (_, Some(key)) => return Err(key.problem("bad YAML: a key must be text")),
        }
        Ok(())
    }
}
