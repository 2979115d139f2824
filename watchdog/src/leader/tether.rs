//! Where a follower is to be, for each reading of a leader that was somewhere else when the two were joined.

/// Of each motion of the leader, this share goes into closing the offset. So the follower moves the same way as the
/// hand, by half as much at least and half as much again at most.
const FADE: f64 = 0.5;
/// An encoder flickers by a count, which is no motion.
const PLAY: f64 = 0.002;

/// Its rows are joints, and then a gripper's share of its travel.
pub(crate) struct Tether {
    leader: Vec<f64>,
    offsets: Vec<f64>,
}

impl Tether {
    pub fn join(leader: &[f64], follower: &[f64]) -> Self {
        let offsets = follower.iter().zip(leader).map(|(follower, leader)| follower - leader).collect();
        Self { leader: leader.to_vec(), offsets }
    }

    /// The joints go on from where the follower was held. The gripper keeps its offset, or a grip would loosen.
    pub fn slip(&mut self, follower: &[f64]) {
        let joints = self.offsets.len().saturating_sub(1);
        for ((offset, leader), follower) in
            self.offsets.iter_mut().zip(&self.leader).zip(follower).take(joints)
        {
            *offset = follower - leader;
        }
    }

    pub fn row(&mut self, reading: &[f64]) -> Vec<f64> {
        for ((leader, offset), read) in self.leader.iter_mut().zip(&mut self.offsets).zip(reading) {
            let before = std::mem::replace(leader, leader.max(read - PLAY).min(read + PLAY));
            *offset = (offset.abs() - FADE * (*leader - before).abs()).max(0.0).copysign(*offset);
        }
        let mut row =
            Vec::from_iter(self.leader.iter().zip(&self.offsets).map(|(leader, offset)| leader + offset));
        // A gripper that gets to its end before the leader's does waits there, which closes the offset too.
        if let (Some(share), Some(offset)) = (row.last_mut(), self.offsets.last_mut()) {
            let within = share.clamp(0.0, 1.0);
            (*offset, *share) = (*offset + within - *share, within);
        }
        row
    }

    /// Of the joints.
    pub fn widest_offset(&self) -> f64 {
        self.offsets.iter().rev().skip(1).fold(0.0, |widest, offset| offset.abs().max(widest))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_flickering_leader_moves_nothing_and_a_moving_one_is_caught_up_with() {
        let mut tether = Tether::join(&[1.0, 1.0], &[0.5, 0.0]);
        for tick in 0..1000 {
            let flicker = f64::from(tick % 3 - 1) * 0.0016;
            assert_eq!(tether.row(&[1.0 + flicker, 1.0 + flicker]), [0.5, 0.0]);
        }
        assert_eq!(tether.row(&[1.0, 0.0])[1], 0.0);
        let row = tether.row(&[-0.1, 0.6]);
        assert!((row[0] + 0.1).abs() < 0.003 && (row[1] - 0.6).abs() < 0.003, "{row:?}");
        assert_eq!(tether.widest_offset(), 0.0);
    }

    #[test]
    fn after_a_slip_the_first_motion_back_is_followed() {
        let mut tether = Tether::join(&[0.0, 0.5], &[0.0, 0.5]);
        tether.row(&[1.4, 0.5]);
        tether.slip(&[1.0, 0.0]);
        let row = tether.row(&[1.3, 0.5]);
        assert!((0.94..0.96).contains(&row[0]) && row[1] == 0.5, "{row:?}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_follower_never_jumps_nor_moves_against_the_hand(
            start in (-2.0..2.0f64, 0.0..=1.0f64),
            readings in prop::collection::vec((-2.0..2.0f64, 0.0..=1.0f64), 2..30),
        ) {
            let mut last = vec![start.0, start.1];
            let mut tether = Tether::join(&[readings[0].0, readings[0].1], &last);
            for (joint, share) in readings {
                let (before, offset, row) = (tether.leader.clone(), tether.widest_offset(), tether.row(&[joint, share]));
                for at in 0..2 {
                    let (led, followed) = (tether.leader[at] - before[at], row[at] - last[at]);
                    prop_assert!(led * followed >= -1e-9 && followed.abs() <= 1.5 * led.abs() + 1e-9);
                }
                prop_assert!(tether.widest_offset() <= offset && (0.0..=1.0).contains(&row[1]));
                last = row;
            }
        }
    }
}
