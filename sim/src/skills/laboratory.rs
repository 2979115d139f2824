//! Pipetting and measuring. Liquid moves, and a probe reads, only while the tip is really in the vessel.

use phy_workspaces::action::Effect;
use phy_workspaces::geometry::round;
use phy_workspaces::scene::Instrument;

use super::phase::Phase;
use super::script::Script;
use crate::noise::{Noise, Stream};
use crate::scenario::Kind;
use crate::sensors::Belief;
use crate::world::{Load, Object, World};
use crate::{TICK_S, ticks};

const ASPIRATE_ML_S: f64 = 2.5;
const DISPENSE_ML_S: f64 = 1.5;
const MIXING_S: f64 = 2.5;
const PROBE_LAG_S: f64 = 2.5;
/// A meter calls a reading steady when it drifts less than this in a second.
const STEADY_PH_S: f64 = 0.005;
/// How far above a vessel's floor a dipped tip stays.
const DIP_M: f64 = 0.004;

/// Work with a tool whose tip is in a vessel.
pub(super) struct Dip {
    tool: usize,
    vessel: usize,
    work: Work,
}

enum Work {
    Aspirate {
        ml: f64,
    },
    /// `is_dose` is false when what is left from an interrupted stroke goes back to its source.
    Expel {
        is_dose: bool,
    },
    Mix,
    Read {
        shown_ph: f64,
    },
}

impl Script<'_> {
    pub fn dispense(&mut self, source: usize, target: usize, ml: f64) -> Result<String, String> {
        let (arm, pipette) = self.tool(Kind::Pipette)?;
        if let Some(Instrument::Pipette { step_ml, .. }) = Kind::Pipette.instrument()
            && (ml / step_ml - (ml / step_ml).round()).abs() > 1e-6
        {
            return Err(format!("the pipette sets volumes in steps of {step_ml} mL, and {ml} mL is not one"));
        }
        let vessel = |object| {
            self.seen(object)?.vessel.as_ref().ok_or_else(|| format!("{} is not a vessel", self.id(object)))
        };
        let (from, to) = (vessel(source)?, vessel(target)?);
        if source == target || from.volume_ml < ml {
            return Err(format!("{} cannot give {ml} mL to {}", self.id(source), self.id(target)));
        }
        if to.volume_ml + ml > to.capacity_ml {
            return Err(format!(
                "{} would overflow: it holds {:.2} of {} mL",
                self.id(target),
                to.volume_ml,
                to.capacity_ml
            ));
        }
        self.empty_pipette(arm, pipette)?;
        self.dip(arm, Dip { tool: pipette, vessel: source, work: Work::Aspirate { ml } })?;
        self.dip(arm, Dip { tool: pipette, vessel: target, work: Work::Expel { is_dose: true } })?;
        Ok(format!("Dosed {ml:.3} mL of {} into {}", self.id(source), self.id(target)))
    }

    pub fn mix(&mut self, vessel: usize) -> Result<String, String> {
        let (arm, tool) = self.tool(Kind::Pipette)?;
        self.empty_pipette(arm, tool)?;
        self.dip(arm, Dip { tool, vessel, work: Work::Mix })?;
        Ok(format!("Mixed {}", self.id(vessel)))
    }

    pub fn measure_ph(&mut self, vessel: usize) -> Result<String, String> {
        let (arm, tool) = self.tool(Kind::PhProbe)?;
        self.dip(arm, Dip { tool, vessel, work: Work::Read { shown_ph: 7.0 } })?;
        Ok(format!("Measured {}", self.id(vessel)))
    }

    /// The arm that holds a tool of this kind, and the tool.
    fn tool(&mut self, kind: Kind) -> Result<(usize, usize), String> {
        let mut held = self.loads.iter().enumerate().filter_map(|(arm, load)| Some((arm, load.as_ref()?.0)));
        let found = held.find(|(_, object)| self.world.objects[*object].spec.kind == kind);
        let (arm, tool) = found.ok_or_else(|| format!("{} holds no {}", self.robot.id(), kind.name()))?;
        self.make_room_for(arm)?;
        Ok((arm, tool))
    }

    fn empty_pipette(&mut self, arm: usize, tool: usize) -> Result<(), String> {
        match &self.world.objects[tool].load {
            Some(load) => {
                self.dip(arm, Dip { tool, vessel: load.source, work: Work::Expel { is_dose: false } })
            }
            None => Ok(()),
        }
    }

    fn dip(&mut self, arm: usize, dip: Dip) -> Result<(), String> {
        let node = self.seen(dip.vessel)?;
        if node.vessel.is_none() || self.world.holders(dip.vessel).next().is_some() {
            return Err(format!("{} is not a vessel that stands free", node.id));
        }
        let tip_at = |z| self.aim_held(arm, Object::tip(), node.center.with_z(z));
        let depth = if matches!(dip.work, Work::Expel { .. }) {
            node.top_z() - 0.02
        } else {
            node.bottom_z() + DIP_M
        };
        let (inside, above) = (tip_at(depth), tip_at(node.top_z() + 0.025));
        self.travel(arm, inside)?;
        self.then(Phase::Settle);
        self.then(Phase::Dip(dip));
        self.line(arm, above, 1.0)
    }
}

