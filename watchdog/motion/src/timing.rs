//! A path in time: as fast as the tool and each joint may go, with smooth ramps at both ends.

use phy_model::robot::{Chain, Joints, between};

use crate::arm::Path;

/// From rest to full speed.
const RAMP_S: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Trajectory {
    path: Path,
    /// When each posture would be passed at full speed all the way.
    marks_s: Vec<f64>,
}

impl Trajectory {
    /// The joints go at no more than `joint_share` of their speeds.
    pub fn new(chain: &Chain, path: Path, tool_m_s: f64, joint_share: f64) -> Self {
        let tools: Vec<_> = path.iter().map(|joints| chain.tool_pose(joints).translation).collect();
        let legs = path.array_windows().zip(tools.array_windows()).map(|([from, to], [here, there])| {
            (chain.least_s(from, to) / joint_share).max(here.distance(*there) / tool_m_s)
        });
        let marks = legs.scan(0.0, |sum, leg_s| {
            *sum += leg_s;
            Some(*sum)
        });
        Self { marks_s: [0.0].into_iter().chain(marks).collect(), path }
    }

    fn length_s(&self) -> f64 {
        self.marks_s.last().copied().unwrap_or_default()
    }

    /// A short path never gets to full speed.
    fn ramp_s(&self) -> f64 {
        (self.length_s() * RAMP_S).sqrt().min(RAMP_S)
    }

    pub fn duration_s(&self) -> f64 {
        self.ramp_s() + self.length_s().max(self.ramp_s())
    }

    /// The posture some seconds from the start. After the end it is the last.
    pub fn at(&self, seconds: f64) -> Joints {
        let (ramp_s, left_s) = (self.ramp_s(), self.duration_s() - seconds);
        if left_s <= 0.0 {
            return self.path.last().cloned().unwrap_or_default();
        }
        // The speed rises as a smoothstep, so the acceleration never jumps.
        let covered = |seconds: f64| {
            let share = (seconds / ramp_s).min(1.0);
            ramp_s / RAMP_S * (ramp_s * share.powi(3) * (1.0 - share / 2.0) + (seconds - ramp_s).max(0.0))
        };
        let along_s = if seconds < left_s { covered(seconds) } else { self.length_s() - covered(left_s) };
        let next = self.marks_s.partition_point(|mark| *mark <= along_s).clamp(1, self.path.len() - 1);
        let (from_s, to_s) = (self.marks_s[next - 1], self.marks_s[next]);
        let share = if to_s > from_s { ((along_s - from_s) / (to_s - from_s)).min(1.0) } else { 1.0 };
        between(&self.path[next - 1], &self.path[next], share)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::examples::{seeded, six_axis};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]
        #[test]
        fn no_joint_and_no_tool_passes_its_speed(
            changes in prop::collection::vec(-1.0..1.0_f64, 6), scale in 0.0..1.0_f64, tool_m_s in 0.2..1.0,
        ) {
            const TICK_S: f64 = 0.004;
            let arm = six_axis();
            let (chain, from) = (&arm.model.chain, arm.model.home.clone());
            let to: Joints = from.iter().zip(changes).map(|(at, change)| at + change * scale.powi(4)).collect();
            let trajectory = Trajectory::new(chain, arm.through(&[from.clone(), to.clone()]), tool_m_s, 0.5);
            let ticks = (trajectory.duration_s() / TICK_S).ceil() as u32;
            let postures: Path = (0..=ticks).map(|tick| trajectory.at(f64::from(tick) * TICK_S)).collect();
            for [a, b] in postures.array_windows() {
                prop_assert!(chain.least_s(a, b) <= 0.5 * TICK_S * 1.001);
                let moved_m = chain.tool_pose(a).translation.distance(chain.tool_pose(b).translation);
                prop_assert!(moved_m <= tool_m_s * TICK_S * 1.02);
            }
            prop_assert!(phy_model::robot::widest_change(&postures[0], &from) < 1e-12);
            prop_assert!(phy_model::robot::widest_change(postures.last().unwrap(), &to) < 1e-12);
        }
    }

    #[test]
    fn a_path_that_goes_nowhere_takes_no_time() {
        let arm = six_axis();
        let trajectory = Trajectory::new(&arm.model.chain, vec![arm.model.home.clone(); 2], 1.0, 1.0);
        assert_eq!((trajectory.duration_s(), trajectory.at(0.0)), (0.0, arm.model.home.clone()));
    }
}
