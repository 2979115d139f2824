//! Drawing. Every frame is made afresh from the model.

mod banner;
mod dialog;
mod list;
mod map;
mod panes;
mod picture;
mod prompt;
#[cfg(test)]
mod tests;
mod text;
mod vessels;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Widget, Wrap};

use super::field::Purpose;
use super::keys::BINDINGS;
use super::model::{Model, Pane};
use super::palette::{ACCENT, CAUTION, Depth, QUIET, STRONG};
use super::viewpoint::Mode;

const LEAST_SIZE: (u16, u16) = (60, 14);
/// From this size on, all panes show at once.
const WIDE_SIZE: (u16, u16) = (110, 30);

pub(super) fn draw(frame: &mut Frame<'_>, model: &mut Model, depth: Depth) {
    let (area, buffer) = (frame.area(), frame.buffer_mut());
    let [top, body, input, bottom] = Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(area);
    model.viewports.iter_mut().for_each(|viewport| viewport.area = Rect::ZERO);
    if area.width < LEAST_SIZE.0 || area.height < LEAST_SIZE.1 {
        let (width, height) = LEAST_SIZE;
        let advice = format!(
            "This terminal is {}×{}, and the panes need {width}×{height}. The keys still work.",
            area.width, area.height
        );
        Paragraph::new(advice).wrap(Wrap { trim: true }).render(body, buffer);
    } else {
        for (pane, place) in arrange(model, area, body, buffer) {
            draw_pane(pane, place, model, depth, buffer);
        }
    }
    let caret = prompt::draw(model, input, buffer);
    hint_row(model).render(bottom, buffer);
    dialog::draw(model, body.union(bottom), buffer);
    banner::draw(model, Rect { y: area.y, height: area.height.min(1), ..top }, buffer);
    depth.apply(buffer);
    caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
}

fn arrange(model: &Model, screen: Rect, body: Rect, buffer: &mut Buffer) -> Vec<(Pane, Rect)> {
    if screen.width >= WIDE_SIZE.0 && screen.height >= WIDE_SIZE.1 && !model.is_zoomed {
        let [left, middle, right] = Layout::horizontal([Percentage(33), Fill(1), Percentage(28)]).areas(body);
        let [world, actions] = Layout::vertical([Percentage(62), Fill(1)]).areas(middle);
        let [environment, sessions, lessons] =
            Layout::vertical([Percentage(62), Percentage(16), Fill(1)]).areas(right);
        return Pane::ALL.into_iter().zip([left, world, actions, environment, sessions, lessons]).collect();
    }
    let [tabs, body] = Layout::vertical([Length(1), Fill(1)]).areas(body);
    tab_row(model).render(tabs, buffer);
    if model.is_zoomed {
        return vec![(model.focus, body)];
    }
    let [left, right] = Layout::horizontal([Percentage(44), Fill(1)]).areas(body);
    vec![(Pane::Transcript, left), (model.side, right)]
}

fn draw_pane(pane: Pane, area: Rect, model: &mut Model, depth: Depth, buffer: &mut Buffer) {
    let has_focus = model.focus == pane;
    let filter = if model.filtered == pane { model.filter.text() } else { "" };
    let caption =
        if pane == Pane::World { format!("· {} ", picture::caption(model)) } else { String::new() };
    let block = Block::bordered()
        .border_type(if has_focus { BorderType::Thick } else { BorderType::Plain })
        .border_style(if has_focus { ACCENT } else { QUIET })
        .title(text::span(
            &format!(" {} {} {caption}", pane as usize + 1, title(pane)),
            STRONG.remove_modifier(Modifier::DIM),
        ));
    let inner = block.inner(area);
    block.render(area, buffer);
    let mut viewport = model.viewports[pane as usize];
    viewport.area = area;
    match pane {
        Pane::Transcript => list::draw(&panes::Transcript(model), filter, &mut viewport, inner, buffer),
        Pane::World => {
            let [floor, rack] =
                Layout::vertical([Fill(1), Length(vessels::height(model, inner))]).areas(inner);
            match model.viewpoint.mode {
                Mode::Map => map::draw(model, floor, buffer),
                Mode::Orbit | Mode::Camera(_) => picture::draw(model, floor, depth, buffer),
            }
            vessels::draw(model, rack, buffer);
        }
        Pane::Actions => list::draw(&panes::actions(model, inner), filter, &mut viewport, inner, buffer),
        Pane::Environment => list::draw(&panes::environment(model), filter, &mut viewport, inner, buffer),
        Pane::Sessions => list::draw(&panes::sessions(model), filter, &mut viewport, inner, buffer),
        Pane::Lessons => list::draw(&panes::lessons(model), filter, &mut viewport, inner, buffer),
    }
    model.viewports[pane as usize] = viewport;
}

fn title(pane: Pane) -> &'static str {
    match pane {
        Pane::Transcript => "Transcript",
        Pane::World => "World",
        Pane::Actions => "ACTION.md",
        Pane::Environment => "ENVIRONMENT.md",
        Pane::Sessions => "SESSIONS.md",
        Pane::Lessons => "LESSONS.md",
    }
}

fn tab_row(model: &Model) -> Line<'static> {
    let tab = |pane: Pane| {
        let style = if pane == model.focus { Style::new().add_modifier(Modifier::REVERSED) } else { QUIET };
        Span::styled(
            format!(" {} {} ", pane as usize + 1, title(pane).trim_end_matches(".md").to_lowercase()),
            style,
        )
    };
    Line::from_iter(Pane::ALL.map(tab))
}

/// Whatever needs attention takes the place of the keys.
fn hint_row(model: &Model) -> Line<'static> {
    if let Some(purpose) = model.typing {
        let keys = match purpose {
            Purpose::Filter => "Enter keeps the filter · Esc clears it · ! in front inverts".to_owned(),
            Purpose::Instruction if !model.instruction.candidates.is_empty() => {
                model.instruction.candidates.join("  ")
            }
            Purpose::Instruction => {
                "bring tube to pH 6 · put A on B · send R to X, Y · Tab completes · Esc leaves".to_owned()
            }
        };
        return Line::from(text::span(&format!(" {keys}"), QUIET));
    }
    let status = model.status.as_ref();
    let stop = status
        .and_then(|status| status.stop.as_ref())
        .map(|stop| format!("stopped by {} at {}", stop.source, stop.at));
    let trouble = (model.notice.as_ref().map(|(text, _)| text.clone()))
        .or_else(|| status?.problems.first().map(text::problem))
        .or_else(|| model.agent_error.as_ref().map(|error| format!("the agent has ended: {error}")));
    if let Some(message) = trouble.or(stop) {
        return Line::from(text::span(&format!(" ! {message}"), CAUTION));
    }
    let hints = BINDINGS.iter().filter_map(|binding| Some((binding.label, binding.hint?)));
    let is_paused = status.is_some_and(|status| status.paused);
    let word = |hint| if hint == "pause" && is_paused { "resume" } else { hint };
    Line::from_iter(hints.flat_map(|(label, hint)| {
        [Span::styled(format!(" {label}"), STRONG), Span::styled(format!(" {} ", word(hint)), QUIET)]
    }))
}
