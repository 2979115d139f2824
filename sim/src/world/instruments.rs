//! The pipette and the pH probe. Liquid moves, and a probe reads, only while the tip is really in a vessel.

use phy_hal::{InstrumentReading, Operation, TipFault};
use phy_workspaces::geometry::round;
use phy_workspaces::profile::standard::DAB_ML;

use super::{Object, World};
use crate::noise::{Noise, Stream};
use crate::{TICK_S, ticks};

const ASPIRATE_ML_S: f64 = 2.5;
const DISPENSE_ML_S: f64 = 1.5;
/// The deviation of what clings to a wet tip, as a share of it.
const FILM_SCATTER: f64 = 0.2;
const MIXING_S: f64 = 2.5;
const PROBE_LAG_S: f64 = 2.5;
const SAMPLE_S: f64 = 0.1;
/// A meter calls a reading steady when it drifts less than this in a second.
const STEADY_PH_S: f64 = 0.005;

impl World {
    /// One tick's work, `elapsed` ticks into the operation.
    pub fn operate(
        &mut self,
        tool: usize,
        operation: Operation,
        elapsed: u64,
    ) -> Result<InstrumentReading, TipFault> {
        let tip = self.objects[tool].pose(&self.physics) * Object::tip();
        let vessels =
            self.objects.iter().enumerate().filter(|(_, object)| object.spec.capacity_ml().is_some());
        let mut around = vessels
            .filter_map(|(index, vessel)| Some((index, vessel, vessel.height_inside(tip, &self.physics)?)));
        let (vessel, object, tip_height) = around.next().ok_or(TipFault::Missed)?;
        if tip_height > object.spec.level_m(object.liquid.ml()) && operation != Operation::Expel {
            return Err(TipFault::Dry);
        }
        Ok(match operation {
            Operation::Aspirate { ml } => self.aspirate(tool, vessel, ml, self.tick - elapsed),
            Operation::Wet => self.wet(tool, vessel),
            Operation::Expel | Operation::Rinse => self.expel(tool, vessel),
            Operation::Mix => {
                let is_done = elapsed >= ticks(MIXING_S);
                self.objects[vessel].liquid.stir(if is_done { 1.0 } else { 0.01 });
                InstrumentReading { is_done, ..InstrumentReading::default() }
            }
            Operation::MeasurePh => {
                let ph = self.read_meter(tool, vessel, elapsed);
                InstrumentReading { ml: 0.0, ph, is_done: ph.is_some() }
            }
        })
    }

    fn aspirate(&mut self, tool: usize, vessel: usize, ml: f64, stroke_tick: u64) -> InstrumentReading {
        let scatter =
            Noise::new(self.noise_seed, Stream::Stroke, tool, stroke_tick).normal(0.0008 + 0.001 / ml);
        let gain = (1.0 + self.objects[tool].bias + scatter).max(0.0) * (1.0 - self.shortfall(vessel));
        let step = (ml - self.objects[tool].counted_ml).clamp(0.0, ASPIRATE_ML_S * TICK_S);
        let drawn = self.objects[vessel].liquid.draw(step * gain);
        let pipette = &mut self.objects[tool];
        pipette.counted_ml = round(pipette.counted_ml + step, 6);
        pipette.liquid.pour_in(&drawn);
        InstrumentReading { ml: step, ph: None, is_done: pipette.counted_ml >= ml - 1e-6 }
    }

    fn wet(&mut self, tool: usize, vessel: usize) -> InstrumentReading {
        let scatter = Noise::new(self.noise_seed, Stream::Stroke, tool, self.tick).normal(FILM_SCATTER);
        let film = self.objects[vessel].liquid.draw(DAB_ML * (1.0 + scatter));
        let pipette = &mut self.objects[tool];
        pipette.counted_ml = round(pipette.counted_ml + DAB_ML, 6);
        pipette.liquid.pour_in(&film);
        InstrumentReading { ml: DAB_ML, ph: None, is_done: true }
    }

    fn expel(&mut self, tool: usize, vessel: usize) -> InstrumentReading {
        let pipette = &mut self.objects[tool];
        let step = pipette.counted_ml.min(DISPENSE_ML_S * TICK_S);
        let poured = pipette.liquid.draw(pipette.liquid.ml() * step / pipette.counted_ml.max(1e-9));
        pipette.counted_ml = round(pipette.counted_ml - step, 6);
        let is_done = pipette.counted_ml <= 0.0;
        pipette.liquid.has_indicator &= !is_done;
        self.objects[vessel].liquid.pour_in(&poured);
        InstrumentReading { ml: step, ph: None, is_done }
    }

    /// The meter shows a new value ten times a second, each a step nearer to what the electrode meets.
    fn read_meter(&mut self, tool: usize, vessel: usize, elapsed: u64) -> Option<f64> {
        if elapsed == 0 {
            self.objects[tool].shown_ph = 7.0;
        }
        if !(elapsed + 1).is_multiple_of(ticks(SAMPLE_S)) {
            return None;
        }
        let felt_ph = self.objects[vessel].ph_at_bottom().unwrap_or(7.0) + self.objects[tool].bias;
        let shown_ph = &mut self.objects[tool].shown_ph;
        let drift_ph_s = (felt_ph - *shown_ph) / PROBE_LAG_S;
        *shown_ph += drift_ph_s * SAMPLE_S;
        (drift_ph_s.abs() <= STEADY_PH_S && elapsed >= ticks(2.0)).then(|| {
            round(*shown_ph + Noise::new(self.noise_seed, Stream::Probe, tool, self.tick).within(0.012), 2)
        })
    }
}
