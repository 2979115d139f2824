//! What the driver offers to a session that runs a policy.

use phy_hal::target::{Chunk, Feedback, Promise, Sensed, Target, Terms};

use super::{BodyDriver, Work};
use crate::Platform;
use crate::run::action_space;

impl<B: Platform> Target for BodyDriver<B> {
    fn terms(&self, robot: usize) -> Terms {
        Terms::simulated(Some(action_space(&self.robots[robot])))
    }

    fn sense(&mut self, robot: usize, sensed: Promise<Sensed>) {
        sensed.keep(self.body.sense(robot).unwrap_or_else(|| Sensed::of_state(&self.slots[robot].state)));
    }

    fn feed(&mut self, robot: usize, chunk: &Chunk, done: Promise<Feedback>) {
        if let Work::Streaming(stream) = &mut self.slots[robot].work {
            stream.feed(&self.robots[robot], self.body.read(robot), chunk, done);
        }
    }

    fn finish(&mut self, robot: usize) {
        if let Work::Streaming(stream) = &mut self.slots[robot].work {
            stream.finish();
        }
    }

    fn is_starved(&self, robot: usize) -> bool {
        matches!(&self.slots[robot].work, Work::Streaming(stream) if stream.is_starved())
    }
}
