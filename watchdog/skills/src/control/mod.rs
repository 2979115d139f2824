//! The controllers: each gives one setpoint a tick.

mod jog;

use phy_hal::{BodyState, Controller, Setpoint, Waypoint};

use phy_motion::Trajectory;

pub(crate) use self::jog::{ArmJog, BaseJog, JogVelocity};

/// Follows a trajectory.
pub(crate) struct Follower {
    arm: usize,
    trajectory: Trajectory,
    tick_s: f64,
    ticks: u32,
}

impl Follower {
    pub fn new(arm: usize, trajectory: Trajectory, tick_s: f64) -> Self {
        Self { arm, trajectory, tick_s, ticks: 0 }
    }
}

impl Controller for Follower {
    fn setpoint(&mut self, _: &BodyState) -> Result<Option<Setpoint>, String> {
        let is_over = f64::from(self.ticks) * self.tick_s >= self.trajectory.duration_s();
        self.ticks += 1;
        let positions = (!is_over).then(|| self.trajectory.at(f64::from(self.ticks) * self.tick_s));
        Ok(positions.map(|positions| Setpoint::Joints { arm: self.arm, positions }))
    }
}

/// A trajectory as a controller of the body's own takes it. It ends at rest.
pub(crate) fn waypoints(trajectory: &Trajectory) -> Vec<Waypoint> {
    const SPACING_S: f64 = 0.1;
    const MOST: f64 = 200.0;
    let duration_s = trajectory.duration_s().max(SPACING_S);
    let count = (duration_s / SPACING_S).ceil().min(MOST) as u32;
    let step_s = duration_s / f64::from(count);
    let waypoint = |index: u32| {
        let seconds = step_s * f64::from(index);
        let (before, after) = (trajectory.at(seconds - step_s), trajectory.at(seconds + step_s));
        let rates = before.iter().zip(after).map(|(before, after)| (after - before) / (2.0 * step_s));
        let velocities = rates.map(|rate| if index == count { 0.0 } else { rate }).collect();
        Waypoint { seconds, positions: trajectory.at(seconds), velocities }
    };
    (1..=count).map(waypoint).collect()
}
