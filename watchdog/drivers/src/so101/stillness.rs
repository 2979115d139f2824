//! Whether the arm moves, and how fast, from its encoders.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use phy_workspaces::geometry::{Point, wrap_angle};

use super::calibration::RADIANS_PER_COUNT;
use super::ticks;

/// Readings in the window over which movement is judged: 0.12 s.
pub(super) const STILL_WINDOW: usize = 7;
const SPEED_WINDOW: usize = 13;
/// An encoder at rest flickers by a count or two.
const FLICKER: f64 = 2.5 * RADIANS_PER_COUNT;
/// An arm that has come to rest springs back by a few counts, which is no new motion.
const REBOUND: f64 = 5.5 * RADIANS_PER_COUNT;
/// Ticks that catch up after a delay come in a burst, and a window of those would show no motion.
const MIN_SPACING: Duration = Duration::from_millis(12);
/// A joint that gets this far from where it came to rest moves, however slowly, and counts as moving for a while.
const CREEP: f64 = 12.0 * RADIANS_PER_COUNT;
const CREEP_S: f64 = 1.5;

#[derive(Default)]
pub(super) struct History {
    /// The newest first: when, the angles, and the fingertip.
    readings: VecDeque<(Instant, [f64; 6], Point)>,
    /// Where the joints came to rest, unless they are turning.
    rest: Option<[f64; 6]>,
    creeping_ticks: u64,
}

impl History {
    pub fn add(&mut self, at: Instant, angles: [f64; 6], fingertip: Point, is_commanded: bool) {
        if self.readings.front().is_some_and(|(last, ..)| at.duration_since(*last) < MIN_SPACING) {
            return;
        }
        self.readings.push_front((at, angles, fingertip));
        self.readings.truncate(SPEED_WINDOW);
        self.creeping_ticks = self.creeping_ticks.saturating_sub(1);
        let least = if self.rest.is_some() && !is_commanded { REBOUND } else { FLICKER };
        let has_crept =
            |rest: [f64; 6]| rest.iter().zip(angles).any(|(then, now)| wrap_angle(now - then).abs() > CREEP);
        if self.readings.len() < STILL_WINDOW || self.has_turned(0..6, least) {
            self.rest = None;
        } else if is_commanded || self.rest.is_none() {
            self.rest = Some(angles);
        } else if self.rest.is_some_and(has_crept) {
            (self.rest, self.creeping_ticks) = (Some(angles), ticks(CREEP_S));
        }
    }

    /// It takes a whole window of readings to tell.
    pub fn is_still(&self) -> bool {
        self.rest.is_some() && self.creeping_ticks == 0
    }

    pub fn is_turning(&self, joints: Range<usize>) -> bool {
        self.has_turned(joints, FLICKER)
    }

    fn has_turned(&self, mut joints: Range<usize>, least: f64) -> bool {
        let mut window = self.readings.iter().take(STILL_WINDOW).map(|(_, angles, _)| angles);
        let Some(now) = window.next() else { return false };
        joints.any(|joint| window.clone().any(|then| wrap_angle(now[joint] - then[joint]).abs() > least))
    }

    pub fn speed_m_s(&self) -> f64 {
        let ends =
            self.readings.front().zip(self.readings.back()).filter(|_| self.readings.len() == SPEED_WINDOW);
        ends.map_or(0.0, |(now, then)| now.2.distance(then.2) / (now.0 - then.0).as_secs_f64().max(0.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each reading of a wrist at these counts, whether the arm is taken to be still.
    fn stillness(period_ms: u64, counts: impl Iterator<Item = f64>) -> Vec<bool> {
        let (mut history, mut at) = (History::default(), Instant::now());
        let judge = |count: f64| {
            at += Duration::from_millis(period_ms);
            history.add(
                at,
                [0.0, 0.0, 0.0, 0.0, count.round() * RADIANS_PER_COUNT, 0.0],
                Point::default(),
                false,
            );
            history.is_still()
        };
        counts.map(judge).collect()
    }

    #[test]
    fn a_standstill_takes_a_window_of_readings_and_bears_flicker_but_no_creep() {
        let flickering = stillness(20, (0..500).map(|tick| f64::from(tick % 3)));
        assert!(!flickering[..STILL_WINDOW - 1].contains(&true));
        assert!(!flickering[STILL_WINDOW..].contains(&false));
        let one_degree_a_second = stillness(20, (0..500).map(|tick| f64::from(tick) * 0.23));
        assert!(!one_degree_a_second[70..].contains(&true));
        assert!(!stillness(1, std::iter::repeat_n(0.0, 20)).contains(&true), "a burst shows nothing");
        let jolted = |counts| stillness(20, (0..21).map(|tick| if tick < 20 { 0.0 } else { counts }))[20];
        assert!(jolted(4.0) && !jolted(7.0));
    }
}
