//! What each list pane says.

use phy_workspaces::Problem;
use phy_workspaces::action::{Status, summary};
use phy_workspaces::files::queue::Entry;
use phy_workspaces::scene::{Node, RobotView, Scene};
use phy_workspaces::task::Tone;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::list::{List, Row, Rows};
use super::text::{self, cell, span};
use crate::dashboard::model::Model;
use crate::dashboard::palette::{ACCENT, ALARM, CAUTION, GOOD, QUIET, STRONG, swatch};
use crate::output::mark;

const PLAIN: Style = Style::new();
const MAX_ID_CELLS: usize = 14;
/// Of a longer queue, the rest is only counted.
const MAX_QUEUE_ROWS: usize = 200;

fn line(spans: impl IntoIterator<Item = Span<'static>>) -> Row {
    Row { head: spans.into_iter().collect(), wrapped: None }
}

fn problem_row(problem: &Option<Problem>) -> Option<Row> {
    problem.as_ref().map(|problem| Row {
        head: vec![span("! ", ALARM)],
        wrapped: Some(span(&text::problem(problem), ALARM)),
    })
}

pub(super) struct Transcript<'a>(pub &'a Model);

impl List for Transcript<'_> {
    fn count(&self) -> usize {
        self.0.remarks.len()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let remark = &self.0.remarks[index];
        let is_robot = self.0.queues.iter().any(|(robot, _)| *robot == remark.speaker);
        let style = match remark.tone {
            Tone::Good => GOOD,
            Tone::Bad => CAUTION,
            Tone::Plain if remark.speaker == "you" => STRONG,
            Tone::Plain => PLAIN,
        };
        let head = vec![cell(&remark.speaker, 8, if is_robot { QUIET } else { ACCENT }), Span::raw(" ")];
        text::hanging(head, &span(&format!("{}{}", mark(remark.tone), remark.text), style), width)
    }

    fn text(&self, index: usize) -> String {
        format!("{} {}", self.0.remarks[index].speaker, self.0.remarks[index].text)
    }

    fn follows(&self) -> bool {
        true
    }

    fn placeholder(&self) -> &str {
        "The agent has said nothing yet. Press i to give it an instruction."
    }
}

/// Each robot's queue: what runs and waits, after as much of what has finished as there is room for.
pub(super) fn actions(model: &Model, area: Rect) -> Rows {
    let is_open = |entry: &&Entry| entry.status.is_none_or(|status| !status.is_final());
    let open_count: usize =
        model.queues.iter().map(|(_, queue)| queue.value.iter().filter(is_open).count()).sum();
    let history =
        usize::from(area.height).saturating_sub(open_count + model.queues.len()) / model.queues.len().max(1);
    let mut rows = Vec::new();
    for (robot, queue) in &model.queues {
        let (open, finished): (Vec<&Entry>, Vec<&Entry>) = queue.value.iter().partition(is_open);
        let state = if open.is_empty() { "idle".to_owned() } else { format!("{} queued", open.len()) };
        rows.push(line([span(robot, STRONG), span(&format!("  {state}"), QUIET)]));
        rows.extend(problem_row(&queue.problem));
        let progress = model
            .status
            .iter()
            .flat_map(|status| &status.robots)
            .find(|status| status.id == *robot)
            .and_then(|status| status.progress);
        let shown =
            finished[finished.len().saturating_sub(history)..].iter().chain(open.iter().take(MAX_QUEUE_ROWS));
        rows.extend(shown.map(|entry| entry_row(entry, progress, usize::from(area.width))));
    }
    Rows { rows, follows: false, placeholder: "This workspace has no robot yet." }
}

