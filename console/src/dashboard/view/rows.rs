//! What each list pane says.

use phy_workspaces::action::Status;
use phy_workspaces::files::lessons::Standing;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions::{Schedule, Stage};
use phy_workspaces::files::targets;
use phy_workspaces::scene::{Node, RobotView, Scene};
use phy_workspaces::task::Tone;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::dashboard::content::text::{self, age, cell, span};
use crate::dashboard::content::{Filter, List, Row, Rows};
use crate::dashboard::model::{File, Model};
use crate::dashboard::palette::{ACCENT, ALARM, CAUTION, GOOD, QUIET, STRONG, swatch};
use crate::dashboard::pane::Pane;
use crate::output::mark;

const PLAIN: Style = Style::new();
const MAX_ID_CELLS: usize = 14;
/// Of a longer queue, the rest is only counted.
const MAX_QUEUE_ROWS: usize = 200;

fn problem_row(file: &File) -> Option<Row> {
    file.problem
        .as_ref()
        .map(|problem| Row::wrapped([span("! ", ALARM)], span(&text::problem(problem), ALARM)))
}

fn tracked(row: Row, key: &str, file: &File) -> Row {
    row.keyed(key.to_owned()).marked(file.is_new(key))
}

pub(in crate::dashboard) struct Transcript<'a>(pub &'a Model);

impl List for Transcript<'_> {
    fn count(&self) -> usize {
        self.0.log.transcript.shown_count()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let remark = self.0.log.transcript.shown(index);
        let is_robot = self.0.files.queues.iter().any(|(robot, _)| *robot == remark.speaker);
        let style = match remark.tone {
            Tone::Good => GOOD,
            Tone::Bad => CAUTION,
            _ if remark.speaker == "you" => STRONG,
            Tone::Detail | Tone::Plain | Tone::Question => PLAIN,
        };
        let head = vec![cell(&remark.speaker, 8, if is_robot { QUIET } else { ACCENT }), Span::raw(" ")];
        text::hanging(head, &span(&format!("{}{}", mark(remark.tone), remark.text), style), width)
    }

    fn follows(&self) -> bool {
        true
    }

    fn placeholder(&self) -> &str {
        match self.0.log.transcript.remarks.is_empty() {
            true => "The agent has said nothing yet. Press i to give it an instruction.",
            false => Filter::NO_MATCH,
        }
    }
}

/// Each robot's queue: what runs and waits, after as much of what has finished as there is room for.
pub(in crate::dashboard) fn actions(model: &Model, area: Rect) -> Rows {
    let is_open = |entry: &&Entry| entry.status.is_none_or(|status| !status.is_final());
    let open_count: usize =
        model.files.queues.iter().map(|(_, queue)| queue.value.iter().filter(is_open).count()).sum();
    let history = match model.input.filter(Pane::Actions) {
        Some(_) => MAX_QUEUE_ROWS,
        None => {
            usize::from(area.height).saturating_sub(open_count + model.files.queues.len())
                / model.files.queues.len().max(1)
        }
    };
    let mut rows = Vec::new();
    for (robot, queue) in &model.files.queues {
        let (open, finished): (Vec<&Entry>, Vec<&Entry>) = queue.value.iter().partition(is_open);
        let state = if open.is_empty() { "idle".to_owned() } else { format!("{} queued", open.len()) };
        rows.push(Row::line([span(robot, STRONG), span(&format!("  {state}"), QUIET)]).keyed(robot.clone()));
        rows.extend(problem_row(&queue.file));
        let progress = model.link.robot(robot).and_then(|status| status.progress);
        for entry in
            finished[finished.len().saturating_sub(history)..].iter().chain(open.iter().take(MAX_QUEUE_ROWS))
        {
            let id = &entry.action.id;
            let is_asked = model.link.telemetry.asks.iter().any(|(_, action)| action.id == *id);
            let row = entry_row(entry, progress, is_asked, usize::from(area.width));
            rows.push(row.keyed(format!("{robot}\n{id}")).marked(queue.file.is_new(id)));
        }
    }
    Rows::new(rows, "This workspace has no robot yet.")
}

