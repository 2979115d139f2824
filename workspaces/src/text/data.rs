//! Finding the data in a Markdown file. All files that people write are read by these rules.
//!
//! Data is known by its keys, wherever it stands. It must stand in one place, so that none is overlooked.

use std::borrow::Cow;
use std::ops::Range;

use super::fence::{self, Block};
use super::{keys, line_at};
use crate::Problem;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];
const MAX_ASIDES: usize = 3;

/// How one kind of file's data is known.
pub(crate) struct Kind {
    /// Such as `action queue`.
    pub name: &'static str,
    /// Such as `an action`.
    pub entry: &'static str,
    /// The tag that we write.
    pub tag: &'static str,
    pub top_keys: &'static [&'static str],
    pub entry_keys: &'static [&'static str],
    /// A line of only this word is meant as an entry.
    pub lone_word: Option<&'static str>,
}

pub(crate) struct Found {
    /// `None` in a file of prose.
    pub block: Option<Block>,
    /// Prose that may have been meant as data.
    pub warnings: Vec<Problem>,
}

/// One of some keys, as a key of JSON or YAML.
pub(crate) struct Mention<'a> {
    /// Where it begins, with its quote.
    pub start: usize,
    pub key: &'a str,
    pub is_quoted: bool,
    /// All the text after the colon.
    pub rest: &'a str,
}

impl<'a> Mention<'a> {
    /// The value, in quotes or not, if it is a simple one.
    pub fn word(&self) -> &'a str {
        let value = self.rest.trim_start().trim_start_matches(QUOTES);
        value.split(|c| QUOTES.contains(&c) || ",}]#\r\n".contains(c)).next().unwrap_or_default().trim()
    }
}

pub(crate) fn mentions<'a>(text: &'a str, keys: &[&str]) -> impl Iterator<Item = Mention<'a>> {
    text.match_indices([':', '：']).filter_map(move |(at, colon)| {
        let head = text[..at].trim_end_matches([' ', '\t', '\u{a0}']);
        let bare = head.strip_suffix(QUOTES).unwrap_or(head);
        let before = bare.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let (key, is_quoted) = (&bare[before.len()..], bare.len() < head.len());
        keys::spelling(key, keys)?;
        let start = before.strip_suffix(QUOTES).unwrap_or(before).len();
        Some(Mention { start, key, is_quoted, rest: &text[at + colon.len()..] })
    })
}

#[derive(PartialEq)]
enum Line {
    Prose,
    /// Data within a sentence, or of an unknown kind.
    Aside,
    Data,
}

impl Kind {
    pub fn find(&self, text: &str) -> Result<Found, Problem> {
        let mut blocks = fence::blocks(text);
        let is_ours = |block: &Block| {
            (has_data_tag(block) || begins_as_data(&block.body) || block.require_closed().is_err())
                && self.is_named_in(&block.body)
        };
        let ours: Vec<usize> = (0..blocks.len()).filter(|place| is_ours(&blocks[*place])).take(2).collect();
        if let [first, second] = ours[..] {
            let cause = format!("a second {}; the first is at line {}", self.name, blocks[first].first_line);
            return Err(Problem::new(cause).at_line(blocks[second].first_line).remedy("keep one"));
        }
        // A block of no language may be a fence that has slipped, so it is looked through like prose.
        let mut passed: Vec<Range<usize>> = blocks
            .iter()
            .filter(|block| !["", "text", "txt"].contains(&&*block.tag))
            .map(|block| block.range.clone())
            .collect();
        let is_empty = |block: &Block| has_data_tag(block) && matches!(block.body.trim(), "" | "[]" | "{}");
        let place = ours.first().copied().or_else(|| blocks.iter().position(is_empty));
        let mut block = place.map(|place| blocks.remove(place));
        if block.is_none() {
            let lines = prose_lines(text, &mut passed)?;
            let first = |wanted| lines.iter().find(|(at, line)| self.judge(text, *at, line) == wanted);
            let unknown = blocks.into_iter().find(|block| {
                has_data_tag(block)
                    || block.require_closed().is_err()
                    || block.tag.is_empty() && begins_as_data(&block.body)
            });
            block = first(Line::Data).map(|(at, _)| bare_data(text, &lines, *at)).or(unknown).or_else(|| {
                lines
                    .iter()
                    .find(|(_, line)| begins_as_json(line))
                    .map(|(at, _)| bare_data(text, &lines, *at))
            });
        }
        block.iter().try_for_each(Block::require_closed)?;
        match &block {
            Some(block) => passed.push(block.range.clone()),
            None => passed.clear(),
        }
        let warnings = self.look_over_prose(text, &prose_lines(text, &mut passed)?, block.as_ref())?;
        Ok(Found { block, warnings })
    }

