//! The task: its goals, each plan as one lane per robot, and one step with its check and its evidence.

use phy_workspaces::action::Status;
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::time::clock_face;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::plots::finding_mark;
use super::rows::status_symbol;
use super::{fill, pixels};
use crate::dashboard::content::text::{self, cell, hanging, span};
use crate::dashboard::message::Sight;
use crate::dashboard::model::{Model, Plan, Progress, RunRecord};
use crate::dashboard::palette::{ACCENT, QUIET, STRONG};
use crate::dashboard::picture::Picture;

const LABEL_CELLS: usize = 9;
/// From this height on, each goal has a row of its own.
const TALL: u16 = 34;
const MAX_GOAL_ROWS: usize = 8;

/// Returns the evidence's pictures, for which it has left room.
pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) -> Vec<Picture> {
    let (record, width) = (&model.log.record, usize::from(area.width));
    let Some(task) = &record.task else {
        fill(&[Line::from(span("No task has begun. Press i to give an instruction.", QUIET))], area, buffer);
        return Vec::new();
    };
    let mut lines = vec![labelled(task.state.as_str(), &task.instruction, width)];
    lines.extend(goals(record, area));
    let Some((plan, step)) = record.place() else {
        lines.extend(hanging(vec![label("reason")], &span(&task.reason, Style::new()), width));
        fill(&lines, area, buffer);
        return Vec::new();
    };
    lines.push(plan_strip(record, plan, width));
    let plan = &record.plans[plan];
    let why = if plan.reason.is_empty() { &plan.steps[0].step.purpose } else { &plan.reason };
    lines.push(labelled("", &format!("{} {why}", clock_face(plan.seconds)), width));
    lines.extend(lanes(model, plan, step, width));
    lines.extend(details(model, &plan.steps[step], width));
    draw_evidence(model, &plan.steps[step], fill(&lines, area, buffer), buffer)
}

fn label(name: &str) -> Span<'static> {
    let mut label = cell(name, LABEL_CELLS, ACCENT);
    label.content.to_mut().push(' ');
    label
}

fn labelled(name: &str, text: &str, width: usize) -> Line<'static> {
    Line::from(vec![label(name), cell(text, width.saturating_sub(LABEL_CELLS + 1), Style::new())])
}

fn goals(record: &RunRecord, area: Rect) -> Vec<Line<'static>> {
    if area.height < TALL || record.goals().len() > MAX_GOAL_ROWS {
        let names = record.goals().iter().flat_map(|goal| {
            [finding_mark(record.check(goal)), span(&format!("{}  ", goal.condition.subject), Style::new())]
        });
        return vec![Line::from_iter([label("goals")].into_iter().chain(names))];
    }
    let rows = record.goals().iter().enumerate().map(|(index, goal)| {
        let check = record.check(goal);
        let note = span(&check.map(|check| format!("  {}", check.note)).unwrap_or_default(), QUIET);
        let wanted = span(&goal.to_string(), Style::new());
        Line::from(vec![label(if index == 0 { "goals" } else { "" }), finding_mark(check), wanted, note])
    });
    rows.chain([Line::default()]).collect()
}

fn plan_strip(record: &RunRecord, chosen: usize, width: usize) -> Line<'static> {
    let name = |index: usize| {
        let name = match &record.plans[index] {
            Plan { is_search: true, .. } => "look".to_owned(),
            Plan { revision: 0, .. } => "plan".to_owned(),
            Plan { revision, .. } => format!("revision {revision}"),
        };
        if index == chosen { span(&format!("[{name}]"), STRONG) } else { span(&format!(" {name} "), QUIET) }
    };
    let mut room = width.saturating_sub(LABEL_CELLS + 14);
    let fitting = (0..=chosen)
        .rev()
        .take_while(|index| room.checked_sub(name(*index).width()).map(|left| room = left).is_some());
    let first = fitting.last().unwrap_or(chosen);
    let more = span(if first > 0 { "…" } else { "" }, QUIET);
    Line::from_iter([label("plans"), more].into_iter().chain((first..record.plans.len()).map(name)))
}

fn status(model: &Model, progress: &Progress) -> Status {
    if model.is_running(progress) { Status::Running } else { progress.outcome.status }
}

