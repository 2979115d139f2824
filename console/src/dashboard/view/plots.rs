//! Each goal's readings on a scale, against its tolerance band.

use phy_workspaces::goal::Goal;
use phy_workspaces::predicate::{At, Ph, Predicate};
use phy_workspaces::task::{Check, Finding};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::dashboard::content::text::{cell, span};
use crate::dashboard::content::{Row, Rows};
use crate::dashboard::model::Model;
use crate::dashboard::palette::{ACCENT, CAUTION, GOOD, QUIET, STRONG};

const NAME_CELLS: usize = 11;
const VALUE_CELLS: usize = 14;
/// The scale reaches at least this many tolerances to either side of the target.
const LEAST_REACH: f64 = 3.0;

pub(super) fn finding_mark(check: Option<&Check>) -> Span<'static> {
    match check.map(|check| check.finding) {
        Some(Finding::Met) => span("✓ ", GOOD),
        Some(Finding::Missed) => span("✗ ", CAUTION),
        Some(Finding::NoEvidence | Finding::Conflict) => span("? ", CAUTION),
        None => span("· ", QUIET),
    }
}

pub(super) fn rows(model: &Model, area: Rect) -> Rows {
    let (goals, mut rows) = (model.log.record.goals(), Vec::new());
    let is_roomy = 3 * goals.len() < usize::from(area.height);
    for goal in goals {
        let check = model.log.record.check(goal);
        match goal.condition.predicate {
            Predicate::Ph(Ph { target, tolerance }) => {
                rows.extend(plot(model, goal, (target, tolerance, "pH"), area.width))
            }
            Predicate::At(At { tolerance, .. }) => {
                rows.extend(plot(model, goal, (0.0, tolerance, "m off"), area.width))
            }
            _ => {
                let note = check.map_or("not checked yet", |check| &check.note);
                rows.push(Row::wrapped(
                    [finding_mark(check)],
                    span(&format!("{}: {note}", goal.condition), Style::new()),
                ));
            }
        }
        rows.extend(is_roomy.then(Row::default));
    }
    let legend = "[══│══] the tolerance band and its target · 1 2 3 the readings in order · ● the last";
    rows.extend((!goals.is_empty()).then(|| Row::wrapped([], span(legend, QUIET))));
    Rows::new(rows, "Once a task runs, its readings are plotted here.")
}

fn plot(model: &Model, goal: &Goal, (target, tolerance, unit): (f64, f64, &str), width: u16) -> [Row; 2] {
    let readings = model.log.record.readings(goal);
    let cells = usize::from(width).saturating_sub(2 + NAME_CELLS + VALUE_CELLS).max(21);
    let reach = readings
        .iter()
        .map(|reading| 1.1 * (reading - target).abs())
        .fold(LEAST_REACH * tolerance, f64::max)
        .max(1e-9);
    let middle = (cells - 1) / 2;
    let column =
        |value: f64| ((((value - target) / reach + 1.0) * middle as f64).round() as usize).min(2 * middle);
    let (low, high) = (column(target - tolerance), column(target + tolerance));
    let mut scale = vec![Span::styled("─", QUIET); 2 * middle + 1];
    scale[low..=high].fill(Span::styled("═", ACCENT));
    for (place, symbol) in [(middle, "│"), (low, "["), (high, "]")] {
        scale[place] = Span::styled(symbol, ACCENT);
    }
    let is_inside = |reading: f64| (reading - target).abs() <= tolerance;
    let style = |reading: f64| STRONG.patch(if is_inside(reading) { GOOD } else { CAUTION });
    for (index, reading) in readings.iter().enumerate() {
        let symbol = if index + 1 == readings.len() {
            '●'
        } else {
            char::from_digit(index as u32 + 1, 10).unwrap_or('+')
        };
        scale[column(*reading)] = Span::styled(symbol.to_string(), style(*reading));
    }
    let last = readings.last().map_or(span("     --", QUIET), |last| {
        span(&format!(" {last:>6.2} {}", if is_inside(*last) { "within" } else { "OUT" }), style(*last))
    });
    let head = [
        finding_mark(model.log.record.check(goal)),
        cell(&goal.condition.subject.to_string(), NAME_CELLS, STRONG),
    ];
    let band = format!("{target:.2} ± {tolerance:.2} {unit}");
    let (ends, between) = ([target - reach, target + reach], (2 * middle + 1).saturating_sub(12));
    let axis =
        format!("{:indent$}{:<6.2}{band:^between$}{:>6.2}", "", ends[0], ends[1], indent = 2 + NAME_CELLS);
    [Row::line(head.into_iter().chain(scale).chain([last])), Row::line([span(&axis, QUIET)])]
}