    fn is_named_in(&self, text: &str) -> bool {
        mentions(text, &[self.top_keys, self.entry_keys].concat()).next().is_some()
    }

    fn look_over_prose(
        &self,
        text: &str,
        lines: &[(usize, &str)],
        block: Option<&Block>,
    ) -> Result<Vec<Problem>, Problem> {
        let (entry, tag) = (self.entry, self.tag);
        let Some(block) = block else {
            let names_entry = |line: &str| {
                let mut words = line.split(|c: char| !c.is_alphanumeric() && !"_`".contains(c));
                words.any(|word| word.contains('_') && keys::spelling(word, self.entry_keys).is_some())
            };
            let remedy = format!("put a line of ```{tag} above the data and a line of ``` below it");
            let problem = |at, cause| Problem::new(cause).at_line(line_at(text, at)).remedy(&remedy);
            let is_meant = |at, line| names_entry(line) || self.judge(text, at, line) != Line::Prose;
            if let Some((at, _)) = lines.iter().find(|(at, line)| is_meant(*at, line)) {
                return Err(problem(*at, format!("{entry} outside any {tag} block")));
            }
            let words = lines.iter().find(|(_, line)| !line.starts_with('#'));
            let cause = format!("this is prose, and the file has no {}", self.name);
            return Ok(words.map(|(at, _)| problem(*at, cause)).into_iter().collect());
        };
        let remedy = format!("move it into the block at line {}, or delete it", block.first_line);
        let problem = |at, cause| Problem::new(cause).at_line(line_at(text, at)).remedy(&remedy);
        let mut warnings = Vec::new();
        for &(at, line) in lines {
            let follows_block = || text.get(block.range.end..at).is_some_and(|gap| gap.trim().is_empty());
            let is_member = line.starts_with([' ', '\t'])
                && bare_key(line.trim_start()).is_some_and(is_lower)
                || mentions(line, &["status"])
                    .any(|status| status.word().to_lowercase().starts_with("cancel"));
            match self.judge(text, at, line) {
                judged if judged == Line::Data || is_member && follows_block() => {
                    return Err(problem(at, format!("{entry} outside the {tag} block")));
                }
                Line::Aside if warnings.len() < MAX_ASIDES => {
                    warnings
                        .push(problem(at, format!("this looks like {entry}, but is prose and is not read")));
                }
                _ => {}
            }
        }
        Ok(warnings)
    }

    /// What a line outside the code blocks is. It begins at `at`.
    fn judge(&self, text: &str, at: usize, line: &str) -> Line {
        let content = line.trim_start_matches([' ', '\t', '\u{a0}', '\u{feff}', ',', '>']).trim_end();
        let lead = content.strip_prefix(['-', '*']).unwrap_or(content).trim_start();
        if self.lone_word.is_some_and(|word| lead.trim_end_matches(['!', '.']).eq_ignore_ascii_case(word)) {
            return Line::Data;
        }
        let keys = [self.top_keys, self.entry_keys].concat();
        let Some(mention) = mentions(lead, &keys).next() else {
            return if begins_as_json(lead) { Line::Aside } else { Line::Prose };
        };
        let value = mention.rest.trim();
        // Such a key is no word that a sentence could begin with.
        let is_telling = keys::spelling(mention.key, self.entry_keys).is_some_and(|key| key.contains('_'));
        let has_members = || {
            let mut below = text[at + line.len()..].lines().filter(|next| is_content(next));
            below.next().is_some_and(|next| {
                let inner = next.trim_start();
                let item = inner.strip_prefix("- ").filter(|_| !is_content(value)).map(str::trim_start);
                item.or(Some(inner).filter(|_| next.starts_with([' ', '\t'])))
                    .is_some_and(|member| member.starts_with('{') || bare_key(member).is_some_and(is_lower))
            })
        };
        let is_data = match mention.start {
            0 if mention.is_quoted || is_telling => true,
            0 => {
                is_lower(mention.key)
                    && (value.starts_with('{')
                        || value.starts_with("[]")
                        || begins_as_json(value)
                        || has_members())
            }
            _ => {
                lead.starts_with('{') || begins_as_json(lead) || mention.is_quoted && lead.starts_with(QUOTES)
            }
        };
        match is_data {
            true => Line::Data,
            false if mention.is_quoted || lead[..mention.start].contains('{') => Line::Aside,
            false => Line::Prose,
        }
    }
}

