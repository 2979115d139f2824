use serde::{Deserialize, Serialize};

use super::{Label, Solute};

/// The pKa values of each weak acid, in the order of `Solution::acids_mmol`.
const PKA: [&[f64]; 5] = [&[4.756], &[2.148, 7.206, 12.342], &[9.238], &[3.13, 4.76, 6.40], &[6.35, 10.33]];
const ACETATE: usize = 0;
const PHOSPHATE: usize = 1;
const BORATE: usize = 2;
const CITRATE: usize = 3;
const CARBONATE: usize = 4;
const PKW: f64 = 14.0;
/// Twice the base that takes water from pH 4 to 10.
const PLAIN_MMOL_PER_ML: f64 = 0.0004;
const PIPETTE_ERROR: f64 = 0.005;

/// A volume of water and the amounts dissolved in it, closed to the air.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    pub ml: f64,
    cations_mmol: f64,
    anions_mmol: f64,
    acids_mmol: [f64; 5],
}

impl Solution {
    pub fn from_label(label: &Label, ml: f64) -> Self {
        let mut solution = Self { ml, ..Self::default() };
        for (&solute, molar) in label {
            let (cations, anions, acid) = match solute {
                Solute::HydrochloricAcid => (0.0, 1.0, None),
                Solute::SodiumHydroxide => (1.0, 0.0, None),
                Solute::SodiumChloride | Solute::PotassiumChloride => (1.0, 1.0, None),
                Solute::AceticAcid => (0.0, 0.0, Some((ACETATE, 1.0))),
                Solute::SodiumAcetate => (1.0, 0.0, Some((ACETATE, 1.0))),
                Solute::PhosphoricAcid => (0.0, 0.0, Some((PHOSPHATE, 1.0))),
                Solute::MonosodiumPhosphate => (1.0, 0.0, Some((PHOSPHATE, 1.0))),
                Solute::DisodiumPhosphate => (2.0, 0.0, Some((PHOSPHATE, 1.0))),
                Solute::BoricAcid => (0.0, 0.0, Some((BORATE, 1.0))),
                Solute::Borax => (2.0, 0.0, Some((BORATE, 4.0))),
                Solute::CitricAcid => (0.0, 0.0, Some((CITRATE, 1.0))),
                Solute::MonosodiumCitrate => (1.0, 0.0, Some((CITRATE, 1.0))),
                Solute::SodiumBicarbonate => (1.0, 0.0, Some((CARBONATE, 1.0))),
                Solute::SodiumCarbonate => (2.0, 0.0, Some((CARBONATE, 1.0))),
            };
            let mmol = molar * ml;
            solution.cations_mmol += cations * mmol;
            solution.anions_mmol += anions * mmol;
            if let Some((family, count)) = acid {
                solution.acids_mmol[family] += count * mmol;
            }
        }
        solution
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.ml += other.ml;
        self.cations_mmol += other.cations_mmol;
        self.anions_mmol += other.anions_mmol;
        self.acids_mmol.iter_mut().zip(other.acids_mmol).for_each(|(own, added)| *own += added);
        self
    }

    /// That many millilitres of the same composition.
    pub fn portion(self, ml: f64) -> Self {
        let share = if self.ml > 0.0 { ml / self.ml } else { 0.0 };
        Self {
            ml: self.ml * share,
            cations_mmol: self.cations_mmol * share,
            anions_mmol: self.anions_mmol * share,
            acids_mmol: self.acids_mmol.map(|mmol| mmol * share),
        }
    }

    /// The same volume, with this many times as much dissolved in it.
    pub fn stronger(self, factor: f64) -> Self {
        Self { ml: self.ml, ..self.portion(self.ml * factor) }
    }

    /// Like water or brine, it is neutral and resists no change of pH.
    pub fn is_plain(&self) -> bool {
        let resistance = self.excess_base_mmol(4.0) - self.excess_base_mmol(10.0);
        resistance < PLAIN_MMOL_PER_ML * self.ml && self.ph().is_some_and(|ph| (ph - 7.0).abs() < 0.1)
    }

    /// Whether this pH is at an end point, where less than a pipette's error moves it by a tenth.
    pub fn is_steep_at(&self, ph: f64) -> bool {
        let there = self.explaining(ph);
        let mmol = there.excess_base_mmol(ph - 0.05) - there.excess_base_mmol(ph + 0.05);
        mmol < PIPETTE_ERROR * there.cations_mmol.max(there.anions_mmol)
    }

    /// Takes out up to `ml` and returns it.
    pub fn draw(&mut self, ml: f64) -> Self {
        let drawn = self.portion(ml.min(self.ml));
        *self = self.portion(self.ml - drawn.ml);
        drawn
    }

    /// The pH, as −log of the hydrogen ion's activity. An empty vessel has none.
    pub fn ph(&self) -> Option<f64> {
        if self.ml <= 1e-9 {
            return None;
        }
        let (mut low, mut high) = (-2.0, 16.0);
        for _ in 0..24 {
            let middle = (low + high) / 2.0;
            if self.excess_base_mmol(middle) > 0.0 { low = middle } else { high = middle }
        }
        Some((low + high) / 2.0)
    }

    /// The same solution with the strong acid or base that would explain a pH other than its own.
    pub fn explaining(mut self, ph: f64) -> Self {
        // The added ions change the ionic strength a little, so settle in a few rounds.
        for _ in 0..4 {
            let excess = self.excess_base_mmol(ph);
            if excess > 0.0 { self.anions_mmol += excess } else { self.cations_mmol -= excess }
        }
        self
    }

    /// The net charge that the solution would have at a pH: zero at its own, positive below it.
    pub fn excess_base_mmol(&self, ph: f64) -> f64 {
        let strong_ions = self.cations_mmol + self.anions_mmol;
        let mut ionic_strength = strong_ions / 2.0 / self.ml.max(1e-9);
        let mut charge = 0.0;
        for _ in 0..5 {
            let activity = davies(ionic_strength);
            let hydrogen = 10f64.powf(activity - ph) * self.ml;
            let hydroxide = 10f64.powf(activity + ph - PKW) * self.ml;
            charge = self.cations_mmol - self.anions_mmol + hydrogen - hydroxide;
            let mut squares = strong_ions + hydrogen + hydroxide;
            for (pka, mmol) in PKA.iter().zip(self.acids_mmol).filter(|(_, mmol)| *mmol > 0.0) {
                let (mean_charge, mean_square) = dissociation(pka, ph, activity);
                charge -= mmol * mean_charge;
                squares += mmol * mean_square;
            }
            ionic_strength = squares / 2.0 / self.ml.max(1e-9);
        }
        charge
    }
}

/// −log γ of a singly charged ion, by Davies. The equation turns upward past its range, so it is capped.
fn davies(ionic_strength: f64) -> f64 {
    let strength = ionic_strength.min(0.7);
    0.509 * (strength.sqrt() / (1.0 + strength.sqrt()) - 0.3 * strength)
}

/// The mean number of protons that an acid has lost, and the mean of its square.
fn dissociation(pka: &[f64], ph: f64, activity: f64) -> (f64, f64) {
    let (mut total, mut charge, mut square, mut pka_sum) = (1.0, 0.0, 0.0, 0.0);
    for (index, step) in pka.iter().enumerate() {
        let lost = (index + 1) as f64;
        pka_sum += step;
        let weight = 10f64.powf(lost * ph - pka_sum + activity * lost * lost);
        total += weight;
        charge += lost * weight;
        square += lost * lost * weight;
    }
    (charge / total, square / total)
}
