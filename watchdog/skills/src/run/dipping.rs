//! Works an instrument, and keeps count of what that does to the vessels.

use phy_hal::{Operation, TipFault};
use phy_model::action::Outcome;
use phy_model::geometry::round;

use super::Context;
use crate::primitive::Dip;

pub(super) const DOSED_ML: &str = "dosed_ml";

/// Does one tick's work. `true` once it is done.
pub(super) fn advance(
    dip: &Dip,
    cx: &mut Context<'_>,
    elapsed: u64,
    outcome: &mut Outcome,
) -> Result<bool, String> {
    let Dip { instrument, vessel: id, .. } = dip;
    let reading =
        cx.body.operate(cx.index, dip.arm, dip.operation, elapsed).map_err(|fault| match fault {
            TipFault::Missed => format!("the tip of {instrument} missed {id}"),
            TipFault::Dry => format!("{id} holds too little liquid to cover the tip"),
        })?;
    let source = cx.tracker.get_mut(instrument).and_then(|pipette| match dip.operation {
        Operation::Aspirate { .. } | Operation::Wet => Some(pipette.drawn_from.insert(id.clone()).clone()),
        Operation::Expel | Operation::Rinse if reading.is_done => pipette.drawn_from.take(),
        _ => pipette.drawn_from.clone(),
    });
    let Some(vessel) = cx.tracker.vessel(id) else { return Ok(reading.is_done) };
    let add = |sum: &mut f64, ml: f64| *sum = round(*sum + ml, 6);
    match dip.operation {
        Operation::Aspirate { .. } | Operation::Wet => add(&mut vessel.volume_ml, -reading.ml),
        Operation::Expel | Operation::Rinse => {
            add(&mut vessel.volume_ml, reading.ml);
            if let Some(source) = source.filter(|_| dip.is_dose) {
                add(vessel.added_ml.entry(source).or_default(), reading.ml);
                add(outcome.effect.entry(DOSED_ML.to_owned()).or_default(), reading.ml);
                (vessel.needs_mixing, vessel.ph) = (true, None);
            }
        }
        Operation::Mix => vessel.needs_mixing &= !reading.is_done,
        Operation::MeasurePh => {
            if let Some(ph) = reading.ph {
                vessel.ph = Some(ph);
                outcome.effect.insert("ph".to_owned(), ph);
                outcome.result += &format!(": pH {ph:.2}");
            }
        }
    }
    Ok(reading.is_done)
}