/// Whether a block is to be read as JSON, and not as YAML.
pub(crate) fn is_json(block: &Block) -> bool {
    block.tag.starts_with("json")
        || !["yaml", "yml"].contains(&block.tag.as_str()) && block.body.trim_start().starts_with(['{', '['])
}

fn has_data_tag(block: &Block) -> bool {
    block.tag.starts_with("json") || ["yaml", "yml"].contains(&block.tag.as_str())
}

fn is_content(line: &str) -> bool {
    !matches!(line.trim(), "" | "---") && !line.trim_start().starts_with('#')
}

fn is_lower(key: &str) -> bool {
    !key.contains(char::is_uppercase)
}

/// The key of a line such as `key: value`.
fn bare_key(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_<\"'".contains(c));
    (is_word && value.chars().next().is_none_or(char::is_whitespace)).then_some(key)
}

fn begins_as_json(text: &str) -> bool {
    let text = text.trim_start();
    let list = text.strip_prefix('[').map(str::trim_start);
    let members = list.unwrap_or(text).strip_prefix('{').map(str::trim_start);
    members.is_some_and(|rest| rest.is_empty() || rest.starts_with(QUOTES) || rest.starts_with('}'))
        || list.is_some_and(|rest| matches!(rest.trim_end(), "" | "]"))
}

fn begins_as_yaml(line: &str) -> bool {
    let item = line.trim_start().strip_prefix("- ").map(str::trim_start);
    line.trim() == "-"
        || item.is_some_and(|item| item.starts_with(['{', '&', '*', '#']) && !item.starts_with("**"))
        || bare_key(item.unwrap_or(line.trim_start())).is_some()
}

fn begins_as_data(body: &str) -> bool {
    let first = body.lines().find(|line| is_content(line)).unwrap_or_default();
    first.trim_start().starts_with(['{', '[']) || begins_as_yaml(first)
}

/// The lines that are not blank, in an HTML comment or in one of the `passed` ranges, each with where it begins.
fn prose_lines<'a>(text: &'a str, passed: &mut [Range<usize>]) -> Result<Vec<(usize, &'a str)>, Problem> {
    passed.sort_by_key(|range| range.start);
    let (mut lines, mut at, mut passed) = (Vec::new(), 0, passed.iter().peekable());
    while at < text.len() {
        if let Some(range) = passed.next_if(|range| range.start <= at) {
            at = at.max(range.end);
            continue;
        }
        let rest = &text[at..passed.peek().map_or(text.len(), |range| range.start)];
        let line = rest.split_inclusive('\n').next().unwrap_or(rest);
        if line.trim_start().starts_with("<!--") {
            let open = || Problem::new("this comment is never closed").at_line(line_at(text, at));
            at += text[at..].find("-->").ok_or_else(|| open().remedy("end it with -->"))? + "-->".len();
            continue;
        }
        lines.extend((!line.trim().is_empty()).then_some((at, line.trim_end_matches('\n'))));
        at += line.len();
    }
    Ok(lines)
}

