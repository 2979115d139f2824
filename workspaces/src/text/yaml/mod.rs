//! A Markdown file whose data is one YAML mapping, as the session runtime's files are.

mod splice;
mod tree;
mod typed;
mod write;

use serde_json::Value;

pub(crate) use self::tree::{Content, Node};
use super::comment::comments;
use super::data::{self, Kind};
use super::fence::{self, Prose};
use super::{excerpt, keys, within_limit};
use crate::Problem;

/// One kind of such a file.
pub(crate) struct Format {
    pub kind: Kind,
    pub heading: &'static str,
    pub version: &'static str,
    /// The names that its list of entries has had, the present one first.
    pub list: &'static [&'static str],
    /// Spells an entry's keys, and says which values are text.
    pub tidy: fn(&mut Node) -> Result<(), Problem>,
}

pub(crate) struct YamlFile {
    format: &'static Format,
    prose: Prose,
    /// Always a mapping.
    pub body: Value,
    /// Where the data begins, if the file has any.
    pub first_line: Option<usize>,
    /// What may have been meant as entries, and is not read.
    pub warnings: Vec<Problem>,
    /// The data as it was written, and as it was read.
    written: String,
    root: Node,
}

impl Format {
    /// Whether a file that may also be all prose, with examples of other YAML, has this data.
    pub fn is_in(&self, text: &str) -> bool {
        let blocks = fence::blocks(text);
        let is_code = |at: usize| blocks.iter().any(|block| block.range.contains(&at));
        data::mentions(text, &[self.list, &["version"]].concat()).any(|mention| {
            let lead = text[..mention.start].trim_end_matches(' ');
            let is_top = lead.is_empty()
                || lead.ends_with(['\n', '{']) && (lead.len() == mention.start || mention.is_quoted);
            is_top
                && match keys::is_same(mention.key, "version") {
                    true => mention.word() == self.version,
                    false if lead.ends_with('{') => is_code(mention.start),
                    false => self.list.contains(&mention.key) || is_code(mention.start),
                }
        })
    }

    fn read(&self, text: &str, first_line: usize) -> Result<Node, Problem> {
        let mut root = Node::parse(text, first_line)?;
        root.respell(&[self.kind.top_keys, self.list, &["version"]].concat())?;
        let (line, list) = (root.line, self.list.first().copied().unwrap_or_default());
        let holding =
            |entries| Content::Map(vec![(list.to_owned(), Node { line, content: Content::List(entries) })]);
        let is_entry = self.is_entry(&root) && !list.is_empty();
        root.content = match (root.is_null(), root.content) {
            (true, _) => Content::Map(Vec::new()),
            (_, Content::List(entries)) if !list.is_empty() => holding(entries),
            (_, Content::Map(members)) if is_entry => {
                if members.iter().any(|(key, _)| self.list.contains(&key.as_str())) {
                    let cause = format!("{} beside `{list}`, and not in it", self.kind.entry);
                    let stray =
                        members.iter().find(|(key, _)| keys::spelling(key, self.kind.entry_keys).is_some());
                    let problem = Problem::new(cause).at_line(stray.map_or(line, |(_, member)| member.line));
                    return Err(problem.remedy("begin each entry of the list with `- `"));
                }
                holding(vec![Node { line, content: Content::Map(members) }])
            }
            (_, members @ Content::Map(_)) => members,
            _ => return Err(Problem::new(format!("this is no {}", self.kind.name)).at_line(line)),
        };
        if let Some(version) = root.get("version")
            && !version.text().is_some_and(|found| found.trim().eq_ignore_ascii_case(self.version))
        {
            return Err(version.problem(format!("the version is not `{}`", self.version)));
        }
        self.require_one_list(&root)?;
        for name in self.list {
            root.get_mut(name).into_iter().flat_map(Node::items_mut).try_for_each(self.tidy)?;
        }
        Ok(root)
    }

