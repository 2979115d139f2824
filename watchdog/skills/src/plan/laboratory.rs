//! Pipetting and measuring.

use phy_hal::Operation;
use phy_model::profile::standard::DAB_ML;
use phy_model::scene::Instrument;
use phy_model::spatial::Vec3;
use phy_perception::Track;

use super::builder::Builder;
use super::pouring::{require_transfer, vessel};
use crate::primitive::{Dip, Primitive};

/// How far above a vessel's floor a dipped tip stays, how far under its rim a dose is given, and how far it rises.
const DIP_M: f64 = 0.004;
const UNDER_RIM_M: f64 = 0.02;
const OVER_RIM_M: f64 = 0.025;

/// An instrument, and the arm that holds it.
type Held = (usize, Track);

/// How many steps make a volume, if a whole number does.
fn steps(ml: f64, step_ml: f64) -> Option<u32> {
    let count = (ml / step_ml).round();
    ((ml / step_ml - count).abs() <= 1e-6).then_some(count as u32)
}

impl Builder<'_> {
    pub fn dispense(&mut self, source: &str, target: &str, ml: f64) -> Result<String, String> {
        let pipette = self.pipette()?;
        if let Some(Instrument::Pipette { step_ml, .. }) = pipette.1.node.instrument
            && steps(ml, step_ml).is_none()
        {
            return Err(format!("the pipette sets volumes in steps of {step_ml} mL, and {ml} mL is not one"));
        }
        self.prepare_transfer(&pipette, source, target, ml)?;
        self.dip(&pipette, source, Operation::Aspirate { ml }, false)?;
        self.dip(&pipette, target, Operation::Expel, true)?;
        Ok(format!("Dosed {ml:.3} mL of {source} into {target}"))
    }

    pub fn dab(&mut self, source: &str, target: &str, ml: f64) -> Result<String, String> {
        let pipette = self.pipette()?;
        let trips = steps(ml, DAB_ML)
            .ok_or_else(|| format!("a wet tip carries {DAB_ML} mL, and {ml} mL is no multiple of that"))?;
        self.prepare_transfer(&pipette, source, target, ml)?;
        for _ in 0..trips {
            self.dip(&pipette, source, Operation::Wet, false)?;
            self.dip(&pipette, target, Operation::Rinse, true)?;
        }
        Ok(format!("Dabbed {:.1} µL of {source} into {target}", ml * 1000.0))
    }

    fn prepare_transfer(
        &mut self,
        pipette: &Held,
        source: &str,
        target: &str,
        ml: f64,
    ) -> Result<(), String> {
        let (from, to) = (self.located(source)?.node, self.located(target)?.node);
        require_transfer((source, vessel(&from)?), (target, vessel(&to)?), ml)?;
        self.empty(pipette)
    }

    pub fn mix(&mut self, vessel: &str) -> Result<String, String> {
        let pipette = self.pipette()?;
        self.empty(&pipette)?;
        self.dip(&pipette, vessel, Operation::Mix, false)?;
        Ok(format!("Mixed {vessel}"))
    }

    pub fn measure_ph(&mut self, vessel: &str) -> Result<String, String> {
        let probe = self.instrument("ph_probe", |held| matches!(held, Instrument::PhProbe { .. }))?;
        self.dip(&probe, vessel, Operation::MeasurePh, false)?;
        Ok(format!("Measured {vessel}"))
    }

    fn pipette(&mut self) -> Result<Held, String> {
        self.instrument("pipette", |held| matches!(held, Instrument::Pipette { .. }))
    }

    fn instrument(&mut self, name: &str, is_it: fn(Instrument) -> bool) -> Result<Held, String> {
        let mut loads = (0..self.arms.len()).filter_map(|arm| Some((arm, self.load(arm)?.clone())));
        let held = loads.find(|(_, load)| load.node.instrument.is_some_and(is_it));
        let held = held.ok_or_else(|| format!("{} holds no {name}", self.robot.id()))?;
        self.make_room_for(held.0).map(|()| held)
    }

    /// What is left from an interrupted stroke goes back to its source.
    fn empty(&mut self, pipette: &Held) -> Result<(), String> {
        pipette.1.drawn_from.iter().try_for_each(|source| self.dip(pipette, source, Operation::Expel, false))
    }

    fn dip(
        &mut self,
        (arm, instrument): &Held,
        vessel: &str,
        operation: Operation,
        is_dose: bool,
    ) -> Result<(), String> {
        let (arm, node) = (*arm, self.located(vessel)?.node);
        if node.vessel.is_none() || node.attitude.is_some() || self.tracker.holders(vessel).next().is_some() {
            return Err(format!("{vessel} is not a vessel that stands free"));
        }
        let tip = Vec3::NEG_Z * (instrument.node.size.z / 2.0 + instrument.tip_m);
        let depth = if operation == Operation::Expel {
            node.top_z() - UNDER_RIM_M
        } else {
            node.top_z() - node.cavity().depth_m + DIP_M
        };
        let inside = self.aim_load(arm, tip, node.center.with_z(depth))?.target;
        self.travel_above(arm, inside)?;
        self.line(arm, inside, 0.7)?;
        let dip = Dip {
            arm,
            instrument: instrument.node.id.clone(),
            vessel: vessel.to_owned(),
            operation,
            is_dose,
        };
        self.extend([Primitive::Settle, Primitive::Dip(dip)]);
        self.line(arm, inside.with_z(inside.z + node.top_z() + OVER_RIM_M - depth), 1.0)
    }
}