pub(in crate::dashboard) fn status_symbol(status: Option<Status>) -> (&'static str, Style) {
    match status {
        Some(Status::Running) => ("▶", ACCENT),
        Some(Status::Pending) => ("·", PLAIN),
        Some(Status::Completed) => ("✓", QUIET),
        Some(Status::Failed) => ("✗", CAUTION),
        Some(Status::Cancelled) => ("⊘", QUIET),
        Some(Status::Unknown) | None => ("?", CAUTION),
    }
}

fn entry_row(entry: &Entry, progress: Option<f64>, is_asked: bool, width: usize) -> Row {
    const BAR_CELLS: usize = 5;
    let (symbol, style) = status_symbol(entry.status);
    let action = text::action(&entry.action.action_type, &entry.action.parameters);
    let tail = match entry.status {
        Some(Status::Running) => {
            let filled = (progress.unwrap_or(0.0).clamp(0.0, 1.0) * BAR_CELLS as f64).round() as usize;
            format!(" {}{}", "▓".repeat(filled), "░".repeat(BAR_CELLS - filled))
        }
        Some(Status::Pending) if is_asked => " approve?".to_owned(),
        Some(Status::Pending | Status::Completed) => String::new(),
        Some(Status::Failed) => {
            return Row::wrapped([span(" ✗ ", style)], span(&format!("{action}: {}", entry.result()), style));
        }
        _ => format!(" {}", phy_workspaces::text::excerpt(entry.status_word())),
    };
    Row::line([
        span(&format!(" {symbol} "), style),
        cell(&action, width.saturating_sub(3 + tail.width()), style),
        span(&tail, style),
    ])
}

pub(in crate::dashboard) fn environment(model: &Model) -> Rows {
    let (scene, file) = (&model.files.scene.value, &model.files.scene.file);
    let loose = || scene.nodes.iter().filter(|node| !node.fixed);
    // A real robot searches nothing, so where its furniture and its poses are is what there is to say of them.
    let known = || scene.nodes.iter().filter(|node| node.fixed && model.is_real());
    let ids = scene.robots.keys().chain(loose().chain(known()).map(|node| &node.id));
    let id_cells = ids.map(|id| id.width()).max().unwrap_or(0).min(MAX_ID_CELLS);
    let mut rows = Vec::from_iter(problem_row(file));
    for (id, robot) in &scene.robots {
        let state = if model.is_located(id) {
            robot_state(robot)
        } else {
            format!("--  {}", robot.connection.status)
        };
        let row = Row::wrapped([cell(id, id_cells, STRONG), Span::raw(" ")], span(&state, PLAIN));
        rows.push(tracked(row, id, file));
    }
    // The clock runs on between writes of the file.
    let now_s = model.link.seconds.floor().max(scene.seconds);
    for node in loose() {
        let age = node.seen_s.map_or("--".to_owned(), |seen_s| age(now_s - seen_s));
        let dot = node.rgb.map_or(Span::raw(" "), |rgb| span("●", swatch(rgb)));
        let state = span(&object_state(scene, node), if node.missing { CAUTION } else { PLAIN });
        let row =
            Row::line([cell(&node.id, id_cells, PLAIN), span(&format!("{age:>4} "), QUIET), dot, state]);
        rows.push(tracked(row, &node.id, file));
    }
    for node in known() {
        let state = span(&format!(" {} at {:.2}, {:.2}", node.class, node.center.x, node.center.y), QUIET);
        rows.push(tracked(Row::line([cell(&node.id, id_cells, PLAIN), state]), &node.id, file));
    }
    for node in scene.nodes.iter().filter(|node| node.is_furniture() && !model.is_real()) {
        let state = span(if node.surveyed { " searched" } else { " not searched" }, QUIET);
        rows.push(tracked(Row::line([cell(&node.id, id_cells, QUIET), state]), &node.id, file));
    }
    Rows::new(rows, "Nothing has been seen yet.")
}

fn robot_state(robot: &RobotView) -> String {
    let held: Vec<&str> = robot.holding.values().map(String::as_str).collect();
    let doing = match (robot.navigation.mode.as_str(), &held[..]) {
        (mode, []) => mode.to_owned(),
        (_, held) => format!("holds {}", held.join(", ")),
    };
    format!("{:.1}, {:.1}  {doing}", robot.pose.x, robot.pose.y)
}

