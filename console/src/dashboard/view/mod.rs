//! Drawing. Every frame is made afresh from the model.

mod arm;
pub(super) mod ascii;
mod banner;
mod bars;
mod believed;
mod camera;
mod dialog;
mod hints;
mod labels;
pub(super) mod list;
mod map;
mod pane;
mod pixels;
mod plots;
mod prompt;
pub(super) mod rows;
mod show;
mod task;
#[cfg(test)]
mod tests;
mod vessels;
mod world;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::model::Model;
use super::palette::Depth;
use super::pane::Pane;

const LEAST_SIZE: (u16, u16) = (60, 14);
/// From this size on, the transcript, the world and all files show at once.
const WIDE_SIZE: (u16, u16) = (110, 30);
const ARM_ROWS: u16 = 12;

pub(super) fn draw(frame: &mut Frame<'_>, model: &mut Model, depth: Depth) {
    let (area, buffer) = (frame.area(), frame.buffer_mut());
    let bar_lines = bars::lines(model, usize::from(area.width));
    let [top, body, bar, input, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(bar_lines.len() as u16), Length(1), Length(1)])
            .areas(area);
    model.layout.viewports.iter_mut().for_each(|viewport| viewport.area = Rect::ZERO);
    model.layout.drawn.buttons.clear();
    model.layout.drawn.pictures.clear();
    if area.width < LEAST_SIZE.0 || area.height < LEAST_SIZE.1 {
        let (width, height) = LEAST_SIZE;
        let advice = format!(
            "This terminal is {}×{}, and the panes need {width}×{height}. The keys still work.",
            area.width, area.height
        );
        Paragraph::new(advice).wrap(Wrap { trim: true }).render(body, buffer);
    } else if model.layout.is_presenting {
        show::draw(model, body, depth, buffer);
    } else {
        let [tabs, panes] = Layout::vertical([Length(1), Fill(1)]).areas(body);
        hints::draw_tabs(model, tabs, buffer);
        for (pane, place) in arrange(model, area, panes) {
            pane::draw(pane, place, model, depth, buffer);
        }
    }
    fill(&bar_lines, bar, buffer);
    let is_ask_shown = !bar.is_empty() && !model.input.is_jogging();
    model.layout.drawn.ask =
        model.ask().filter(|_| is_ask_shown).map(|(robot, action)| (robot.clone(), action.id.clone()));
    model.layout.drawn.question =
        model.link.robots_question().filter(|_| is_ask_shown && model.layout.drawn.ask.is_none());
    let caret = prompt::draw(model, input, buffer);
    hints::draw(model, bottom, buffer);
    let caret = dialog::draw(model, body.union(input), buffer).or(caret);
    banner::draw(model, Rect { y: area.y, height: area.height.min(1), ..top }, buffer);
    if model.layout.is_ascii {
        ascii::apply(buffer);
    }
    depth.apply(buffer);
    caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
}

fn arrange(model: &Model, screen: Rect, body: Rect) -> Vec<(Pane, Rect)> {
    let is_wide = screen.width >= WIDE_SIZE.0 && screen.height >= WIDE_SIZE.1;
    let needs_room = matches!(model.layout.focus, Pane::Task | Pane::Plots);
    if model.layout.is_zoomed || needs_room && !is_wide {
        return vec![(model.layout.focus, body)];
    }
    if !is_wide {
        let [left, right] = Layout::horizontal([Percentage(44), Fill(1)]).areas(body);
        return vec![(Pane::Transcript, left), (model.layout.side, right)];
    }
    let [left, middle, right] = Layout::horizontal([Percentage(33), Fill(1), Percentage(28)]).areas(body);
    if needs_room {
        return vec![(Pane::Transcript, left), (model.layout.focus, middle.union(right))];
    }
    let [world, actions] = Layout::vertical([Percentage(62), Fill(1)]).areas(middle);
    let [environment, sessions, lessons] =
        Layout::vertical([Percentage(58), Percentage(18), Fill(1)]).areas(right);
    // A real arm is always on show.
    let has_arm = model.layout.focus == Pane::Arm
        || model.link.telemetry.postures.iter().any(|it| !it.motors.is_empty());
    let [transcript, arm] =
        Layout::vertical([Fill(1), Length(if has_arm { ARM_ROWS } else { 0 })]).areas(left);
    let panes = Pane::ALL.into_iter().zip([transcript, world, actions, environment, sessions, lessons]);
    panes.chain(has_arm.then_some((Pane::Arm, arm))).collect()
}

/// One line to a row, for as many as fit. Returns the rows that are left.
fn fill(lines: &[Line<'_>], area: Rect, buffer: &mut Buffer) -> Rect {
    lines.iter().zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
    let used = lines.len().min(usize::from(area.height)) as u16;
    Rect { y: area.y + used, height: area.height - used, ..area }
}
