//! The rows above the input row while the operator jogs, is asked something, or is guided with a real robot.

use phy_workspaces::action::{Action, summary};
use phy_workspaces::control::{Prospect, Rehearsal};
use phy_workspaces::profile::Profile;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use crate::dashboard::content::text::{hanging, span};
use crate::dashboard::model::{Jogging, Model, Part, PartKind, Procedure, StopTest, parts};
use crate::dashboard::palette::{CAUTION, QUIET, STRONG};

const MAX_ASK_ROWS: usize = 3;
/// It may hold all the goals that are to be approved.
const MAX_QUESTION_ROWS: usize = 8;

pub(super) fn lines(model: &Model, width: usize) -> Vec<Line<'static>> {
    match (&model.input.jogging, model.ask()) {
        (Some(jogging), _) => jog(model, jogging),
        (None, Some((robot, action))) => ask(model, robot, action, width),
        (None, None) => {
            let rows =
                |title, text: &str| hanging(vec![label(title), Span::raw(" ")], &span(text, STRONG), width);
            if let Some((title, text)) = of_hardware(model) {
                return rows(title, &text).into_iter().take(MAX_ASK_ROWS).collect();
            }
            let mut lines =
                Vec::from_iter(model.agent.question.iter().flat_map(|text| rows("QUESTION", text)));
            if lines.len() > MAX_QUESTION_ROWS {
                lines.truncate(MAX_QUESTION_ROWS - 1);
                lines.push(span(" … read the rest in the transcript first", CAUTION).into());
            }
            lines
        }
    }
}

fn of_hardware(model: &Model) -> Option<(&'static str, String)> {
    if let Some((robot, question)) = model.link.robots_question() {
        return Some(("LOOK", format!("{robot} asks: {question} y yes · n no")));
    }
    let is_latched = model.link.status.as_ref()?.estop;
    let next = if is_latched { "r resets; " } else { "" };
    let untested = &model.link.telemetry.untested;
    Some(match (&model.hardware.procedure, untested.first(), &model.hardware.test_result) {
        (Some(_), ..) if is_latched => return None,
        (Some((Procedure::Parking, robot, _)), ..) => {
            ("PARKING", format!("{robot} folds up, and then its torque goes off."))
        }
        (Some((Procedure::StopTest, robot, _)), ..) => {
            match model.link.robot(robot).is_some_and(|robot| robot.moving && robot.progress.is_some()) {
                true => ("STOP TEST", format!("{robot} is moving. Press Space now, and watch it stop.")),
                false => (
                    "STOP TEST",
                    format!("Watch {robot}, with a finger on Space. You will be told when to press it."),
                ),
            }
        }
        (None, _, Some(test)) if !test.is_judged() => return None,
        (None, _, Some(StopTest { robot, result, .. })) if untested.contains(robot) => {
            ("STOP TEST", format!("Not passed: {next}:test tries again. {result}."))
        }
        (None, Some(other), Some(StopTest { robot, result, .. })) => {
            ("STOP TEST PASSED", format!("{robot} has passed. Go on: {next}:test tests {other}. {result}."))
        }
        (None, Some(robot), None) => (
            "FIRST CONTACT",
            format!(
                "Space is a software stop, so keep the power switch in reach. Make room around {robot}; {next}type :test, \
                 and stop its small, slow motion."
            ),
        ),
        (None, None, Some(StopTest { result, .. })) if model.hardware.is_first_test => {
            ("STOP TEST PASSED", format!("{result}. Go on: {next}p resumes."))
        }
        (None, None, Some(StopTest { result, .. })) => {
            ("STOP TEST", format!("{result}. Go on: {next}p resumes."))
        }
        (None, None, None) => return None,
    })
}

fn label(word: &str) -> Span<'static> {
    Span::styled(format!(" {word} "), CAUTION.add_modifier(Modifier::REVERSED | Modifier::BOLD))
}

fn ask(model: &Model, robot: &str, action: &Action, width: usize) -> Vec<Line<'static>> {
    let purpose =
        model.log.record.step_with_id(&action.id).map(|progress| format!(", to {}", progress.step.purpose));
    let others = match model.link.telemetry.asks.len() - 1 {
        0 => String::new(),
        count => format!(" ({count} more waiting)"),
    };
    let text = format!(
        "{robot} {}{}{others}",
        summary(&action.action_type, &action.parameters),
        purpose.unwrap_or_default()
    );
    let mut lines = hanging(vec![label("APPROVE?"), Span::raw(" ")], &span(&text, STRONG), width);
    lines.truncate(MAX_ASK_ROWS);
    lines.extend(model.rehearsal().into_iter().flat_map(|rehearsal| prospect(rehearsal, width)));
    lines
}

