//! Changes block-style YAML line by line. It goes by indentation alone, so the caller reads the result back.

use serde_json::{Map, Value};

use super::write::{write_item, write_mapping};

/// `None` if the text is laid out in a way that is not known here.
pub(super) fn changed(text: &str, old: &Map<String, Value>, new: &Map<String, Value>) -> Option<String> {
    mapping(&text.lines().collect::<Vec<_>>(), old, new)
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_data(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#'))
}

pub(super) fn dash_at(line: &str) -> Option<usize> {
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

fn mapping(lines: &[&str], old: &Map<String, Value>, new: &Map<String, Value>) -> Option<String> {
    let indent = indent_of(lines.iter().find(|line| is_data(line))?);
    let mut more = String::new();
    let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
    write_mapping(
        &added.map(|(key, value)| (key.clone(), value.clone())).collect(),
        indent,
        false,
        &mut more,
    );
    let change = |member: &[&str]| {
        let (key, rest) = member[0].split_once(':')?;
        let key = key.trim().trim_matches(['"', '\'']);
        let nested = match (old.get(key)?, new.get(key)) {
            (_, None) => return Some(comments(member.iter().copied(), indent)),
            (old, Some(new)) if old == new => return Some(joined(member)),
            _ if is_data(rest) => None,
            (Value::Object(old), Some(Value::Object(new))) if !new.is_empty() => {
                mapping(&member[1..], old, new)
            }
            (Value::Array(old), Some(Value::Array(new))) if !new.is_empty() => {
                sequence(&member[1..], old, new)
            }
            _ => None,
        };
        Some(nested.map(|nested| joined(&member[..1]) + &nested).unwrap_or_else(|| {
            let mut fresh = String::new();
            write_mapping(&Map::from_iter([(key.to_owned(), new[key].clone())]), indent, false, &mut fresh);
            with_comments(&fresh, member, indent)
        }))
    };
    members(lines, |line| indent_of(line) == indent && dash_at(line).is_none(), change, &more)
}

fn sequence(lines: &[&str], old: &[Value], new: &[Value]) -> Option<String> {
    let indent = dash_at(lines.iter().find(|line| is_data(line))?)?;
    let mut more = String::new();
    new.iter().skip(old.len()).for_each(|item| write_item(item, indent, &mut more));
    let (mut old, mut new) = (old.iter(), new.iter());
    let change = |member: &[&str]| {
        let (old, Some(new)) = (old.next()?, new.next()) else {
            return Some(comments(member.iter().copied(), indent));
        };
        if old == new {
            return Some(joined(member));
        }
        let undashed = member[0].replacen('-', " ", 1);
        let inner: Vec<&str> = [undashed.as_str()].into_iter().chain(member[1..].iter().copied()).collect();
        let is_block = !undashed.trim_start().starts_with('{');
        let nested = old
            .as_object()
            .zip(new.as_object())
            .filter(|_| is_block)
            .and_then(|(old, new)| mapping(&inner, old, new));
        let dashed =
            nested.and_then(|text| Some(format!("{}-{}", text.get(..indent)?, text.get(indent + 1..)?)));
        Some(dashed.unwrap_or_else(|| {
            let mut fresh = String::new();
            write_item(new, indent, &mut fresh);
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

pub(super) fn comments<'a>(lines: impl Iterator<Item = &'a str>, indent: usize) -> String {
    lines
        .filter_map(comment_of)
        .map(|comment| format!("{}{}\n", " ".repeat(indent), comment.replace("```", "'''")))
        .collect()
}

fn comment_of(line: &str) -> Option<&str> {
    let (mut quote, mut before) = (None, ' ');
    for (at, c) in line.char_indices() {
        match (quote, c) {
            (None, '#') if before.is_whitespace() => return Some(&line[at..]),
            (None, '"' | '\'') if " [{,".contains(before) => quote = Some(c),
            (Some(open), _) if c == open && before != '\\' => quote = None,
            _ => {}
        }
        before = c;
    }
    None
}
