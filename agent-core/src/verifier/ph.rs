//! A pH goal: the probe's reading, weighed with the colour that the camera saw.

use phy_workspaces::chemistry::{color_name, ph_from_color};
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::round;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Finding};

use super::Fresh;

/// The part of a colour's error that is the same in every tube, in pH, and so does not average out.
const COLOR_BIAS: f64 = 0.012;

/// A value with its standard deviation.
#[derive(Clone, Copy)]
struct Estimate {
    value: f64,
    deviation: f64,
}

/// How far the probe reads above the colours, over all tubes. One tube's colour is too rough to expose a
/// small drift; all of them together are not.
pub(super) struct ProbeCheck(Option<Estimate>);

fn ph_by_color(fresh: &Fresh, object: &str) -> Option<Estimate> {
    let (rgb, noise) = fresh.of(object).iter().rev().find_map(|measurement| match measurement {
        Measurement::Color { rgb, noise } => Some((*rgb, *noise)),
        _ => None,
    })?;
    ph_from_color(rgb).map(|chart| Estimate { value: chart.ph, deviation: noise / chart.levels_per_ph })
}

impl ProbeCheck {
    pub fn of(goals: &[Goal], fresh: &Fresh) -> Self {
        let (mut sum, mut weights) = (0.0, 0.0);
        for goal in goals.iter().filter(|goal| matches!(goal.condition, Condition::Ph { .. })) {
            let object = goal.condition.subject();
            if let (Some((reading, _)), Some(color)) = (fresh.ph(object), ph_by_color(fresh, object)) {
                sum += (reading - color.value) / color.deviation.powi(2);
                weights += color.deviation.powi(-2);
            }
        }
        Self(
            (weights > 0.0)
                .then(|| Estimate { value: sum / weights, deviation: weights.powf(-0.5).hypot(COLOR_BIAS) }),
        )
    }

    pub fn check(
        &self,
        goal: &str,
        object: &str,
        target: f64,
        tolerance: f64,
        scene: &Scene,
        fresh: &Fresh,
    ) -> Check {
        let vessel = scene.node(object).and_then(|node| node.vessel.as_ref());
        let added_ml = vessel.map(|vessel| vessel.added_ml.clone()).unwrap_or_default();
        let checked =
            |finding, measured, note| Check { goal: goal.to_owned(), finding, measured, note, added_ml };
        let is_readable = vessel.is_some_and(|vessel| !vessel.needs_mixing && vessel.volume_ml > 0.0);
        let Some((reading, accuracy)) = fresh.ph(object).filter(|_| is_readable) else {
            return checked(
                Finding::NoEvidence,
                None,
                "not mixed and measured since the last action on it".to_owned(),
            );
        };
        let color = ph_by_color(fresh, object);
        let seen = match color {
            Some(color) => {
                format!("probe {reading:.2}, colour {} ({:.1})", color_name(color.value), color.value)
            }
            None => format!("probe {reading:.2}, no colour to check it by"),
        };
        let is_beyond = |gap: f64, deviation: f64| gap.abs() > accuracy + deviation;
        if let Some(offset) = self.0.filter(|offset| is_beyond(offset.value, 3.0 * offset.deviation)) {
            let note = format!(
                "{seen}; the probe reads {:+.2} against the colours, so it cannot be trusted",
                offset.value
            );
            return checked(Finding::Conflict, Some(reading), note);
        }
        if color.is_some_and(|color| is_beyond(reading - color.value, 5.0 * color.deviation)) {
            return checked(Finding::Conflict, Some(reading), format!("{seen}; the two disagree"));
        }
        // The goal must hold whether the probe is right, within its error, or the colours are, within theirs.
        let is_within = |value: f64, error: f64| (value - target).abs() + error <= tolerance + 1e-9;
        let is_met = is_within(reading, accuracy)
            && self
                .0
                .is_none_or(|offset| is_within(reading - offset.value, accuracy.max(2.0 * offset.deviation)));
        let probe_variance = (accuracy / 2.0).powi(2);
        let shift = self.0.map_or(0.0, |offset| {
            offset.value * probe_variance / (probe_variance + offset.deviation.powi(2))
        });
        let measured = round(reading - shift, 2);
        let remark = if !is_met && is_within(measured, 0.0) { ", too near the limit to be sure" } else { "" };
        let note = format!("pH {measured:.2}, want {target} ± {tolerance}{remark}; {seen}");
        checked(if is_met { Finding::Met } else { Finding::Missed }, Some(measured), note)
    }
}
