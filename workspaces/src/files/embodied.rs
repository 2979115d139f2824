//! EMBODIED.md: a robot's profile, for people and models first and as data last.
//!
//! The watchdog writes it and never reads it, so editing it cannot widen a limit.

use std::path::Path;

use serde_json::{Value, json};

use super::{cell, table};
use crate::profile::{LengthUnit, Parameter, ParameterKind, Profile};
use crate::text::{json, markdown_inline};
use crate::{Problem, store};

const SCHEMA: &str = "phy-console.profile.v1";

/// What a workspace has until a watchdog has served it.
pub const NO_PROFILE: &str = "# Robot Embodiment Declaration

## Supported Actions

None yet. The watchdog writes its robot's actions and limits here when it starts.
";

/// What can be read from an EMBODIED.md, ours or the original's.
#[derive(Clone, Debug, PartialEq)]
pub struct Embodied {
    pub kind: Option<String>,
    pub supported: Vec<String>,
    pub profile: Option<Profile>,
}

pub fn parse(text: &str) -> Result<Embodied, Problem> {
    let supported = supported_actions(text);
    let kind = text.lines().find_map(|line| line.trim().strip_prefix("- **Type**:"));
    let mut profile = None;
    if let Some(block) = json::blocks(text).iter().find(|block| block.body.contains("phy-console.profile")) {
        block.require_closed()?;
        let bad = |cause: String| Problem::new(cause).at_line(block.first_line);
        let body = json::parse_from_line(&block.body, block.first_line)?.value;
        if body["schema_version"] != SCHEMA {
            return Err(bad(format!("the profile's version is not `{SCHEMA}`")));
        }
        profile = Some(serde_json::from_value(body).map_err(|error| bad(format!("bad profile: {error}")))?);
    }
    Ok(Embodied { kind: kind.map(|kind| kind.trim().to_owned()), supported, profile })
}

/// The list stands under a heading, or in a profile that has none, after a line that ends in a colon.
fn supported_actions(text: &str) -> Vec<String> {
    let title = |line: &str| line.trim_matches(['#', '*', ':', ' ', '\t']).to_lowercase();
    let depth = |line: &str| line.chars().take_while(|&mark| mark == '#').count();
    let mut lines = text.lines().map(str::trim).skip_while(|line| title(line) != "supported actions");
    let own_depth = lines.next().map_or(0, depth);
    let is_label = |line: &str| line.trim_end_matches('*').ends_with(':') && !line.contains('`');
    let is_end = |line: &str| {
        title(line).starts_with("not supported")
            || if own_depth == 0 {
                depth(line) > 0 || is_label(line)
            } else {
                (1..=own_depth).contains(&depth(line))
            }
    };
    lines
        .take_while(|line| !is_end(line))
        .filter_map(|line| line.split('`').nth(1).map(str::to_owned))
        .collect()
}

/// Writes the file. One that somebody else has written or added to is kept beside it.
pub fn publish(path: &Path, profile: &Profile) -> Result<(), Problem> {
    let is_generated = |old: &str| {
        // Release 0.1.0 wrote no section of preconditions and effects.
        let gives_it = |profile: Profile| render(&profile) == old || render_with(&profile, "") == old;
        old == NO_PROFILE || parse(old).is_ok_and(|read| read.profile.is_some_and(gives_it))
    };
    store::write_generated(path, &render(profile), is_generated)
}

pub fn render(profile: &Profile) -> String {
    render_with(profile, &preconditions_and_effects(profile))
}

fn preconditions_and_effects(profile: &Profile) -> String {
    let rows = profile.actions.iter().filter_map(|spec| {
        let (needs, effects) = (spec.preconditions_in_words(), spec.effects_in_words());
        (!needs.is_empty() || !effects.is_empty())
            .then(|| vec![format!("`{}`", spec.name), cell(&needs), cell(&effects)])
    });
    let rows: Vec<Vec<String>> = rows.collect();
    if rows.is_empty() {
        return String::new();
    }
    format!(
        "## Preconditions and Effects\n\n\
         What an action handles must be where it was last seen, behind no closed door and, unless stated, in no other robot's hand.\n\n{}\n",
        table(&["Action", "Needs", "Afterwards"], rows)
    )
}

