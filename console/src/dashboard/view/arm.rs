//! Each arm's joints against their limits, and what streams to it.

use phy_workspaces::control::{Gauge, LeadingPhase, Motor, Posture};
use phy_workspaces::geometry::round;
use phy_workspaces::profile::JointRange;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::dashboard::content::text::{cell, span};
use crate::dashboard::content::{Row, Rows};
use crate::dashboard::model::Model;
use crate::dashboard::palette::{ACCENT, ALARM, CAUTION, QUIET, STRONG};

const NAME_CELLS: usize = 14;
/// Of a joint's position, its load and its heat.
const NUMBER_CELLS: usize = 17;
/// The shares of a range's half, and of a load or heat limit, from which the operator is warned.
const NEAR_END: f64 = 0.95;
const NEAR_LIMIT: f64 = 0.84;

pub(super) fn rows(model: &Model, area: Rect) -> Rows {
    let (mut rows, cells) =
        (Vec::new(), usize::from(area.width).saturating_sub(NAME_CELLS + NUMBER_CELLS).clamp(5, 60));
    for (robot, posture) in model.link.robots().iter().zip(&model.link.telemetry.postures) {
        let ranges = model.files.profiles.get(&robot.id).map_or(&[][..], |profile| &profile.limits.joints);
        if ranges.is_empty() && posture.policy.is_none() {
            continue;
        }
        let torque = if posture.has_torque { "  torque on" } else { "  torque off" };
        let torque = (!posture.motors.is_empty()).then(|| span(torque, QUIET));
        let recording = posture.is_recording.then(|| span("  ● recording", ALARM));
        rows.push(Row::line(
            [Some(span(&robot.id, STRONG)), torque, recording, leading(model, &robot.id)]
                .into_iter()
                .flatten(),
        ));
        for (place, (range, position)) in ranges.iter().zip(&posture.joints).enumerate() {
            rows.push(Row::line(
                joint(range, *position, cells)
                    .into_iter()
                    .chain(posture.motors.get(place).into_iter().flat_map(motor)),
            ));
        }
        let gripper = posture.motors.get(posture.joints.len()).map(motor);
        rows.extend(gripper.map(|it| {
            Row::line([cell("gripper", NAME_CELLS + cells + 6, Style::new())].into_iter().chain(it))
        }));
        rows.extend(policy(posture));
    }
    Rows::new(rows, "No robot here reports its joints.")
}

fn leading(model: &Model, robot: &str) -> Option<Span<'static>> {
    Some(match model.leading().filter(|_| model.follower() == robot)?.phase {
        LeadingPhase::TakenOver => span("  ◆ taken over", CAUTION),
        _ => span("  ◆ teleoperated", ACCENT),
    })
}

fn joint(JointRange { name, min, max }: &JointRange, position: f64, cells: usize) -> [Span<'static>; 5] {
    let share = ((position - min) / (max - min)).clamp(0.0, 1.0);
    let style = if (2.0 * share - 1.0).abs() > NEAR_END { CAUTION } else { ACCENT };
    let before = (share * (cells - 3) as f64).round() as usize;
    // The end of `arm.shoulder_pan` says more than its beginning.
    let own = name.split_once('.').filter(|_| name.len() >= NAME_CELLS).map_or(&**name, |(_, own)| own);
    [
        cell(own, NAME_CELLS, Style::new()),
        span(&format!("├{}", "─".repeat(before)), QUIET),
        span("●", style),
        span(&format!("{}┤", "─".repeat(cells - 3 - before)), QUIET),
        span(&format!("{:>6.2}", round(position, 2)), style),
    ]
}

fn motor(Motor { load_percent, celsius }: &Motor) -> [Span<'static>; 2] {
    let style = |Gauge { value, limit }: &Gauge| match value / limit {
        share if share >= 1.0 => ALARM,
        share if share >= NEAR_LIMIT => CAUTION,
        _ => Style::new(),
    };
    [
        span(&format!("{:>4}%", load_percent.value), style(load_percent)),
        span(&format!("{:>4}°C", celsius.value), style(celsius)),
    ]
}

fn policy(posture: &Posture) -> Vec<Row> {
    let Some(policy) = &posture.policy else { return Vec::new() };
    let (name, style) =
        if posture.is_streaming { ("policy ", Style::new()) } else { ("last policy ", QUIET) };
    let figures =
        format!("{:.0} Hz, delay {:.0} ms, {} refused", policy.rate_hz, policy.delay_ms, policy.refusals);
    let refusal =
        policy.last_refusal.as_ref().map(|why| Row::wrapped([span("! ", CAUTION)], span(why, CAUTION)));
    [Row::wrapped([span(name, ACCENT)], span(&figures, style))].into_iter().chain(refusal).collect()
}
