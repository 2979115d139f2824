//! A scrolling list of items, each of one or more lines. Only the items in view are laid out.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::text;
use crate::dashboard::model::Viewport;
use crate::dashboard::palette::{CAUTION, QUIET};

pub(super) trait List {
    fn count(&self) -> usize;
    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>>;
    /// What a filter looks at.
    fn text(&self, index: usize) -> String;
    /// Whether it shows its end until the operator scrolls.
    fn follows(&self) -> bool;
    /// What to say when there is nothing.
    fn placeholder(&self) -> &str;
}

/// One item: a head that is never wrapped, and a body that may be.
pub(super) struct Row {
    pub head: Vec<Span<'static>>,
    pub wrapped: Option<Span<'static>>,
}

pub(super) struct Rows {
    pub rows: Vec<Row>,
    pub follows: bool,
    pub placeholder: &'static str,
}

impl List for Rows {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let Row { head, wrapped } = &self.rows[index];
        wrapped
            .as_ref()
            .map_or_else(|| vec![Line::from(head.clone())], |body| text::hanging(head.clone(), body, width))
    }

    fn text(&self, index: usize) -> String {
        self.rows[index]
            .head
            .iter()
            .chain(&self.rows[index].wrapped)
            .map(|span| span.content.as_ref())
            .collect()
    }

    fn follows(&self) -> bool {
        self.follows
    }

    fn placeholder(&self) -> &str {
        self.placeholder
    }
}

/// The items of a list that a filter lets through.
struct Filtered<'a>(&'a dyn List, Vec<usize>);

impl List for Filtered<'_> {
    fn count(&self) -> usize {
        self.1.len()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        self.0.item(self.1[index], width)
    }

    fn text(&self, index: usize) -> String {
        self.0.text(self.1[index])
    }

    fn follows(&self) -> bool {
        self.0.follows()
    }

    fn placeholder(&self) -> &str {
        "Nothing matches. Esc clears the filter."
    }
}

/// A filter ignores letter case, and `!` in front of it inverts it.
pub(super) fn draw(list: &impl List, filter: &str, viewport: &mut Viewport, area: Rect, buffer: &mut Buffer) {
    let wanted = filter.strip_prefix('!').unwrap_or(filter).to_lowercase();
    if wanted.is_empty() {
        return draw_items(list, viewport, area, buffer);
    }
    let passes =
        |index: &usize| list.text(*index).to_lowercase().contains(&wanted) != filter.starts_with('!');
    let filtered = Filtered(list, (0..list.count()).filter(passes).collect());
    draw_items(&filtered, viewport, area, buffer);
    let note = text::span(&format!(" /{filter}: {} of {} ", filtered.count(), list.count()), CAUTION);
    note.render(Rect { y: area.bottom(), height: 1, ..area }, buffer);
}

fn draw_items(list: &impl List, viewport: &mut Viewport, area: Rect, buffer: &mut Buffer) {
    let (count, width, height) = (list.count(), usize::from(area.width), usize::from(area.height));
    let mut tail: Vec<Line<'static>> = Vec::new();
    let mut last_top = count;
    while last_top > 0 && tail.len() < height {
        last_top -= 1;
        tail.splice(..0, list.item(last_top, width));
    }
    let overflow = tail.len().saturating_sub(height);
    let wanted = viewport.scrolled_to.unwrap_or(if list.follows() { usize::MAX } else { 0 });
    let is_at_end = wanted >= last_top + usize::from(overflow > 0);
    viewport.top = if is_at_end { last_top + usize::from(overflow > 0) } else { wanted };
    let lines: Vec<Line<'static>> = match count {
        0 => text::hanging(Vec::new(), &text::span(list.placeholder(), QUIET), width),
        _ if is_at_end => tail.split_off(overflow),
        _ => (wanted..count).flat_map(|index| list.item(index, width)).take(height).collect(),
    };
    lines.iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
    if is_at_end && list.follows() {
        viewport.scrolled_to = None;
    } else if last_top > 0 || overflow > 0 {
        let (note, style) =
            if list.follows() { (" follow off, End resumes ·", CAUTION) } else { ("", QUIET) };
        let position = Line::styled(format!("{note} {} of {count} ", (viewport.top + 1).min(count)), style)
            .right_aligned();
        let width = (position.width() as u16).min(area.width);
        position.render(Rect { x: area.right() - width, y: area.bottom(), width, height: 1 }, buffer);
    }
}