fn render_with(profile: &Profile, schemas: &str) -> String {
    let actions = profile.actions.iter().map(|spec| {
        let parameters: Vec<String> =
            spec.parameters.iter().map(|p| describe(p, profile.length_unit)).collect();
        vec![format!("`{}`", spec.name), cell(&parameters.join(", ")), cell(&spec.description)]
    });
    let mut data = json!({"schema_version": SCHEMA});
    if let (Value::Object(data), Value::Object(fields)) = (&mut data, json::to_value(profile)) {
        data.extend(fields);
    }
    format!(
        "# Robot Embodiment Declaration\n\n\
         The watchdog writes this file at each start. It enforces its own copy, so edits here change no limit.\n\n\
         ## Identity\n\n- **Name**: {}\n- **Type**: {}\n- **Driver**: {}\n\n\
         ## Supported Actions\n\n{}\n{schemas}## Physical Constraints\n\n{}\n\
         ## Profile\n\nThe same as data, in metres and radians.\n\n```json\n{}\n```\n",
        markdown_inline(&profile.id),
        markdown_inline(&profile.kind),
        markdown_inline(&profile.driver),
        table(&["Action", "Parameters", "Description"], actions),
        constraints(profile),
        json::pretty(&data),
    )
}

fn describe(parameter: &Parameter, unit: LengthUnit) -> String {
    let detail = match &parameter.kind {
        ParameterKind::Length => unit.symbol().to_owned(),
        ParameterKind::Number { min, max } => format!("{min} to {max}"),
        ParameterKind::Choice { of } => of.join("/"),
        ParameterKind::Ref { .. } => "ref".to_owned(),
        ParameterKind::Landmark => "ref or class".to_owned(),
        ParameterKind::Pose => "x, y, yaw".to_owned(),
        ParameterKind::Ignored => "no effect".to_owned(),
    };
    format!("{}{} ({detail})", parameter.name, if parameter.optional { "?" } else { "" })
}

fn constraints(profile: &Profile) -> String {
    let limits = &profile.limits;
    let unit = match profile.length_unit {
        LengthUnit::Metres => "metres",
        LengthUnit::Centimetres => "centimetres",
    };
    let mut lines =
        vec![("Units".to_owned(), format!("lengths in actions are in {unit}; angles are in radians"))];
    let mut add = |name: &str, text: Option<String>| lines.extend(text.map(|text| (name.to_owned(), text)));
    add("Workspace bounds", limits.workspace.map(|bounds| format!("{} to {} m", bounds.min, bounds.max)));
    for zone in &limits.keep_out {
        add("Keep-out zone", Some(format!("{}, {} to {} m", zone.name, zone.bounds.min, zone.bounds.max)));
    }
    for arm in &profile.arms {
        let (reach, [lowest, highest]) = (arm.reach_m[1] + arm.hand_m, arm.height_m);
        let text = format!("{reach:.2} m from the shoulder, at heights from {lowest} to {highest} m");
        add(&format!("Max reach ({})", arm.name), Some(text));
    }
    add("Max payload", limits.payload_kg.map(|mass| format!("{mass} kg")));
    add("Max contact force", limits.force_n.map(|force| format!("{force} N")));
    add("Max tool speed", limits.tool_speed_m_s.map(|speed| format!("{speed} m/s")));
    add("Max linear speed", limits.base_speed_m_s.map(|speed| format!("{speed} m/s")));
    add("Max acceleration", limits.base_acceleration_m_s2.map(|rate| format!("{rate} m/s²")));
    let sides = limits.clearance_m.map(|all| all.sides().map(|(side, metres)| format!("{side} {metres} m")));
    add("Minimum obstacle clearance", sides.map(|sides| sides.join(", ")));
    lines.iter().map(|(name, text)| format!("- **{name}**: {}\n", markdown_inline(text))).collect()
}
