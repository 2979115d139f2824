use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// The purposes that draw random numbers. The numbers are part of what a seed means.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Placement = 1,
    Calibration = 2,
    Stroke = 3,
    Probe = 4,
    Camera = 5,
    Faults = 6,
    Inspection = 7,
    Level = 8,
    Mount = 9,
}

/// Random numbers keyed by seed, purpose, thing and tick. No draw shifts another, so looking at the
/// world does not change it, and a snapshot needs no generator's state.
pub(crate) struct Noise(ChaCha8Rng);

impl Noise {
    pub fn new(seed: u64, stream: Stream, thing: usize, tick: u64) -> Self {
        let mut key = [0; 32];
        for (bytes, part) in key.chunks_exact_mut(8).zip([seed, stream as u64, thing as u64, tick]) {
            bytes.copy_from_slice(&part.to_le_bytes());
        }
        Self(ChaCha8Rng::from_seed(key))
    }

    /// Evenly spread between −`bound` and `bound`.
    pub fn within(&mut self, bound: f64) -> f64 {
        (f64::from(self.0.next_u32()) / f64::from(u32::MAX) * 2.0 - 1.0) * bound
    }

    /// Bell-shaped, and never beyond 4.3 deviations. A sum needs no `ln` or `cos`, which differ by platform.
    pub fn normal(&mut self, deviation: f64) -> f64 {
        (0..6).map(|_| self.within(1.0)).sum::<f64>() * deviation / std::f64::consts::SQRT_2
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        (low + high) / 2.0 + self.within((high - low) / 2.0)
    }

    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count.max(1)
    }
}
