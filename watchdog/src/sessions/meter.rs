//! A policy's rate, delay and refusals, for a console.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use phy_hal::target::{Code, Fault};
use phy_workspaces::control::PolicyStatus;

const CHUNKS: usize = 30;

#[derive(Default)]
pub(super) struct Meter {
    /// Of the last chunks: when each came, its rows, and the age of its observation.
    recent: VecDeque<(Instant, usize, Duration)>,
    status: PolicyStatus,
}

impl Meter {
    pub fn count(
        &mut self,
        came: Instant,
        rows: usize,
        delay: Duration,
        fault: Option<&Fault>,
    ) -> PolicyStatus {
        if let Some(fault) =
            fault.filter(|fault| [Code::ActionRefused, Code::StaleChunk].contains(&fault.code))
        {
            (self.status.refusals, self.status.last_refusal) =
                (self.status.refusals + 1, Some(fault.message.clone()));
        }
        self.recent.drain(..self.recent.len().saturating_sub(CHUNKS - 1));
        let (rows_before, first) = (self.recent.iter().map(|it| it.1).sum::<usize>(), self.recent.front());
        self.status.rate_hz =
            first.map_or(0.0, |it| rows_before as f64 / (came - it.0).as_secs_f64().max(1e-6));
        self.recent.push_back((came, rows, delay));
        let delays_s: f64 = self.recent.iter().map(|it| it.2.as_secs_f64()).sum();
        self.status.delay_ms = 1000.0 * delays_s / self.recent.len() as f64;
        self.status.clone()
    }
}

#[cfg(test)]
mod tests {
    use phy_hal::target::Limit;

    use super::*;

    #[test]
    fn the_rate_counts_rows_and_follows_a_change_while_refusals_add_up() {
        let (mut meter, mut now, ms) = (Meter::default(), Instant::now(), Duration::from_millis);
        let mut play = |period, delay, fault: Fault| {
            let statuses = (0..40).map(|_| {
                now += ms(period);
                meter.count(now, 5, ms(delay), Some(&fault))
            });
            statuses.fold(None, |_, it| Some((it.rate_hz.round(), it.delay_ms.round(), it.refusals))).unwrap()
        };
        assert_eq!(play(100, 20, Limit::Step.refusal("too far")), (50.0, 20.0, 40));
        assert_eq!(play(500, 70, Fault::new(Code::Stopped, "Space")), (10.0, 70.0, 40));
    }
}
