//! The vessels that pH goals name, in the colours and at the levels that were last seen.

use phy_workspaces::goal::Goal;
use phy_workspaces::task::Finding;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::dashboard::content::text::span;
use crate::dashboard::model::Model;
use crate::dashboard::palette::{CAUTION, GOOD, QUIET, swatch};

const CAPTION_ROWS: u16 = 3;
const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

fn goals(model: &Model) -> Vec<(&Goal, f64)> {
    model.log.record.goals().iter().filter_map(|goal| Some((goal, goal.condition.ph()?.1.target))).collect()
}

pub(super) fn height(model: &Model, area: Rect) -> u16 {
    // A presentation gives all its room to the world until there is a liquid to see.
    let is_worth_showing = |(goal, _): &(&Goal, f64)| {
        let vessel = goal
            .condition
            .subject
            .id()
            .and_then(|id| model.files.scene.value.node(id))
            .and_then(|node| node.vessel.as_ref());
        !model.layout.is_presenting || vessel.is_some_and(|vessel| vessel.volume_ml > 0.0)
    };
    if !goals(model).iter().any(is_worth_showing) { 0 } else { CAPTION_ROWS + (area.height / 7).clamp(1, 6) }
}

pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) {
    let goals = goals(model);
    let width = (area.width / goals.len().max(1) as u16).clamp(6, 14);
    let shown = goals.len().min(usize::from(area.width / width));
    let left = area.x + (area.width - shown as u16 * width) / 2;
    for (column, (goal, target)) in goals.into_iter().take(shown).enumerate() {
        let lines = vessel(model, goal, target, area.height.saturating_sub(CAPTION_ROWS), usize::from(width));
        let place = Rect { x: left + column as u16 * width, width, ..area };
        lines.into_iter().zip(place.rows()).for_each(|(line, row)| line.centered().render(row, buffer));
    }
}

fn vessel(model: &Model, goal: &Goal, target: f64, glass_rows: u16, width: usize) -> Vec<Line<'static>> {
    let node = goal.condition.subject.id().and_then(|id| model.files.scene.value.node(id));
    let vessel = node.and_then(|node| node.vessel.as_ref());
    // The top of the drawing is half the vessel, since they are seldom fuller than that.
    let eighths = vessel
        .map_or(0.0, |vessel| vessel.volume_ml / vessel.capacity_ml * 2.0 * 8.0 * f64::from(glass_rows))
        .ceil() as usize;
    let liquid = node.and_then(|node| node.rgb).map_or(QUIET, swatch);
    let glass = (0..usize::from(glass_rows)).rev().map(|row| {
        let level = EIGHTHS[eighths.saturating_sub(8 * row).min(8)].repeat(width / 4 + 1);
        Line::from(vec![Span::styled("▕", QUIET), Span::styled(level, liquid), Span::styled("▏", QUIET)])
    });
    // A check speaks only for what the vessel held then.
    let check = model
        .log
        .record
        .check(goal)
        .filter(|check| vessel.is_some_and(|vessel| vessel.added_ml == check.added_ml));
    let (mark, style) = match check.map(|check| check.finding) {
        Some(Finding::Met) => ("✓", GOOD),
        Some(_) => ("✗", CAUTION),
        None => ("", Style::new()),
    };
    let reading = vessel.and_then(|vessel| vessel.ph).map_or("--".to_owned(), |ph| format!("{ph:.2}{mark}"));
    // Names in a row of vessels mostly differ at their ends.
    let id = &goal.condition.subject.to_string();
    let name = match id.char_indices().rev().nth(width - 3).filter(|_| id.chars().count() >= width) {
        Some((tail, _)) => span(&format!("…{}", &id[tail..]), Style::new()),
        None => span(id, Style::new()),
    };
    glass
        .chain([
            Line::from(name),
            Line::from(span(&reading, style)),
            Line::from(span(&format!("→{target:.1}"), QUIET)),
        ])
        .collect()
}
