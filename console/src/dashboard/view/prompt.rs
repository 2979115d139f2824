//! The input row.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use phy_workspaces::text::printable;

use super::text::span;
use crate::dashboard::field::Purpose;
use crate::dashboard::model::Model;
use crate::dashboard::palette::{ACCENT, QUIET};

/// Returns where the caret is. The terminal's own cursor goes there, which input methods need.
pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let Some(purpose) = model.typing else {
        let draft = Some(model.instruction.text()).filter(|draft| !draft.is_empty());
        Line::from(span(&format!(" > {}", draft.unwrap_or("press i to give an instruction")), QUIET))
            .render(area, buffer);
        return None;
    };
    let (mark, field) =
        if purpose == Purpose::Filter { (" / ", &model.filter) } else { (" > ", &model.instruction) };
    let (whole, room) =
        (printable(field.before_caret()), usize::from(area.width).saturating_sub(mark.len() + 1));
    // The start of a long line scrolls out of view.
    let mut cells = 0;
    let fits = whole.grapheme_indices(true).rev().take_while(|(_, grapheme)| {
        cells += grapheme.width();
        cells <= room
    });
    let before = &whole[fits.last().map_or(whole.len(), |(at, _)| at)..];
    let after = span(&field.text()[field.before_caret().len()..], Style::new());
    Line::from(vec![Span::styled(mark, ACCENT), Span::raw(before), after]).render(area, buffer);
    Some(Position::new(area.x + (mark.len() + before.width()) as u16, area.y))
        .filter(|caret| area.contains(*caret))
}