    fn is_entry(&self, node: &Node) -> bool {
        node.members().iter().any(|(key, _)| keys::spelling(key, self.kind.entry_keys).is_some())
    }

    /// The members that are not the format's own.
    fn strangers<'a>(&self, root: &'a Node) -> impl Iterator<Item = &'a (String, Node)> {
        root.members()
            .iter()
            .filter(|(key, _)| key != "version" && !self.kind.top_keys.contains(&key.as_str()))
    }

    fn require_one_list(&self, root: &Node) -> Result<(), Problem> {
        let name = self.kind.top_keys.first().copied().unwrap_or_default();
        let lists: Vec<&Node> = self.list.iter().filter_map(|name| root.get(name)).collect();
        let is_known =
            root.get("version").is_some() || self.kind.top_keys.iter().any(|key| root.get(key).is_some());
        match lists[..] {
            [list] if list.is_null() || matches!(list.content, Content::List(_)) => Ok(()),
            [list] => {
                Err(list.problem(format!("`{name}` must be a list")).remedy("begin each entry with `- `"))
            }
            [_, second, ..] => Err(keys::twice(name).at_line(second.line)),
            [] => {
                let holds_entries =
                    |node: &Node| self.is_entry(node) || node.items().iter().any(|item| self.is_entry(item));
                let stray = self
                    .strangers(root)
                    .find(|(key, node)| !is_known || keys::is_slip_of(key, name) || holds_entries(node));
                stray.map_or(Ok(()), |(key, node)| {
                    Err(node.problem(format!("this block has `{}`, and no `{name}`", excerpt(key))))
                })
            }
        }
    }
}

impl YamlFile {
    pub fn parse(text: &str, format: &'static Format) -> Result<Self, Problem> {
        let found = format.kind.find(text)?;
        let (prose, first_line, written) = match found.block {
            Some(block) => (Prose::around(text, &block), Some(block.first_line), block.body),
            None => (Prose::before(text, format.heading), None, format!("version: {}\n", format.version)),
        };
        let (root, mut warnings) = (format.read(&written, first_line.unwrap_or(1))?, found.warnings);
        let unread =
            format.strangers(&root).filter(|(_, node)| node.items().iter().any(|item| format.is_entry(item)));
        warnings.extend(
            unread.map(|(key, node)| {
                node.problem(format!("the entries under `{}` are not read", excerpt(key)))
            }),
        );
        Ok(Self { format, prose, body: root.value(), first_line, warnings, written, root })
    }

    /// The entries as they were read.
    pub fn nodes(&self) -> &[Node] {
        self.format.list.iter().find_map(|name| self.root.get(name)).map_or(&[], Node::items)
    }

    fn list_name(&self) -> &'static str {
        let names = || self.format.list.iter().copied();
        names().find(|name| self.body.get(name).is_some()).or(names().next()).unwrap_or_default()
    }

    pub fn entries(&self) -> &[Value] {
        self.body[self.list_name()].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn push(&mut self, entry: Value) {
        let name = self.list_name();
        match &mut self.body[name] {
            Value::Array(entries) => entries.push(entry),
            none => *none = Value::Array(vec![entry]),
        }
    }

    pub fn is_changed(&self) -> bool {
        !self.root.is(&self.body)
    }

    /// Only what has changed is written anew, so that comments and layout stay. What would not read back is refused.
    pub fn render(&self) -> Result<String, Problem> {
        let read_back = |text: &str| self.format.read(text, self.first_line.unwrap_or(1));
        // The original ends the block at any three backticks, even in a string.
        let spliced = splice::changed(&self.written, &self.root, &self.body)
            .filter(|text| !text.contains("```") && read_back(text).is_ok_and(|root| root.is(&self.body)));
        let data = match spliced {
            Some(text) => text,
            None => {
                let text = comments(self.written.lines(), 0) + &write::to_string(&self.body, &self.root);
                read_back(&text)?;
                text
            }
        };
        within_limit(self.prose.with_block("yaml", &data))
    }
}
