//! A session's calls to a target.

use std::time::Instant;

use phy_hal::target::{ActionSpace, Chunk, Code, Description, Fault, Feedback, STREAM, Sensed, Stream};
use phy_workspaces::journal::Call;

use super::Runner;
use crate::gate::chunks;
use crate::shared::{Offer, TargetCall};

impl Runner {
    pub(super) fn call_target(&mut self, robot: usize, call: TargetCall) {
        let call = match call {
            TargetCall::Attend(epoch) => return self.robots[robot].session_epoch = epoch,
            TargetCall::IsStreaming(answer) => return answer.keep(self.stream(robot).is_some()),
            TargetCall::Seize(done) => return done.settle(self.seize(robot)),
            TargetCall::Intervene(row, done) => return done.settle(self.intervene(robot, row)),
            // It was decided for an arm that an operator has moved since.
            TargetCall::Feed(offer, done)
                if self.robots[robot].given_back.is_some_and(|then| offer.observed.1 < then) =>
            {
                return done.keep(Feedback::overridden(true));
            }
            TargetCall::Feed(offer, done) => match self.admit_chunk(robot, &offer) {
                Ok(true) => {
                    self.record(|| Call::Feed { robot, chunk: offer.chunk.clone() });
                    TargetCall::Feed(offer, done)
                }
                Ok(false) => return,
                Err(refusal) => return done.settle(Err(refusal)),
            },
            TargetCall::Open(briefing, opened) => {
                self.robots[robot].instruction = Some(briefing.task_description.clone());
                TargetCall::Open(briefing, opened)
            }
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
            (TargetCall::Feed(..) | TargetCall::Finish, None)
            | (
                TargetCall::Attend(_)
                | TargetCall::IsStreaming(_)
                | TargetCall::Intervene(..)
                | TargetCall::Seize(_),
                _,
            ) => {}
        }
    }

    fn seize(&mut self, robot: usize) -> Result<Vec<f64>, Fault> {
        let row = self.driver.target().and_then(|target| target.commanded(robot));
        let row = row.ok_or_else(|| Fault::new(Code::TargetStep, "this robot cannot be taken over"))?;
        match self.intervene(robot, Some(row.clone())) {
            // A refusal holds the arm just as well.
            Err(fault) if fault.limit.is_none() => Err(fault),
            _ => Ok(row),
        }
    }

    fn intervene(&mut self, robot: usize, row: Option<Vec<f64>>) -> Result<(), Fault> {
        let unable = |why: String| Fault::new(Code::TargetStep, why);
        self.stream(robot).ok_or_else(|| unable("no stream runs".to_owned()))?;
        let joints =
            Stream { representation: Some(ActionSpace::JOINT_POSITION.to_owned()), ..Stream::default() };
        match &row {
            Some(row) => {
                let space = self.shared.terms[self.lanes.start + robot].space(&joints).map_err(unable)?;
                chunks::admit(&space, &Chunk::try_from(vec![row.clone()]).map_err(unable)?)?;
            }
            None => self.robots[robot].given_back = Some(Instant::now()),
        }
        self.robots[robot].running.iter_mut().for_each(|running| running.is_led = row.is_some());
        self.record(|| Call::Intervene { robot, row: row.clone() });
        self.driver.target().map_or(Ok(()), |target| target.intervene(robot, row.as_deref()))
    }

    /// The id of the stream that runs. The interlock was obeyed just before, so one of an earlier epoch is braking.
    pub(super) fn stream(&self, robot: usize) -> Option<&str> {
        let running = self.robots[robot].running.as_ref()?;
        (running.command.action_type() == STREAM && running.braking.is_none()).then_some(&running.id)
    }

    /// `false` if its stream is over.
    fn admit_chunk(&self, robot: usize, offer: &Offer) -> Result<bool, Fault> {
        if self.stream(robot) != Some(&offer.stream) {
            return Ok(false);
        }
        let own = self.robots[robot].running.as_ref().and_then(|running| running.space.as_ref());
        own.into_iter()
            .chain(offer.contract.as_deref())
            .try_for_each(|space| chunks::admit(space, &offer.chunk))?;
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
