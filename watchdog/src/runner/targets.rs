//! A session's calls to a target.

use phy_hal::target::{Code, Description, Fault, STREAM, Sensed};
use phy_workspaces::journal::Call;

use super::Runner;
use crate::gate::chunks;
use crate::shared::{Offer, TargetCall};

impl Runner {
    pub(super) fn call_target(&mut self, robot: usize, call: TargetCall) {
        let call = match call {
            TargetCall::Attend(epoch) => return self.robots[robot].session_epoch = epoch,
            TargetCall::Feed(offer, done) => match self.admit_chunk(robot, &offer) {
                Ok(true) => {
                    self.record(|| Call::Feed { robot, chunk: offer.chunk.clone() });
                    TargetCall::Feed(offer, done)
                }
                Ok(false) => return,
                Err(refusal) => return done.settle(Err(refusal)),
            },
            TargetCall::Finish if self.stream(robot).is_none() => return,
            TargetCall::Finish => {
                self.record(|| Call::Finish { robot });
                TargetCall::Finish
            }
            other => other,
        };
        match (call, self.driver.target()) {
            (TargetCall::Open(briefing, opened), Some(target)) => target.open(robot, &briefing, opened),
            (TargetCall::Sense(sensed), Some(target)) => target.sense(robot, sensed),
            (TargetCall::Feed(offer, done), Some(target)) => target.feed(robot, &offer.chunk, done),
            (TargetCall::Finish, Some(target)) => target.finish(robot),
            (TargetCall::Close(closed), Some(target)) => target.close(robot, closed),
            (TargetCall::Open(_, opened), None) => opened.keep(Description::default()),
            (TargetCall::Sense(sensed), None) => sensed.keep(Sensed::of_state(self.driver.state(robot))),
            (TargetCall::Close(closed), None) => closed.keep(()),
            (TargetCall::Feed(..) | TargetCall::Finish, None) | (TargetCall::Attend(_), _) => {}
        }
    }

    /// The id of the stream that runs. The interlock was obeyed just before, so one of an earlier epoch is braking.
    fn stream(&self, robot: usize) -> Option<&str> {
        let running = self.robots[robot].running.as_ref()?;
        (running.command.action_type() == STREAM && running.braking.is_none()).then_some(&running.id)
    }

    /// `false` if its stream is over.
    fn admit_chunk(&self, robot: usize, offer: &Offer) -> Result<bool, Fault> {
        if self.stream(robot) != Some(&offer.stream) {
            return Ok(false);
        }
        let own = self.shared.terms[self.lanes.start + robot].actions.as_ref();
        let checked = own
            .into_iter()
            .chain(offer.contract.as_deref())
            .try_for_each(|space| chunks::admit(space, &offer.chunk));
        checked.map_err(|why| Fault::new(Code::ActionRefused, why))?;
        let (tick, at) = offer.observed;
        let age_s = if self.time.clock.can_hold {
            self.time.clock.seconds(self.driver.now().saturating_sub(tick))
        } else {
            at.elapsed().as_secs_f64()
        };
        if age_s > offer.max_age_s {
            return Err(Fault::new(
                Code::StaleChunk,
                format!("its observation is {age_s:.2} s old, over {} s", offer.max_age_s),
            ));
        }
        Ok(true)
    }

    /// A session has yet to say what comes next. Simulated time waits for it, so its latency changes nothing.
    pub(super) fn is_starved(&mut self) -> bool {
        (0..self.robots.len()).any(|robot| {
            (self.robots[robot].session_epoch == Some(self.epoch) && self.robots[robot].running.is_none())
                || (self.stream(robot).is_some()
                    && self.driver.target().is_some_and(|target| target.is_starved(robot)))
        })
    }
}
