//! A Markdown file, rendered.

use std::collections::HashSet;

use phy_workspaces::Problem;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::Row;
use super::text::{self, span};
use crate::dashboard::palette::{ACCENT, ALARM, QUIET, STRONG};

/// The rest of a longer file is for the editor.
const MAX_BYTES: usize = 1 << 20;
const MAX_ROWS: usize = 20_000;
const MAX_INDENT: usize = 8;

/// Rows whose line is not in `earlier` are marked as new, and a problem stands at the line that it names.
pub(in crate::dashboard) fn render(text: &str, earlier: &str, problem: Option<&Problem>) -> Vec<Row> {
    let shown = &text[..text.floor_char_boundary(MAX_BYTES)];
    let mut writer = Writer::default();
    for (event, range) in Parser::new_ext(shown, Options::ENABLE_TABLES).into_offset_iter() {
        writer.take(event, range.start);
    }
    writer.end_row();
    let starts: Vec<usize> =
        std::iter::once(0).chain(shown.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let (lines, known): (Vec<&str>, HashSet<&str>) =
        (shown.lines().collect(), earlier.lines().take(4 * MAX_ROWS).collect());
    let is_cut = shown.len() < text.len() || writer.rows.len() > MAX_ROWS;
    let problem_row = |problem| Row::wrapped([span("! ", ALARM)], span(&text::problem(problem), ALARM));
    let (mut rows, mut problem) = (Vec::new(), problem);
    for (offset, row) in writer.rows.into_iter().take(MAX_ROWS) {
        let line = starts.partition_point(|start| *start <= offset);
        rows.extend(
            problem.take_if(|problem| problem.line.is_none_or(|wrong| wrong < line)).map(problem_row),
        );
        rows.push(
            row.marked(lines.get(line - 1).is_some_and(|line| !line.is_empty() && !known.contains(line))),
        );
    }
    rows.extend(problem.map(problem_row));
    rows.extend(is_cut.then(|| Row::line([span("… the rest is too long to show; e opens it", QUIET)])));
    rows
}

#[derive(Default)]
struct Writer {
    /// Each with the place in the file at which it begins.
    rows: Vec<(usize, Row)>,
    text: String,
    start: usize,
    bullet: &'static str,
    style: Style,
    depth: usize,
    is_verbatim: bool,
}

impl Writer {
    fn take(&mut self, event: Event<'_>, offset: usize) {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                if !self.rows.is_empty() {
                    self.rows.push((offset, Row::default()));
                }
                self.style = ACCENT.patch(STRONG);
            }
            Event::Start(Tag::TableHead) => self.style = STRONG,
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                self.end_row();
                self.is_verbatim = true;
            }
            Event::Start(Tag::Item) => {
                self.end_row();
                (self.depth, self.bullet) = (self.depth + 1, "• ");
            }
            Event::Start(Tag::TableCell) if !self.text.is_empty() => self.text.push_str(" │ "),
            Event::End(
                end @ (TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::TableHead
                | TagEnd::TableRow
                | TagEnd::CodeBlock
                | TagEnd::HtmlBlock
                | TagEnd::Item),
            ) => {
                self.end_row();
                self.depth = self.depth.saturating_sub(usize::from(end == TagEnd::Item));
                (self.style, self.is_verbatim) = (Style::new(), false);
            }
            Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => {
                self.write(&words, offset)
            }
            Event::SoftBreak => self.text.push(' '),
            Event::HardBreak => self.end_row(),
            Event::Rule => self.rows.push((offset, Row::line([span("────────", QUIET)]))),
            _ => {}
        }
    }

    fn write(&mut self, words: &str, mut offset: usize) {
        for line in words.split_inclusive('\n') {
            if self.text.is_empty() {
                self.start = offset;
            }
            self.text.push_str(line.trim_end_matches(['\r', '\n']));
            offset += line.len();
            if line.ends_with('\n') {
                self.end_row();
            }
        }
    }

    fn end_row(&mut self) {
        if self.text.is_empty() {
            return;
        }
        let (text, bullet) = (std::mem::take(&mut self.text), std::mem::take(&mut self.bullet));
        let margin = if self.is_verbatim { "│ " } else { bullet };
        let indent = 2 * self.depth.min(MAX_INDENT).saturating_sub(usize::from(!bullet.is_empty()));
        let own_indent = (text.len() - text.trim_start_matches(' ').len()).min(2 * MAX_INDENT);
        let head = Span::styled(format!("{:indent$}{margin}{:own_indent$}", "", ""), QUIET);
        self.rows.push((self.start, Row::wrapped([head], span(&text[own_indent..], self.style))));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_problem_stands_at_its_line_and_new_lines_are_marked() {
        let earlier = "# Queue\r\n- **one**\r\n```json\r\n{\r\n}\r\n```\r\n";
        let text = earlier.replace("{", "{\r\n  oops");
        let rows = render(&text, earlier, Some(&Problem { line: Some(5), ..Problem::new("no JSON") }));
        let texts: Vec<String> = rows.iter().map(Row::text).collect();
        assert_eq!(texts[..4], ["Queue", "• one", "│ {", "│   oops"]);
        assert!(texts[4].starts_with('!') && texts[4].contains("no JSON"), "{texts:?}");
        assert_eq!(
            rows.iter().map(|row| row.is_new).collect::<Vec<_>>(),
            [false, false, false, true, false, false]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..ProptestConfig::default() })]
        #[test]
        fn no_file_puts_a_control_code_on_the_screen(text in "(\\n|\\r|\\x1b\\[2J|&#27;|```|- |> |# |\\||    |<b>|.{1,3}){0,40}") {
            prop_assert!(render(&text, "", None).iter().all(|row| !row.text().contains(char::is_control)));
        }
    }
}
