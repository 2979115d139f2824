//! The world of a recorded run at any tick, unpacked a segment at a time.

use phy_workspaces::trajectory::{Frame, Trajectory};

pub(super) struct FrameCache {
    trajectory: Trajectory,
    /// The segment that was last asked for, by its index. A damaged one has no frames.
    unpacked: Option<(usize, Vec<Frame>)>,
}

impl FrameCache {
    pub fn new(trajectory: Trajectory) -> Self {
        Self { trajectory, unpacked: None }
    }

    pub fn trajectory(&self) -> &Trajectory {
        &self.trajectory
    }

    /// `None` where no motion was recorded.
    pub fn frame_at(&mut self, tick: u64) -> Option<&Frame> {
        let index = self.trajectory.segment_at(tick)?;
        self.unpacked.take_if(|(unpacked, _)| *unpacked != index);
        let unpack = || (index, self.trajectory.segments()[index].frames().unwrap_or_default());
        let (_, frames) = self.unpacked.get_or_insert_with(unpack);
        frames.iter().rfind(|frame| frame.tick <= tick)
    }
}
