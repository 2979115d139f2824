//! A pH goal: the probe's reading, once other sources have checked the probe, and the vessel's own colour.

use std::ops::RangeInclusive;

use phy_workspaces::chemistry::{color_name, ph_from_color};
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::round;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Finding};

use super::Fresh;
use super::probe::{ProbeCheck, ph_by_color};

pub(crate) const UNCHECKED: &str =
    "nothing independent checks the probe: no indicator's colour, reference buffer or stock of known pH";

/// Where no noise takes a colour off the chart.
const CHARTED: RangeInclusive<f64> = 2.0..=12.0;

fn has_shown_ph(fresh: &Fresh, object: &str) -> bool {
    let is_charted =
        |it: &Measurement| matches!(it, Measurement::Color { rgb, .. } if ph_from_color(*rgb).is_some());
    fresh.of(object).iter().any(is_charted)
}

pub(super) fn check(
    (goal, object): (&str, &str),
    (target, tolerance): (f64, f64),
    probe: Option<&ProbeCheck<'_>>,
    scene: &Scene,
    fresh: &Fresh,
) -> Check {
    let vessel = scene.node(object).and_then(|node| node.vessel.as_ref());
    let added_ml = vessel.map(|vessel| vessel.added_ml.clone()).unwrap_or_default();
    let checked =
        |finding, measured, note| Check { goal: goal.to_owned(), finding, measured, note, added_ml };
    let is_readable = vessel.is_some_and(|vessel| !vessel.needs_mixing && vessel.volume_ml > 0.0);
    let Some(((reading, accuracy), probe)) = fresh.ph(object).filter(|_| is_readable).zip(probe) else {
        let note = "not mixed and measured since the last action on it".to_owned();
        return checked(Finding::NoEvidence, None, note);
    };
    let color = ph_by_color(fresh, object);
    let mut sources = format!("probe {reading:.2}");
    sources.extend(color.map(|color| format!(", colour {} ({:.1})", color_name(color.value), color.value)));
    let advice = probe.unmeasured.first().map(|liquid| format!("; measure {} to check it", liquid.id));
    if probe.is_unchecked() {
        return match advice {
            Some(advice) => checked(Finding::NoEvidence, None, format!("{sources}, unchecked{advice}")),
            None => checked(Finding::Conflict, Some(reading), format!("{sources}, but {UNCHECKED}")),
        };
    }
    let Some(offsets) = probe.offsets_to_judge_by(object, tolerance) else {
        let (gaps, advice) = (probe.disagreement(object), advice.unwrap_or_default());
        let note = format!("{sources}; the probe reads {gaps}, so it cannot be trusted{advice}");
        return checked(Finding::Conflict, Some(reading), note);
    };
    sources.extend(probe.outvoted().map(|outvoted| format!("; {outvoted}")));
    let measured = round(reading - probe.offset(), 2);
    // No liquid outvotes this: the colour is of the vessel itself, and may be newer than the reading.
    if color.is_some_and(|color| (measured - color.value).abs() > accuracy + 5.0 * color.deviation) {
        return checked(Finding::Conflict, Some(measured), format!("{sources}; probe and colour disagree"));
    }
    if color.is_none() && CHARTED.contains(&measured) && has_shown_ph(fresh, object) {
        return checked(
            Finding::Conflict,
            Some(measured),
            format!("{sources}; its colour has left the chart"),
        );
    }
    let is_within = |ph: f64, spare: f64| (ph - target).abs() <= tolerance + spare + 1e-9;
    let is_met = [offsets.start(), offsets.end()].iter().all(|&offset| is_within(reading - offset, 0.0))
        && color.is_none_or(|color| is_within(color.value, 2.0 * color.deviation));
    let remark = if !is_met && is_within(measured, 0.0) { ", too near the limit to be sure" } else { "" };
    let note = format!("pH {measured:.2}, want {target} ± {tolerance}{remark}; {sources}");
    checked(if is_met { Finding::Met } else { Finding::Missed }, Some(measured), note)
}
