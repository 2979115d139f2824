//! Waits for a tilted vessel to stop running, and keeps count of what that should have done.

use phy_model::action::Outcome;
use phy_model::geometry::round;

use super::Context;
use crate::primitive::Pour;

const RUNNING_S: f64 = 1.5;

/// `true` once it is done. Only a look at the levels tells what really got there.
pub(super) fn advance(
    Pour { source, target, ml }: &Pour,
    cx: &mut Context<'_>,
    elapsed: u64,
    outcome: &mut Outcome,
) -> bool {
    if elapsed < cx.ticks(RUNNING_S) {
        return false;
    }
    if let Some(vessel) = cx.tracker.vessel(source) {
        vessel.volume_ml = round((vessel.volume_ml - ml).max(0.0), 6);
    }
    if let Some(vessel) = cx.tracker.vessel(target) {
        *vessel.added_ml.entry(source.clone()).or_default() += ml;
        (vessel.volume_ml, vessel.needs_mixing, vessel.ph) = (round(vessel.volume_ml + ml, 6), true, None);
    }
    outcome.effect.insert("poured_ml".to_owned(), *ml);
    true
}
