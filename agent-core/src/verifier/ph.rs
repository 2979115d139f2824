//! A pH goal: the probe's reading, weighed with the colour that the camera saw.

use phy_workspaces::chemistry::{color_name, ph_from_color};
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::round;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Finding};

use super::{Fresh, Reference};

/// The part of a colour's error that is the same in every tube, in pH, and so does not average out.
const COLOR_BIAS: f64 = 0.012;

/// A value with its standard deviation.
#[derive(Clone, Copy)]
struct Estimate {
    value: f64,
    deviation: f64,
}

/// The scatter of one steady reading, in pH.
const READING_DEVIATION: f64 = 0.008;

/// What is known of the probe's own error.
pub(super) struct ProbeCheck {
    /// How far it reads above a certified buffer. This is taken off every reading.
    calibration: Option<f64>,
    /// How far it still reads above the colours, over all tubes, or else above a stock. One tube's colour
    /// is too rough to expose a small drift; all of them together are not.
    offset: Option<Estimate>,
    /// What `offset` was measured against.
    witness: String,
    /// The reference that must be measured before a reading with no colour counts.
    awaited: Option<String>,
}

fn ph_by_color(fresh: &Fresh, object: &str) -> Option<Estimate> {
    let (rgb, noise) = fresh.of(object).iter().rev().find_map(|measurement| match measurement {
        Measurement::Color { rgb, noise } => Some((*rgb, *noise)),
        _ => None,
    })?;
    ph_from_color(rgb).map(|chart| Estimate { value: chart.ph, deviation: noise / chart.levels_per_ph })
}

impl ProbeCheck {
    pub fn of(goals: &[Goal], scene: &Scene, fresh: &Fresh) -> Self {
        let reference = Reference::of(goals, scene);
        let error = reference.and_then(|known| Some((known, fresh.ph(known.id)?.0 - known.ph)));
        let calibration = error.filter(|(known, _)| known.is_certified).map(|(_, error)| error);
        let (mut sum, mut weights) = (0.0, 0.0);
        for goal in goals.iter().filter(|goal| matches!(goal.condition, Condition::Ph { .. })) {
            let object = goal.condition.subject();
            if let (Some((reading, _)), Some(color)) = (fresh.ph(object), ph_by_color(fresh, object)) {
                sum += (reading - calibration.unwrap_or(0.0) - color.value) / color.deviation.powi(2);
                weights += color.deviation.powi(-2);
            }
        }
        let (offset, witness) = match error.filter(|(known, _)| !known.is_certified) {
            Some((stock, value)) => (Some(Estimate { value, deviation: READING_DEVIATION }), stock.id),
            None => (
                (weights > 0.0).then(|| Estimate {
                    value: sum / weights,
                    deviation: weights.powf(-0.5).hypot(COLOR_BIAS),
                }),
                "the colours",
            ),
        };
        let awaited =
            reference.filter(|_| error.is_none() && offset.is_none()).map(|known| known.id.to_owned());
        Self { calibration, offset, witness: witness.to_owned(), awaited }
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
        if let Some(reference) = &self.awaited {
            return checked(
                Finding::NoEvidence,
                None,
                format!("there is no colour to check the probe by, and {reference} is not measured"),
            );
        }
        let (reading, color) =
            (round(reading - self.calibration.unwrap_or(0.0), 2), ph_by_color(fresh, object));
        let mut seen = match color {
            Some(color) => {
                format!("probe {reading:.2}, colour {} ({:.1})", color_name(color.value), color.value)
            }
            None => format!("probe {reading:.2}, no colour to check it by"),
        };
        seen.extend(
            self.calibration.map(|error| format!(", corrected by {:+.2} after the reference buffer", -error)),
        );
        let is_beyond = |gap: f64, deviation: f64| gap.abs() > accuracy + deviation;
        if let Some(offset) = self.offset.filter(|offset| is_beyond(offset.value, 3.0 * offset.deviation)) {
            let note = format!(
                "{seen}; the probe reads {:+.2} against {}, so it cannot be trusted",
                offset.value, self.witness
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
                .offset
                .is_none_or(|offset| is_within(reading - offset.value, accuracy.max(2.0 * offset.deviation)));
        let probe_variance = (accuracy / 2.0).powi(2);
        let shift = self.offset.map_or(0.0, |offset| {
            offset.value * probe_variance / (probe_variance + offset.deviation.powi(2))
        });
        let measured = round(reading - shift, 2);
        let remark = if !is_met && is_within(measured, 0.0) { ", too near the limit to be sure" } else { "" };
        let note = format!("pH {measured:.2}, want {target} ± {tolerance}{remark}; {seen}");
        checked(if is_met { Finding::Met } else { Finding::Missed }, Some(measured), note)
    }
}