fn object_state(scene: &Scene, node: &Node) -> String {
    let place = match (scene.holders(&node.id).join(" and "), scene.support_edge(&node.id)) {
        _ if node.missing => "MISSING".to_owned(),
        (holders, _) if !holders.is_empty() => format!("with {holders}"),
        (_, Some(edge)) => format!("{} {}", format!("{:?}", edge.relation).to_lowercase(), edge.target),
        (_, None) => node.class.clone(),
    };
    match node.vessel.as_ref().and_then(|vessel| vessel.ph) {
        Some(ph) => format!("pH {ph:.2} {place}"),
        None => place,
    }
}

/// What runs, then what waits by priority, then what is over.
pub(in crate::dashboard) fn sessions(model: &Model) -> Rows {
    let schedule = Schedule::of(&model.files.sessions.value);
    let others = |is_over: bool| {
        schedule
            .entries
            .iter()
            .filter(move |entry| entry.stage != Stage::Pending && entry.stage.is_final() == is_over)
    };
    let rows = others(false).chain(schedule.pending()).chain(others(true)).map(|entry| {
        let awaited = schedule
            .awaited(entry)
            .next()
            .filter(|_| entry.stage == Stage::Pending)
            .map(|id| format!(" after {id} ·"));
        let target = (entry.target != targets::TARGET).then(|| format!(" on {} ·", entry.target));
        let code = entry
            .error
            .as_ref()
            .filter(|_| target.is_some() && entry.stage.is_final())
            .map(|error| format!(" {error} ·"));
        let facts: String = [awaited, code, target].into_iter().flatten().collect();
        let style = match entry.status.as_str() {
            "succeeded" => GOOD,
            "pending" => PLAIN,
            _ if entry.is_over() => CAUTION,
            _ => ACCENT,
        };
        let row = Row::line([
            cell(entry.priority.as_str(), 7, QUIET),
            cell(&entry.status, 10, style),
            span(&entry.id, STRONG),
            span(&format!("{facts} {}", entry.description), QUIET),
        ]);
        tracked(row, &entry.id, &model.files.sessions.file)
    });
    Rows::new(
        problem_row(&model.files.sessions.file).into_iter().chain(rows).collect(),
        "No session is waiting. Press i to add one.",
    )
}

/// The pinned ones stand last, where the pane's end keeps them in view.
pub(in crate::dashboard) fn lessons(model: &Model) -> Rows {
    let mut notes: Vec<_> = model.files.lessons.value.iter().enumerate().collect();
    notes.sort_by_key(|(_, note)| note.standing == Standing::Pinned);
    let rows = notes.into_iter().map(|(place, note)| {
        let (label, style) = match note.standing {
            Standing::Pinned => ("pinned: ", STRONG),
            Standing::Retired => ("retired: ", QUIET.add_modifier(Modifier::CROSSED_OUT)),
            _ => ("", PLAIN),
        };
        let row = Row::wrapped([span("• ", QUIET)], span(&format!("{label}{}", note.summary), style));
        tracked(row, &place.to_string(), &model.files.lessons.file)
    });
    let rows = rows.chain(problem_row(&model.files.lessons.file)).collect();
    Rows::new(rows, "Refusals and failed checks are noted here.").following()
}

/// A file with the matches of a search lit up.
pub(in crate::dashboard) struct Document<'a>(pub &'a File, pub Option<Filter>);

impl List for Document<'_> {
    fn count(&self) -> usize {
        self.0.document().len()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let row = &self.0.document()[index];
        let is_match = self.1.as_ref().is_some_and(|filter| filter.passes(&row.text()));
        let style = if is_match { Style::new().add_modifier(Modifier::REVERSED) } else { Style::new() };
        row.lines(width).into_iter().map(|line| line.patch_style(style)).collect()
    }

    fn placeholder(&self) -> &str {
        "The file is empty, or not there yet."
    }

    fn is_new(&self, index: usize) -> bool {
        self.0.has_just_changed() && self.0.document()[index].is_new
    }
}
