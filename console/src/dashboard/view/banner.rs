//! The safety banner. Nothing covers it, and it always names the next key.

use phy_workspaces::control::{Leading, LeadingPhase, Presence, Status};
use phy_workspaces::task::TaskState;
use phy_workspaces::time::clock_face;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use crate::dashboard::Role;
use crate::dashboard::content::text::cell;
use crate::dashboard::model::Model;

const STOPPING: &str = "■ STOPPING";
const STOP_KEYS: &str = "SPACE or ^X: E-STOP";

struct Banner {
    state: &'static str,
    detail: String,
    next: &'static str,
    color: Color,
}

pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) {
    let Banner { state, detail, next, color } = describe(model);
    // An alarm needs the room for its own words.
    let has_room = color != Color::Red || state == STOPPING;
    // In front, where no lack of room can cut it off.
    let state = if model.is_real() { format!("REAL {state}") } else { state.to_owned() };
    let state = match model.link.telemetry.slowest_stop.as_ref().filter(|_| has_room) {
        Some((_, Some(seconds))) => format!("{state} · stop takes up to {seconds} s"),
        Some((_, None)) => format!("{state} · stop waits for the command"),
        None => state,
    };
    // In a text field, Space is a space.
    let next = if model.input.typing.is_some() {
        next.replace("SPACE or ", "").replace("SPACE", "^X")
    } else {
        next.to_owned()
    };
    // Reversed rather than on a background colour, so that it stands out with no colour too.
    let style = Style::new().fg(color).add_modifier(Modifier::REVERSED | Modifier::BOLD);
    let room = usize::from(area.width).saturating_sub(state.width() + next.width() + 6);
    let spans = [
        Span::raw(format!(" {state}  ")),
        cell(fitting(&detail, room), room, Style::new()),
        Span::raw(format!("  {next} ")),
    ];
    Line::from_iter(spans).style(style).render(area, buffer);
}

fn describe(model: &Model) -> Banner {
    let banner = |state, detail: &str, next, color| Banner { state, detail: detail.to_owned(), next, color };
    if model.role == Role::Replay {
        return of_replay(model);
    }
    let Some(status) = &model.link.status else {
        return banner("… STARTING", &model.name(), STOP_KEYS, Color::Reset);
    };
    let is_stopping = status.estop || model.link.is_stop_unanswered;
    if status.watchdog == Presence::Absent {
        return match model.role {
            _ if is_stopping => banner(
                "! STOP UNCONFIRMED",
                "no watchdog heard it; cut power if a robot moves",
                "q quit",
                Color::Red,
            ),
            Role::Supervisor => {
                banner("! WATCHDOG LOST", "the same command resumes the task", "q quit", Color::Red)
            }
            Role::Visitor | Role::Replay => banner(
                "! VIEW ONLY",
                "this console cannot stop the robot: no watchdog of ours",
                "q quit",
                Color::Yellow,
            ),
        };
    }
    let mover = status.robots.iter().find(|robot| robot.moving && robot.running.is_none());
    match &status.stop {
        // What a silent watchdog last said is no measurement.
        Some(stop) if stop.confirmed && model.link.silent_s == 0 => {
            banner("■ STOPPED", &format!("by {}", stop.source), "r reset · q quit", Color::Red)
        }
        _ if is_stopping && (model.link.silent_s > 0 || !status.problems.is_empty()) => {
            let detail = match mover.filter(|_| model.link.silent_s == 0) {
                Some(robot) => format!("{} was last measured moving; cut its power", robot.id),
                None => "cut power if a robot moves".to_owned(),
            };
            banner("! STOP UNCONFIRMED", &detail, "q quit", Color::Red)
        }
        _ if is_stopping => banner(STOPPING, "waiting for the robots to stand still", STOP_KEYS, Color::Red),
        _ if model.link.silent_s > 0 => banner(
            "! NO ANSWER",
            &format!("from the watchdog for {} s", model.link.silent_s),
            STOP_KEYS,
            Color::Red,
        ),
        _ if model.hardware.is_deaf && model.is_real() => banner(
            "! NO FOCUS",
            "the stop key is deaf until this terminal has the focus",
            "click here: E-STOP",
            Color::Red,
        ),
        _ => at_work(model, status),
    }
}

