//! Changes block-style YAML line by line. It goes by indentation alone, so the caller reads the result back.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::tree::{Content, Node};
use super::write::{by_key, write_item, write_mapping};
use crate::text::comment::{comment_of, comments};
use crate::text::keys;

/// `None` if the text is laid out in a way that is not known here.
pub(super) fn changed(text: &str, old: &Node, new: &Value) -> Option<String> {
    mapping(&text.lines().collect::<Vec<_>>(), old, new.as_object()?)
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_data(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#')) && !matches!(line.trim_end(), "---" | "...")
}

fn dash_at(line: &str) -> Option<usize> {
    Some(indent_of(line)).filter(|at| line[*at..].trim_end() == "-" || line[*at..].starts_with("- "))
}

fn joined(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// Hands each member's lines to `change`, without the comments and blank lines after it, and adds `more` after the last.
fn members(
    lines: &[&str],
    begins: impl Fn(&str) -> bool,
    mut change: impl FnMut(&[&str]) -> Option<String>,
    more: &str,
) -> Option<String> {
    let starts: Vec<usize> = (0..lines.len()).filter(|&at| is_data(lines[at]) && begins(lines[at])).collect();
    let mut out = joined(&lines[..*starts.first()?]);
    for (index, &start) in starts.iter().enumerate() {
        let next = starts.get(index + 1).copied();
        let region = &lines[start..next.unwrap_or(lines.len())];
        let (member, after) = region.split_at(region.iter().rposition(|line| is_data(line))? + 1);
        out.extend([change(member)?.as_str(), if next.is_none() { more } else { "" }, &joined(after)]);
    }
    Some(out)
}

fn mapping(lines: &[&str], old: &Node, new: &Map<String, Value>) -> Option<String> {
    let (indent, was) = (indent_of(lines.iter().find(|line| is_data(line))?), by_key(old));
    let begins = |line: &str| indent_of(line) == indent && dash_at(line).is_none();
    let key_of = |line: &str| {
        let typed = line.split_once(':')?.0.trim().trim_matches(['"', '\'']);
        let respelled = || was.keys().find(|key| keys::is_same(typed, key));
        was.get_key_value(typed).map(|(key, _)| key).or_else(respelled).copied()
    };
    // A member that `<<` brings in has no line of its own to change.
    let own: HashSet<&str> =
        lines.iter().filter(|line| is_data(line) && begins(line)).filter_map(|line| key_of(line)).collect();
    let is_added = |(key, value): &(&String, &Value)| {
        !own.contains(key.as_str()) && was.get(key.as_str()).is_none_or(|old| !old.is(value))
    };
    let mut more = String::new();
    write_mapping(new.iter().filter(is_added), Some(old), indent, false, &mut more);
    let change = |member: &[&str]| {
        let (typed, rest) = member[0].split_once(':')?;
        if typed.trim() == "<<" {
            return Some(joined(member));
        }
        let key = key_of(member[0])?;
        let (before, Some((key, value))) = (was.get(key)?, new.get_key_value(key)) else {
            return Some(comments(member.iter().copied(), indent));
        };
        let nested = match (&before.content, value) {
            _ if before.is(value) => return Some(joined(member)),
            _ if is_data(rest) => None,
            (Content::Map(_), Value::Object(new)) if !new.is_empty() => mapping(&member[1..], before, new),
            (Content::List(old), Value::Array(new)) if !new.is_empty() => sequence(&member[1..], old, new),
            _ => None,
        };
        Some(nested.map(|nested| joined(&member[..1]) + &nested).unwrap_or_else(|| {
            let mut fresh = String::new();
            write_mapping([(key, value)], Some(old), indent, false, &mut fresh);
            with_comments(&fresh, member, indent)
        }))
    };
    members(lines, begins, change, &more)
}

fn sequence(lines: &[&str], old: &[Node], new: &[Value]) -> Option<String> {
    let indent = dash_at(lines.iter().find(|line| is_data(line))?)?;
    let mut more = String::new();
    new.iter().skip(old.len()).for_each(|item| write_item(item, None, indent, &mut more));
    let (mut old, mut new) = (old.iter(), new.iter());
    let change = |member: &[&str]| {
        let (old, Some(new)) = (old.next()?, new.next()) else {
            return Some(comments(member.iter().copied(), indent));
        };
        if old.is(new) {
            return Some(joined(member));
        }
        let undashed = member[0].replacen('-', " ", 1);
        let inner: Vec<&str> = [undashed.as_str()].into_iter().chain(member[1..].iter().copied()).collect();
        let is_block = !undashed.trim_start().starts_with('{');
        let nested = new.as_object().filter(|_| is_block).and_then(|new| mapping(&inner, old, new));
        let dashed =
            nested.and_then(|text| Some(format!("{}-{}", text.get(..indent)?, text.get(indent + 1..)?)));
        Some(dashed.unwrap_or_else(|| {
            let mut fresh = String::new();
            write_item(new, Some(old), indent, &mut fresh);
            with_comments(&fresh, member, indent)
        }))
    };
    members(lines, |line| dash_at(line) == Some(indent), change, &more)
}

/// The first line keeps its comment, and the others' come after the new text.
fn with_comments(fresh: &str, old: &[&str], indent: usize) -> String {
    let first = comment_of(old[0]).map_or("\n".to_owned(), |comment| format!("  {comment}\n"));
    fresh.replacen('\n', &first, 1) + &comments(old[1..].iter().copied(), indent)
}