fn entry_row(entry: &Entry, progress: Option<f64>, width: usize) -> Row {
    const BAR_CELLS: usize = 5;
    let (symbol, style) = match entry.status {
        Some(Status::Running) => ("▶", ACCENT),
        Some(Status::Pending) => ("·", PLAIN),
        Some(Status::Completed) => ("✓", QUIET),
        Some(Status::Failed) => ("✗", CAUTION),
        Some(Status::Cancelled) => ("⊘", QUIET),
        Some(Status::Unknown) | None => ("?", CAUTION),
    };
    // Refs say enough without their parameters' names.
    let action = ["object=", "target=", "source="]
        .iter()
        .fold(summary(&entry.action.action_type, &entry.action.parameters), |text, name| {
            text.replace(name, "")
        });
    let tail = match entry.status {
        Some(Status::Running) => {
            let filled = (progress.unwrap_or(0.0).clamp(0.0, 1.0) * BAR_CELLS as f64).round() as usize;
            format!(" {}{}", "▓".repeat(filled), "░".repeat(BAR_CELLS - filled))
        }
        Some(Status::Pending | Status::Completed) => String::new(),
        Some(Status::Failed) => {
            return Row {
                head: vec![span(" ✗ ", style)],
                wrapped: Some(span(&format!("{action}: {}", entry.result()), style)),
            };
        }
        _ => format!(" {}", phy_workspaces::text::excerpt(entry.status_word())),
    };
    line([
        span(&format!(" {symbol} "), style),
        cell(&action, width.saturating_sub(3 + tail.width()), style),
        span(&tail, style),
    ])
}

pub(super) fn environment(model: &Model) -> Rows {
    let scene = &model.scene.value;
    let loose = || scene.nodes.iter().filter(|node| !node.fixed);
    let ids = scene.robots.keys().chain(loose().map(|node| &node.id));
    let id_cells = ids.map(|id| id.width()).max().unwrap_or(0).min(MAX_ID_CELLS);
    let mut rows = Vec::from_iter(problem_row(&model.scene.problem));
    for (id, robot) in &scene.robots {
        let head = vec![cell(id, id_cells, STRONG), Span::raw(" ")];
        rows.push(Row { head, wrapped: Some(span(&robot_state(robot), PLAIN)) });
    }
    // The clock runs on between writes of the file.
    let now_s = model.status.as_ref().map_or(0.0, |status| status.seconds).max(scene.seconds);
    for node in loose() {
        let age = node.seen_s.map_or("--".to_owned(), |seen_s| age(now_s - seen_s));
        let dot = node.rgb.map_or(Span::raw(" "), |rgb| span("●", swatch(rgb)));
        let style = if node.missing { CAUTION } else { PLAIN };
        rows.push(line([
            cell(&node.id, id_cells, PLAIN),
            span(&format!("{age:>4} "), QUIET),
            dot,
            span(&object_state(scene, node), style),
        ]));
    }
    for node in scene.nodes.iter().filter(|node| node.blocks_floor() && node.surface.is_some()) {
        rows.push(line([
            cell(&node.id, id_cells, QUIET),
            span(if node.surveyed { " searched" } else { " not searched" }, QUIET),
        ]));
    }
    Rows { rows, follows: false, placeholder: "Nothing has been seen yet." }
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

fn age(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        whole @ 0..100 => format!("{whole}s"),
        whole @ 100..6000 => format!("{}m", whole / 60),
        whole => format!("{}h", whole / 3600),
    }
}

/// What runs, then what waits by priority, then what is over.
pub(super) fn sessions(model: &Model) -> Rows {
    let mut sessions: Vec<_> = model.sessions.value.iter().collect();
    sessions.sort_by_key(|session| (session.is_over(), session.status == "pending", session.priority));
    let rows = sessions.into_iter().map(|session| {
        let style = match session.status.as_str() {
            "succeeded" => GOOD,
            "pending" => PLAIN,
            _ if session.is_over() => CAUTION,
            _ => ACCENT,
        };
        line([
            cell(session.priority.as_str(), 7, QUIET),
            cell(&session.status, 10, style),
            span(&session.id, STRONG),
            span(&format!(" {}", session.description), QUIET),
        ])
    });
    Rows {
        rows: problem_row(&model.sessions.problem).into_iter().chain(rows).collect(),
        follows: false,
        placeholder: "No session is waiting.",
    }
}

pub(super) fn lessons(model: &Model) -> Rows {
    let rows = model
        .lessons
        .value
        .iter()
        .map(|lesson| Row { head: vec![span("• ", QUIET)], wrapped: Some(span(lesson, PLAIN)) });
    Rows {
        rows: rows.chain(problem_row(&model.lessons.problem)).collect(),
        follows: true,
        placeholder: "Refusals and failed checks are noted here.",
    }
}