/// On rows of its own, so that no long action pushes a warning out of sight.
fn prospect(rehearsal: &Rehearsal, width: usize) -> Vec<Line<'static>> {
    let indent = || Span::raw(" ".repeat(10));
    let (lead, style) = match rehearsal.prospect {
        Prospect::Clear => (indent(), QUIET),
        Prospect::Harmful { .. } => (label("WARNING!"), STRONG.patch(CAUTION)),
        _ => (indent(), CAUTION),
    };
    let mut lines = hanging(vec![lead, Span::raw(" ")], &span(&rehearsal.prospect.to_string(), style), width);
    lines.truncate(MAX_ASK_ROWS);
    lines
}

fn jog(model: &Model, jogging: &Jogging) -> Vec<Line<'static>> {
    let robot = &model.files.queues[jogging.robot].0;
    let option = |(index, name): (usize, String), chosen: usize| match index == chosen {
        true => span(&format!("[{name}]"), STRONG),
        false => span(&format!(" {name} "), QUIET),
    };
    let robots =
        model.files.queues.iter().enumerate().map(|(index, (id, _))| (index, format!("{} {id}", index + 1)));
    let first =
        [label("JOG"), Span::raw(" ")].into_iter().chain(robots.map(|robot| option(robot, jogging.robot)));
    let profile = model.files.profiles.get(robot);
    let parts = profile.map(parts).unwrap_or_default();
    let Some((profile, part)) = profile.zip(parts.get(jogging.part)) else {
        return vec![
            Line::from_iter(first),
            Line::from(span(" Its driver offers no jog. The agent is held all the same.", QUIET)),
        ];
    };
    let name = |part: &Part<'_>| match part.kind {
        PartKind::Base => "base".to_owned(),
        kind => format!("{} {}", part.owner, format!("{kind:?}").to_lowercase()),
    };
    let keys = match part.kind {
        PartKind::Base => "↑↓ walk  ←→ turn  w s sidestep",
        PartKind::Tool => "↑↓ out, in  ←→ sideways  w s up, down",
        PartKind::Joints => "↑↓ choose  ←→ turn",
        PartKind::Gripper => "← open  → close",
    };
    let which = span(&format!(" · Tab [{}] {} of {}", name(part), jogging.part + 1, parts.len()), STRONG);
    let reading = reading(model, profile, part, jogging.joint).unwrap_or_default();
    vec![
        Line::from_iter(first.chain([which])),
        Line::from(vec![span(&format!(" {keys} · "), QUIET), span(&reading, Style::new())]),
    ]
}

fn reading(model: &Model, profile: &Profile, part: &Part<'_>, joint: usize) -> Option<String> {
    match part.kind {
        PartKind::Base => {
            let pose = model.pose_of(&profile.id)?;
            Some(format!("x {:.2} m  y {:.2} m  yaw {:.0}°", pose.x, pose.y, pose.yaw.to_degrees()))
        }
        PartKind::Tool => {
            let tool = model
                .link
                .posture(&profile.id)?
                .tools
                .get(profile.arms.iter().position(|arm| arm.name == part.owner)?)?;
            Some(format!("x {:.3}  y {:.3}  z {:.3} m", tool.x, tool.y, tool.z))
        }
        PartKind::Joints => {
            let axis = part.axes.get(joint)?;
            let (place, range) =
                profile.limits.joints.iter().enumerate().find(|(_, range)| range.name == *axis)?;
            let angle = model.link.posture(&profile.id).and_then(|posture| posture.joints.get(place));
            let angle = angle.map_or("--".to_owned(), |angle| format!("{:.1}°", angle.to_degrees()));
            Some(format!(
                "{axis} {angle} of {:.0}° to {:.0}°",
                range.min.to_degrees(),
                range.max.to_degrees()
            ))
        }
        PartKind::Gripper => {
            let held = model.files.scene.value.robots.get(&profile.id)?.holding.get(part.owner);
            Some(held.map_or("empty".to_owned(), |object| format!("holds {object}")))
        }
    }
}