impl Dip {
    /// Does one tick's work. `true` once it is done.
    pub fn advance(
        &mut self,
        elapsed: u64,
        world: &mut World,
        belief: &mut Belief,
        effect: &mut Effect,
    ) -> Result<bool, String> {
        let (tool, vessel) = (&world.objects[self.tool], &world.objects[self.vessel]);
        let tip_height = vessel.height_inside(tool.pose(&world.physics) * Object::tip(), &world.physics);
        let tip_height =
            tip_height.ok_or_else(|| format!("the tip of {} missed {}", tool.spec.id, vessel.spec.id))?;
        if tip_height > vessel.spec.depth_m(vessel.liquid.ml()) && !matches!(self.work, Work::Expel { .. }) {
            return Err(format!("{} holds too little liquid to cover the tip", vessel.spec.id));
        }
        Ok(match self.work {
            Work::Aspirate { ml } => self.aspirate(ml, world.tick - elapsed, world, belief),
            Work::Expel { is_dose } => self.expel(is_dose, world, belief, effect),
            Work::Mix => {
                let is_done = elapsed >= ticks(MIXING_S);
                world.objects[self.vessel].liquid.stir(if is_done { 1.0 } else { 0.01 });
                belief.vessel(self.vessel).into_iter().for_each(|vessel| vessel.needs_mixing &= !is_done);
                is_done
            }
            Work::Read { .. } => self.read(elapsed, world, belief, effect),
        })
    }

    fn aspirate(&self, ml: f64, stroke_tick: u64, world: &mut World, belief: &mut Belief) -> bool {
        let scatter =
            Noise::new(world.noise_seed, Stream::Stroke, self.tool, stroke_tick).normal(0.0008 + 0.001 / ml);
        let gain =
            (1.0 + world.objects[self.tool].bias + scatter).max(0.0) * (1.0 - world.shortfall(self.vessel));
        let load = world.objects[self.tool].load.get_or_insert(Load { source: self.vessel, counted_ml: 0.0 });
        let step = (ml - load.counted_ml).min(ASPIRATE_ML_S * TICK_S);
        load.counted_ml = round(load.counted_ml + step, 6);
        let is_done = load.counted_ml >= ml - 1e-6;
        let drawn = world.objects[self.vessel].liquid.draw(step * gain);
        world.objects[self.tool].liquid.pour_in(&drawn);
        belief
            .vessel(self.vessel)
            .into_iter()
            .for_each(|vessel| vessel.volume_ml = round(vessel.volume_ml - step, 6));
        is_done
    }

    fn expel(&self, is_dose: bool, world: &mut World, belief: &mut Belief, effect: &mut Effect) -> bool {
        let pipette = &mut world.objects[self.tool];
        let Some(Load { source, counted_ml }) = pipette.load.take() else { return true };
        let step = counted_ml.min(DISPENSE_ML_S * TICK_S);
        let poured = pipette.liquid.draw(pipette.liquid.ml() * step / counted_ml);
        let left_ml = round(counted_ml - step, 6);
        pipette.load = (left_ml > 0.0).then_some(Load { source, counted_ml: left_ml });
        pipette.liquid.has_indicator &= left_ml > 0.0;
        world.objects[self.vessel].liquid.pour_in(&poured);
        if let Some(vessel) = belief.vessel(self.vessel) {
            vessel.volume_ml = round(vessel.volume_ml + step, 6);
            if is_dose {
                let added = vessel.added_ml.entry(world.objects[source].spec.id.clone()).or_default();
                *added = round(*added + step, 6);
                (vessel.needs_mixing, vessel.ph) = (true, None);
                let dosed = effect.entry("dosed_ml".to_owned()).or_default();
                *dosed = round(*dosed + step, 6);
            }
        }
        left_ml <= 0.0
    }

    /// The meter shows a new value ten times a second, each a step nearer to what the electrode meets.
    fn read(&mut self, elapsed: u64, world: &World, belief: &mut Belief, effect: &mut Effect) -> bool {
        const SAMPLE_S: f64 = 0.1;
        let Work::Read { shown_ph } = &mut self.work else { return true };
        if !(elapsed + 1).is_multiple_of(ticks(SAMPLE_S)) {
            return false;
        }
        let felt_ph =
            world.objects[self.vessel].liquid.at_bottom().ph().unwrap_or(7.0) + world.objects[self.tool].bias;
        let drift_ph_s = (felt_ph - *shown_ph) / PROBE_LAG_S;
        *shown_ph += drift_ph_s * SAMPLE_S;
        if drift_ph_s.abs() > STEADY_PH_S || elapsed < ticks(2.0) {
            return false;
        }
        let reading = round(
            *shown_ph + Noise::new(world.noise_seed, Stream::Probe, self.tool, world.tick).within(0.012),
            2,
        );
        effect.insert("ph".to_owned(), reading);
        belief.vessel(self.vessel).into_iter().for_each(|vessel| vessel.ph = Some(reading));
        true
    }
}
