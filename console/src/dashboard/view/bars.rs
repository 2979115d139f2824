//! The rows above the input row while the operator jogs, or is asked about a motion or by a model.

use phy_workspaces::action::{Action, summary};
use phy_workspaces::profile::Profile;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use crate::dashboard::content::text::{hanging, span};
use crate::dashboard::model::{Jogging, Model, Part, PartKind, parts};
use crate::dashboard::palette::{CAUTION, QUIET, STRONG};

const MAX_ASK_ROWS: usize = 3;

pub(super) fn lines(model: &Model, width: usize) -> Vec<Line<'static>> {
    match (&model.jogging, model.ask()) {
        (Some(jogging), _) => jog(model, jogging),
        (None, Some((robot, action))) => ask(model, robot, action, width),
        (None, None) => {
            let lines = model.question.iter().flat_map(|text| {
                hanging(vec![label("QUESTION"), Span::raw(" ")], &span(text, STRONG), width)
            });
            lines.take(MAX_ASK_ROWS).collect()
        }
    }
}

fn label(word: &str) -> Span<'static> {
    Span::styled(format!(" {word} "), CAUTION.add_modifier(Modifier::REVERSED | Modifier::BOLD))
}

fn ask(model: &Model, robot: &str, action: &Action, width: usize) -> Vec<Line<'static>> {
    let purpose =
        model.story.step_with_id(&action.id).map(|progress| format!(", to {}", progress.step.purpose));
    let others = match model.telemetry.asks.len() - 1 {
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
    lines
}

fn jog(model: &Model, jogging: &Jogging) -> Vec<Line<'static>> {
    let robot = &model.queues[jogging.robot].0;
    let option = |(index, name): (usize, String), chosen: usize| match index == chosen {
        true => span(&format!("[{name}]"), STRONG),
        false => span(&format!(" {name} "), QUIET),
    };
    let robots =
        model.queues.iter().enumerate().map(|(index, (id, _))| (index, format!("{} {id}", index + 1)));
    let first =
        [label("JOG"), Span::raw(" ")].into_iter().chain(robots.map(|robot| option(robot, jogging.robot)));
    let profile = model.profiles.get(robot);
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
                .posture(&profile.id)?
                .tools
                .get(profile.arms.iter().position(|arm| arm.name == part.owner)?)?;
            Some(format!("x {:.3}  y {:.3}  z {:.3} m", tool.x, tool.y, tool.z))
        }
        PartKind::Joints => {
            let axis = part.axes.get(joint)?;
            let (place, range) =
                profile.limits.joints.iter().enumerate().find(|(_, range)| range.name == *axis)?;
            let angle = model.posture(&profile.id).and_then(|posture| posture.joints.get(place));
            let angle = angle.map_or("--".to_owned(), |angle| format!("{:.1}°", angle.to_degrees()));
            Some(format!(
                "{axis} {angle} of {:.0}° to {:.0}°",
                range.min.to_degrees(),
                range.max.to_degrees()
            ))
        }
        PartKind::Gripper => {
            let held = model.scene.value.robots.get(&profile.id)?.holding.get(part.owner);
            Some(held.map_or("empty".to_owned(), |object| format!("holds {object}")))
        }
    }
}
