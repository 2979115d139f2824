//! Draws a list inside a pane. Its marks and its position go on the pane's border.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::dashboard::content::{List, text};
use crate::dashboard::model::Viewport;
use crate::dashboard::palette::{ACCENT, CAUTION, QUIET, STRONG};

/// The first item from which all up to `end` fit, and how many lines of the item before it fit too.
fn top_for(list: &impl List, end: usize, area: Rect) -> (usize, usize) {
    let mut room = usize::from(area.height);
    for index in (0..end).rev() {
        match room.checked_sub(list.item(index, usize::from(area.width)).len()) {
            Some(left) => room = left,
            None => return (index + 1, room),
        }
    }
    (0, 0)
}

pub(in crate::dashboard) fn draw(list: &impl List, viewport: &mut Viewport, area: Rect, buffer: &mut Buffer) {
    let (count, width, keys) = (list.count(), usize::from(area.width), list.keys());
    let chosen =
        keys.iter().find(|(_, key)| Some(*key) == viewport.chosen.as_deref()).map(|(index, _)| *index);
    if let Some(chosen) = chosen.filter(|_| std::mem::take(&mut viewport.reveals)) {
        // Whatever stands above the first row that can be chosen comes into view with it.
        let highest = if keys[0].0 == chosen { 0 } else { chosen };
        viewport.scrolled_to =
            Some(viewport.top.min(highest).max(top_for(list, chosen + 1, area).0).min(chosen));
    }
    let (last_top, spare) = top_for(list, count, area);
    let wanted = viewport.scrolled_to.unwrap_or(if list.follows() { usize::MAX } else { 0 });
    let is_at_end = wanted >= last_top;
    viewport.top = wanted.min(last_top);

    let numbered = |index: usize| list.item(index, width).into_iter().map(move |line| (index, line));
    let mut lines: Vec<(usize, Line<'static>)> = Vec::new();
    if is_at_end && spare > 0 {
        lines.extend(numbered(last_top - 1));
        lines.drain(..lines.len() - spare);
    }
    lines.extend((viewport.top..count).flat_map(numbered).take(usize::from(area.height)));
    if count == 0 {
        let placeholder = text::hanging(Vec::new(), &text::span(list.placeholder(), QUIET), width);
        placeholder.iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
    }
    for ((index, line), row) in lines.iter().zip(area.rows()) {
        line.render(row, buffer);
        let border = Rect { x: row.x.saturating_sub(1), width: 1, ..row };
        if chosen == Some(*index) {
            buffer.set_style(row, Style::new().add_modifier(Modifier::REVERSED));
            Span::styled("▸", bright(ACCENT)).render(border, buffer);
        } else if list.is_new(*index) {
            Span::styled("+", bright(ACCENT)).render(border, buffer);
        }
    }
    let row_of =
        |index: usize| Some(lines.iter().zip(area.rows()).find(|((shown, _), _)| *shown == index)?.1.y);
    viewport.keys = keys.iter().map(|(index, key)| ((*key).to_owned(), row_of(*index))).collect();

    let position = format!(" {} of {count} ", (chosen.unwrap_or(viewport.top) + 1).min(count));
    if is_at_end && list.follows() {
        (viewport.scrolled_to, viewport.seen) = (None, count);
    } else if list.follows() {
        let new = count.saturating_sub(viewport.seen);
        footnote(Span::styled(format!(" follow off, {new} new ·{position}"), bright(CAUTION)), area, buffer);
    } else if last_top > 0 {
        footnote(Span::styled(position, QUIET), area, buffer);
    }
}

/// Borders are dim, and what is written on them is not.
pub(super) fn bright(style: Style) -> Style {
    style.patch(STRONG).remove_modifier(Modifier::DIM)
}

fn footnote(note: Span<'_>, area: Rect, buffer: &mut Buffer) {
    let width = (note.width() as u16).min(area.width);
    note.render(Rect { x: area.right() - width, y: area.bottom(), width, height: 1 }, buffer);
}
