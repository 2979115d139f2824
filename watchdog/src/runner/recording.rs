//! Takes each step of the running commands for the recorder, which does the rest on a thread of its own.

use phy_hal::target::{ActionSpace, Promise, Stream};
use phy_workspaces::recording::Heading;

use super::Runner;
use crate::recorder::{Recording, Take};

impl Runner {
    /// Called as a command starts. `None` if it is not to be recorded.
    pub(super) fn take_for(
        &self,
        robot: usize,
        id: &str,
        stream: Option<(&Stream, &ActionSpace)>,
    ) -> Option<Take> {
        let (recorder, own) = (self.recorder.as_ref()?, &self.robots[robot]);
        let is_wanted =
            stream.map_or(recorder.what == Recording::Actions, |(stream, _)| !stream.is_unrecorded);
        let spaces = is_wanted.then(|| self.shared.terms[self.lanes.start + robot].spaces())?;
        let joints = spaces.iter().rfind(|space| space.representation == ActionSpace::JOINT_POSITION)?;
        let instruction = own.instruction.clone().filter(|_| own.session_epoch.is_some());
        let heading = Heading::new(&own.profile, id, instruction, joints, stream.map(|(_, space)| space));
        Some(recorder.begin(heading))
    }

    pub(super) fn record_steps(&mut self) {
        let seconds = self.time.clock.seconds(self.driver.now());
        for (index, robot) in self.robots.iter_mut().enumerate() {
            if let Some(take) = robot.running.as_mut().and_then(|running| running.take.as_mut())
                && let Some(target) = self.driver.target()
                && let Some(step) = target.step(index).filter(|step| take.is_new(step))
            {
                let (promise, sensed) = Promise::channel();
                target.sense(index, promise);
                sensed.try_iter().flatten().for_each(|sensed| take.add(seconds, step.clone(), sensed));
            }
        }
    }
}
