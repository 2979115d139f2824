//! The code blocks of a Markdown file, and replacing one without touching the prose.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::Problem;

#[derive(Debug)]
pub(crate) struct Block {
    /// The fence's first word, in lower case.
    pub tag: String,
    pub body: String,
    /// The line of the file that holds the body's first line.
    pub first_line: usize,
    pub range: Range<usize>,
    is_closed: bool,
}

impl Block {
    /// A file that is data from its first character to its last, with no fence.
    pub fn whole(text: &str) -> Self {
        Self {
            tag: String::new(),
            body: text.to_owned(),
            first_line: 1,
            range: 0..text.len(),
            is_closed: true,
        }
    }

    /// These lines of a file, which have no fence that Markdown sees. One that it has missed goes with them.
    pub fn unfenced(text: &str, lines: Range<usize>) -> Self {
        let is_fence =
            |line: &str| line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
        let above = text[..lines.start].split_inclusive('\n').next_back().filter(|line| is_fence(line));
        let rest = &text[lines.end..];
        let below = rest.split_inclusive('\n').nth(1).filter(|line| is_fence(line) && above.is_some());
        Self {
            tag: String::new(),
            body: text[lines.clone()].to_owned(),
            first_line: super::line_at(text, lines.start),
            range: lines.start - above.map_or(0, str::len)
                ..lines.end + below.map_or(0, |line| 1 + line.trim_end_matches('\n').len()),
            is_closed: above.is_none() || below.is_some(),
        }
    }

    pub fn require_closed(&self) -> Result<(), Problem> {
        if self.is_closed {
            return Ok(());
        }
        Err(Problem::new("this code block is never closed, so the file may be cut short")
            .at_line(self.first_line - 1)
            .remedy("complete it and end it with a line of ```"))
    }
}

pub(crate) fn blocks(text: &str) -> Vec<Block> {
    let mut found = Vec::new();
    let mut open: Option<Block> = None;
    let (mut line, mut counted_to) = (1, 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                line += text[counted_to..range.start].matches('\n').count();
                counted_to = range.start;
                let line_start = text[..range.start].rfind('\n').map_or(0, |end| end + 1);
                let is_indented = text[line_start..range.start].trim_matches([' ', '\t', '>']).is_empty();
                open = Some(Block {
                    tag: info.split_whitespace().next().unwrap_or_default().to_lowercase(),
                    body: String::new(),
                    first_line: line + 1,
                    is_closed: is_closed(&text[range.clone()]),
                    range: if is_indented { line_start..range.end } else { range },
                });
            }
            Event::Text(part) => open.iter_mut().for_each(|block| block.body.push_str(&part)),
            Event::End(TagEnd::CodeBlock) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}

fn is_closed(source: &str) -> bool {
    let mut lines = source.trim_end().lines();
    let opening = lines.next().unwrap_or_default().trim_start();
    let mark = if opening.starts_with('~') { '~' } else { '`' };
    let length = opening.chars().take_while(|&c| c == mark).count();
    let closing = lines.next_back().unwrap_or_default().trim_start_matches([' ', '\t', '>']);
    closing.len() >= length && closing.chars().all(|c| c == mark)
}

/// The text on both sides of a data block.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Prose {
    before: String,
    after: String,
}

impl Prose {
    pub fn around(text: &str, block: &Block) -> Self {
        let before = &text[..block.range.start];
        // Right below a line of HTML, a fence would be taken for more of it.
        let needs_gap = block.tag.is_empty() && before.ends_with('\n') && !before.ends_with("\n\n");
        Self {
            before: before.to_owned() + if needs_gap { "\n" } else { "" },
            after: text[block.range.end..].strip_prefix('\n').unwrap_or(&text[block.range.end..]).to_owned(),
        }
    }

    /// Prose that has no block yet; a blank file gets the template.
    pub fn before(text: &str, template: &str) -> Self {
        let text = if text.trim().is_empty() { template } else { text };
        Self { before: format!("{}\n\n", text.trim_end()), after: String::new() }
    }

    /// Keeps the comments of a YAML block that is to be written as JSON, which has none.
    pub fn keeping_comments(mut self, yaml: &str) -> Self {
        for comment in super::comment::comments(yaml.lines(), 0).lines() {
            self.before += &format!("<!-- {} -->\n", comment.replace("-->", "->"));
        }
        self
    }

    pub fn with_block(&self, tag: &str, body: &str) -> String {
        let line_break = if self.before.is_empty() || self.before.ends_with('\n') { "" } else { "\n" };
        format!("{}{line_break}```{tag}\n{}\n```\n{}", self.before, body.trim_end(), self.after)
    }
}
