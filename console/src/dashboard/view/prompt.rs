//! The input row, which a replay uses for its time line.

use phy_workspaces::text::printable;
use phy_workspaces::time::clock_face;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::dashboard::content::text::span;
use crate::dashboard::keys::Purpose;
use crate::dashboard::message::Cursor;
use crate::dashboard::model::Model;
use crate::dashboard::palette::{ACCENT, CAUTION, QUIET, STRONG};

/// Returns where the caret is. The terminal's own cursor goes there, which input methods need.
pub(super) fn draw(model: &mut Model, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    model.layout.drawn.timeline = Rect::ZERO;
    let Some(purpose) = model.input.typing else {
        let draft = Some(model.input.field(Purpose::Instruction).text()).filter(|draft| !draft.is_empty());
        match &model.cursor {
            Some(cursor) => model.layout.drawn.timeline = draw_timeline(cursor, area, buffer),
            None if model.layout.is_presenting => {}
            None => span(
                &format!(
                    " > {}",
                    model
                        .agent
                        .question
                        .as_ref()
                        .map(|_| "press i to answer")
                        .or(draft)
                        .unwrap_or("press i to give an instruction")
                ),
                QUIET,
            )
            .render(area, buffer),
        }
        return None;
    };
    let (mark, field) =
        ([" > ", " / ", " : ", " lesson: ", " answer: "][purpose as usize], model.input.field(purpose));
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

/// Returns the cells that stand for the run's time.
fn draw_timeline(cursor: &Cursor, area: Rect, buffer: &mut Buffer) -> Rect {
    let [now, end] =
        [cursor.seconds, cursor.end].map(|seconds| Span::raw(format!(" {} ", clock_face(seconds))));
    let (before, width) = (now.width() as u16, area.width.saturating_sub((now.width() + end.width()) as u16));
    let column =
        |seconds: f64| (seconds / cursor.end.max(1e-9) * f64::from(width.saturating_sub(1))).round() as u16;
    let failures: Vec<u16> = cursor.failures.iter().map(|seconds| column(*seconds)).collect();
    let is_unrecorded =
        |cell: u16| cursor.unrecorded.iter().any(|gap| (column(gap.start)..=column(gap.end)).contains(&cell));
    let cells = (0..width).map(|cell| match cell {
        _ if cell == column(cursor.seconds) => Span::styled("●", STRONG),
        _ if failures.contains(&cell) => Span::styled("✗", CAUTION),
        _ if is_unrecorded(cell) => Span::styled("·", QUIET),
        _ if cell < column(cursor.seconds) => Span::styled("━", ACCENT),
        _ => Span::styled("─", QUIET),
    });
    Line::from_iter([now].into_iter().chain(cells).chain([end])).render(area, buffer);
    Rect { x: area.x + before, width, ..area }
}