/// Steps stand in the plan's order, so a lane shows when its robot waits for another.
fn lanes(model: &Model, plan: &Plan, chosen: usize, width: usize) -> Vec<Line<'static>> {
    let room = width.saturating_sub(LABEL_CELLS + 1).max(1);
    let cells = (room / plan.steps.len()).clamp(1, 14);
    let first = chosen.saturating_sub(room / cells / 2).min(plan.steps.len().saturating_sub(room / cells));
    let mark = |robot: &str, (index, progress): (usize, &Progress)| {
        let (symbol, style) = status_symbol(Some(status(model, progress)));
        let style = if index == chosen { style.add_modifier(Modifier::REVERSED) } else { style };
        match cells {
            _ if progress.step.robot != robot => Span::raw(" ".repeat(cells)),
            ..6 => cell(symbol, cells, style),
            _ => cell(&format!("{symbol}{}", progress.step.action_type), cells, style),
        }
    };
    let lanes = model.files.queues.iter().map(|(robot, _)| {
        let marks = plan.steps.iter().enumerate().skip(first).take(room).map(|step| mark(robot, step));
        Line::from_iter([cell(robot, LABEL_CELLS + 1, STRONG)].into_iter().chain(marks))
    });
    let pointer = format!("{:indent$}▲", "", indent = (chosen - first) * cells);
    lanes
        .chain([Line::from(vec![
            label(&format!("{}/{}", chosen + 1, plan.steps.len())),
            Span::styled(pointer, ACCENT),
        ])])
        .collect()
}

fn details(model: &Model, progress: &Progress, width: usize) -> Vec<Line<'static>> {
    const MAX_ROWS: usize = 2;
    let (step, result) = (&progress.step, &progress.outcome.result);
    let what =
        format!("{} {}, to {}", step.robot, text::action(&step.action_type, &step.parameters), step.purpose);
    let review = progress.review.as_deref().unwrap_or("not checked yet");
    let goal = model.log.record.task.as_ref().and_then(|task| task.goal_of(step)).map(ToString::to_string);
    let rows = [
        ("step", what.as_str(), STRONG),
        ("serves", goal.as_deref().unwrap_or("no single goal"), Style::new()),
        ("critic", review, Style::new()),
        (status(model, progress).as_str(), result, Style::new()),
    ];
    rows.into_iter()
        .flat_map(|(name, text, style)| {
            hanging(vec![label(name)], &span(text, style), width).into_iter().take(MAX_ROWS)
        })
        .collect()
}

fn draw_evidence(model: &Model, progress: &Progress, area: Rect, buffer: &mut Buffer) -> Vec<Picture> {
    let witness =
        model.log.witness.as_ref().filter(|witness| Some(&witness.action.1) == progress.id.as_ref());
    // A replay's journal knows the future too.
    let has_happened = [status(model, progress) != Status::Pending, progress.outcome.status.is_final()];
    let halves: [Rect; 2] = Layout::horizontal([Fill(1); 2]).spacing(1).areas(area);
    let mut pictures = Vec::new();
    for (side, name) in ["before", "after"].into_iter().enumerate() {
        let sight = witness.and_then(|witness| witness.sides[side].as_ref()).filter(|_| has_happened[side]);
        let heading =
            Line::from(vec![label(name), span(if sight.is_none() { "no evidence" } else { "" }, QUIET)]);
        let rest = fill(&[heading], halves[side], buffer);
        if let Some(sight) = sight {
            let room = draw_readings(sight, progress, rest, buffer);
            pictures.extend(sight.picture.clone().map(|photo| pixels::photo(model, photo, room)));
        }
    }
    pictures
}

/// Those of what the step names come first. Returns the room that is left.
fn draw_readings(sight: &Sight, progress: &Progress, area: Rect, buffer: &mut Buffer) -> Rect {
    let mut readings: Vec<&Reading> = sight.readings.iter().collect();
    readings.sort_by_key(|reading| progress.step.parameters.values().all(|value| *value != reading.subject));
    let rows = usize::from(if sight.picture.is_some() { (area.height / 3).min(5) } else { area.height });
    let line = |reading: &&Reading| {
        Line::from(cell(
            &format!("{} {}", reading.subject, measured(&reading.value)),
            usize::from(area.width),
            Style::new(),
        ))
    };
    let mut lines: Vec<Line<'_>> = readings.iter().take(rows).map(line).collect();
    lines.resize(rows, Line::default());
    fill(&lines, area, buffer)
}

fn measured(value: &Measurement) -> String {
    match value {
        Measurement::Ph { value, accuracy } => format!("pH {value:.2} ± {accuracy:.2}"),
        Measurement::Color { rgb: [red, green, blue], .. } => {
            format!("colour #{red:02x}{green:02x}{blue:02x}")
        }
        Measurement::Position { at, .. } => format!("at {:.2}, {:.2}, {:.2} m", at.x, at.y, at.z),
        Measurement::Tilt { radians } => format!("tilted by {:.0}°", radians.to_degrees()),
        Measurement::Volume { ml, accuracy_ml } => format!("{ml:.1} ± {accuracy_ml:.1} mL"),
        Measurement::Camera { robot } => format!("seen by {robot}"),
        Measurement::Relation { relation, target } => {
            format!("{} {target}", format!("{relation:?}").to_lowercase())
        }
        Measurement::State { state } => state.to_string(),
        Measurement::Grip { robot, force_n } => format!("gripped by {robot}, {force_n:.1} N"),
    }
}