/// The data with no fence around the line that begins at `inside`.
fn bare_data(text: &str, lines: &[(usize, &str)], inside: usize) -> Block {
    let place = lines.partition_point(|(at, _)| *at < inside);
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |length| at + length);
    let mut checked_to = 0;
    for &(start, line) in &lines[..=place] {
        if start >= checked_to && (begins_as_json(line) || start == inside && line.starts_with('{')) {
            checked_to = start + json_length(&text[start..]);
            if checked_to > inside {
                return Block::unfenced(text, start..line_end(checked_to));
            }
        }
    }
    // A sentence such as `Note: …` is told from a key by its capital, and the blank line between it and the data.
    let is_yaml = |place: &usize| {
        let (at, line) = lines[*place];
        let is_set_apart = || {
            if at > inside {
                text[..at].ends_with("\n\n")
            } else {
                text[at + line.len()..].starts_with("\n\n")
            }
        };
        let is_sentence = bare_key(line).is_some_and(|key| !is_lower(key)) && is_set_apart();
        let is_fence = line.trim_start().starts_with(['`', '~']);
        !is_fence
            && (!is_content(line)
                || line.starts_with([' ', '\t'])
                || begins_as_yaml(line) && !is_sentence
                || bare_key(line).is_some() && text[at + line.len()..].starts_with("\n- "))
    };
    let has_content = |place: &usize| is_content(lines[*place].1);
    let first = (0..place).rev().take_while(is_yaml).filter(has_content).last().unwrap_or(place);
    let last = (place + 1..lines.len()).take_while(is_yaml).filter(has_content).last().unwrap_or(place);
    Block::unfenced(text, lines[first].0..line_end(lines[last].0))
}

/// Up to the bracket that closes the first one, or all of the text.
fn json_length(text: &str) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            b'{' | b'[' if !is_quoted => depth += 1,
            b'}' | b']' if !is_quoted && depth == 1 => return at + 1,
            b'}' | b']' if !is_quoted => depth -= 1,
            _ => {}
        }
    }
    text.trim_end().len()
}

/// Refuses what has been added, in the same language, outside the fence of a file that was pasted with one.
pub(crate) fn require_none_outside(text: &str, block: &Block, tag: &str) -> Result<(), Problem> {
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let is_data = |line: &str| match tag {
        "toml" => {
            let table = line.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
            let key =
                table.map(|name| name.trim_matches(['[', ']'])).or(line.split_once('=').map(|(key, _)| key));
            key.is_some_and(|key| is_key(key.trim()))
        }
        "json" => begins_as_json(line) || line.starts_with('"') && line.contains("\":"),
        _ => bare_key(line.trim_start_matches("- ")).is_some_and(is_lower),
    };
    let mut passed: Vec<_> =
        fence::blocks(text).iter().chain([block]).map(|block| block.range.clone()).collect();
    match prose_lines(text, &mut passed)?.into_iter().find(|(_, line)| is_data(line.trim())) {
        None => Ok(()),
        Some((at, _)) => Err(Problem::new(format!("this stands outside the {tag} block"))
            .at_line(line_at(text, at))
            .remedy("move it into the block, or remove the fence")),
    }
}

/// The data of a file that may have been pasted with its fence and the prose around it. Lines keep their numbers.
pub fn unfenced(text: &str, tag: &str) -> Result<String, Problem> {
    let text = &*with_plain_spaces(text, '=');
    let blocks = fence::blocks(text);
    let data = |block: &Block| {
        block.require_closed().and_then(|()| require_none_outside(text, block, tag))?;
        Ok("\n".repeat(block.first_line - 1) + &block.body)
    };
    let tagged: Vec<&Block> = blocks.iter().filter(|block| block.tag.replace("yml", "yaml") == tag).collect();
    match (&tagged[..], &blocks[..]) {
        ([block], _) => data(block),
        ([_, second, ..], _) => {
            Err(Problem::new(format!("a second {tag} block")).at_line(second.first_line).remedy("keep one"))
        }
        // Data around it shows that this fence stands in a string.
        ([], [block]) if block.tag.is_empty() => Ok(data(block).unwrap_or_else(|_| text.to_owned())),
        ([], _) => Ok(text.to_owned()),
    }
}

/// Text copied from a web page or a chat has no-break spaces in its indentation, and beside the `sign` after a key.
pub(super) fn with_plain_spaces(text: &str, sign: char) -> Cow<'_, str> {
    if !text.contains('\u{a0}') {
        return text.into();
    }
    let mended = text.split_inclusive('\n').map(|line| {
        let key = line.trim_start_matches([' ', '\u{a0}', '-']);
        let value = key.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let value = value.trim_start_matches([' ', '\u{a0}']).strip_prefix(sign).unwrap_or(key);
        let (head, value) = line.split_at(line.len() - value.trim_start_matches([' ', '\u{a0}']).len());
        head.replace('\u{a0}', " ") + value
    });
    mended.collect::<String>().into()
}