fn at_work(model: &Model, status: &Status) -> Banner {
    let name = model.name();
    let link =
        model.link.round_trip.map_or("--".to_owned(), |time| format!("{} ms", time.as_millis().max(1)));
    let world = match status.speed {
        Some(speed) => format!("{name} · SIM {speed}×").replace("max×", "max"),
        None if model.link.telemetry.is_simulated => format!("{name} · SIM"),
        None => {
            format!(
                "{} speed · {name}",
                if model.link.telemetry.is_speed_reduced { "reduced" } else { "full" }
            )
        }
    };
    let rehearsing = if model.link.telemetry.refuses_harm { " · rehearsing" } else { "" };
    let facts = format!("{world} · {}{rehearsing}", clock_face(status.seconds));
    let is_busy = model.log.record.is_working() || status.robots.iter().any(|robot| robot.running.is_some());
    let (state, detail, next, color) = match (
        &status.pause_reason,
        &status.control,
        model.log.record.task.as_ref().map(|task| task.state),
    ) {
        (Some(reason), ..) => {
            ("‖ PAUSED", format!("{reason} · {facts}"), "p resume · q quit · SPACE: E-STOP", Color::Yellow)
        }
        _ if model.input.is_jogging() => (
            "◆ OVERRIDE",
            format!("JOG · link {link} · {facts}"),
            "o give back · SPACE: E-STOP",
            Color::Yellow,
        ),
        (_, Some(operator), _) if !model.link.has_control() => {
            ("◆ OVERRIDE", format!("control: {operator} · {facts}"), STOP_KEYS, Color::Yellow)
        }
        (_, Some(_), _) => (
            "◆ OVERRIDE",
            format!("control: you · {facts}"),
            "g jog · o give back · SPACE: E-STOP",
            Color::Yellow,
        ),
        _ if model.ask().is_some() => {
            ("? APPROVAL", format!("{facts} · link {link}"), STOP_KEYS, Color::Yellow)
        }
        _ if let Some(leader) = model.leading() => return of_leader(leader, &facts),
        _ if is_busy => {
            ("● RUNNING", format!("{facts} · link {link} · control: agent"), STOP_KEYS, Color::Reset)
        }
        (.., Some(TaskState::Succeeded)) => ("✓ SUCCESS", facts, "q quit · SPACE: E-STOP", Color::Green),
        (.., Some(TaskState::Failed | TaskState::Rejected | TaskState::Cancelled)) => {
            ("✗ FAILURE", facts, "q quit · SPACE: E-STOP", Color::Yellow)
        }
        _ => ("○ IDLE", format!("{facts} · link {link}"), STOP_KEYS, Color::Reset),
    };
    Banner { state, detail, next, color }
}

fn of_leader(leader: &Leading, facts: &str) -> Banner {
    let is_takeover = leader.phase == LeadingPhase::TakenOver;
    let doing = match leader.phase {
        LeadingPhase::Idle | LeadingPhase::Starting => "starting".to_owned(),
        LeadingPhase::Judging => "HELD: the verifier looks".to_owned(),
        _ if leader.trouble.is_some() => "HELD: no leader".to_owned(),
        _ if leader.refusal.is_some() => "HELD at a limit".to_owned(),
        _ if leader.offset_deg > 0 => format!("following, {}° apart", leader.offset_deg),
        _ => "following".to_owned(),
    };
    let (state, about, next) = match is_takeover {
        true => ("◆ TAKEOVER", "the policy waits", "w give back · SPACE: E-STOP"),
        false => ("◆ TELEOP", leader.instruction.as_deref().unwrap_or("no task"), "w end · SPACE: E-STOP"),
    };
    Banner { state, detail: format!("{doing} · {about} · {facts}"), next, color: Color::Yellow }
}

/// A held picture is not a stopped robot, so it has words and a colour of its own.
fn of_replay(model: &Model) -> Banner {
    let (cursor, status) = (model.cursor.as_ref(), model.link.status.as_ref());
    let pace = match cursor {
        Some(cursor) if cursor.is_playing => format!("playing {}×", cursor.speed).replace("max×", "max"),
        _ => "picture held".to_owned(),
    };
    let stop = status.and_then(|status| Some(format!("e-stop by {} · ", status.stop.as_ref()?.source)));
    let then =
        stop.or_else(|| Some(format!("override by {} · ", status?.control.as_ref()?))).unwrap_or_default();
    // A recorded frame always has a figure.
    let is_unrecorded = cursor.is_some() && model.link.figure.is_none();
    let gap = if is_unrecorded { "motion not recorded · world as at the end · " } else { "" };
    let is_real = status.is_some_and(|status| status.speed.is_none());
    let source = if is_real { "believed, not true · " } else { "" };
    let detail = format!("{source}{gap}{pace} · {} · {then}{}", clock_face(model.link.seconds), model.name());
    Banner { state: "▶ REPLAY", detail, next: "a recording · q quit", color: Color::Cyan }
}

/// Whole facts are left out, from the last, before one is cut.
fn fitting(mut detail: &str, room: usize) -> &str {
    while let Some((shorter, _)) = detail.rsplit_once(" · ").filter(|_| detail.width() > room) {
        detail = shorter;
    }
    detail
}
